//! What all Parquet files of one write share: the schema, the metadata and the settings.

use std::iter::Peekable;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, TimeUnit};
use parquet::arrow::{ArrowSchemaConverter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::{ConvertedType, EdgeInterpolationAlgorithm as Edges, LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{DEFAULT_CREATED_BY, WriterProperties};
use parquet::schema::types::{Type, TypePtr};

use crate::error::{Error, ErrorKind, Result};
use crate::format::Annotation;
use crate::schema::variant::is_variant_type;
use crate::schema::{Column, Extension, Table, type_name};
use crate::write::meaning::ANNOTATION_KEY;
use crate::write::options::{Compression, WriteOptions};

pub struct Design {
    pub(super) root: TypePtr,
    pub(super) properties: Arc<WriterProperties>,
    pub(super) codec: Compression,
    pub(super) row_group_rows: usize,
    /// For each leaf.
    pub(super) has_bloom_filter: Vec<bool>,
}

impl Design {
    pub fn new(schema: &Schema, options: &WriteOptions) -> Result<Self> {
        let refuse = |field: &FieldRef| {
            let message =
                format!("column {} is {}, which Parquet cannot hold", field.name(), type_name(field.data_type()));
            Error::new(ErrorKind::Unsupported, message).with_fix("Leave it out with --exclude, or write .arrow")
        };
        let mut annotations = Vec::new();
        let fields = schema.fields().iter().map(|field| storable(field, &mut annotations).ok_or_else(|| refuse(field)));
        let stored = Schema::new(fields.collect::<Result<Fields>>()?).with_metadata(schema.metadata().clone());
        let failed = |error| Error::new(ErrorKind::Unsupported, format!("cannot write Parquet: {error}"));
        let plain = ArrowSchemaConverter::new().convert(&stored).map_err(failed)?;
        let root = annotated(&plain.root_schema_ptr(), &mut annotations.into_iter().peekable()).map_err(failed)?;

        let mut metadata: Vec<_> =
            schema.metadata().iter().map(|(key, own)| KeyValue::new(key.clone(), own.clone())).collect();
        metadata.sort_by(|a, b| a.key.cmp(&b.key));
        let created_by = format!("{DEFAULT_CREATED_BY} (build unionscan {})", env!("CARGO_PKG_VERSION"));
        let mut properties =
            WriterProperties::builder().set_created_by(created_by).set_key_value_metadata(Some(metadata)).build();
        add_encoded_arrow_schema_to_metadata(&stored, &mut properties);
        Ok(Self {
            root,
            properties: Arc::new(properties),
            codec: options.compression.unwrap_or(Compression::Zstd),
            row_group_rows: options.row_group_rows.unwrap_or(1 << 20),
            has_bloom_filter: leaves_named(&options.bloom_filters, schema, plain.num_columns())?,
        })
    }

    pub fn leaves(&self) -> usize {
        self.has_bloom_filter.len()
    }
}

/// For each leaf, whether it is in or below one of the columns called `names`.
fn leaves_named(names: &[String], schema: &Schema, leaves: usize) -> Result<Vec<bool>> {
    fn leaves_of(column: &Column) -> usize {
        column.children.iter().map(leaves_of).sum::<usize>().max(1)
    }
    let mut are_named = vec![false; leaves];
    for name in names {
        let table = Table::from_arrow(schema, false);
        let path = table.find_part(name).ok_or_else(|| {
            Error::unknown_column(name, format!("--bloom-filter: {}", table.unknown_in("the written files", name)))
        })?;
        let levels = std::iter::once(&table.columns).chain(table.along(&path).map(|column| &column.children));
        let first: usize = levels.zip(&path).flat_map(|(siblings, &own)| &siblings[..own]).map(leaves_of).sum();
        are_named[first..][..leaves_of(table.at(&path))].fill(true);
    }
    Ok(are_named)
}

/// The field in types that Parquet has, if there are any, and with the names that its specification gives to the parts of
/// lists and maps. Seconds would be stored as bare integers, and many readers know no views. Each leaf's annotation is moved
/// to `annotations`.
fn storable(field: &Field, annotations: &mut Vec<Option<Annotation>>) -> Option<FieldRef> {
    let first_leaf = annotations.len();
    let mut part = |own: &Field, name: &str| storable(&own.clone().with_name(name), annotations);
    let data_type = match field.data_type() {
        DataType::Union(..) => return None,
        DataType::Struct(fields) if fields.is_empty() => return None,
        DataType::Timestamp(TimeUnit::Second, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone.clone()),
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|own| part(own, own.name())).collect::<Option<_>>()?)
        }
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(part(item, "element")?, *size),
        DataType::List(item) => DataType::List(part(item, "element")?),
        DataType::Map(entries, sorted) => DataType::Map(part(entries, "key_value")?, *sorted),
        other if other.is_nested() => return None,
        other => other.clone(),
    };
    let mut metadata = field.metadata().clone();
    let agreed = metadata.remove(ANNOTATION_KEY).and_then(|json| serde_json::from_str(&json).ok());
    if !data_type.is_nested() {
        annotations.push(agreed.or_else(|| Annotation::of_extension(field.extension_type_name())));
    } else if field.extension_type_name() == Some(Extension::VARIANT) && is_variant_type(&data_type) {
        annotations[first_leaf] = Some(Annotation::Variant);
    }
    Some(Arc::new(field.clone().with_data_type(data_type).with_metadata(metadata)))
}

