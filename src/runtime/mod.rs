//! Running jobs in order, on a pool, under a memory budget. It knows nothing of what they read.

mod cancel;
mod executor;
mod lock;
mod pipeline;
mod shared;
mod trace;

pub use cancel::Cancellation;
pub(crate) use cancel::{Watch, check_cancelled, on_any_thread};
pub(crate) use executor::{Executor, Position, catching_panics};
pub(crate) use lock::lock;
pub(crate) use pipeline::{Budget, Job, Outlet, Parcel, Pipeline, Reservation};
pub(crate) use trace::traced;
