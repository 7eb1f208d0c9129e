//! The least and the greatest value of a page or a chunk, and its NULLs and NaNs.

use std::cmp::Ordering;

use arrow::array::BinaryViewArray;
use parquet::basic::{BoundaryOrder, ConvertedType, LogicalType, SortOrder, Type as Physical};
use parquet::data_type::{ByteArray, FixedLenByteArray};
use parquet::errors::Result;
use parquet::file::metadata::ColumnIndexBuilder;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;
use unionscan_kernels::unpack::load;
use unionscan_kernels::{vectorized, views};

/// A longer bound is cut.
const LONGEST_BOUND: usize = 64;

/// How a column's values sort.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Signed,
    Unsigned,
    /// IEEE 754's total order, for floats whose infinity has these bits.
    Float(i64),
    Text,
    Binary,
    /// Two's complement, with the highest byte first.
    Decimal,
    /// Intervals and shapes have none, so no bounds may be stated.
    None,
}

impl Order {
    pub fn of(column: &ColumnDescriptor) -> Self {
        let is_signed = column.sort_order() != SortOrder::UNSIGNED;
        let is_shape = matches!(column.logical_type_ref(), Some(LogicalType::Geometry(_) | LogicalType::Geography(_)));
        match column.physical_type() {
            _ if is_shape || column.converted_type() == ConvertedType::INTERVAL => Self::None,
            Physical::DOUBLE => Self::Float(f64::INFINITY.to_bits() as i64),
            Physical::FLOAT => Self::Float(f32::INFINITY.to_bits().into()),
            _ if column.logical_type_ref() == Some(&LogicalType::Float16) => {
                Self::Float(half::f16::INFINITY.to_bits().into())
            }
            Physical::FIXED_LEN_BYTE_ARRAY if column.converted_type() == ConvertedType::DECIMAL => Self::Decimal,
            Physical::FIXED_LEN_BYTE_ARRAY => Self::Binary,
            Physical::BYTE_ARRAY if matches!(column.converted_type(), ConvertedType::NONE | ConvertedType::BSON) => {
                Self::Binary
            }
            Physical::BYTE_ARRAY => Self::Text,
            _ if is_signed => Self::Signed,
            _ => Self::Unsigned,
        }
    }

    /// A number that sorts as the value with these bits does. Applied to that, it gives the bits back.
    #[inline(always)]
    fn key(self, bits: i64) -> i64 {
        let (always, if_negative) = match self {
            Self::Unsigned => (i64::MIN, 0),
            Self::Float(infinity) => (0, infinity | (infinity - 1)),
            _ => (0, 0),
        };
        bits ^ always ^ (bits >> 63 & if_negative)
    }

    fn compare(self, a: &Bound, b: &Bound) -> Ordering {
        match (a, b) {
            (Bound::Key(a), Bound::Key(b)) => a.cmp(b),
            (Bound::Bytes(a), Bound::Bytes(b)) => self.compare_bytes(a, b),
            _ => unreachable!("a column has one kind of values"),
        }
    }

    fn compare_bytes(self, a: &[u8], b: &[u8]) -> Ordering {
        let signs = if self == Self::Decimal { (a[0] as i8).cmp(&(b[0] as i8)) } else { Ordering::Equal };
        signs.then_with(|| a.cmp(b))
    }
}

#[derive(Clone)]
enum Bound {
    Key(i64),
    Bytes(Vec<u8>),
}

#[derive(Default)]
pub struct Summary {
    /// Without NaN.
    bounds: Option<[Bound; 2]>,
    /// Of the NaNs, which are the bounds only where there is nothing else.
    nan_bounds: Option<[Bound; 2]>,
    /// Which of the bounds are no values, but lie beyond a long one.
    is_cut: [bool; 2],
    pub nulls: u64,
    nans: u64,
}

