//! The file's tail: postscript, footer and stripe statistics, and what they tell about the writer.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::DataType;
use bytes::Bytes;
use orc_rust::proto;
use orc_rust::proto::r#type::Kind as OrcKind;

use super::messages::{self, decode};
use super::schema::Types;
use crate::error::{Error, ErrorKind, Result};
use crate::format::codec::Codec;
use crate::format::intern::{Interner, RefinedSchemas};
use crate::format::orc::encoding::stream::Compression;
use crate::format::tail::{Settings, Tail};
use crate::format::writers::{ORC_CPP, ORC_JAVA, ORC_TRINO, UNKNOWN, Version, parse_version};
use crate::format::{Writer, text_pair, unless_damaged};
use crate::limits::Limits;
use crate::schema::{FileField, FileSchema, Kind};

#[derive(Default)]
pub(crate) struct Schemas {
    types: Interner<Types>,
    by_statistics: RefinedSchemas,
}

/// The ids that the specification gives to writers.
const JAVA: u32 = 0;
const CPP: u32 = 1;
const PRESTO: u32 = 2;
const TRINO: u32 = 4;

fn writer_of(footer: &messages::Footer, postscript: &proto::PostScript) -> Writer {
    let (id, number) = (footer.writer.unwrap_or(JAVA), postscript.writer_version());
    let release = String::from_utf8_lossy(footer.software_version());
    let (title, software, version) = match id {
        JAVA => ("ORC Java".into(), &ORC_JAVA, [number, 0, 0]),
        CPP => ("ORC C++".into(), &ORC_CPP, parse_version(&release)),
        PRESTO => ("Presto".into(), &ORC_TRINO, parse_version(&release)),
        TRINO => ("Trino".into(), &ORC_TRINO, parse_version(&release)),
        _ => (format!("ORC writer {id}"), &UNKNOWN, parse_version(&release)),
    };
    let space = if release.is_empty() { "" } else { " " };
    Writer::new(format!("{title}{space}{release} (writer version {number})"), software, version)
}

pub(crate) struct StripeRanges {
    /// The indexes, then the data.
    pub streams: Range<u64>,
    pub footer: Range<u64>,
}

pub(crate) struct OrcFooter {
    pub types: Arc<Types>,
    pub writer: Writer,
    pub hybrid_calendar: bool,
    /// `UNSTABLE-PRE-2.0`, whose small decimals are plain integers.
    pub pre_2_0: bool,
    pub compression: Option<Compression>,
    pub limits: Limits,
    pub stripes: Vec<StripeRanges>,
    /// Rows per row index entry, 0 if there is no index.
    pub stride: u64,
    pub file_statistics: Vec<Bytes>,
    /// Whether the statistics show rows that are NULL as a whole.
    pub has_null_rows: bool,
    stripe_statistics: Vec<messages::StripeStatistics>,
    pub schema: Arc<FileSchema>,
    pub row_counts: Vec<u64>,
    pub encrypted: Vec<usize>,
    pub metadata: Box<[(String, String)]>,
    pub size: usize,
}

fn compression(postscript: &proto::PostScript, limits: &Limits) -> Result<Option<Compression>> {
    let codec = match postscript.compression.unwrap_or(0) {
        0 => return Ok(None),
        code @ 1..=6 => {
            [Codec::Deflate, Codec::Snappy, Codec::Lzo, Codec::Lz4, Codec::Zstd, Codec::Brotli][code as usize - 1]
        }
        code => {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("its compression codec, number {code}, is unknown. Rewrite the file with another"),
            ));
        }
    };
    Ok(Some(Compression { codec, block: limits.check_page(postscript.compression_block_size.unwrap_or(256 << 10))? }))
}

