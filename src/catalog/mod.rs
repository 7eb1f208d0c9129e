//! The files of a scan, their footers, and the table that they make.

mod choose;
mod entry;
mod footers;
mod needs;
mod opener;
mod partitions;
mod table;
mod valueless;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::error::Result;
use crate::options::Options;
use crate::runtime::{Executor, lock};
use crate::schema::{FieldIndex, Wanted};
use crate::stats::{Counters, Rule};
use crate::storage::Storage;
use crate::warning::{WarningKind, Warnings};
use choose::choose;
use footers::Purpose;

pub(crate) use entry::{FileEntry, FileLayout};
pub(crate) use needs::Needs;
pub(crate) use opener::Opener;
pub(crate) use partitions::{PartitionKey, Partitions};
pub(crate) use table::{Origin, Unified, own_fields, warn_of_far_dates};
pub(crate) use valueless::Suspect;

pub(crate) struct Catalog {
    pub opener: Arc<Opener>,
    pub files: Vec<FileEntry>,
    /// The files that the filter ruled out by their paths alone.
    pub unchosen: Vec<FileEntry>,
    pub partitions: Partitions,
    pub unified: Unified,
    /// It is a dataset's, so its footers may be older than their files.
    pub is_reused: bool,
}

impl Catalog {
    pub async fn open(
        paths: &[PathBuf],
        options: &Options,
        needs: Option<&Needs>,
        executor: &Arc<Executor>,
        counters: &Arc<Counters>,
    ) -> Result<Self> {
        let cast = options.casts.iter().map(|(name, _)| name);
        let added = options.filename.iter().chain(&options.row_number);
        let wanted = match needs {
            Some(needs) if !needs.all_columns => {
                Wanted::named(needs.names().chain(cast.clone()).chain(added.clone()).map(String::as_str))
            }
            _ => Wanted::All,
        };
        let opener = Opener::new(options.clone(), wanted)?;
        let sources = opener.storage.list(paths, options.raw_files, &counters.io, &counters.warnings).await?;
        let partitions = if options.partitions {
            Partitions::discover(&sources, options.case_sensitive, &options.casts)?
        } else {
            Partitions::default()
        };
        let listed: Vec<_> = sources.into_iter().map(|source| FileEntry::new(source, &partitions)).collect();
        if options.schema.is_some() {
            let given = Unified::new(&[], &partitions, options, &counters.warnings)?;
            given.check_partition_values(&listed, &partitions, &options.casts)?;
        }
        let (mut files, unchosen) = choose(listed, needs, &partitions, options)?;
        if options.schema.is_some() && needs.is_some() {
            let unified = Unified::new(&[], &partitions, options, &counters.warnings)?;
            return Self { opener, files, unchosen, partitions, unified, is_reused: needs.is_none() }
                .completed(&counters.warnings);
        }

        let chosen = files.len();
        files = opener
            .load(files, if needs.is_some() { Purpose::Scan } else { Purpose::Dataset }, executor, counters)
            .await?;
        let foreign = || {
            counters
                .warnings
                .grouped()
                .iter()
                .filter(|warning| warning.kind() == WarningKind::UnknownFormat)
                .map(|warning| warning.count())
                .sum::<usize>()
        };
        if files.is_empty() && unchosen.is_empty() && foreign() == chosen {
            return Err(Storage::no_table_among(&paths[0]));
        }
        let aside = Arc::new(Counters { io: counters.io.clone(), ..Counters::default() });
        let mut first = Vec::new();
        for file in &unchosen {
            if !files.is_empty() || !first.is_empty() {
                break;
            }
            first = opener.load(vec![file.clone()], Purpose::Lookup, executor, &aside).await?;
        }
        let mut unified = opener
            .unify(if files.is_empty() { &mut first } else { &mut files }, &partitions, executor, counters)
            .await?;
        let mut lacking = Vec::new();
        if let Some(needs) = needs.filter(|_| !unchosen.is_empty()) {
            let (table, added) = (&unified.table, FieldIndex::new(added.map(String::as_str)));
            let is_there = |name: &str| {
                added.find(name, options.case_sensitive).is_some()
                    || table.find_part(name).is_some()
                    || table.find_start(name).is_some()
            };
            lacking = needs.lacking(is_there);
            lacking.extend(cast.filter(|name| !is_there(name)));
        }
        if !lacking.is_empty() {
            let others = opener.load(unchosen.clone(), Purpose::Lookup, executor, &aside).await?;
            unified.add_from_elsewhere(&lacking, &Unified::new(&others, &partitions, options, &aside.warnings)?.table);
        }
        Self { opener, files, unchosen, partitions, unified, is_reused: needs.is_none() }.completed(&counters.warnings)
    }

    fn completed(mut self, warnings: &Warnings) -> Result<Self> {
        self.unified.add_provenance(&self.opener.options)?;
        self.unified.apply_casts(&self.opener.options.casts)?;
        for files in [&self.files, &self.unchosen] {
            self.unified.warn_of_far_partitions(files, &self.partitions, warnings)?;
        }
        Ok(self)
    }

    pub fn has_remote_files(&self) -> bool {
        self.files.iter().any(|file| file.source.is_remote())
    }

    /// Counts the files in, before any is scanned.
    pub fn announce(&self, counters: &Counters) {
        let mut counts = lock(&counters.counts);
        counts.files = (self.files.len() + self.unchosen.len()) as u64;
        counts.skip(Rule::Partition, self.unchosen.len() as u64, 0, 0);
        counters.files_done.store(self.unchosen.len() as u64, Ordering::Relaxed);
    }
}
