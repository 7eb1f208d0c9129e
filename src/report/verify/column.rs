//! The columns of a file that are checked, each with what scans believe of it.

use super::findings::{Claim, ColumnLabel, Findings, Metadata, Subject};
use crate::format::{ColumnSummaries, Footer, Target};
use crate::predicate::{Seen, Summary};
use crate::schema::{FileField, Kind, Values};

/// A column, or a part of one at any depth.
pub(super) struct Checked {
    pub label: ColumnLabel,
    pub target: Target,
    /// The way to it from its top-level column, by the position of each part in the one above.
    path: Vec<usize>,
    /// It lies below a list or a map. Scans then use only the bounds and the dictionary of a whole row group.
    pub is_in_items: bool,
    pub believed: ColumnSummaries,
}

/// `above` is the position among `columns` of what it is a part of, and its own among those parts.
fn add_columns(footer: &dyn Footer, field: &FileField, above: Option<(usize, usize)>, columns: &mut Vec<Checked>) {
    let position = columns.len();
    let above = above.map(|(parent, child)| (&columns[parent], child));
    let is_in_items = above.is_some_and(|(parent, _)| parent.is_in_items || parent.target.field.kind != Kind::Struct);
    let (name, parents, path) = match above {
        None => (field.name.clone(), Vec::new(), Vec::new()),
        Some((parent, child)) => (
            match parent.target.field.kind {
                Kind::List => format!("{}.item", parent.label.name),
                Kind::Map => format!("{}.{}", parent.label.name, ["key", "value"][child]),
                _ => format!("{}.{}", parent.label.name, field.name),
            },
            [&parent.target.parents[..], &[parent.target.field.id]].concat(),
            [&parent.path[..], &[child]].concat(),
        ),
    };
    let target = Target::new(parents, field.clone());
    let label = ColumnLabel { position, name, type_name: field.type_name() };
    columns.push(Checked { label, believed: footer.summaries(&target), target, path, is_in_items });
    if matches!(field.kind, Kind::Struct | Kind::List | Kind::Map) {
        for (child, part) in field.children.iter().enumerate() {
            add_columns(footer, part, Some((position, child)), columns);
        }
    }
}

impl Checked {
    /// Each top-level column is followed by the fields below it.
    pub fn all_of(footer: &dyn Footer) -> Vec<Self> {
        let mut columns = Vec::new();
        for field in &footer.schema().fields {
            add_columns(footer, field, None, &mut columns);
        }
        columns
    }

    pub fn is_top_level(&self) -> bool {
        self.path.is_empty()
    }

    pub fn values_in<'a>(&self, top: &'a Values) -> &'a Values {
        self.path.iter().fold(top, |values, &child| match values {
            Values::Nested(nested) => &nested.children[child],
            flat => flat,
        })
    }

    /// `place` says which rows the summaries are of.
    pub fn compare(
        &self,
        seen: &Seen,
        stated: &Summary,
        believed: &Summary,
        place: (Metadata, &str),
        to: &mut Findings,
    ) {
        // No scan looks at the metadata of a column of the null type.
        if self.target.field.kind.is_null() {
            return;
        }
        let (metadata, rows) = place;
        let mut mismatches = seen.mismatches(stated, believed, self.target.keys());
        // Writers count the NULLs of items each in their own way. A scan asks only whether there is any value.
        let hides_values = believed.is_all_null() && seen.bounds.is_some();
        mismatches.retain(|own| !self.is_in_items || own.claim != Claim::NullCount || hides_values);
        for mismatch in mismatches {
            let subject = Subject { metadata, claim: mismatch.claim, is_believed: mismatch.is_believed };
            to.add(&self.label, subject, || format!("in {rows}, {}", mismatch.description));
        }
    }
}