/// Returns which of the two were replaced.
fn widen(bounds: &mut Option<[Bound; 2]>, [least, greatest]: &[Bound; 2], order: Order) -> [bool; 2] {
    let Some([min, max]) = bounds else {
        *bounds = Some([least.clone(), greatest.clone()]);
        return [true; 2];
    };
    let replaced = [order.compare(least, min).is_lt(), order.compare(greatest, max).is_gt()];
    for ((bound, new), _) in [(min, least), (max, greatest)].into_iter().zip(replaced).filter(|(_, replace)| *replace) {
        bound.clone_from(new);
    }
    replaced
}

impl Summary {
    pub fn add_numbers(&mut self, numbers: &[i64], order: Order) {
        let infinity = if let Order::Float(infinity) = order { infinity } else { i64::MAX };
        let is_nan = |bits: i64| bits & (infinity | (infinity - 1)) > infinity;
        let (min, max, nans) = vectorized(
            #[inline(always)]
            || {
                numbers.iter().fold((i64::MAX, i64::MIN, 0), |(min, max, nans), &bits| {
                    (min.min(order.key(bits)), max.max(order.key(bits)), nans + u64::from(is_nan(bits)))
                })
            },
        );
        self.nans += nans;
        if nans == 0 {
            widen(&mut self.bounds, &[Bound::Key(min), Bound::Key(max)], order);
            return;
        }
        for &bits in numbers {
            let bounds = if is_nan(bits) { &mut self.nan_bounds } else { &mut self.bounds };
            widen(bounds, &[Bound::Key(order.key(bits)), Bound::Key(order.key(bits))], order);
        }
    }

    pub fn add_bytes(&mut self, values: &BinaryViewArray, order: Order) {
        if order == Order::Decimal {
            return values.bytes_iter().for_each(|value| self.add_value(value, order));
        }
        // Only a value that starts as the least or the greatest does can be it.
        let prefixes = || values.views().iter().map(|&view| views::prefix(view));
        let ends = [prefixes().min(), prefixes().max()];
        for (row, _) in prefixes().enumerate().filter(|&(_, prefix)| ends.contains(&Some(prefix))) {
            self.add_value(values.value(row), order);
        }
    }

    pub fn add_value(&mut self, value: &[u8], order: Order) {
        let Some([Bound::Bytes(min), Bound::Bytes(max)]) = &mut self.bounds else {
            self.bounds = Some([Bound::Bytes(value.into()), Bound::Bytes(value.into())]);
            return;
        };
        if order.compare_bytes(value, min).is_lt() {
            value.clone_into(min);
        } else if order.compare_bytes(value, max).is_gt() {
            value.clone_into(max);
        }
    }

    /// Shortens long bounds, once all values are in.
    pub fn cut(&mut self, order: Order) {
        let Some([Bound::Bytes(min), Bound::Bytes(max)]) = &mut self.bounds else { return };
        let end_of = |value: &[u8]| match (order, str::from_utf8(value)) {
            (Order::Text, Ok(text)) => text.floor_char_boundary(LONGEST_BOUND),
            _ => value.len().min(LONGEST_BOUND),
        };
        if min.len() > LONGEST_BOUND {
            *min = min[..end_of(min)].into();
            self.is_cut[0] = true;
        }
        if let Some(beyond) = (max.len() > LONGEST_BOUND).then(|| beyond(&max[..end_of(max)], order)).flatten() {
            *max = beyond;
            self.is_cut[1] = true;
        }
    }

    /// `None` if all are NULL.
    fn stated_bounds(&self) -> Option<&[Bound; 2]> {
        self.bounds.as_ref().or(self.nan_bounds.as_ref())
    }

    fn plain_bounds(&self, order: Order, width: Option<usize>) -> Option<[Vec<u8>; 2]> {
        let plain = |bound: &Bound| match bound {
            Bound::Key(key) => order.key(*key).to_le_bytes()[..width.unwrap_or(8)].to_vec(),
            Bound::Bytes(bytes) => bytes.clone(),
        };
        self.stated_bounds().map(|bounds| bounds.each_ref().map(plain))
    }

