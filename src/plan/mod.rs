//! From a query to the rows that are worth reading.
//!
//! A [`request`] is bound to the table as a [`query`], and a [`mapping`] ties that to one kind of file. [`prune`] judges a
//! footer, unless the [`sieve`] has settled the file by the table's index, and [`narrow`] the indexes of a row group.
//! What the footers leave divides into [`split`]s.

mod asked;
mod costs;
mod fetch;
mod files;
mod lookups;
mod mapping;
mod narrow;
mod prune;
mod query;
mod request;
mod sieve;
mod split;
mod units;

pub(crate) use costs::Costs;
pub(crate) use fetch::{Fetched, ROUND_TRIP_BYTES, Ranges, total};
pub(crate) use files::{Pending, plan_file, plan_known_files};
pub(crate) use mapping::{Input, Mapping, Output, Supply};
pub(crate) use narrow::Narrowed;
pub(crate) use prune::{FilePlan, RowGroupPlan};
pub(crate) use query::Query;
pub(crate) use request::{Request, Selected};
pub(crate) use sieve::{Sieve, Sifted};
pub use split::Split;
pub use units::Plan;
