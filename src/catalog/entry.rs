//! One file of the table: its path's values, and what its footer or an index has shown.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::partitions::{PartitionValues, Partitions};
use crate::error::Result;
use crate::format::Footer;
use crate::index::Entry;
use crate::schema::{FileSchema, Resolver};
use crate::storage::Source;

#[derive(Clone)]
pub(crate) struct FileEntry {
    pub source: Arc<Source>,
    pub partition: PartitionValues,
    /// `None` until its footer or its entry in an index has been read.
    pub known: Option<Known>,
    /// A split's share of the row groups, in order.
    pub only: Option<Vec<usize>>,
}

#[derive(Clone)]
pub(crate) struct Known {
    /// With the table's names, once a [`Resolver`] has seen it.
    pub schema: Arc<FileSchema>,
    /// As the footer or the index has it.
    pub own_schema: Arc<FileSchema>,
    pub rows: u64,
    /// Empty unless it has been read and there was room to keep it.
    pub footer: OnceLock<Arc<dyn Footer>>,
    pub basis: Basis,
}

impl Known {
    pub fn new(schema: Arc<FileSchema>, rows: u64, basis: Basis) -> Self {
        Self { own_schema: schema.clone(), schema, rows, footer: OnceLock::new(), basis }
    }
}

/// Where a known schema is from.
#[derive(Clone)]
pub(crate) enum Basis {
    Footer,
    /// The footer, less the types of some columns that hold no value.
    Yielded,
    /// Its ids are then the index's, which mean nothing to the footer.
    Index(Entry),
}

/// Footers are kept up to a size. The others are read again when their turn comes, so that memory does not grow with
/// the files.
pub(crate) struct FooterBudget {
    most: usize,
    used: AtomicUsize,
}

impl FooterBudget {
    pub fn new(most: usize) -> Arc<Self> {
        Arc::new(Self { most, used: 0.into() })
    }

    pub fn offer(&self, footer: &Arc<dyn Footer>, to: &OnceLock<Arc<dyn Footer>>) {
        if self.used.fetch_add(footer.size(), Ordering::Relaxed) < self.most {
            to.get_or_init(|| footer.clone());
        }
    }
}

/// Files with equal layouts share their adapted filter and their conversions.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct FileLayout {
    schema_address: usize,
    keys: Vec<usize>,
}

impl FileEntry {
    pub fn new(source: Arc<Source>, partitions: &Partitions) -> Self {
        Self { partition: partitions.values_of(source.rooted()), source, known: None, only: None }
    }

    /// The files of one directory share their partition values.
    pub fn all(sources: Vec<Arc<Source>>, partitions: &Partitions) -> Vec<Self> {
        let mut files = Vec::<Self>::with_capacity(sources.len());
        for source in sources {
            files.push(match files.last() {
                Some(last) if partitions.keys.is_empty() || partitions.path_keys.are_alike(&last.source, &source) => {
                    Self { source, partition: last.partition.clone(), known: None, only: None }
                }
                _ => Self::new(source, partitions),
            });
        }
        files
    }

    /// Gives its columns the table's names.
    pub fn resolve(&mut self, resolver: &Resolver) -> Result<()> {
        if let Some(known) = &mut self.known {
            known.schema = resolver.resolve(&known.own_schema).map_err(|error| error.in_file(self.source.path()))?;
        }
        Ok(())
    }

    /// `None` if the path lacks the key.
    pub fn partition_value(&self, key: usize) -> Option<Option<&str>> {
        self.partition.iter().find(|(own, _)| *own == key).map(|(_, value)| value.as_deref())
    }

    /// `None` unless it has been read and kept.
    pub fn footer(&self) -> Option<&Arc<dyn Footer>> {
        self.known.as_ref()?.footer.get()
    }

    /// Of the row groups, if they are at hand and all of them count.
    pub fn row_counts(&self) -> Option<&[u64]> {
        let indexed = || self.indexed().map(|(entry, _)| entry.segment.row_counts(entry.file));
        self.footer().map(|footer| footer.row_counts()).or_else(indexed).filter(|_| self.only.is_none())
    }

    /// Its entry in an index, and its schema there.
    pub fn indexed(&self) -> Option<(&Entry, &Arc<FileSchema>)> {
        let known = self.known.as_ref()?;
        if let Basis::Index(entry) = &known.basis { Some((entry, &known.schema)) } else { None }
    }

    /// The keys that its path has.
    pub fn keys(&self) -> Vec<usize> {
        self.partition.iter().map(|(key, _)| *key).collect()
    }

    pub fn layout(&self, schema: &Arc<FileSchema>) -> FileLayout {
        FileLayout { schema_address: Arc::as_ptr(schema).addr(), keys: self.keys() }
    }
}
