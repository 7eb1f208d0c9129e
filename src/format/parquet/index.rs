//! The page index: where each page lies, and its statistics.

use std::ops::Range;

use super::faults::NullCounts;
use super::predicate::PredicateColumn;
use super::thrift::Reader;
use crate::error::{Error, Result};
use crate::predicate::{Leaf, RangeSet, Summary, Verdict};

#[derive(Clone, Debug)]
pub(super) struct PageLocation {
    /// With its header.
    pub bytes: Range<u64>,
    pub rows: Range<u64>,
}

/// `chunk` is where the pages must lie, and `rows` how many they must hold.
pub(super) fn parse_offset_index(bytes: &[u8], chunk: Range<u64>, rows: u64) -> Result<Vec<PageLocation>> {
    let (mut reader, mut pages) = (Reader::new(bytes), Vec::<PageLocation>::new());
    reader.fields(|id, value| match id {
        1 => value.items(|location| {
            let mut numbers = [0; 3];
            location.fields(|id, value| {
                if let 1..=3 = id { numbers[id as usize - 1] = value.unsigned().unwrap_or(0) } else { value.skip() }
            });
            let [offset, size, first_row] = numbers;
            if let Some(previous) = pages.last_mut() {
                previous.rows.end = first_row;
            }
            pages.push(PageLocation { bytes: offset..offset + size, rows: first_row..rows });
        }),
        _ => value.skip(),
    });
    reader.finish("an offset index")?;
    let is_sound = pages.first().is_some_and(|first| first.rows.start == 0 && first.bytes.start >= chunk.start)
        && pages.last().is_some_and(|last| last.bytes.end <= chunk.end)
        && pages.iter().all(|page| page.rows.start <= page.rows.end && !page.bytes.is_empty())
        && pages.windows(2).all(|pair| pair[0].bytes.end <= pair[1].bytes.start);
    if is_sound { Ok(pages) } else { Err(Error::corrupt("an offset index does not match its chunk")) }
}

/// The rows of the pages in which `leaf` may pass.
pub(super) fn candidate_rows(
    column_index: &[u8],
    pages: &[PageLocation],
    column: &PredicateColumn,
    leaf: &Leaf,
) -> Result<RangeSet<u64>> {
    let (mut all_null, mut mins, mut maxes, mut nulls, mut nans) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut reader = Reader::new(column_index);
    reader.fields(|id, value| match id {
        1 => value.items(|item| all_null.push(item.boolean())),
        2 => value.items(|item| mins.push(item.bytes())),
        3 => value.items(|item| maxes.push(item.bytes())),
        5 => value.items(|item| nulls.push(item.unsigned())),
        8 => value.items(|item| nans.push(item.unsigned())),
        _ => value.skip(),
    });
    reader.finish("a column index")?;
    if [all_null.len(), mins.len(), maxes.len()] != [pages.len(); 3] {
        return Err(Error::corrupt("a column index does not match its offset index"));
    }
    let summary = |page: usize| {
        let count =
            |counts: &[Option<u64>]| counts.get(page).copied().flatten().filter(|_| counts.len() == pages.len());
        let rows = pages[page].rows.end - pages[page].rows.start;
        match all_null[page] {
            // Some writers mark a page that has no statistics as all NULL, and only the count gives that away.
            Some(true)
                if !column.required
                    && column.null_counts != NullCounts::TooHigh
                    && (nulls.is_empty() || count(&nulls) == Some(rows)) =>
            {
                Summary { has_values: Some(false), ..Summary::default() }
            }
            Some(false) => Summary {
                bounds: mins[page].zip(maxes[page]).and_then(|(min, max)| column.bounds(min, max)),
                has_nulls: if column.required {
                    Some(false)
                } else {
                    column.null_counts.trusted(count(&nulls)).map(|nulls| nulls > 0)
                },
                has_nan: count(&nans).map(|nans| nans > 0),
                ..Summary::default()
            },
            _ => Summary::default(),
        }
    };
    Ok(RangeSet::from_ranges(
        (0..pages.len())
            .filter(|&page| leaf.judge(&summary(page)) != Verdict::Never)
            .map(|page| pages[page].rows.clone()),
    ))
}
