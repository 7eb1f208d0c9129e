//! Deciding from the table's index which row groups of a file are worth its footer.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use futures::future::join_all;

use super::indexed_path::{IndexedPath, indexed_column};
use super::lookups::{Holders, address_of};
use super::mapping::{Input, Mapping, Supply};
use super::query::Query;
use crate::catalog::FileEntry;
use crate::error::Result;
use crate::format::Target;
use crate::index::{IndexedColumn, Segment, warn_of_unusable};
use crate::predicate::{BySlot, Leaf, Predicate, Summary};
use crate::schema::FileSchema;
use crate::stats::{Rule, Stats};

/// What an index leaves of a file.
pub(crate) enum Sifted {
    /// Its footer must decide on these row groups. `None` is all of them.
    Left(Option<Vec<usize>>),
    /// It need not be opened.
    Settled { passing: u64 },
}

/// What an index says of each of a file's row groups.
pub(super) struct Judged<'a> {
    file: &'a FileEntry,
    pub row_counts: &'a [u64],
    /// Those that may have a row that passes, each with whether all do.
    pub left: Vec<(usize, bool)>,
    pub mapping: &'a Arc<Mapping>,
    rule: Rule,
}

impl Judged<'_> {
    pub fn numbers(&self) -> Vec<usize> {
        self.left.iter().map(|(number, _)| *number).collect()
    }

    /// Counts the file and what is ruled out of it, in place of its footer. Returns the rows that are left.
    pub fn settle(&self, query: &Query, stats: &mut Stats) -> Result<u64> {
        if query.catalog.is_reused && !self.file.source.is_from_index() {
            self.file.source.check_unchanged()?;
        }
        let all_rows = self.row_counts.iter().fold(0u64, |sum, &rows| sum.saturating_add(rows));
        let left_rows = self.left.iter().fold(0u64, |sum, &(number, _)| sum.saturating_add(self.row_counts[number]));
        stats.row_groups += self.row_counts.len() as u64;
        stats.rows = stats.rows.saturating_add(all_rows);
        let row_groups = (self.row_counts.len() - self.left.len()) as u64;
        stats.skip(self.rule, self.left.is_empty().into(), row_groups, all_rows - left_rows);
        Ok(left_rows)
    }
}

/// Sifts one file after another. Neighbours are mostly alike, and then share all but their summaries.
pub(crate) struct Sieve<'a> {
    query: &'a Query,
    last: Option<Mesh<'a>>,
}

/// The filter as it is for the files of one schema of a segment, in one partition.
struct Mesh<'a> {
    first_file: &'a FileEntry,
    schema_address: usize,
    mapping: Arc<Mapping>,
    predicate: Predicate,
    /// The filter reads the file's name, so no other file can share this.
    is_for_one_file: bool,
    slots: BySlot<Slot>,
    /// `None` until summaries have left a row group undecided.
    holders: Option<Holders>,
}

/// A column of the filter.
struct Slot {
    /// `None` for the row number. For a path in a variant it serves only to look values up.
    column: Option<Arc<IndexedColumn>>,
    path: Option<IndexedPath>,
    /// Whether `column` has all values of the current row group.
    is_complete: bool,
    /// The column's rows for the current file, and the summary of the current row group.
    rows: Option<Range<usize>>,
    summary: Option<Summary>,
}

impl<'a> Sieve<'a> {
    pub fn new(query: &'a Query) -> Self {
        Self { query, last: None }
    }

    /// Rows that pass settle a file only if a count is all that is wanted. The counts of a settled file go to `stats`.
    pub async fn sift(&mut self, file: usize, only_counts: bool, stats: &mut Stats) -> Result<Sifted> {
        let query = self.query;
        let Some(judged) = self.judge(file).await? else { return Ok(Sifted::Left(None)) };
        if !judged.left.iter().all(|&(_, all_pass)| all_pass && only_counts) {
            return Ok(Sifted::Left(Some(judged.numbers())));
        }
        let passing = judged.settle(query, stats)?;
        stats.rows_scanned = stats.rows_scanned.saturating_add(passing);
        Ok(Sifted::Settled { passing })
    }

