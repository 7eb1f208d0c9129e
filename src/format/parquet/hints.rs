//! What a file's key-value metadata adds to its schema: a stored Arrow schema, and who wrote it in which calendar.

use arrow::datatypes::{DataType, TimeUnit};
use arrow::ipc;
use base64::Engine;

use super::schema::Tree;
use super::thrift;
use crate::schema::{Extension, FileField, Kind};

#[derive(Default)]
pub(super) struct Hints<'a> {
    pub arrow_schema: &'a [u8],
    pub writer: Writer,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Writer {
    pub spark: bool,
    pub hybrid_dates: bool,
    pub hybrid_timestamps: bool,
    pub hybrid_int96: bool,
    /// The zone in which Spark moved timestamps to the hybrid calendar.
    pub zone: Option<Box<str>>,
}

impl<'a> Hints<'a> {
    pub fn parse(key_values: &'a [u8], created_by: &[u8]) -> Self {
        let (mut hints, mut version, mut legacy, mut legacy_int96) = (Self::default(), None, false, false);
        // Other writers copy these keys from a Spark file that they read, and write the proleptic calendar.
        let by_java = created_by.starts_with(b"parquet-mr");
        thrift::items(key_values, |pair| {
            let (mut key, mut text): (&[u8], &[u8]) = Default::default();
            pair.fields(|id, value| match id {
                1 => key = value.bytes().unwrap_or_default(),
                2 => text = value.bytes().unwrap_or_default(),
                _ => value.skip(),
            });
            match key {
                b"ARROW:schema" => hints.arrow_schema = text,
                b"org.apache.spark.version" if by_java => (hints.writer.spark, version) = (true, major_and_minor(text)),
                b"org.apache.spark.sql.parquet.row.metadata" if by_java => hints.writer.spark = true,
                b"org.apache.spark.legacyDateTime" if by_java => legacy = true,
                b"org.apache.spark.legacyINT96" if by_java => legacy_int96 = true,
                b"org.apache.spark.timeZone" if by_java => {
                    hints.writer.zone = str::from_utf8(text).ok().map(Into::into)
                }
                b"writer.date.proleptic" if by_java => hints.writer.hybrid_dates = text == b"false",
                _ => {}
            }
        });
        // Spark wrote no version before 2.4.
        let before = |limit| hints.writer.spark && version.is_none_or(|version| version < limit);
        (hints.writer.hybrid_timestamps, hints.writer.hybrid_int96) =
            (legacy || before((3, 0)), legacy_int96 || before((3, 1)));
        hints.writer.hybrid_dates |= hints.writer.hybrid_timestamps;
        hints
    }

    /// A stored schema that cannot be read, or that has another shape, adds nothing.
    pub fn apply_arrow_schema(&self, tree: &Tree, fields: &mut [FileField]) -> Option<()> {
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

pub(super) fn major_and_minor(version: &[u8]) -> Option<(u32, u32)> {
    let mut numbers = str::from_utf8(version).ok()?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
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
        field.extension = Some(Extension { name, metadata, list_length });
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
