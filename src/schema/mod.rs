//! Unifying file schemas, and converting what a file holds to the unified types.

pub(crate) mod calendar;
mod cast;
mod column;
mod convert;
mod copying;
mod domains;
mod file;
pub(crate) mod interval;
pub(crate) mod keys;
mod names;
mod nulls;
pub(crate) mod number;
mod offsets;
mod parts;
mod table;
pub(crate) mod text;
mod unify;
mod values;

pub(crate) use cast::FlatConversion;
pub(crate) use column::{Column, Shape, Siblings, cast_option};
pub(crate) use convert::Conversion;
pub(crate) use copying::{concat, nearest_floats, small_integers, widen, within};
pub(crate) use file::{Extension, FieldIndex, FileField, FileSchema, Kind, Wanted};
pub(crate) use names::{decimal, without_layout};
pub use names::{parse_type, type_name};
pub(crate) use nulls::Nulls;
pub(crate) use offsets::{lists_of, offset_layout, with_offsets};
pub(crate) use parts::Parts;
pub(crate) use table::Table;
pub(crate) use unify::{unify, unify_flat};
pub(crate) use values::{Dictionary, Layout, Nested, Values, as_bytes, is_bytes, slot_bytes};
