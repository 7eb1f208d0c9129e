//! The columns of the unified schema.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use arrow::datatypes::{DataType, Field, Fields, UnionFields, UnionMode};

use super::file::{Extension, FieldIndex, FileField, Kind};
use super::keys::Domain;
use super::layouts::without_layout;
use super::variant::variant_type;
use crate::error::{Error, ErrorKind, Result};

const EXTENSION_NAME: &str = "ARROW:extension:name";
const EXTENSION_METADATA: &str = "ARROW:extension:metadata";

/// A column of the unified schema, or a part of one.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub shape: Shape,
    pub children: Siblings,
    pub extension: Option<Extension>,
    /// Only this spelling of the name matches.
    pub exact_name: bool,
    /// The user chose the type, so values may round and the filter sees them converted.
    pub cast: bool,
    /// Under that cast, a value that does not convert is NULL.
    pub or_null: bool,
    /// For a partition column of strings that all spell values of one kind: they also compare as those values.
    pub compares_as: Option<Domain>,
    /// For a binary column: some files call its values UUIDs, though not all do.
    pub has_uuids: bool,
    /// For a struct: as a whole it is a variant, whatever its fields. Those are the files' own, and can still be selected.
    pub is_variant: bool,
    /// It was one before its cast, so also in the files that do not call it one.
    pub was_variant: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Flat(DataType),
    Struct,
    List,
    Map,
    Union,
    /// Each type that was seen, with one file that has it, and the type to cast to.
    Conflict {
        seen: Vec<(String, String)>,
        fix: &'static str,
    },
}

impl Column {
    pub fn new(name: impl Into<String>, shape: Shape, children: Vec<Column>) -> Self {
        Self {
            name: name.into(),
            shape,
            children: children.into(),
            extension: None,
            exact_name: false,
            cast: false,
            or_null: false,
            compares_as: None,
            has_uuids: false,
            is_variant: false,
            was_variant: false,
        }
    }

    pub fn of_type(name: &str, data_type: &DataType) -> Self {
        Self::from_arrow(&Field::new(name, data_type.clone(), true), false)
    }

    /// The parts that come with it when it is returned.
    pub fn returned_parts(&self) -> &[Self] {
        if self.is_variant { &[] } else { &self.children }
    }

    pub fn is_uuid(&self) -> bool {
        self.shape == Shape::Flat(DataType::FixedSizeBinary(16))
            && self.extension.as_ref().is_some_and(|extension| extension.name == Extension::UUID)
    }

    /// 1 for a flat column.
    pub fn depth(&self) -> usize {
        1 + self.returned_parts().iter().map(Self::depth).max().unwrap_or(self.is_variant.into())
    }

    /// Whether there is a conflict in or below it.
    pub fn has_conflict(&self) -> bool {
        matches!(self.shape, Shape::Conflict { .. }) || self.returned_parts().iter().any(Self::has_conflict)
    }

    pub fn from_arrow(field: &Field, case_sensitive: bool) -> Self {
        let (shape, children) = match without_layout(field.data_type()) {
            DataType::Struct(fields) => (Shape::Struct, Self::siblings(&fields, case_sensitive)),
            DataType::List(item) => {
                (Shape::List, vec![Self::from_arrow(&item.as_ref().clone().with_name("item"), case_sensitive)])
            }
            DataType::Map(entries, _) => (Shape::Map, Self::from_arrow(&entries, case_sensitive).children.to_vec()),
            DataType::Union(members, _) => {
                (Shape::Union, members.iter().map(|(_, member)| Self::from_arrow(member, case_sensitive)).collect())
            }
            flat => (Shape::Flat(flat), Vec::new()),
        };
        let extension = field.metadata().get(EXTENSION_NAME).map(|name| Extension {
            name: name.clone(),
            metadata: field.metadata().get(EXTENSION_METADATA).cloned(),
            list_length: if let DataType::FixedSizeList(_, length) = field.data_type() { Some(*length) } else { None },
        });
        let column = Self { extension, exact_name: case_sensitive, ..Self::new(field.name(), shape, children) };
        let is_marked = field.extension_type_name() == Some(Extension::VARIANT) || *field.data_type() == variant_type();
        if is_marked && column.as_file_field().may_be_variant() {
            Self { is_variant: true, extension: None, ..column }
        } else {
            column
        }
    }

