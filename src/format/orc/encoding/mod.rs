//! From a stream's bytes to its values.

pub(super) mod byte_rle;
pub(super) mod decimals;
pub(super) mod integers;
pub(super) mod runs;
pub(super) mod shared_chunks;
pub(super) mod stream;
pub(super) mod strings;
pub(super) mod timestamps;
