//! A Parquet file as a scan sees it.

use std::ops::Range;
use std::sync::Arc;

use futures::future::BoxFuture;

use super::metadata::footer::{ParquetFooter, Schemas};
use super::metadata::physical::Physical;
use super::pruning::predicate::ParquetPredicate;
use super::row_group::ParquetRowGroup;
use crate::error::{Error, Result};
use crate::format::tail::{Format, Settings, Tail};
use crate::format::writers::Stored;
use crate::format::{Annotation, Footer, NativePredicate, RowGroup, Target, Trust, Weight, Writer};
use crate::limits::Limits;
use crate::predicate::{BySlot, Predicate, Summary};
use crate::schema::{FileField, FileSchema};
use crate::storage::OpenFile;

#[derive(Default)]
pub(crate) struct Parquet(Schemas);

const MAGIC: &[u8] = b"PAR1";
const ENCRYPTED_MAGIC: &[u8] = b"PARE";
/// The footer's length, and the magic number.
const TRAILER: usize = 8;

fn has_trailer(tail: &[u8]) -> bool {
    (tail.ends_with(MAGIC) || tail.ends_with(ENCRYPTED_MAGIC)) && tail.len() >= MAGIC.len() + TRAILER
}

impl Format for Parquet {
    fn extensions(&self) -> &'static [&'static str] {
        &["parquet", "parq", "pq"]
    }

    fn ends_file(&self, tail: &[u8]) -> bool {
        has_trailer(tail)
    }

    fn starts_file(&self, head: &[u8]) -> bool {
        head == MAGIC || head == ENCRYPTED_MAGIC
    }

    fn read_footer<'a>(&'a self, tail: &'a Tail<'_>, settings: &'a Settings) -> BoxFuture<'a, Result<Arc<dyn Footer>>> {
        Box::pin(async move {
            if !has_trailer(&tail.bytes) {
                let cause = "it starts as Parquet but has no footer, so it was cut short or is still being written";
                return Err(Error::corrupt(cause));
            }
            let length = u32::from_le_bytes(*tail.bytes[tail.bytes.len() - TRAILER..].first_chunk().expect("4 bytes"));
            let bytes = tail.before(TRAILER as u64, length.into(), &settings.limits).await?;
            let parse = if tail.bytes.ends_with(MAGIC) { ParquetFooter::parse } else { ParquetFooter::decrypt };
            Ok(Arc::new(parse(&bytes, tail.path, settings, &self.0)?) as Arc<dyn Footer>)
        })
    }
}

impl Footer for ParquetFooter {
    fn format(&self) -> &'static str {
        "parquet"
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

    fn annotation(&self, field: &FileField) -> Option<Annotation> {
        let of_leaf = self.tree.leaves[self.tree.leaf_of(field)?].annotation.as_deref().cloned();
        of_leaf.or_else(|| Annotation::of_extension(field.extension.as_ref().map(|own| &*own.name)))
    }

    fn size(&self) -> usize {
        let numbers = self.chunk_ends.capacity() + self.row_counts.capacity();
        let bytes = self.writer.name.len() + self.encoded_chunks.len() + self.orders.len() + self.unlocked_size();
        size_of::<Self>() + bytes + numbers * 8
    }

    fn weight(&self, row_group: usize, target: &Target) -> Weight {
        let mut weight = Weight::default();
        for (leaf, _) in self.tree.leaves_of(&target.field) {
            let (chunk, column) = (self.chunk(row_group, leaf), &self.tree.leaves[leaf]);
            let text = if column.physical == Physical::Bytes { chunk.uncompressed } else { 0 };
            let items = if column.max.repetition > 0 {
                chunk.values.saturating_mul(column.physical.decoded_width() + 4)
            } else {
                0
            };
            weight += Weight { stored: chunk.stored, variable: text.saturating_add(items) };
        }
        weight
    }

    fn check_readable(&self, target: &Target) -> Result<()> {
        let leaves =
            if self.may_be_barred && self.rows() > 0 { self.tree.leaves_of(&target.field) } else { Vec::new() };
        // Writers treat all row groups alike. Each is checked again before its pages are read.
        leaves.iter().try_for_each(|(leaf, _)| self.readable_chunk(0, *leaf).map(drop))
    }

    fn trust(&self, target: &Target) -> Trust {
        let Some(leaf) = self.tree.leaf_of(&target.field) else { return self.writer.trust(Stored::Nested) };
        let is_category = self.conventions.is_from_pandas
            && (0..self.row_counts.len()).any(|row_group| self.chunk(row_group, leaf).any_dictionary);
        self.writer.trust(if is_category { Stored::Category } else { self.leaf_type(leaf, &target.field).stored() })
    }

    fn stated_file_summary(&self, _: &Target) -> Summary {
        Summary::unknown(self.rows())
    }

    fn stated_summaries(&self, target: &Target, row_groups: Range<usize>) -> Vec<Summary> {
        let Some(leaf) = self.tree.leaf_of(&target.field) else {
            return self.row_counts[row_groups].iter().map(|&rows| Summary::unknown(rows)).collect();
        };
        let statistics = self.statistics(leaf, &target.field);
        let summary =
            |number| statistics.of_chunk(&self.chunk(number, leaf), &self.encoded_chunks, self.row_counts[number]);
        row_groups.map(summary).collect()
    }

    fn lower(&self, predicate: &Predicate, targets: &BySlot<&Target>) -> Box<dyn NativePredicate> {
        Box::new(ParquetPredicate::new(self, predicate, targets))
    }

    fn bytes_to_open(&self, _: usize) -> Option<Range<u64>> {
        None
    }

    fn open(self: Arc<Self>, _: &OpenFile, row_group: usize, by_index: bool) -> Result<Arc<dyn RowGroup>> {
        Ok(Arc::new(ParquetRowGroup::new(self, row_group, by_index)))
    }
}
