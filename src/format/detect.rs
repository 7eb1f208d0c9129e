//! Telling a file's format by its content, and reading its footer.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Footer;
use super::orc::Orc;
use super::parquet::Parquet;
use super::tail::{Format, Settings, Tail};
use crate::error::{Error, Result};
use crate::keyring::Keyring;
use crate::limits::Limits;
use crate::runtime::catching_panics;
use crate::schema::Wanted;
use crate::storage::{IoCounters, OpenFile, Source};

/// What a file turned out to be.
pub(crate) enum Opened {
    Table(Arc<dyn Footer>),
    Empty,
    /// Neither format, by content or by name.
    Foreign,
}

/// Reads the footers of one set of files.
pub(crate) struct FooterReader {
    settings: Settings,
    formats: Vec<Box<dyn Format>>,
}

impl FooterReader {
    pub fn new(wanted: Wanted, limits: Limits, raw_files: bool) -> Self {
        let formats: Vec<Box<dyn Format>> = vec![Box::<Parquet>::default(), Box::<Orc>::default()];
        Self { settings: Settings { wanted, limits, raw_files, keeps_metadata: false, keys: Keyring::new() }, formats }
    }

    pub fn with_keys(mut self, keys: Keyring) -> Self {
        self.settings.keys = keys;
        self
    }

    #[cfg_attr(not(feature = "write"), expect(dead_code))]
    pub fn keeping_metadata(mut self) -> Self {
        self.settings.keeps_metadata = true;
        self
    }

    pub async fn open(&self, source: &Arc<Source>, io: &Arc<IoCounters>) -> Result<(OpenFile, Opened)> {
        let file = source.open(io).await?;
        self.read_checked(&file, source.path(), io).await.map(|opened| (file, opened))
    }

    /// Like [`FooterReader::read`], and tells damage from a bug and from a file that has changed.
    pub async fn read_checked(&self, file: &OpenFile, path: &str, io: &IoCounters) -> Result<Opened> {
        let opened = catching_panics(self.read(file, path)).await;
        let opened = opened.or_else(|error| file.check_unchanged().and(Err(error)))?;
        io.footers.fetch_add(matches!(opened, Opened::Table(_)).into(), Ordering::Relaxed);
        Ok(opened)
    }

    pub async fn read(&self, file: &OpenFile, path: &str) -> Result<Opened> {
        if file.len() == 0 {
            return Ok(Opened::Empty);
        }
        let tail = Tail { file, path, bytes: file.tail().await? };
        let extension = path.rsplit_once('.').map_or_else(String::new, |(_, extension)| extension.to_ascii_lowercase());
        let named_as_table = self.formats.iter().any(|format| format.extensions().contains(&extension.as_str()));
        // Text may start or end with the letters of a magic number. A table that was cut short may end with text, but
        // does not start with it.
        if !named_as_table && is_text(&tail.bytes) && is_text(&tail.read(0..tail.bytes.len() as u64).await?) {
            return Ok(Opened::Foreign);
        }
        let mut found = self.formats.iter().find(|format| format.ends_file(&tail.bytes));
        if found.is_none() {
            let head = tail.read(0..file.len().min(4)).await?;
            found = self.formats.iter().find(|format| format.starts_file(&head));
        }
        match found {
            Some(format) => format.read_footer(&tail, &self.settings).await.map(Opened::Table),
            None if named_as_table => Err(Error::corrupt("its content is neither Parquet nor ORC")),
            None => Ok(Opened::Foreign),
        }
    }
}

/// A magic number alone is a table that is being written.
fn is_text(bytes: &[u8]) -> bool {
    bytes.len() > 4 && bytes.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
}
