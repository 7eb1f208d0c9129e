//! Reading structs, lists and maps: each leaf's levels and values for the picked rows, then the nesting that the levels
//! describe. The leaves go through the same decoders as flat columns, and so get the same checks and conversions.

use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::{BooleanBuffer, NullBuffer};

use super::encodings::{Collector, PageValues};
use super::flat::{DEFINITION, REPETITION, StoredLevels};
use super::row_group::{ColumnChunk, ParquetRowGroup};
use super::schema::{Levels, Tree};
use crate::error::{Error, Result};
use crate::format::{ColumnReader, Picks};
use crate::kernels::bits;
use crate::schema::{FileField, Kind, Layout, Nested, Values};
use crate::storage::OpenFile;

pub(super) struct NestedReader {
    tree: Arc<Tree>,
    field: FileField,
    leaves: Vec<LeafReader>,
}

struct LeafReader {
    chunk: Arc<ColumnChunk>,
    next_page: usize,
    page: Option<OpenPage>,
    /// How many rows have begun before the next level.
    rows_begun: u64,
    /// Cleared on meeting a page that starts inside a row, after which pages are read in order.
    may_jump: bool,
}

struct OpenPage {
    repetitions: Vec<u16>,
    definitions: Vec<u16>,
    next: usize,
    values: PageValues,
}

/// One leaf's part of some rows.
struct Shredded {
    repetitions: Vec<u16>,
    definitions: Vec<u16>,
    values: Values,
}

impl LeafReader {
    /// False at the end of the chunk.
    fn open_next(&mut self, file: &OpenFile) -> Result<bool> {
        let chunk = &self.chunk;
        let Some(location) = chunk.pages(file)?.0.get(self.next_page) else { return Ok(false) };
        let mut page = chunk.page(file, location)?;
        let count = page.header.values;
        let (repetitions, definitions) = (
            StoredLevels::take(&mut page, REPETITION, chunk.max.repetition)?,
            StoredLevels::take(&mut page, DEFINITION, chunk.max.definition)?,
        );
        chunk.limits.check_page(count as u64 * 2)?;
        let (definitions, repetitions) = (definitions.decode(count)?, repetitions.decode(count)?);
        if definitions.iter().max() > Some(&chunk.max.definition)
            || repetitions.iter().max() > Some(&chunk.max.repetition)
        {
            return Err(Error::corrupt("a level is deeper than its column"));
        }
        let present = definitions.iter().filter(|&&level| level == chunk.max.definition).count();
        let values =
            PageValues::new(page.header.encoding, page.body, present, chunk.leaf_type.physical, &chunk.limits)?;
        (self.page, self.next_page) =
            (Some(OpenPage { repetitions, definitions, next: 0, values }), self.next_page + 1);
        Ok(true)
    }

    /// Goes to the page that holds `row`, if that saves reading others.
    fn jump_towards(&mut self, file: &OpenFile, row: u64) -> Result<()> {
        let (pages, knows_rows) = self.chunk.pages(file)?;
        let page = pages.partition_point(|page| page.rows.end <= row);
        let Some(location) =
            pages.get(page).filter(|_| knows_rows && self.may_jump && page > 0 && page >= self.next_page)
        else {
            return Ok(());
        };
        (self.next_page, self.rows_begun) = (page, location.rows.start);
        self.open_next(file)?;
        if self.page.as_ref().is_some_and(|page| page.repetitions.first() != Some(&0)) {
            (self.next_page, self.page, self.rows_begun, self.may_jump) = (0, None, 0, false);
        }
        Ok(())
    }

