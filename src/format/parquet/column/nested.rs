//! Reading structs, lists and maps: each leaf's levels and values for the picked rows, then the nesting that the levels
//! describe. The leaves go through the same decoders as flat columns, and so get the same checks and conversions.

use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use unionscan_kernels::bits;

use super::dictionary::ColumnChunk;
use crate::error::{Error, Result};
use crate::format::parquet::encoding::collector::Collector;
use crate::format::parquet::encoding::levels::{LevelBits, LevelCollector};
use crate::format::parquet::encoding::page::{DEFINITION, REPETITION};
use crate::format::parquet::encoding::values::PageValues;
use crate::format::parquet::metadata::index::PageLocation;
use crate::format::parquet::metadata::schema::{Levels, Tree};
use crate::format::{ColumnReader, Meter, Picks};
use crate::runtime::check_cancelled;
use crate::schema::{FileField, Kind, Layout, Nested, Values};
use crate::storage::OpenFile;

#[derive(Clone)]
pub(crate) struct NestedReader {
    tree: Arc<Tree>,
    field: Arc<FileField>,
    leaves: Vec<LeafReader>,
}

#[derive(Clone)]
struct LeafReader {
    column: Arc<ColumnChunk>,
    next_page: usize,
    page: Option<OpenPage>,
    /// How many rows have begun before the next level.
    rows_begun: u64,
    /// Cleared on meeting a page that starts inside a row or has other rows than stated, after which pages are read in order.
    may_jump: bool,
    has_jumped: bool,
}

/// The most that a repetition level and a definition level take.
const LEVEL_BYTES: u64 = 4;

#[derive(Clone)]
struct OpenPage {
    repetitions: LevelBits,
    definitions: LevelBits,
    /// What each level takes with its value once it is picked. 0 outside lists, where the number of rows tells that.
    item_bytes: u64,
    /// Which levels have a value. `None` if all do.
    present: Option<BooleanBuffer>,
    /// The level at which each row begins, and lastly the number of levels. `None` outside lists, where each is a row.
    row_starts: Option<ScalarBuffer<u32>>,
    /// The first level and the first row start that have not been passed.
    next: usize,
    next_row: usize,
    values: PageValues,
}

/// One leaf's part of some rows.
struct Shredded {
    repetitions: LevelBits,
    definitions: LevelBits,
    values: Values,
}

impl Shredded {
    /// Which levels open a slot at this depth.
    fn opening(&self, at: Levels) -> BooleanBuffer {
        &!&self.repetitions.above(at.repetition) & &self.definitions.at_least(at.definition)
    }
}

/// Repetitions, then definitions.
type PickedLevels = [LevelCollector; 2];

impl OpenPage {
    fn is_exhausted(&self) -> bool {
        self.next == self.repetitions.len
    }

    /// How many rows begin in it.
    fn rows(&self) -> usize {
        self.row_starts.as_ref().map_or(self.repetitions.len, |starts| starts.len() - 1)
    }

    /// For so many rows like its own, as far as that is safe to believe.
    fn expected_values(&self, rows: usize) -> usize {
        const MOST_BYTES: u64 = 32 << 20;
        let values = self.repetitions.len.div_ceil(self.rows().max(1)).saturating_mul(rows);
        values.min((MOST_BYTES / self.item_bytes.max(1)) as usize)
    }

    /// The level at which one of those begins.
    fn start_of(&self, row: usize) -> usize {
        self.row_starts.as_ref().map_or(row, |starts| starts[row] as usize)
    }

    /// Passes over the end of a row that began on an earlier page, which is wanted if `continued` is, and then over the
    /// rows of `picks`.
    fn pick(
        &mut self,
        continued: bool,
        picks: &Picks,
        levels: &mut PickedLevels,
        out: &mut Collector<'_, '_>,
    ) -> Result<()> {
        let (first, wanted) = (self.next, self.levels_of(continued, picks));
        out.meter.take(wanted.count() as u64 * self.item_bytes)?;
        levels[REPETITION].add(&self.repetitions, first, &wanted);
        levels[DEFINITION].add(&self.definitions, first, &wanted);
        self.next += wanted.span();
        self.next_row += picks.span();
        match &self.present {
            Some(present) => self.values.pick(&wanted.among(&present.slice(first, wanted.span())), out),
            None => self.values.pick(&wanted, out),
        }
    }

