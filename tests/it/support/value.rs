//! Exact values that owe nothing to the crate under test, and Arrow arrays of them.

use std::cmp::Ordering;
use std::sync::Arc;

use unionscan::arrow::array::*;
use unionscan::arrow::buffer::{NullBuffer, OffsetBuffer};
use unionscan::arrow::compute::cast;
use unionscan::arrow::datatypes::{DataType, Float64Type, TimeUnit, i256};

/// The digits after the point that a [`Value::Number`] has.
pub const SCALE: i8 = 20;
pub const SECOND: i128 = 1_000_000_000;
pub const DAY: i128 = 86_400 * SECOND;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Boolean(bool),
    /// An integer or a decimal.
    Number(i256),
    Float(Float),
    Bytes(Vec<u8>),
    /// A date, timestamp, time or duration, in nanoseconds.
    Nanos(i128),
    /// A list's items, a struct's fields, or a map's entries, each a key and a value.
    Parts(Vec<Value>),
}

/// Equal only to the very same float: the two zeros differ, and NaN is itself.
#[derive(Clone, Copy, Debug)]
pub struct Float(pub f64);

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits() || self.0.is_nan() && other.0.is_nan()
    }
}

pub fn ten_to(exponent: i8) -> i256 {
    i256::from_i128(10).wrapping_pow(exponent as u32)
}

/// What one step of an integer, decimal or temporal type is worth, in the unit of its [`Value`].
pub fn step(data_type: &DataType) -> i256 {
    use DataType::*;
    match data_type {
        Decimal128(_, scale) | Decimal256(_, scale) => ten_to(SCALE - scale),
        Date32 => i256::from_i128(DAY),
        Date64 => ten_to(6),
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => ten_to(match unit {
            TimeUnit::Second => 9,
            TimeUnit::Millisecond => 6,
            TimeUnit::Microsecond => 3,
            TimeUnit::Nanosecond => 0,
        }),
        _ => ten_to(SCALE),
    }
}

impl Value {
    pub fn of_steps(steps: i256, data_type: &DataType) -> Self {
        let value = steps * step(data_type);
        if data_type.is_temporal() { Self::Nanos(value.as_i128()) } else { Self::Number(value) }
    }

    /// The integer that `data_type` stores for this.
    pub fn steps(&self, data_type: &DataType) -> i256 {
        match self {
            Self::Number(number) => *number / step(data_type),
            Self::Nanos(nanos) => i256::from_i128(*nanos) / step(data_type),
            _ => i256::ZERO,
        }
    }

    pub fn parts(&self) -> &[Self] {
        if let Self::Parts(parts) = self { parts } else { &[] }
    }

    pub fn part(&self, index: usize) -> Self {
        self.parts().get(index).cloned().unwrap_or(Self::Null)
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub fn float(&self) -> Option<f64> {
        if let Self::Float(float) = self { Some(float.0) } else { None }
    }

    /// The order of filters. `None` if either is NULL.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        Some(match (self, other) {
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            (Self::Number(a), Self::Number(b)) => a.cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::Nanos(a), Self::Nanos(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.0.partial_cmp(&b.0).unwrap_or(a.0.is_nan().cmp(&b.0.is_nan())),
            (Self::Float(_), Self::Number(_)) => other.compare(self)?.reverse(),
            (Self::Number(_), &Self::Float(Float(b))) if b.is_nan() || b > 1e55 => Ordering::Less,
            (Self::Number(_), &Self::Float(Float(b))) if b < -1e55 => Ordering::Greater,
            // A number with a fraction is rounded to a float before it meets one that is near it.
            (Self::Number(a), &Self::Float(Float(b))) => {
                let whole = i256::from_string(&format!("{:.0}", b.floor())).unwrap() * ten_to(SCALE);
                a.cmp(&whole).then(if b.fract() == 0.0 { Ordering::Equal } else { Ordering::Less })
            }
            _ => return None,
        })
    }
}

/// A [`Value::Number`] as text, with no point if it is whole.
pub fn number_text(number: i256) -> String {
    let digits = format!("{:0>21}", number.wrapping_abs().to_string());
    let (whole, fraction) = digits.split_at(digits.len() - SCALE as usize);
    let text = format!("{}{whole}.{}", if number.is_negative() { "-" } else { "" }, fraction.trim_end_matches('0'));
    text.trim_end_matches('.').into()
}

