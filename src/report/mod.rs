//! What can be told about files without returning their rows: drift, lists of files, explanations, summaries, layouts and verifications.

mod changes;
mod drift;
mod drift_json;
mod explain;
mod files;
mod json;
mod layout;
mod suggestions;
mod summary;
mod tally;
mod verify;

pub use changes::{ChangeKind, SchemaChange};
pub use drift::{ColumnDrift, DriftReport};
pub use explain::{Explanation, FileExplanation};
pub use files::FileList;
pub(crate) use files::Inventory;
pub use layout::{ColumnLayout, Layout};
pub use suggestions::SuggestedRename;
pub use summary::{ColumnSummary, TableSummary};
pub use tally::SeenType;
pub use verify::{FileVerification, Finding, Verification};
