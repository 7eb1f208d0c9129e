//! Finding the keys of one file: its footer's at once, and each column's when that is first needed.

use std::sync::Arc;

use bytes::Bytes;

use super::cipher::Cipher;
use super::modules::{ChunkCipher, Module, SIGNATURE, Scheme};
use crate::error::{Error, ErrorKind, Result};
use crate::format::parquet::thrift::{Reader, Value};
use crate::keyring::{KeyRequest, Keyring, Search};

pub(crate) struct FileKeys {
    keys: Keyring,
    path: Box<str>,
    /// Its error counts only once something is to be decrypted.
    scheme: Result<Scheme>,
    footer_metadata: Box<[u8]>,
    /// A plain footer is read without its key too.
    footer: Option<Arc<Cipher>>,
}

/// A column chunk whose key has been found.
pub(crate) struct Unlocked {
    pub cipher: ChunkCipher,
    /// Its `ColumnMetaData`, unless the footer has that as it is.
    pub metadata: Option<Bytes>,
}

fn encrypted(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Encrypted, message)
}

impl FileKeys {
    /// `algorithm` is an `EncryptionAlgorithm`.
    fn new(algorithm: &[u8], footer_metadata: &[u8], keys: &Keyring, path: &str) -> Self {
        let scheme = parse_scheme(algorithm, keys.given_aad_prefix());
        Self { keys: keys.clone(), path: path.into(), scheme, footer_metadata: footer_metadata.into(), footer: None }
    }

    /// `stored` is a `FileCryptoMetaData`, and then the footer's module. Also returns that footer.
    pub fn of_encrypted_footer(stored: &[u8], keys: &Keyring, path: &str) -> Result<(Self, Bytes)> {
        const ALGORITHM: i16 = 1;
        const KEY_METADATA: i16 = 2;
        let (mut reader, mut algorithm, mut metadata) = (Reader::new(stored), &[][..], &[][..]);
        reader.fields(|id, value| match id {
            ALGORITHM => algorithm = value.raw(),
            KEY_METADATA => metadata = value.bytes().unwrap_or_default(),
            _ => value.skip(),
        });
        let damaged = |_| encrypted("the file is encrypted, and its footer is damaged. Restore the file");
        let module = &stored[reader.finish("a footer").map_err(damaged)?..];
        let own = Self::new(algorithm, metadata, keys, path);
        match own.search(&own.footer_request(), |cipher, scheme| scheme.open_footer(cipher, module))? {
            Search::Found((cipher, footer)) => Ok((Self { footer: Some(cipher), ..own }, footer)),
            Search::Wrong => Err(own.wrong("the file is encrypted, and its footer does not decrypt")),
            Search::Missing => Err(encrypted("the file is encrypted, and its footer's key was not given")
                .with_fix(own.footer_request().how_to_give())),
        }
    }

    /// `stored` is a plain footer with its signature, which is checked if its key is there.
    pub fn of_signed_footer(
        stored: &[u8],
        algorithm: &[u8],
        metadata: &[u8],
        keys: &Keyring,
        path: &str,
    ) -> Result<Self> {
        let own = Self::new(algorithm, metadata, keys, path);
        let (footer, signature) = stored.split_at(stored.len().saturating_sub(SIGNATURE));
        let is_signed =
            |cipher: &Arc<Cipher>, scheme: &Scheme| Ok(scheme.is_signed_by(cipher, footer, signature).then_some(()));
        match own.search(&own.footer_request(), is_signed)? {
            Search::Found((cipher, ())) => Ok(Self { footer: Some(cipher), ..own }),
            Search::Wrong => Err(own.wrong("its footer does not match its signature")),
            Search::Missing => Ok(own),
        }
    }

    /// Whether every column has the footer's key without saying so, as in DuckDB's files.
    pub fn covers_all_columns(&self) -> bool {
        self.scheme.as_ref().is_ok_and(|scheme| scheme.aad.is_none())
    }

