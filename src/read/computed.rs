//! The selected expressions, for the rows of a window that passed.

use arrow::array::{ArrayRef, AsArray};

use super::evaluate::Window;
use super::input::{InputReader, RowSource};
use crate::error::{Error, Result};
use crate::format::Allowance;
use crate::plan::{Mapping, Query, Selected};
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
    pub fn new(mapping: &Mapping) -> Self {
        Self(mapping.computed_from.iter().map(|&slot| (slot, InputReader::default())).collect())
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
        let read = |&slot: &usize| {
            let values = window.values(slot).unwrap_or_else(|| {
                self.0[slot].read(&mapping.inputs[slot], source, file, window.start, &window.picks, allowance)
            })?;
            Ok((slot, if window.is_sparse() { values.unpinned()? } else { values }))
        };
        mapping.computed_from.iter().map(read).collect()
    }
}

pub(super) fn compute(
    query: &Query,
    mapping: &Mapping,
    values: &BySlot<Values>,
    rows: usize,
    allowance: &Allowance,
) -> Result<Computed> {
    let evaluate = |value: &std::sync::Arc<Scalar>, supplied: &BySlot<Supplied<'_>>, rows| {
        value.evaluate_in_full(&Inputs { rows, supplied, room: &|bytes| allowance.meter().take(bytes) })
    };
    let supply = |(slot, values): (usize, &Values)| (slot, mapping.inputs[slot].supplied(values.clone()));
    let (supplied, mut computed) = (values.iter().map(supply).collect(), Computed::default());
    for (position, output) in query.computed() {
        let Selected::Computed { name, value, .. } = output else { continue };
        let Evaluated { array, refused } = evaluate(value, &supplied, rows).map_err(|error| error.in_column(name))?;
        // Views may share their text, which costs in full whoever takes the batch.
        allowance.take(array.as_string_view_opt().map_or(0, |text| text.total_bytes_len() as u64))?;
        computed.columns.push((position, array));
        let first = refused.and_then(|refused| Some((refused.rows.set_indices().next()?, refused.error)));
        if let Some((row, error)) =
            first.filter(|(row, _)| computed.refusal.as_ref().is_none_or(|(earlier, _)| row < earlier))
        {
            let only = arrow::buffer::BooleanBuffer::collect_bool(rows, |other| other == row);
            let alone = values.iter().map(|(slot, values)| Ok(supply((slot, &values.keep(&only)?))));
            let own = evaluate(value, &alone.collect::<Result<_>>()?, 1)?.refused.map(|refused| refused.error);
            computed.refusal = Some((row, own.unwrap_or(error).in_column(name)));
        }
    }
    Ok(computed)
}
