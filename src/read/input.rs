//! Reading one of a query's columns from one row group, wherever the file supplies it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::Int64Array;
use arrow::buffer::BooleanBuffer;

use crate::catalog::{FileEntry, Partitions};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Allowance, ColumnReader, Footer, Picks, RowGroup, Target};
use crate::plan::{Input, Supply};
use crate::schema::{Dictionary, Values};
use crate::storage::OpenFile;
use crate::warning::{Stretch, Warnings};

/// A row group, with what its columns' readers need.
pub(crate) struct RowSource<'a> {
    pub entry: &'a FileEntry,
    pub partitions: &'a Partitions,
    pub warnings: &'a Warnings,
    pub footer: &'a Arc<dyn Footer>,
    /// The row group's place in its file.
    pub number: usize,
    /// `None` if no stored column is read.
    pub row_group: Option<&'a Arc<dyn RowGroup>>,
    /// Rows were skipped by an index that could not be checked against its pages first.
    pub relies_on_index: bool,
    /// The number in its file of the row group's first row.
    pub first_row: u64,
    pub share: Range<u64>,
    /// Its rows are only looked at, and make no batches.
    pub is_visit: bool,
}

/// Reads one input. Stored columns are set up only when a row of theirs is first wanted.
#[derive(Clone, Default)]
pub(crate) struct InputReader {
    stored: Option<Box<dyn ColumnReader>>,
    has_left_index: bool,
    has_warned: bool,
    /// Of the values that it has read, by a cast.
    made_null: u64,
    constant: Option<Arc<Dictionary>>,
}

impl InputReader {
    pub fn read(
        &mut self,
        input: &Input,
        source: &RowSource<'_>,
        file: Option<&OpenFile>,
        start: u64,
        picks: &Picks,
        allowance: &Allowance,
    ) -> Result<Values> {
        if let (Some(target), Some(row_group), Some(file)) = (input.target(), source.row_group, file) {
            let named = |error: Error| error.in_column(&input.name);
            let reader = match &mut self.stored {
                Some(reader) => reader,
                unset => unset.insert(row_group.clone().reader(target, source.share.clone()).map_err(named)?),
            };
            let values = match reader.read(file, start, picks, &mut allowance.meter()) {
                Err(damage) if damage.kind() == ErrorKind::Corrupt && !self.has_left_index => {
                    self.read_without_index(target, source, file, start, picks, allowance).unwrap_or(Err(damage))
                }
                outcome => outcome,
            };
            let values = values.map_err(named)?;
            if !self.has_warned && input.conversion.gives_far_dates(&values) {
                input.warn_of_far_dates(source.entry, source.warnings);
                self.has_warned = true;
            }
            if let Some((count, example)) = input.conversion.nulls_made(&values) {
                let stretch = Stretch { is_visit: source.is_visit, first_row: source.first_row + source.share.start };
                self.made_null += count;
                source.warnings.add_made_null(
                    source.entry.source.path(),
                    &input.name,
                    stretch,
                    self.made_null,
                    example,
                );
            }
            return if matches!(input.supply, Supply::Printed(_)) {
                allowance.meter().take(input.conversion.bytes_for(&values)).map_err(named)?;
                input.conversion.apply(&values).map(Values::Plain)
            } else {
                Ok(values)
            };
        }
        if matches!(input.supply, Supply::RowNumber) {
            let first = (source.first_row + start) as i64;
            return Ok(Values::Plain(Arc::new(Int64Array::from(
                picks.keep((first..first + picks.span() as i64).collect()),
            ))));
        }
        if self.constant.is_none() {
            let value = input.constant(source.entry, source.partitions).filter(|value| value.null_count() == 0);
            self.constant = value.map(|value| value.flatten()).transpose()?.map(Dictionary::new);
        }
        match &self.constant {
            Some(constant) => Values::coded(constant.clone(), vec![0; picks.count()]),
            None => Values::none().spread(Some(&BooleanBuffer::new_unset(picks.count()))),
        }
    }

    /// A wrong position in an index makes sound data look damaged. `None` if it looks so without the index too.
    #[cold]
    fn read_without_index(
        &mut self,
        target: &Target,
        source: &RowSource<'_>,
        file: &OpenFile,
        start: u64,
        picks: &Picks,
        allowance: &Allowance,
    ) -> Option<Result<Values>> {
        self.has_left_index = true;
        let mut read = || {
            let row_group = source.footer.clone().open(file, source.number, false)?;
            self.stored.insert(row_group.reader(target, source.share.clone())?).read(
                file,
                start,
                picks,
                &mut allowance.meter(),
            )
        };
        match read() {
            Err(error) if error.is_about_content() => None,
            Ok(_) if source.relies_on_index => {
                let message = "its page index does not match its pages, and has been used to skip rows. Scan it with \
                               --no-pushdown";
                Some(Err(Error::new(ErrorKind::Unsupported, message)))
            }
            outcome => Some(outcome),
        }
    }
}
