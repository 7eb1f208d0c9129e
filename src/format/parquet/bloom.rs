//! Split-block bloom filters.

use twox_hash::XxHash64;

use super::thrift::Reader;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::storage::OpenFile;

const SALTS: [u32; 8] =
    [0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31];
const BLOCK: u64 = 32;
/// More than any header takes.
pub(super) const HEADER: u64 = 64;

/// Whether the filter at `offset` may hold any of `values`, which are plainly encoded.
pub(super) fn may_hold_any(file: &OpenFile, offset: u64, values: &[Vec<u8>], limits: &Limits) -> Result<bool> {
    let header = file.read(offset..(offset + HEADER).min(file.len()).max(offset))?;
    let (mut reader, mut size, mut known) = (Reader::new(&header), 0, 0);
    reader.fields(|id, value| match id {
        1 => size = value.unsigned().unwrap_or(0),
        // The algorithm, the hash and the compression: the first variant of each is the only one defined.
        2..=4 => known += usize::from(value.variant() == Some(1)),
        _ => value.skip(),
    });
    let start = offset + reader.finish("a bloom filter's header")? as u64;
    if known != 3 || size == 0 || size % BLOCK != 0 || size > u32::MAX.into() {
        return Err(Error::corrupt("a bloom filter is of an unknown kind"));
    }
    // A few values need only their own blocks.
    let whole = if values.len() as u64 * 4096 > size {
        Some(file.read(start..start + limits.check_footer(size)? as u64)?)
    } else {
        None
    };
    for hash in values.iter().map(|value| XxHash64::oneshot(0, value)) {
        let at = (((hash >> 32) * (size / BLOCK)) >> 32) * BLOCK;
        let block = match &whole {
            Some(whole) => whole.slice(at as usize..(at + BLOCK) as usize),
            None => file.read(start + at..start + at + BLOCK)?,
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
