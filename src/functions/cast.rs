//! `CAST` and `TRY_CAST`.
//!
//! They convert as `--cast` does, apart from where DuckDB differs: in how a float or a timestamp rounds, and how a float, a zone or a
//! boolean is spelled. The common pairs of types have loops of their own.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, new_null_array};
use arrow::datatypes::DataType;

use super::dates::{floor_each, time_of_day};
use super::function::{Arguments, Function, Refusal};
use super::numbers::{gather, map};
use super::text::written;
use crate::error::Result;
use crate::schema::keys::{Clock, Domain, Keys, Width, keys_of};
use crate::schema::text::{format_float, format_key, format_uuid, parse_boolean, parse_key};
use crate::schema::{FlatConversion, Kind, nearest_floats, small_integers};

/// `None` if no value could convert. With `or_null`, one that does not is NULL, and otherwise it is refused.
pub(crate) fn cast(from: &DataType, to: &DataType, or_null: bool) -> Option<Function> {
    let (from, to) = (from.clone(), to.clone());
    let domains = [&from, &to].map(|own| Keys::of(own).map(|keys| keys.domain));
    let function = match domains {
        _ if from == to => Function::new([from], to, |arguments| Ok(arguments.arrays[0].clone())).monotone(),
        _ if from.is_null() => {
            Function::new([from], to.clone(), move |arguments| Ok(new_null_array(&to, arguments.rows)))
        }
        [Some(Domain::Temporal(Clock::Instant, _)), Some(Domain::Temporal(Clock::TimeOfDay, _))] => {
            time_of_day(from, to)?
        }
        _ => {
            let general = FlatConversion::new("", &Kind::Flat(from.clone()), &to, true)?.or_null();
            let function = Function::new([from], to, move |arguments| match quickly(arguments, general.to())? {
                Some(converted) => Ok(converted),
                None => general.convert(&arguments.arrays[0]),
            });
            if domains.iter().all(Option::is_some) { function.monotone() } else { function }
        }
    };
    let function = function.taking_short_decimals();
    Some(if or_null { function } else { function.refusing(Refusal::Cast) })
}

/// In an expression, a UUID is its usual spelling.
pub(crate) fn uuid_as_text() -> Function {
    Function::new([DataType::FixedSizeBinary(16)], DataType::Utf8View, |arguments| {
        let uuids = arguments.arrays[0].as_fixed_size_binary();
        written(arguments, |row, out| out.extend(uuids.value(row).first_chunk().map(format_uuid)))
    })
}

/// `None` leaves it to the general way.
fn quickly(arguments: &Arguments<'_>, to: &DataType) -> Result<Option<ArrayRef>> {
    let array = &arguments.arrays[0];
    let (from, to_keys) = (array.data_type(), Keys::of(to));
    let small = || small_integers(array);
    let converted = match (Keys::of(from).map(|keys| keys.domain), to_keys) {
        (None, Some(keys)) if *from == DataType::Utf8View => return parsed(arguments, keys.domain, to),
        (Some(domain), None) if *to == DataType::Utf8View => return spelled(arguments, domain),
        (Some(Domain::Float(_)), Some(keys)) => return of_floats(arguments, &keys, to),
        (Some(Domain::Decimal { scale }), Some(_)) if *to == DataType::Float64 => match scale {
            0 => small().map(|values| map(&values, |value| Some(value as f64))),
            _ => nearest_floats(array, scale, Width::Double).map(|values| map(&values, Some)),
        }
        .map(|column| column.finish(to, arguments)),
        (Some(Domain::Decimal { scale: 0 }), Some(_)) if *to == DataType::Float32 => {
            small().map(|values| map(&values, |value| Some(value as f32)).finish(to, arguments))
        }
        (Some(Domain::Decimal { scale: 0 }), Some(_)) if to.is_integer() => {
            small().map(|values| map(&values, Some).narrowed(to, arguments))
        }
        (Some(Domain::Decimal { scale }), Some(keys @ Keys { domain: Domain::Decimal { scale: finer }, .. }))
            if scale <= finer =>
        {
            let (factor, most) =
                (10i64.checked_pow(finer.abs_diff(scale).into()), keys.max.min(i64::MAX.into()).as_i128() as u64);
            let scaled =
                |digits: i64, factor| digits.checked_mul(factor).filter(|digits| digits.unsigned_abs() <= most);
            let both = small().zip(factor).filter(|_| to.is_decimal());
            both.and_then(|(values, factor)| {
                map(&values, |digits| scaled(digits, factor)).short_decimals(to, arguments)
            })
        }
        (Some(Domain::Temporal(_, fine)), Some(Keys { domain: Domain::Temporal(_, coarse), .. })) if fine < coarse => {
            if matches!(to, DataType::Timestamp(..)) {
                let divisor = coarse / fine;
                let nearest = |count: i64| Some(count / divisor + count % divisor / (divisor / 2));
                return small().map(|values| map(&values, nearest).finish(to, arguments)).transpose();
            }
            small().map(|values| map(&floor_each(&values, coarse / fine), Some).narrowed(to, arguments))
        }
        _ => None,
    };
    converted.transpose()
}

