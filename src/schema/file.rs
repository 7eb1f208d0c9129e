//! One file's schema, in terms that both formats share.

use std::borrow::Cow;
use std::fmt::Display;

use arrow::datatypes::{DataType, TimeUnit};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::names::{decimal, type_name};
use crate::error::{Error, ErrorKind, Result};

/// The top-level columns of a file that a query may need. Files with equal schemas share one.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct FileSchema {
    pub fields: Vec<FileField>,
    /// Hive kept the real names in its metastore and wrote `_col0`, `_col1`…
    pub unnamed: bool,
}

/// A table may have millions of these, so what few of them have is boxed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileField {
    pub name: String,
    /// The format's own number for this node.
    pub id: usize,
    /// The number that its table gave it, which outlasts its name.
    pub field_id: Option<u32>,
    pub kind: Kind,
    pub children: Vec<FileField>,
    pub extension: Option<Box<Extension>>,
    /// The type that the format itself gives it, where its writer means another by that.
    pub stored_type: Option<Box<DataType>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// Strings and binaries are view types, and decimals have 128 or 256 bits, whatever their layout in the file.
    Flat(DataType),
    /// An ORC timestamp or a Parquet INT96: nanoseconds, over a range that no Arrow unit covers.
    Wide {
        zoned: bool,
        by_spark: bool,
        beyond_nanos: bool,
    },
    /// Sixteen bytes, which are their usual spelling where the table has a string.
    Uuid,
    Struct,
    List,
    Map,
    Union,
    /// It has no say in the table's type, and fails only the scans that need it.
    Unreadable {
        error: ErrorKind,
        cause: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Extension {
    pub name: String,
    pub metadata: Option<String>,
    /// Set if the extension is defined on a list of this fixed length, as tensors are.
    pub list_length: Option<i32>,
}

impl Extension {
    pub const UUID: &str = "arrow.uuid";
    pub const JSON: &str = "arrow.json";
    pub const VARIANT: &str = "arrow.parquet.variant";

    pub fn named(name: &str) -> Self {
        Self { name: name.into(), metadata: None, list_length: None }
    }
}

impl Kind {
    pub fn damaged(cause: impl Display) -> Self {
        Self::Unreadable { error: ErrorKind::Corrupt, cause: Error::corrupt(cause).cause() }
    }

    pub fn unsupported(cause: impl Display) -> Self {
        Self::Unreadable { error: ErrorKind::Unsupported, cause: format!("{cause}. Leave it out with --select") }
    }

    pub fn of_decimal(precision: i64, scale: i64, most_digits: i64) -> Self {
        match decimal(precision, scale) {
            Some(data_type) if precision <= most_digits => Self::Flat(data_type),
            _ if precision > most_digits && (0..=precision).contains(&scale) => {
                Self::unsupported(format_args!("decimal({precision},{scale}) has more than {most_digits} digits"))
            }
            _ => Self::damaged(format_args!("decimal({precision},{scale}) is not a type")),
        }
    }

    /// The nearest Arrow type, unless this is nested.
    pub fn flat_type(&self) -> Option<DataType> {
        match self {
            Self::Flat(data_type) => Some(data_type.clone()),
            Self::Wide { zoned, .. } => Some(DataType::Timestamp(TimeUnit::Nanosecond, zoned.then(|| "UTC".into()))),
            Self::Uuid => Some(DataType::FixedSizeBinary(16)),
            _ => None,
        }
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Struct | Self::List | Self::Map | Self::Union)
    }

    /// Whether it tells anything about its column's type.
    pub fn is_typed(&self) -> bool {
        !self.is_null() && !matches!(self, Self::Unreadable { .. })
    }

    pub fn is_null(&self) -> bool {
        *self == Self::Flat(DataType::Null)
    }

    pub fn name(&self) -> String {
        match self {
            Self::Flat(data_type) => type_name(data_type),
            Self::Wide { zoned: true, .. } => "timestamp[tz=UTC]".into(),
            Self::Wide { zoned: false, .. } => "timestamp".into(),
            Self::Uuid => "binary(16)".into(),
            Self::Unreadable { .. } => "unreadable".into(),
            Self::Struct => "struct".into(),
            Self::List => "list".into(),
            Self::Map => "map".into(),
            Self::Union => "union".into(),
        }
    }
}

impl FileField {
    pub fn new(name: impl Into<String>, id: usize, kind: Kind, mut children: Vec<FileField>) -> Self {
        if kind == Kind::Struct {
            rename_duplicates(&mut children);
        }
        let extension = (kind == Kind::Uuid).then(|| Extension::named(Extension::UUID).into());
        children.shrink_to_fit();
        Self { name: name.into(), id, field_id: None, kind, children, extension, stored_type: None }
    }

