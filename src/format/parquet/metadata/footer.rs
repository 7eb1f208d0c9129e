//! The footer. Only the wanted columns' chunks are kept, still encoded.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::chunk::Chunk;
use super::hints::{Conventions, Hints, text_pairs};
use super::leaf::{LeafType, int96_nanos};
use super::numbers::{file_metadata, row_group};
use super::physical::Physical;
use super::schema::Tree;
use crate::error::{Error, ErrorKind, Result};
use crate::format::intern::{Interner, RefinedSchemas};
use crate::format::parquet::encryption::{FileKeys, Unlocked};
use crate::format::parquet::thrift::{self, Reader, Shape};
use crate::format::tail::Settings;
use crate::format::{Lazy, Writer};
use crate::limits::Limits;
use crate::schema::{FileField, FileSchema};

#[derive(Default)]
pub(crate) struct Schemas {
    trees: Interner<Tree>,
    hinted: RefinedSchemas,
}

/// The order that a leaf's `min_value` and `max_value` are in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    Absent,
    OfType,
    Unknown,
}

pub(crate) struct ParquetFooter {
    pub tree: Arc<Tree>,
    pub conventions: Conventions,
    pub limits: Limits,
    pub writer: Writer,
    pub metadata: Box<[(String, String)]>,
    pub orders: Vec<Order>,
    pub schema: Arc<FileSchema>,
    pub row_counts: Vec<u64>,
    /// The wanted chunks, row group by row group, and where each ends.
    pub encoded_chunks: Bytes,
    pub chunk_ends: Vec<usize>,
    /// False if no chunk is encrypted or in another file, which spares parsing them to find out.
    pub may_be_barred: bool,
    encryption: Option<Box<Encryption>>,
}

struct Encryption {
    keys: FileKeys,
    /// For each leaf, once it is needed: its chunks, where they are encrypted.
    leaves: Vec<Lazy<Vec<Option<Unlocked>>>>,
}

#[derive(Default)]
struct Chunks {
    /// The footer's own total may be 0 though its row groups have rows, so only these count.
    row_counts: Vec<u64>,
    encoded: Vec<u8>,
    ends: Vec<usize>,
    may_be_barred: bool,
}

impl Chunks {
    fn check(&self, limits: &Limits) -> Result<()> {
        let numbers = self.ends.len() + self.row_counts.len();
        limits.check_parsed(numbers, 8, || numbers as u64 * 8)
    }

    fn add_row_group(&mut self, row_group: thrift::Value<'_, '_>, tree: &Tree, shape: &mut Shape) -> Result<()> {
        // With fewer columns than this, their chunks seldom look alike.
        const WIDE: usize = 32;
        let (mut wanted, mut column, mut rows) = (tree.leaves.iter().map(|leaf| leaf.column).peekable(), 0, None);
        row_group.fields(|id, value| match id {
            row_group::COLUMNS => value.items(|chunk| {
                let chunk = if tree.file_leaves < WIDE {
                    chunk.raw_with_ids(|id| self.may_be_barred |= Chunk::may_be_barred_by(id))
                } else {
                    self.may_be_barred = true;
                    chunk.raw_like(shape)
                };
                if wanted.next_if_eq(&column).is_some() {
                    self.encoded.extend_from_slice(chunk);
                    self.ends.push(self.encoded.len());
                }
                column += 1;
            }),
            row_group::NUM_ROWS => rows = value.unsigned(),
            _ => value.skip(),
        });
        let rows = rows.filter(|&rows| column == tree.file_leaves && rows < 1 << 40);
        self.row_counts.push(rows.ok_or_else(|| Error::corrupt("a row group does not match its schema"))?);
        Ok(())
    }
}

impl ParquetFooter {
    /// A footer that is stored in the clear, and perhaps signed, in the file at `path`.
    pub fn parse(bytes: &[u8], path: &str, settings: &Settings, schemas: &Schemas) -> Result<Self> {
        Self::parse_with(bytes, None, path, settings, schemas)
    }

    pub fn decrypt(stored: &[u8], path: &str, settings: &Settings, schemas: &Schemas) -> Result<Self> {
        let (keys, bytes) = FileKeys::of_encrypted_footer(stored, &settings.keys, path)?;
        Self::parse_with(&bytes, Some(keys), path, settings, schemas)
    }

