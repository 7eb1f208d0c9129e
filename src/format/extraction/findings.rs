//! What one file's footer shows of each path that a scan takes in its variants.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Extraction, Source};
use crate::format::{Footer, Target, Trust};
use crate::predicate::Summary;

/// By the address of the extraction, which each keeps from being reused.
pub(super) struct Findings(HashMap<usize, Found>);

impl Findings {
    pub fn new<'a>(footer: &dyn Footer, targets: impl Iterator<Item = &'a Target>, believes: bool) -> Self {
        let extractions = targets.filter_map(|target| target.extraction.as_ref());
        Self(extractions.map(|own| (Arc::as_ptr(own).addr(), Found::new(own, footer, believes))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// About how many bytes it keeps in memory.
    pub fn size(&self) -> usize {
        self.0.values().map(|found| found.sources.len() * size_of::<(Source, Summary)>()).sum()
    }

    /// `None` for a column of the file's own.
    pub fn of(&self, target: &Target) -> Option<&Found> {
        Some(&self.0[&Arc::as_ptr(target.extraction.as_ref()?).addr()])
    }

    /// What is read for `target` in a row group, if anything is.
    pub fn stored<'a>(&'a self, row_group: usize, target: &'a Target) -> Option<&'a Target> {
        self.of(target).map_or(Some(target), |found| found.stored(row_group))
    }
}

/// What a footer shows of one extraction.
pub(super) struct Found {
    pub extraction: Arc<Extraction>,
    /// For each row group.
    pub sources: Vec<Source>,
    pub summaries: Vec<Summary>,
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
    fn stored(&self, row_group: usize) -> Option<&Target> {
        match &self.sources[row_group] {
            Source::Nowhere => None,
            Source::Leaf => self.extraction.leaf.as_ref(),
            Source::Parts(parts) => Some(parts),
        }
    }
}