    /// `None` if only its footer can tell.
    pub(super) async fn judge(&mut self, file: usize) -> Result<Option<Judged<'_>>> {
        let (query, file) = (self.query, &self.query.catalog.files[file]);
        let Some((entry, schema)) = file.indexed().filter(|_| query.request.pushdown) else { return Ok(None) };
        if !self.last.as_ref().is_some_and(|mesh| mesh.suits(file, schema)) {
            self.last = Box::pin(Mesh::new(query, file, &entry.segment, schema)).await?;
        }
        let Some(mesh) = &mut self.last else { return Ok(None) };
        let row_counts = entry.segment.row_counts(entry.file);
        for (_, slot) in mesh.slots.iter_mut() {
            slot.rows = slot.column.as_ref().and_then(|column| column.rows_of(entry.file, row_counts.len()));
        }
        let (mut left, mut all_rows) = (Vec::new(), 0u64);
        for (number, &rows) in row_counts.iter().enumerate() {
            let mut predicate = mesh.by_summaries(query, file, (entry.file, row_counts), number, all_rows);
            if predicate.as_constant().is_none() {
                if mesh.holders.is_none() {
                    mesh.holders = Some(Box::pin(mesh.look_up(query, &entry.segment)).await?);
                }
                predicate = mesh.by_members(&predicate, number, rows);
            }
            all_rows = all_rows.saturating_add(rows);
            if predicate.as_constant() != Some(false) {
                left.push((number, predicate.as_constant() == Some(true)));
            }
        }
        Ok(Some(Judged { file, row_counts, left, mapping: &mesh.mapping, rule: mesh.rule() }))
    }
}

impl<'a> Mesh<'a> {
    /// `None` if the file's types do not suit the query. Only the file itself can tell whether that matters.
    async fn new(
        query: &Query,
        file: &'a FileEntry,
        segment: &Segment,
        schema: &Arc<FileSchema>,
    ) -> Result<Option<Self>> {
        let Ok(mapping) = query.mapping_of_schema(file, schema) else { return Ok(None) };
        let predicate = mapping.predicate_for(file, &query.catalog.partitions);
        let mut slots: Vec<_> = predicate.columns().iter().map(|column| column.slot).collect();
        slots.extend(predicate.all_screens().iter().map(|screen| screen.column.slot));
        slots.sort_unstable();
        slots.dedup();
        let inputs = slots.into_iter().filter_map(|slot| Some((slot, mapping.inputs.get(slot)?)));
        let loads: Vec<_> = inputs.map(|(slot, input)| load_slot(query, segment, slot, input)).collect();
        let slots = join_all(loads).await.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        let is_for_one_file = mapping.inputs.values().any(|input| matches!(input.supply, Supply::Filename));
        Ok(Some(Self {
            first_file: file,
            schema_address: address_of(schema),
            is_for_one_file,
            mapping,
            predicate,
            slots,
            holders: None,
        }))
    }

    fn suits(&self, file: &FileEntry, schema: &Arc<FileSchema>) -> bool {
        let (own, other) = (&self.first_file.partition, &file.partition);
        !self.is_for_one_file && self.schema_address == address_of(schema) && (Arc::ptr_eq(own, other) || own == other)
    }

    /// What gets the credit for the rows that it rules out.
    fn rule(&self) -> Rule {
        match (self.mapping.predicate.as_constant(), self.predicate.as_constant()) {
            (Some(false), _) => Rule::Schema,
            (_, Some(false)) => Rule::Partition,
            _ => Rule::Index,
        }
    }

