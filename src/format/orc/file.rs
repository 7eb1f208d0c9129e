//! An ORC file as a scan sees it.

use std::ops::Range;
use std::sync::Arc;

use super::column::stripe::{Stripe, ids_of};
use super::metadata::footer::OrcFooter;
use super::metadata::messages;
use super::pruning::search_argument::SearchArgument;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Footer, NativePredicate, RowGroup, Target, Trust, Weight, Writer};
use crate::limits::Limits;
use crate::predicate::{BySlot, Predicate, Summary};
use crate::schema::{FileSchema, Kind, is_bytes};
use crate::storage::OpenFile;

impl Footer for OrcFooter {
    fn format(&self) -> &'static str {
        "orc"
    }

    fn writer(&self) -> &Writer {
        &self.writer
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn schema(&self) -> &Arc<FileSchema> {
        &self.schema
    }

    fn row_counts(&self) -> &[u64] {
        &self.row_counts
    }

    fn metadata(&self) -> &[(String, String)] {
        &self.metadata
    }

    fn size(&self) -> usize {
        self.size
    }

    /// Only the stripe's own footer knows each column's bytes, so they count as equal shares.
    fn weight(&self, stripe: usize, target: &Target) -> Weight {
        let (streams, mut weight) = (&self.stripes[stripe].streams, Weight::default());
        let share = (streams.end - streams.start) / (self.types.columns.len() as u64 - 1).max(1);
        target.field.walk(&mut |field| {
            let is_item = field.id != target.field.id;
            let has_text = matches!(field.kind, Kind::Flat(ref data_type) if is_bytes(data_type));
            let variable = match messages::statistics(
                self.stripe_statistics(stripe).get(field.id).filter(|_| is_item || has_text),
            ) {
                Some(statistics) => {
                    let text = statistics
                        .string_statistics
                        .and_then(|text| text.sum)
                        .or(statistics.binary_statistics.and_then(|bytes| bytes.sum));
                    statistics
                        .number_of_values
                        .unwrap_or(0)
                        .saturating_mul(16 * u64::from(is_item))
                        .saturating_add(text.unwrap_or(0).max(0) as u64)
                }
                None => share * 4 * u64::from(is_item || has_text),
            };
            weight += Weight { stored: share, variable };
        });
        weight
    }

    /// The streams that are in the clear hold masked values, which must not pass for the real ones.
    fn check_readable(&self, target: &Target) -> Result<()> {
        if self.encrypted.iter().any(|id| *id == 0 || ids_of(target).contains(id)) {
            let message = "the column is encrypted, and ORC's encryption cannot be read. Leave it out with --select";
            Err(Error::new(ErrorKind::Encrypted, message))
        } else {
            Ok(())
        }
    }

    fn trust(&self, target: &Target) -> Trust {
        self.writer.trust(self.types.columns[target.field.id].stored())
    }

    fn stated_file_summary(&self, target: &Target) -> Summary {
        self.summary(target, &self.file_statistics, self.rows())
    }

    fn stated_summaries(&self, target: &Target, stripes: Range<usize>) -> Vec<Summary> {
        stripes.map(|stripe| self.summary(target, self.stripe_statistics(stripe), self.row_counts[stripe])).collect()
    }

    fn lower(&self, predicate: &Predicate, targets: &BySlot<&Target>) -> Box<dyn NativePredicate> {
        Box::new(SearchArgument::new(&self.types, self.hybrid_calendar, predicate, targets))
    }

    fn bytes_to_open(&self, stripe: usize) -> Option<Range<u64>> {
        Some(self.stripes[stripe].footer.clone())
    }

    fn open(self: Arc<Self>, file: &OpenFile, stripe: usize, by_index: bool) -> Result<Arc<dyn RowGroup>> {
        Ok(Arc::new(Stripe::open(self, file, stripe, by_index)?))
    }
}
