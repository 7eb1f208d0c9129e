//! A plain ORC writer whose every message can be changed before the file is put together.

use std::io::Write;

use orc_rust::proto::{self, stream::Kind as Stream, r#type::Kind};
use prost::Message;
use unionscan::arrow::array::{RecordBatch, StructArray};
use unionscan::arrow::datatypes::DataType;

use super::thrift::{write_varint, zigzag};
use super::value::{DAY, SECOND, Value, number_text, values_of};

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub stripe_rows: usize,
    pub stride: usize,
    /// Values in a run, up to 128.
    pub run: usize,
    pub rle_v2: bool,
    pub dictionary: bool,
    /// The size of a chunk before it is deflated, if it is.
    pub block: Option<usize>,
    /// In place of deflate, for chunks of up to 64 KiB.
    pub brotli: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            stripe_rows: 1 << 20,
            stride: 1000,
            run: 100,
            rle_v2: true,
            dictionary: false,
            block: None,
            brotli: false,
        }
    }
}

#[derive(Clone)]
pub struct Orc {
    pub stripes: Vec<Stripe>,
    pub footer: proto::Footer,
    pub postscript: proto::PostScript,
    layout: Layout,
}

#[derive(Clone, Default)]
pub struct Stripe {
    pub footer: proto::StripeFooter,
    /// Each with its column, as stored.
    pub streams: Vec<(usize, Stream, Vec<u8>)>,
    pub indexes: Vec<proto::RowIndex>,
    pub statistics: Vec<proto::ColumnStatistics>,
    rows: usize,
}

/// `None` if ORC has no such type.
pub fn kind_of(data_type: &DataType) -> Option<Kind> {
    use unionscan::arrow::datatypes::TimeUnit::Nanosecond;
    Some(match data_type {
        DataType::Boolean => Kind::Boolean,
        DataType::Int8 => Kind::Byte,
        DataType::Int16 => Kind::Short,
        DataType::Int32 => Kind::Int,
        DataType::Int64 => Kind::Long,
        DataType::Float32 => Kind::Float,
        DataType::Float64 => Kind::Double,
        DataType::Utf8 | DataType::Utf8View => Kind::String,
        DataType::Binary | DataType::BinaryView => Kind::Binary,
        DataType::Decimal128(..) => Kind::Decimal,
        DataType::Date32 => Kind::Date,
        DataType::Timestamp(Nanosecond, None) => Kind::Timestamp,
        DataType::Timestamp(Nanosecond, Some(zone)) if &**zone == "UTC" => Kind::TimestampInstant,
        DataType::Struct(_) => Kind::Struct,
        DataType::List(_) => Kind::List,
        DataType::Map(..) => Kind::Map,
        _ => return None,
    })
}

fn children(data_type: &DataType) -> Vec<&DataType> {
    match data_type {
        DataType::Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
        DataType::List(item) => vec![item.data_type()],
        DataType::Map(entry, _) => children(entry.data_type()),
        _ => Vec::new(),
    }
}

/// What the child at `index` stores for `values`.
fn below<'a>(values: &[&'a Value], data_type: &DataType, index: usize) -> Vec<&'a Value> {
    let items = values.iter().flat_map(|value| value.parts());
    match data_type {
        DataType::Struct(_) => values.iter().filter_map(|value| value.parts().get(index)).collect(),
        DataType::List(_) => items.collect(),
        _ => items.map(|entry| &entry.parts()[index]).collect(),
    }
}

fn present<'a>(values: &[&'a Value]) -> Vec<&'a Value> {
    values.iter().copied().filter(|value| **value != Value::Null).collect()
}

