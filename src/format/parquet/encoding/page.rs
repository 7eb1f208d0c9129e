//! One page: its header, its checksum and its decompressed bytes.

use std::ops::Range;

use arrow::buffer::Buffer;
use unionscan_kernels::recycle;

use super::gradual::{Compressed, Gradual};
use crate::error::{Error, ErrorKind, Result};
use crate::format::codec::{Codec, read_all};
use crate::format::parquet::encryption::{ChunkCipher, Module, module_len};
use crate::format::parquet::metadata::numbers::{
    DATA_PAGE, DATA_PAGE_V2, compression_codec, data_page_header, data_page_header_v2, dictionary_page_header,
    page_header,
};
use crate::format::parquet::thrift::{Reader, Value};
use crate::limits::Limits;
use crate::storage::OpenFile;

/// Positions in what a header has for each kind of level.
pub(crate) const REPETITION: usize = 0;
pub(crate) const DEFINITION: usize = 1;

#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    pub kind: i64,
    /// The header's own length.
    len: usize,
    stored: u64,
    uncompressed: u64,
    checksum: Option<u32>,
    /// Levels, NULLs included.
    pub values: usize,
    pub encoding: i64,
    /// Version 1: how the repetition and the definition levels are encoded.
    pub level_encodings: [i64; 2],
    /// Version 2: the bytes that they take, ahead of the values and never compressed.
    pub level_bytes: [usize; 2],
    pub rows: Option<u64>,
    values_are_raw: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Page {
    pub header: Header,
    /// Empty in version 1, where `body` starts with them.
    pub levels: Buffer,
    pub body: Buffer,
}

/// If a page is encrypted: what decrypts it, and which page it is.
pub(crate) type Seal<'a> = Option<(&'a ChunkCipher, Module)>;

/// One that is not valid becomes `u32::MAX`, which no valid one is.
fn size(value: Value<'_, '_>) -> u64 {
    value.unsigned().filter(|&size| size <= i32::MAX as u64).unwrap_or(u32::MAX.into())
}

impl Header {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let (mut reader, mut header) = (Reader::new(bytes), Self { kind: -1, ..Self::default() });
        reader.fields(|id, value| match id {
            page_header::TYPE => header.kind = value.integer().unwrap_or(-1),
            page_header::UNCOMPRESSED_PAGE_SIZE => header.uncompressed = size(value),
            page_header::COMPRESSED_PAGE_SIZE => header.stored = size(value),
            page_header::CRC => header.checksum = value.integer().map(|checksum| checksum as u32),
            page_header::DATA_PAGE_HEADER => header.parse_data(value),
            page_header::DICTIONARY_PAGE_HEADER => header.parse_dictionary(value),
            page_header::DATA_PAGE_HEADER_V2 => header.parse_data_v2(value),
            _ => value.skip(),
        });
        header.len = reader.finish("a page header")?;
        if header.kind < 0 || [header.stored, header.uncompressed, header.values as u64].contains(&u32::MAX.into()) {
            return Err(Error::corrupt("a page header is not valid"));
        }
        Ok(header)
    }

    fn parse_data(&mut self, fields: Value<'_, '_>) {
        use data_page_header::*;
        fields.fields(|id, value| match id {
            NUM_VALUES => self.values = size(value) as usize,
            ENCODING => self.encoding = value.integer().unwrap_or(-1),
            DEFINITION_LEVEL_ENCODING => self.level_encodings[DEFINITION] = value.integer().unwrap_or(-1),
            REPETITION_LEVEL_ENCODING => self.level_encodings[REPETITION] = value.integer().unwrap_or(-1),
            _ => value.skip(),
        });
    }

    fn parse_dictionary(&mut self, fields: Value<'_, '_>) {
        fields.fields(|id, value| match id {
            dictionary_page_header::NUM_VALUES => self.values = size(value) as usize,
            dictionary_page_header::ENCODING => self.encoding = value.integer().unwrap_or(-1),
            _ => value.skip(),
        });
    }

    fn parse_data_v2(&mut self, fields: Value<'_, '_>) {
        use data_page_header_v2::*;
        fields.fields(|id, value| match id {
            NUM_VALUES => self.values = size(value) as usize,
            NUM_ROWS => self.rows = value.unsigned(),
            ENCODING => self.encoding = value.integer().unwrap_or(-1),
            DEFINITION_LEVELS_BYTE_LENGTH => self.level_bytes[DEFINITION] = size(value) as usize,
            REPETITION_LEVELS_BYTE_LENGTH => self.level_bytes[REPETITION] = size(value) as usize,
            IS_COMPRESSED => self.values_are_raw = value.boolean() == Some(false),
            _ => value.skip(),
        });
    }

    /// Reads the header at `offset`. It is usually short, but its statistics can be long.
    pub fn read(file: &OpenFile, offset: u64, chunk_end: u64, seal: Seal<'_>, limits: &Limits) -> Result<Self> {
        if let Some((cipher, page)) = seal {
            let (bytes, len) = cipher.read(page.header(), file, offset, chunk_end, limits)?;
            return Self::of_decrypted(&bytes, len as usize, cipher);
        }
        // Early parquet-mr left the dictionary's header out of the chunk's length.
        let (end, mut len) = (if offset < chunk_end { chunk_end } else { u64::MAX }.min(file.len()), 256);
        loop {
            match Self::parse(&file.read(offset..end.min(offset + len).max(offset))?) {
                Err(_) if offset + len < end && len < limits.page_size as u64 => len *= 16,
                header => return header,
            }
        }
    }

    /// `len` is what it takes in the file.
    fn of_decrypted(bytes: &[u8], len: usize, cipher: &ChunkCipher) -> Result<Self> {
        Self::parse(bytes).map(|header| Self { len, stored: header.stored + cipher.unstated_page_bytes(), ..header })
    }

    /// The length of the whole page in the file.
    pub fn page_len(&self) -> u64 {
        self.len as u64 + self.stored
    }

    pub fn is_data(&self) -> bool {
        matches!(self.kind, DATA_PAGE | DATA_PAGE_V2)
    }
}

