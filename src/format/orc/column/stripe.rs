//! One stripe: where its streams lie, its row index, and the dictionaries that its readers share.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use orc_rust::proto;
use orc_rust::proto::column_encoding::Kind as EncodingKind;
use orc_rust::proto::stream::Kind as StreamKind;
use orc_rust::proto::r#type::Kind as OrcKind;

use crate::error::{Error, Result};
use crate::format::orc::encoding::integers::Integers;
use crate::format::orc::encoding::runs::{Encoding, Integer};
use crate::format::orc::encoding::shared_chunks::SharedChunks;
use crate::format::orc::encoding::stream::{CHUNK_HEADER, Compression, PLAIN_BLOCK, Stream};
use crate::format::orc::encoding::strings::Strings;
use crate::format::orc::metadata::footer::OrcFooter;
use crate::format::orc::metadata::messages::{self, Measured, RowIndexEntry, decode};
use crate::format::{Lazy, Picks, Target, force, unless_damaged};
use crate::runtime::lock;
use crate::schema::Dictionary;
use crate::storage::OpenFile;

/// More than the longest run of integers takes.
const RUN_BYTES: u64 = 8 << 10;

pub(crate) struct Stripe {
    pub footer: Arc<OrcFooter>,
    pub number: usize,
    /// Whether readers may seek by the row index.
    pub by_index: bool,
    pub writer_zone: String,
    /// Whether several readers each take a share of its rows.
    pub is_in_pieces: AtomicBool,
    streams: HashMap<(usize, i32), Range<u64>>,
    columns: Vec<StripeColumn>,
}

struct StripeColumn {
    encoding: proto::ColumnEncoding,
    /// One entry for each stride, or none.
    index: Lazy<Vec<RowIndexEntry>>,
    has_positions: Lazy<bool>,
    dictionary: Lazy<Arc<Dictionary>>,
    /// By the kind of stream.
    chunks: Mutex<HashMap<i32, SharedChunks>>,
}

/// A column with the structs above it and all below it.
pub(crate) fn ids_of(target: &Target) -> Vec<usize> {
    let mut ids = target.parents.clone();
    target.field.walk(&mut |field| ids.push(field.id));
    ids
}

impl Stripe {
    pub fn open(footer: Arc<OrcFooter>, file: &OpenFile, number: usize, by_index: bool) -> Result<Self> {
        let ranges = &footer.stripes[number];
        let own: proto::StripeFooter = read_message(&footer, file, ranges.footer.clone(), "a stripe's footer")?;
        let (mut streams, mut offset) = (HashMap::default(), ranges.streams.start);
        for stream in &own.streams {
            let end = offset.saturating_add(stream.length());
            streams.insert((stream.column() as usize, stream.kind.unwrap_or(0)), offset..end);
            offset = end;
        }
        if offset > ranges.streams.end || own.columns.len() < footer.types.columns.len() {
            return Err(Error::corrupt("a stripe's footer does not match the stripe"));
        }
        let columns = own
            .columns
            .into_iter()
            .map(|encoding| StripeColumn {
                encoding,
                index: Lazy::new(),
                has_positions: Lazy::new(),
                dictionary: Lazy::new(),
                chunks: Mutex::default(),
            })
            .collect();
        let by_index = by_index && footer.stride > 0;
        let writer_zone = own.writer_timezone.unwrap_or_default();
        Ok(Self { number, by_index, writer_zone, is_in_pieces: false.into(), streams, columns, footer })
    }

    pub fn footer(&self) -> &OrcFooter {
        &self.footer
    }

    pub fn rows(&self) -> u64 {
        self.footer.row_counts[self.number]
    }

    pub fn range(&self, id: usize, kind: StreamKind) -> Option<Range<u64>> {
        self.streams.get(&(id, kind as i32)).cloned()
    }

    pub fn has_nulls(&self, id: usize) -> bool {
        self.range(id, StreamKind::Present).is_some_and(|range| !range.is_empty())
    }

