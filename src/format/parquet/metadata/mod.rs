//! The footer, the schema and the indexes, as the file has them.

pub(super) mod chunk;
pub(super) mod footer;
pub(super) mod hints;
pub(super) mod index;
pub(super) mod leaf;
pub(super) mod numbers;
pub(super) mod physical;
pub(super) mod schema;
