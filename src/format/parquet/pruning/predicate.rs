//! The native predicate: leaves on a file's column chunks and physical types.

use super::bloom;
use crate::format::parquet::metadata::footer::ParquetFooter;
use crate::format::parquet::metadata::leaf::LeafType;
use crate::format::{NativePredicate, Target};
use crate::predicate::{BySlot, Point, Predicate};

pub(crate) struct ParquetPredicate {
    predicate: Predicate,
    /// A nested column has no chunk of its own, and no filter reaches a leaf under a list.
    columns: BySlot<PredicateColumn>,
}

struct PredicateColumn {
    /// Its position among the file's column chunks.
    position: usize,
    leaf_type: LeafType,
}

impl ParquetPredicate {
    pub fn new(footer: &ParquetFooter, predicate: &Predicate, targets: &BySlot<&Target>) -> Self {
        let column = |target: &Target| {
            let leaf = footer.tree.leaf_of(&target.field)?;
            let position = footer.tree.leaves[leaf].column;
            Some(PredicateColumn { position, leaf_type: footer.leaf_type(leaf, &target.field) })
        };
        Self { columns: targets.filter_map(|target| column(target)), predicate: predicate.clone() }
    }
}

impl NativePredicate for ParquetPredicate {
    fn describe(&self) -> String {
        self.predicate.brief_sql_with(&|bound| match self.columns.get(bound.slot) {
            Some(column) => format!("{}[#{} {}]", bound.sql(), column.position, column.leaf_type.physical.name()),
            None => bound.sql(),
        })
    }

    fn bloom_hashes(&self, slot: usize, points: &[Point<'_>]) -> Option<Vec<u64>> {
        let column = self.columns.get(slot)?;
        let mut hashes = Vec::with_capacity(points.len());
        for point in points {
            hashes.extend(column.leaf_type.encodings_of(point)?.iter().map(|encoded| bloom::hash(encoded)));
        }
        Some(hashes)
    }
}
