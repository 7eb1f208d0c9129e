//! The files of a scan, their footers, and the table that they make.

mod assemble;
mod choose;
mod entry;
mod folders;
mod footers;
mod given;
mod listed;
mod needs;
mod oddities;
mod opener;
mod partitions;
mod path_keys;
mod path_pattern;
mod recognize;
mod table;
mod valueless;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::error::Result;
use crate::format::Footer;
use crate::options::Options;
use crate::runtime::{Executor, lock, traced};
use crate::schema::{Resolver, Wanted};
use crate::stats::{Counters, Rule};
use crate::storage::OpenFile;
use crate::warning::Warnings;
use assemble::{Assembled, Assembler};
use footers::Loader;
use listed::{Listed, Lister};

#[cfg(feature = "write")]
pub(crate) use assemble::waves;
pub(crate) use entry::{Basis, FileEntry, FileLayout, FooterBudget};
pub(crate) use listed::LeftOut;
pub(crate) use needs::Needs;
pub(crate) use opener::{Opener, warn_of_empty, warn_of_foreign};
pub(crate) use partitions::{PartitionKey, PartitionValues, Partitions};
pub(crate) use table::{Origin, Unified, own_fields, warn_of_far_dates};
pub(crate) use valueless::Suspect;

pub(crate) struct Catalog {
    pub opener: Arc<Opener>,
    /// Those that were listed.
    pub paths: Arc<[PathBuf]>,
    pub files: Vec<FileEntry>,
    pub left_out: LeftOut,
    pub partitions: Partitions,
    pub resolver: Arc<Resolver>,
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
        let options = given::settled(options, executor).await?;
        let wanted =
            needs.filter(|needs| !needs.all_columns).map_or(Wanted::All, |needs| options.wanted(needs.names()));
        Self::of(Opener::new(options, wanted)?, paths, needs, &[], executor, counters).await
    }

    /// A dataset's catalog as its paths are now. It reads only the footers of the files that have changed.
    pub async fn refreshed(&self, executor: &Arc<Executor>, counters: &Arc<Counters>) -> Result<Self> {
        Self::of(self.opener.clone(), &self.paths, None, &self.files, executor, counters).await
    }

    async fn of(
        opener: Arc<Opener>,
        paths: &[PathBuf],
        needs: Option<&Needs>,
        earlier: &[FileEntry],
        executor: &Arc<Executor>,
        counters: &Arc<Counters>,
    ) -> Result<Self> {
        let lister = Lister { opener: &opener, paths, needs, executor, counters };
        let Listed { chosen, left_out, partitions, indexes, in_order } =
            traced!(lister.list(), INFO, "list", paths = paths.len()).await?;
        let footer_budget = FooterBudget::new(opener.options.kept_bytes());
        let loader =
            Loader { opener: &opener, executor, indexes: indexes.into(), earlier, budget: footer_budget.clone() };
        let assembler = Assembler { loader, paths, needs, partitions: &partitions, left_out: &left_out, counters };
        let Assembled { files, resolver, unified } =
            traced!(assembler.assemble(chosen, &in_order), INFO, "footers", files = chosen.len()).await?;
        Self {
            opener,
            paths: paths.into(),
            files,
            left_out,
            partitions,
            resolver,
            unified,
            is_reused: needs.is_none(),
            footer_budget,
        }
        .completed(needs, &counters.warnings)
    }

    fn completed(mut self, needs: Option<&Needs>, warnings: &Warnings) -> Result<Self> {
        let options = &self.opener.options;
        let has_seen_all_names = options.schema.is_none() && self.left_out.folders.is_empty();
        let is_void = self.is_void();
        if !is_void {
            self.opener.renames.check(&self.unified.table, has_seen_all_names)?;
        }
        self.unified.add_provenance(options)?;
        if is_void {
            let asked = needs.map(|needs| needs.lacking(|_| false)).unwrap_or_default();
            self.unified.add_as_null(&asked.into_iter().chain(options.shaped_columns()).collect::<Vec<_>>());
        }
        self.unified.apply_casts(&options.casts)?;
        self.unified.apply_defaults(if is_void { &[] } else { &options.defaults })?;
        for files in [&self.files, &self.left_out.by_path] {
            self.unified.warn_of_cast_partitions(files, &self.partitions, warnings)?;
        }
        oddities::warn_of_leftovers(&self.files, warnings);
        oddities::warn_of_hidden_columns(&self.files, &self.partitions, warnings);
        Ok(self)
    }

    /// Whether it has neither a file nor a given schema, as [`Options::allow_empty`] lets it. No name is then known to be wrong.
    pub fn is_void(&self) -> bool {
        let (options, left_out) = (&self.opener.options, &self.left_out);
        options.allow_empty && options.schema.is_none() && self.files.is_empty() && left_out.is_empty()
    }

    /// The files that `paths` have and that the filter does not rule out by their names, without a look into any.
    pub async fn list_chosen(
        paths: &[PathBuf],
        options: &Options,
        needs: &Needs,
        executor: &Arc<Executor>,
        counters: &Counters,
    ) -> Result<(Arc<Opener>, Vec<FileEntry>)> {
        let opener = Opener::new(given::settled(options, executor).await?, Wanted::All)?;
        let listed = Lister { opener: &opener, paths, needs: Some(needs), executor, counters }.list().await?;
        Ok((opener, listed.chosen))
    }

    /// Whether listing its paths again would find a file at this path, which has no link in it.
    #[cfg(feature = "write")]
    pub fn would_list(&self, file: &std::path::Path) -> bool {
        use crate::storage::{Rooted, could_be_listed};
        let path = &*file.to_string_lossy();
        self.opener.storage.reach(&self.paths).iter().flatten().any(|reach| {
            path.strip_prefix(&reach.folder.identity()).is_some_and(|below| {
                let rooted = Rooted { path, root: Some(path.len() - below.len()) };
                could_be_listed(below) && reach.chooser()(below) && !self.opener.excludes(rooted)
            })
        })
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
        let unchosen = self.left_out.by_path.len() as u64;
        counts.files = self.files.len() as u64 + unchosen;
        counts.folders_skipped = self.left_out.folders.len() as u64;
        counts.skip(Rule::Partition, unchosen, 0, 0);
        counters.files_done.store(unchosen, Ordering::Relaxed);
    }
}
