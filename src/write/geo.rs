//! GeoParquet's metadata, which tells for each of some columns that it holds shapes.

use serde_json::{Map, Value as Json, json};

pub const KEY: &str = "geo";

/// That of one file.
pub struct Geo(Json);

impl Geo {
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    pub fn version(&self) -> Option<&str> {
        self.0["version"].as_str()
    }

    pub fn is_primary(&self, column: &str) -> bool {
        self.0["primary_column"] == column
    }

    /// What it says of a column, less what tells of this file's own rows or of a column that is not written.
    pub fn of_column(&self, name: &str, is_written: impl Fn(&str) -> bool) -> Option<Json> {
        let mut column = self.0["columns"][name].as_object()?.clone();
        column.remove("bbox");
        column.insert("geometry_types".into(), json!([]));
        if !column.get("covering").and_then(|own| own.pointer("/bbox/xmin/0")?.as_str()).is_some_and(is_written) {
            column.remove("covering");
        }
        Some(column.into())
    }
}

/// What a copy's files say.
#[derive(Default)]
pub struct Gathered {
    /// The latest.
    pub version: String,
    pub primary: Option<String>,
}

impl Gathered {
    pub fn into_text(self, columns: Map<String, Json>) -> Option<String> {
        let primary =
            self.primary.filter(|name| columns.contains_key(name)).or_else(|| columns.keys().next().cloned())?;
        Some(json!({"version": self.version, "primary_column": primary, "columns": columns}).to_string())
    }
}
