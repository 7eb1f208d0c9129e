//! A stored segment. Its files and schemas are read at once, and a column's summaries and filters when they are asked for.

use std::collections::hash_map;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow::array::RecordBatch;
use foldhash::HashMap;
use futures::future::{try_join, try_join_all};

use super::columns::{Columns, columns_batch};
use super::draft::{ColumnFacts, Draft, FileFacts};
use super::files::{Content, Files, FilesBuilder};
use super::ipc::{self, Extent, invalid};
use super::manifest::{SegmentInfo, Table};
use super::members::{Block, Fingerprints, Search, block_batch, fingerprint};
use super::summaries::{Summaries, SummariesBuilder};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::predicate::Summary;
use crate::runtime::{catching_panics, check_cancelled, lock};
use crate::schema::{FileField, FileSchema, Wanted};
use crate::storage::{Folder, IoCounters, Version};

pub(crate) struct Segment {
    reader: Reader,
    files: Files,
    columns: Columns,
    schemas: Vec<Option<Arc<FileSchema>>>,
    loaded: Mutex<HashMap<usize, Arc<LazyColumn>>>,
}

/// The first to ask for it reads it, and the others wait.
type LazyColumn = futures::lock::Mutex<Option<Result<Arc<IndexedColumn>>>>;

struct Reader {
    home: Arc<Folder>,
    info: SegmentInfo,
    limits: Limits,
}

/// One file of a segment.
#[derive(Clone)]
pub(crate) struct Entry {
    pub segment: Arc<Segment>,
    pub file: usize,
}

/// What a segment has of one field in one type. Each of its rows is a row group.
pub(crate) struct IndexedColumn {
    summaries: Summaries,
    blocks: Vec<Block>,
}

impl Reader {
    async fn bytes(&self, table: Table, range: Range<u64>, io: &Arc<IoCounters>) -> Result<bytes::Bytes> {
        self.home.read(&table.file_name(&self.info.name), range, io).await.map_err(|error| match error.kind() {
            ErrorKind::Changed | ErrorKind::Corrupt => Error::corrupt("a part is missing, or has been replaced"),
            _ => error,
        })
    }

    /// `like` is any batch of that table.
    async fn batch(&self, table: Table, at: Extent, like: RecordBatch, io: &Arc<IoCounters>) -> Result<RecordBatch> {
        self.limits.check_footer(at.length)?;
        let bytes = self.bytes(table, at.range(), io).await?;
        // Arrow's reader trusts some of a batch's lengths.
        catching_panics(async { ipc::decode(bytes, &at, like.schema()) }).await.map_err(|error| match error.kind() {
            ErrorKind::Internal => invalid(),
            _ => error,
        })
    }
}

impl Segment {
    pub async fn open(
        home: Arc<Folder>,
        info: SegmentInfo,
        wanted: &Wanted,
        limits: Limits,
        io: &Arc<IoCounters>,
    ) -> Result<Arc<Self>> {
        let reader = Reader { home, info, limits };
        let (files, columns) = try_join(
            reader.batch(Table::Files, reader.info.files, FilesBuilder::default().finish(), io),
            reader.batch(Table::Columns, reader.info.columns, columns_batch(&[]), io),
        )
        .await?;
        let files = Files::new(&files);
        // For each schema, whether its columns are unnamed. They are numbered as their files come.
        let mut unnamed = Vec::new();
        for file in 0..files.len() {
            if files.schema(file) == Some(unnamed.len()) {
                unnamed.push(files.has_unnamed_columns(file));
            }
        }
        let (columns, fields) = Columns::new(columns, unnamed.len(), wanted, limits)?;
        let schema = |(fields, unnamed): (Option<_>, _)| Some(Arc::new(FileSchema { fields: fields?, unnamed }));
        let schemas = fields.into_iter().zip(unnamed).map(schema).collect();
        Ok(Arc::new(Self { reader, files, columns, schemas, loaded: Mutex::default() }))
    }

    pub fn info(&self) -> &SegmentInfo {
        &self.reader.info
    }

    pub fn home(&self) -> &Folder {
        &self.reader.home
    }

