//! A leaf's values as Parquet stores them.

use std::io;

use arrow::array::{Array, AsArray, BinaryViewArray};
use arrow::buffer::Buffer;
use arrow::datatypes::{ArrowNativeType, DataType, TimeUnit, i256};
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;
use unionscan_kernels::gather::{self, gather_views};
use unionscan_kernels::views::ViewBuilder;

use super::shred::Positions;
use crate::schema::keys::raw_values;

pub enum Values {
    /// The bits of each, with the sign extended. A boolean is 0 or 1.
    Numbers(Vec<i64>),
    Bytes(BinaryViewArray),
}

/// How many bytes each value takes, if that is fixed. A boolean takes one, until its page is packed.
pub fn width_of(column: &ColumnDescriptor) -> Option<usize> {
    match column.physical_type() {
        Physical::BOOLEAN => Some(1),
        Physical::INT32 | Physical::FLOAT => Some(4),
        Physical::FIXED_LEN_BYTE_ARRAY => Some(column.type_length() as usize),
        Physical::BYTE_ARRAY => None,
        _ => Some(8),
    }
}

impl Values {
    pub fn at(positions: &Positions, array: &dyn Array, column: &ColumnDescriptor) -> io::Result<Self> {
        fn numbers<T: ArrowNativeType + Into<i64>>(positions: &Positions, array: &dyn Array) -> Vec<i64> {
            positions.map(&raw_values::<T>(array), Into::into)
        }
        let (width, is_fixed) =
            (width_of(column).unwrap_or(0), column.physical_type() == Physical::FIXED_LEN_BYTE_ARRAY);
        let big_endian = |decimals: Vec<i256>| {
            let mut bytes = Vec::with_capacity(decimals.len() * width);
            decimals.iter().for_each(|decimal| bytes.extend_from_slice(&decimal.to_be_bytes()[32 - width..]));
            fixed(&bytes.into(), width, (0..decimals.len()).map(|index| index * width))
        };
        let in_milliseconds = |seconds: Vec<i64>, fits: fn(i64) -> bool| {
            let refuse = |count| io::Error::other(format!("{count} seconds do not fit Parquet's milliseconds"));
            let convert =
                |count: i64| count.checked_mul(1000).filter(|&count| fits(count)).ok_or_else(|| refuse(count));
            seconds.into_iter().map(convert).collect::<io::Result<_>>()
        };
        Ok(Self::Numbers(match (array.data_type(), array.data_type().primitive_width()) {
            (DataType::Boolean, _) => {
                let bits = array.as_boolean().values();
                positions.iter().map(|position| bits.value(position).into()).collect()
            }
            (DataType::UInt8, _) => numbers::<u8>(positions, array),
            (DataType::UInt16, _) => numbers::<u16>(positions, array),
            (DataType::Timestamp(TimeUnit::Second, _), _) => {
                in_milliseconds(numbers::<i64>(positions, array), |_| true)?
            }
            (DataType::Time32(TimeUnit::Second), _) => {
                in_milliseconds(numbers::<i32>(positions, array), |count| i32::try_from(count).is_ok())?
            }
            (DataType::Decimal128(..), _) if is_fixed => {
                return big_endian(positions.map(&raw_values(array), i256::from_i128));
            }
            (DataType::Decimal128(..), _) => positions.map(&raw_values(array), |decimal: i128| decimal as i64),
            (DataType::Decimal256(..), _) if is_fixed => {
                return big_endian(positions.map(&raw_values(array), |same| same));
            }
            (DataType::Decimal256(..), _) => {
                positions.map(&raw_values(array), |decimal: i256| decimal.as_i128() as i64)
            }
            (DataType::FixedSizeBinary(_), _) => {
                return fixed(array.as_fixed_size_binary().values(), width, positions.iter().map(|at| at * width));
            }
            (DataType::Utf8View, _) => return Ok(picked(&array.as_string_view().clone().to_binary_view(), positions)),
            (DataType::BinaryView, _) => return Ok(picked(array.as_binary_view(), positions)),
            (DataType::Utf8, _) => {
                return between(array.as_string::<i32>().values(), array.as_string::<i32>().offsets(), positions);
            }
            (DataType::Binary, _) => {
                return between(array.as_binary::<i32>().values(), array.as_binary::<i32>().offsets(), positions);
            }
            (DataType::Interval(_), _) => return Err(unknown(array)),
            (_, Some(1)) => numbers::<i8>(positions, array),
            (_, Some(2)) => numbers::<i16>(positions, array),
            (_, Some(4)) => numbers::<i32>(positions, array),
            (_, Some(8)) => numbers::<i64>(positions, array),
            _ => return Err(unknown(array)),
        }))
    }

    /// Appends them in the plain encoding.
    pub fn write_plain(&self, width: Option<usize>, out: &mut Vec<u8>) {
        match (self, width) {
            (Self::Numbers(numbers), Some(8)) => out.extend(numbers.iter().flat_map(|number| number.to_le_bytes())),
            (Self::Numbers(numbers), Some(4)) => {
                out.extend(numbers.iter().flat_map(|&bits| (bits as i32).to_le_bytes()))
            }
            (Self::Numbers(numbers), Some(2)) => {
                out.extend(numbers.iter().flat_map(|&bits| (bits as i16).to_le_bytes()))
            }
            (Self::Numbers(numbers), _) => out.extend(numbers.iter().map(|&bit| bit as u8)),
            (Self::Bytes(values), _) => values.bytes_iter().for_each(|value| write_bytes(value, width, out)),
        }
    }
}

pub fn write_bytes(value: &[u8], width: Option<usize>, out: &mut Vec<u8>) {
    if width.is_none() {
        out.extend_from_slice(&(value.len() as u32).to_le_bytes());
    }
    out.extend_from_slice(value);
}

fn unknown(array: &dyn Array) -> io::Error {
    io::Error::other(format!(
        "{} cannot be written to Parquet. Write .arrow",
        crate::schema::type_name(array.data_type())
    ))
}

fn picked(array: &BinaryViewArray, positions: &Positions) -> Values {
    Values::Bytes(match positions {
        Positions::Range(range) => array.slice(range.start, range.len()),
        Positions::Listed(listed) => gather_views(array, gather::Positions::of(listed), None),
    })
}

fn fixed(bytes: &Buffer, width: usize, starts: impl ExactSizeIterator<Item = usize>) -> io::Result<Values> {
    viewed(bytes, starts.map(|start| (start, width)))
}

fn between(bytes: &Buffer, offsets: &[i32], positions: &Positions) -> io::Result<Values> {
    viewed(bytes, positions.iter().map(|at| (offsets[at] as usize, (offsets[at + 1] - offsets[at]) as usize)))
}

/// Each of `places` is a start and a length.
fn viewed(bytes: &Buffer, mut places: impl ExactSizeIterator<Item = (usize, usize)>) -> io::Result<Values> {
    let mut views = ViewBuilder::default();
    let fits = views.extend(bytes, places.len(), || places.next().unwrap_or_default());
    if fits { Ok(Values::Bytes(views.finish())) } else { Err(io::Error::other("a batch has over 2 GiB in one column")) }
}