    fn read(&mut self, file: &OpenFile, start: u64, picks: &Picks) -> Result<Shredded> {
        let chunk = self.chunk.clone();
        let dictionary = || chunk.dictionary(file);
        let mut out = Collector::new(&chunk.leaf_type, &dictionary, 0);
        let (mut repetitions, mut definitions) = (Vec::new(), Vec::new());
        let (end, mut picked) = (start + picks.span() as u64, false);
        loop {
            let exhausted = self.page.as_ref().is_none_or(|page| page.next == page.repetitions.len());
            if !picked || chunk.max.repetition == 0 {
                let passed = self.rows_begun.saturating_sub(start) as usize;
                let next_pick = match picks.positions() {
                    Some(positions) => positions
                        .get(positions.partition_point(|&position| (position as usize) < passed))
                        .map(|&position| position as usize),
                    None => Some(passed).filter(|&passed| passed < picks.span()),
                };
                let Some(next_pick) = next_pick else { break };
                self.jump_towards(file, start + next_pick as u64)?;
            }
            if exhausted
                && self.page.as_ref().is_none_or(|page| page.next == page.repetitions.len())
                && !self.open_next(file)?
            {
                break;
            }
            let Some(page) = self.page.as_mut() else { continue };
            let mut wanted = BooleanBufferBuilder::new(0);
            let first = page.next;
            for (&repetition, &definition) in page.repetitions[first..].iter().zip(&page.definitions[first..]) {
                if repetition == 0 {
                    if self.rows_begun == end {
                        break;
                    }
                    picked = self.rows_begun >= start && picks.is_picked((self.rows_begun - start) as usize);
                    self.rows_begun += 1;
                }
                if picked {
                    repetitions.push(repetition);
                    definitions.push(definition);
                }
                if definition == chunk.max.definition {
                    wanted.append(picked);
                }
                page.next += 1;
            }
            page.values.pick(&Picks::from_mask(wanted.build()), &mut out)?;
            chunk.limits.check_page(repetitions.len() as u64 / picks.count() as u64 * 4)?;
            if page.next < page.repetitions.len() {
                break;
            }
        }
        if repetitions.iter().filter(|&&level| level == 0).count() != picks.count() {
            return Err(Error::corrupt("a column does not have as many rows as its row group"));
        }
        Ok(Shredded { repetitions, definitions, values: out.finish()? })
    }
}

impl NestedReader {
    pub fn new(row_group: &ParquetRowGroup, field: &FileField) -> Self {
        let tree = row_group.footer().tree.clone();
        let reader = |(leaf, field)| LeafReader {
            chunk: row_group.column(leaf, field),
            next_page: 0,
            page: None,
            rows_begun: 0,
            may_jump: true,
        };
        Self { leaves: tree.leaves_of(field).into_iter().map(reader).collect(), tree, field: field.clone() }
    }

    /// Takes `field`'s leaves off the front of `leaves`. The field has a slot wherever the levels reach `slot`, those of
    /// the nearest list above it.
    fn assemble(&self, field: &FileField, slot: Levels, slots: usize, leaves: &mut &[Shredded]) -> Result<Values> {
        let node = &self.tree.nodes[field.id];
        let Some(first) = leaves.first().filter(|_| !node.leaves.is_empty()) else {
            return Values::none().spread(Some(&BooleanBuffer::new_unset(slots)));
        };
        let levels = || first.repetitions.iter().copied().zip(first.definitions.iter().copied());
        let opens = |at: Levels, (repetition, definition): (u16, u16)| {
            repetition <= at.repetition && definition >= at.definition
        };
        let valid: BooleanBuffer =
            levels().filter(|&level| opens(slot, level)).map(|(_, definition)| definition >= node.defined).collect();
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
            let mut lengths = Vec::with_capacity(slots);
            for level in levels() {
                lengths.extend(opens(slot, level).then_some(0u32));
                if let Some(length) = lengths.last_mut() {
                    *length += u32::from(opens(node.items, level));
                }
            }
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
    fn read(&mut self, file: &OpenFile, start: u64, picks: &Picks) -> Result<Values> {
        let (before, picks) = picks.trimmed();
        let leaves = self
            .leaves
            .iter_mut()
            .map(|leaf| leaf.read(file, start + before as u64, &picks))
            .collect::<Result<Vec<_>>>()?;
        self.assemble(&self.field, Levels::default(), picks.count(), &mut &leaves[..])
    }
}
