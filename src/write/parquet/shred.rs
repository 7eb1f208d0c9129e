//! Taking a column apart into the levels and values of its leaves.

use std::io;
use std::ops::Range;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Field};

/// Some positions in an array, in order.
#[derive(Clone)]
pub enum Positions {
    Range(Range<usize>),
    Listed(Vec<u32>),
}

#[derive(Clone)]
pub enum Levels {
    Same(u16),
    Each(Vec<u16>),
}

/// The places that some rows have at one depth. Those that reach it hold a value, and the others a NULL or an empty list
/// from further up.
#[derive(Clone)]
pub struct Slots {
    pub count: usize,
    pub repetitions: Levels,
    pub definitions: Levels,
    /// Of the values.
    pub positions: Positions,
    /// The levels of this depth.
    repeated: u16,
    defined: u16,
}

impl Positions {
    pub fn len(&self) -> usize {
        match self {
            Self::Range(range) => range.len(),
            Self::Listed(positions) => positions.len(),
        }
    }

    fn get(&self, index: usize) -> usize {
        match self {
            Self::Range(range) => range.start + index,
            Self::Listed(positions) => positions[index] as usize,
        }
    }

    pub fn map<V: Copy, T>(&self, values: &[V], mut convert: impl FnMut(V) -> T) -> Vec<T> {
        match self {
            Self::Range(range) => values[range.clone()].iter().map(|&value| convert(value)).collect(),
            Self::Listed(positions) => positions.iter().map(|&at| convert(values[at as usize])).collect(),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.len()).map(|index| self.get(index))
    }
}

impl Levels {
    fn get(&self, slot: usize) -> u16 {
        match self {
            Self::Same(level) => *level,
            Self::Each(levels) => levels[slot],
        }
    }

    fn spelled_out(self, count: usize) -> Vec<u16> {
        match self {
            Self::Same(level) => vec![level; count],
            Self::Each(levels) => levels,
        }
    }
}

impl Slots {
    pub fn of_rows(rows: Range<usize>) -> Self {
        let (repetitions, definitions) = (Levels::Same(0), Levels::Same(0));
        Self { count: rows.len(), repetitions, definitions, positions: Positions::Range(rows), repeated: 0, defined: 0 }
    }

    /// One level down, where the NULLs of `array` stay behind.
    fn without_nulls(self, array: &dyn Array) -> Self {
        let (above, defined) = (self.defined, self.defined + 1);
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        let (definitions, positions) = match (nulls, self.definitions) {
            (None, Levels::Same(level)) => (Levels::Same(level + u16::from(level == above)), self.positions),
            (None, Levels::Each(mut levels)) => {
                levels.iter_mut().for_each(|level| *level += u16::from(*level == above));
                (Levels::Each(levels), self.positions)
            }
            (Some(nulls), levels) if nulls.null_count() == nulls.len() => (levels, Positions::Range(0..0)),
            (Some(nulls), levels) => {
                let (mut levels, mut valid) = (levels.spelled_out(self.count), vec![0; self.positions.len()]);
                let mut found = 0;
                // Without a branch, as NULLs come at random.
                for (level, position) in levels.iter_mut().filter(|level| **level == above).zip(self.positions.iter()) {
                    let is_valid = nulls.is_valid(position);
                    valid[found] = position as u32;
                    found += usize::from(is_valid);
                    *level += u16::from(is_valid);
                }
                valid.truncate(found);
                (Levels::Each(levels), Positions::Listed(valid))
            }
        };
        Self { definitions, positions, defined, ..self }
    }

    /// One level down, where each list gives way to its items.
    fn items(self, items_of: impl Fn(usize) -> Range<usize>) -> Self {
        let (repeated, defined) = (self.repeated + 1, self.defined + 1);
        let (mut repetitions, mut definitions, mut ranges) = (Vec::new(), Vec::new(), Vec::<Range<usize>>::new());
        let mut lists = self.positions.iter().map(items_of);
        for slot in 0..self.count {
            let level = self.definitions.get(slot);
            let items = if level == self.defined { lists.next().unwrap_or_default() } else { 0..0 };
            repetitions.push(self.repetitions.get(slot));
            if items.is_empty() {
                definitions.push(level);
                continue;
            }
            definitions.resize(definitions.len() + items.len(), defined);
            repetitions.resize(definitions.len(), repeated);
            match ranges.last_mut() {
                Some(last) if last.end == items.start => last.end = items.end,
                _ => ranges.push(items),
            }
        }
        let positions = match ranges.len() {
            0 | 1 => Positions::Range(ranges.pop().unwrap_or_default()),
            _ => Positions::Listed(ranges.into_iter().flatten().map(|position| position as u32).collect()),
        };
        let count = definitions.len();
        let (repetitions, definitions) = (Levels::Each(repetitions), Levels::Each(definitions));
        Self { count, repetitions, definitions, positions, repeated, defined }
    }

    /// Visits each leaf of `array` in turn.
    pub fn shred(
        self,
        field: &Field,
        array: &dyn Array,
        visit: &mut dyn FnMut(&dyn Array, Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let slots = if field.is_nullable() { self.without_nulls(array) } else { self };
        let between = |offsets: &[i32], list: usize| offsets[list] as usize..offsets[list + 1] as usize;
        match field.data_type() {
            DataType::Struct(fields) => {
                let mut children = fields.iter().zip(array.as_struct().columns());
                children.try_for_each(|(field, child)| slots.clone().shred(field, child, visit))
            }
            DataType::List(item) => {
                let lists = array.as_list::<i32>();
                slots.items(|list| between(lists.offsets(), list)).shred(item, lists.values(), visit)
            }
            DataType::Map(entry, _) => {
                let maps = array.as_map();
                slots.items(|map| between(maps.offsets(), map)).shred(entry, maps.entries(), visit)
            }
            DataType::FixedSizeList(item, size) => {
                let (size, items) = (*size as usize, array.as_fixed_size_list().values());
                slots.items(|list| list * size..(list + 1) * size).shred(item, items, visit)
            }
            _ => visit(array, slots),
        }
    }
}