    pub(super) fn siblings(fields: &Fields, case_sensitive: bool) -> Vec<Self> {
        let index = FieldIndex::new(fields.iter().map(|field| field.name().as_str()));
        let column = |field: &Arc<Field>| Self {
            exact_name: case_sensitive || index.has_several_spellings(field.name()),
            ..Self::from_arrow(field, case_sensitive)
        };
        fields.iter().map(column).collect()
    }

    /// How a file would hold this column, if it had exactly this type.
    pub fn as_file_field(&self) -> FileField {
        let kind = match &self.shape {
            Shape::Flat(data_type) => Kind::Flat(data_type.clone()),
            Shape::Struct => Kind::Struct,
            Shape::List => Kind::List,
            Shape::Map => Kind::Map,
            Shape::Union => Kind::Union,
            Shape::Conflict { .. } => Kind::Flat(DataType::Null),
        };
        let field = FileField::new(&self.name, 0, kind, self.children.iter().map(Self::as_file_field).collect());
        if self.is_variant { field.marked_as_variant() } else { field }
    }

    /// A conflict shows as the null type: check for those first.
    pub fn data_type(&self) -> DataType {
        let fields = || self.children.fields();
        let named = |index: usize, name: &str| Field::clone(&fields()[index]).with_name(name);
        match &self.shape {
            Shape::Flat(data_type) => data_type.clone(),
            Shape::Struct if self.is_variant => variant_type(),
            Shape::Struct => DataType::Struct(fields()),
            Shape::List => match self.extension.as_ref().and_then(|extension| extension.list_length) {
                Some(length) => DataType::FixedSizeList(named(0, "item").into(), length),
                None => DataType::List(named(0, "item").into()),
            },
            Shape::Map => {
                let entries =
                    Field::new_struct("entries", vec![named(0, "key").with_nullable(false), named(1, "value")], false);
                DataType::Map(entries.into(), false)
            }
            Shape::Union => {
                DataType::Union((0..=i8::MAX).zip(fields().iter().cloned()).collect::<UnionFields>(), UnionMode::Sparse)
            }
            Shape::Conflict { .. } => DataType::Null,
        }
    }

    pub fn field(&self) -> Field {
        let mut metadata = HashMap::new();
        let variant = self.is_variant.then(|| Extension::named(Extension::VARIANT));
        if let Some(extension) = variant.as_ref().or(self.extension.as_ref()) {
            metadata.insert(EXTENSION_NAME.to_owned(), extension.name.clone());
            metadata.insert(EXTENSION_METADATA.to_owned(), extension.metadata.clone().unwrap_or_default());
        }
        Field::new(&self.name, self.data_type(), true).with_metadata(metadata)
    }

    /// Adds the conflicts in and below this column, which is called `name`.
    pub fn conflicts<'a>(&'a self, name: &str, found: &mut Vec<(String, &'a Column)>) {
        if matches!(self.shape, Shape::Conflict { .. }) {
            found.push((name.to_owned(), self));
        }
        self.returned_parts().iter().for_each(|child| child.conflicts(&format!("{name}.{}", child.name), found));
    }

    /// Fails with all of `found`, each once, if there are any.
    pub fn report_conflicts(found: &[(String, &Column)]) -> Result<()> {
        Self::report_conflicts_in(found, &[])
    }

