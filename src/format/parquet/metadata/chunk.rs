//! One column chunk's metadata, parsed when it is needed.

use std::ops::Range;

use super::numbers::{
    BIT_PACKED, DATA_PAGE, DATA_PAGE_V2, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY, column_chunk, column_metadata,
    page_encoding_stats, statistics,
};
use crate::error::{Error, ErrorKind, Result};
use crate::format::parquet::encryption::{ChunkCipher, Unlocked};
use crate::format::parquet::thrift::{Reader, Value};

#[derive(Default)]
pub(crate) struct Chunk<'a> {
    pub codec: i64,
    /// Levels, NULLs and empty lists included.
    pub values: u64,
    pub stored: u64,
    pub uncompressed: u64,
    data_offset: u64,
    dictionary_offset: Option<u64>,
    pub statistics: Statistics<'a>,
    /// Some data page is dictionary-encoded.
    pub any_dictionary: bool,
    /// Every one is.
    pub only_dictionary: bool,
    pub bloom_offset: Option<u64>,
    pub bloom_length: Option<u64>,
    pub offset_index: Option<Range<u64>>,
    pub column_index: Option<Range<u64>>,
    /// If it is encrypted: which key it has, and its true metadata.
    pub crypto: Option<&'a [u8]>,
    pub encrypted_metadata: Option<&'a [u8]>,
    pub unlocked: Option<&'a Unlocked>,
    /// The pages are in another file.
    external: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Statistics<'a> {
    /// The least and the greatest.
    pub bounds: [Option<&'a [u8]>; 2],
    /// In signed order, whatever the type.
    pub deprecated_bounds: [Option<&'a [u8]>; 2],
    /// Whether each of `bounds` is a value of the column.
    pub are_exact: [Option<bool>; 2],
    pub nulls: Option<u64>,
    pub nans: Option<u64>,
}

/// Where an index lies in the file.
#[derive(Default)]
struct Extent {
    offset: Option<u64>,
    length: Option<u64>,
}

impl Extent {
    fn range(&self) -> Option<Range<u64>> {
        Some(self.offset?..self.offset? + self.length?).filter(|range| !range.is_empty())
    }
}

/// The encoding that a `PageEncodingStats` counts, if some data page has it.
fn encoding_of_data_pages(stats: Value<'_, '_>) -> Option<i64> {
    let (mut page_type, mut encoding, mut count) = (None, -1, 0);
    stats.fields(|id, value| match id {
        page_encoding_stats::PAGE_TYPE => page_type = value.integer(),
        page_encoding_stats::ENCODING => encoding = value.integer().unwrap_or(-1),
        page_encoding_stats::COUNT => count = value.integer().unwrap_or(0),
        _ => value.skip(),
    });
    (matches!(page_type, Some(DATA_PAGE | DATA_PAGE_V2)) && count > 0).then_some(encoding)
}

impl<'a> Chunk<'a> {
    /// The footer's reader has passed over `raw`, so it is whole.
    pub fn parse(raw: &'a [u8]) -> Self {
        let mut chunk = Self::default();
        let (mut offset_index, mut column_index) = (Extent::default(), Extent::default());
        Reader::new(raw).fields(|id, value| match id {
            column_chunk::FILE_PATH => chunk.external = value.bytes().is_some_and(|path| !path.is_empty()),
            column_chunk::META_DATA => chunk.parse_metadata(value),
            column_chunk::OFFSET_INDEX_OFFSET => offset_index.offset = value.unsigned(),
            column_chunk::OFFSET_INDEX_LENGTH => offset_index.length = value.unsigned(),
            column_chunk::COLUMN_INDEX_OFFSET => column_index.offset = value.unsigned(),
            column_chunk::COLUMN_INDEX_LENGTH => column_index.length = value.unsigned(),
            column_chunk::CRYPTO_METADATA => chunk.crypto = Some(value.raw()),
            column_chunk::ENCRYPTED_COLUMN_METADATA => chunk.encrypted_metadata = value.bytes(),
            _ => value.skip(),
        });
        Self { offset_index: offset_index.range(), column_index: column_index.range(), ..chunk }
    }

    /// With the metadata that was encrypted, in place of what a plain footer shows of it.
    pub fn with_key(self, unlocked: &'a Unlocked) -> Self {
        let Some(metadata) = &unlocked.metadata else { return Self { unlocked: Some(unlocked), ..self } };
        let Self { offset_index, column_index, external, .. } = self;
        let mut chunk = Self { offset_index, column_index, external, unlocked: Some(unlocked), ..Self::default() };
        chunk.parse_metadata(Reader::new(metadata).as_struct());
        chunk
    }

    /// Only what it takes in the file.
    pub fn without_key(self) -> Self {
        Self { stored: self.stored, crypto: Some(&[]), ..Self::default() }
    }

    pub fn is_encrypted(&self) -> bool {
        self.crypto.is_some() || self.encrypted_metadata.is_some()
    }

    pub fn cipher(&self) -> Option<&'a ChunkCipher> {
        Some(&self.unlocked?.cipher)
    }

    fn parse_metadata(&mut self, metadata: Value<'_, 'a>) {
        let bit = |encoding: i64| 1u64 << encoding.clamp(0, 63);
        let (mut listed, mut of_data_pages) = (0, None);
        metadata.fields(|id, value| match id {
            column_metadata::ENCODINGS => value.items(|encoding| listed |= bit(encoding.integer().unwrap_or(63))),
            column_metadata::CODEC => self.codec = value.integer().unwrap_or(-1),
            column_metadata::NUM_VALUES => self.values = value.unsigned().unwrap_or(0),
            column_metadata::TOTAL_UNCOMPRESSED_SIZE => self.uncompressed = value.unsigned().unwrap_or(0),
            column_metadata::TOTAL_COMPRESSED_SIZE => self.stored = value.unsigned().unwrap_or(0),
            column_metadata::DATA_PAGE_OFFSET => self.data_offset = value.unsigned().unwrap_or(0),
            column_metadata::DICTIONARY_PAGE_OFFSET => self.dictionary_offset = value.unsigned(),
            column_metadata::STATISTICS => self.statistics.parse(value),
            column_metadata::ENCODING_STATS => value.items(|stats| {
                if let Some(encoding) = encoding_of_data_pages(stats) {
                    *of_data_pages.get_or_insert(0) |= bit(encoding);
                }
            }),
            column_metadata::BLOOM_FILTER_OFFSET => self.bloom_offset = value.unsigned().filter(|&offset| offset > 0),
            column_metadata::BLOOM_FILTER_LENGTH => self.bloom_length = value.unsigned(),
            _ => value.skip(),
        });
        self.any_dictionary = listed & (bit(PLAIN_DICTIONARY) | bit(RLE_DICTIONARY)) != 0;
        self.only_dictionary = match of_data_pages {
            Some(used) => used & !(bit(PLAIN_DICTIONARY) | bit(RLE_DICTIONARY)) == 0,
            // Beside RLE_DICTIONARY, PLAIN may be the dictionary page or a fallback, so only the old name tells.
            None => listed & !(bit(RLE) | bit(BIT_PACKED)) == bit(PLAIN_DICTIONARY),
        };
    }

    /// Whether the field with this id can make [`Chunk::check_readable`] fail.
    pub fn may_be_barred_by(id: i16) -> bool {
        matches!(id, column_chunk::FILE_PATH | column_chunk::CRYPTO_METADATA | column_chunk::ENCRYPTED_COLUMN_METADATA)
    }

    pub fn check_readable(&self) -> Result<()> {
        match (self.is_encrypted() && self.unlocked.is_none(), self.external) {
            (true, _) => {
                let message = "the column is encrypted, and the footer does not say how. Leave it out with --select";
                Err(Error::new(ErrorKind::Encrypted, message))
            }
            (_, true) => {
                Err(Error::new(ErrorKind::Unsupported, "its pages are in another file. Scan the data files themselves"))
            }
            _ => Ok(()),
        }
    }

    /// Some writers give 0 for a dictionary offset that they do not have.
    pub fn range(&self) -> Range<u64> {
        let start =
            self.dictionary_offset.filter(|offset| (1..self.data_offset).contains(offset)).unwrap_or(self.data_offset);
        start..start + self.stored
    }

    /// All of the chunk, if its dictionary cannot be told apart.
    pub fn dictionary_range(&self) -> Range<u64> {
        let whole = self.range();
        if whole.start < self.data_offset { whole.start..self.data_offset } else { whole }
    }
}

impl<'a> Statistics<'a> {
    fn parse(&mut self, encoded: Value<'_, 'a>) {
        encoded.fields(|id, value| match id {
            statistics::MIN => self.deprecated_bounds[0] = value.bytes(),
            statistics::MAX => self.deprecated_bounds[1] = value.bytes(),
            statistics::NULL_COUNT => self.nulls = value.unsigned(),
            statistics::MIN_VALUE => self.bounds[0] = value.bytes(),
            statistics::MAX_VALUE => self.bounds[1] = value.bytes(),
            statistics::IS_MIN_VALUE_EXACT => self.are_exact[0] = value.boolean(),
            statistics::IS_MAX_VALUE_EXACT => self.are_exact[1] = value.boolean(),
            statistics::NAN_COUNT => self.nans = value.unsigned(),
            _ => value.skip(),
        });
    }
}
