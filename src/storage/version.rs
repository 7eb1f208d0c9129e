//! What tells one content of a file from every other that it has had.

use std::fs::Metadata;
use std::time::UNIX_EPOCH;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Version<'a> {
    OnDisk(Stamp),
    InStore { size: u64, etag: Option<&'a str> },
}

/// A program can put the time of modification back, but not the time of change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamp {
    pub size: u64,
    /// Both count from 1970.
    pub modified_nanos: i64,
    pub changed_nanos: i64,
    pub inode: u64,
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        let modified_nanos = match metadata.modified().unwrap_or(UNIX_EPOCH).duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i64,
            Err(before) => (before.duration().as_nanos() as i64).wrapping_neg(),
        };
        #[cfg(unix)]
        let (changed_nanos, inode) = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec()), metadata.ino())
        };
        #[cfg(not(unix))]
        let (changed_nanos, inode) = (modified_nanos, 0);
        Self { size: metadata.len(), modified_nanos, changed_nanos, inode }
    }
}

impl Version<'_> {
    /// Whether an equal version proves an equal content. A weak tag promises only a like one.
    pub fn is_certain(&self) -> bool {
        match self {
            Self::OnDisk(_) => true,
            Self::InStore { etag, .. } => etag.is_some_and(|etag| !etag.is_empty() && !etag.starts_with("W/")),
        }
    }
}

impl PartialEq for Version<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::OnDisk(own), Self::OnDisk(other)) => own == other,
            // Listings and headers quote the same tag differently.
            (Self::InStore { size, etag }, Self::InStore { size: other_size, etag: other }) => {
                size == other_size && etag.map(|tag| tag.trim_matches('"')) == other.map(|tag| tag.trim_matches('"'))
            }
            _ => false,
        }
    }
}
