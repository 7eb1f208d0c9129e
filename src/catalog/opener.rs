//! Opening one file and reading its footer, and what becomes of a file that has none to read.

use std::path::PathBuf;
use std::sync::Arc;

use super::path_keys::PathKeys;
use super::valueless::YieldedSchemas;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Footer, FooterReader, Opened};
use crate::options::Options;
use crate::schema::{MatchBy, Renames, Wanted};
use crate::stats::Counters;
use crate::storage::{Exclusions, Listing, OpenFile, Rooted, Source, Storage};
use crate::warning::{WarningKind, Warnings};

pub(crate) struct Opener {
    pub options: Options,
    pub storage: Storage,
    pub yielded: YieldedSchemas,
    pub wanted: Wanted,
    pub renames: Arc<Renames>,
    pub path_keys: Arc<PathKeys>,
    exclusions: Exclusions,
    reader: FooterReader,
}

impl Opener {
    pub fn new(options: Options, wanted: Wanted) -> Result<Arc<Self>> {
        let reader = options.footer_reader(wanted.clone());
        let renames = Arc::new(Renames::new(&options.renames, options.case_sensitive)?);
        Ok(Arc::new(Self {
            path_keys: Arc::new(PathKeys::new(&options, renames.clone())?),
            renames,
            storage: Storage::new(&options.storage, options.kept_bytes())?,
            exclusions: Exclusions::new(&options.exclude_files)?,
            yielded: YieldedSchemas::default(),
            wanted,
            reader,
            options,
        }))
    }

    /// It looks for no index.
    pub async fn list(&self, paths: &[PathBuf], counters: &Counters) -> Result<Vec<Arc<Source>>> {
        let how = self.options.for_listing();
        let listing = self.storage.list(paths, Default::default(), how, &counters.io, &counters.warnings).await?;
        Ok(self.without_excluded(listing, paths)?.sources)
    }

    pub fn without_excluded(&self, mut listing: Listing, paths: &[PathBuf]) -> Result<Listing> {
        if self.exclusions.is_empty() {
            return Ok(listing);
        }
        listing.sources.retain(|source| !self.excludes(source.rooted()));
        if listing.sources.is_empty() && listing.unlisted.is_empty() && !self.options.allow_empty {
            let message = "no file matches: --exclude-files leaves out all of them. Narrow its glob";
            return Err(Error::new(ErrorKind::NotFound, message).in_file(&Storage::display(&paths[0])));
        }
        Ok(listing)
    }

    pub fn excludes(&self, file: Rooted<'_>) -> bool {
        self.exclusions.leave_out(file)
    }

    /// Whether a file's columns get their names from the files after it.
    pub fn takes_names_from_files(&self) -> bool {
        match self.options.match_by {
            Some(MatchBy::Id) => true,
            Some(MatchBy::Position) => self.options.schema.is_none(),
            _ => false,
        }
    }

    /// `None`, with a warning, for a file that has no part in the table.
    pub async fn open(&self, source: &Arc<Source>, counters: &Counters) -> Result<Option<(OpenFile, Arc<dyn Footer>)>> {
        let opened = self.open_unforgiving(source, counters).await;
        opened.or_else(|error| self.forgive(error, source.path(), 0, &counters.warnings).map(|()| None))
    }

    /// Like [`Opener::open`], but damage is an error whatever the options say.
    pub async fn open_unforgiving(
        &self,
        source: &Arc<Source>,
        counters: &Counters,
    ) -> Result<Option<(OpenFile, Arc<dyn Footer>)>> {
        match self.reader.open(source, &counters.io).await? {
            (file, Opened::Table(footer)) => return Ok(Some((file, footer))),
            (_, Opened::Empty) => warn_of_empty(source, &counters.warnings),
            (_, Opened::Foreign) if source.named_directly() => {
                return Err(Error::new(ErrorKind::Corrupt, "the file is neither Parquet nor ORC"));
            }
            (_, Opened::Foreign) => warn_of_foreign(source, &counters.warnings),
        }
        Ok(None)
    }

    pub fn forgives(&self, error: &Error) -> bool {
        self.options.skip_corrupt && matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::Encrypted)
            || self.options.skips_any_bad_file && error.is_about_one_file()
    }

    /// Turns damage into a warning, if that was asked for, and otherwise says that it can be.
    pub fn forgive(&self, error: Error, path: &str, rows_returned: u64, warnings: &Warnings) -> Result<()> {
        match error.kind() {
            _ if self.forgives(&error) => {
                warnings.add_skipped(path, error.cause(), rows_returned);
                Ok(())
            }
            ErrorKind::Corrupt | ErrorKind::Encrypted => Err(error.in_file(path).with_fix(
                "To scan the other files without it, use --skip-corrupt. `unionscan files` lists all such files",
            )),
            _ => Err(error.in_file(path)),
        }
    }
}

pub(crate) fn warn_of_empty(source: &Source, warnings: &Warnings) {
    warnings.add(WarningKind::EmptyFile, source.path(), "the file is empty, so it has no rows");
}

pub(crate) fn warn_of_foreign(source: &Source, warnings: &Warnings) {
    warnings.add(WarningKind::UnknownFormat, source.path(), "the file is neither Parquet nor ORC, so it was left out");
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::runtime::catching_panics;

    #[test]
    fn a_panic_is_never_skipped_as_damage() {
        let outcome: Result<()> = catching_panics(async { panic!("out of bounds") }).now_or_never().unwrap();
        let opener = Opener::new(Options::new().skip_corrupt(true), Wanted::All).unwrap();
        let error = opener.forgive(outcome.unwrap_err(), "a.parquet", 0, &Warnings::default()).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::Internal, Some("a.parquet")));
        assert!(error.to_string().contains("bug in unionscan") && !error.is_about_content(), "{error}");
    }
}
