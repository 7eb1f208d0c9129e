//! The keys of encrypted Parquet files. Nothing here shows or stores one.

mod file;

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use zeroize::Zeroizing;

use crate::error::{Error, ErrorKind, Result};

/// Those of AES, in bytes.
const KEY_LENGTHS: [usize; 3] = [16, 24, 32];

type Key = Zeroizing<Vec<u8>>;
type CallbackError = Box<dyn std::error::Error + Send + Sync>;
type Callback = dyn Fn(&KeyRequest<'_>) -> Result<Option<Vec<u8>>, CallbackError> + Send + Sync;

/// The keys that open encrypted Parquet files, for [`Options::keys`](crate::Options::keys).
///
/// A key has 16, 24 or 32 bytes. For each footer and each column that a query needs, a scan tries the key with the id
/// that the file states, then those given for the footer or the column's name, and then the callback.
///
/// ```
/// use unionscan::{Keyring, Options, Scan};
///
/// let keys = Keyring::new().footer_key(*b"sixteen byte key");
/// let scan = Scan::with_options(["tests/fixtures/encrypted/duckdb.parquet"], Options::new().keys(keys));
/// # #[cfg(feature = "encryption")]
/// assert_eq!(scan.filter("id < 10".parse()?).count()?, 10);
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Keyring(Arc<Ring>);

#[derive(Clone, Default)]
struct Ring {
    by_id: HashMap<Vec<u8>, Vec<Key>>,
    footer: Vec<Key>,
    /// By the name in lower case.
    by_column: HashMap<String, Vec<Key>>,
    aad_prefix: Option<Vec<u8>>,
    callback: Option<Arc<Callback>>,
}

/// Which key a [callback](Keyring::callback) is asked for.
#[derive(Clone, Copy)]
pub struct KeyRequest<'a> {
    pub(crate) metadata: &'a [u8],
    pub(crate) path: &'a str,
    pub(crate) column: Option<&'a str>,
}

/// How the search for a key ended.
pub(crate) enum Search<T> {
    Found(T),
    /// None of those that could be meant fits.
    Wrong,
    Missing,
}

impl Keyring {
    /// One without keys.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key for whatever has `id` as its key metadata.
    pub fn key(self, id: impl Into<Vec<u8>>, key: impl Into<Vec<u8>>) -> Self {
        self.changed(|ring| ring.by_id.entry(id.into()).or_default().push(key.into().into()))
    }

    /// Adds a key for footers, and for the columns that share their footer's key.
    pub fn footer_key(self, key: impl Into<Vec<u8>>) -> Self {
        self.changed(|ring| ring.footer.push(key.into().into()))
    }

    /// Adds a key for a column and all below it. The name is the file's own, with dots for a nested one.
    pub fn column_key(self, column: impl AsRef<str>, key: impl Into<Vec<u8>>) -> Self {
        self.changed(|ring| ring.by_column.entry(column.as_ref().to_lowercase()).or_default().push(key.into().into()))
    }

    /// Gives the AAD prefix of the files that do not store theirs. A file that stores another is an error.
    pub fn aad_prefix(self, prefix: impl Into<Vec<u8>>) -> Self {
        self.changed(|ring| ring.aad_prefix = Some(prefix.into()))
    }

    /// Asks `callback` for the keys that are not here. It gives `None` for one that it does not have. Its error fails the
    /// scan, also under `skip_corrupt`, and the text of that error is shown.
    ///
    /// It is called from the scan's threads, and again each time that a footer is read, so let it cache what is slow to get.
    pub fn callback(
        self,
        callback: impl Fn(&KeyRequest<'_>) -> Result<Option<Vec<u8>>, CallbackError> + Send + Sync + 'static,
    ) -> Self {
        self.changed(|ring| ring.callback = Some(Arc::new(callback)))
    }

    fn changed(mut self, change: impl FnOnce(&mut Ring)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    pub(crate) fn given_aad_prefix(&self) -> Option<&[u8]> {
        self.0.aad_prefix.as_deref()
    }

    /// Shows `unlock` each key that could be meant, until it gives something.
    pub(crate) fn search<T>(
        &self,
        request: &KeyRequest<'_>,
        mut unlock: impl FnMut(&[u8]) -> Result<Option<T>>,
    ) -> Result<Search<T>> {
        let mut known: Vec<&Key> = self.0.by_id.get(request.metadata).into_iter().flatten().collect();
        match request.column.map(str::to_lowercase) {
            None => known.extend(&self.0.footer),
            Some(name) => {
                let ends = std::iter::once(name.len()).chain(name.rmatch_indices('.').map(|(dot, _)| dot));
                known.extend(ends.filter_map(|end| self.0.by_column.get(&name[..end])).flatten());
            }
        }
        let mut try_key = |key: &Key| check_length(key).and_then(|()| unlock(key));
        for key in &known {
            if let Some(unlocked) = try_key(key)? {
                return Ok(Search::Found(unlocked));
            }
        }
        Ok(match self.ask(request)? {
            Some(key) => try_key(&key)?.map_or(Search::Wrong, Search::Found),
            None if known.is_empty() => Search::Missing,
            None => Search::Wrong,
        })
    }

    fn ask(&self, request: &KeyRequest<'_>) -> Result<Option<Key>> {
        let Some(callback) = &self.0.callback else { return Ok(None) };
        let failed = |error| Error::new(ErrorKind::Io, format!("the key callback failed: {error}"));
        Ok(callback(request).map_err(failed)?.map(Key::from))
    }
}

fn check_length(key: &[u8]) -> Result<()> {
    if KEY_LENGTHS.contains(&key.len()) {
        return Ok(());
    }
    let message = format!("the key has {} bytes. Give one of 16, 24 or 32", key.len());
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keyring").finish_non_exhaustive()
    }
}

impl KeyRequest<'_> {
    /// What the file's writer stored to tell the key by: an id, the key wrapped in another, or nothing.
    pub fn metadata(&self) -> &[u8] {
        self.metadata
    }

    /// The file's path or URL, beside which some writers keep the wrapped keys.
    pub fn path(&self) -> &str {
        self.path
    }

    /// The column's dotted path in the file, or `None` for the footer's key.
    pub fn column(&self) -> Option<&str> {
        self.column
    }

    /// What to do about a key that is missing.
    pub(crate) fn how_to_give(&self) -> String {
        const LONGEST_ID: usize = 100;
        match (str::from_utf8(self.metadata), self.column) {
            (Ok(wrapped), _) if wrapped.contains("\"keyMaterialType\"") => {
                "The file keeps it wrapped: unwrap it in a key callback of Rust or Python, or give it in --key-file"
                    .into()
            }
            (Ok(id), _) if (1..=LONGEST_ID).contains(&id.len()) && !file::may_be_a_key(id) => {
                format!("Give it in --key-file, under the id {id:?}")
            }
            (_, Some(column)) => format!("Give it in --key-file, for the column {column:?}"),
            (_, None) => "Give it in --key-file, as \"footer\"".into(),
        }
    }
}

impl fmt::Debug for KeyRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyRequest").field("path", &self.path).field("column", &self.column).finish_non_exhaustive()
    }
}
