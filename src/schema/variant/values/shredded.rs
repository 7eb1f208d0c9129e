//! The columns of a variant, as they were read from a file.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray};
use arrow::buffer::NullBuffer;
use foldhash::HashMap;

use super::encoded::invalid;
use super::leaf::Leaf;
use crate::error::{Error, Result};
use crate::schema::file::{FileField, Kind};
use crate::schema::values::{Layout, Nested, Values};
use crate::schema::variant::{METADATA, TYPED_VALUE, VALUE};

/// Some rows of a variant. A column that was not read counts as NULL.
pub struct Shredded<'a> {
    pub rows: usize,
    pub nulls: Option<NullBuffer>,
    pub metadata: Option<BinaryViewArray>,
    pub root: Group<'a>,
}

pub struct Group<'a> {
    pub remainder: Option<BinaryViewArray>,
    pub typed: Option<Typed<'a>>,
    typed_nulls: Option<NullBuffer>,
}

pub enum Typed<'a> {
    Primitive(Leaf),
    Object(Fields<'a>),
    /// Where each row's items start, and lastly where they all end.
    Array(Vec<usize>, Box<Group<'a>>),
}

pub struct Fields<'a> {
    pub in_order: Vec<(&'a str, Group<'a>)>,
    positions: HashMap<&'a str, usize>,
}

impl<'a> Fields<'a> {
    pub fn get(&self, name: &str) -> Option<&Group<'a>> {
        match &self.in_order[..] {
            [(only, group)] => (*only == name).then_some(group),
            all => Some(&all[*self.positions.get(name)?].1),
        }
    }
}

/// `None` if all of it is NULL.
fn child<'a, 'v>(field: &'a FileField, values: &'v Values, name: &str) -> Option<(&'a FileField, &'v Values)> {
    let Values::Nested(nested) = values else { return None };
    let (field, values) = field.children.iter().zip(&nested.children).find(|(child, _)| child.name == name)?;
    (values.null_count() < values.len()).then_some((field, values))
}

fn bytes_in(field: &FileField, values: &Values, name: &str) -> Result<Option<BinaryViewArray>> {
    child(field, values, name).map(|(_, values)| Ok(values.flatten()?.as_binary_view().clone())).transpose()
}

fn bytes_at(array: &Option<BinaryViewArray>, row: usize) -> Option<&[u8]> {
    array.as_ref().filter(|array| array.is_valid(row)).map(|array| array.value(row))
}

impl<'a> Shredded<'a> {
    /// The shredding of `variant` has been checked.
    pub fn new(variant: &'a FileField, values: &Values) -> Result<Self> {
        let (metadata, root) = (bytes_in(variant, values, METADATA)?, Group::new(variant, values)?);
        Ok(Self { rows: values.len(), nulls: values.nulls(), metadata, root })
    }

    /// Of variants as a scan returns them.
    pub fn of_whole(variants: &ArrayRef) -> Self {
        let [metadata, remainder] = [0, 1].map(|part| Some(variants.as_struct().column(part).as_binary_view().clone()));
        let root = Group { remainder, typed: None, typed_nulls: None };
        Self { rows: variants.len(), nulls: variants.logical_nulls(), metadata, root }
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    pub fn metadata_at(&self, row: usize) -> Result<&[u8]> {
        bytes_at(&self.metadata, row).ok_or_else(|| invalid("it has no metadata"))
    }
}

impl<'a> Group<'a> {
    fn new(field: &'a FileField, values: &Values) -> Result<Self> {
        let typed = child(field, values, TYPED_VALUE);
        Ok(Self {
            remainder: bytes_in(field, values, VALUE)?,
            typed: typed.map(|(field, values)| Typed::new(field, values)).transpose()?,
            typed_nulls: typed.and_then(|(_, values)| values.nulls()),
        })
    }

    /// Only an object may have both.
    pub fn at(&self, row: usize) -> Result<(Option<&Typed<'a>>, Option<&[u8]>)> {
        let typed = self.typed.as_ref().filter(|_| self.typed_nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
        match (typed, bytes_at(&self.remainder, row)) {
            (Some(Typed::Primitive(_) | Typed::Array(..)), Some(_)) => Err(invalid("a value is both shredded and not")),
            both => Ok(both),
        }
    }
}

impl<'a> Typed<'a> {
    fn new(field: &'a FileField, values: &Values) -> Result<Self> {
        Ok(match (&field.kind, values) {
            (Kind::Struct, Values::Nested(nested)) => {
                let group = |(field, values): (&'a FileField, _)| Ok((field.name.as_str(), Group::new(field, values)?));
                let in_order: Vec<_> = field.children.iter().zip(&nested.children).map(group).collect::<Result<_>>()?;
                let positions = in_order.iter().enumerate().map(|(position, (name, _))| (*name, position)).collect();
                Self::Object(Fields { in_order, positions })
            }
            (Kind::List, Values::Nested(Nested { layout: Layout::Lengths(lengths), children, .. })) => {
                let mut starts = vec![0];
                lengths.iter().for_each(|&length| starts.push(starts[starts.len() - 1] + length as usize));
                Self::Array(starts, Group::new(&field.children[0], &children[0])?.into())
            }
            (_, Values::Nested(_)) => return Err(Error::internal("a variant's columns do not have their types")),
            (kind, _) => Self::Primitive(Leaf::new(kind, &values.flatten()?)),
        })
    }
}

/// The places of one row's items.
pub fn items_of(starts: &[usize], row: usize) -> Range<usize> {
    starts[row]..starts[row + 1]
}