fn statistics(all: &[&Value], data_type: &DataType) -> proto::ColumnStatistics {
    let values = present(all);
    let mut own = proto::ColumnStatistics {
        number_of_values: Some(values.len() as u64),
        has_null: Some(values.len() < all.len()),
        ..Default::default()
    };
    // Like Java's, a bound gives way only to a value that compares beyond it, which a NaN never does.
    let is_nan = |value: &Value| value.float().is_some_and(f64::is_nan);
    let bound = |order| {
        values
            .iter()
            .copied()
            .reduce(|a, b| if !is_nan(a) && !is_nan(b) && b.compare(a) == Some(order) { b } else { a })
    };
    let (Some(min), Some(max)) = (bound(std::cmp::Ordering::Less), bound(std::cmp::Ordering::Greater)) else {
        return own;
    };
    let [low, high] = [min, max].map(|value| value.steps(data_type).as_i128());
    match (kind_of(data_type).unwrap(), min, max) {
        (Kind::Boolean, ..) => {
            let trues = values.iter().filter(|value| ***value == Value::Boolean(true)).count();
            own.bucket_statistics = Some(proto::BucketStatistics { count: vec![trues as u64] });
        }
        (Kind::Decimal, Value::Number(min), Value::Number(max)) => {
            let [minimum, maximum] = [min, max].map(|number| Some(number_text(*number)));
            own.decimal_statistics = Some(proto::DecimalStatistics { minimum, maximum, sum: None });
        }
        (_, Value::Number(_), _) => {
            own.int_statistics =
                Some(proto::IntegerStatistics { minimum: Some(low as i64), maximum: Some(high as i64), sum: None });
        }
        (_, Value::Float(_), _) => {
            let sum = values.iter().map(|value| value.float()).sum();
            own.double_statistics = Some(proto::DoubleStatistics { minimum: min.float(), maximum: max.float(), sum });
        }
        (Kind::String, Value::Bytes(min), Value::Bytes(max)) => {
            let [minimum, maximum] = [min, max].map(|bytes| String::from_utf8(bytes.clone()).ok());
            let sum = values.iter().map(|value| Some(value.bytes()?.len() as i64)).sum();
            own.string_statistics = Some(proto::StringStatistics { minimum, maximum, sum, ..Default::default() });
        }
        (Kind::Date, ..) => {
            own.date_statistics = Some(proto::DateStatistics { minimum: Some(low as i32), maximum: Some(high as i32) })
        }
        (Kind::Timestamp | Kind::TimestampInstant, ..) => {
            let [minimum_utc, maximum_utc] = [low, high].map(|nanos| Some(nanos.div_euclid(1_000_000) as i64));
            own.timestamp_statistics =
                Some(proto::TimestampStatistics { minimum_utc, maximum_utc, ..Default::default() });
        }
        _ => {}
    }
    own
}

/// Seconds from 2015, and nanoseconds with no zeros dropped.
fn timestamp(nanos: i128) -> (i128, i128) {
    let (second, fraction) = match (nanos.div_euclid(SECOND), nanos.rem_euclid(SECOND)) {
        // The usual rounding toward zero would lose the sign here, so the fraction carries it.
        (-1, 1_000_000..) => (0, nanos),
        (second @ ..0, fraction @ 1_000_000..) => (second + 1, fraction),
        other => other,
    };
    (second - 16_436 * DAY / SECOND, fraction << 3)
}

/// A stream, and for each stride its byte offset and the positions that follow that.
type Encoded = (Vec<u8>, Vec<Vec<u64>>);

fn starts<T>(strides: &[Vec<T>]) -> impl Iterator<Item = usize> {
    strides.iter().scan(0, |passed, stride| Some(std::mem::replace(passed, *passed + stride.len())))
}

fn plain(strides: &[Vec<Vec<u8>>]) -> Encoded {
    let strides: Vec<_> = strides.iter().map(|values| values.concat()).collect();
    (strides.concat(), starts(&strides).map(|start| vec![start as u64]).collect())
}

impl Layout {
    fn runs<T>(
        &self,
        values: &[T],
        starts: impl Iterator<Item = usize>,
        write: impl Fn(&[T], &mut Vec<u8>),
    ) -> Encoded {
        let (mut out, mut offsets) = (Vec::new(), vec![0]);
        for run in values.chunks(self.run) {
            write(run, &mut out);
            offsets.push(out.len() as u64);
        }
        (out, starts.map(|start| vec![offsets[start / self.run], (start % self.run) as u64]).collect())
    }

    fn bytes(&self, values: &[u8], starts: impl Iterator<Item = usize>) -> Encoded {
        self.runs(values, starts, |run, out| out.extend([&[(run.len() as u8).wrapping_neg()], run].concat()))
    }

