//! A source as it is stored in a split. Other releases read this, so fields are only ever added.

use std::fmt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// One version of one file. It holds no credentials.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedSource {
    pub(super) path: String,
    pub(super) named_directly: bool,
    pub(super) location: SavedLocation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SavedLocation {
    Local {
        file: SavedPath,
        version: Option<FileVersion>,
    },
    Memory {
        size: u64,
        tail_crc32: u32,
    },
    Remote {
        url: String,
        version: Option<ObjectVersion>,
        /// Whether the URL is of no use without its `credentials`.
        is_signed: bool,
        /// Kept only for a split that stays in its process.
        #[serde(skip)]
        credentials: UrlCredentials,
    },
}

impl SavedLocation {
    /// The tail holds the footer, which tells files apart without a pass over all their bytes.
    pub fn memory(bytes: &Bytes) -> Self {
        let tail = &bytes[bytes.len().saturating_sub(64 << 10)..];
        Self::Memory { size: bytes.len() as u64, tail_crc32: crc32fast::hash(tail) }
    }
}

/// What every machine that mounts a file agrees on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FileVersion {
    pub size: u64,
    /// Since 1970.
    pub modified_nanos: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ObjectVersion {
    pub size: u64,
    pub etag: Option<String>,
    /// Since 1970. It tells versions apart where there is no tag.
    pub modified_seconds: Option<i64>,
}

/// The parts of a URL that are never shown or stored.
#[derive(Clone, Default, PartialEq)]
pub(super) struct UrlCredentials {
    /// With its password.
    pub user: Option<String>,
    pub query: Option<String>,
}

impl UrlCredentials {
    pub fn is_empty(&self) -> bool {
        self.user.is_none() && self.query.is_none()
    }
}

impl fmt::Debug for UrlCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("UrlCredentials")
    }
}

/// An absolute path, as bytes where it is not UTF-8.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum SavedPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl SavedPath {
    pub fn new(path: &Path) -> Self {
        path.to_str()
            .map_or_else(|| Self::Bytes(path.as_os_str().as_encoded_bytes().into()), |text| Self::Text(text.into()))
    }

    pub fn to_path(&self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            #[cfg(unix)]
            Self::Bytes(bytes) => <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into(),
            #[cfg(not(unix))]
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned().into(),
        }
    }
}
