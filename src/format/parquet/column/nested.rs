//! Reading structs, lists and maps: each leaf's levels and values for the picked rows, then the nesting that the levels
//! describe. The leaves go through the same decoders as flat columns, and so get the same checks and conversions.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use unionscan_kernels::bits;

use super::dictionary::ColumnChunk;
use super::flat::StoredLevels;
use crate::error::{Error, Result};
use crate::format::parquet::encoding::collector::Collector;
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

/// A repetition level and a definition level.
const LEVEL_BYTES: u64 = 4;

#[derive(Clone)]
struct OpenPage {
    repetitions: ScalarBuffer<u16>,
    definitions: ScalarBuffer<u16>,
    /// What each level takes with its value once it is picked. 0 outside lists, where the number of rows tells that.
    item_bytes: u64,
    /// Which levels have a value.
    present: BooleanBuffer,
    /// The level at which each row begins, and lastly the number of levels.
    row_starts: ScalarBuffer<u32>,
    /// The first level and the first row start that have not been passed.
    next: usize,
    next_row: usize,
    values: PageValues,
}

/// One leaf's part of some rows.
struct Shredded {
    levels: PickedLevels,
    values: Values,
}

#[derive(Default)]
struct PickedLevels {
    repetitions: Vec<u16>,
    definitions: Vec<u16>,
}

impl PickedLevels {
    /// Which of them open a slot at this depth.
    fn opening(&self, at: Levels) -> BooleanBuffer {
        &bits::test_each(&self.repetitions, |level| level <= at.repetition) & &self.reaching(at.definition)
    }

    fn reaching(&self, definition: u16) -> BooleanBuffer {
        bits::test_each(&self.definitions, |level| level >= definition)
    }
}

impl OpenPage {
    fn is_exhausted(&self) -> bool {
        self.next == self.repetitions.len()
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
        let starts = &self.row_starts[self.next_row..=self.next_row + picks.span()];
        let (first, span) = (self.next, starts[picks.span()] as usize - self.next);
        let continued = first..if continued { starts[0] as usize } else { first };
        let mut items = continued.len();
        picks.for_each_run(|rows| items += (starts[rows.end] - starts[rows.start]) as usize);
        out.meter.take(items as u64 * self.item_bytes)?;
        let (mut wanted, mut passed) = (BooleanBufferBuilder::new(span), first);
        let mut keep = |range: Range<usize>| {
            levels.repetitions.extend_from_slice(&self.repetitions[range.clone()]);
            levels.definitions.extend_from_slice(&self.definitions[range.clone()]);
            wanted.append_n(range.start - passed, false);
            wanted.append_n(range.len(), true);
            passed = range.end;
        };
        keep(continued);
        picks.for_each_run(|rows| keep(starts[rows.start] as usize..starts[rows.end] as usize));
        keep(first + span..first + span);
        (self.next, self.next_row) = (first + span, self.next_row + picks.span());
        self.values.pick(&Picks::from_mask(wanted.build()).among(&self.present.slice(first, span)), out)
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
        let (repetitions, definitions) = (
            StoredLevels::take(&mut page, REPETITION, chunk.max.repetition)?,
            StoredLevels::take(&mut page, DEFINITION, chunk.max.definition)?,
        );
        chunk.limits.check_page(count as u64 * LEVEL_BYTES)?;
        let definitions = definitions.decode(count, chunk.max.definition)?;
        let repetitions = repetitions.decode(count, chunk.max.repetition)?;
        let present = bits::test_each(&definitions, |level| level == chunk.max.definition);
        let mut row_starts = bits::positions(&bits::test_each(&repetitions, |level| level == 0));
        row_starts.push(count as u32);
        let (physical, stored) = (chunk.leaf_type.physical, bits::count(&present));
        let values = PageValues::new(page.header.encoding, page.body, stored, physical, &chunk.limits)?;
        let item_bytes = if chunk.max.repetition > 0 { physical.decoded_width() + LEVEL_BYTES } else { 0 };
        let (repetitions, definitions, row_starts) = (repetitions.into(), definitions.into(), row_starts.into());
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
        Ok(self
            .page
            .as_ref()
            .is_some_and(|page| page.repetitions.first() == Some(&0) && page.row_starts.len() as u64 - 1 == rows))
    }

    fn read(&mut self, file: &OpenFile, start: u64, picks: &Picks, meter: &mut Meter<'_>) -> Result<Shredded> {
        let column = self.column.clone();
        let chunk = &column.pages;
        let file = chunk.view(file)?;
        let look_up = |codes| column.look_up(file, codes, u64::MAX);
        let (mut out, mut levels) = (Collector::new(&chunk.leaf_type, &look_up, 0, meter), PickedLevels::default());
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
            let rows = |page: &OpenPage, from: u64, to: u64| {
                to.saturating_sub(from).min((page.row_starts.len() - 1 - page.next_row) as u64) as usize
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
        Ok(Shredded { levels, values: out.finish()? })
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
        let opening = first.levels.opening(slot);
        let valid = bits::compress(&first.levels.reaching(node.defined), &opening);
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
            let lengths = bits::count_between(&first.levels.opening(node.items), &opening);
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
