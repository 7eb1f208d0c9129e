//! A footer that also answers for paths in variants.

use std::ops::Range;
use std::sync::Arc;

use super::findings::Findings;
use super::row_group::ExtractingRowGroup;
use crate::error::Result;
use crate::format::{Annotation, Footer, NativePredicate, RowGroup, Target, Trust, Weight, Writer};
use crate::limits::Limits;
use crate::predicate::{BySlot, Predicate, Summary};
use crate::schema::{FileField, FileSchema};
use crate::storage::OpenFile;

pub(crate) struct Extracting {
    inner: Arc<dyn Footer>,
    found: Arc<Findings>,
}

impl Extracting {
    /// `footer` itself, unless one of `targets` is a path in a variant. Unless it `believes` statistics, it reads every remainder.
    pub fn around<'a>(
        footer: Arc<dyn Footer>,
        targets: impl Iterator<Item = &'a Target>,
        believes: bool,
    ) -> Arc<dyn Footer> {
        let found = Findings::new(&*footer, targets, believes);
        if found.is_empty() { footer } else { Arc::new(Self { inner: footer, found: found.into() }) }
    }
}

impl Footer for Extracting {
    fn format(&self) -> &'static str {
        self.inner.format()
    }

    fn writer(&self) -> &Writer {
        self.inner.writer()
    }

    fn limits(&self) -> Limits {
        self.inner.limits()
    }

    fn schema(&self) -> &Arc<FileSchema> {
        self.inner.schema()
    }

    fn row_counts(&self) -> &[u64] {
        self.inner.row_counts()
    }

    fn metadata(&self) -> &[(String, String)] {
        self.inner.metadata()
    }

    fn annotation(&self, field: &FileField) -> Option<Annotation> {
        self.inner.annotation(field)
    }

    fn size(&self) -> usize {
        self.inner.size() + self.found.size()
    }

    fn weight(&self, row_group: usize, target: &Target) -> Weight {
        self.found.stored(row_group, target).map(|stored| self.inner.weight(row_group, stored)).unwrap_or_default()
    }

    fn check_readable(&self, target: &Target) -> Result<()> {
        self.inner.check_readable(target.extraction.as_ref().map_or(target, |own| &own.whole))
    }

    fn trust(&self, target: &Target) -> Trust {
        self.found.of(target).map_or_else(|| self.inner.trust(target), |found| found.trust)
    }

    fn stated_file_summary(&self, target: &Target) -> Summary {
        self.found.of(target).map_or_else(|| self.inner.stated_file_summary(target), |_| Summary::unknown(self.rows()))
    }

    fn stated_summaries(&self, target: &Target, row_groups: Range<usize>) -> Vec<Summary> {
        match self.found.of(target) {
            Some(found) => found.summaries[row_groups].to_vec(),
            None => self.inner.stated_summaries(target, row_groups),
        }
    }

    fn lower(&self, predicate: &Predicate, targets: &BySlot<&Target>) -> Box<dyn NativePredicate> {
        let own =
            targets.filter_map(|&target| target.extraction.as_ref().map_or(Some(target), |own| own.leaf.as_ref()));
        self.inner.lower(predicate, &own)
    }

    fn bytes_to_open(&self, row_group: usize) -> Option<Range<u64>> {
        self.inner.bytes_to_open(row_group)
    }

    fn open(self: Arc<Self>, file: &OpenFile, row_group: usize, by_index: bool) -> Result<Arc<dyn RowGroup>> {
        let inner = self.inner.clone().open(file, row_group, by_index)?;
        Ok(Arc::new(ExtractingRowGroup {
            footer: self.inner.clone(),
            found: self.found.clone(),
            inner,
            number: row_group,
        }))
    }
}
