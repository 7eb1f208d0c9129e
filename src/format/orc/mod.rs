//! ORC: its footer, its search argument, and decoders that seek by the row index.
//!
//! Only the metadata messages come from `orc-rust`. Its reader decodes and discards instead of seeking, drops matching
//! rows when it prunes, and misreads some timestamps.

mod bloom;
mod byte_rle;
mod column;
mod decimals;
mod footer;
mod integers;
mod messages;
mod runs;
mod schema;
mod search_argument;
mod statistics;
mod stream;
mod strings;
mod stripe;
mod timestamps;

pub(super) use footer::{Schemas, read_footer};