    fn booleans(&self, strides: &[Vec<bool>]) -> Encoded {
        let pack = |bits: &[bool]| (0..).zip(bits).map(|(index, &bit)| u8::from(bit) << (7 - index)).sum();
        let bytes: Vec<u8> = strides.concat().chunks(8).map(pack).collect();
        let (out, mut positions) = self.bytes(&bytes, starts(strides).map(|bit| bit / 8));
        positions.iter_mut().zip(starts(strides)).for_each(|(position, bit)| position.push(bit as u64 % 8));
        (out, positions)
    }

    fn integers(&self, strides: &[Vec<i128>], signed: bool) -> Encoded {
        let stored = |value: i128| if signed { zigzag(value) as u64 } else { value as u64 };
        self.runs(&strides.concat().into_iter().map(stored).collect::<Vec<_>>(), starts(strides), |run, out| {
            if !self.rle_v2 {
                out.push((run.len() as u8).wrapping_neg());
                return run.iter().for_each(|&value| write_varint(value, out));
            }
            let width = (run.iter().max().unwrap() | 1).ilog2() as usize / 8;
            out.extend([0x40 | [7, 15, 23, 27, 28, 29, 30, 31][width] << 1, run.len() as u8 - 1]);
            run.iter().for_each(|value| out.extend(&value.to_be_bytes()[7 - width..]));
        })
    }

    /// The stored bytes, and where each chunk starts in them.
    fn compress(&self, bytes: Vec<u8>) -> (Vec<u8>, Vec<u64>) {
        let Some(block) = self.block else { return (bytes, Vec::new()) };
        let (mut out, mut offsets) = (Vec::new(), vec![0]);
        for chunk in bytes.chunks(block) {
            let deflate = || {
                let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(chunk).unwrap();
                encoder.finish().unwrap()
            };
            // RFC 7932: one meta-block that is stored as it is, and an empty last one.
            let brotli = || [&((chunk.len() - 1) << 4 | 1 << 20).to_le_bytes()[..3], chunk, &[3]].concat();
            let deflated = if self.brotli {
                Some(brotli())
            } else {
                (chunk.len() > 64).then(deflate).filter(|deflated| deflated.len() < chunk.len())
            };
            let stored = deflated.as_deref().unwrap_or(chunk);
            out.extend(&(stored.len() * 2 + usize::from(deflated.is_none())).to_le_bytes()[..3]);
            out.extend(stored);
            offsets.push(out.len() as u64);
        }
        (out, offsets)
    }

    /// The streams of the values that are not NULL, and the size of their dictionary if they have one.
    fn encode(&self, strides: &[Vec<&Value>], data_type: &DataType) -> (Vec<(Stream, Encoded)>, Option<u32>) {
        fn each<T>(strides: &[Vec<&Value>], map: impl Fn(&Value) -> T) -> Vec<Vec<T>> {
            strides.iter().map(|values| values.iter().map(|value| map(value)).collect()).collect()
        }
        let steps = |value: &Value| value.steps(data_type).as_i128();
        let text = |strides: &[Vec<&Value>]| {
            let lengths = each(strides, |value| value.bytes().unwrap().len() as i128);
            (plain(&each(strides, |value| value.bytes().unwrap().to_vec())), self.integers(&lengths, false))
        };
        let data = |encoded| vec![(Stream::Data, encoded)];
        let streams = match (kind_of(data_type).unwrap(), data_type) {
            (Kind::Struct, _) => Vec::new(),
            (Kind::List | Kind::Map, _) => {
                vec![(Stream::Length, self.integers(&each(strides, |value| value.parts().len() as i128), false))]
            }
            (Kind::Boolean, _) => data(self.booleans(&each(strides, |value| *value == Value::Boolean(true)))),
            (Kind::Byte, _) => data(self.bytes(&each(strides, |value| steps(value) as u8).concat(), starts(strides))),
            (Kind::Float, _) => {
                data(plain(&each(strides, |value| (value.float().unwrap() as f32).to_le_bytes().into())))
            }
            (Kind::Double, _) => data(plain(&each(strides, |value| value.float().unwrap().to_le_bytes().into()))),
            (Kind::String, _) if self.dictionary => {
                let mut entries = strides.concat();
                entries.sort_by_key(|value| value.bytes());
                entries.dedup();
                let codes =
                    each(strides, |value| entries.partition_point(|entry| entry.bytes() < value.bytes()) as i128);
                let ((bytes, _), (lengths, _)) = text(std::slice::from_ref(&entries));
                let mut streams = data(self.integers(&codes, false));
                streams
                    .extend([(Stream::DictionaryData, (bytes, Vec::new())), (Stream::Length, (lengths, Vec::new()))]);
                return (streams, Some(entries.len() as u32));
            }
            (Kind::String | Kind::Binary, _) => {
                let (bytes, lengths) = text(strides);
                vec![(Stream::Data, bytes), (Stream::Length, lengths)]
            }
            (_, DataType::Decimal128(_, scale)) => {
                let digits = each(strides, |value| {
                    let mut out = Vec::new();
                    write_varint(zigzag(steps(value)), &mut out);
                    out
                });
                let scales = self.integers(&each(strides, |_| (*scale).into()), true);
                vec![(Stream::Data, plain(&digits)), (Stream::Secondary, scales)]
            }
            (_, DataType::Timestamp(..)) => vec![
                (Stream::Data, self.integers(&each(strides, |value| timestamp(steps(value)).0), true)),
                (Stream::Secondary, self.integers(&each(strides, |value| timestamp(steps(value)).1), false)),
            ],
            _ => data(self.integers(&each(strides, steps), true)),
        };
        (streams, None)
    }

