//! AES in the two modes that Parquet uses.

use aws_lc_rs::aead::{self, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::cipher::{self, DecryptionContext, StreamingDecryptingKey, UnboundCipherKey};
use aws_lc_rs::constant_time::verify_slices_are_equal;
use bytes::Bytes;
use unionscan_kernels::recycle;

use crate::error::{Error, Result};

pub(super) struct Cipher {
    gcm: LessSafeKey,
    ctr: &'static cipher::Algorithm,
    key: Box<[u8]>,
}

fn room_for(len: usize) -> Result<Vec<u8>> {
    recycle::bytes_to_overwrite(len).map_err(Error::internal)
}

impl Cipher {
    /// `key` has one of the lengths of AES.
    pub fn new(key: &[u8]) -> Result<Self> {
        let (gcm, ctr) = match key.len() {
            16 => (&aead::AES_128_GCM, &cipher::AES_128),
            24 => (&aead::AES_192_GCM, &cipher::AES_192),
            _ => (&aead::AES_256_GCM, &cipher::AES_256),
        };
        Ok(Self { gcm: LessSafeKey::new(UnboundKey::new(gcm, key).map_err(Error::internal)?), ctr, key: key.into() })
    }

    /// GCM. `None` unless the tag proves that this key encrypted just this text, under this AAD.
    pub fn open(&self, nonce: &[u8; 12], text: &[u8], tag: &[u8; 16], aad: &[u8]) -> Result<Option<Bytes>> {
        let (nonce, mut out) = (Nonce::assume_unique_for_key(*nonce), room_for(text.len())?);
        let opened = self.gcm.open_separate_gather(nonce, Aad::from(aad), text, tag, &mut out[..text.len()]);
        Ok(opened.ok().map(|()| recycle::shared_bytes(out, text.len())))
    }

    /// Whether GCM gives this tag for a text that is stored in the clear.
    pub fn has_signed(&self, nonce: &[u8; 12], text: &[u8], tag: &[u8; 16], aad: &[u8]) -> bool {
        let nonce = Nonce::assume_unique_for_key(*nonce);
        let own = self.gcm.seal_in_place_separate_tag(nonce, Aad::from(aad), &mut text.to_vec());
        own.is_ok_and(|own| verify_slices_are_equal(own.as_ref(), tag).is_ok())
    }

    /// CTR, which cannot tell a changed byte.
    pub fn open_unchecked(&self, nonce: &[u8; 12], text: &[u8]) -> Result<Bytes> {
        let mut counter = 1u128.to_be_bytes();
        counter[..nonce.len()].copy_from_slice(nonce);
        // Only a stream decrypts without a copy first. It wants room for one more block.
        let mut out = room_for(text.len() + self.ctr.block_len())?;
        let len = UnboundCipherKey::new(self.ctr, &self.key)
            .and_then(|key| StreamingDecryptingKey::ctr(key, DecryptionContext::Iv128(counter.into())))
            .and_then(|mut stream| stream.update(text, &mut out).map(|done| done.written().len()))
            .map_err(Error::internal)?;
        Ok(recycle::shared_bytes(out, len))
    }
}
