//! Making batches of parcels: giving them the columns that their files lack, and joining those of only a few rows.
//!
//! A batch costs its consumer something for each column of the table, however few rows it has.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanBufferBuilder, ListArray, MapArray, RecordBatch, RecordBatchOptions, StructArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use unionscan_kernels::bits;

use super::window_size::batch_bytes;
use crate::error::{Result, unexpected};
use crate::plan::Query;
use crate::runtime::Parcel;
use crate::schema::{Nulls, concat, lists_of};

/// A parcel with more rows is not worth copying.
const FEW_ROWS: usize = 256;
const JOINED_ROWS: usize = 4096;
/// Whatever the memory limit, so that 32-bit offsets reach all text and all items of lists.
const MOST_BYTES: usize = 1 << 30;
/// The consumer makes the batches, and its stack may be too small to make arrays with more levels.
const DEEPEST: usize = 32;

/// The most that parcels are joined to.
#[derive(Clone, Copy)]
pub(crate) struct Joined {
    pub rows: usize,
    pub bytes: usize,
    /// The caller has asked for batches of just so many rows.
    pub is_asked_for: bool,
    can_join: bool,
}

impl Joined {
    pub fn of(query: &Query) -> Self {
        let (options, can_join) = (&query.catalog.opener.options, query.depth <= DEEPEST);
        if let Some(rows) = query.request.batch_size.filter(|_| !query.request.counts) {
            return Self { rows, bytes: options.memory_limit.min(MOST_BYTES), is_asked_for: true, can_join };
        }
        let bytes = batch_bytes(options);
        let rows = JOINED_ROWS.min((bytes / query.row_width.max(1)) as usize);
        Self {
            rows,
            bytes: bytes as usize,
            is_asked_for: false,
            can_join: can_join && !query.schema.fields().is_empty(),
        }
    }

    pub fn takes(&self, parcel: &Parcel) -> bool {
        let is_small = parcel.rows <= FEW_ROWS.min(self.rows / 4) && parcel.bytes <= self.bytes / 4;
        self.can_join && (is_small || self.is_asked_for)
    }
}

/// Takes the rows from `at` on out of `parcel`.
pub(super) fn split_off(parcel: &mut Parcel, at: usize) -> Parcel {
    let (rows, bytes) = (parcel.rows - at, parcel.bytes / parcel.rows.max(1) * (parcel.rows - at));
    let columns = parcel.columns.iter().map(|(position, array)| (*position, array.slice(at, rows))).collect();
    parcel.columns.iter_mut().for_each(|(_, array)| *array = array.slice(0, at));
    (parcel.rows, parcel.bytes) = (at, parcel.bytes - bytes);
    Parcel { rows, columns, bytes }
}

/// What a job sends of some rows.
pub(crate) fn parcel(query: &Query, rows: usize, columns: Vec<(usize, ArrayRef)>, value_bytes: usize) -> Parcel {
    let mut parcel = Parcel { rows, columns, bytes: value_bytes };
    if query.depth > DEEPEST {
        parcel = completed(query, parcel);
    }
    parcel.bytes += size_of::<Parcel>() + parcel.columns.iter().map(|(_, array)| overhead(array)).sum::<usize>();
    parcel
}

/// What an array takes beside its values.
fn overhead(array: &ArrayRef) -> usize {
    const ARRAY_BYTES: usize = 200;
    let below = match array.data_type() {
        DataType::Struct(_) => array.as_struct().columns(),
        DataType::List(_) => std::slice::from_ref(array.as_list::<i32>().values()),
        DataType::Map(..) => array.as_map().entries().columns(),
        _ if array.null_count() == array.len() && Arc::strong_count(array) > 1 => return size_of::<ArrayRef>(),
        _ => &[],
    };
    ARRAY_BYTES + below.iter().map(overhead).sum::<usize>()
}

/// With every column of the output.
fn completed(query: &Query, parcel: Parcel) -> Parcel {
    let (fields, Parcel { rows, columns, bytes }) = (query.schema.fields(), parcel);
    if columns.len() == fields.len() {
        return Parcel { rows, columns, bytes };
    }
    let arrays = query.nulls.fill_in(fields.iter().map(|field| field.data_type()), columns, rows);
    Parcel { rows, columns: arrays.into_iter().enumerate().collect(), bytes }
}

