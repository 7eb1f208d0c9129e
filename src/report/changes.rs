//! How a table's columns differ from those of a saved report, and whether a reader of those would break.

use std::fmt;

use arrow::datatypes::DataType;

use super::tally::{SeenType, Tally};
use crate::catalog::{Catalog, Origin};
use crate::error::Result;
use crate::schema::{Column, FieldIndex, SavedPart, Shape, Siblings, parse_type, type_name, unify_flat};

/// One of [`Dataset::changes_since`](crate::Dataset::changes_since). It displays as one line.
#[derive(Clone, Debug)]
pub struct SchemaChange {
    kind: ChangeKind,
    column: String,
    old_type: Option<String>,
    new_type: Option<String>,
    first_file: Option<String>,
    breaks_readers: bool,
}

/// What has happened to a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// The last files lack it, or all do. Only the latter breaks readers.
    Dropped,
    /// Its type is of the same kind, and holds all that the earlier one did.
    Widened,
    /// The reverse, as when the widest files are gone.
    Narrowed,
    /// Its type is of another kind, or its types conflict.
    Broken,
}

impl ChangeKind {
    /// Its name for programs, such as `widened`. Unlike its `Debug` text, that never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Dropped => "dropped",
            Self::Widened => "widened",
            Self::Narrowed => "narrowed",
            Self::Broken => "broken",
        }
    }

    /// `None` if the types are equal.
    fn between(old: &DataType, new: &DataType) -> Option<Self> {
        use DataType::*;
        let is_of_one_kind = match (old, new) {
            _ if old == new => return None,
            (Null, _) => return Some(Self::Widened),
            (_, Null) => return Some(Self::Narrowed),
            (Timestamp(_, old), Timestamp(_, new)) => old == new,
            (Decimal128(..) | Decimal256(..), Decimal128(..) | Decimal256(..))
            | (Time32(_) | Time64(_), Time32(_) | Time64(_))
            | (Duration(_), Duration(_))
            | (FixedSizeBinary(_) | BinaryView, FixedSizeBinary(_) | BinaryView) => true,
            _ => old.is_integer() && new.is_integer() || old.is_floating() && new.is_floating(),
        };
        Some(match unify_flat(&[old.clone(), new.clone()]).filter(|_| is_of_one_kind) {
            Some(wider) if wider == *new => Self::Widened,
            Some(wider) if wider == *old => Self::Narrowed,
            _ => Self::Broken,
        })
    }
}

impl SchemaChange {
    pub(crate) fn since(saved_json: &str, catalog: &Catalog) -> Result<Vec<Self>> {
        let (saved, tally) = (SavedPart::columns_in(saved_json)?, Tally::of_table(catalog));
        let mut comparison = Comparison { catalog, changes: Vec::new() };
        comparison.siblings(&saved, &catalog.unified.table.columns, Some(&tally), None);
        Ok(comparison.changes)
    }

    /// What has happened.
    pub fn kind(&self) -> ChangeKind {
        self.kind
    }

    /// The column, or a part of one: `a.b`, `list.item`, `map.value`.
    pub fn column(&self) -> &str {
        &self.column
    }

    /// The name of its saved type. `None` if it is new, or had a conflict.
    pub fn old_type(&self) -> Option<&str> {
        self.old_type.as_deref()
    }

    /// The name of its type now. `None` if it is gone, or has a conflict.
    pub fn new_type(&self) -> Option<&str> {
        self.new_type.as_deref()
    }

    /// The first file in scan order that shows the change.
    pub fn first_file(&self) -> Option<&str> {
        self.first_file.as_deref()
    }

    /// Whether a query that was written for the saved columns could now fail, or get values of another kind.
    pub fn breaks_readers(&self) -> bool {
        self.breaks_readers
    }
}

impl fmt::Display for SchemaChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [old, new] = [self.old_type(), self.new_type()].map(|name| name.unwrap_or("a conflict"));
        write!(f, "{} {}: ", self.kind.name(), self.column)?;
        match self.kind {
            ChangeKind::Added => f.write_str(new)?,
            ChangeKind::Dropped if self.breaks_readers => f.write_str("no file has it")?,
            ChangeKind::Dropped => f.write_str("the last files lack it")?,
            _ => write!(f, "{old} became {new}")?,
        }
        self.first_file().map_or(Ok(()), |file| write!(f, ", from {file} on"))
    }
}

struct Comparison<'a> {
    catalog: &'a Catalog,
    changes: Vec<SchemaChange>,
}

/// A column or a part of one, as it is now.
#[derive(Clone, Copy)]
struct Present<'a> {
    name: &'a str,
    column: &'a Column,
    tally: Option<&'a Tally>,
}

