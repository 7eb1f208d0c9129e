//! Expressions bound to types: working them out for rows, and turning conditions on them into sets of a bare column.

mod access;
mod compile;
mod computed;
mod evaluate;
mod fold;
mod inputs;
mod lower;
mod origin;
mod outcome;
mod preimage;
mod scalar;
mod sql;
mod variant;

pub(super) use compile::as_condition;
pub(crate) use computed::Computed;
pub(crate) use inputs::{Inputs, Supplied};
pub(super) use lower::{lower, within_bounds};
pub(crate) use outcome::{Evaluated, Outcome};
pub(crate) use scalar::Scalar;