    /// `place` is the file's in its segment.
    fn by_summaries(
        &mut self,
        query: &Query,
        file: &FileEntry,
        (place, row_counts): (usize, &[u64]),
        number: usize,
        first_row: u64,
    ) -> Predicate {
        let rows = row_counts[number];
        if rows == 0 {
            return Predicate::Constant(false);
        }
        for (slot, input) in self.slots.iter_mut().map(|(slot, own)| (own, &self.mapping.inputs[slot])) {
            slot.summary = match &slot.column {
                _ if let Some(path) = &slot.path => {
                    let (summary, is_in_leaf) = path.summary(place, row_counts, number);
                    slot.is_complete = is_in_leaf;
                    Some(summary)
                }
                Some(column) => slot.rows.as_ref().map(|own| column.summary(own.start + number, rows)),
                None => Some(Summary::of_row_numbers(first_row, rows)),
            };
            if slot.summary.as_ref().is_some_and(|summary| input.has_far_dates_in(summary)) {
                input.warn_of_far_dates(file, &query.counters.warnings);
            }
        }
        self.predicate.reduce_by(self.mapping.effort(rows), &|slot| self.slots.get(slot)?.summary.as_ref())
    }

    async fn look_up(&self, query: &Query, segment: &Segment) -> Result<Holders> {
        let mut by_slot = HashMap::<_, (_, Vec<_>)>::default();
        for leaf in self.predicate.leaves().into_iter().chain(self.predicate.all_screens()) {
            let column = self.slots.get(leaf.column.slot).and_then(|slot| slot.column.as_ref());
            if let Some(column) = column.filter(|column| column.has_filters()) {
                by_slot.entry(leaf.column.slot).or_insert((column, Vec::new())).1.push(leaf);
            }
        }
        let (lookups, io) = (&query.lookups, &query.counters.io);
        let answers: Vec<_> =
            by_slot.into_values().map(|(column, leaves)| lookups.holders(segment, column, leaves, io)).collect();
        let mut holders = Holders::default();
        for answer in join_all(answers).await {
            match answer {
                Ok(own) => holders.extend(own),
                Err(error) => warn_of_unusable(segment.home(), error, &query.counters.warnings)?,
            }
        }
        Ok(holders)
    }

    fn by_members(&self, predicate: &Predicate, number: usize, rows: u64) -> Predicate {
        let Some(holders) = self.holders.as_ref().filter(|holders| !holders.is_empty()) else {
            return predicate.clone();
        };
        let finds_nothing = |leaf: &Arc<Leaf>| {
            let (holders, slot) = (holders.get(&address_of(leaf))?, self.slots.get(leaf.column.slot)?);
            let row = slot.rows.as_ref().filter(|_| slot.is_complete)?.start + number;
            Some(slot.column.as_ref()?.has_filter(row) && holders.binary_search(&row).is_err())
        };
        predicate.reduce(self.mapping.effort(rows), |term| {
            let needed = if let Predicate::Leaf(leaf) = term { std::slice::from_ref(leaf) } else { term.screens() };
            needed.iter().any(|leaf| finds_nothing(leaf) == Some(true)).then_some(Predicate::Constant(false))
        })
    }
}

/// `None` if the index knows nothing of the input's values.
async fn load_slot(query: &Query, segment: &Segment, slot: usize, input: &Input) -> Result<Option<(usize, Slot)>> {
    let (column, path) = match (input.summarized(), &input.supply) {
        (None, Supply::RowNumber) => (None, None),
        (None, _) => return Ok(None),
        (Some(Target { extraction: Some(extraction), .. }), _) => {
            let path = IndexedPath::load(extraction, segment, &query.counters).await?;
            (path.hashed_leaf(), Some(path))
        }
        (Some(target), _) => match indexed_column(segment, &target.field, &query.counters).await? {
            None => return Ok(None),
            column => (column, None),
        },
    };
    Ok(Some((slot, Slot { column, path, is_complete: true, rows: None, summary: None })))
}