/// The rows of `parcels`, one after the other.
pub(crate) fn batch(query: &Query, mut parcels: Vec<Parcel>) -> Result<RecordBatch> {
    let whole = if parcels.len() == 1 { parcels.remove(0) } else { joined(&parcels, &query.nulls)? };
    let Parcel { rows, columns, .. } = completed(query, whole);
    let (columns, count) =
        (columns.into_iter().map(|(_, array)| array), RecordBatchOptions::new().with_row_count(Some(rows)));
    RecordBatch::try_new_with_options(query.schema.clone(), columns.collect(), &count).map_err(unexpected)
}

/// An array, after the row at which it starts.
type Placed<'a> = (usize, &'a ArrayRef);

pub(super) fn joined(parcels: &[Parcel], nulls: &Nulls) -> Result<Parcel> {
    let (mut by_position, mut rows) = (BTreeMap::<usize, Vec<Placed<'_>>>::new(), 0);
    for parcel in parcels {
        for (position, array) in &parcel.columns {
            by_position.entry(*position).or_default().push((rows, array));
        }
        rows += parcel.rows;
    }
    let column = |(position, parts): (usize, Vec<Placed<'_>>)| Ok((position, join(&parts, rows, nulls)?));
    Ok(Parcel { rows, columns: by_position.into_iter().map(column).collect::<Result<_>>()?, bytes: 0 })
}

/// `parts` are in order, and there is at least one. The rows between them are NULL.
fn join(parts: &[Placed<'_>], rows: usize, nulls: &Nulls) -> Result<ArrayRef> {
    let data_type = parts[0].1.data_type();
    let with_values: Vec<_> = parts.iter().copied().filter(|(_, array)| array.null_count() < array.len()).collect();
    if with_values.is_empty() {
        return Ok(nulls.array(data_type, rows));
    }
    // Part by part, as most fields of a struct may be missing too.
    let nested = match data_type {
        DataType::Struct(fields) => {
            let field = |index| {
                let parts = with_values.iter().map(|(start, array)| (*start, array.as_struct().column(index)));
                join(&parts.collect::<Vec<_>>(), rows, nulls)
            };
            let columns = (0..fields.len()).map(field).collect::<Result<_>>()?;
            StructArray::try_new_with_length(fields.clone(), columns, validity(&with_values, rows), rows).map(shared)
        }
        DataType::List(item) => {
            let (offsets, items) = join_lists(&with_values, rows, nulls)?;
            ListArray::try_new(item.clone(), offsets, items, validity(&with_values, rows)).map(shared)
        }
        DataType::Map(entry, sorted) => {
            let (offsets, entries) = join_lists(&with_values, rows, nulls)?;
            MapArray::try_new(
                entry.clone(),
                offsets,
                entries.as_struct().clone(),
                validity(&with_values, rows),
                *sorted,
            )
            .map(shared)
        }
        _ => return join_flat(&with_values, rows, nulls),
    };
    nested.map_err(unexpected)
}

fn shared(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

fn validity(parts: &[Placed<'_>], rows: usize) -> Option<NullBuffer> {
    let mut valid = BooleanBufferBuilder::new(rows);
    for (start, array) in parts {
        valid.append_n(start - valid.len(), false);
        bits::append_or_set(&mut valid, array.nulls().map(NullBuffer::inner), array.len());
    }
    valid.append_n(rows - valid.len(), false);
    Some(NullBuffer::new(valid.build())).filter(|valid| valid.null_count() > 0)
}

fn join_lists(parts: &[Placed<'_>], rows: usize, nulls: &Nulls) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
    let (mut lengths, mut items, mut count) = (Vec::with_capacity(rows), Vec::new(), 0);
    for (start, array) in parts {
        let (offsets, own) = lists_of(array);
        lengths.resize(*start, 0);
        lengths.extend(offsets.lengths());
        let first = count;
        count += own.len();
        items.push((first, own));
    }
    lengths.resize(rows, 0);
    let items: Vec<_> = items.iter().map(|(first, own)| (*first, own)).collect();
    Ok((OffsetBuffer::from_lengths(lengths), join(&items, count, nulls)?))
}

fn join_flat(parts: &[Placed<'_>], rows: usize, nulls: &Nulls) -> Result<ArrayRef> {
    let data_type = parts[0].1.data_type();
    let (mut arrays, mut end) = (Vec::new(), 0);
    for &(start, array) in parts {
        arrays.extend((start > end).then(|| nulls.array(data_type, start - end)));
        arrays.push(array.clone());
        end = start + array.len();
    }
    arrays.extend((rows > end).then(|| nulls.array(data_type, rows - end)));
    concat(&arrays).map_err(unexpected)
}