/// How a chunk's pages are compressed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Compression {
    /// Its number in the footer.
    pub codec: i64,
    /// Even the pages that say that they are not.
    pub is_always_compressed: bool,
}

/// A page whose body is still compressed.
struct StoredPage {
    page: Page,
    /// Of the body, once it is not.
    len: usize,
}

impl StoredPage {
    fn read(file: &OpenFile, range: Range<u64>, seal: Seal<'_>, limits: &Limits) -> Result<Self> {
        let bytes = Buffer::from(file.read(range)?);
        let header = match seal {
            Some((cipher, page)) => {
                let module = module_len(&bytes).and_then(|len| bytes.get(..len as usize)).unwrap_or_default();
                Header::of_decrypted(&cipher.open(page.header(), module)?, module.len(), cipher)?
            }
            None => Header::parse(&bytes)?,
        };
        let level_bytes = header.level_bytes[0] + header.level_bytes[1];
        if header.page_len() > bytes.len() as u64 || level_bytes as u64 > header.stored.min(header.uncompressed) {
            return Err(Error::corrupt("a page is shorter than its header says"));
        }
        let stored = bytes.slice_with_length(header.len, header.stored as usize);
        if header.checksum.is_some_and(|checksum| checksum != crc32fast::hash(&stored)) {
            return Err(Error::corrupt("a page does not match its checksum"));
        }
        let len = limits.check_page(header.uncompressed)? - level_bytes;
        let (levels, body) = match seal {
            Some((cipher, page)) => decrypt(&stored, level_bytes, cipher, page)?,
            None => split_levels(&stored, level_bytes),
        };
        Ok(Self { page: Page { levels, body, header }, len })
    }

    fn is_compressed(&self, compression: Compression) -> bool {
        let is_raw = self.page.header.values_are_raw && !compression.is_always_compressed;
        self.len > 0 && compression.codec != compression_codec::UNCOMPRESSED && !is_raw
    }

    fn decompress(self, compression: Compression) -> Result<Page> {
        let body = match self.len {
            len if self.is_compressed(compression) => decompress(compression.codec, &self.page.body, len)?,
            0 => Buffer::default(),
            _ => self.page.body,
        };
        if body.len() != self.len {
            return Err(Error::corrupt("a page does not have the size that its header says"));
        }
        Ok(Page { body, ..self.page })
    }
}

fn split_levels(page: &Buffer, level_bytes: usize) -> (Buffer, Buffer) {
    (page.slice_with_length(0, level_bytes), page.slice(level_bytes))
}

/// A page's levels and its body. Arrow's writers encrypt both, and parquet-mr leaves the levels of version 2 in the clear.
fn decrypt(stored: &Buffer, level_bytes: usize, cipher: &ChunkCipher, page: Module) -> Result<(Buffer, Buffer)> {
    if module_len(stored) != Some(stored.len() as u64) {
        let (levels, body) = split_levels(stored, level_bytes);
        return Ok((levels, cipher.open(page, &body)?.into()));
    }
    let whole = Some(Buffer::from(cipher.open(page, stored)?)).filter(|whole| whole.len() >= level_bytes);
    whole.map(|whole| split_levels(&whole, level_bytes)).ok_or_else(|| page.changed())
}

impl Page {
    pub fn read(
        file: &OpenFile,
        range: Range<u64>,
        compression: Compression,
        seal: Seal<'_>,
        limits: &Limits,
    ) -> Result<Self> {
        /// The compressed bytes of a longer page are not held all at once.
        const READ_AT_ONCE: u64 = 4 << 20;
        if range.end - range.start > READ_AT_ONCE
            && seal.is_none()
            && let Some(page) = Self::read_in_parts(file, range.clone(), compression, limits)?
        {
            return Ok(page);
        }
        StoredPage::read(file, range, seal, limits)?.decompress(compression)
    }

