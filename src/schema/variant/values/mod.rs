//! The rows of variants: checking their bytes, putting them together, taking a path out, and JSON.

mod encoded;
mod extract;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod json;
mod leaf;
mod names;
mod primitive;
mod shredded;
mod unshred;

pub(super) use extract::{extract, extract_from_whole, parse_path};
#[cfg(any(test, fuzzing))]
pub(crate) use fuzz::check_variant;
pub(crate) use json::as_json;
#[cfg(feature = "write")]
pub(crate) use json::write_json;
pub(crate) use unshred::unshred;
