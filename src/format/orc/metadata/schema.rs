//! From ORC's type tree to fields. A field's id is its column id.

use std::sync::Arc;

use arrow::datatypes::{DataType, TimeUnit};
use bytes::Bytes;
use orc_rust::proto;
use orc_rust::proto::r#type::Kind as OrcKind;

use super::messages::decode;
use crate::error::{Error, Result};
use crate::format::spark::type_of_long;
use crate::format::writers::Stored;
use crate::limits::Limits;
use crate::schema::{FileField, FileSchema, Kind, Wanted};

const ACID_COLUMNS: [&str; 6] = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

#[derive(Debug)]
pub(crate) struct Types {
    /// By column id.
    pub columns: Vec<ColumnType>,
    /// Before the timestamps' units are known.
    pub schema: Arc<FileSchema>,
    pub is_acid: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ColumnType {
    pub kind: OrcKind,
    /// A decimal of Hive 0.11, which has no fixed precision or scale.
    pub unbounded: bool,
    /// A decimal of up to 18 digits.
    pub is_small_decimal: bool,
}

impl ColumnType {
    pub fn stored(self) -> Stored {
        match self.kind {
            OrcKind::Boolean => Stored::Boolean,
            OrcKind::Byte => Stored::Int8,
            OrcKind::Short | OrcKind::Int | OrcKind::Long => Stored::Signed,
            OrcKind::Float => Stored::Float32,
            OrcKind::Double => Stored::Float64,
            OrcKind::String | OrcKind::Varchar | OrcKind::Char | OrcKind::Binary => Stored::Text,
            OrcKind::Decimal if self.is_small_decimal => Stored::ShortDecimal,
            OrcKind::Decimal => Stored::LongDecimal,
            OrcKind::Date => Stored::Date,
            OrcKind::Timestamp | OrcKind::TimestampInstant => Stored::Timestamp,
            OrcKind::Struct | OrcKind::List | OrcKind::Map | OrcKind::Union => Stored::Nested,
        }
    }
}

/// `None` for a kind that is newer than this program.
fn orc_kind(node: &proto::Type) -> Option<OrcKind> {
    // ORC 2.2 added these, and stores them as binaries.
    const GEOMETRY: i32 = 19;
    const GEOGRAPHY: i32 = 20;
    match node.kind.unwrap_or(0) {
        GEOMETRY | GEOGRAPHY => Some(OrcKind::Binary),
        number => OrcKind::try_from(number).ok(),
    }
}

impl Types {
    pub fn parse(encoded: &[Bytes], wanted: &Wanted, limits: &Limits) -> Result<Self> {
        let types = encoded
            .iter()
            .map(|bytes| decode(bytes.clone(), "its schema", limits))
            .collect::<Result<Vec<proto::Type>>>()?;
        check_tree(&types)?;
        let column = |node: &proto::Type| {
            let precision = (node.kind() == OrcKind::Decimal).then(|| node.precision());
            ColumnType {
                // A column of an unknown kind is never read.
                kind: orc_kind(node).unwrap_or(OrcKind::Struct),
                unbounded: precision == Some(0),
                is_small_decimal: matches!(precision, Some(1..=18)),
            }
        };
        let root = &types[0];
        // A root that is not a struct is the only column.
        let top: Vec<(&str, usize)> =
            if root.kind() == OrcKind::Struct { named_children(root).collect() } else { vec![("value", 0)] };
        let included = top.iter().filter(|(name, _)| wanted.includes(name));
        let fields = included
            .map(|&(name, id)| field(&types, id, name, 1, limits).map_err(|error| error.in_column(name)))
            .collect::<Result<_>>()?;
        let is_acid = top.len() == ACID_COLUMNS.len()
            && top.iter().zip(ACID_COLUMNS).all(|((name, _), acid)| name.eq_ignore_ascii_case(acid));
        Ok(Self {
            columns: types.iter().map(column).collect(),
            schema: FileSchema::new(fields, top.iter().map(|(name, _)| *name)).into(),
            is_acid,
        })
    }
}

fn named_children(node: &proto::Type) -> impl Iterator<Item = (&str, usize)> {
    node.field_names.iter().map(String::as_str).zip(node.subtypes.iter().map(|&id| id as usize))
}

/// Children come after their parent and have only one, so following them always ends.
fn check_tree(types: &[proto::Type]) -> Result<()> {
    let mut has_parent = vec![false; types.len()];
    let is_sound = |(id, node): (usize, &proto::Type)| {
        let arity_fits = match orc_kind(node) {
            Some(OrcKind::Struct) => node.subtypes.len() == node.field_names.len(),
            Some(OrcKind::List) => node.subtypes.len() == 1,
            Some(OrcKind::Map) => node.subtypes.len() == 2,
            Some(OrcKind::Union) => (1..=128).contains(&node.subtypes.len()),
            Some(_) => node.subtypes.is_empty(),
            None => true,
        };
        let mut adopt =
            |child: usize| child > id && has_parent.get_mut(child).is_some_and(|taken| !std::mem::replace(taken, true));
        arity_fits && node.subtypes.iter().all(|&child| adopt(child as usize))
    };
    if !types.is_empty() && types.iter().enumerate().all(is_sound) {
        Ok(())
    } else {
        Err(Error::corrupt("its schema is not a tree of types"))
    }
}

fn field(types: &[proto::Type], id: usize, name: &str, depth: usize, limits: &Limits) -> Result<FileField> {
    limits.check_schema_depth(depth)?;
    let node = &types[id];
    let child = |(index, &id): (usize, &u32)| {
        let name = node
            .field_names
            .get(index)
            .filter(|_| node.kind() == OrcKind::Struct)
            .cloned()
            .unwrap_or_else(|| format!("_union_{index}"));
        field(types, id as usize, &name, depth + 1, limits)
    };
    let kind = kind_of(node);
    let parts = if kind.is_nested() { &node.subtypes[..] } else { &[] };
    let mut field = FileField::new(name, id, kind, parts.iter().enumerate().map(child).collect::<Result<_>>()?);
    let field_id = node.attributes.iter().find(|attribute| attribute.key() == "iceberg.id");
    field.field_id = field_id.and_then(|attribute| attribute.value().parse().ok());
    if let Some(meant) = meaning_of_long(node).filter(|_| node.kind() == OrcKind::Long) {
        field.reinterpret(meant);
    }
    Ok(field)
}

/// Spark and Iceberg store types that ORC lacks as longs, and name them in an attribute.
fn meaning_of_long(node: &proto::Type) -> Option<DataType> {
    node.attributes.iter().find_map(|attribute| match (attribute.key(), attribute.value()) {
        ("spark.sql.catalyst.type", name) => type_of_long(name),
        ("iceberg.long-type", "TIME") => Some(DataType::Time64(TimeUnit::Microsecond)),
        _ => None,
    })
}

fn kind_of(node: &proto::Type) -> Kind {
    let Some(kind) = orc_kind(node) else {
        return Kind::unsupported(format_args!("its type, number {}, is unknown", node.kind.unwrap_or(0)));
    };
    let wide = |zoned| Kind::Wide { zoned, by_spark: false, beyond_nanos: false };
    Kind::Flat(match kind {
        OrcKind::Boolean => DataType::Boolean,
        OrcKind::Byte => DataType::Int8,
        OrcKind::Short => DataType::Int16,
        OrcKind::Int => DataType::Int32,
        OrcKind::Long => DataType::Int64,
        OrcKind::Float => DataType::Float32,
        OrcKind::Double => DataType::Float64,
        OrcKind::String | OrcKind::Varchar | OrcKind::Char => DataType::Utf8View,
        OrcKind::Binary => DataType::BinaryView,
        OrcKind::Date => DataType::Date32,
        OrcKind::Decimal if node.precision() == 0 => DataType::Decimal128(38, 18),
        OrcKind::Decimal => return Kind::of_decimal(node.precision().into(), node.scale().into(), 38),
        OrcKind::Timestamp => return wide(false),
        OrcKind::TimestampInstant => return wide(true),
        OrcKind::Struct => return Kind::Struct,
        OrcKind::List => return Kind::List,
        OrcKind::Map => return Kind::Map,
        OrcKind::Union => return Kind::Union,
    })
}
