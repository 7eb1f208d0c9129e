//! Unifying file schemas, and converting what a file holds to the unified types.

pub(crate) mod calendar;
mod cast;
mod column;
mod convert;
mod copying;
mod default;
mod dictionaries;
mod domains;
mod file;
pub(crate) mod interval;
pub(crate) mod keys;
mod layouts;
mod names;
mod nearest;
mod nulls;
pub(crate) mod number;
mod numbered;
mod offsets;
mod parts;
mod renames;
mod resolve;
mod saved;
mod table;
pub(crate) mod text;
mod unify;
mod values;
pub(crate) mod variant;

pub(crate) use cast::FlatConversion;
pub(crate) use column::{Column, Shape, Siblings, cast_option, shell_option};
pub(crate) use convert::Conversion;
pub(crate) use copying::{concat, nearest_floats, small_integers, widen, within};
pub(crate) use default::DefaultValue;
pub(crate) use dictionaries::{dictionary_layout, with_keys};
pub(crate) use file::{
    Extension, FieldIndex, FileField, FileSchema, Kind, Wanted, comparable, fold_case, is_placeholder,
};
pub(crate) use layouts::without_layout;
pub(crate) use names::decimal;
pub use names::{parse_type, type_name};
pub(crate) use nearest::did_you_mean;
pub(crate) use nulls::Nulls;
pub use numbered::MatchBy;
pub(crate) use numbered::NumberedNames;
pub(crate) use offsets::{lists_of, offset_layout, with_offsets};
pub(crate) use parts::Parts;
pub(crate) use renames::{Renames, both_feed};
pub(crate) use resolve::Resolver;
pub(crate) use saved::SavedPart;
pub(crate) use table::{Cast, Table};
pub use text::parse_time;
pub(crate) use unify::{unify, unify_flat};
pub(crate) use values::{Dictionary, Layout, Nested, Values, as_bytes, is_bytes, slot_bytes};