/// `node` with the next of `annotations` on each of its leaves, where that suits the physical type.
fn annotated(
    node: &TypePtr,
    annotations: &mut Peekable<impl Iterator<Item = Option<Annotation>>>,
) -> Result<TypePtr, ParquetError> {
    let (info, physical, length) = match &**node {
        Type::GroupType { basic_info, fields } => {
            let is_variant = fields.first().is_some_and(|first| first.is_primitive())
                && annotations.peek() == Some(&Some(Annotation::Variant));
            let fields = fields.iter().map(|field| annotated(field, annotations)).collect::<Result<_, _>>()?;
            if is_variant {
                let group = Type::group_type_builder(basic_info.name()).with_repetition(basic_info.repetition());
                let group = group.with_id(basic_info.has_id().then(|| basic_info.id())).with_fields(fields);
                return group.with_logical_type(Some(LogicalType::variant(Some(1)))).build().map(Arc::new);
            }
            return Ok(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }));
        }
        Type::PrimitiveType { basic_info, physical_type, type_length, .. } => {
            (basic_info, *physical_type, *type_length)
        }
    };
    let leaf = Type::primitive_type_builder(info.name(), physical).with_repetition(info.repetition());
    let leaf = leaf.with_length(length).with_id(info.has_id().then(|| info.id()));
    let leaf = match (annotations.next().flatten(), physical, length) {
        (Some(Annotation::Interval), Physical::FIXED_LEN_BYTE_ARRAY, 12) => {
            leaf.with_converted_type(ConvertedType::INTERVAL)
        }
        (Some(Annotation::Uuid), Physical::FIXED_LEN_BYTE_ARRAY, 16) => leaf.with_logical_type(Some(LogicalType::Uuid)),
        (Some(Annotation::Json), Physical::BYTE_ARRAY, _) => leaf.with_logical_type(Some(LogicalType::Json)),
        (Some(Annotation::UtcTime), ..) if let Some(LogicalType::Time(time)) = info.logical_type_ref() => {
            leaf.with_logical_type(Some(LogicalType::time(true, time.unit)))
        }
        (Some(Annotation::Bson), Physical::BYTE_ARRAY, _) => leaf.with_logical_type(Some(LogicalType::Bson)),
        (Some(Annotation::Geometry { crs }), Physical::BYTE_ARRAY, _) => {
            leaf.with_logical_type(Some(LogicalType::geometry(crs)))
        }
        (Some(Annotation::Geography { crs, edges }), Physical::BYTE_ARRAY, _) => {
            let known = [Edges::SPHERICAL, Edges::VINCENTY, Edges::THOMAS, Edges::ANDOYER, Edges::KARNEY];
            match edges.map(|number| known.get(number as usize)) {
                Some(None) => return Ok(node.clone()),
                edges => leaf.with_logical_type(Some(LogicalType::geography(crs, edges.flatten().copied()))),
            }
        }
        _ => return Ok(node.clone()),
    };
    leaf.build().map(Arc::new)
}
