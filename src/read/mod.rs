//! From a row group to batches.
//!
//! [`work`] makes the jobs, and each reads one [`piece`]: it filters each of its [`windows`] in [`evaluate`] and decodes
//! the rest of the rows that pass in [`output`]. [`delivery`] hands them over, after a [`join`] of small parcels, and the
//! caller takes them as [`batches`]. A [`visit`] reads in the same way, but only to [`observe`] some columns.

mod batches;
mod computed;
mod delivery;
mod evaluate;
mod file;
mod input;
mod join;
mod observe;
mod output;
mod piece;
mod rearrange;
mod visit;
mod window_size;
mod windows;
mod work;

pub use batches::{BatchStream, Batches, Count, Progress};
pub(crate) use observe::{Sight, Visitor};
pub(crate) use visit::{Failure, Stop, visit};
