//! Reading the footers of many files at once, and unifying what they show.

use std::sync::Arc;

use super::entry::{Basis, FileEntry, FooterBudget, Known};
use super::opener::Opener;
use super::partitions::Partitions;
use super::recognize::{carry_over, recognize};
use super::table::Unified;
use super::valueless::{Suspect, index_shows_values};
use crate::error::Result;
use crate::index::Indexes;
use crate::runtime::Executor;
use crate::schema::{FileSchema, Resolver, Siblings};
use crate::stats::Counters;
use crate::storage::max_open_files;

/// Finds out what files hold.
pub(super) struct Loader<'a> {
    pub opener: &'a Arc<Opener>,
    pub executor: &'a Arc<Executor>,
    pub indexes: Arc<Indexes>,
    /// The files of a dataset before it was refreshed.
    pub earlier: &'a [FileEntry],
    pub budget: Arc<FooterBudget>,
}

impl Opener {
    /// How many of `files` to work on at once: enough to fill the threads, or the network.
    pub fn concurrency(&self, files: &[FileEntry], executor: &Executor) -> usize {
        let remote = files.iter().filter(|file| file.source.is_remote()).count();
        let wanted = if remote > 0 { self.storage.max_requests().max(executor.threads()) } else { executor.threads() };
        if remote < files.len() { wanted.min(max_open_files()) } else { wanted }
    }
}

impl Loader<'_> {
    /// `files` with what is known of them without a read, less those that have no part in the table.
    pub async fn recall(&self, mut files: Vec<FileEntry>, counters: &Counters) -> Result<Vec<FileEntry>> {
        recognize(&mut files, &self.indexes, self.executor, &counters.warnings).await?;
        carry_over(&mut files, self.earlier, &self.budget, self.executor).await?;
        Ok(files)
    }

    /// Like [`Loader::recall`], and reads the footers of the others.
    pub async fn load(
        &self,
        files: Vec<FileEntry>,
        purpose: Purpose,
        counters: &Arc<Counters>,
    ) -> Result<Vec<FileEntry>> {
        let mut files = self.recall(files, counters).await?;
        let sources: Vec<_> =
            files.iter().filter(|file| file.known.is_none()).map(|file| file.source.clone()).collect();
        let count = sources.len();
        if count == 0 {
            return Ok(files);
        }
        let shared = Arc::new((self.opener.clone(), sources, counters.clone(), self.budget.clone()));
        let read = move |index: usize| {
            let shared = shared.clone();
            async move {
                let (opener, sources, counters, budget) = &*shared;
                let opened = opener.open(&sources[index], counters).await;
                let opened = opened.or_else(|error| {
                    if purpose == Purpose::Lookup && error.is_about_content() { Ok(None) } else { Err(error) }
                })?;
                Ok(opened.map(|(file, footer)| {
                    if purpose == Purpose::Scan {
                        file.park();
                    }
                    let known = Known::new(footer.schema().clone(), footer.rows(), Basis::Footer);
                    if purpose != Purpose::Lookup {
                        budget.offer(&footer, &known.footer);
                    }
                    known
                }))
            }
        };
        let known = self.executor.map(count, self.opener.concurrency(&files, self.executor), read).await?;
        files.iter_mut().filter(|file| file.known.is_none()).zip(known).for_each(|(file, known)| file.known = known);
        files.retain(|file| file.known.is_some());
        Ok(files)
    }

    /// The table that `files` make. Where types conflict, those of columns that hold no value are taken away first.
    pub async fn unify(
        &self,
        files: &mut [FileEntry],
        partitions: &Partitions,
        resolver: &Arc<Resolver>,
        counters: &Arc<Counters>,
    ) -> Result<Unified> {
        let (opener, executor) = (self.opener, self.executor);
        if !resolver.changes_nothing() {
            files.iter_mut().try_for_each(|file| file.resolve(resolver))?;
        }
        let unified = Unified::new(files, partitions, &opener.options, &counters.warnings)?;
        let conflicts = unified.table.columns.iter().filter(|column| column.has_conflict());
        let conflicts = Siblings::from(conflicts.cloned().collect::<Vec<_>>());
        // Without any row, no type has a better claim than another.
        if conflicts.is_empty() || files.iter().flat_map(|file| &file.known).all(|known| known.rows == 0) {
            return Ok(unified);
        }
        let shared = Arc::new((opener.clone(), files.to_vec(), conflicts, resolver.clone(), counters.clone()));
        let yielded = move |index: usize| {
            let shared = shared.clone();
            async move {
                let (opener, files, conflicts, resolver, counters) = &*shared;
                let file = &files[index];
                after_yielding(opener, file, conflicts, resolver, counters)
                    .await
                    .map_err(|error| error.in_file(file.source.path()))
            }
        };
        let yielded = executor.map(files.len(), opener.concurrency(files, executor), yielded).await?;
        for (file, yielded) in files.iter_mut().zip(yielded) {
            if let (Some(known), Some(schema)) = (&mut file.known, yielded) {
                (known.schema, known.basis) = (schema, Basis::Yielded);
            }
        }
        Unified::new(files, partitions, &opener.options, &counters.warnings)
    }
}

/// `None` if nothing in the file gives way.
async fn after_yielding(
    opener: &Opener,
    file: &FileEntry,
    conflicts: &Siblings,
    resolver: &Resolver,
    counters: &Counters,
) -> Result<Option<Arc<FileSchema>>> {
    if let Some((entry, schema)) = file.indexed()
        && index_shows_values(entry, schema, conflicts, &counters.io).await
    {
        return Ok(None);
    }
    let footer = match file.footer() {
        Some(footer) => Some(footer.clone()),
        None => opener.open(&file.source, counters).await?.map(|(_, footer)| footer),
    };
    let Some(footer) = &footer else { return Ok(None) };
    let suspect = Suspect { source: &file.source, footer, schema: &resolver.resolve(footer.schema())? };
    opener.yielded.of(suspect, conflicts, &counters.io).await
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// One scan follows at once, so it pays to keep files open.
    Scan,
    Dataset,
    /// Only the columns of files that will not be scanned are of interest, and their damage is not.
    Lookup,
}