impl Present<'_> {
    fn type_name(&self) -> Option<String> {
        (!self.column.has_conflict()).then(|| type_name(&self.column.data_type()))
    }

    /// The first file whose type passes `test`, or else the first that has it.
    fn first_file(&self, test: impl Fn(&SeenType) -> bool) -> Option<usize> {
        let types = &self.tally?.types;
        types.iter().find(|seen| test(seen)).or(types.first()).map(|seen| seen.first.0)
    }
}

impl Comparison<'_> {
    fn siblings(
        &mut self,
        saved: &[SavedPart],
        columns: &Siblings,
        tally: Option<&Tally>,
        parent: Option<Present<'_>>,
    ) {
        let name_of = |own: &str| parent.map_or_else(|| own.to_owned(), |parent| format!("{}.{own}", parent.name));
        let (index, mut is_left) =
            (FieldIndex::new(saved.iter().map(|part| part.name.as_str())), vec![false; saved.len()]);
        for (position, column) in columns.iter().enumerate() {
            if parent.is_none()
                && matches!(self.catalog.unified.origins[position], Origin::Filename | Origin::RowNumber)
            {
                continue;
            }
            let now = Present { name: &name_of(&column.name), column, tally: tally.and_then(|own| own.part(position)) };
            match index.find(&column.name, column.exact_name) {
                Some(found) => {
                    is_left[found] = true;
                    self.compare_types(&saved[found], now);
                    self.compare_presence(&saved[found], now, parent);
                }
                None => self.add(ChangeKind::Added, None, now, now.first_file(|_| true)),
            }
        }
        for (part, _) in saved.iter().zip(is_left).filter(|(_, is_left)| !is_left) {
            self.changes.push(SchemaChange {
                kind: ChangeKind::Dropped,
                column: name_of(&part.name),
                old_type: part.type_name.clone(),
                new_type: None,
                first_file: self.path_at(parent.map_or(Some(0), |parent| parent.first_file(|_| true))),
                breaks_readers: true,
            });
        }
    }

    fn compare_types(&mut self, saved: &SavedPart, now: Present<'_>) {
        let kind = match now.column.shape {
            Shape::Struct => "struct",
            Shape::List => "list",
            Shape::Map => "map",
            _ => "",
        };
        if let Some(parts) = saved.parts_as(kind).filter(|_| kind == "struct" || saved.type_name != now.type_name()) {
            return self.siblings(&parts, &now.column.children, now.tally, Some(now));
        }
        // No reader could have relied on a conflict.
        let Some(old_name) = saved.type_name.as_ref().filter(|&old| Some(old) != now.type_name().as_ref()) else {
            return;
        };
        let old = parse_type(old_name).ok();
        let change_to =
            |new: &DataType| old.as_ref().map_or(Some(ChangeKind::Broken), |old| ChangeKind::between(old, new));
        let change =
            if now.column.has_conflict() { Some(ChangeKind::Broken) } else { change_to(&now.column.data_type()) };
        let Some(change) = change else { return };
        let causes_it = |seen: &SeenType| match (seen.kind.flat_type(), &old) {
            (Some(DataType::Null), _) => false,
            (_, Some(DataType::Null)) => true,
            (Some(own), Some(old)) => {
                unify_flat(&[old.clone(), own]).map_or(Some(ChangeKind::Broken), |both| change_to(&both))
                    == Some(change)
            }
            _ => !old_name.starts_with(&seen.kind.name()),
        };
        self.add(change, Some(saved), now, now.first_file(causes_it));
    }

    /// Older files keep a column in the table after its writer has dropped it.
    fn compare_presence(&mut self, saved: &SavedPart, now: Present<'_>, parent: Option<Present<'_>>) {
        let (Some(tally), Some(lacked)) = (now.tally, saved.lacking) else { return };
        let files = self.catalog.files.len();
        let end = parent.and_then(|parent| parent.tally).map_or(files, |parent| parent.span().1 + 1);
        let first_without = tally.span().1 + 1;
        if first_without < end && files as u64 - tally.files() > lacked {
            self.add(ChangeKind::Dropped, Some(saved), now, Some(first_without));
        }
    }

    fn add(&mut self, kind: ChangeKind, saved: Option<&SavedPart>, now: Present<'_>, first_file: Option<usize>) {
        self.changes.push(SchemaChange {
            kind,
            column: now.name.into(),
            old_type: saved.and_then(|saved| saved.type_name.clone()),
            new_type: now.type_name(),
            first_file: self.path_at(first_file),
            // A scan of all columns fails on a conflict, even in a new one.
            breaks_readers: kind == ChangeKind::Broken || kind == ChangeKind::Added && now.column.has_conflict(),
        });
    }

    fn path_at(&self, position: Option<usize>) -> Option<String> {
        Some(self.catalog.files.get(position?)?.source.path().into())
    }
}
