//! Writers whose statistics are known to be wrong, told by the footer's `created_by`.

use super::hints::major_and_minor;
use super::leaf::{LeafType, Physical};

#[derive(Clone, Copy, Debug)]
pub(super) enum Software {
    /// Also pyarrow. It called itself version 1 until Arrow 4.
    ArrowCpp {
        major: u32,
    },
    Arrow2,
    /// It long stated no version, which counts as 0.
    Polars {
        version: (u32, u32),
    },
    Other,
}

/// How a column's null counts may be off, in its statistics and its column index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum NullCounts {
    Right,
    TooLow,
    TooHigh,
}

impl Software {
    pub fn parse(created_by: &[u8]) -> Self {
        let version = || {
            let mut words = created_by.split(|&byte| byte == b' ').skip_while(|word| *word != b"version");
            words.nth(1).and_then(major_and_minor).unwrap_or_default()
        };
        if created_by.starts_with(b"parquet-cpp") {
            Self::ArrowCpp { major: version().0 }
        } else if created_by.starts_with(b"Polars") {
            Self::Polars { version: version() }
        } else if created_by.starts_with(b"Arrow2") {
            Self::Arrow2
        } else {
            Self::Other
        }
    }

    pub fn has_wrong_bounds(self, column: &LeafType) -> bool {
        match self {
            // Byte decimals were compared as signed bytes (PARQUET-1655). Of several Arrow arrays that share a
            // dictionary of strings, only the first had a say (GH-15042).
            Self::ArrowCpp { major } => {
                major < 4 && column.is_byte_decimal() || (6..11).contains(&major) && column.physical == Physical::Bytes
            }
            // The pages' bounds were merged as unsigned bytes, and without the pages that hold a NaN.
            Self::Polars { version } => {
                version < (2, 0) && column.is_byte_decimal() || version < (2, 1) && column.is_float()
            }
            Self::Arrow2 | Self::Other => false,
        }
    }

    pub fn null_counts(self, physical: Physical) -> NullCounts {
        match (self, physical) {
            // The NULLs among a dictionary's entries were counted, and not those among the rows (ARROW-12513).
            (Self::ArrowCpp { major: ..6 }, Physical::Bytes) | (Self::Arrow2, _) => NullCounts::TooLow,
            // Each dictionary-encoded page stated the NULLs of all.
            (Self::Polars { version: (..2, _) }, _) => NullCounts::TooHigh,
            _ => NullCounts::Right,
        }
    }
}

impl NullCounts {
    /// A stated count, unless it may say the wrong thing about whether none or all of the values are NULL.
    pub fn trusted(self, stated: Option<u64>) -> Option<u64> {
        stated.filter(|&nulls| self != if nulls == 0 { Self::TooLow } else { Self::TooHigh })
    }
}
