//! A segment's table of files: their names, versions, schemas and row counts.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayBuilder, AsArray, BooleanArray, BooleanBuilder, Int64Array, Int64Builder, ListArray, ListBuilder,
    RecordBatch, StringArray, StringBuilder, UInt32Array, UInt32Builder, UInt64Array, UInt64Builder,
};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::UInt64Type;

use super::ipc::{batch, items_of};
use crate::storage::{Stamp, Version};

/// What a file turned out to be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Table,
    Empty,
    Foreign,
    /// Only its name and version are stored, so scans open it.
    Unread,
}

const CONTENTS: [(Content, &str); 4] =
    [(Content::Table, "table"), (Content::Empty, "empty"), (Content::Foreign, "foreign"), (Content::Unread, "unread")];

pub(super) struct FileRow<'a> {
    pub name: &'a str,
    pub version: Version<'a>,
    pub content: Content,
    /// Among the segment's.
    pub schema: Option<u32>,
    pub has_unnamed_columns: bool,
    pub row_counts: &'a [u64],
}

#[derive(Default)]
pub(super) struct FilesBuilder {
    path: StringBuilder,
    content: StringBuilder,
    size: UInt64Builder,
    modified: Int64Builder,
    changed: Int64Builder,
    inode: UInt64Builder,
    etag: StringBuilder,
    schema: UInt32Builder,
    unnamed: BooleanBuilder,
    row_counts: ListBuilder<UInt64Builder>,
}

impl FilesBuilder {
    pub fn len(&self) -> usize {
        self.path.len()
    }

    pub fn push(&mut self, file: &FileRow<'_>) {
        let (size, stamp, etag) = match file.version {
            Version::OnDisk(stamp) => (stamp.size, Some(stamp), None),
            Version::InStore { size, etag } => (size, None, etag),
        };
        self.path.append_value(file.name);
        self.content.append_option(CONTENTS.iter().find(|(content, _)| *content == file.content).map(|(_, name)| name));
        self.size.append_value(size);
        self.modified.append_option(stamp.map(|stamp| stamp.modified_nanos));
        self.changed.append_option(stamp.map(|stamp| stamp.changed_nanos));
        self.inode.append_option(stamp.map(|stamp| stamp.inode));
        self.etag.append_option(etag);
        self.schema.append_option(file.schema);
        self.unnamed.append_value(file.has_unnamed_columns);
        self.row_counts.values().append_slice(file.row_counts);
        self.row_counts.append(true);
    }

    pub fn finish(mut self) -> RecordBatch {
        batch([
            ("path", Arc::new(self.path.finish())),
            ("content", Arc::new(self.content.finish())),
            ("size", Arc::new(self.size.finish())),
            ("modified_nanos", Arc::new(self.modified.finish())),
            ("changed_nanos", Arc::new(self.changed.finish())),
            ("inode", Arc::new(self.inode.finish())),
            ("etag", Arc::new(self.etag.finish())),
            ("schema", Arc::new(self.schema.finish())),
            ("unnamed_columns", Arc::new(self.unnamed.finish())),
            ("row_counts", Arc::new(self.row_counts.finish())),
        ])
    }
}

pub(super) struct Files {
    path: StringArray,
    content: StringArray,
    size: UInt64Array,
    modified: Int64Array,
    changed: Int64Array,
    inode: UInt64Array,
    etag: StringArray,
    schema: UInt32Array,
    unnamed: BooleanArray,
    row_groups: ListArray,
    row_counts: ScalarBuffer<u64>,
}

impl Files {
    pub fn new(batch: &RecordBatch) -> Self {
        let row_groups = batch["row_counts"].as_list().clone();
        Self {
            path: batch["path"].as_string().clone(),
            content: batch["content"].as_string().clone(),
            size: batch["size"].as_primitive().clone(),
            modified: batch["modified_nanos"].as_primitive().clone(),
            changed: batch["changed_nanos"].as_primitive().clone(),
            inode: batch["inode"].as_primitive().clone(),
            etag: batch["etag"].as_string().clone(),
            schema: batch["schema"].as_primitive().clone(),
            unnamed: batch["unnamed_columns"].as_boolean().clone(),
            row_counts: row_groups.values().as_primitive::<UInt64Type>().values().clone(),
            row_groups,
        }
    }

    pub fn len(&self) -> usize {
        self.path.len()
    }

    pub fn name(&self, file: usize) -> &str {
        self.path.value(file)
    }

    pub fn content(&self, file: usize) -> Content {
        let known = CONTENTS.iter().find(|(_, name)| *name == self.content.value(file));
        known.map_or(Content::Unread, |(content, _)| *content)
    }

    pub fn version(&self, file: usize) -> Version<'_> {
        let size = self.size.value(file);
        if self.inode.is_null(file) {
            return Version::InStore { size, etag: self.etag.is_valid(file).then(|| self.etag.value(file)) };
        }
        let (modified_nanos, changed_nanos) = (self.modified.value(file), self.changed.value(file));
        Version::OnDisk(Stamp { size, modified_nanos, changed_nanos, inode: self.inode.value(file) })
    }

    pub fn schema(&self, file: usize) -> Option<usize> {
        self.schema.is_valid(file).then(|| self.schema.value(file) as usize)
    }

    pub fn has_unnamed_columns(&self, file: usize) -> bool {
        self.unnamed.value(file)
    }

    pub fn row_counts(&self, file: usize) -> &[u64] {
        &self.row_counts[items_of(&self.row_groups, file)]
    }
}
