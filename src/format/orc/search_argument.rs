//! The native predicate: leaves on the file's column ids and types, as in ORC's own search argument.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::footer::OrcFooter;
use super::stripe::Stripe;
use super::{bloom, messages, statistics};
use crate::error::Result;
use crate::format::{NativePredicate, RowGroup, Target};
use crate::predicate::{Leaf, Predicate, Verdict};
use crate::schema::Kind;
use crate::storage::OpenFile;

pub(super) struct SearchArgument {
    pub footer: Arc<OrcFooter>,
    predicate: Predicate,
    /// By slot.
    columns: Vec<Option<ArgumentColumn>>,
}

pub(super) struct ArgumentColumn {
    pub id: usize,
    parents: Vec<usize>,
    kind: Kind,
}

impl SearchArgument {
    pub fn new(footer: Arc<OrcFooter>, predicate: &Predicate, targets: &[Option<&Target>]) -> Self {
        let column = |target: &Target| ArgumentColumn {
            id: target.field.id,
            parents: target.parents.clone(),
            kind: target.field.kind.clone(),
        };
        Self {
            footer,
            predicate: predicate.clone(),
            columns: targets.iter().map(|target| target.map(column)).collect(),
        }
    }

    pub fn column(&self, leaf: &Leaf) -> Option<&ArgumentColumn> {
        self.columns[leaf.column.slot].as_ref()
    }

    /// `own` is the column's statistics for some rows, and `enclosing` all columns' statistics for at least those rows.
    pub fn judge(&self, leaf: &Leaf, own: Option<&Bytes>, enclosing: &[Bytes]) -> Verdict {
        let (Some(column), Some(own)) = (self.column(leaf), messages::statistics(own)) else { return Verdict::Maybe };
        let mut summary =
            statistics::summarize(&own, self.footer.types.columns[column.id], &column.kind, &self.footer.writer);
        // A field's statistics do not count the rows in which its struct is NULL.
        if self.footer.has_null_rows
            || column
                .parents
                .iter()
                .any(|&id| messages::statistics(enclosing.get(id)).is_none_or(|parent| parent.has_null != Some(false)))
        {
            summary.has_nulls = None;
        }
        leaf.judge(&summary)
    }

    fn judge_all(&self, leaf: &Leaf, statistics: &[Bytes]) -> Verdict {
        self.judge(leaf, self.column(leaf).and_then(|column| statistics.get(column.id)), statistics)
    }

    /// What to look up in the column's bloom filters.
    pub fn hashes(&self, leaf: &Leaf) -> Option<Vec<u64>> {
        bloom::hashes(&leaf.points()?, self.footer.types.columns[self.column(leaf)?.id].kind, &self.footer.writer)
    }
}

impl NativePredicate for SearchArgument {
    fn describe(&self) -> String {
        self.predicate.sql_with(&|bound| match &self.columns[bound.slot] {
            Some(column) => {
                format!("{}[#{} {}]", bound.sql(), column.id, self.footer.types.columns[column.id].kind.as_str_name())
            }
            None => bound.sql(),
        })
    }

    fn judge_file(&self, leaf: &Leaf) -> Verdict {
        self.judge_all(leaf, &self.footer.file_statistics)
    }

    fn judge_row_group(&self, stripe: usize, leaf: &Leaf) -> Verdict {
        self.judge_all(leaf, self.footer.stripe_statistics(stripe))
    }

    fn bytes_to_open(&self, stripe: usize) -> Option<Range<u64>> {
        Some(self.footer.stripes[stripe].footer.clone())
    }

    fn open(self: Arc<Self>, file: &OpenFile, stripe: usize, use_indexes: bool) -> Result<Arc<dyn RowGroup>> {
        Ok(Arc::new(Stripe::open(self, file, stripe, use_indexes)?))
    }
}
