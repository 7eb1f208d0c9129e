//! What a file's writer and its key-value metadata add to its schema: types that Parquet has no annotation for, and the
//! calendar and zone of its times.

use arrow::datatypes::{DataType, TimeUnit};
use arrow::ipc;
use base64::Engine;
use serde_json::Value as Json;

use super::schema::Tree;
use crate::format::parquet::thrift;
use crate::format::spark::type_of_long;
use crate::format::writers::{ARROW_CPP, FASTPARQUET, Version, parse_version};
use crate::format::{Writer, text_pair};
use crate::schema::{Extension, FileField, Kind};

#[derive(Default)]
pub(crate) struct Hints<'a> {
    arrow_schema: &'a [u8],
    /// Kept only where it may tell something that the file's own schema does not.
    spark_schema: &'a [u8],
    pub conventions: Conventions,
}

/// How a writer stores values, where writers differ.
#[derive(Clone, Debug, Default)]
pub(crate) struct Conventions {
    pub spark: bool,
    pub hybrid_dates: bool,
    pub hybrid_timestamps: bool,
    pub hybrid_int96: bool,
    /// The zone in which Spark moved timestamps to the hybrid calendar.
    pub spark_zone: Option<Box<str>>,
    /// The zone from whose wall clock Hive moved INT96 timestamps to UTC.
    pub hive_zone: Option<Box<str>>,
    /// Hive did so by the rules of `java.util.TimeZone`.
    pub hive_legacy_zones: bool,
    /// fastparquet stores pandas' columns as they are: a timedelta as a time of day, NaT as the least integer, and only a
    /// categorical with a dictionary.
    pub is_from_pandas: bool,
    /// Arrow C++ before 3.0 compressed version 2 pages, and marked them as not compressed (ARROW-10353).
    pub is_always_compressed: bool,
}

fn for_each_pair<'a>(key_values: &'a [u8], mut visit: impl FnMut(&'a [u8], &'a [u8])) {
    const KEY: i16 = 1;
    const VALUE: i16 = 2;
    thrift::items(key_values, |pair| {
        let (mut key, mut text): (&[u8], &[u8]) = Default::default();
        pair.fields(|id, value| match id {
            KEY => key = value.bytes().unwrap_or_default(),
            VALUE => text = value.bytes().unwrap_or_default(),
            _ => value.skip(),
        });
        visit(key, text);
    });
}

/// Those of a footer's keys and values that are text.
pub(super) fn text_pairs(key_values: &[u8]) -> Box<[(String, String)]> {
    let mut pairs = Vec::new();
    for_each_pair(key_values, |key, value| pairs.extend(text_pair(key, value)));
    pairs.into()
}

impl<'a> Hints<'a> {
    pub fn parse(key_values: &'a [u8], writer: &Writer) -> Self {
        let mut hints = Self::default();
        let conventions = &mut hints.conventions;
        let mut spark_version = Version::default();
        let (mut legacy, mut legacy_int96) = (false, false);
        // Other writers copy these keys from a file that they read, and store times in their own way. Trino and Photon
        // take parquet-mr's name because they do it in its way.
        let by_java = writer.name.starts_with("parquet-mr");
        for_each_pair(key_values, |key, value| {
            let text = || String::from_utf8_lossy(value);
            match key {
                b"ARROW:schema" => hints.arrow_schema = value,
                _ if !by_java => {}
                b"org.apache.spark.version" => {
                    conventions.spark = true;
                    spark_version = parse_version(&text());
                }
                b"org.apache.spark.sql.parquet.row.metadata" => {
                    conventions.spark = true;
                    let has = |name: &str| memchr::memmem::find(value, name.as_bytes()).is_some();
                    if has("\"interval ") || has("\"variant\"") {
                        hints.spark_schema = value;
                    }
                }
                b"org.apache.spark.legacyDateTime" => legacy = true,
                b"org.apache.spark.legacyINT96" => legacy_int96 = true,
                b"org.apache.spark.timeZone" => conventions.spark_zone = Some(text().into()),
                b"writer.date.proleptic" => conventions.hybrid_dates = value.eq_ignore_ascii_case(b"false"),
                b"writer.time.zone" => conventions.hive_zone = Some(text().into()),
                b"writer.zone.conversion.legacy" => conventions.hive_legacy_zones = value.eq_ignore_ascii_case(b"true"),
                _ => {}
            }
        });
        // Spark wrote no version before 2.4.
        conventions.hybrid_timestamps = legacy || conventions.spark && spark_version < [3, 0, 0];
        conventions.hybrid_int96 = legacy_int96 || conventions.spark && spark_version < [3, 1, 0];
        conventions.hybrid_dates |= conventions.hybrid_timestamps;
        conventions.is_from_pandas = writer.is(&FASTPARQUET);
        conventions.is_always_compressed = writer.is(&ARROW_CPP) && writer.version < [2, 0, 0];
        hints
    }

