//! The types that drift into one another, a naive model of their union, and random values of each.

use fastrand::Rng;
use unionscan::arrow::datatypes::{DataType, i256};

use crate::support::spec::{data_type, split_list};
use crate::support::value::{DAY, Float, SCALE, SECOND, Value, number_text, step, ten_to};

/// Types of one family can be compared, and all but a decimal and a float unify.
pub fn families() -> Vec<Vec<DataType>> {
    let families = [
        "int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, float32, float64, \
         decimal(4,1), decimal(9,4), decimal(18,2), decimal(38,10), decimal(50,12)",
        "Utf8, LargeUtf8, Utf8View, Dictionary(Int32, Utf8), Binary, BinaryView, binary(2), binary(14)",
        "date, date64, timestamp[s], timestamp[ms], timestamp[us], timestamp[ns], timestamp[ms, tz=+02:00], \
         timestamp[ns, tz=UTC]",
        "time[s], time[ms], time[us], time[ns]",
        "duration[s], duration[ms], duration[us], duration[ns]",
        "boolean",
    ];
    families.map(|family| split_list(family).into_iter().map(data_type).collect()).into()
}

/// The least and the greatest integer that a type stores.
fn range(data_type: &DataType) -> (i256, i256) {
    let values = i256::ONE << (data_type.primitive_width().unwrap().min(8) as u8 * 8);
    match data_type {
        DataType::Decimal128(digits, _) | DataType::Decimal256(digits, _) => {
            (i256::ONE - ten_to(*digits as i8), ten_to(*digits as i8) - i256::ONE)
        }
        _ if data_type.is_unsigned_integer() => (i256::ZERO, values - i256::ONE),
        _ => (-(values >> 1u8), (values >> 1u8) - i256::ONE),
    }
}

pub fn is_text(data_type: &DataType) -> bool {
    data_type.is_string() || matches!(data_type, DataType::Dictionary(..))
}

/// The unified type of some types of one family, or `None` for a conflict.
pub fn unified(types: &[DataType]) -> Option<DataType> {
    use DataType::*;
    let (any, first) = (|test: fn(&DataType) -> bool| types.iter().any(test), &types[0]);
    let finest = |types: &mut dyn Iterator<Item = &DataType>| types.min_by_key(|&own| step(own)).cloned();
    if types.iter().all(is_text) {
        Some(Utf8View)
    } else if types.iter().all(|own| own == first) && !matches!(first, Binary) {
        Some(first.clone())
    } else if !first.is_primitive() {
        Some(BinaryView)
    } else if let Some(Timestamp(unit, _)) = finest(&mut types.iter().filter(|own| matches!(own, Timestamp(..)))) {
        let mut zones: Vec<_> =
            types.iter().filter_map(|own| if let Timestamp(_, zone) = own { Some(zone) } else { None }).collect();
        zones.dedup();
        Some(Timestamp(unit, if zones.len() == 1 { zones[0].clone() } else { Some("UTC".into()) }))
    } else if first.is_temporal() {
        finest(&mut types.iter())
    } else if any(DataType::is_floating) {
        let widest =
            if any(DataType::is_integer) { &Float64 } else { types.iter().max_by_key(|own| own.primitive_width())? };
        (!any(DataType::is_decimal)).then(|| widest.clone())
    } else {
        let holds =
            |wide: &DataType| types.iter().all(|own| range(wide).0 <= range(own).0 && range(own).1 <= range(wide).1);
        let integer = [Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64].into_iter().find(holds);
        let scale_of = |own: &DataType| if let Decimal128(_, scale) | Decimal256(_, scale) = own { *scale } else { 0 };
        let whole = types.iter().map(|own| range(own).1.to_string().len() as i8 - scale_of(own)).max()?;
        let scale = types.iter().map(scale_of).max()?;
        integer
            .filter(|_| !any(DataType::is_decimal))
            .or(Some(data_type(&format!("decimal({},{scale})", whole + scale))))
    }
}

