//! What the paths of a scan hold, before any file is opened.

use std::path::PathBuf;
use std::sync::Arc;

use super::choose::{take_ruled_out, take_untimely};
use super::entry::FileEntry;
use super::folders::FolderPruner;
use super::needs::Needs;
use super::opener::Opener;
use super::partitions::Partitions;
use super::table::Unified;
use crate::error::Result;
use crate::index::{Indexes, list_with_indexes};
use crate::runtime::Executor;
use crate::stats::Counters;
use crate::storage::{Listing, Pruner, Source, Unlisted};

pub(super) struct Listed {
    pub chosen: Vec<FileEntry>,
    pub left_out: LeftOut,
    pub partitions: Partitions,
    pub indexes: Indexes,
    /// All files in scan order, if their columns are to be named by the later ones.
    pub in_order: Vec<Arc<Source>>,
}

impl Listed {
    fn files(&self) -> Vec<&FileEntry> {
        self.chosen.iter().chain(self.left_out.files()).collect()
    }
}

/// What a scan does not read.
#[derive(Default)]
pub(crate) struct LeftOut {
    /// The files that the filter ruled out by their paths alone.
    pub by_path: Vec<FileEntry>,
    /// Those that were modified too early or too late. They only lend the table their columns.
    pub by_time: Vec<FileEntry>,
    /// The folders that the filter ruled out, with whatever they hold.
    pub folders: Vec<Unlisted>,
}

impl LeftOut {
    pub fn files(&self) -> impl Iterator<Item = &FileEntry> + Clone {
        self.by_path.iter().chain(&self.by_time)
    }

    pub fn has_files(&self) -> bool {
        self.files().next().is_some()
    }

    pub fn is_empty(&self) -> bool {
        !self.has_files() && self.folders.is_empty()
    }
}

pub(super) struct Lister<'a> {
    pub opener: &'a Arc<Opener>,
    pub paths: &'a [PathBuf],
    pub needs: Option<&'a Needs>,
    pub executor: &'a Arc<Executor>,
    pub counters: &'a Counters,
}

impl Lister<'_> {
    pub async fn list(&self) -> Result<Listed> {
        if let Some(pruner) = FolderPruner::new(self.opener, self.needs) {
            let (listing, indexes) = self.listing(Some(pruner.clone())).await?;
            if listing.unlisted.is_empty() {
                return self.sort_out(listing, indexes).await;
            }
            // What was not listed may be what mends an error, and without a file the columns are those of the first.
            if let Ok(listed) = self.sort_out(listing, indexes).await
                && (!listed.chosen.is_empty() || self.opener.options.schema.is_some())
                && pruner.was_sound(&listed.files(), &listed.left_out.folders, &listed.partitions)?
            {
                return Ok(listed);
            }
        }
        let (listing, indexes) = self.listing(None).await?;
        self.sort_out(listing, indexes).await
    }

    async fn listing(&self, pruner: Option<Arc<dyn Pruner>>) -> Result<(Listing, Indexes)> {
        let Opener { storage, options, wanted, .. } = &**self.opener;
        let (listing, indexes) =
            list_with_indexes(storage, self.paths, options, wanted, pruner, self.executor, self.counters).await?;
        Ok((self.opener.without_excluded(listing, self.paths)?, indexes))
    }

    async fn sort_out(&self, Listing { sources, unlisted, .. }: Listing, indexes: Indexes) -> Result<Listed> {
        let (Opener { options, path_keys, .. }, warnings) = (&**self.opener, &self.counters.warnings);
        path_keys.check(&sources, warnings)?;
        let distinct = sources.chunk_by(|a, b| path_keys.are_alike(a, b)).map(|alike| alike[0].rooted());
        let paths = distinct.chain(unlisted.iter().map(Unlisted::rooted)).map(|own| (own.path, path_keys.of(own)));
        let partitions = Partitions::discover(paths, path_keys, options)?;
        let in_order = if self.opener.takes_names_from_files() { sources.clone() } else { Vec::new() };
        let mut chosen = FileEntry::all(sources, &partitions);
        let by_time = take_untimely(&mut chosen, options, self.executor).await?;
        if options.schema.is_some() {
            let given = Unified::new(&[], &partitions, options, warnings)?;
            given.check_partition_values(&chosen, &partitions, &options.casts)?;
        }
        let by_path = take_ruled_out(&mut chosen, self.needs, &partitions, options)?;
        Ok(Listed { chosen, left_out: LeftOut { by_path, by_time, folders: unlisted }, partitions, indexes, in_order })
    }
}
