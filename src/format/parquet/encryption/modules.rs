//! Decrypting one module: a length, a nonce, the text and mostly a tag. Its AAD ties it to its place in its file.

use std::sync::Arc;

use bytes::Bytes;

use super::cipher::Cipher;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::storage::OpenFile;

const LENGTH: usize = 4;
const NONCE: usize = 12;
const TAG: usize = 16;
/// What follows a footer that is signed.
pub(super) const SIGNATURE: usize = NONCE + TAG;

/// The parts of a column chunk. Data pages count from 0.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Module {
    ColumnMetadata,
    DataPage(usize),
    DictionaryPage,
    DataPageHeader(usize),
    DictionaryPageHeader,
    ColumnIndex,
    OffsetIndex,
    BloomFilterHeader,
    BloomFilterBits,
}

impl Module {
    /// Its number in an AAD, and its name.
    fn kind(self) -> (u8, &'static str) {
        match self {
            Self::ColumnMetadata => (1, "its metadata"),
            Self::DataPage(_) => (2, "a page"),
            Self::DictionaryPage => (3, "a dictionary"),
            Self::DataPageHeader(_) => (4, "a page header"),
            Self::DictionaryPageHeader => (5, "a dictionary's header"),
            Self::ColumnIndex => (6, "a column index"),
            Self::OffsetIndex => (7, "an offset index"),
            Self::BloomFilterHeader => (8, "a bloom filter's header"),
            Self::BloomFilterBits => (9, "a bloom filter"),
        }
    }

    /// That of a page.
    pub fn header(self) -> Self {
        if let Self::DataPage(number) = self { Self::DataPageHeader(number) } else { Self::DictionaryPageHeader }
    }

    /// It is not of the kind `Corrupt`, which would make an index merely go unused.
    pub fn changed(self) -> Error {
        let message = format!("{} does not decrypt, so it has changed since it was written", self.kind().1);
        Error::new(ErrorKind::Encrypted, message).with_fix("Restore the file")
    }
}

/// How all modules of one file are encrypted.
#[derive(Clone)]
pub(super) struct Scheme {
    /// How each AAD starts. `None` in DuckDB's files, which have no AAD.
    pub aad: Option<Arc<[u8]>>,
    /// `AES_GCM_CTR_V1`: pages, but not their headers, are in CTR mode.
    pub has_unchecked_pages: bool,
}

impl Scheme {
    fn footer_aad(&self) -> Vec<u8> {
        const FOOTER: u8 = 0;
        self.aad.as_ref().map(|start| [start, &[FOOTER][..]].concat()).unwrap_or_default()
    }

    pub fn open_footer(&self, cipher: &Cipher, module: &[u8]) -> Result<Option<Bytes>> {
        open(cipher, module, &self.footer_aad())
    }

    pub fn is_signed_by(&self, cipher: &Cipher, footer: &[u8], signature: &[u8]) -> bool {
        let parts = signature.split_first_chunk().and_then(|(nonce, tag)| Some((nonce, tag.try_into().ok()?)));
        parts.is_some_and(|(nonce, tag)| cipher.has_signed(nonce, footer, tag, &self.footer_aad()))
    }
}

/// Of the module that `bytes` start with, as it says itself.
pub(crate) fn module_len(bytes: &[u8]) -> Option<u64> {
    Some(LENGTH as u64 + u64::from(u32::from_le_bytes(*bytes.first_chunk()?)))
}

/// The nonce and all after it.
fn unframed(module: &[u8]) -> Option<(&[u8; NONCE], &[u8])> {
    module_len(module).filter(|&len| len == module.len() as u64)?;
    module[LENGTH..].split_first_chunk()
}

fn open(cipher: &Cipher, module: &[u8], aad: &[u8]) -> Result<Option<Bytes>> {
    match unframed(module).and_then(|(nonce, rest)| Some((nonce, rest.split_last_chunk()?))) {
        Some((nonce, (text, tag))) => cipher.open(nonce, text, tag, aad),
        None => Ok(None),
    }
}

/// Decrypts the modules of one column chunk.
#[derive(Clone)]
pub(crate) struct ChunkCipher {
    pub(super) cipher: Arc<Cipher>,
    pub(super) scheme: Scheme,
    pub(super) row_group: usize,
    pub(super) column: usize,
}

impl ChunkCipher {
    /// `module` is all of it, and no more.
    pub fn open(&self, which: Module, module: &[u8]) -> Result<Bytes> {
        self.try_open(which, module)?.ok_or_else(|| which.changed())
    }

    /// `None` under another key, too.
    pub(super) fn try_open(&self, which: Module, module: &[u8]) -> Result<Option<Bytes>> {
        if self.scheme.has_unchecked_pages && matches!(which, Module::DataPage(_) | Module::DictionaryPage) {
            return unframed(module).map(|(nonce, text)| self.cipher.open_unchecked(nonce, text)).transpose();
        }
        self.aad(which).map_or(Ok(None), |aad| open(&self.cipher, module, &aad))
    }

    /// The module at `offset`, which must end by `end`, and its length in the file.
    pub fn read(&self, which: Module, file: &OpenFile, offset: u64, end: u64, limits: &Limits) -> Result<(Bytes, u64)> {
        /// Enough for most headers.
        const AT_FIRST: u64 = 256;
        let room = end.min(file.len()).checked_sub(offset).ok_or_else(|| which.changed())?;
        let start = file.read(offset..offset + room.min(AT_FIRST))?;
        let len = module_len(&start).filter(|&len| len <= room).ok_or_else(|| which.changed())?;
        let opened = match start.get(..limits.check_footer(len)?) {
            Some(module) => self.open(which, module)?,
            None => self.open(which, &file.read(offset..offset + len)?)?,
        };
        Ok((opened, len))
    }

    /// What a page takes beyond the size in its header. DuckDB states the size before encryption.
    pub fn unstated_page_bytes(&self) -> u64 {
        if self.scheme.aad.is_none() { (LENGTH + NONCE + TAG) as u64 } else { 0 }
    }

    /// `None` if a number does not fit its two bytes, as no writer lets happen.
    fn aad(&self, which: Module) -> Option<Vec<u8>> {
        let Some(start) = &self.scheme.aad else { return Some(Vec::new()) };
        let page = if let Module::DataPage(page) | Module::DataPageHeader(page) = which { Some(page) } else { None };
        let mut aad = [start, &[which.kind().0][..]].concat();
        for number in [self.row_group, self.column].into_iter().chain(page) {
            aad.extend(u16::try_from(number).ok()?.to_le_bytes());
        }
        Some(aad)
    }
}
