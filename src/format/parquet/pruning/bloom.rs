//! Split-block bloom filters.

use bytes::Bytes;
use twox_hash::XxHash64;

use crate::error::{Error, Result};
use crate::format::BloomFilters;
use crate::format::parquet::encryption::{ChunkCipher, Module};
use crate::format::parquet::thrift::Reader;
use crate::limits::Limits;
use crate::storage::OpenFile;

const SALTS: [u32; 8] =
    [0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31];
const BLOCK: u64 = 32;
/// More than any header takes.
pub(crate) const HEADER: u64 = 64;

/// Of a value that is plainly encoded.
pub(crate) fn hash(encoded: &[u8]) -> u64 {
    XxHash64::oneshot(0, encoded)
}

/// The one filter of a column chunk.
pub(crate) struct ChunkFilter {
    rows: u64,
    /// Where its blocks start in the file, and their bytes in all.
    start: u64,
    size: u64,
    /// `None` if each lookup reads its own block.
    blocks: Option<Bytes>,
}

impl ChunkFilter {
    pub fn open(
        file: &OpenFile,
        offset: u64,
        cipher: Option<&ChunkCipher>,
        rows: u64,
        lookups: usize,
        limits: &Limits,
    ) -> Result<Self> {
        // Fields of `BloomFilterHeader`.
        const NUM_BYTES: i16 = 1;
        const ALGORITHM: i16 = 2;
        const HASH: i16 = 3;
        const COMPRESSION: i16 = 4;
        /// Of each of those three, only the first variant is defined.
        const DEFINED: Option<i16> = Some(1);
        /// One more read costs about as much as reading this many more bytes.
        const BYTES_PER_READ: u64 = 4096;

        let decrypt = |which, at| cipher.map(|cipher| cipher.read(which, file, at, u64::MAX, limits)).transpose();
        let (header, stored_len) = match decrypt(Module::BloomFilterHeader, offset)? {
            Some((header, len)) => (header, Some(len)),
            None => (file.read(offset..(offset + HEADER).min(file.len()).max(offset))?, None),
        };
        let mut reader = Reader::new(&header);
        let (mut size, mut known) = (0, 0);
        reader.fields(|id, value| match id {
            NUM_BYTES => size = value.unsigned().unwrap_or(0),
            ALGORITHM | HASH | COMPRESSION => known += usize::from(value.variant() == DEFINED),
            _ => value.skip(),
        });
        let start = offset + stored_len.unwrap_or(reader.finish("a bloom filter's header")? as u64);
        if known != 3 || size == 0 || size % BLOCK != 0 || size > u32::MAX.into() || start + size > file.len() {
            return Err(Error::corrupt("a bloom filter is of an unknown kind"));
        }
        let blocks = if let Some((blocks, _)) = decrypt(Module::BloomFilterBits, start)? {
            if blocks.len() as u64 != size {
                return Err(Error::corrupt("a bloom filter does not have its stated size"));
            }
            Some(blocks)
        } else if (lookups as u64).saturating_mul(BYTES_PER_READ) > size {
            Some(file.read(start..start + limits.check_footer(size)? as u64)?)
        } else {
            None
        };
        Ok(Self { rows, start, size, blocks })
    }
}

impl BloomFilters for ChunkFilter {
    fn rows_each(&self) -> u64 {
        self.rows
    }

    fn may_hold_any(&self, file: &OpenFile, _: usize, hashes: &[u64]) -> Result<bool> {
        for &hash in hashes {
            let at = (((hash >> 32) * (self.size / BLOCK)) >> 32) * BLOCK;
            let block = match &self.blocks {
                Some(blocks) => blocks.slice(at as usize..(at + BLOCK) as usize),
                None => file.read(self.start + at..self.start + at + BLOCK)?,
            };
            let is_set = |(word, salt): (&[u8; 4], u32)| {
                u32::from_le_bytes(*word) >> ((hash as u32).wrapping_mul(salt) >> 27) & 1 == 1
            };
            if block.as_chunks().0.iter().zip(SALTS).all(is_set) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