    /// Gives it the type that its writer means.
    pub fn reinterpret(&mut self, meant: DataType) {
        self.stored_type = self.kind.flat_type().map(Box::new);
        self.kind = Kind::Flat(meant);
    }

    /// Fails if it, or a field below it, is of a type that cannot be read.
    pub fn check_readable(&self) -> Result<()> {
        if let Kind::Unreadable { error, cause } = &self.kind {
            return Err(Error::new(*error, cause));
        }
        self.children.iter().try_for_each(Self::check_readable)
    }

    /// A struct's fields are reported one by one, so only the other nested types spell out what they hold.
    pub fn type_name(&self) -> String {
        if self.is_variant() {
            return "variant".into();
        }
        if self.kind == Kind::Struct || self.children.is_empty() {
            return self.kind.name();
        }
        format!("{}<{}>", self.kind.name(), self.children.iter().map(Self::type_name).collect::<Vec<_>>().join(", "))
    }

    /// Like [`FileField::type_name`], with a struct's fields too.
    pub fn whole_type_name(&self) -> String {
        let part = |own: &Self| match self.kind {
            Kind::Struct => format!("{}: {}", own.name, own.whole_type_name()),
            _ => own.whole_type_name(),
        };
        let parts = || self.children.iter().map(part).collect::<Vec<_>>().join(", ");
        let has_parts = self.kind.is_nested() && !self.is_variant();
        if has_parts { format!("{}<{}>", self.kind.name(), parts()) } else { self.type_name() }
    }

    /// As little of this field as tells which of its rows are NULL.
    pub fn skeleton(&self) -> Self {
        let children = match self.kind {
            Kind::Union => &self.children[..],
            _ => {
                let telling = self.children.iter().position(|child| child.kind.is_typed()).unwrap_or(0);
                self.children.get(telling..=telling).unwrap_or_default()
            }
        };
        Self::new(&self.name, self.id, self.kind.clone(), children.iter().map(Self::skeleton).collect())
    }

    /// This field and those below it along `names`, as far as they lead. Each name says whether only its own spelling
    /// counts. The parts of a list and a map are `item`, `key` and `value`.
    pub fn descend<'a>(&self, names: impl Iterator<Item = (&'a str, bool)>) -> Vec<&FileField> {
        let below = names.scan(self, |parent, (name, exactly)| {
            let position = match parent.kind {
                Kind::Struct => FieldIndex::of(&parent.children).find(name, exactly)?,
                Kind::List | Kind::Map => usize::from(name == "value"),
                _ => return None,
            };
            *parent = parent.children.get(position)?;
            Some(*parent)
        });
        std::iter::once(self).chain(below).collect()
    }

    /// Calls `visit` on this field and on all below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a FileField)) {
        visit(self);
        self.children.iter().for_each(|child| child.walk(visit));
    }
}

impl FileSchema {
    /// `names` are those of all the file's columns, wanted or not.
    pub fn new<'a>(mut fields: Vec<FileField>, mut names: impl ExactSizeIterator<Item = &'a str>) -> Self {
        rename_duplicates(&mut fields);
        fields.shrink_to_fit();
        Self { fields, unnamed: names.len() > 0 && names.all(is_placeholder) }
    }

    /// With what decides the unit of each wide timestamp.
    pub fn with_units(&self, spark: bool, is_beyond_nanos: impl Fn(&FileField) -> bool) -> Self {
        self.with_each_field(|field| {
            if let Kind::Wide { zoned, .. } = field.kind {
                field.kind = Kind::Wide { zoned, by_spark: spark, beyond_nanos: is_beyond_nanos(field) };
            }
        })
    }

    /// With the null type for the fields of these ids.
    pub fn with_null_type(&self, ids: &[usize]) -> Self {
        let ids: HashSet<usize> = ids.iter().copied().collect();
        self.with_each_field(|field| {
            if ids.contains(&field.id) {
                *field = FileField::new(&field.name, field.id, Kind::Flat(DataType::Null), Vec::new());
            }
        })
    }

    pub fn with_each_field(&self, change: impl Fn(&mut FileField)) -> Self {
        let mut fields = self.fields.clone();
        let mut pending: Vec<_> = fields.iter_mut().collect();
        while let Some(field) = pending.pop() {
            change(field);
            pending.extend(&mut field.children);
        }
        Self { fields, unnamed: self.unnamed }
    }
}