    fn parse_with(
        bytes: &[u8],
        mut keys: Option<FileKeys>,
        path: &str,
        settings: &Settings,
        schemas: &Schemas,
    ) -> Result<Self> {
        let (mut algorithm, mut signing_key) = (None, &[][..]);
        let (mut tree, mut chunks, mut outcome) = (None, Chunks::default(), Ok(()));
        let [mut early_row_groups, mut key_values, mut created_by, mut orders]: [&[u8]; 4] = Default::default();
        let (mut shape, mut total) = (Shape::default(), None);
        let mut add = |row_group: thrift::Value<'_, '_>, tree: &Tree| match outcome {
            Ok(()) => {
                outcome =
                    chunks.add_row_group(row_group, tree, &mut shape).and_then(|()| chunks.check(&settings.limits))
            }
            Err(_) => row_group.skip(),
        };
        let mut footer = Reader::new(bytes);
        footer.fields(|id, value| match (id, &tree) {
            (file_metadata::SCHEMA, None) => {
                let raw = value.raw();
                tree = Some(schemas.trees.get(raw, || Tree::parse(raw, &settings.wanted, &settings.limits)));
            }
            (file_metadata::NUM_ROWS, _) => total = value.unsigned(),
            (file_metadata::ROW_GROUPS, Some(Ok(tree))) => value.items(|row_group| add(row_group, tree)),
            (file_metadata::ROW_GROUPS, _) => early_row_groups = value.raw(),
            (file_metadata::KEY_VALUE_METADATA, _) => key_values = value.raw(),
            (file_metadata::CREATED_BY, _) => created_by = value.bytes().unwrap_or_default(),
            (file_metadata::COLUMN_ORDERS, _) => orders = value.raw(),
            (file_metadata::ENCRYPTION_ALGORITHM, _) => algorithm = Some(value.raw()),
            (file_metadata::FOOTER_SIGNING_KEY_METADATA, _) => signing_key = value.bytes().unwrap_or_default(),
            _ => value.skip(),
        });
        let ends_early = footer.finish("its footer")? < bytes.len();
        if let (None, Some(algorithm)) = (&keys, algorithm) {
            keys = Some(FileKeys::of_signed_footer(bytes, algorithm, signing_key, &settings.keys, path)?);
        }
        let tree = tree.ok_or_else(|| Error::corrupt("its footer has no schema"))??;
        thrift::items(early_row_groups, |row_group| add(row_group, &tree));
        outcome?;
        // Damage that hides row groups leaves a footer that still parses. Neither sign proves it alone: some totals are
        // wrong, and a signature may follow the footer.
        let rows = chunks.row_counts.iter().fold(0, |sum: u64, &rows| sum.saturating_add(rows));
        if total.is_none_or(|total| total > rows) && (ends_early || rows == 0) {
            return Err(Error::corrupt("its footer lacks some of its row groups"));
        }
        chunks.encoded.shrink_to_fit();
        chunks.ends.shrink_to_fit();
        let writer = Writer::of_created_by(created_by);
        let hints = Hints::parse(key_values, &writer);
        let mut footer = Self {
            orders: parse_orders(orders, &tree),
            encryption: keys.map(|keys| {
                Box::new(Encryption { keys, leaves: tree.leaves.iter().map(|_| OnceLock::new()).collect() })
            }),
            tree,
            conventions: hints.conventions.clone(),
            limits: settings.limits,
            writer,
            metadata: if settings.keeps_metadata { text_pairs(key_values) } else { Box::default() },
            schema: Arc::default(),
            row_counts: chunks.row_counts,
            encoded_chunks: chunks.encoded.into(),
            chunk_ends: chunks.ends,
            may_be_barred: chunks.may_be_barred,
        };
        footer.schema = footer.hinted_schema(&hints, schemas)?;
        Ok(footer)
    }

    fn hinted_schema(&self, hints: &Hints<'_>, schemas: &Schemas) -> Result<Arc<FileSchema>> {
        let far: Vec<usize> = (0..self.tree.leaves.len()).filter(|&leaf| self.shows_far_int96(leaf)).collect();
        let numbers = [Arc::as_ptr(&self.tree).addr(), far.len()].into_iter().chain(far.iter().copied());
        let mut key: Vec<u8> = numbers.flat_map(usize::to_le_bytes).collect();
        hints.add_to_key(&mut key);
        schemas.hinted.get(&key, &self.tree.schema, || {
            let is_far = |field: &FileField| far.contains(&self.tree.nodes[field.id].leaves.start);
            let mut schema = self.tree.schema.with_units(self.conventions.spark, is_far);
            hints.apply(&self.tree, &mut schema.fields);
            schema
        })
    }