    fn levels_of(&self, continued: bool, picks: &Picks) -> Picks {
        if self.row_starts.is_none() {
            return picks.clone();
        }
        let start_of = |row: usize| self.start_of(self.next_row + row) - self.next;
        let (rest_of_row, span) = (start_of(0), start_of(picks.span()));
        if picks.count() == picks.span() && (continued || rest_of_row == 0) {
            return Picks::all(span);
        }
        let mut wanted = BooleanBufferBuilder::new(span);
        wanted.append_n(rest_of_row, continued);
        picks.for_each_run(|rows| {
            wanted.append_n(start_of(rows.start) - wanted.len(), false);
            wanted.append_n(start_of(rows.end) - wanted.len(), true);
        });
        wanted.append_n(span - wanted.len(), false);
        Picks::from_mask(wanted.build())
    }
}

impl LeafReader {
    /// False at the end of the chunk.
    fn open_next(&mut self, file: &OpenFile) -> Result<bool> {
        let chunk = &self.column.pages;
        let Some(location) = chunk.locations(file)?.0.get(self.next_page) else { return Ok(false) };
        check_cancelled()?;
        let mut page = chunk.page(file, location)?;
        let count = page.header.values;
        chunk.limits.check_page(count as u64 * LEVEL_BYTES)?;
        let repetitions = LevelBits::take(&mut page, REPETITION, chunk.max.repetition)?;
        let definitions = LevelBits::take(&mut page, DEFINITION, chunk.max.definition)?;
        let present = definitions.reaching(chunk.max.definition);
        let row_starts = (chunk.max.repetition > 0).then(|| {
            let mut starts = bits::positions(&!&repetitions.above(0));
            starts.push(count as u32);
            starts.into()
        });
        let (physical, stored) = (chunk.leaf_type.physical, present.as_ref().map_or(count, bits::count));
        let values = PageValues::new(page.header.encoding, page.body, stored, physical, &chunk.limits)?;
        let item_bytes = if chunk.max.repetition > 0 { physical.decoded_width() + LEVEL_BYTES } else { 0 };
        self.page =
            Some(OpenPage { repetitions, definitions, item_bytes, present, row_starts, next: 0, next_row: 0, values });
        self.next_page += 1;
        Ok(true)
    }

    /// Goes to the page that holds `row`, if that saves reading others.
    fn jump_towards(&mut self, file: &OpenFile, row: u64) -> Result<()> {
        let column = self.column.clone();
        let (pages, knows_rows) = column.pages.locations(file)?;
        let page = pages.partition_point(|page| page.rows.end <= row);
        let Some(location) =
            pages.get(page).filter(|_| knows_rows && self.may_jump && page > 0 && page >= self.next_page)
        else {
            return Ok(());
        };
        if !column.pages.may_pass_over_pages(file)? {
            return Err(Error::corrupt("an offset index does not match its pages"));
        }
        // An index that counts wrongly from some page on is right about the later ones, all but the last.
        let last = pages.len() - 1;
        let checks_last = !self.has_jumped && page < last && column.pages.hides_rows(file)?;
        self.has_jumped = true;
        if checks_last && !self.open_at(file, last, &pages[last])? || !self.open_at(file, page, location)? {
            self.next_page = 0;
            self.page = None;
            self.rows_begun = 0;
            self.may_jump = false;
        }
        Ok(())
    }

    /// Whether the page has the whole rows that `location` says.
    fn open_at(&mut self, file: &OpenFile, page: usize, location: &PageLocation) -> Result<bool> {
        self.next_page = page;
        self.rows_begun = location.rows.start;
        self.open_next(file)?;
        let rows = location.rows.end - location.rows.start;
        Ok(self.page.as_ref().is_some_and(|page| rows > 0 && page.rows() as u64 == rows && page.start_of(0) == 0))
    }