    /// Like [`Column::report_conflicts`], where leaving out the `selected` columns would do.
    pub fn report_conflicts_in(found: &[(String, &Column)], selected: &[String]) -> Result<()> {
        let (mut lines, mut fixes) = (String::new(), Vec::new());
        let mut reported = foldhash::HashSet::default();
        for (name, column) in found.iter().filter(|(name, _)| reported.insert(name)) {
            if let Shape::Conflict { seen, fix } = &column.shape {
                let seen: Vec<_> = seen.iter().map(|(name, path)| format!("{name} in {path}")).collect();
                lines += &format!("\n  {name} is {}", seen.join(", and "));
                fixes.push(cast_option(name, fix));
            }
        }
        if fixes.is_empty() {
            return Ok(());
        }
        let subject = if fixes.len() == 1 { "a column has".into() } else { format!("{} columns have", fixes.len()) };
        let mut message =
            format!("{subject} types that cannot be unified:{lines}\nChoose a type with {}", fixes.join(" "));
        if !selected.is_empty() {
            let quoted = |name: &String| {
                if name.contains([',', '"', '`']) { format!("\"{}\"", name.replace('"', "\"\"")) } else { name.clone() }
            };
            let list = shell_word(&selected.iter().map(quoted).collect::<Vec<_>>().join(","));
            message +=
                &format!("\nOr leave {} out with --exclude {list}", if selected.len() == 1 { "it" } else { "them" });
        }
        Err(Error::new(ErrorKind::TypeConflict, message).about_column(&found[0].0))
    }
}

/// The option that sets a column's type, ready to paste into a shell.
pub(crate) fn cast_option(column: &str, type_name: &str) -> String {
    shell_option("cast", column, type_name)
}

/// `--flag name=value`, ready to paste into a shell.
pub(crate) fn shell_option(flag: &str, name: &str, value: &str) -> String {
    format!("--{flag} {}", shell_word(&format!("{name}={value}")))
}

fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "=_.-:,".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Columns side by side. What takes a pass over all of them is worked out once, so that matching a file against them
/// costs only what the file has. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Siblings(Option<Arc<Shared>>);

#[derive(Clone, Debug, Default)]
struct Shared {
    columns: Vec<Column>,
    index: OnceLock<FieldIndex<'static>>,
    fields: OnceLock<Fields>,
}

impl Siblings {
    /// As Arrow has them.
    pub fn fields(&self) -> Fields {
        let fields =
            |shared: &Arc<Shared>| shared.fields.get_or_init(|| self.iter().map(Column::field).collect()).clone();
        self.0.as_ref().map(fields).unwrap_or_default()
    }

    /// The position of the one called `name`.
    pub fn find(&self, name: &str, exactly: bool) -> Option<usize> {
        self.index()?.find(name, exactly)
    }

    /// For each column that one of `fields` supplies, in order: its position, and that field's.
    pub fn supplied_by(&self, fields: &[FileField]) -> Vec<(usize, usize)> {
        let (Some(own), theirs) = (self.index(), FieldIndex::of(fields)) else { return Vec::new() };
        let mut pairs = Vec::with_capacity(fields.len());
        for (field, FileField { name, .. }) in fields.iter().enumerate() {
            let finds_it = |&column: &usize| theirs.find(&self[column].name, self[column].exact_name) == Some(field);
            pairs.extend(own.in_any_case(name).filter(finds_it).map(|column| (column, field)));
        }
        pairs.sort_unstable();
        pairs
    }

    /// For a change that leaves the column's name as it is.
    pub fn keeping_name(&mut self, position: usize) -> &mut Column {
        let shared = Arc::make_mut(self.0.get_or_insert_default());
        shared.fields.take();
        &mut shared.columns[position]
    }

    fn index(&self) -> Option<&FieldIndex<'static>> {
        Some(self.0.as_ref()?.index.get_or_init(|| FieldIndex::new(self.iter().map(|column| column.name.clone()))))
    }
}

impl Deref for Siblings {
    type Target = Vec<Column>;

    fn deref(&self) -> &Vec<Column> {
        static NONE: Vec<Column> = Vec::new();
        self.0.as_ref().map_or(&NONE, |shared| &shared.columns)
    }
}

impl DerefMut for Siblings {
    /// Forgets what was worked out.
    fn deref_mut(&mut self) -> &mut Vec<Column> {
        let shared = Arc::make_mut(self.0.get_or_insert_default());
        shared.index.take();
        shared.fields.take();
        &mut shared.columns
    }
}

impl From<Vec<Column>> for Siblings {
    fn from(columns: Vec<Column>) -> Self {
        Self((!columns.is_empty()).then(|| Arc::new(Shared { columns, ..Shared::default() })))
    }
}
