//! Building batches: decoding the selected columns for the rows that passed, and converting them.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use rayon::prelude::*;

use super::computed::{Computed, ExpressionReaders, compute};
use super::evaluate::Window;
use super::input::{InputReader, RowSource};
use super::join;
use super::window_size::WindowSize;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Allowance, Picks};
use crate::plan::{Mapping, Output, Query};
use crate::predicate::BySlot;
use crate::runtime::{Parcel, on_any_thread};
use crate::schema::{Conversion, Values, slot_bytes, with_offsets};
use crate::storage::OpenFile;

pub(crate) struct BatchBuilder<'a> {
    query: &'a Query,
    mapping: &'a Mapping,
    source: &'a RowSource<'a>,
    /// One for each of the mapping's outputs.
    readers: Vec<InputReader>,
    expression_readers: ExpressionReaders,
    first_column: usize,
    /// What a row takes in the columns that the file lacks, and in the expressions.
    missing_width: u64,
    /// The first parcel of a row group answers for its dictionaries, which views keep in memory.
    counts_dictionaries: bool,
}

/// A window's rows.
pub(crate) struct Built {
    pub parcel: Parcel,
    /// The most that they took, while they were decoded or once converted.
    pub bytes_taken: u64,
    /// Why the row after these could not be converted.
    pub refusal: Option<Error>,
}

/// One column of a window.
struct Decoded {
    values: Values,
    converted: Result<ArrayRef>,
}

impl<'a> BatchBuilder<'a> {
    /// Pieces of one row group that run side by side take different `turn`s, out of `turns`. Each then starts at another
    /// column, instead of waiting for the same dictionaries.
    pub fn new(query: &'a Query, mapping: &'a Mapping, source: &'a RowSource<'a>, turn: usize, turns: usize) -> Self {
        let readers: Vec<_> = mapping.outputs.iter().map(|_| InputReader::default()).collect();
        let widths = mapping.outputs.iter().map(|output| slot_bytes(query.schema.field(output.position).data_type()));
        let missing_width = widths.fold(query.row_width, |rest, width| rest.saturating_sub(width as u64));
        Self {
            query,
            mapping,
            source,
            first_column: readers.len() * (turn % turns) / turns,
            readers,
            expression_readers: ExpressionReaders::new(&mapping.computed_from),
            counts_dictionaries: turn == 0,
            missing_width,
        }
    }

    /// With `in_parallel`, the columns are spread over idle threads. `None` if the rows take more than `size` allows. It
    /// is then as if they had not been asked for.
    pub fn build(
        &mut self,
        file: Option<&OpenFile>,
        window: &Window,
        size: &WindowSize,
        in_parallel: bool,
    ) -> Result<Option<Built>> {
        let Self { query, mapping, source, .. } = *self;
        let picks = &window.picks;
        let rows_read = if query.request.pushdown { picks.count() } else { picks.span() };
        let (decoding, converting) = (size.allowance(rows_read, 0), size.allowance(picks.count(), self.missing_width));
        let is_overdrawn = || decoding.is_overdrawn() || converting.is_overdrawn();
        let saved = (self.readers.clone(), self.expression_readers.clone());
        let expressions = self.expressions(file, window, [&decoding, &converting]);
        let operands = expressions.as_ref().map(|(operands, _)| operands);
        let column = |(index, reader): (usize, &mut InputReader)| -> Result<Option<Decoded>> {
            let Output { input, slot, position, .. } = &mapping.outputs[index];
            let is_flat = input.target().is_some_and(|target| !target.field.kind.is_nested());
            let Ok(operands) = operands else { return Ok(None) };
            let values = match slot.and_then(|slot| operands.get(slot).cloned().map(Ok).or_else(|| window.values(slot)))
            {
                _ if is_overdrawn() => return Ok(None),
                Some(values) => values?,
                None if is_flat && !query.request.pushdown => {
                    let all = Picks::all(picks.span());
                    reader.read(input, source, file, window.start, &all, &decoding)?.keep(&picks.within(&all))?
                }
                None if picks.count() == 0 => return Ok(None),
                None => reader.read(input, source, file, window.start, picks, &decoding)?,
            };
            make_room(&input.conversion, &values, &converting).map_err(|error| error.in_column(&input.name))?;
            let values = if window.is_sparse() { values.unpinned()? } else { values };
            let converted = input.conversion.apply_for(&values, query.schema.field(*position).data_type());
            Ok(Some(Decoded { converted, values }))
        };
        let columns: Vec<_> = if in_parallel {
            let readers = self.readers.par_iter_mut().enumerate().with_max_len(1 + mapping.outputs.len() / 64);
            readers.map(on_any_thread(column)).collect()
        } else {
            let mut readers: Vec<_> = self.readers.iter_mut().enumerate().collect();
            readers.rotate_left(self.first_column);
            let mut columns: Vec<_> = readers.into_iter().map(column).collect();
            columns.rotate_right(self.first_column);
            columns
        };
        if is_overdrawn() {
            (self.readers, self.expression_readers) = saved;
            return Ok(None);
        }
        drop(saved);
        let (operands, computed) = expressions?;
        let columns = columns.into_iter().collect::<Result<Vec<_>>>()?;
        let columns: Vec<_> =
            mapping.outputs.iter().zip(columns).filter_map(|(output, own)| Some((output, own?))).collect();
        let mut held: usize = columns.iter().map(|(_, column)| column.values.bytes()).sum();
        held += operands.values().map(Values::bytes).sum::<usize>() + computed.columns.len() * picks.count() * 8;
        if picks.count() > 0 && std::mem::take(&mut self.counts_dictionaries) {
            held = held.max(columns.iter().map(|(_, column)| column.values.dictionary_bytes()).sum());
        }
        let bytes = held.max(converting.taken() as usize);
        let (rows, refusal) = self.rows_that_convert(&columns, picks.count(), computed.refusal)?;
        let converted = |(output, column): (&Output, Decoded)| match column.converted {
            Ok(array) => Ok((output.position, array)),
            Err(_) => Ok((output.position, convert_head(output, &column.values, rows)?)),
        };
        let arrays = columns.into_iter().map(converted).chain(computed.columns.into_iter().map(Ok));
        let mut columns = arrays.map(|array| self.laid_out(array?, rows)).collect::<Result<Vec<_>>>()?;
        columns.sort_by_key(|(position, _)| *position);
        let bytes_taken = decoding.taken().max(converting.taken());
        Ok(Some(Built { parcel: join::parcel(query, rows, columns, bytes), bytes_taken, refusal }))
    }