    /// `target` below the root struct, if that has NULLs: a row may be NULL as a whole, and its columns then store nothing.
    pub fn rooted<'a>(&self, target: &'a Target) -> Cow<'a, Target> {
        if self.has_nulls(0) && self.footer().types.columns[0].kind == OrcKind::Struct {
            Cow::Owned(Target::new([&[0], &target.parents[..]].concat(), target.field.clone()))
        } else {
            Cow::Borrowed(target)
        }
    }

    pub fn has_dictionary(&self, id: usize) -> bool {
        matches!(self.columns[id].encoding.kind(), EncodingKind::Dictionary | EncodingKind::DictionaryV2)
    }

    pub fn is_dictionary_read(&self, id: usize) -> bool {
        self.columns[id].dictionary.get().is_some()
    }

    /// A stream that the stripe does not list is empty.
    pub fn stream(&self, id: usize, kind: StreamKind) -> Stream {
        // A dictionary is read once for all pieces.
        let is_shared =
            self.is_in_pieces.load(Ordering::Relaxed) && (!self.has_dictionary(id) || kind == StreamKind::Data);
        let shared = is_shared.then(|| lock(&self.columns[id].chunks).entry(kind as i32).or_default().clone());
        Stream::new(self.range(id, kind).unwrap_or(0..0), self.footer().compression, shared)
    }

    pub fn integers<T: Integer>(&self, id: usize, kind: StreamKind, signed: bool) -> Integers<T> {
        let version_2 = matches!(self.columns[id].encoding.kind(), EncodingKind::DirectV2 | EncodingKind::DictionaryV2);
        Integers::new(self.stream(id, kind), Encoding { version_2: version_2 || self.is_plain_decimal(id), signed })
    }

    pub fn strings(&self, id: usize, data: StreamKind) -> Strings {
        let (footer, lengths) = (self.footer(), self.integers(id, StreamKind::Length, false));
        Strings {
            data: self.stream(id, data),
            lengths,
            padded: footer.types.columns[id].kind == OrcKind::Char,
            limits: footer.limits,
        }
    }

    /// `UNSTABLE-PRE-2.0` stores small decimals as integers, with no scale stream.
    pub fn is_plain_decimal(&self, id: usize) -> bool {
        self.footer().pre_2_0 && self.footer().types.columns[id].is_small_decimal
    }

    pub fn dictionary(&self, file: &OpenFile, id: usize) -> Result<Arc<Dictionary>> {
        let load = || {
            let entries =
                self.footer().limits.check_page(u64::from(self.columns[id].encoding.dictionary_size()) * 4)? / 4;
            Ok(Dictionary::new(Arc::new(self.strings(id, StreamKind::DictionaryData).pick(
                file,
                &Picks::all(entries),
                None,
            )?)))
        };
        force(&self.columns[id].dictionary, load).cloned()
    }

    /// The streams that a row index entry has positions for, in its order. Beside each, how many positions follow those
    /// of its bytes.
    pub fn positioned_streams(&self, id: usize) -> Vec<(StreamKind, usize)> {
        use StreamKind::{Data, Length, Present, Secondary};
        let own: &[_] = match self.footer().types.columns[id].kind {
            OrcKind::Struct => &[],
            OrcKind::Boolean => &[(Data, 2)],
            OrcKind::Float | OrcKind::Double => &[(Data, 0)],
            OrcKind::String | OrcKind::Varchar | OrcKind::Char | OrcKind::Binary if !self.has_dictionary(id) => {
                &[(Data, 0), (Length, 1)]
            }
            OrcKind::Decimal if !self.is_plain_decimal(id) => &[(Data, 0), (Secondary, 1)],
            OrcKind::Timestamp | OrcKind::TimestampInstant => &[(Data, 1), (Secondary, 1)],
            OrcKind::List | OrcKind::Map => &[(Length, 1)],
            _ => &[(Data, 1)],
        };
        self.has_nulls(id).then_some((Present, 2)).into_iter().chain(own.iter().copied()).collect()
    }

    pub fn byte_positions(&self) -> usize {
        1 + usize::from(self.footer().compression.is_some())
    }

    pub fn strides(&self) -> usize {
        self.rows().div_ceil(self.footer().stride) as usize
    }

    /// Empty if the column has none. Fails if it is damaged, or does not have an entry for each stride.
    pub fn stated_index(&self, file: &OpenFile, id: usize) -> Result<&[RowIndexEntry]> {
        let load = || {
            let Some(range) = self.range(id, StreamKind::RowIndex).filter(|_| self.footer.stride > 0) else {
                return Ok(Vec::new());
            };
            let entries = read_message::<messages::RowIndex>(self.footer(), file, range, "a row index")?.entries;
            let adds_up = entries.is_empty() || entries.len() == self.strides();
            if adds_up { Ok(entries) } else { Err(Error::corrupt("a row index does not add up to its stripe")) }
        };
        force(&self.columns[id].index, load).map(Vec::as_slice)
    }

    /// Empty if the column has no sound index.
    pub fn index(&self, file: &OpenFile, id: usize) -> Result<&[RowIndexEntry]> {
        Ok(unless_damaged(self.stated_index(file, id))?.unwrap_or_default())
    }

    /// Whether the column's index has the positions that its streams call for, each in order and within its stream.
    pub fn has_positions(&self, file: &OpenFile, id: usize) -> Result<bool> {
        let check = || {
            let (index, streams) = (self.index(file, id)?, self.positioned_streams(id));
            let expected: usize = streams.iter().map(|(_, more)| self.byte_positions() + more).sum();
            if index.is_empty() || index.iter().any(|entry| entry.positions.len() != expected) {
                return Ok(expected == 0);
            }
            let mut position = 0;
            for (kind, more) in streams {
                let len = self.range(id, kind).map_or(0, |range| range.end - range.start);
                let offsets = index.iter().map(|entry| entry.positions[position]);
                if !offsets.chain([len]).is_sorted() {
                    return Ok(false);
                }
                position += self.byte_positions() + more;
            }
            Ok(index[0].positions.iter().all(|&position| position == 0))
        };
        force(&self.columns[id].has_positions, check).copied()
    }

    pub fn can_seek(&self, file: &OpenFile, ids: &[usize]) -> Result<bool> {
        ids.iter().try_fold(self.by_index, |all, &id| Ok(all && self.has_positions(file, id)?))
    }

    /// The chunks of one column's streams that hold `rows`.
    pub fn bytes_of_rows(
        &self,
        file: &OpenFile,
        id: usize,
        rows: &[Range<u64>],
        ranges: &mut Vec<Range<u64>>,
    ) -> Result<()> {
        let (index, stride, mut position) = (self.index(file, id)?, self.footer().stride, 0);
        let block = self.footer().compression.map_or(PLAIN_BLOCK, |compression| compression.block) as u64;
        for (kind, more) in self.positioned_streams(id) {
            let stream = self.range(id, kind).unwrap_or(0..0);
            let at = |entry: &RowIndexEntry| stream.start.saturating_add(entry.positions[position]).min(stream.end);
            for rows in rows {
                let after = index.get(rows.end.div_ceil(stride) as usize..).unwrap_or_default();
                // The last run may reach into the chunk after the one in which the next stride starts.
                let mut chunk_starts: Vec<u64> = after.iter().map(at).take(64).collect();
                chunk_starts.dedup();
                let bound =
                    chunk_starts.first().map_or(stream.end, |start| start + 2 * (block + CHUNK_HEADER) + RUN_BYTES);
                let known = chunk_starts.get(2).filter(|_| self.footer().compression.is_some() && block >= RUN_BYTES);
                ranges.push(
                    at(&index[(rows.start / stride) as usize])
                        ..(known.map_or(bound, |&known| known.min(bound)) + CHUNK_HEADER).min(stream.end),
                );
            }
            position += self.byte_positions() + more;
        }
        Ok(())
    }
}

pub(crate) fn read_message<M: Measured>(
    footer: &OrcFooter,
    file: &OpenFile,
    range: Range<u64>,
    what: &str,
) -> Result<M> {
    footer.limits.check_footer(range.end - range.start)?;
    decode(Compression::expand(footer.compression, file.read(range)?, &footer.limits)?, what, &footer.limits)
}
