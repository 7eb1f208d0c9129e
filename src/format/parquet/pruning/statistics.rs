//! What Parquet states about a leaf column, in a chunk's statistics and in its column index.

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::format::parquet::metadata::chunk::Chunk;
use crate::format::parquet::metadata::footer::{Order, ParquetFooter};
use crate::format::parquet::metadata::index::PageLocation;
use crate::format::parquet::metadata::leaf::LeafType;
use crate::format::parquet::thrift::Reader;
use crate::predicate::{Bounds, Held, Summary};
use crate::schema::FileField;

/// What it takes to make sense of one leaf's statistics.
pub(crate) struct LeafStatistics {
    pub leaf_type: LeafType,
    pub order: Order,
    /// Neither it nor a struct above it can be NULL.
    pub is_required: bool,
}

impl ParquetFooter {
    pub fn statistics(&self, leaf: usize, field: &FileField) -> LeafStatistics {
        LeafStatistics {
            leaf_type: self.leaf_type(leaf, field),
            order: self.orders[leaf],
            is_required: self.tree.leaves[leaf].max.definition == 0,
        }
    }
}

impl LeafStatistics {
    /// `footer` holds the bytes that `chunk` refers to, unless they were encrypted.
    pub fn of_chunk(&self, chunk: &Chunk<'_>, footer: &Bytes, rows: u64) -> Summary {
        let footer = chunk.unlocked.and_then(|own| own.metadata.as_ref()).unwrap_or(footer);
        let statistics = &chunk.statistics;
        let bounds = match (statistics.bounds, statistics.deprecated_bounds) {
            ([Some(min), Some(max)], _) if self.has_usable_order() => self.leaf_type.bounds(footer, min, max),
            (_, [Some(min), Some(max)]) if self.leaf_type.sorts_signed() && self.order != Order::Unknown => {
                self.leaf_type.bounds(footer, min, max)
            }
            _ => None,
        };
        let hides_nulls = self.leaf_type.has_null_code && chunk.any_dictionary;
        // Writers cut only strings short without saying so. Another calendar moves a bound outwards.
        let is_number = matches!(bounds, Some(Bounds::Keys(..)));
        let [least, greatest] =
            statistics.are_exact.map(|stated| stated.unwrap_or(is_number) && !self.leaf_type.hybrid);
        // A search for a float's bound may start from the furthest finite value, and stays there if all are infinite.
        let is_start = |end: usize, single: f32, double: f64| {
            let stated = statistics.bounds[end].or(statistics.deprecated_bounds[end]);
            stated.is_some_and(|bytes| bytes == single.to_le_bytes() || bytes == double.to_le_bytes())
        };
        Summary {
            bounds,
            is_cut: statistics.are_exact.contains(&Some(false)),
            held: Held {
                least: least && !is_start(0, f32::MAX, f64::MAX),
                greatest: greatest && !is_start(1, f32::MIN, f64::MIN),
            },
            nulls: self.nulls(statistics.nulls.filter(|_| chunk.values == rows)).filter(|_| !hides_nulls),
            nans: statistics.nans,
            stored_bytes: Some(chunk.stored),
            ..Summary::unknown(rows)
        }
    }

    /// One for each of `pages`.
    pub fn of_pages(&self, column_index: &Bytes, pages: &[PageLocation]) -> Result<Vec<Summary>> {
        let index = ColumnIndex::parse(column_index, pages.len())?;
        let summary = |(page, location): (usize, &PageLocation)| {
            let rows = location.rows.end - location.rows.start;
            let count = |counts: &[Option<u64>]| counts.get(page).copied().flatten();
            match index.null_pages[page] {
                // Some writers mark a page that has no statistics as all NULL, and only the count gives that away.
                Some(true) if index.null_counts.is_empty() || count(&index.null_counts) == Some(rows) => {
                    Summary { nulls: self.nulls(Some(rows)), ..Summary::unknown(rows) }
                }
                Some(false) => {
                    let ends = index.min_values[page].zip(index.max_values[page]).filter(|_| self.has_usable_order());
                    let bounds = ends.and_then(|(min, max)| self.leaf_type.bounds(column_index, min, max));
                    Summary {
                        // An index does not say which of its strings it has cut short.
                        is_cut: matches!(bounds, Some(Bounds::Bytes(..))),
                        bounds,
                        nulls: self.nulls(count(&index.null_counts).filter(|&nulls| nulls != rows)),
                        nans: count(&index.nan_counts),
                        ..Summary::unknown(rows)
                    }
                }
                _ => Summary::unknown(rows),
            }
        };
        Ok(pages.iter().enumerate().map(summary).collect())
    }

    /// With no order stated, old writers compared signed bytes, and parquet-mr before 1.8 also corrupted them.
    fn has_usable_order(&self) -> bool {
        self.order == Order::OfType || self.order == Order::Absent && self.leaf_type.sorts_signed()
    }

    fn nulls(&self, stated: Option<u64>) -> Option<u64> {
        match (self.leaf_type.has_null_marker(), self.is_required) {
            (true, _) => None,
            (false, true) => Some(0),
            (false, false) => stated,
        }
    }
}

/// Each list has an item for each page, but the counts may be empty.
#[derive(Default)]
struct ColumnIndex<'a> {
    null_pages: Vec<Option<bool>>,
    min_values: Vec<Option<&'a [u8]>>,
    max_values: Vec<Option<&'a [u8]>>,
    null_counts: Vec<Option<u64>>,
    nan_counts: Vec<Option<u64>>,
}

impl<'a> ColumnIndex<'a> {
    fn parse(bytes: &'a [u8], pages: usize) -> Result<Self> {
        const NULL_PAGES: i16 = 1;
        const MIN_VALUES: i16 = 2;
        const MAX_VALUES: i16 = 3;
        const NULL_COUNTS: i16 = 5;
        const NAN_COUNTS: i16 = 8;

        /// One item too many shows that a list is too long.
        fn push<T>(list: &mut Vec<T>, item: T, pages: usize) {
            if list.len() <= pages {
                list.push(item);
            }
        }
        let mut index = Self::default();
        let mut reader = Reader::new(bytes);
        reader.fields(|id, value| match id {
            NULL_PAGES => value.items(|item| push(&mut index.null_pages, item.boolean(), pages)),
            MIN_VALUES => value.items(|item| push(&mut index.min_values, item.bytes(), pages)),
            MAX_VALUES => value.items(|item| push(&mut index.max_values, item.bytes(), pages)),
            NULL_COUNTS => value.items(|item| push(&mut index.null_counts, item.unsigned(), pages)),
            NAN_COUNTS => value.items(|item| push(&mut index.nan_counts, item.unsigned(), pages)),
            _ => value.skip(),
        });
        reader.finish("a column index")?;
        let required = [index.null_pages.len(), index.min_values.len(), index.max_values.len()];
        let optional = [index.null_counts.len(), index.nan_counts.len()];
        if required != [pages; 3] || optional.iter().any(|&len| len != 0 && len != pages) {
            return Err(Error::corrupt("a column index does not match its offset index"));
        }
        Ok(index)
    }
}