/// A second `a` becomes `a:1`, or the next such name that is free, so that no column is lost.
fn rename_duplicates(fields: &mut [FileField]) {
    // For each name, the last number that it was given. `None` until a field has kept it.
    let mut names: HashMap<String, Option<usize>> = fields.iter().map(|field| (field.name.clone(), None)).collect();
    if names.len() == fields.len() {
        return;
    }
    for field in fields {
        let numbered = |number| format!("{}:{number}", field.name);
        let number =
            names[&field.name].and_then(|last| (last + 1..).find(|&next| !names.contains_key(&numbered(next))));
        let name = number.map_or_else(|| field.name.clone(), numbered);
        names.insert(std::mem::replace(&mut field.name, name), Some(number.unwrap_or(0)));
    }
}

/// Whether it is one of Hive's `_col0`, `_col1`…
pub(crate) fn is_placeholder(name: &str) -> bool {
    name.strip_prefix("_col").is_some_and(|number| number.parse::<u32>().is_ok())
}

pub(crate) fn fold_case(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        name.into()
    } else {
        name.to_lowercase().into()
    }
}

/// The spelling that all names which match `name` have in common.
pub(crate) fn comparable(name: &str, case_sensitive: bool) -> Cow<'_, str> {
    if case_sensitive { name.into() } else { fold_case(name) }
}

/// Finds sibling fields by name, in constant time however many there are.
#[derive(Clone, Debug)]
pub(crate) struct FieldIndex<'a> {
    by_folded_name: HashMap<Cow<'a, str>, Vec<(usize, Cow<'a, str>)>>,
    /// No spelling of any of the names has more bytes. It spares a long dotted name a search at each of its dots.
    longest: usize,
}

impl<'a> FieldIndex<'a> {
    pub fn new(names: impl Iterator<Item = impl Into<Cow<'a, str>>>) -> Self {
        let mut by_folded_name =
            HashMap::<_, Vec<_>>::with_capacity_and_hasher(names.size_hint().0, Default::default());
        for (index, name) in names.map(Into::into).enumerate() {
            let folded = match &name {
                Cow::Borrowed(name) => fold_case(name),
                Cow::Owned(name) => fold_case(name).into_owned().into(),
            };
            by_folded_name.entry(folded).or_insert_with(|| Vec::with_capacity(1)).push((index, name));
        }
        let longest = by_folded_name.keys().map(|name| name.len() * char::MAX_LEN_UTF8).max().unwrap_or(0);
        Self { by_folded_name, longest }
    }

    pub fn of(fields: &'a [FileField]) -> Self {
        Self::new(fields.iter().map(|field| field.name.as_str()))
    }

    /// The exact spelling wins. Another one counts if it is the only one, unless `exactly`.
    pub fn find(&self, name: &str, exactly: bool) -> Option<usize> {
        if name.len() > self.longest {
            return None;
        }
        let spellings = self.by_folded_name.get(fold_case(name).as_ref())?;
        let exact = spellings.iter().find(|(_, spelling)| *spelling == name);
        exact.or(spellings.first().filter(|_| !exactly && spellings.len() == 1)).map(|(index, _)| *index)
    }

    /// The positions of all spellings of `name`.
    pub fn in_any_case(&self, name: &str) -> impl Iterator<Item = usize> {
        self.by_folded_name.get(fold_case(name).as_ref()).into_iter().flatten().map(|(index, _)| *index)
    }

    pub fn has_several_spellings(&self, name: &str) -> bool {
        self.by_folded_name.get(fold_case(name).as_ref()).is_some_and(|spellings| spellings.len() > 1)
    }
}

/// The top-level columns whose metadata is worth parsing. It may include some that the query turns out not to need.
#[derive(Clone, Debug)]
pub(crate) enum Wanted {
    All,
    Named(HashSet<String>),
}

impl Wanted {
    /// `a.b` may be a column or a field of `a`, and `a:1` a second `a`.
    pub fn named<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut folded = HashSet::default();
        for name in names.map(fold_case) {
            folded.extend(name.match_indices(['.', ':']).map(|(end, _)| name[..end].to_owned()));
            folded.insert(name.into_owned());
        }
        Self::Named(folded)
    }

    /// A second `a` is wanted wherever the first is, whether or not it has its name `a:1` yet.
    pub fn includes(&self, name: &str) -> bool {
        let Self::Named(names) = self else { return true };
        let name = fold_case(name);
        names.contains(name.as_ref()) || name.rsplit_once(':').is_some_and(|(first, _)| names.contains(first))
    }
}
