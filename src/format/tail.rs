//! What a format is given to read a footer with, and how it is told from the others.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;

use super::Footer;
use crate::error::{Error, Result};
use crate::keyring::Keyring;
use crate::limits::Limits;
use crate::schema::Wanted;
use crate::storage::OpenFile;

/// The end of a file, as far as it has been read.
pub(crate) struct Tail<'a> {
    pub file: &'a OpenFile,
    pub path: &'a str,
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

/// How the footers of one set of files are read.
pub(crate) struct Settings {
    pub wanted: Wanted,
    pub limits: Limits,
    /// Hive ACID files are read as they are stored.
    #[cfg_attr(not(feature = "orc"), expect(dead_code))]
    pub raw_files: bool,
    pub keeps_metadata: bool,
    pub keys: Keyring,
}

/// A file format. Its value keeps what the files of one scan can share, such as parsed schemas.
pub(crate) trait Format: Send + Sync {
    /// In lower case.
    fn extensions(&self) -> &'static [&'static str];
    fn ends_file(&self, tail: &[u8]) -> bool;
    /// `head` is the first four bytes. A file that was cut short has no other sign.
    fn starts_file(&self, head: &[u8]) -> bool;
    fn read_footer<'a>(&'a self, tail: &'a Tail<'_>, settings: &'a Settings) -> BoxFuture<'a, Result<Arc<dyn Footer>>>;
}