    fn add_column(&self, stripe: &mut Stripe, strides: &[Vec<&Value>], data_type: &DataType) {
        let entry = |values: &Vec<_>| proto::RowIndexEntry {
            positions: Vec::new(),
            statistics: Some(statistics(values, data_type)),
        };
        let (id, mut entries) = (stripe.indexes.len(), strides.iter().map(entry).collect::<Vec<_>>());
        let stored: Vec<_> = strides.iter().map(|values| present(values)).collect();
        let (mut streams, dictionary_size) = self.encode(&stored, data_type);
        stripe.statistics.push(statistics(&strides.concat(), data_type));
        if stripe.statistics[id].has_null() {
            let bits = strides.iter().map(|values| values.iter().map(|value| **value != Value::Null).collect());
            streams.insert(0, (Stream::Present, self.booleans(&bits.collect::<Vec<_>>())));
        }
        for (kind, (bytes, positions)) in streams {
            let (bytes, chunks) = self.compress(bytes);
            for (entry, position) in entries.iter_mut().zip(positions) {
                match self.block.map(|block| block as u64) {
                    Some(block) => {
                        entry.positions.extend([chunks[(position[0] / block) as usize], position[0] % block])
                    }
                    None => entry.positions.push(position[0]),
                }
                entry.positions.extend(&position[1..]);
            }
            stripe.streams.push((id, kind, bytes));
        }
        let kind = Some(2 * i32::from(self.rle_v2) + i32::from(dictionary_size.is_some()));
        stripe.footer.columns.push(proto::ColumnEncoding { kind, dictionary_size, bloom_encoding: None });
        stripe.indexes.push(proto::RowIndex { entry: entries });
        for (index, child) in children(data_type).into_iter().enumerate() {
            self.add_column(
                stripe,
                &stored.iter().map(|values| below(values, data_type, index)).collect::<Vec<_>>(),
                child,
            );
        }
    }
}

fn add_type(footer: &mut proto::Footer, values: &[&Value], data_type: &DataType) {
    let (id, mut node) = (footer.types.len(), proto::Type::default());
    node.set_kind(kind_of(data_type).unwrap());
    match data_type {
        DataType::Struct(fields) => node.field_names = fields.iter().map(|field| field.name().clone()).collect(),
        DataType::Decimal128(precision, scale) => {
            (node.precision, node.scale) = (Some((*precision).into()), Some(*scale as u32))
        }
        _ => {}
    }
    footer.types.push(node);
    footer.statistics.push(statistics(values, data_type));
    for (index, child) in children(data_type).into_iter().enumerate() {
        let next = footer.types.len() as u32;
        footer.types[id].subtypes.push(next);
        add_type(footer, &below(values, data_type, index), child);
    }
}

