//! Returning chosen rows in another order than the files have them.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::DataType;
use foldhash::HashMap;

use super::join;
use super::window_size::{BATCH_ROWS, batch_bytes};
use crate::error::Result;
use crate::functions::take;
use crate::plan::{Chosen, Query};
use crate::runtime::{Outlet, Pipeline, check_cancelled};

/// `in_scan_order` gives each chosen row once. They are all held until the last has come.
pub(super) async fn rearrange(query: &Query, chosen: &Chosen, in_scan_order: Pipeline, outlet: &Outlet) -> Result<()> {
    let (catalog, mut parcels, mut rows) = (&query.catalog, Vec::new(), 0);
    let mut rows_of_file = HashMap::<usize, std::ops::Range<u64>>::default();
    while let Some((position, outcome)) = std::future::poll_fn(|context| in_scan_order.poll_next(context, None)).await {
        let (own, path) =
            (rows_of_file.entry(position.file).or_insert(rows..rows), catalog.files[position.file].source.path());
        match outcome {
            Ok(parcel) => {
                rows += parcel.rows as u64;
                own.end = rows;
                parcels.push(parcel);
            }
            Err(error) if catalog.opener.forgives(&error) => {
                catalog.opener.forgive(error, path, own.end - own.start, &query.counters.warnings)?;
                in_scan_order.abandon(position.file);
            }
            Err(error) => return Err(error.in_file(path)),
        }
    }
    let bytes: usize = parcels.iter().map(|parcel| parcel.bytes).sum();
    let (row_bytes, whole) =
        ((bytes as u64 / rows.max(1)).max(query.row_width).max(1), join::joined(&parcels, &query.nulls)?);
    drop(parcels);
    // A damaged file has given only its first rows.
    let position_of =
        |&(file, row): &(usize, u64)| rows_of_file.get(&chosen.files[file].file)?.clone().nth(row as usize);
    let positions: Vec<_> =
        chosen.order.iter().flatten().filter_map(position_of).map(|position| position as u32).collect();
    let batch_rows = (batch_bytes(&catalog.opener.options) / row_bytes).clamp(1, BATCH_ROWS) as usize;
    for part in positions.chunks(batch_rows) {
        check_cancelled()?;
        let column = |(position, array): &(usize, ArrayRef)| {
            let taken = take(array, part, None)?;
            Ok((*position, if part.len() < positions.len() { with_own_text(taken) } else { taken }))
        };
        let columns = whole.columns.iter().map(column).collect::<Result<_>>()?;
        let parcel = join::parcel(query, part.len(), columns, part.len() * row_bytes as usize);
        outlet.send(parcel).await;
    }
    Ok(())
}

/// Whoever sends a batch on would otherwise send the text of all batches with it.
fn with_own_text(array: ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        _ => array,
    }
}
