//! A DataFusion table over Parquet and ORC files whose schemas drifted.
//!
//! ```
//! use std::sync::Arc;
//!
//! use datafusion::prelude::SessionContext;
//! use unionscan_datafusion::UnionscanTable;
//!
//! # #[tokio::main]
//! # async fn main() -> datafusion::error::Result<()> {
//! # std::env::set_current_dir("../..")?;
//! let context = SessionContext::new();
//! let flights = UnionscanTable::open(["data/flights"]).await?;
//! context.register_table("flights", Arc::new(flights))?;
//! context.sql("SELECT origin, count(*) FROM flights WHERE dep_delay > 300 GROUP BY origin").await?.show().await?;
//! # Ok(()) }
//! ```

#![deny(missing_docs)]

mod exec;
mod factory;
mod filter;
mod literal;
mod operand;
mod physical;
mod statistics;
mod stream;
mod table;
mod warnings;

pub use factory::UnionscanFactory;
pub use table::UnionscanTable;
pub use unionscan;

fn external(error: unionscan::Error) -> datafusion::error::DataFusionError {
    datafusion::error::DataFusionError::External(Box::new(error))
}
