//! What can be told about files without returning their rows: drift, explanations, summaries, layouts and verifications.

mod changes;
mod drift;
mod drift_json;
mod explain;
mod json;
mod layout;
mod saved_schema;
mod suggestions;
mod summary;
mod tally;
mod verify;

pub use changes::{ChangeKind, SchemaChange};
pub use drift::{ColumnDrift, DriftReport};
pub use explain::{Explanation, FileExplanation};
pub use layout::{ColumnLayout, Layout};
pub use suggestions::SuggestedRename;
pub use summary::{ColumnSummary, TableSummary};
pub use tally::SeenType;
pub use verify::{FileVerification, Finding, Verification};
