//! One file of the table: its path's values, and what its footer has shown.

use std::sync::Arc;

use super::partitions::{PartitionValues, Partitions};
use crate::format::Footer;
use crate::schema::FileSchema;
use crate::storage::Source;

#[derive(Clone)]
pub(crate) struct FileEntry {
    pub source: Arc<Source>,
    pub partition: PartitionValues,
    /// `None` until the footer has been read.
    pub known: Option<Known>,
    /// A split's share of the row groups, in order.
    pub only: Option<Vec<usize>>,
}

#[derive(Clone)]
pub(crate) struct Known {
    pub schema: Arc<FileSchema>,
    pub rows: u64,
    pub footer: Option<Arc<dyn Footer>>,
}

/// Files with equal layouts share their adapted filter and their conversions.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct FileLayout {
    schema_address: usize,
    keys: Vec<usize>,
}

impl FileEntry {
    pub fn new(source: Arc<Source>, partitions: &Partitions) -> Self {
        Self { partition: partitions.values_of(&source), source, known: None, only: None }
    }

    /// `None` if the path lacks the key.
    pub fn partition_value(&self, key: usize) -> Option<Option<&str>> {
        self.partition.iter().find(|(own, _)| *own == key).map(|(_, value)| value.as_deref())
    }

    /// `None` unless it has been read and kept.
    pub fn footer(&self) -> Option<&Arc<dyn Footer>> {
        self.known.as_ref()?.footer.as_ref()
    }

    /// The keys that its path has.
    pub fn keys(&self) -> Vec<usize> {
        self.partition.iter().map(|(key, _)| *key).collect()
    }

    pub fn layout(&self, schema: &Arc<FileSchema>) -> FileLayout {
        FileLayout { schema_address: Arc::as_ptr(schema).addr(), keys: self.keys() }
    }
}
