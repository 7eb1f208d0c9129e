//! The native predicate: leaves on the file's column ids and types, as in ORC's own search argument.

use orc_rust::proto::r#type::Kind as OrcKind;

use super::bloom;
use crate::format::orc::metadata::schema::Types;
use crate::format::{NativePredicate, Target};
use crate::predicate::{BySlot, Point, Predicate};

pub(crate) struct SearchArgument {
    predicate: Predicate,
    columns: BySlot<ArgumentColumn>,
    hybrid_calendar: bool,
}

struct ArgumentColumn {
    id: usize,
    kind: OrcKind,
}

impl SearchArgument {
    pub fn new(types: &Types, hybrid_calendar: bool, predicate: &Predicate, targets: &BySlot<&Target>) -> Self {
        let column =
            |target: &Target| ArgumentColumn { id: target.field.id, kind: types.columns[target.field.id].kind };
        let columns = targets.map(|target| column(target));
        Self { predicate: predicate.clone(), columns, hybrid_calendar }
    }
}

impl NativePredicate for SearchArgument {
    fn describe(&self) -> String {
        self.predicate.brief_sql_with(&|bound| match self.columns.get(bound.slot) {
            Some(column) => format!("{}[#{} {}]", bound.sql(), column.id, column.kind.as_str_name()),
            None => bound.sql(),
        })
    }

    fn bloom_hashes(&self, slot: usize, points: &[Point<'_>]) -> Option<Vec<u64>> {
        bloom::hashes(points, self.columns.get(slot)?.kind, self.hybrid_calendar)
    }
}
