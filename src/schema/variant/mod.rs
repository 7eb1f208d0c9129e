//! Parquet's VARIANT: a value of any shape in each row.
//!
//! A file stores one as a struct. Its `metadata` has the names of the fields, and its `value` the encoded bytes. What
//! is *shredded* has been moved from there to `typed_value`: a plain column, or a struct or list of further such groups.

mod get;
mod groups;
mod sort;
mod step;
#[cfg_attr(not(feature = "variant"), path = "no_values.rs")]
mod values;

use arrow::datatypes::DataType;

use super::file::{Extension, FileField, Kind};
use super::values::Values;
use crate::error::Result;

pub(crate) use super::layouts::{METADATA, VALUE, variant_type};
pub(crate) use get::{Route, VariantGet};
#[cfg(all(any(test, fuzzing), feature = "variant"))]
pub(crate) use values::check_variant;
pub(crate) use values::{as_json, unshred};
#[cfg(feature = "write")]
pub(crate) use {super::layouts::is_variant_type, values::write_json};

const TYPED_VALUE: &str = "typed_value";

impl FileField {
    pub fn marked_as_variant(self) -> Self {
        Self { extension: Some(Extension::named(Extension::VARIANT).into()), ..self }
    }

    /// Whether its file says that it is one.
    pub fn is_variant(&self) -> bool {
        self.extension.as_ref().is_some_and(|own| own.name == Extension::VARIANT) && self.has_variant_metadata()
    }

    /// Whether it is one, or a struct with just the fields of one.
    pub fn may_be_variant(&self) -> bool {
        let is_known = |child: &Self| [METADATA, VALUE, TYPED_VALUE].contains(&child.name.as_str());
        self.is_variant() || self.has_variant_metadata() && self.children.iter().all(is_known)
    }

    fn has_variant_metadata(&self) -> bool {
        cfg!(feature = "variant")
            && self.kind == Kind::Struct
            && self.child(METADATA).is_some_and(|own| own.kind == Kind::Flat(DataType::BinaryView))
    }

    /// `None` too for one that has only NULLs.
    fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name && !child.kind.is_null())
    }

    /// Checks how a variant is shredded, before any of its rows is read.
    pub fn check_shredding(&self) -> Result<()> {
        groups::check(self)
    }

    /// Fails unless all variants in and below it are valid in these rows.
    pub fn check_variants(&self, rows: &Values) -> Result<()> {
        match rows {
            _ if self.is_variant() => self.check_shredding().and_then(|()| unshred(self, rows)).map(drop),
            Values::Nested(nested) => {
                self.children.iter().zip(&nested.children).try_for_each(|(own, rows)| own.check_variants(rows))
            }
            _ => Ok(()),
        }
    }
}
