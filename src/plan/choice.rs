//! Which of the rows that pass are returned, once an offset, a sample or an order has been worked out.
//!
//! Splits store these, so a field may be added, with a default, but never changed.

use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::BooleanBuffer;
use serde::{Deserialize, Serialize};

use super::draw::Draw;
use super::fetch::Ranges;

/// Of a whole scan.
#[derive(Debug, Default)]
pub(crate) struct Chosen {
    /// In scan order.
    pub files: Vec<ChosenFile>,
    /// The files from this one on return all rows that pass.
    pub first_whole_file: usize,
    /// Unless the rows come in scan order: for each, its place in `files`, and then among that file's chosen rows.
    pub order: Option<Vec<(usize, u64)>>,
    /// The statistics have all files before the first whole one already. Otherwise they have those before `files`.
    pub is_counted: bool,
}

#[derive(Debug)]
pub(crate) struct ChosenFile {
    /// In the catalog.
    pub file: usize,
    /// Each after its number, in order.
    pub row_groups: Vec<(usize, Arc<Choice>)>,
}

/// Of one row group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Choice {
    /// The places count all of its rows, and those that they name are known to pass. Otherwise they count the rows that do.
    pub is_proven: bool,
    pub places: Places,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Places {
    /// It may end beyond the last.
    Span(Range<u64>),
    /// In order, each once.
    Listed(Vec<u64>),
    /// Too many to list. The row group's first place is `first` in the draw, in which those before `from` do not count.
    Drawn { draw: Draw, first: u64, from: u64 },
}

impl Chosen {
    /// `rows` gives each row of the result by its place among the chosen ones, which must be listed.
    pub fn in_order(self, rows: impl Iterator<Item = usize>) -> Self {
        let (mut starts, mut next) = (Vec::with_capacity(self.files.len()), 0);
        for file in &self.files {
            starts.push(next);
            next += file.row_groups.iter().filter_map(|(_, choice)| choice.count(0)).sum::<u64>();
        }
        let place_of = |row: usize| {
            let file = starts.partition_point(|&start| start <= row as u64) - 1;
            (file, row as u64 - starts[file])
        };
        Self { order: Some(rows.map(place_of).collect()), ..self }
    }

    /// How many files the statistics have.
    pub fn counted_files(&self) -> usize {
        self.files.first().filter(|_| !self.is_counted).map_or(self.first_whole_file, |first| first.file)
    }

    pub fn of_file(&self, file: usize) -> Option<&ChosenFile> {
        Some(&self.files[self.files.binary_search_by_key(&file, |own| own.file).ok()?])
    }
}

impl ChosenFile {
    /// `row_groups` are in scan order, each after its file and its number.
    pub fn all(row_groups: impl IntoIterator<Item = (usize, usize, Choice)>) -> Vec<Self> {
        let mut files = Vec::<Self>::new();
        for (file, number, choice) in row_groups {
            match files.last_mut() {
                Some(last) if last.file == file => last.row_groups.push((number, Arc::new(choice))),
                _ => files.push(Self { file, row_groups: vec![(number, Arc::new(choice))] }),
            }
        }
        files
    }

    pub fn numbers(&self) -> Vec<usize> {
        self.row_groups.iter().map(|(number, _)| *number).collect()
    }

    pub fn choice_in(&self, number: usize) -> Option<&Arc<Choice>> {
        Some(&self.row_groups[self.row_groups.binary_search_by_key(&number, |(own, _)| *own).ok()?].1)
    }
}

impl Choice {
    /// How many of a row group's `rows` it returns, if that can be told without reading them.
    pub fn count(&self, rows: u64) -> Option<u64> {
        match &self.places {
            Places::Listed(places) => Some(places.len() as u64),
            Places::Span(span) if self.is_proven => Some(span.end.min(rows).saturating_sub(span.start)),
            _ => None,
        }
    }

    /// Those of a row group's `rows` that must be looked at.
    pub fn ranges(&self, rows: u64) -> Ranges {
        /// Passing over fewer rows costs less than another window.
        const GAP: u64 = 512;
        let mut ranges: Ranges = match &self.places {
            Places::Listed(places) if self.is_proven => places
                .chunk_by(|a, b| b - a <= GAP)
                .map(|near| near[0]..near[near.len() - 1].saturating_add(1))
                .collect(),
            Places::Span(span) if self.is_proven || span.is_empty() => vec![span.clone()],
            _ => Vec::from([0..rows; 1]),
        };
        ranges.iter_mut().for_each(|range| range.end = range.end.min(rows));
        ranges.retain(|range| !range.is_empty());
        ranges
    }

    /// Whether it could have been made by a plan.
    pub fn is_valid(&self) -> bool {
        !matches!(&self.places, Places::Listed(places) if !places.is_sorted_by(|a, b| a < b))
    }
}

impl Places {
    /// For each of `places`, whether it is among these.
    pub fn mask(&self, places: Range<u64>) -> BooleanBuffer {
        let (len, place) = ((places.end - places.start) as usize, |index: usize| places.start + index as u64);
        match self {
            Self::Span(span) => BooleanBuffer::collect_bool(len, |index| span.contains(&place(index))),
            Self::Listed(listed) => {
                let mut mask = arrow::array::BooleanBufferBuilder::new(len);
                mask.append_n(len, false);
                let rest = &listed[listed.partition_point(|&own| own < places.start)..];
                for own in rest.iter().take_while(|&&own| own < places.end) {
                    mask.set_bit((own - places.start) as usize, true);
                }
                mask.build()
            }
            Self::Drawn { draw, first, from } => {
                let (shuffle, in_draw) = (draw.shuffle(), |index| first.saturating_add(place(index)));
                BooleanBuffer::collect_bool(len, |index| in_draw(index) >= *from && shuffle.has(in_draw(index)))
            }
        }
    }
}
