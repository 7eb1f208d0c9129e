//! From a row group to batches.
//!
//! [`work`] makes the jobs, and each reads one [`piece`]: it filters each of its [`windows`] in [`evaluate`] and decodes
//! the rest of the rows that pass in [`output`]. [`delivery`] hands them over, after a [`join`] of small parcels, and the
//! caller takes them as [`batches`].

mod batches;
mod computed;
mod delivery;
mod evaluate;
mod file;
mod input;
mod join;
mod output;
mod piece;
mod window_size;
mod windows;
mod work;

pub use batches::{BatchStream, Batches, Count, Progress};