    /// `None` for any page that is out of the ordinary.
    fn read_in_parts(
        file: &OpenFile,
        range: Range<u64>,
        compression: Compression,
        limits: &Limits,
    ) -> Result<Option<Self>> {
        let header = Header::read(file, range.start, range.end, None, limits)?;
        let (start, levels) = (range.start + header.len as u64, header.level_bytes.iter().sum::<usize>() as u64);
        let is_ordinary = header.checksum.is_none()
            && !header.values_are_raw
            && range.start + header.page_len() == range.end
            && range.end <= file.len()
            && levels < header.stored.min(header.uncompressed);
        let Some(codec) = codec_of(compression.codec).ok().filter(|_| is_ordinary && !file.is_remote()) else {
            return Ok(None);
        };
        let len = limits.check_page(header.uncompressed)? - levels as usize;
        let body = Gradual::start(codec, Compressed::InFile(file.clone(), start + levels..range.end), len, len)?;
        let page =
            |body: Gradual| Ok(Self { levels: file.read(start..start + levels)?.into(), body: body.finish()?, header });
        body.map(page).transpose()
    }
}

/// The body of the dictionary page at `start`, to be decompressed as it is needed where the codec allows that. About the
/// first `share` of it is expected to be.
pub(crate) fn gradual_body(
    file: &OpenFile,
    start: u64,
    header: &Header,
    compression: Compression,
    seal: Seal<'_>,
    share: f64,
    limits: &Limits,
) -> Result<Gradual> {
    /// Below this, one read is cheaper than several.
    const READ_AT_ONCE: u64 = 64 << 10;
    let (range, len) = (start..start + header.page_len(), limits.check_page(header.uncompressed)?);
    // Each zstd block is checked by itself, but in Snappy only the length at the very end shows most damage.
    let is_checked = |&codec: &Codec| codec == Codec::Zstd || header.checksum.is_some();
    let codec = codec_of(compression.codec).ok().filter(is_checked).filter(|_| len > 0);
    let begin =
        |input| codec.map_or(Ok(None), |codec| Gradual::start(codec, input, len, (len as f64 * share) as usize));
    if header.checksum.is_none()
        && seal.is_none()
        && !file.is_remote()
        && header.stored > READ_AT_ONCE
        && range.end <= file.len()
        && let Some(gradual) = begin(Compressed::InFile(file.clone(), start + header.len as u64..range.end))?
    {
        return Ok(gradual);
    }
    let stored = StoredPage::read(file, range, seal, limits)?;
    // A copy lets go of the bytes that were fetched with it.
    let is_copied = file.is_remote() && codec.is_some() && seal.is_none();
    let body = if is_copied { Buffer::from(stored.page.body.as_slice()) } else { stored.page.body.clone() };
    begin(Compressed::Held(body))?.map_or_else(|| Ok(Gradual::Done(stored.decompress(compression)?.body)), Ok)
}

fn codec_of(code: i64) -> Result<Codec> {
    Ok(match code {
        compression_codec::SNAPPY => Codec::Snappy,
        compression_codec::GZIP => Codec::Gzip,
        compression_codec::LZO => Codec::Lzo,
        compression_codec::BROTLI => Codec::Brotli,
        compression_codec::LZ4 | compression_codec::LZ4_RAW => Codec::Lz4,
        compression_codec::ZSTD => Codec::Zstd,
        _ => {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("its compression codec, number {code}, is unknown. Rewrite the file with another"),
            ));
        }
    })
}

fn decompress(code: i64, input: &[u8], len: usize) -> Result<Buffer> {
    let (codec, mut out) = (codec_of(code)?, Vec::new());
    // LZO and the deprecated LZ4 usually have Hadoop's framing, but some writers used bare blocks or LZ4 frames.
    if matches!(code, compression_codec::LZO | compression_codec::LZ4) {
        if hadoop_blocks(codec, input, &mut out, len).is_some() {
            return Ok(recycle::buffer(out));
        }
        out.clear();
        if input.starts_with(&[0x04, 0x22, 0x4d, 0x18])
            && read_all(lz4_flex::frame::FrameDecoder::new(input), &mut out, len)
        {
            return Ok(recycle::buffer(out));
        }
    }
    codec.decompress_page(input, len)
}

/// Each block is its decompressed length, then parts with their compressed lengths, all big-endian.
fn hadoop_blocks(codec: Codec, mut input: &[u8], out: &mut Vec<u8>, len: usize) -> Option<()> {
    let number = |input: &mut &[u8]| Some(u32::from_be_bytes(input.split_off(..4)?.try_into().ok()?) as usize);
    while !input.is_empty() {
        let end = Some(out.len() + number(&mut input)?).filter(|&end| end <= len)?;
        while out.len() < end {
            let stored = number(&mut input)?;
            codec.decompress(input.split_off(..stored)?, out, end - out.len()).ok()?;
        }
    }
    (out.len() == len).then_some(())
}
