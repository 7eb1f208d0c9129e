//! The file's tail: postscript, footer and stripe statistics, and what they tell about the writer.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use orc_rust::proto::{self, r#type::Kind as OrcKind};

use super::messages::{self, decode};
use super::schema::Types;
use super::search_argument::SearchArgument;
use super::stream::Compression;
use super::stripe::ids_of;
use crate::error::{Error, ErrorKind, Result};
use crate::format::codec::Codec;
use crate::format::detect::Tail;
use crate::format::intern::Interner;
use crate::format::{Footer, FooterReader, NativePredicate, Target, Weight, encrypted_column, unless_damaged};
use crate::limits::Limits;
use crate::predicate::Predicate;
use crate::schema::{FileSchema, Kind};

#[derive(Default)]
pub(in crate::format) struct Schemas {
    types: Interner<Types>,
    with_units: Interner<FileSchema>,
}

/// Who wrote the file, which decides what can be trusted.
#[derive(Clone, Debug, Default)]
pub(super) struct Writer {
    pub id: u32,
    /// Java's numbering. Other writers start at 6.
    pub version: u32,
    pub software: String,
    pub hybrid_calendar: bool,
    /// `UNSTABLE-PRE-2.0`, whose small decimals are plain integers.
    pub pre_2_0: bool,
}

impl Writer {
    pub const JAVA: u32 = 0;
    pub const CPP: u32 = 1;
    pub const PRESTO: u32 = 2;
    pub const TRINO: u32 = 4;
}

pub(super) struct StripeRanges {
    /// The indexes, then the data.
    pub streams: Range<u64>,
    pub footer: Range<u64>,
}

pub(super) struct OrcFooter {
    pub types: Arc<Types>,
    pub writer: Writer,
    pub compression: Option<Compression>,
    pub limits: Limits,
    pub stripes: Vec<StripeRanges>,
    /// Rows per row index entry, 0 if there is no index.
    pub stride: u64,
    pub file_statistics: Vec<Bytes>,
    /// Whether the statistics show rows that are NULL as a whole.
    pub has_null_rows: bool,
    stripe_statistics: Vec<messages::StripeStatistics>,
    schema: Arc<FileSchema>,
    row_counts: Vec<u64>,
    encrypted: Vec<usize>,
    size: usize,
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

pub(in crate::format) async fn read_footer(tail: &Tail<'_>, reader: &FooterReader) -> Result<Arc<dyn Footer>> {
    let limits = &reader.limits;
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
    let types = reader.orc.types.get(&key, || Types::parse(&footer.types, &reader.wanted, limits))?;
    if types.is_acid && !reader.raw_files {
        let message = "this is a Hive ACID file, whose rows may since have been updated or deleted. Scan it as stored with --raw-files";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let (stripes, row_counts) = stripe_ranges(&footer, tail.file.len())?;
    let id = footer.writer.unwrap_or(Writer::JAVA);
    let writer = Writer {
        id,
        version: postscript.writer_version(),
        software: String::from_utf8_lossy(footer.software_version()).into(),
        hybrid_calendar: match footer.calendar() {
            1 => true,
            2 => false,
            _ => id == Writer::JAVA,
        },
        pre_2_0: postscript.version == [1, 9999],
    };
    Ok(Arc::new(OrcFooter {
        schema: schema_with_units(&types, &footer, &reader.orc)?,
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
        writer,
        compression,
        stripes,
        stripe_statistics,
        row_counts,
    }))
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

/// Adds what decides the unit of each timestamp column.
fn schema_with_units(types: &Arc<Types>, footer: &messages::Footer, schemas: &Schemas) -> Result<Arc<FileSchema>> {
    let spark = footer.metadata.iter().any(|item| item.name == b"org.apache.spark.version");
    let is_far = |&id: &usize| {
        let is_timestamp = matches!(types.columns[id].kind, OrcKind::Timestamp | OrcKind::TimestampInstant);
        let statistics = messages::statistics(footer.statistics.get(id).filter(|_| is_timestamp))
            .filter(|statistics| statistics.number_of_values() > 0);
        statistics.and_then(|statistics| statistics.timestamp_statistics).is_some_and(|bounds| {
            let millis = [bounds.minimum_utc.or(bounds.minimum), bounds.maximum_utc.or(bounds.maximum)];
            millis.into_iter().flatten().any(|millis| millis.checked_mul(1_000_000).is_none())
        })
    };
    let far: Vec<usize> = (0..types.columns.len()).filter(is_far).collect();
    let key: Vec<u8> = [Arc::as_ptr(types).addr(), spark.into()]
        .into_iter()
        .chain(far.iter().copied())
        .flat_map(usize::to_le_bytes)
        .collect();
    schemas.with_units.get(&key, || Ok(types.schema.with_units(spark, |field| far.contains(&field.id))))
}

impl OrcFooter {
    pub fn stripe_statistics(&self, stripe: usize) -> &[Bytes] {
        match self.stripe_statistics.get(stripe) {
            Some(statistics) => &statistics.columns,
            None if self.stripes.len() == 1 => &self.file_statistics,
            None => &[],
        }
    }
}

impl Footer for OrcFooter {
    fn format(&self) -> &'static str {
        "orc"
    }

    fn schema(&self) -> &Arc<FileSchema> {
        &self.schema
    }

    fn row_counts(&self) -> &[u64] {
        &self.row_counts
    }

    fn size(&self) -> usize {
        self.size
    }

    /// Only the stripe's own footer knows each column's bytes, so they count as equal shares.
    fn weight(&self, stripe: usize, target: &Target) -> Weight {
        let (streams, mut weight) = (&self.stripes[stripe].streams, Weight::default());
        let share = (streams.end - streams.start) / (self.types.columns.len() as u64 - 1).max(1);
        target.field.walk(&mut |field| {
            let is_item = field.id != target.field.id;
            let has_text = matches!(field.kind, Kind::Flat(ref data_type) if crate::schema::is_bytes(data_type));
            let variable = match messages::statistics(
                self.stripe_statistics(stripe).get(field.id).filter(|_| is_item || has_text),
            ) {
                Some(statistics) => {
                    let text = statistics
                        .string_statistics
                        .and_then(|text| text.sum)
                        .or(statistics.binary_statistics.and_then(|bytes| bytes.sum));
                    statistics
                        .number_of_values
                        .unwrap_or(0)
                        .saturating_mul(16 * u64::from(is_item))
                        .saturating_add(text.unwrap_or(0).max(0) as u64)
                }
                None => share * 4 * u64::from(is_item || has_text),
            };
            weight += Weight { stored: share, variable };
        });
        weight
    }

    /// The streams that are in the clear hold masked values, which must not pass for the real ones.
    fn check_readable(&self, target: &Target) -> Result<()> {
        if self.encrypted.iter().any(|id| *id == 0 || ids_of(target).contains(id)) {
            Err(encrypted_column())
        } else {
            Ok(())
        }
    }

    fn lower(self: Arc<Self>, predicate: &Predicate, targets: &[Option<&Target>]) -> Arc<dyn NativePredicate> {
        Arc::new(SearchArgument::new(self, predicate, targets))
    }
}
