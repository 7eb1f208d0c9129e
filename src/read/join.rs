//! Making batches of parcels: giving them the columns that their files lack, and joining those of only a few rows.
//!
//! A batch costs its consumer something for each column of the table, however few rows it has.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanBufferBuilder, RecordBatch, RecordBatchOptions, StructArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;

use super::window_size::batch_bytes;
use crate::error::{Result, unexpected};
use crate::plan::Query;
use crate::runtime::Parcel;
use crate::schema::{Nulls, concat};

/// A parcel with more rows is not worth copying.
const FEW_ROWS: usize = 256;
const JOINED_ROWS: usize = 4096;
/// The consumer does the joining, and its stack may be small.
const DEEPEST: usize = 32;

/// The most that small parcels are joined to.
#[derive(Clone, Copy)]
pub(crate) struct Joined {
    pub rows: usize,
    pub bytes: usize,
}

impl Joined {
    pub fn of(query: &Query) -> Self {
        let bytes = batch_bytes(&query.catalog.opener.options);
        let is_worth_it = !query.schema.fields().is_empty() && query.depth <= DEEPEST;
        let rows = if is_worth_it { JOINED_ROWS.min((bytes / query.row_width.max(1)) as usize) } else { 0 };
        Self { rows, bytes: bytes as usize }
    }

    pub fn takes(&self, parcel: &Parcel) -> bool {
        parcel.rows <= FEW_ROWS.min(self.rows / 4) && parcel.bytes <= self.bytes / 4
    }
}

/// With every column of the output.
pub(crate) fn completed(query: &Query, parcel: Parcel) -> Parcel {
    let (fields, Parcel { rows, columns, bytes }) = (query.schema.fields(), parcel);
    if columns.len() == fields.len() {
        return Parcel { rows, columns, bytes };
    }
    let arrays = query.nulls.fill_in(fields.iter().map(|field| field.data_type()), columns, rows);
    let columns: Vec<_> = arrays.into_iter().enumerate().collect();
    Parcel { rows, bytes: bytes + size_of_val(&columns[..]), columns }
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

fn joined(parcels: &[Parcel], nulls: &Nulls) -> Result<Parcel> {
    let (mut by_position, mut rows) = (std::collections::BTreeMap::<usize, Vec<Placed<'_>>>::new(), 0);
    for parcel in parcels {
        parcel
            .columns
            .iter()
            .for_each(|(position, array)| by_position.entry(*position).or_default().push((rows, array)));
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
    // Field by field, as most fields of a struct may be missing too.
    if let DataType::Struct(fields) = data_type {
        let mut valid = BooleanBufferBuilder::new(rows);
        for (start, array) in &with_values {
            valid.append_n(start - valid.len(), false);
            unionscan_kernels::bits::append_or_set(&mut valid, array.nulls().map(NullBuffer::inner), array.len());
        }
        valid.resize(rows);
        let field = |index| {
            let parts: Vec<_> =
                with_values.iter().map(|(start, array)| (*start, array.as_struct().column(index))).collect();
            join(&parts, rows, nulls)
        };
        let columns = (0..fields.len()).map(field).collect::<Result<_>>()?;
        let valid = Some(NullBuffer::new(valid.build())).filter(|valid| valid.null_count() > 0);
        return Ok(Arc::new(
            StructArray::try_new_with_length(fields.clone(), columns, valid, rows).map_err(unexpected)?,
        ));
    }
    let (mut arrays, mut end) = (Vec::new(), 0);
    for (start, array) in with_values {
        arrays.extend((start > end).then(|| nulls.array(data_type, start - end)));
        arrays.push(array.clone());
        end = start + array.len();
    }
    arrays.extend((rows > end).then(|| nulls.array(data_type, rows - end)));
    concat(&arrays).map_err(unexpected)
}
