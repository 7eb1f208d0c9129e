//! The selected expressions, for the rows of a window that passed.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};

use super::evaluate::Window;
use super::input::{InputReader, RowSource};
use crate::error::{Error, Result};
use crate::format::Allowance;
use crate::plan::{Mapping, Query};
use crate::predicate::{BySlot, Evaluated, Inputs, Scalar, Supplied};
use crate::schema::Values;
use crate::storage::OpenFile;

/// Reads the columns that they take, where the filter has not.
#[derive(Clone)]
pub(super) struct ExpressionReaders(BySlot<InputReader>);

/// Each expression's values, after its position in the output.
#[derive(Default)]
pub(super) struct Computed {
    pub columns: Vec<(usize, ArrayRef)>,
    /// The first row that one of them refuses, and why.
    pub refusal: Option<(usize, Error)>,
}

impl ExpressionReaders {
    pub fn new(slots: &[usize]) -> Self {
        Self(slots.iter().map(|&slot| (slot, InputReader::default())).collect())
    }

    /// At least one row of `window` is picked.
    pub fn read(
        &mut self,
        mapping: &Mapping,
        source: &RowSource<'_>,
        file: Option<&OpenFile>,
        window: &Window,
        allowance: &Allowance,
    ) -> Result<BySlot<Values>> {
        let read = |(slot, reader): (usize, &mut InputReader)| {
            let values = window.values(slot).unwrap_or_else(|| {
                reader.read(&mapping.inputs[slot], source, file, window.start, &window.picks, allowance)
            })?;
            Ok((slot, if window.is_sparse() { values.unpinned()? } else { values }))
        };
        self.0.iter_mut().map(read).collect()
    }
}

pub(super) fn compute(
    query: &Query,
    mapping: &Mapping,
    values: &BySlot<Values>,
    rows: usize,
    allowance: &Allowance,
) -> Result<Computed> {
    let mut computed = Computed::default();
    let supplied = supplied(mapping, values);
    for (position, output) in query.computed() {
        let Some((name, value)) = output.as_expression() else { continue };
        let (array, refusal) =
            work_out(value, mapping, &supplied, rows, allowance).map_err(|error| error.in_column(name))?;
        computed.columns.push((position, array));
        let refusal = refusal.map(|(row, error)| (row, error.in_column(name)));
        computed.refusal = computed.refusal.into_iter().chain(refusal).min_by_key(|(row, _)| *row);
    }
    Ok(computed)
}

pub(super) fn supplied<'a>(mapping: &'a Mapping, values: &BySlot<Values>) -> BySlot<Supplied<'a>> {
    values.iter().map(|(slot, values)| (slot, mapping.inputs[slot].supplied(values.clone()))).collect()
}

/// An expression's values, with the first row that it refuses and why.
pub(super) fn work_out(
    value: &Arc<Scalar>,
    mapping: &Mapping,
    columns: &BySlot<Supplied<'_>>,
    rows: usize,
    allowance: &Allowance,
) -> Result<(ArrayRef, Option<(usize, Error)>)> {
    let evaluate = |supplied: &BySlot<Supplied<'_>>, rows| {
        value.evaluate_in_full(&Inputs { rows, supplied, room: &|bytes| allowance.meter().take(bytes) })
    };
    let Evaluated { array, refused } = evaluate(columns, rows)?;
    // Views may share their text, which costs in full whoever takes the batch.
    allowance.take(array.as_string_view_opt().map_or(0, |text| text.total_bytes_len() as u64))?;
    let first = refused.and_then(|refused| Some((refused.rows.set_indices().next()?, refused.error)));
    let Some((row, error)) = first else { return Ok((array, None)) };
    let only = arrow::buffer::BooleanBuffer::collect_bool(rows, |other| other == row);
    let alone = columns.iter().map(|(slot, own)| Ok((slot, own.values.keep(&only)?))).collect::<Result<_>>()?;
    let own = evaluate(&supplied(mapping, &alone), 1)?.refused.map(|refused| refused.error);
    Ok((array, Some((row, own.unwrap_or(error)))))
}