    /// With those that have been dropped.
    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    pub fn live_files(&self) -> impl Iterator<Item = usize> {
        let mut dropped = self.info().dropped.iter().peekable();
        (0..self.files.len()).filter(move |file| {
            while dropped.next_if(|range| range.end <= *file).is_some() {}
            !dropped.peek().is_some_and(|range| range.contains(file))
        })
    }

    pub fn name(&self, file: usize) -> &str {
        self.files.name(file)
    }

    pub fn version(&self, file: usize) -> Version<'_> {
        self.files.version(file)
    }

    pub fn content(&self, file: usize) -> Content {
        match self.files.content(file) {
            Content::Table if self.schema(file).is_none() => Content::Unread,
            content => content,
        }
    }

    /// Its ids mean something only to this segment.
    pub fn schema(&self, file: usize) -> Option<&Arc<FileSchema>> {
        self.schemas.get(self.files.schema(file)?)?.as_ref()
    }

    pub fn row_counts(&self, file: usize) -> &[u64] {
        self.files.row_counts(file)
    }

    pub fn rows(&self, file: usize) -> u64 {
        self.row_counts(file).iter().fold(0, |sum, &rows| sum.saturating_add(rows))
    }

    /// `field` is from one of its schemas. `None` if nothing is known of it, or if it is now read as another type.
    pub async fn column(&self, field: &FileField, io: &Arc<IoCounters>) -> Result<Option<Arc<IndexedColumn>>> {
        let extent = self.columns.summaries(field.id).filter(|_| *self.columns.kind(field.id) == field.kind);
        let Some(extent) = extent else { return Ok(None) };
        let cell = lock(&self.loaded).entry(field.id).or_default().clone();
        let mut loaded = cell.lock().await;
        if loaded.is_none() {
            let batch = self.reader.batch(Table::Summaries, extent, SummariesBuilder::default().finish(), io).await;
            let blocks = self.columns.blocks(field.id);
            *loaded = Some(batch.map(|batch| Arc::new(IndexedColumn { summaries: Summaries::new(&batch), blocks })));
        }
        loaded.clone().transpose()
    }

    /// Each of `hashes` with each row whose filter has it, sorted.
    pub async fn look_up(
        &self,
        column: &IndexedColumn,
        mut hashes: Vec<u64>,
        io: &Arc<IoCounters>,
    ) -> Result<Vec<(u64, usize)>> {
        hashes.sort_unstable();
        hashes.dedup();
        let hashes = &hashes;
        let in_filters_of = |(bits, rows): (u8, Vec<usize>)| async move {
            let (wanted, mut found): (Vec<_>, _) =
                (hashes.iter().map(|&hash| fingerprint(hash, bits)).collect(), vec![]);
            let search = Search { wanted: Some(&wanted), filters: rows.len() as u64 };
            let note = |value, filter: usize| {
                let alike = wanted.partition_point(|&own| own < value)..wanted.partition_point(|&own| own <= value);
                found.extend(hashes[alike].iter().map(|&hash| (hash, rows[filter])));
            };
            self.search(column, bits, search, note, io).await.map(|()| found)
        };
        let mut found = try_join_all(column.summaries.filtered_rows().into_iter().map(in_filters_of)).await?.concat();
        found.sort_unstable();
        Ok(found)
    }

    async fn search(
        &self,
        column: &IndexedColumn,
        bits: u8,
        search: Search<'_>,
        mut found: impl FnMut(u64, usize),
        io: &Arc<IoCounters>,
    ) -> Result<()> {
        const BLOCKS_AT_ONCE: usize = 64;
        let blocks: Vec<_> = column.blocks.iter().filter(|block| block.bits == bits).collect();
        let may_find = |&at: &usize| search.may_find(blocks[at].first, blocks.get(at + 1).map(|next| next.first));
        let extents: Vec<_> = (0..blocks.len()).filter(may_find).map(|at| blocks[at].extent).collect();
        // No block can be made to count many times.
        if !extents.is_sorted_by(|a, b| a.range().end <= b.offset) {
            return Err(invalid());
        }
        for extents in extents.chunks(BLOCKS_AT_ONCE) {
            check_cancelled()?;
            self.reader.limits.check_footer(extents.iter().fold(0, |sum, at| at.length.saturating_add(sum)))?;
            let blocks = extents.iter().map(|&at| self.reader.batch(Table::Members, at, block_batch(&[]), io));
            try_join_all(blocks).await?.iter().for_each(|block| search.visit(block, &mut found));
        }
        Ok(())
    }

    /// Reads all of it, and fails if any byte is not as it was written.
    pub async fn check(&self, io: &Arc<IoCounters>) -> Result<()> {
        const AT_A_TIME: u64 = 16 << 20;
        for (&table, whole) in &self.info().tables {
            let mut checksum = crc32fast::Hasher::new();
            for start in (0..whole.length).step_by(AT_A_TIME as usize) {
                check_cancelled()?;
                checksum.update(&self.reader.bytes(table, start..whole.length.min(start + AT_A_TIME), io).await?);
            }
            whole.check(checksum.finalize())?;
        }
        Ok(())
    }

    /// Adds some of its `files` to a draft. It must have been opened for all columns.
    pub async fn copy_to(&self, draft: &mut Draft, files: &[usize], io: &Arc<IoCounters>) -> Result<()> {
        let mut columns = HashMap::default();
        for &file in files {
            check_cancelled()?;
            let (schema, row_counts) = (self.schema(file), self.row_counts(file));
            let (mut fields, mut facts) = (Vec::new(), Vec::new());
            schema.iter().flat_map(|schema| &schema.fields).for_each(|top| top.walk(&mut |field| fields.push(field)));
            for field in fields {
                let column = match columns.entry(field.id) {
                    hash_map::Entry::Occupied(known) => known.into_mut(),
                    hash_map::Entry::Vacant(unknown) => unknown.insert(self.whole_column(field, io).await?),
                };
                let of_file = |(column, filters): &mut (Arc<IndexedColumn>, HashMap<usize, Fingerprints>)| {
                    let rows = column.rows_of(file, row_counts.len())?;
                    let summaries = rows.clone().zip(row_counts).map(|(row, &count)| column.summary(row, count));
                    let filters = rows.map(|row| filters.remove(&row).unwrap_or_default()).collect();
                    Some(ColumnFacts { summaries: summaries.collect(), filters })
                };
                facts.push(column.as_mut().and_then(of_file).unwrap_or_default());
            }
            let (content, schema, row_counts) = (self.content(file), schema.cloned(), row_counts.to_vec());
            draft.add(self.name(file), self.version(file), FileFacts { content, schema, row_counts, columns: facts });
        }
        Ok(())
    }

    /// With its filters, by row.
    async fn whole_column(
        &self,
        field: &FileField,
        io: &Arc<IoCounters>,
    ) -> Result<Option<(Arc<IndexedColumn>, HashMap<usize, Fingerprints>)>> {
        let Some(column) = self.column(field, io).await? else { return Ok(None) };
        let mut by_row = HashMap::default();
        for (bits, rows) in column.summaries.filtered_rows() {
            let (mut values, search) =
                (vec![Vec::new(); rows.len()], Search { wanted: None, filters: rows.len() as u64 });
            self.search(&column, bits, search, |value, filter| values[filter].push(value), io).await?;
            for (row, values) in rows.into_iter().zip(values) {
                by_row.insert(row, Fingerprints::restored(bits, values).ok_or_else(invalid)?);
            }
        }
        Ok(Some((column, by_row)))
    }
}

impl IndexedColumn {
    /// Those of a file with so many `row_groups`, if it has any here.
    pub fn rows_of(&self, file: usize, row_groups: usize) -> Option<Range<usize>> {
        self.summaries.rows_of(file, row_groups)
    }

    /// Of a row group with so many `rows`.
    pub fn summary(&self, row: usize, rows: u64) -> Summary {
        self.summaries.summary(row, rows)
    }

    pub fn has_filters(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn has_filter(&self, row: usize) -> bool {
        self.summaries.has_filter(row)
    }
}