    /// Of the chunk at a row group's and a column's number. `crypto` is its `ColumnCryptoMetaData`, and `metadata` its
    /// encrypted `ColumnMetaData`. `before` is the same column in the row group before, whose key it most likely has.
    pub fn unlock(
        &self,
        (row_group, column): (usize, usize),
        crypto: &[u8],
        metadata: Option<&[u8]>,
        before: Option<&Unlocked>,
    ) -> Result<Unlocked> {
        let unlock = |cipher: &Arc<Cipher>, scheme: &Scheme| {
            let cipher = ChunkCipher { cipher: cipher.clone(), scheme: scheme.clone(), row_group, column };
            let opened = metadata.map(|module| cipher.try_open(Module::ColumnMetadata, module)).transpose()?;
            Ok((opened != Some(None)).then(|| Unlocked { cipher, metadata: opened.flatten() }))
        };
        let missing = |request: &KeyRequest<'_>| {
            encrypted("the column is encrypted, and its key was not given")
                .with_fix(format_args!("{}, or leave the column out with --select", request.how_to_give()))
        };
        let Some((name, key_metadata)) = parse_column_key(crypto) else {
            let cipher = self.footer.as_ref().ok_or_else(|| missing(&self.footer_request()))?;
            return unlock(cipher, &self.scheme.clone()?)?.ok_or_else(|| Module::ColumnMetadata.changed());
        };
        if let Some(Unlocked { cipher: known, .. }) = before.filter(|_| metadata.is_some())
            && let Some(unlocked) = unlock(&known.cipher, &known.scheme)?
        {
            return Ok(unlocked);
        }
        let request = KeyRequest { metadata: key_metadata, path: &self.path, column: Some(&name) };
        match self.search(&request, unlock)? {
            Search::Found((_, unlocked)) => Ok(unlocked),
            Search::Wrong => Err(self.wrong("the column is encrypted, and does not decrypt")),
            Search::Missing => Err(missing(&request)),
        }
    }

    fn footer_request(&self) -> KeyRequest<'_> {
        KeyRequest { metadata: &self.footer_metadata, path: &self.path, column: None }
    }

    fn search<T>(
        &self,
        request: &KeyRequest<'_>,
        unlock: impl Fn(&Arc<Cipher>, &Scheme) -> Result<Option<T>>,
    ) -> Result<Search<(Arc<Cipher>, T)>> {
        self.keys.search(request, |key| {
            let cipher = Arc::new(Cipher::new(key)?);
            Ok(unlock(&cipher, &self.scheme.clone()?)?.map(|unlocked| (cipher, unlocked)))
        })
    }

    fn wrong(&self, what: &str) -> Error {
        let given = if self.keys.given_aad_prefix().is_some() { "the key or the aad_prefix" } else { "the key" };
        encrypted(format!(
            "{what}: {given} is wrong, or the file has changed since it was written. Check what is in --key-file"
        ))
    }
}

fn parse_scheme(algorithm: &[u8], given_prefix: Option<&[u8]>) -> Result<Scheme> {
    const AES_GCM_V1: i16 = 1;
    const AES_GCM_CTR_V1: i16 = 2;
    // The fields of both.
    const AAD_PREFIX: i16 = 1;
    const AAD_FILE_UNIQUE: i16 = 2;
    const SUPPLY_AAD_PREFIX: i16 = 3;

    let (mut which, mut stored_prefix, mut unique, mut needs_prefix) = (0, None, None, false);
    Reader::new(algorithm).fields(|variant, value| {
        which = variant;
        value.fields(|id, value| match id {
            AAD_PREFIX => stored_prefix = value.bytes().filter(|prefix| !prefix.is_empty()),
            AAD_FILE_UNIQUE => unique = value.bytes(),
            SUPPLY_AAD_PREFIX => needs_prefix = value.boolean() == Some(true),
            _ => value.skip(),
        });
    });
    if !matches!(which, AES_GCM_V1 | AES_GCM_CTR_V1) {
        return Err(encrypted(
            "the file is encrypted by an unknown algorithm, or is damaged. Rewrite it with AES_GCM_V1",
        ));
    }
    let prefix = match (stored_prefix, given_prefix) {
        (Some(stored), Some(given)) if stored != given => {
            let message = "the file is encrypted under another aad_prefix than the one given, so it may have taken another \
                           file's place. To accept each file's own, give none";
            return Err(encrypted(message));
        }
        (None, None) if needs_prefix => {
            return Err(encrypted("the file is encrypted, and does not store its aad_prefix. Give that in --key-file"));
        }
        (None, Some(given)) if needs_prefix => given,
        (stored, _) => stored.unwrap_or_default(),
    };
    let aad = (unique.is_some() || !prefix.is_empty()).then(|| [prefix, unique.unwrap_or_default()].concat().into());
    Ok(Scheme { aad, has_unchecked_pages: which == AES_GCM_CTR_V1 })
}

/// The column's dotted path and its key's metadata. `None` if it has the footer's key.
fn parse_column_key(crypto: &[u8]) -> Option<(String, &[u8])> {
    const WITH_COLUMN_KEY: i16 = 2;
    const PATH_IN_SCHEMA: i16 = 1;
    const KEY_METADATA: i16 = 2;

    let mut found = None;
    Reader::new(crypto).fields(|variant, value| {
        let (mut names, mut metadata) = (Vec::new(), &[][..]);
        let mut add = |name: Value<'_, '_>| names.extend(name.bytes().into_iter().flatten().chain(b"."));
        value.fields(|id, value| match id {
            PATH_IN_SCHEMA => value.items(&mut add),
            KEY_METADATA => metadata = value.bytes().unwrap_or_default(),
            _ => value.skip(),
        });
        names.pop();
        found = (variant == WITH_COLUMN_KEY).then(|| (String::from_utf8_lossy(&names).into(), metadata));
    });
    found
}
