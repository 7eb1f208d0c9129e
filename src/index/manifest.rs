//! The one file of an index that is ever replaced. It says which segments count.
//!
//! Later releases must read it, so a field may be added, with a default, but never changed.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::ipc::Extent;
use crate::error::{Error, ErrorKind, Result};
use crate::format::rules_of_trust;
use crate::limits::Limits;
use crate::storage::{Folder, IoCounters};

pub(crate) const MANIFEST: &str = "unionscan-index.jsonl";
const VERSION: u32 = 1;
const NAME_START: &str = "unionscan-";
const NAME_DIGITS: usize = 16;

/// The first line, which is about the second.
#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    #[serde(default)]
    crc32: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub rules_of_trust: u32,
    /// The identity of the table's folder, unless the index is in its usual place there.
    pub table: Option<String>,
    /// How the table was listed.
    pub raw_files: bool,
    /// Those that have membership filters, as they were asked for.
    pub columns: Vec<String>,
    pub segments: Vec<SegmentInfo>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SegmentInfo {
    pub name: String,
    /// The numbers of its files that no longer count.
    pub dropped: Vec<Range<usize>>,
    /// Each as a whole.
    pub(super) tables: BTreeMap<Table, Extent>,
    /// The only batches of these two tables.
    pub(super) files: Extent,
    pub(super) columns: Extent,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Table {
    Files,
    Columns,
    Summaries,
    Members,
}

impl Table {
    pub fn file_name(self, segment: &str) -> String {
        let table = match self {
            Self::Files => "files",
            Self::Columns => "columns",
            Self::Summaries => "summaries",
            Self::Members => "members",
        };
        format!("{segment}.{table}.arrow")
    }
}

/// For a segment. No other build, on any machine, comes up with the same.
pub(crate) fn new_name() -> String {
    format!("{NAME_START}{:0NAME_DIGITS$x}", RandomState::new().hash_one((SystemTime::now(), std::process::id())))
}

/// For a manifest while it is being written.
pub(crate) fn temporary_name(name: &str) -> String {
    format!("{name}.partial")
}

fn is_name(text: &str) -> bool {
    let digits = text.strip_prefix(NAME_START).filter(|digits| digits.len() == NAME_DIGITS);
    digits.is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// The name that a file of a build starts with. `None` for the manifest, and for anybody else's file.
pub(crate) fn segment_of(file_name: &str) -> Option<&str> {
    file_name.split_once('.').map(|(name, _)| name).filter(|name| is_name(name))
}

impl SegmentInfo {
    pub fn without(&self, dropped: Vec<Range<usize>>) -> Self {
        Self { dropped, ..self.clone() }
    }

    pub fn bytes(&self) -> u64 {
        self.tables.values().fold(0, |sum, table| sum.saturating_add(table.length))
    }

    /// About the memory that a draft of it takes, where a fingerprint has three times its stored size.
    pub fn draft_bytes(&self) -> u64 {
        let members = self.tables.get(&Table::Members).map_or(0, |table| table.length);
        self.bytes().saturating_add(members.saturating_mul(2))
    }
}

impl Manifest {
    /// `None` if `home` has none.
    pub async fn read(home: &Folder, limits: Limits, io: &Arc<IoCounters>) -> Result<Option<Self>> {
        let bytes = home.read_whole(MANIFEST, |length| limits.check_footer(length), io).await?;
        bytes.map(|bytes| Self::parse(&bytes, limits)).transpose()
    }

    fn parse(bytes: &[u8], limits: Limits) -> Result<Self> {
        let invalid = || Error::corrupt("its manifest is not valid");
        let text = str::from_utf8(bytes).map_err(|_| invalid())?;
        let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty());
        let header: Header = serde_json::from_str(lines.next().unwrap_or_default()).map_err(|_| invalid())?;
        if header.version > VERSION {
            return Err(Error::new(ErrorKind::Unsupported, "it was made by a later release of unionscan"));
        }
        let body = lines.next().filter(|body| crc32fast::hash(body.as_bytes()) == header.crc32);
        let body = body.ok_or_else(|| Error::corrupt("its manifest does not match its checksum"))?;
        let manifest: Self = serde_json::from_str(body).map_err(|_| invalid())?;
        let mut names = BTreeSet::new();
        if !manifest.segments.iter().all(|segment| is_name(&segment.name) && names.insert(&segment.name)) {
            return Err(invalid());
        }
        // Every scan holds these at once.
        let heads = manifest.segments.iter().flat_map(|segment| [segment.files.length, segment.columns.length]);
        limits.check_footer(heads.fold(0, u64::saturating_add))?;
        Ok(manifest)
    }

    pub fn to_bytes(&self) -> Bytes {
        const PLAIN: &str = "a manifest has only strings, numbers and lists";
        let body = serde_json::to_string(self).expect(PLAIN);
        let header = Header { version: VERSION, crc32: crc32fast::hash(body.as_bytes()) };
        format!("{}\n{body}\n", serde_json::to_string(&header).expect(PLAIN)).into()
    }

    pub fn check_rules(&self) -> Result<()> {
        if self.rules_of_trust == rules_of_trust() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Unsupported, "it was made by a release that believes other statistics"))
    }
}
