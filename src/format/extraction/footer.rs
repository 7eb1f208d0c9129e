//! A footer that also answers for paths in variants.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::row_group::ExtractingRowGroup;
use super::{Extraction, Source};
use crate::error::Result;
use crate::format::{Annotation, Footer, NativePredicate, RowGroup, Target, Trust, Weight, Writer};
use crate::limits::Limits;
use crate::predicate::{BySlot, Predicate, Summary};
use crate::schema::{FileField, FileSchema};
use crate::storage::OpenFile;

pub(crate) struct Extracting {
    pub(super) inner: Arc<dyn Footer>,
    /// By the address of the extraction, which each keeps from being reused.
    found: HashMap<usize, Found>,
}

/// What a footer shows of one extraction.
pub(super) struct Found {
    pub extraction: Arc<Extraction>,
    /// For each row group.
    pub sources: Vec<Source>,
    summaries: Vec<Summary>,
    pub trust: Trust,
}

impl Found {
    fn new(extraction: &Arc<Extraction>, footer: &dyn Footer, believes: bool) -> Self {
        let evidence: HashMap<_, _> =
            extraction.evidence.iter().map(|own| (own.field.id, (own, OnceCell::new()))).collect();
        let source = |number: usize| {
            extraction.source(&|id| {
                let (target, summaries) = evidence.get(&id).filter(|_| believes)?;
                Some(summaries.get_or_init(|| footer.summaries(target)).row_groups[number].clone())
            })
        };
        let sources: Vec<_> = (0..footer.row_counts().len()).map(source).collect();
        let of_leaf = extraction.leaf.as_ref().map(|leaf| footer.summaries(leaf));
        let mut trust = of_leaf.as_ref().map_or(Trust::new(true), |own| own.trust);
        trust.is_vouched &= evidence.values().filter_map(|(_, own)| own.get()).all(|own| own.trust.is_vouched);
        let summary = |(number, source): (usize, &Source)| {
            extraction
                .summary(source, footer.row_counts()[number], || Some(of_leaf.as_ref()?.row_groups[number].clone()))
        };
        Self {
            extraction: extraction.clone(),
            summaries: sources.iter().enumerate().map(summary).collect(),
            sources,
            trust,
        }
    }

    /// The file's own column that is read in a row group.
    pub fn stored(&self, row_group: usize) -> Option<&Target> {
        match &self.sources[row_group] {
            Source::Nowhere => None,
            Source::Leaf => self.extraction.leaf.as_ref(),
            Source::Parts(parts) => Some(parts),
        }
    }
}

impl Extracting {
    /// `footer` itself, unless one of `targets` is a path in a variant. Unless it `believes` statistics, it reads every remainder.
    pub fn around<'a>(
        footer: Arc<dyn Footer>,
        targets: impl Iterator<Item = &'a Target>,
        believes: bool,
    ) -> Arc<dyn Footer> {
        let extractions = targets.filter_map(|target| target.extraction.as_ref());
        let found: HashMap<_, _> =
            extractions.map(|own| (Arc::as_ptr(own).addr(), Found::new(own, &*footer, believes))).collect();
        if found.is_empty() { footer } else { Arc::new(Self { inner: footer, found }) }
    }

    /// `None` for a column of the file's own.
    pub(super) fn found(&self, target: &Target) -> Option<&Found> {
        Some(&self.found[&Arc::as_ptr(target.extraction.as_ref()?).addr()])
    }

    /// What is read for `target` in a row group, if anything is.
    pub(super) fn stored<'a>(&'a self, row_group: usize, target: &'a Target) -> Option<&'a Target> {
        self.found(target).map_or(Some(target), |found| found.stored(row_group))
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
        self.inner.size() + self.found.len() * self.row_counts().len() * size_of::<(Source, Summary)>()
    }

    fn weight(&self, row_group: usize, target: &Target) -> Weight {
        self.stored(row_group, target).map(|stored| self.inner.weight(row_group, stored)).unwrap_or_default()
    }

    fn check_readable(&self, target: &Target) -> Result<()> {
        self.inner.check_readable(target.extraction.as_ref().map_or(target, |own| &own.whole))
    }

    fn trust(&self, target: &Target) -> Trust {
        self.found(target).map_or_else(|| self.inner.trust(target), |found| found.trust)
    }

    fn stated_file_summary(&self, target: &Target) -> Summary {
        self.found(target).map_or_else(|| self.inner.stated_file_summary(target), |_| Summary::unknown(self.rows()))
    }

    fn stated_summaries(&self, target: &Target, row_groups: Range<usize>) -> Vec<Summary> {
        match self.found(target) {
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
        Ok(Arc::new(ExtractingRowGroup { footer: self, inner, number: row_group }))
    }
}