    /// Adds all that the hinted schema depends on.
    pub fn add_to_key(&self, key: &mut Vec<u8>) {
        key.extend([self.conventions.spark, self.conventions.is_from_pandas].map(u8::from));
        key.extend(self.spark_schema.len().to_le_bytes());
        key.extend_from_slice(self.spark_schema);
        key.extend_from_slice(self.arrow_schema);
    }

    pub fn apply(&self, tree: &Tree, fields: &mut [FileField]) {
        self.apply_arrow_schema(tree, fields);
        if let Ok(spark_schema) = serde_json::from_slice::<Json>(self.spark_schema) {
            apply_spark_struct(fields, &spark_schema);
        }
        if self.conventions.is_from_pandas {
            for field in fields {
                if let Kind::Flat(DataType::Time64(unit)) = field.kind {
                    field.reinterpret(DataType::Duration(unit));
                }
            }
        }
    }

    /// A stored schema that cannot be read, or that has another shape, adds nothing.
    fn apply_arrow_schema(&self, tree: &Tree, fields: &mut [FileField]) -> Option<()> {
        let mut bytes =
            base64::engine::general_purpose::STANDARD.decode(self.arrow_schema).ok().filter(|_| !fields.is_empty())?;
        let start = if bytes.starts_with(&[0xff; 4]) { 8 } else { 4 };
        let message = bytes.get_mut(start..)?;
        keep_fields(message, &tree.positions)?;
        let stored = ipc::root_as_message(message).ok()?.header_as_schema()?.fields()?;
        for (field, stored) in fields.iter_mut().zip(stored) {
            if stored.name() == Some(&field.name) {
                apply(field, stored);
            }
        }
        Some(())
    }
}

/// Cuts the list of fields in a schema message down to those at `positions`, which ascend. Verifying the others would take
/// longer than all the rest of a wide footer.
fn keep_fields(message: &mut [u8], positions: &[usize]) -> Option<()> {
    let number = |message: &[u8], at: usize| Some(u32::from_le_bytes(*message.get(at..)?.first_chunk()?));
    // An offset counts from its own place. A table starts with the way back to the list of its members' places.
    let follow = |at: usize| at.checked_add(number(message, at)? as usize);
    let member = |table: usize, slot: u16| {
        let places = table.checked_add_signed(-(number(message, table)? as i32 as isize))?;
        follow(table + usize::from(number(message, places + usize::from(slot))? as u16))
    };
    let list = member(member(follow(0)?, ipc::Message::VT_HEADER)?, ipc::Schema::VT_FIELDS)?;
    let len = number(message, list)? as usize;
    let kept = &positions[..positions.partition_point(|&position| position < len)];
    for (index, &position) in kept.iter().enumerate() {
        let offset = number(message, list + 4 + 4 * position)?.checked_add(4 * (position - index) as u32)?;
        message[list + 4 + 4 * index..][..4].copy_from_slice(&offset.to_le_bytes());
    }
    message[list..][..4].copy_from_slice(&(kept.len() as u32).to_le_bytes());
    Some(())
}

