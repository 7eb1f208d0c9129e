//! What a Parquet column's bytes stand for, where its Arrow type does not say.

use serde::{Deserialize, Serialize};

use crate::schema::Extension;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Annotation {
    Uuid,
    Json,
    Bson,
    Interval,
    /// On the first leaf of a group that is one.
    Variant,
    /// A time of day in UTC, and not on some wall.
    UtcTime,
    Geometry {
        crs: Option<String>,
    },
    Geography {
        crs: Option<String>,
        /// Parquet's number for how they run between two points.
        edges: Option<u32>,
    },
}

impl Annotation {
    /// The one that an Arrow extension type stands for.
    pub fn of_extension(name: Option<&str>) -> Option<Self> {
        match name? {
            Extension::UUID => Some(Self::Uuid),
            Extension::JSON => Some(Self::Json),
            _ => None,
        }
    }
}