pub(crate) async fn read_footer(tail: &Tail<'_>, settings: &Settings, schemas: &Schemas) -> Result<OrcFooter> {
    let limits = &settings.limits;
    let postscript_len = u64::from(tail.bytes[tail.bytes.len() - 1]);
    let postscript = match tail
        .before(1, postscript_len, &Limits::new())
        .await
        .and_then(|bytes| decode::<proto::PostScript>(bytes, "", limits))
    {
        Ok(postscript)
            if postscript.footer_length() > 0 && postscript.magic.as_deref().is_none_or(|magic| magic == "ORC") =>
        {
            postscript
        }
        Err(error) if error.kind() != ErrorKind::Corrupt => return Err(error),
        _ => {
            return Err(Error::corrupt(
                "it starts as ORC but has no postscript, so it was cut short or is still being written",
            ));
        }
    };
    let compression = compression(&postscript, limits)?;
    let footer_bytes = Compression::expand(
        compression,
        tail.before(1 + postscript_len, postscript.footer_length(), limits).await?,
        limits,
    )?;
    let (mut size, footer) = (footer_bytes.len(), decode::<messages::Footer>(footer_bytes, "its footer", limits)?);
    let mut stripe_statistics = Vec::new();
    // With one stripe, the file's statistics are the stripe's.
    if footer.stripes.len() > 1 && postscript.metadata_length() > 0 {
        let stored =
            tail.before(1 + postscript_len + postscript.footer_length(), postscript.metadata_length(), limits).await;
        let metadata = stored.and_then(|stored| Compression::expand(compression, stored, limits)).and_then(|bytes| {
            size += bytes.len();
            decode::<messages::Metadata>(bytes, "its metadata", limits)
        });
        stripe_statistics = unless_damaged(metadata)?
            .map(|metadata| metadata.stripes)
            .filter(|stripes| stripes.len() == footer.stripes.len())
            .unwrap_or_default();
    }
    let key: Vec<u8> = footer
        .types
        .iter()
        .flat_map(|bytes| bytes.len().to_le_bytes().into_iter().chain(bytes.iter().copied()))
        .collect();
    let types = schemas.types.get(&key, || Types::parse(&footer.types, &settings.wanted, limits))?;
    if types.is_acid && !settings.raw_files {
        let message = "this is a Hive ACID file, whose rows may since have been updated or deleted. Scan it as stored with --raw-files";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let (stripes, row_counts) = stripe_ranges(&footer, tail.file.len())?;
    let writer = writer_of(&footer, &postscript);
    let kept = footer.metadata.iter().filter(|_| settings.keeps_metadata);
    Ok(OrcFooter {
        schema: schema_by_statistics(&types, &footer, &writer, schemas)?,
        writer,
        metadata: kept.filter_map(|item| text_pair(&item.name, &item.value)).collect(),
        hybrid_calendar: match footer.calendar() {
            1 => true,
            2 => false,
            _ => footer.writer.unwrap_or(JAVA) == JAVA,
        },
        pre_2_0: postscript.version == [1, 9999],
        encrypted: footer
            .encryption
            .iter()
            .flat_map(|encryption| &encryption.variants)
            .map(|variant| variant.root() as usize)
            .collect(),
        size: size + 32 * types.columns.len() * (stripe_statistics.len() + 1) + size_of::<OrcFooter>(),
        stride: footer.row_index_stride().into(),
        has_null_rows: messages::statistics(footer.statistics.first()).is_some_and(|root| root.has_null()),
        file_statistics: footer.statistics,
        limits: *limits,
        types,
        compression,
        stripes,
        stripe_statistics,
        row_counts,
    })
}

fn stripe_ranges(footer: &messages::Footer, file_len: u64) -> Result<(Vec<StripeRanges>, Vec<u64>)> {
    let ranges = |stripe: &proto::StripeInformation| {
        let footer_start = stripe.offset().checked_add(stripe.index_length())?.checked_add(stripe.data_length())?;
        let end = footer_start
            .checked_add(stripe.footer_length())
            .filter(|&end| end <= file_len && stripe.number_of_rows() < 1 << 40)?;
        Some((
            StripeRanges { streams: stripe.offset()..footer_start, footer: footer_start..end },
            stripe.number_of_rows(),
        ))
    };
    let stripes: Option<(Vec<_>, Vec<u64>)> = footer.stripes.iter().map(ranges).collect();
    let adds_up = |rows: &[u64]| {
        footer
            .number_of_rows
            .is_none_or(|total| total == rows.iter().fold(0, |sum: u64, &rows| sum.saturating_add(rows)))
    };
    stripes
        .filter(|(_, rows)| adds_up(rows))
        .ok_or_else(|| Error::corrupt("its stripes do not match the file's length or row count"))
}

/// Adds what the statistics tell about types: the unit of each timestamp column, and integers that outgrow theirs.
fn schema_by_statistics(
    types: &Arc<Types>,
    footer: &messages::Footer,
    writer: &Writer,
    schemas: &Schemas,
) -> Result<Arc<FileSchema>> {
    let spark = footer.metadata.iter().any(|item| item.name == b"org.apache.spark.version");
    // ClickHouse states no version, and up to 2024 stored unsigned values in the signed type of the same width.
    let may_outgrow = writer.is(&ORC_CPP) && writer.version == Version::default();
    let statistics_of = |id: usize| {
        messages::statistics(footer.statistics.get(id)).filter(|statistics| statistics.number_of_values() > 0)
    };
    let outgrows = |id, most: i64| statistics_of(id).and_then(|own| own.int_statistics?.maximum) > Some(most);
    let is_beyond_type = |&id: &usize| match types.columns[id].kind {
        OrcKind::Timestamp | OrcKind::TimestampInstant => {
            statistics_of(id).and_then(|own| own.timestamp_statistics).is_some_and(|bounds| {
                let millis = [bounds.minimum_utc.or(bounds.minimum), bounds.maximum_utc.or(bounds.maximum)];
                millis.into_iter().flatten().any(|millis| millis.checked_mul(1_000_000).is_none())
            })
        }
        OrcKind::Short => may_outgrow && outgrows(id, i16::MAX.into()),
        OrcKind::Int => may_outgrow && outgrows(id, i32::MAX.into()),
        _ => false,
    };
    let beyond: Vec<usize> = (0..types.columns.len()).filter(is_beyond_type).collect();
    let numbers = [Arc::as_ptr(types).addr(), spark.into()].into_iter().chain(beyond.iter().copied());
    let key: Vec<u8> = numbers.flat_map(usize::to_le_bytes).collect();
    schemas.by_statistics.get(&key, &types.schema, || {
        let is_beyond = |field: &FileField| beyond.binary_search(&field.id).is_ok();
        types.schema.with_units(spark, is_beyond).with_each_field(|field| match field.kind {
            Kind::Flat(DataType::Int16) if is_beyond(field) => field.reinterpret(DataType::Int32),
            Kind::Flat(DataType::Int32) if is_beyond(field) => field.reinterpret(DataType::Int64),
            _ => {}
        })
    })
}

impl OrcFooter {
    pub fn is_by_java(&self) -> bool {
        self.writer.is(&ORC_JAVA)
    }

    pub fn stripe_statistics(&self, stripe: usize) -> &[Bytes] {
        match self.stripe_statistics.get(stripe) {
            Some(statistics) => &statistics.columns,
            None if self.stripes.len() == 1 => &self.file_statistics,
            None => &[],
        }
    }
}
