//! Opening one file and reading its footer, and what becomes of a file that has none to read.

use std::sync::Arc;

use super::valueless::YieldedSchemas;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Footer, FooterReader, Opened};
use crate::options::Options;
use crate::runtime::catching_panics;
use crate::schema::Wanted;
use crate::stats::Counters;
use crate::storage::{OpenFile, Source, Storage};
use crate::warning::{WarningKind, Warnings};

pub(crate) struct Opener {
    pub options: Options,
    pub storage: Storage,
    pub yielded: YieldedSchemas,
    reader: FooterReader,
}

impl Opener {
    pub fn new(options: Options, wanted: Wanted) -> Result<Arc<Self>> {
        let reader = FooterReader::new(wanted, options.limits, options.raw_files);
        Ok(Arc::new(Self {
            storage: Storage::new(&options.storage, options.kept_bytes())?,
            yielded: YieldedSchemas::default(),
            reader,
            options,
        }))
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
        let path = source.path();
        let file = source.open(&counters.io).await?;
        let opened = catching_panics(self.reader.read(&file, path)).await;
        match opened.or_else(|error| file.check_unchanged().and(Err(error)))? {
            Opened::Table(footer) => return Ok(Some((file, footer))),
            Opened::Empty => {
                counters.warnings.add(WarningKind::EmptyFile, path, "the file is empty, so it has no rows")
            }
            Opened::Foreign if source.named_directly() => {
                return Err(Error::new(ErrorKind::Corrupt, "the file is neither Parquet nor ORC"));
            }
            Opened::Foreign => counters.warnings.add(
                WarningKind::UnknownFormat,
                path,
                "the file is neither Parquet nor ORC, so it was left out",
            ),
        }
        Ok(None)
    }

    /// Turns damage into a warning, if that was asked for, and otherwise says that it can be.
    pub fn forgive(&self, error: Error, path: &str, rows_returned: u64, warnings: &Warnings) -> Result<()> {
        match error.kind() {
            ErrorKind::Corrupt | ErrorKind::Encrypted if self.options.skip_corrupt => {
                warnings.add_skipped(path, error.cause(), rows_returned);
                Ok(())
            }
            ErrorKind::Corrupt | ErrorKind::Encrypted => {
                Err(error.in_file(path).with_fix("To scan the other files without it, use --skip-corrupt"))
            }
            _ => Err(error.in_file(path)),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_panic_is_never_skipped_as_damage() {
        let outcome: Result<()> = catching_panics(async { panic!("out of bounds") }).now_or_never().unwrap();
        let opener = Opener::new(Options::new().skip_corrupt(true), Wanted::All).unwrap();
        let error = opener.forgive(outcome.unwrap_err(), "a.parquet", 0, &Warnings::default()).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::Internal, Some("a.parquet")));
        assert!(error.to_string().contains("bug in unionscan") && !error.is_about_content(), "{error}");
    }
}
