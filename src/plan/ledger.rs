//! The counts of a query that goes over its files in several passes.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashSet;

use super::query::Query;
use crate::error::{Error, Result};
use crate::runtime::lock;
use crate::stats::Stats;

#[derive(Default)]
pub(crate) struct Ledger {
    /// By file, up to the last that has any.
    counts: Mutex<Vec<Stats>>,
    /// The files that turned out to be damaged, and were forgiven.
    lost: Mutex<HashSet<usize>>,
    is_spoiled: AtomicBool,
}

impl Ledger {
    /// The outcome of the first attempt in which no file was lost, so that a damaged file has no part in it.
    pub async fn without_damaged_files<T, F: Future<Output = Result<T>>>(&self, attempt: impl Fn() -> F) -> Result<T> {
        loop {
            let outcome = attempt().await;
            if !self.is_spoiled.swap(false, Ordering::Relaxed) {
                return outcome;
            }
            lock(&self.counts).clear();
        }
    }

    pub fn add(&self, file: usize, stats: &Stats) {
        let mut counts = lock(&self.counts);
        if counts.len() <= file {
            counts.resize(file + 1, Stats::default());
        }
        counts[file].add(stats);
    }

    pub fn lose(&self, file: usize) {
        lock(&self.lost).insert(file);
        self.is_spoiled.store(true, Ordering::Relaxed);
    }

    /// Loses the file, or else fails with the error as a scan would give it.
    pub fn forgive(&self, query: &Query, file: usize, error: Error) -> Result<()> {
        let path = query.catalog.files[file].source.path();
        query.catalog.opener.forgive(error, path, 0, &query.counters.warnings).map(|()| self.lose(file))
    }

    pub fn has_lost(&self, file: usize) -> bool {
        lock(&self.lost).contains(&file)
    }

    /// Adds the counts of the first so many `files` to the query's, and returns them.
    pub fn close(&self, query: &Query, files: usize) -> Vec<Stats> {
        let (mut counts, mut all) = (std::mem::take(&mut *lock(&self.counts)), Stats::default());
        counts.resize(files, Stats::default());
        for stats in &mut counts {
            stats.emptied_by().into_iter().for_each(|rule| stats.skip(rule, 1, 0, 0));
            all.add(stats);
        }
        query.counters.add(&all);
        counts
    }
}
