//! What can be told about files without returning their rows: drift, explanations, summaries, layouts and verifications.

mod drift;
mod explain;
mod json;
mod layout;
mod summary;
mod verify;

pub use drift::{ColumnDrift, DriftReport, SeenType};
pub use explain::{Explanation, FileExplanation};
pub use layout::{ColumnLayout, Layout};
pub use summary::{ColumnSummary, TableSummary};
pub use verify::{FileVerification, Finding, Verification};
