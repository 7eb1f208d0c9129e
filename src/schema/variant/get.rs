//! `variant_get`: what it asks for, and where one file keeps that.

use std::fmt;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;

use super::sort::Sort;
use super::step::Step;
use super::{METADATA, TYPED_VALUE, VALUE, groups, values, variant_type};
use crate::error::{Error, ErrorKind, Result};
use crate::schema::cast::FlatConversion;
use crate::schema::column::{Column, Shape};
use crate::schema::file::{Extension, FileField, Kind};
use crate::schema::keys::{Domain, Keys};
use crate::schema::names::{parse_type, type_name};
use crate::schema::values::Values;

/// A path into a variant, and the type in which its value is wanted.
#[derive(Debug)]
pub(crate) struct VariantGet {
    /// As it was typed.
    path: String,
    steps: Vec<Step>,
    pub result: Column,
}

/// The groups of one file that a path leads through, from the variant itself as far as it is shredded.
#[derive(Debug)]
pub(crate) struct Route {
    groups: Vec<FileField>,
    /// Whether the last group's `typed_value` holds values that are asked for.
    ends_in_leaf: bool,
}

impl VariantGet {
    /// Without a type, the value stays a variant.
    pub fn new(path: &str, type_name: Option<&str>) -> Result<Self> {
        let result = match type_name {
            Some(name) if name.trim().eq_ignore_ascii_case("uuid") => Column {
                extension: Some(Extension::named(Extension::UUID)),
                ..Column::new("", Shape::Flat(DataType::FixedSizeBinary(16)), Vec::new())
            },
            _ => Column::of_type("", &type_name.map_or_else(|| Ok(variant_type()), parse_type)?),
        };
        let get = Self { steps: values::parse_path(path)?, path: path.into(), result };
        if get.result.is_variant || Sort::of(&get.kind()).is_some() {
            return Ok(get);
        }
        let message = "variant_get gives a boolean, a number, a date, a time, a timestamp, a string, a binary, a uuid or a variant";
        Err(Error::new(ErrorKind::InvalidFilter, message))
    }

    /// That of its result, as a file would have it.
    pub fn kind(&self) -> Kind {
        if self.result.is_uuid() { Kind::Uuid } else { self.result.as_file_field().kind }
    }

    /// `variant` is a struct that [may be one](FileField::may_be_variant).
    pub fn route(&self, variant: &FileField) -> Result<Route> {
        let (mut groups, mut group) = (Vec::new(), variant);
        for step in self.steps.iter().map(Some).chain([None]) {
            groups::check_own(group)?;
            groups.push(group.clone());
            let below = group.child(TYPED_VALUE).and_then(|typed| match (step?, &typed.kind) {
                (Step::Field(name), Kind::Struct) => typed.child(name),
                (Step::Item(_), Kind::List) => typed.children.first(),
                _ => None,
            });
            let Some(below) = below else { break };
            group = below;
        }
        let sorts = Sort::of(&self.kind()).zip(group.child(TYPED_VALUE).and_then(|typed| Sort::of(&typed.kind)));
        let ends_in_leaf = groups.len() > self.steps.len() && sorts.is_some_and(|(own, stored)| own.takes(stored));
        Ok(Route { groups, ends_in_leaf })
    }

    /// From a shredded leaf of that kind. `None` where that would round what must become NULL.
    pub fn conversion_from(&self, kind: &Kind) -> Option<FlatConversion> {
        let scale = |kind| match Keys::of_kind(kind)?.domain {
            Domain::Decimal { scale } => Some(scale),
            _ => None,
        };
        let own = self.kind();
        let would_round = scale(kind).zip(scale(&own)).is_some_and(|(from, to)| from > to);
        FlatConversion::new("", kind, &self.result.data_type(), true)
            .filter(|_| !would_round)
            .map(FlatConversion::or_null)
    }

    /// From the `values` of `variant`, which has all that [`Route::field`] gave. The result is as a decoder would give it.
    pub fn extract(&self, variant: &FileField, values: &Values) -> Result<ArrayRef> {
        values::extract(&self.steps, &self.result.data_type(), variant, values)
    }

    /// From variants as a scan returns them, and in the type of its result.
    pub fn apply(&self, variants: &ArrayRef) -> Result<ArrayRef> {
        values::extract_from_whole(&self.steps, &self.result.data_type(), variants)
    }
}

/// The arguments after the variant, as SQL.
impl fmt::Display for VariantGet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.result.is_uuid() { "uuid".into() } else { type_name(&self.result.data_type()) };
        write!(f, "'{}', '{}'", self.path.replace('\'', "''"), name.replace('\'', "''"))
    }
}

impl Route {
    /// How many groups it has. Their *levels* count from 0.
    pub fn levels(&self) -> usize {
        self.groups.len()
    }

    pub fn fields(&self) -> usize {
        let mut count = 0;
        self.groups.iter().for_each(|group| group.walk(&mut |_| count += 1));
        count
    }

    pub fn metadata(&self) -> Option<&FileField> {
        self.groups[0].child(METADATA)
    }

    /// What is left unshredded at a level.
    pub fn remainder(&self, level: usize) -> Option<&FileField> {
        self.groups[level].child(VALUE)
    }

    /// The shredded object or array at a level that is not the last.
    pub fn shredded(&self, level: usize) -> Option<&FileField> {
        self.groups[level].child(TYPED_VALUE).filter(|_| level + 1 < self.levels())
    }

    /// The plain column at its end.
    pub fn leaf(&self) -> Option<&FileField> {
        self.groups.last()?.child(TYPED_VALUE).filter(|_| self.ends_in_leaf)
    }

    /// If so, its leaves do not have one value for each row.
    pub fn enters_an_array(&self) -> bool {
        (0..self.levels()).filter_map(|level| self.shredded(level)).any(|typed| typed.kind == Kind::List)
    }

    /// As little of the variant as holds its leaf and the remainders at the levels that are `wanted`. `None` if that
    /// is nothing.
    pub fn field(&self, get: &VariantGet, wanted: impl Fn(usize) -> bool) -> Option<FileField> {
        let with = |field: &FileField, children| FileField::new(&field.name, field.id, field.kind.clone(), children);
        let (mut below, mut needs_names) = (None::<FileField>, false);
        for (level, group) in self.groups.iter().enumerate().rev() {
            let typed = match self.shredded(level) {
                Some(typed) => below.map(|below| with(typed, vec![below])),
                None => self.leaf().cloned(),
            };
            let remainder = self.remainder(level).filter(|_| wanted(level)).cloned();
            needs_names |= remainder.is_some() && level < get.steps.len();
            let metadata = self.metadata().filter(|_| level == 0 && needs_names).cloned();
            let children: Vec<_> = [metadata, remainder, typed].into_iter().flatten().collect();
            below = (!children.is_empty()).then(|| with(group, children));
        }
        below
    }
}
