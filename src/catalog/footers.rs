//! Reading the footers of many files at once, and unifying what they show.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::entry::{FileEntry, Known};
use super::opener::Opener;
use super::partitions::Partitions;
use super::table::Unified;
use super::valueless::Suspect;
use crate::error::Result;
use crate::runtime::Executor;
use crate::schema::{FileSchema, Siblings};
use crate::stats::Counters;
use crate::storage::max_open_files;

impl Opener {
    /// How many of `files` to work on at once: enough to fill the threads, or the network.
    pub fn concurrency(&self, files: &[FileEntry], executor: &Executor) -> usize {
        let remote = files.iter().filter(|file| file.source.is_remote()).count();
        let wanted = if remote > 0 { self.storage.max_requests().max(executor.threads()) } else { executor.threads() };
        if remote < files.len() { wanted.min(max_open_files()) } else { wanted }
    }

    /// `files` with their footers read, less those that have no part in the table.
    pub(super) async fn load(
        self: &Arc<Self>,
        files: Vec<FileEntry>,
        purpose: Purpose,
        executor: &Arc<Executor>,
        counters: &Arc<Counters>,
    ) -> Result<Vec<FileEntry>> {
        let sources: Vec<_> = files.iter().map(|file| file.source.clone()).collect();
        // The others are read again when their turn comes, so that memory does not grow with the files.
        let most_kept = self.options.kept_bytes();
        let shared = Arc::new((self.clone(), sources, counters.clone(), AtomicUsize::new(0)));
        let read = move |index: usize| {
            let shared = shared.clone();
            async move {
                let (opener, sources, counters, kept) = &*shared;
                let opened = opener.open(&sources[index], counters).await;
                let opened = opened.or_else(|error| {
                    if purpose == Purpose::Lookup && error.is_about_content() { Ok(None) } else { Err(error) }
                })?;
                Ok(opened.map(|(file, footer)| {
                    if purpose == Purpose::Scan {
                        file.park();
                    }
                    let keep =
                        purpose != Purpose::Lookup && kept.fetch_add(footer.size(), Ordering::Relaxed) < most_kept;
                    Known { schema: footer.schema().clone(), rows: footer.rows(), footer: keep.then_some(footer) }
                }))
            }
        };
        let known = executor.map(files.len(), self.concurrency(&files, executor), read).await?;
        Ok(files
            .into_iter()
            .zip(known)
            .filter(|(_, known)| known.is_some())
            .map(|(file, known)| FileEntry { known, ..file })
            .collect())
    }

    /// The table that `files` make. Where types conflict, those of columns that hold no value are taken away first.
    pub(super) async fn unify(
        self: &Arc<Self>,
        files: &mut [FileEntry],
        partitions: &Partitions,
        executor: &Arc<Executor>,
        counters: &Arc<Counters>,
    ) -> Result<Unified> {
        let unified = Unified::new(files, partitions, &self.options, &counters.warnings)?;
        let conflicts = unified.table.columns.iter().filter(|column| column.has_conflict());
        let conflicts = Siblings::from(conflicts.cloned().collect::<Vec<_>>());
        // Without any row, no type has a better claim than another.
        if conflicts.is_empty() || files.iter().flat_map(|file| &file.known).all(|known| known.rows == 0) {
            return Ok(unified);
        }
        let shared = Arc::new((self.clone(), files.to_vec(), conflicts, counters.clone()));
        let schema_of = move |index: usize| {
            let shared = shared.clone();
            async move {
                let (opener, files, conflicts, counters) = &*shared;
                let file = &files[index];
                opener
                    .yielded_schema(file, conflicts, counters)
                    .await
                    .map_err(|error| error.in_file(file.source.path()))
            }
        };
        let schemas = executor.map(files.len(), self.concurrency(files, executor), schema_of).await?;
        for (file, schema) in files.iter_mut().zip(schemas) {
            if let (Some(known), Some(schema)) = (&mut file.known, schema) {
                known.schema = schema;
            }
        }
        Unified::new(files, partitions, &self.options, &counters.warnings)
    }

    async fn yielded_schema(
        &self,
        file: &FileEntry,
        conflicts: &Siblings,
        counters: &Counters,
    ) -> Result<Option<Arc<FileSchema>>> {
        let footer = match file.footer() {
            Some(footer) => Some(footer.clone()),
            None => self.open(&file.source, counters).await?.map(|(_, footer)| footer),
        };
        let Some(footer) = &footer else { return Ok(None) };
        let suspect = Suspect { source: &file.source, footer, schema: footer.schema() };
        self.yielded.of(suspect, conflicts, &counters.io).await
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// One scan follows at once, so it pays to keep files open.
    Scan,
    Dataset,
    /// Only the columns of files that will not be scanned are of interest, and their damage is not.
    Lookup,
}