/// The nearest float of a type.
pub fn rounded(text: &str, float: &DataType) -> f64 {
    match float {
        DataType::Float16 => half::f16::from_f64(text.parse().unwrap()).into(),
        DataType::Float32 => text.parse::<f32>().unwrap().into(),
        _ => text.parse().unwrap(),
    }
}

/// A flat value as the unified type returns it, or `None` if it cannot.
pub fn converted(value: &Value, to: &DataType) -> Option<Value> {
    match value {
        Value::Number(number) if to.is_floating() => {
            let float = Value::Float(Float(rounded(&number_text(*number), to)));
            value.compare(&float)?.is_eq().then_some(float)
        }
        Value::Nanos(_) => (range(to).0..=range(to).1).contains(&value.steps(to)).then(|| value.clone()),
        _ => Some(value.clone()),
    }
}

const WORDS: [&str; 14] =
    ["", "a", "A", "ab", "abc", "b", "é", "É", "日本", "%", "_", "it's", " ", "a longer piece of text"];

/// Most values lie near `trend`, so that statistics can tell rows apart. With `extremes`, some lie at the type's ends.
pub fn random_value(rng: &mut Rng, data_type: &DataType, trend: i64, extremes: bool) -> Value {
    let (near, is_extreme) = (trend + rng.i64(-2..=2), extremes && rng.u8(..12) == 0);
    match data_type {
        DataType::Null => Value::Null,
        DataType::Boolean => Value::Boolean(near > 0),
        _ if data_type.is_floating() => {
            let odd = ["NaN", "inf", "-inf", "-0.0", "0.0", "0.1", "1e-40", "65504", "9007199254740992", "-1e300"];
            let text = if is_extreme {
                rng.choice(odd).unwrap().into()
            } else {
                format!("{near}.{}", rng.choice([0, 0, 1, 5]).unwrap())
            };
            Value::Float(Float(rounded(&text, data_type)))
        }
        _ if data_type.is_primitive() => {
            let (unit, fraction) = match data_type {
                DataType::Time32(_) | DataType::Time64(_) | DataType::Duration(_) => {
                    (i256::from_i128(SECOND), ten_to(rng.i8(..9).max(0)))
                }
                DataType::Date64 => (i256::from_i128(DAY), i256::ZERO),
                _ if data_type.is_temporal() => (i256::from_i128(DAY), ten_to(rng.i8(0..14))),
                _ => (ten_to(SCALE), ten_to(SCALE - rng.i8(1..8))),
            };
            let is_clock = matches!(data_type, DataType::Time32(_) | DataType::Time64(_));
            let near = i256::from(if is_clock { near + 2000 } else { near });
            let usual = (near * unit + fraction * i256::from(rng.choice([0, 0, 5, -1]).unwrap())) / step(data_type);
            let (min, max) = range(data_type);
            let steps = match data_type {
                _ if !is_extreme || is_clock => usual,
                // Years 1690 and 2250, and for the coarser units, years beyond what nanoseconds reach.
                _ if data_type.is_temporal() => {
                    i256::from_i128(rng.choice([-102_000, 102_000, -600_000, 2_900_000]).unwrap() * DAY)
                        / step(data_type)
                }
                _ => rng.choice([min, max, min + i256::ONE, max - i256::ONE, ((1i64 << 53) + 1).into()]).unwrap(),
            };
            let is_beyond = data_type.is_temporal() && !(min..=max).contains(&steps);
            Value::of_steps(if is_beyond { usual } else { steps.clamp(min, max) }, data_type)
        }
        _ => {
            let letter = char::from(b'm'.saturating_add_signed((near / 4).clamp(-12, 12) as i8));
            let words = [(); 2].map(|()| rng.choice(WORDS).unwrap());
            let mut bytes =
                if rng.u8(..8) == 0 { words.concat() } else { format!("{letter}{}", words[0]) }.into_bytes();
            bytes.extend((is_extreme && !is_text(data_type)).then(|| rng.choice([0, 0xff]).unwrap()));
            if let DataType::FixedSizeBinary(width) = data_type {
                bytes.resize(*width as usize, b'a');
            }
            Value::Bytes(bytes)
        }
    }
}