    fn read(&mut self, file: &OpenFile, start: u64, picks: &Picks, meter: &mut Meter<'_>) -> Result<Shredded> {
        let column = self.column.clone();
        let chunk = &column.pages;
        let file = chunk.view(file)?;
        let look_up = |codes| column.look_up(file, codes, u64::MAX);
        let mut out = Collector::new(&chunk.leaf_type, &look_up, 0, meter);
        let mut levels = [chunk.max.repetition, chunk.max.definition].map(LevelCollector::new);
        // Whether the latest row that has begun is picked, and how many picked ones have.
        let (end, mut picked, mut found) = (start + picks.span() as u64, false, 0);
        loop {
            let was_at = self.next_page;
            if !picked || chunk.max.repetition == 0 {
                let passed = self.rows_begun.saturating_sub(start) as usize;
                let Some(next_pick) = picks.first_from(passed) else { break };
                self.jump_towards(file, start + next_pick as u64)?;
            }
            if self.page.as_ref().is_none_or(OpenPage::is_exhausted) && !self.open_next(file)? {
                break;
            }
            if self.next_page != was_at {
                out.leave_page()?;
            }
            let Some(page) = self.page.as_mut() else { continue };
            if found == 0 {
                out.expected = page.expected_values(picks.count());
            }
            let rows = |page: &OpenPage, from: u64, to: u64| {
                to.saturating_sub(from).min((page.rows() - page.next_row) as u64) as usize
            };
            let before = rows(page, self.rows_begun, start);
            page.pick(picked, &Picks::none(before), &mut levels, &mut out)?;
            self.rows_begun += before as u64;
            if let within @ 1.. = rows(page, self.rows_begun, end) {
                let part = picks.slice((self.rows_begun - start) as usize, within);
                page.pick(false, &part, &mut levels, &mut out)?;
                (picked, found) = (part.is_picked(within - 1), found + part.count());
                self.rows_begun += within as u64;
            }
            if !page.is_exhausted() {
                break;
            }
        }
        if found != picks.count() {
            return Err(Error::corrupt("a column does not have as many rows as its row group"));
        }
        let [repetitions, definitions] = levels.map(LevelCollector::finish);
        Ok(Shredded { repetitions, definitions, values: out.finish()? })
    }
}

impl NestedReader {
    /// `columns` are those of the leaves of `field`.
    pub fn new(tree: Arc<Tree>, field: &FileField, columns: impl Iterator<Item = Arc<ColumnChunk>>) -> Self {
        let reader =
            |column| LeafReader { column, next_page: 0, page: None, rows_begun: 0, may_jump: true, has_jumped: false };
        Self { leaves: columns.map(reader).collect(), tree, field: field.clone().into() }
    }

    /// Takes `field`'s leaves off the front of `leaves`. The field has a slot wherever the levels reach `slot`, those of
    /// the nearest list above it.
    fn assemble(&self, field: &FileField, slot: Levels, slots: usize, leaves: &mut &[Shredded]) -> Result<Values> {
        let node = &self.tree.nodes[field.id];
        let Some(first) = leaves.first().filter(|_| !node.leaves.is_empty()) else {
            return Values::none().spread(Some(&BooleanBuffer::new_unset(slots)));
        };
        let opening = first.opening(slot);
        let valid = bits::compress(&first.definitions.at_least(node.defined), &opening);
        if valid.len() != slots {
            return Err(Error::corrupt("the parts of a nested column disagree on its shape"));
        }
        if !field.kind.is_nested() {
            *leaves = &leaves[1..];
            if bits::count(&valid) != first.values.len() {
                return Err(Error::corrupt("a nested column's levels contradict each other"));
            }
            return first.values.clone().spread(Some(&valid));
        }
        let (layout, inner, inner_slots) = if field.kind == Kind::Struct {
            (Layout::Struct, slot, slots)
        } else {
            let lengths = bits::count_between(&first.opening(node.items), &opening);
            let items = lengths.iter().map(|&length| length as usize).sum();
            (Layout::Lengths(lengths), node.items, items)
        };
        let children = field
            .children
            .iter()
            .map(|child| self.assemble(child, inner, inner_slots, leaves))
            .collect::<Result<_>>()?;
        Ok(Values::Nested(Nested {
            len: slots,
            nulls: Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0),
            layout,
            children,
        }))
    }
}

impl ColumnReader for NestedReader {
    fn read(&mut self, file: &OpenFile, start: u64, picks: &Picks, meter: &mut Meter<'_>) -> Result<Values> {
        let (before, picks) = picks.trimmed();
        let leaves = self
            .leaves
            .iter_mut()
            .map(|leaf| leaf.read(file, start + before as u64, &picks, meter))
            .collect::<Result<Vec<_>>>()?;
        self.assemble(&self.field, Levels::default(), picks.count(), &mut &leaves[..])
    }

    fn duplicate(&self) -> Box<dyn ColumnReader> {
        Box::new(self.clone())
    }
}