    /// INT96 bounds are in no useful order, but they are values that the column holds.
    fn shows_far_int96(&self, leaf: usize) -> bool {
        let is_far = |bytes: &[u8]| {
            bytes.try_into().is_ok_and(|bytes| i64::try_from(int96_nanos(bytes, self.conventions.spark)).is_err())
        };
        self.tree.leaves[leaf].physical == Physical::Int96
            && (0..self.row_counts.len()).map(|row_group| self.chunk(row_group, leaf).statistics).any(|statistics| {
                statistics.bounds.into_iter().chain(statistics.deprecated_bounds).flatten().any(is_far)
            })
    }

    /// Of one that no key opens, nothing is known.
    pub fn chunk(&self, row_group: usize, leaf: usize) -> Chunk<'_> {
        if self.encryption.is_none() {
            return self.stored_chunk(row_group, leaf);
        }
        self.unlocked_chunk(row_group, leaf).unwrap_or_else(|_| self.stored_chunk(row_group, leaf).without_key())
    }

    /// Fails if its pages cannot be read.
    pub fn readable_chunk(&self, row_group: usize, leaf: usize) -> Result<Chunk<'_>> {
        let chunk = self.unlocked_chunk(row_group, leaf)?;
        chunk.check_readable().map(|()| chunk)
    }

    fn unlocked_chunk(&self, row_group: usize, leaf: usize) -> Result<Chunk<'_>> {
        let chunk = self.stored_chunk(row_group, leaf);
        let Some(Encryption { keys, leaves }) = self.encryption.as_deref() else { return Ok(chunk) };
        let chunks = match leaves[leaf].get() {
            Some(known) => known,
            None => match self.unlock(keys, leaf) {
                // The callback may do better next time.
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                outcome => leaves[leaf].get_or_init(|| outcome),
            },
        };
        Ok(match &chunks.as_ref().map_err(Error::clone)?[row_group] {
            Some(unlocked) => chunk.with_key(unlocked),
            None => chunk,
        })
    }

    fn unlock(&self, keys: &FileKeys, leaf: usize) -> Result<Vec<Option<Unlocked>>> {
        let mut chunks: Vec<Option<Unlocked>> = Vec::with_capacity(self.row_counts.len());
        for row_group in 0..self.row_counts.len() {
            let (chunk, place) = (self.stored_chunk(row_group, leaf), (row_group, self.tree.leaves[leaf].column));
            let before = chunks.last().and_then(Option::as_ref);
            let unlock = || keys.unlock(place, chunk.crypto.unwrap_or_default(), chunk.encrypted_metadata, before);
            let unlocked = (chunk.is_encrypted() || keys.covers_all_columns()).then(unlock).transpose()?;
            chunks.push(unlocked);
        }
        Ok(chunks)
    }

    /// About what its columns take once they are unlocked.
    pub fn unlocked_size(&self) -> usize {
        const CIPHER_BYTES: usize = 1500;
        let of_chunks = self.encoded_chunks.len() + self.chunk_ends.len() * size_of::<Unlocked>();
        self.encryption.as_ref().map_or(0, |own| of_chunks + own.leaves.len() * CIPHER_BYTES)
    }

    fn stored_chunk(&self, row_group: usize, leaf: usize) -> Chunk<'_> {
        let index = row_group * self.tree.leaves.len() + leaf;
        let start = index.checked_sub(1).map_or(0, |before| self.chunk_ends[before]);
        Chunk::parse(&self.encoded_chunks[start..self.chunk_ends[index]])
    }

    pub fn leaf_type(&self, leaf: usize, field: &FileField) -> LeafType {
        LeafType::new(&self.tree.leaves[leaf], &field.kind, &self.conventions)
    }
}

fn parse_orders(raw: &[u8], tree: &Tree) -> Vec<Order> {
    const TYPE_DEFINED: i16 = 1;
    const IEEE_754_TOTAL: i16 = 2;
    let (mut orders, mut column) = (Vec::with_capacity(tree.leaves.len()), 0);
    thrift::items(raw, |order| {
        let known = matches!(order.variant(), Some(TYPE_DEFINED | IEEE_754_TOTAL));
        if let Some(leaf) = tree.leaves.get(orders.len()).filter(|leaf| leaf.column == column) {
            orders.push(if known && leaf.has_known_order { Order::OfType } else { Order::Unknown });
        }
        column += 1;
    });
    if column == tree.file_leaves { orders } else { vec![Order::Absent; tree.leaves.len()] }
}