    fn nan_count(&self, order: Order) -> Option<u64> {
        matches!(order, Order::Float(_)).then_some(self.nans)
    }
}

/// A short value above all that start with `prefix`, if there is one.
fn beyond(prefix: &[u8], order: Order) -> Option<Vec<u8>> {
    if let (Order::Text, Ok(text)) = (order, str::from_utf8(prefix)) {
        let (at, next) = text.char_indices().rev().find_map(|(at, last)| Some((at, (last..=char::MAX).nth(1)?)))?;
        return Some(format!("{}{next}", &text[..at]).into());
    }
    let last = prefix.iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&prefix[..last], &[prefix[last] + 1]].concat())
}

pub fn of_chunk(pages: &[Summary], column: &ColumnDescriptor, order: Order, width: Option<usize>) -> Statistics {
    let mut all = Summary::default();
    for page in pages {
        all.nulls += page.nulls;
        all.nans += page.nans;
        page.nan_bounds.iter().for_each(|bounds| _ = widen(&mut all.nan_bounds, bounds, order));
        let replaced = page.bounds.as_ref().map_or([false; 2], |bounds| widen(&mut all.bounds, bounds, order));
        all.is_cut = [0, 1].map(|end| if replaced[end] { page.is_cut[end] } else { all.is_cut[end] });
    }
    all.bounds.take_if(|_| order == Order::None);
    let [min, max] = all.plain_bounds(order, width).map_or([None, None], |bounds| bounds.map(Some));
    // Old readers know only the signed order, in fields of its own.
    let is_signed = column.sort_order().is_signed();
    macro_rules! typed {
        ($variant:ident, $read:expr) => {
            Statistics::$variant(
                ValueStatistics::new(min.map($read), max.map($read), None, Some(all.nulls), false)
                    .with_min_is_exact(all.stated_bounds().is_some() && !all.is_cut[0])
                    .with_max_is_exact(all.stated_bounds().is_some() && !all.is_cut[1])
                    .with_nan_count(all.nan_count(order))
                    .with_backwards_compatible_min_max(is_signed),
            )
        };
    }
    match column.physical_type() {
        Physical::BOOLEAN => typed!(Boolean, |bytes| bytes[0] == 1),
        Physical::INT32 => typed!(Int32, |bytes| i32::from_le_bytes(load(&bytes, 0))),
        Physical::FLOAT => typed!(Float, |bytes| f32::from_le_bytes(load(&bytes, 0))),
        Physical::DOUBLE => typed!(Double, |bytes| f64::from_le_bytes(load(&bytes, 0))),
        Physical::BYTE_ARRAY => typed!(ByteArray, ByteArray::from),
        Physical::FIXED_LEN_BYTE_ARRAY => typed!(FixedLenByteArray, FixedLenByteArray::from),
        _ => typed!(Int64, |bytes| i64::from_le_bytes(load(&bytes, 0))),
    }
}

pub fn column_index(
    pages: &[Summary],
    column: &ColumnDescriptor,
    order: Order,
    width: Option<usize>,
) -> Result<ColumnIndexMetaData> {
    let mut index = ColumnIndexBuilder::new(column.physical_type());
    for page in pages {
        let bounds = page.plain_bounds(order, width);
        let (is_all_null, [min, max]) = (bounds.is_none(), bounds.unwrap_or_default());
        index.append(is_all_null, min, max, page.nulls as i64, page.nan_count(order).map(|nans| nans as i64));
    }
    let are_in_order = |holds: fn(Ordering) -> bool| {
        let bounds = pages.iter().filter_map(Summary::stated_bounds);
        bounds.is_sorted_by(|a, b| a.iter().zip(*b).all(|(a, b)| holds(order.compare(a, b))))
    };
    index.set_boundary_order(match (are_in_order(Ordering::is_le), are_in_order(Ordering::is_ge)) {
        (true, _) => BoundaryOrder::ASCENDING,
        (_, true) => BoundaryOrder::DESCENDING,
        _ => BoundaryOrder::UNORDERED,
    });
    index.build()
}
