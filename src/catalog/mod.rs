//! The files of a scan, their footers, and the table that they make.

mod choose;
mod entry;
mod footers;
mod needs;
mod opener;
mod partitions;
mod recognize;
mod table;
mod valueless;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::error::Result;
use crate::format::Footer;
use crate::index::list_with_indexes;
use crate::options::Options;
use crate::runtime::{Executor, lock};
use crate::schema::{FieldIndex, Wanted};
use crate::stats::{Counters, Rule};
use crate::storage::{OpenFile, Storage};
use crate::warning::{WarningKind, Warnings};
use choose::choose;
use footers::{Loader, Purpose};

pub(crate) use entry::{Basis, FileEntry, FileLayout, FooterBudget};
pub(crate) use needs::Needs;
pub(crate) use opener::{Opener, warn_of_empty, warn_of_foreign};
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
    pub footer_budget: Arc<FooterBudget>,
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
                Wanted::named(needs.names().chain(cast).chain(added).map(String::as_str))
            }
            _ => Wanted::All,
        };
        Self::of(Opener::new(options.clone(), wanted)?, paths, needs, &[], executor, counters).await
    }

    /// A dataset's catalog as `paths` are now. It reads only the footers of the files that have changed.
    pub async fn refreshed(
        &self,
        paths: &[PathBuf],
        executor: &Arc<Executor>,
        counters: &Arc<Counters>,
    ) -> Result<Self> {
        Self::of(self.opener.clone(), paths, None, &self.files, executor, counters).await
    }

    async fn of(
        opener: Arc<Opener>,
        paths: &[PathBuf],
        needs: Option<&Needs>,
        earlier: &[FileEntry],
        executor: &Arc<Executor>,
        counters: &Arc<Counters>,
    ) -> Result<Self> {
        let options = &opener.options;
        let (sources, indexes) =
            list_with_indexes(&opener.storage, paths, options, &opener.wanted, executor, counters).await?;
        let partitions = if options.partitions {
            Partitions::discover(&sources, options.case_sensitive, &options.casts)?
        } else {
            Partitions::default()
        };
        let listed = FileEntry::all(sources, &partitions);
        if options.schema.is_some() {
            let given = Unified::new(&[], &partitions, options, &counters.warnings)?;
            given.check_partition_values(&listed, &partitions, &options.casts)?;
        }
        let (files, unchosen) = choose(listed, needs, &partitions, options)?;
        let footer_budget = FooterBudget::new(options.kept_bytes());
        let loader =
            Loader { opener: &opener, executor, indexes: indexes.into(), earlier, budget: footer_budget.clone() };
        let (files, unified) = if options.schema.is_some() && needs.is_some() {
            let unified = Unified::new(&[], &partitions, options, &counters.warnings)?;
            (loader.recall(files, counters).await?, unified)
        } else {
            Self::load_table(&loader, paths, needs, (files, &unchosen), &partitions, counters).await?
        };
        Self { opener, files, unchosen, partitions, unified, is_reused: needs.is_none(), footer_budget }
            .completed(&counters.warnings)
    }

    /// The chosen files that are part of the table, and the table that they make.
    async fn load_table(
        loader: &Loader<'_>,
        paths: &[PathBuf],
        needs: Option<&Needs>,
        (files, unchosen): (Vec<FileEntry>, &[FileEntry]),
        partitions: &Partitions,
        counters: &Arc<Counters>,
    ) -> Result<(Vec<FileEntry>, Unified)> {
        let (options, chosen) = (&loader.opener.options, files.len());
        let mut files =
            loader.load(files, if needs.is_some() { Purpose::Scan } else { Purpose::Dataset }, counters).await?;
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
        for file in unchosen {
            if !files.is_empty() || !first.is_empty() {
                break;
            }
            first = loader.load(vec![file.clone()], Purpose::Lookup, &aside).await?;
        }
        let mut unified =
            loader.unify(if files.is_empty() { &mut first } else { &mut files }, partitions, counters).await?;
        let mut lacking = Vec::new();
        if let Some(needs) = needs.filter(|_| !unchosen.is_empty()) {
            let added = options.filename.iter().chain(&options.row_number);
            let (table, added) = (&unified.table, FieldIndex::new(added.map(String::as_str)));
            let is_there = |name: &str| {
                added.find(name, options.case_sensitive).is_some()
                    || table.find_part(name).is_some()
                    || table.find_start(name).is_some()
            };
            lacking = needs.lacking(is_there);
            lacking.extend(options.casts.iter().map(|(name, _)| name).filter(|name| !is_there(name)));
        }
        if !lacking.is_empty() {
            let others = loader.load(unchosen.to_vec(), Purpose::Lookup, &aside).await?;
            unified.add_from_elsewhere(&lacking, &Unified::new(&others, partitions, options, &aside.warnings)?.table);
        }
        Ok((files, unified))
    }

    fn completed(mut self, warnings: &Warnings) -> Result<Self> {
        self.unified.add_provenance(&self.opener.options)?;
        self.unified.apply_casts(&self.opener.options.casts)?;
        for files in [&self.files, &self.unchosen] {
            self.unified.warn_of_far_partitions(files, &self.partitions, warnings)?;
        }
        Ok(self)
    }

    /// Like [`Opener::open`]. A dataset keeps the footer for its next scans, if there is room.
    pub async fn read_footer(&self, file: usize, counters: &Counters) -> Result<Option<(OpenFile, Arc<dyn Footer>)>> {
        let opened = self.opener.open(&self.files[file].source, counters).await?;
        if let (Some((_, footer)), Some(known), true) = (&opened, &self.files[file].known, self.is_reused) {
            self.footer_budget.offer(footer, &known.footer);
        }
        Ok(opened)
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
