//! Tables that keep files beside their own, whose rows would otherwise come twice.
//!
//! A listing notes the directories that give such a table away, in [`Layouts`]. What they mean is then worked out here,
//! in the same way for disks and buckets.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::counters::IoCounters;
use super::pruner::{Pruner, Unlisted};
use super::source::Source;
use super::spark::{self, LOG_DIRECTORY, Sink};
use super::{hive, names};
use crate::error::Result;

/// What is under one path of a scan.
#[derive(Default)]
pub(super) struct Found {
    /// In scan order.
    pub sources: Vec<Source>,
    pub layouts: Layouts,
    pub unlisted: Vec<Unlisted>,
}

impl From<Source> for Found {
    fn from(source: Source) -> Self {
        Self { sources: vec![source], ..Self::default() }
    }
}

/// Each key is a directory, spelled as the paths of its files start: it is empty, or ends in a separator.
#[derive(Default)]
pub(super) struct Layouts {
    /// The names of its subdirectories that are Hive's bases and deltas, whether or not a glob matches them.
    pub transactions: HashMap<String, HashSet<String>>,
    pub sinks: HashMap<String, Sink>,
    /// The listed directory of a store, if it has an index's folder.
    pub indexed: Option<String>,
}

/// How to list.
#[derive(Clone, Default)]
pub(crate) struct ListOptions {
    pub raw_files: bool,
    /// A path that has no file, or does not exist, is no error.
    pub allows_empty: bool,
    /// A link that leads nowhere is listed as a file, and so fails only if it is opened.
    pub keeps_broken_links: bool,
    pub pruner: Option<Arc<dyn Pruner>>,
}

impl ListOptions {
    pub fn whole(raw_files: bool) -> Self {
        Self { raw_files, allows_empty: false, keeps_broken_links: false, pruner: None }
    }
}

/// The files of a [`Found`], parted into those to read and the others.
#[derive(Default)]
pub(super) struct Sorted {
    pub kept: Vec<Source>,
    pub left_out: Vec<LeftOut>,
}

pub(super) struct LeftOut {
    pub source: Source,
    pub reason: String,
}

impl Found {
    /// `list_again` repeats the listing that gave this.
    pub async fn sort_out(
        self,
        list_again: impl Future<Output = Result<Found>>,
        max_requests: usize,
        io: &Arc<IoCounters>,
    ) -> Result<Sorted> {
        let Found { mut sources, layouts: Layouts { transactions, sinks, .. }, .. } = self;
        if transactions.is_empty() && sinks.is_empty() {
            return Ok(Sorted { kept: sources, left_out: Vec::new() });
        }
        let logs = spark::Logs::read(sinks, &sources, max_requests, io).await?;
        let uncommitted = match logs.uncommitted(&sources) {
            Ok(uncommitted) => uncommitted,
            // A running stream may have written and logged a file between the listings of the files and of the log.
            Err(_) => {
                sources = list_again.await?.sources;
                logs.uncommitted(&sources)?
            }
        };
        let partitions: HashMap<&str, _> =
            transactions.iter().map(|(directory, names)| (directory.as_str(), hive::Partition::new(names))).collect();

        let mut sorted = Sorted::default();
        for (position, source) in sources.into_iter().enumerate() {
            let replacement = names::splits_of(source.path()).find_map(|(directory, rest)| {
                let partition = partitions.get(directory)?;
                partition.replacement_of(rest)
            });
            let cause = match replacement {
                Some(name) => format!("Hive has replaced the file by {name}"),
                None if uncommitted.contains(&position) => {
                    format!("the table's {LOG_DIRECTORY} does not list the file")
                }
                None => {
                    sorted.kept.push(source);
                    continue;
                }
            };
            sorted.left_out.push(LeftOut { source, reason: format!("{cause}, so it was left out") });
        }
        Ok(sorted)
    }
}
