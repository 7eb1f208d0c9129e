//! A build without the feature `encryption` can say what is missing.

use bytes::Bytes;

use crate::error::{Error, ErrorKind, Result};

pub(super) enum Cipher {}

impl Cipher {
    pub fn new(_: &[u8]) -> Result<Self> {
        let message = "the file is encrypted, and this build cannot decrypt. Build it with the feature `encryption`";
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    pub fn open(&self, _: &[u8; 12], _: &[u8], _: &[u8; 16], _: &[u8]) -> Result<Option<Bytes>> {
        match *self {}
    }

    pub fn has_signed(&self, _: &[u8; 12], _: &[u8], _: &[u8; 16], _: &[u8]) -> bool {
        match *self {}
    }

    pub fn open_unchecked(&self, _: &[u8; 12], _: &[u8]) -> Result<Bytes> {
        match *self {}
    }
}