impl Orc {
    pub fn of(batch: &RecordBatch) -> Self {
        Self::laid_out(batch, Layout::default())
    }

    pub fn laid_out(batch: &RecordBatch, layout: Layout) -> Self {
        Self::of_rows(
            &values_of(&StructArray::from(batch.clone())),
            &DataType::Struct(batch.schema().fields.clone()),
            layout,
        )
    }

    /// As a recent Java writer would, in the proleptic calendar.
    pub fn of_rows(rows: &[Value], root: &DataType, layout: Layout) -> Self {
        let rows: Vec<_> = rows.iter().collect();
        let mut footer = proto::Footer {
            number_of_rows: Some(rows.len() as u64),
            row_index_stride: Some(layout.stride as u32),
            writer: Some(0),
            calendar: Some(2),
            ..Default::default()
        };
        add_type(&mut footer, &rows, root);
        let stripe = |rows: &[&Value]| {
            let mut stripe = Stripe { rows: rows.len(), ..Stripe::default() };
            layout.add_column(&mut stripe, &rows.chunks(layout.stride).map(<[_]>::to_vec).collect::<Vec<_>>(), root);
            stripe
        };
        let postscript = proto::PostScript {
            compression: Some(if layout.brotli { 6 } else { layout.block.is_some().into() }),
            compression_block_size: layout.block.map(|block| block as u64),
            version: vec![0, 12],
            writer_version: Some(9),
            magic: Some("ORC".into()),
            ..Default::default()
        };
        Self { stripes: rows.chunks(layout.stripe_rows).map(stripe).collect(), footer, postscript, layout }
    }

    /// Changes a column's statistics for the file, each stripe and each stride.
    pub fn change_statistics(&mut self, column: usize, change: impl Fn(&mut proto::ColumnStatistics)) {
        change(&mut self.footer.statistics[column]);
        for stripe in &mut self.stripes {
            change(&mut stripe.statistics[column]);
            stripe.indexes[column].entry.iter_mut().flat_map(|entry| &mut entry.statistics).for_each(&change);
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.to_bytes_with(&mut |message| message)
    }

    /// Each encoded message passes through `change` on its way into the file.
    pub fn to_bytes_with(&self, change: &mut dyn FnMut(Vec<u8>) -> Vec<u8>) -> Vec<u8> {
        let (mut file, mut footer) = (b"ORC".to_vec(), self.footer.clone());
        let mut append = |file: &mut Vec<u8>, message: Vec<u8>| {
            let stored = self.layout.compress(change(message)).0;
            file.extend(&stored);
            Some(stored.len() as u64)
        };
        for stripe in &self.stripes {
            let (offset, mut own) = (file.len() as u64, stripe.footer.clone());
            let mut list = |column: usize, kind: Stream, length| {
                own.streams.push(proto::Stream { kind: Some(kind as i32), column: Some(column as u32), length })
            };
            for (column, index) in stripe.indexes.iter().enumerate() {
                list(column, Stream::RowIndex, append(&mut file, index.encode_to_vec()));
            }
            let data_start = file.len() as u64;
            for (column, kind, bytes) in &stripe.streams {
                list(*column, *kind, Some(bytes.len() as u64));
                file.extend(bytes);
            }
            footer.stripes.push(proto::StripeInformation {
                offset: Some(offset),
                index_length: Some(data_start - offset),
                data_length: Some(file.len() as u64 - data_start),
                footer_length: append(&mut file, own.encode_to_vec()),
                number_of_rows: Some(stripe.rows as u64),
                ..Default::default()
            });
        }
        let stripe_stats =
            self.stripes.iter().map(|stripe| proto::StripeStatistics { col_stats: stripe.statistics.clone() });
        let metadata_length =
            append(&mut file, proto::Metadata { stripe_stats: stripe_stats.collect() }.encode_to_vec());
        let footer_length = append(&mut file, footer.encode_to_vec());
        let postscript =
            change(proto::PostScript { footer_length, metadata_length, ..self.postscript.clone() }.encode_to_vec());
        file.extend(&postscript);
        file.push(postscript.len() as u8);
        file
    }
}
