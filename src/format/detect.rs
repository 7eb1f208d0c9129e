//! Telling a file's format by its content, and reading its footer.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::{Footer, parquet};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::schema::Wanted;
use crate::storage::OpenFile;

/// What a file turned out to be.
pub(crate) enum Opened {
    Table(Arc<dyn Footer>),
    Empty,
    /// Neither format, by content or by name.
    Foreign,
}

/// Reads the footers of one set of files.
pub(crate) struct FooterReader {
    pub(super) wanted: Wanted,
    pub(super) limits: Limits,
    /// Hive ACID files are read as they are stored.
    #[cfg_attr(not(feature = "orc"), expect(dead_code))]
    pub(super) raw_files: bool,
    pub(super) parquet: parquet::Schemas,
    #[cfg(feature = "orc")]
    pub(super) orc: super::orc::Schemas,
}

/// The end of a file, as far as it has been read.
pub(super) struct Tail<'a> {
    pub file: &'a OpenFile,
    pub bytes: Bytes,
}

impl Tail<'_> {
    pub async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let start = self.file.len() - self.bytes.len() as u64;
        if start <= range.start && range.start <= range.end && range.end <= self.file.len() {
            return Ok(self.bytes.slice((range.start - start) as usize..(range.end - start) as usize));
        }
        self.file.fetch(std::slice::from_ref(&range)).await?.read(range)
    }

    /// The `len` bytes that end `back` bytes before the end of the file.
    pub async fn before(&self, back: u64, len: u64, limits: &Limits) -> Result<Bytes> {
        let start = self.file.len().checked_sub(back.saturating_add(len));
        let start = start.ok_or_else(|| Error::corrupt("its footer is said to be longer than the file"))?;
        limits.check_footer(len)?;
        self.read(start..start + len).await
    }
}

impl FooterReader {
    pub fn new(wanted: Wanted, limits: Limits, raw_files: bool) -> Self {
        Self {
            wanted,
            limits,
            raw_files,
            parquet: Default::default(),
            #[cfg(feature = "orc")]
            orc: Default::default(),
        }
    }

    pub async fn read(&self, file: &OpenFile, path: &str) -> Result<Opened> {
        if file.len() == 0 {
            return Ok(Opened::Empty);
        }
        let tail = Tail { file, bytes: file.tail().await? };
        let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
        let named_as_table = matches!(extension.as_deref(), Some("parquet" | "parq" | "pq" | "orc"));
        // Text may start or end with the letters of a magic number. A table that was cut short may end with text, but
        // does not start with it.
        if !named_as_table && is_text(&tail.bytes) && is_text(&tail.read(0..tail.bytes.len() as u64).await?) {
            return Ok(Opened::Foreign);
        }
        if tail.bytes.ends_with(b"PAR1") && file.len() >= 12 {
            return Ok(Opened::Table(parquet::read_footer(&tail, self).await?));
        }
        if tail.bytes.ends_with(b"PARE") {
            return Err(Error::new(
                ErrorKind::Encrypted,
                "the file is encrypted, and no keys can be given. Decrypt it first",
            ));
        }
        // ORC's magic ends its postscript, which one length byte follows. The oldest files have it only at the start.
        let ends_as_orc = tail.bytes[..tail.bytes.len() - 1].ends_with(b"ORC");
        let head = if ends_as_orc { Bytes::new() } else { tail.read(0..file.len().min(4)).await? };
        if ends_as_orc || head.starts_with(b"ORC") {
            return self.read_orc(&tail).await.map(Opened::Table);
        }
        match (head.starts_with(b"PAR1") || head.starts_with(b"PARE"), named_as_table) {
            (true, _) => Err(Error::corrupt(
                "it starts as Parquet but has no footer, so it was cut short or is still being written",
            )),
            (false, true) => Err(Error::corrupt("its content is neither Parquet nor ORC")),
            (false, false) => Ok(Opened::Foreign),
        }
    }

    #[cfg(feature = "orc")]
    async fn read_orc(&self, tail: &Tail<'_>) -> Result<Arc<dyn Footer>> {
        super::orc::read_footer(tail, self).await
    }

    #[cfg(not(feature = "orc"))]
    async fn read_orc(&self, _: &Tail<'_>) -> Result<Arc<dyn Footer>> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "this is an ORC file. Build unionscan with the feature `orc` to read it",
        ))
    }
}

/// A magic number alone is a table that is being written.
fn is_text(bytes: &[u8]) -> bool {
    bytes.len() > 4 && bytes.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
}