pub fn array_of(data_type: &DataType, values: &[Value]) -> ArrayRef {
    let nulls = Some(values.iter().map(|value| *value != Value::Null).collect::<NullBuffer>());
    let offsets = || OffsetBuffer::from_lengths(values.iter().map(|value| value.parts().len()));
    let items = |item| array_of(item, &values.iter().flat_map(Value::parts).cloned().collect::<Vec<_>>());
    let array: ArrayRef = match data_type {
        DataType::Null => Arc::new(NullArray::new(values.len())),
        DataType::Boolean => {
            Arc::new(BooleanArray::new(values.iter().map(|value| *value == Value::Boolean(true)).collect(), nulls))
        }
        DataType::Struct(fields) => {
            let field = |index: usize| values.iter().map(|value| value.part(index)).collect::<Vec<_>>();
            let arrays = (0..fields.len()).map(|index| array_of(fields[index].data_type(), &field(index))).collect();
            Arc::new(StructArray::new(fields.clone(), arrays, nulls))
        }
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            Arc::new(ListArray::new(item.clone(), offsets(), items(item.data_type()), nulls))
        }
        DataType::Map(entry, _) => {
            let entries = items(entry.data_type()).as_struct().clone();
            Arc::new(MapArray::new(entry.clone(), offsets(), entries, nulls, false))
        }
        DataType::FixedSizeBinary(width) => Arc::new(
            FixedSizeBinaryArray::try_from_sparse_iter_with_size(values.iter().map(Value::bytes), *width).unwrap(),
        ),
        _ if data_type.is_floating() => Arc::new(values.iter().map(Value::float).collect::<Float64Array>()),
        _ if let Some(width) = data_type.primitive_width() => {
            let bytes = values.iter().flat_map(|value| value.steps(data_type).to_le_bytes().into_iter().take(width));
            let data = ArrayData::builder(data_type.clone()).len(values.len()).nulls(nulls).align_buffers(true);
            make_array(data.add_buffer(bytes.collect::<Vec<u8>>().into()).build().unwrap())
        }
        _ => Arc::new(values.iter().map(Value::bytes).collect::<BinaryArray>()),
    };
    cast(&array, data_type).unwrap()
}

pub fn values_of(array: &dyn Array) -> Vec<Value> {
    let (data_type, rows, nulls) = (array.data_type(), 0..array.len(), array.logical_nulls());
    let lists = |offsets: &[i32], items: Vec<Value>| {
        offsets.windows(2).map(|ends| Value::Parts(items[ends[0] as usize..ends[1] as usize].to_vec())).collect()
    };
    let values: Vec<Value> = match data_type {
        DataType::Null => rows.map(|_| Value::Null).collect(),
        DataType::Boolean => array.as_boolean().values().iter().map(Value::Boolean).collect(),
        DataType::Struct(_) => {
            let fields: Vec<_> = array.as_struct().columns().iter().map(|field| values_of(field)).collect();
            rows.map(|row| Value::Parts(fields.iter().map(|field| field[row].clone()).collect())).collect()
        }
        DataType::List(_) => lists(array.as_list::<i32>().offsets(), values_of(array.as_list::<i32>().values())),
        DataType::Map(..) => lists(array.as_map().offsets(), values_of(array.as_map().entries())),
        _ if data_type.is_floating() => {
            let doubles = cast(array, &DataType::Float64).unwrap();
            doubles.as_primitive::<Float64Type>().values().iter().map(|&value| Value::Float(Float(value))).collect()
        }
        _ if let Some(width) = data_type.primitive_width() => {
            let value = |bytes: &[u8]| {
                let negative = bytes[width - 1] >= 0x80 && !data_type.is_unsigned_integer();
                let mut wide = [if negative { 0xff } else { 0 }; 32];
                wide[..width].copy_from_slice(bytes);
                Value::of_steps(i256::from_le_bytes(wide), data_type)
            };
            array.to_data().buffers()[0].chunks(width).take(array.len()).map(value).collect()
        }
        _ => {
            let bytes = cast(array, &DataType::Binary).unwrap();
            rows.map(|row| Value::Bytes(bytes.as_binary::<i32>().value(row).to_vec())).collect()
        }
    };
    let or_null =
        |(row, value)| if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) { Value::Null } else { value };
    values.into_iter().enumerate().map(or_null).collect()
}

pub fn rows_of(batch: &RecordBatch) -> Vec<Vec<Value>> {
    batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    let columns: Vec<_> = batch.columns().iter().map(|column| values_of(column)).collect();
    (0..batch.num_rows()).map(|row| columns.iter().map(|column| column[row].clone()).collect()).collect()
}