fn of_floats(arguments: &Arguments<'_>, keys: &Keys, to: &DataType) -> Result<Option<ArrayRef>> {
    /// `as` saturates, and takes NaN for 0.
    fn whole(value: f64, keys: &Keys) -> Option<i128> {
        Some(value as i128).filter(|whole| !value.is_nan() && (keys.min.as_i128()..=keys.max.as_i128()).contains(whole))
    }
    let values = arguments.doubles(0)?;
    let converted = match to {
        DataType::Float32 => {
            map(&values, |value| Some(value as f32).filter(|single| single.is_finite() || !value.is_finite()))
                .finish(to, arguments)
        }
        DataType::UInt64 => {
            map(&values, |value| Some(whole(value.round_ties_even(), keys)? as u64)).finish(to, arguments)
        }
        _ if to.is_integer() => {
            let range = i64::MIN as f64..-(i64::MIN as f64);
            map(&values, |value| range.contains(&value).then_some(value.round_ties_even() as i64))
                .narrowed(to, arguments)
        }
        DataType::Decimal128(_, scale) => {
            let factor = 10f64.powf((*scale).into());
            map(&values, |value| whole((value * factor).round(), keys)).finish(to, arguments)
        }
        _ => return Ok(None),
    };
    converted.map(Some)
}

fn parsed(arguments: &Arguments<'_>, domain: Domain, to: &DataType) -> Result<Option<ArrayRef>> {
    let texts = arguments.arrays[0].as_string_view();
    let slowly = |text| i64::try_from(parse_key(text, domain)?.to_i128()?).ok();
    let converted = if to.is_integer() && *to != DataType::UInt64 {
        let integers: Vec<_> = texts.iter().map(|text| text?.parse().ok().or_else(|| slowly(text?))).collect();
        gather(|| integers.iter().copied()).narrowed(to, arguments)
    } else if *to == DataType::Float64 {
        // Digits that overflow are refused, and only the word stands for infinity.
        let is_meant = |value: &f64, text: &str| value.is_finite() || !text.contains(|c: char| c.is_ascii_digit());
        let double = |text: &str| text.trim().parse().ok().filter(|value| is_meant(value, text));
        let doubles: Vec<_> = texts.iter().map(|text| double(text?)).collect();
        gather(|| doubles.iter().copied()).finish(to, arguments)
    } else if *to == DataType::Boolean {
        let word = |text: &str| match text.trim().to_ascii_lowercase().as_str() {
            "y" | "yes" => Some(true),
            "n" | "no" => Some(false),
            other => parse_boolean(other),
        };
        Ok(Arc::new(texts.iter().map(|text| word(text?)).collect::<BooleanArray>()) as ArrayRef)
    } else {
        return Ok(None);
    };
    converted.map(Some)
}

fn spelled(arguments: &Arguments<'_>, domain: Domain) -> Result<Option<ArrayRef>> {
    let array = &arguments.arrays[0];
    let converted = match (domain, array.data_type()) {
        (Domain::Float(width), _) => {
            let values = arguments.doubles(0)?;
            written(arguments, |row, out| write_float(values[row], width, out))
        }
        (Domain::Decimal { scale: 0 }, _) if let Some(values) = small_integers(array) => {
            written(arguments, |row, out| out.push_str(itoa::Buffer::new().format(values[row])))
        }
        (_, DataType::Timestamp(_, Some(_))) => {
            let keys = keys_of(array);
            written(arguments, |row, out| out.extend([&format_key(keys[row], domain), "+00"]))
        }
        _ => return Ok(None),
    };
    converted.map(Some)
}

fn write_float(value: f64, width: Width, out: &mut String) {
    let text = if value.is_finite() { format_float(value, width) } else { value.to_string().to_lowercase() };
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => _ = write!(out, "{digits}e{exponent:+03}"),
        None => out.push_str(&text),
    }
}
