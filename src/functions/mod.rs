//! The functions and operators of expressions: the types that each takes and gives, and its loop over arrays.
//!
//! It knows nothing of columns, files or filters.

mod arithmetic;
mod cast;
mod catalog;
mod constants;
mod dates;
mod function;
mod given;
mod lists;
mod numbers;
mod patterns;
mod rounding;
mod rows;
mod shifts;
mod text;

pub(crate) use cast::{cast, uuid_as_text};
pub(crate) use catalog::{Entry, infix, negation, unknown_function};
pub(crate) use constants::constant_of;
pub(crate) use function::{Arguments, Course, Function, Refusal, Room};
pub(crate) use given::{Given, common_type};
pub(crate) use lists::{field_of, item_at, items_of, repeat_for_items};
pub(crate) use numbers::in_full;
pub(crate) use patterns::as_like;
pub(crate) use rows::{either, pick, take};
