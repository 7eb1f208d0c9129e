//! One zstd frame (RFC 8878) that needs no dictionary.

mod backward;
mod block;
mod codes;
mod fse;
mod huffman;
mod literals;
mod offsets;
mod quick;
mod sequences;
mod steady;

use std::cell::RefCell;

use super::copy::Output;
use super::input::take_number;
use block::{BLOCK_HEADER, COMPRESSED, LARGEST_BLOCK, RAW, REPEATED, stored_len, take_block_header};
use literals::{Header, Literals};
use sequences::Sequences;

const MAGIC: u64 = 0xfd2f_b528;

pub(super) struct Decoder {
    pub len: Option<u64>,
    largest_block: usize,
    pub has_checksum: bool,
    tables: Option<Box<Tables>>,
}

/// What one block leaves for the next.
struct Tables {
    literals: Literals,
    sequences: Sequences,
}

thread_local! {
    /// Those of the last decoder, whose memory is still in the cache.
    static SPARE_TABLES: RefCell<Option<Box<Tables>>> = const { RefCell::new(None) };
    /// For one block's literals.
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Of the block that `input` starts with, and of the next header or the checksum.
pub(super) fn step_len(input: &[u8]) -> Option<usize> {
    take_block_header(&mut &*input).map(|(kind, len, _)| BLOCK_HEADER + stored_len(kind, len) + 4)
}

/// Going by the first block. The library sets its tables up sooner, decodes two short Huffman codes at once, and
/// copies long matches sooner.
pub(super) fn is_quicker(mut input: &[u8]) -> Option<bool> {
    let input = &mut input;
    let (_, len, is_last) = take_block_header(input).filter(|&(kind, ..)| kind == COMPRESSED)?;
    let Header { count, stored, .. } = Header::take(input)?;
    input.split_off(..stored)?;
    let has_long_codes = count >= 16 << 10 && stored * 8 >= count * 6;
    let sequences = sequences::take_count(input)?;
    let has_long_matches = !is_last && len.max(sequences) < LARGEST_BLOCK / 10;
    Some(has_long_codes || sequences >= (count / 12).max(1000) && !has_long_matches)
}

impl Decoder {
    pub fn new(input: &mut &[u8]) -> Option<Self> {
        let (magic, flags) = (take_number(input, 4)?, take_number(input, 1)? as usize);
        let single_segment = flags >> 5 & 1;
        let window = take_number(input, 1 - single_segment)?;
        let window = if single_segment == 1 { u64::MAX } else { (8 + (window & 7)) << (7 + (window >> 3)) };
        let largest_block = window.min(LARGEST_BLOCK as u64) as usize;
        let width = [single_segment, 2, 4, 8][flags >> 6];
        let len = take_number(input, width)? + if width == 2 { 256 } else { 0 };
        let (len, has_checksum) = ((width > 0).then_some(len), flags & 4 != 0);
        (magic == MAGIC && flags & 0b1011 == 0).then_some(Self { len, largest_block, has_checksum, tables: None })
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
    pub fn run(&mut self, input: &mut &[u8], out: &mut Output<'_>, wanted: usize) -> Option<bool> {
        let Tables { literals, sequences } = &mut **self.tables.get_or_insert_with(|| {
            let new = || Box::new(Tables { literals: Literals::new(), sequences: Sequences::new() });
            let mut tables = SPARE_TABLES.take().unwrap_or_else(new);
            tables.literals.reset();
            tables.sequences.reset();
            tables
        });
        let whole = *input;
        while out.len() < wanted && input.len() >= BLOCK_HEADER {
            let mut rest = *input;
            let ((kind, len, is_last), before) = (take_block_header(&mut rest)?, out.len());
            let Some(mut block) = rest.split_off(..stored_len(kind, len)) else { break };
            *input = rest;
            match kind {
                RAW => out.literals(block, len)?,
                REPEATED => out.fill(block[0], len)?,
                COMPRESSED => {
                    let mut buffer = BUFFER.take();
                    let literals = literals.take(&mut block, &mut buffer)?;
                    let end = whole.len() - input.len();
                    sequences.run(&whole[..end], end - block.len(), literals, out)?;
                    BUFFER.set(buffer);
                }
                _ => return None,
            }
            if out.len() - before > self.largest_block {
                return None;
            }
            if is_last {
                let checksum = || twox_hash::XxHash64::oneshot(0, out.written()) & u64::from(u32::MAX);
                let is_whole = self.len.is_none_or(|len| len == out.written().len() as u64)
                    && (!self.has_checksum || take_number(input, 4)? == checksum());
                return (is_whole && input.is_empty()).then_some(true);
            }
        }
        Some(false)
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        if let Some(tables) = self.tables.take() {
            _ = SPARE_TABLES.try_with(|spare| spare.replace(Some(tables)));
        }
    }
}