    /// The columns that the selected expressions read, and what they come to.
    fn expressions(
        &mut self,
        file: Option<&OpenFile>,
        window: &Window,
        [decoding, converting]: [&Allowance; 2],
    ) -> Result<(BySlot<Values>, Computed)> {
        if self.query.computed().len() == 0 || window.picks.count() == 0 {
            return Ok(Default::default());
        }
        let operands = self.expression_readers.read(self.mapping, self.source, file, window, decoding)?;
        let computed = compute(self.query, self.mapping, &operands, window.picks.count(), converting)?;
        Ok((operands, computed))
    }

    /// A limit may be reached before the value that does not convert, so the rows before that one still count. `refused` is
    /// the first row that an expression refuses.
    fn rows_that_convert(
        &self,
        columns: &[(&Output, Decoded)],
        rows: usize,
        refused: Option<(usize, Error)>,
    ) -> Result<(usize, Option<Error>)> {
        let (mut rows, mut refusal) = refused.map_or((rows, None), |(row, error)| (row, Some(error)));
        for (output, column) in columns {
            match &column.converted {
                Err(error) if self.query.request.limit.is_none() => return Err(error.clone()),
                Err(_) => {
                    let fails = |rows| convert_head(output, &column.values, rows).err();
                    let good = (1..=rows).collect::<Vec<_>>().partition_point(|&rows| fails(rows).is_none());
                    if good < rows {
                        (rows, refusal) = (good, fails(good + 1));
                    }
                }
                Ok(_) => {}
            }
        }
        Ok((rows, refusal))
    }

    /// The first `rows` of the column at a position, in the layout that was asked for.
    fn laid_out(&self, (position, array): (usize, ArrayRef), rows: usize) -> Result<(usize, ArrayRef)> {
        let array = if array.len() == rows { array } else { array.slice(0, rows) };
        let field = self.query.schema.field(position);
        if self.query.request.string_views && !matches!(field.data_type(), DataType::Dictionary(..)) {
            return Ok((position, array));
        }
        let array = with_offsets(&array, field.data_type()).map_err(|error| {
            let message = format!("its text does not fit offsets ({error}). Ask for string views");
            Error::new(ErrorKind::Conversion, message).in_column(field.name())
        })?;
        Ok((position, array))
    }
}

/// Takes what `values` become from `allowance`.
fn make_room(conversion: &Conversion, values: &Values, allowance: &Allowance) -> Result<()> {
    let bytes = conversion.bytes_for(values);
    // A flat value has passed the limits with its page.
    if matches!(values, Values::Nested(_)) { allowance.meter().take(bytes) } else { allowance.take(bytes) }
}

fn convert_head(output: &Output, values: &Values, rows: usize) -> Result<ArrayRef> {
    output.input.conversion.apply(&values.head(rows)?)
}
