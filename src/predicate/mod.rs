//! A filter bound to types: adapting it to a file, judging summaries, and testing values.
//!
//! Binding pushes `NOT` down into the leaves, so a predicate is two-valued: it says which rows come back, and UNKNOWN
//! counts as FALSE.

mod adapt;
mod adapter;
mod bind;
mod clue;
mod column;
mod compare;
mod condition;
mod conjunct;
mod display;
mod expression;
mod guard;
mod judge;
mod leaf;
mod literal;
mod matcher;
mod members;
mod pairs;
mod pattern;
mod seen;
mod set;
mod slots;
mod summary;
mod tree;
mod uuid;
mod verdict;
mod watched;

pub(crate) use adapt::{adapt, as_understood};
pub(crate) use adapter::Adapter;
pub(crate) use bind::{Binder, Partly, Slots, names_the_clock, time_now};
pub(crate) use column::BoundColumn;
pub use conjunct::{AdaptedFilter, Conjunct, adapt_filter_for_file, adapt_filter_for_file_with_types};
pub(crate) use expression::{Evaluated, Inputs, Outcome, Scalar, Supplied};
pub(crate) use leaf::Leaf;
pub(crate) use seen::{Points, Seen, nan_of};
pub(crate) use set::RangeSet;
pub(crate) use slots::BySlot;
pub(crate) use summary::{Bounds, Held, Point, Summary};
pub(crate) use tree::Predicate;
pub(crate) use verdict::Verdict;
pub(crate) use watched::{Observed, OwnedPoint, Watched};
