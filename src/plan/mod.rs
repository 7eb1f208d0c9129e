//! From a query to the rows that are worth reading.
//!
//! A [`request`] is bound to the table as a [`query`], and a [`mapping`] ties that to one kind of file. [`prune`] judges a
//! footer, unless the [`sieve`] has settled the file by the table's index, and [`narrow`] the indexes of a row group.
//! What the footers leave divides into [`split`]s. A query that goes over its files in several passes starts with a
//! [`survey`], and one with a [`picking`] comes to a [`choice`] of rows.

mod asked;
mod choice;
mod costs;
mod draw;
mod fetch;
mod files;
mod indexed_path;
mod ledger;
mod lookups;
mod mapping;
mod narrow;
mod picking;
mod prune;
mod query;
mod request;
mod saved_columns;
mod sieve;
mod split;
mod survey;
mod units;

pub(crate) use choice::{Choice, Chosen, ChosenFile, Places};
pub(crate) use costs::Costs;
pub(crate) use draw::Draw;
pub(crate) use fetch::{Fetched, ROUND_TRIP_BYTES, Ranges, stored_bytes, total};
pub(crate) use files::{Pending, plan_chosen_file, plan_file, plan_known_files};
pub(crate) use ledger::Ledger;
pub(crate) use mapping::{Input, Mapping, Output, Supply};
pub(crate) use narrow::Narrowed;
pub(crate) use picking::Sample;
pub(crate) use prune::{FilePlan, RowGroupPlan};
pub(crate) use query::Query;
pub(crate) use request::Request;
#[cfg(feature = "write")]
pub(crate) use request::Selected;
pub(crate) use sieve::{Sieve, Sifted};
pub use split::Split;
pub(crate) use survey::{Candidate, Passes, Surveyed};
pub use units::Plan;
