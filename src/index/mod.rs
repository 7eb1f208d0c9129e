//! What a table's footers say, stored beside it. `docs/index.md` describes the files.
//!
//! A [`manifest`] names the [`segment`]s, each of which has the [`files`], [`columns`], [`summaries`] and [`members`] of
//! some of the table's files. A segment is made from a [`draft`], and never changes. [`find`] ties indexes to a scan's paths.

mod columns;
mod draft;
mod files;
mod find;
mod ipc;
mod manifest;
mod members;
mod rice;
mod saved_type;
mod segment;
mod stored;
mod summaries;

pub(crate) use draft::{ColumnFacts, Draft, FileFacts};
pub(crate) use files::Content;
pub(crate) use find::{Indexes, list_with_indexes};
pub(crate) use manifest::{MANIFEST, Manifest, SegmentInfo, new_name, segment_of, temporary_name};
pub(crate) use members::{Fingerprints, hash_of};
pub(crate) use segment::{Entry, IndexedColumn, Segment};
pub(crate) use stored::{Cursor, StoredIndex, warn_of_unusable};