/// `spark_type` is in the JSON that Spark stores.
fn apply_spark_struct(fields: &mut [FileField], spark_type: &Json) {
    let stored = spark_type["fields"].as_array().into_iter().flatten();
    let by_name: foldhash::HashMap<_, _> = stored.map(|field| (field["name"].as_str(), &field["type"])).collect();
    for field in fields {
        if let Some(spark_type) = by_name.get(&Some(field.name.as_str())) {
            apply_spark_type(field, spark_type);
        }
    }
}

fn apply_spark_type(field: &mut FileField, spark_type: &Json) {
    let parts: &[&str] = match field.kind {
        // Spark 4.0 does not annotate them.
        Kind::Struct if spark_type == "variant" => return *field = field.clone().marked_as_variant(),
        Kind::Struct => return apply_spark_struct(&mut field.children, spark_type),
        Kind::List => &["elementType"],
        Kind::Map => &["keyType", "valueType"],
        Kind::Flat(DataType::Int64) => {
            if let Some(meant) = spark_type.as_str().and_then(type_of_long) {
                field.reinterpret(meant);
            }
            &[]
        }
        _ => &[],
    };
    for (child, part) in field.children.iter_mut().zip(parts) {
        apply_spark_type(child, &spark_type[part]);
    }
}

fn unit(unit: ipc::TimeUnit) -> Option<TimeUnit> {
    [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond].get(unit.0 as usize).copied()
}

/// The type that Parquet has no annotation for.
fn restored(own: &DataType, stored: ipc::Field<'_>) -> Option<DataType> {
    let zone = |timestamp: ipc::Timestamp<'_>| timestamp.timezone().filter(|zone| !zone.is_empty()).map(Into::into);
    match (own, stored.type_type()) {
        (DataType::Timestamp(own, Some(_)), ipc::Type::Timestamp) => {
            Some(DataType::Timestamp(*own, Some(zone(stored.type_as_timestamp()?)?)))
        }
        (DataType::Int64, ipc::Type::Timestamp) => {
            stored.type_as_timestamp().and_then(|stored| Some(DataType::Timestamp(unit(stored.unit())?, zone(stored))))
        }
        (DataType::Int64, ipc::Type::Duration) => unit(stored.type_as_duration()?.unit()).map(DataType::Duration),
        (DataType::Int64, ipc::Type::Date) => Some(DataType::Date64),
        (DataType::Int32, ipc::Type::Time) if stored.type_as_time()?.unit() == ipc::TimeUnit::SECOND => {
            Some(DataType::Time32(TimeUnit::Second))
        }
        _ => None,
    }
}

fn apply(field: &mut FileField, stored: ipc::Field<'_>) {
    if let Kind::Flat(own) = &mut field.kind
        && let Some(restored) = restored(own, stored)
    {
        *own = restored;
    }
    let value_of =
        |key: &str| stored.custom_metadata()?.iter().find(|pair| pair.key() == Some(key))?.value().map(String::from);
    if let Some(name) = value_of("ARROW:extension:name") {
        let list_length =
            stored.type_as_fixed_size_list().map(|list| list.listSize()).filter(|length| (0..1 << 24).contains(length));
        let metadata = value_of("ARROW:extension:metadata").filter(|metadata| !metadata.is_empty());
        if name == Extension::UUID && field.kind == Kind::Flat(DataType::FixedSizeBinary(16)) {
            field.kind = Kind::Uuid;
        }
        field.extension = Some(Box::new(Extension { name, metadata, list_length }));
    }
    let parent = if field.kind == Kind::Map {
        stored.children().and_then(|entries| entries.iter().next())
    } else {
        Some(stored)
    };
    if let Some(children) =
        parent.and_then(|parent| parent.children()).filter(|children| children.len() == field.children.len())
    {
        field.children.iter_mut().zip(children).for_each(|(field, stored)| apply(field, stored));
    }
}
