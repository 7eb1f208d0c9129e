//! A stream's bytes. Chunks are read and decompressed only when something in them is needed.

use std::ops::Range;

use arrow::buffer::Buffer;
use bytes::Bytes;
use unionscan_kernels::decompress::SLACK;
use unionscan_kernels::recycle;

use super::shared_chunks::SharedChunks;
use crate::error::{Error, Result};
use crate::format::codec::{Codec, reserve};
use crate::limits::Limits;
use crate::storage::OpenFile;

/// How much of an uncompressed stream is read at a time.
pub(crate) const PLAIN_BLOCK: usize = 64 << 10;
pub(crate) const CHUNK_HEADER: u64 = 3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Compression {
    pub codec: Codec,
    /// The most that a chunk expands to.
    pub block: usize,
}

#[derive(Clone, Copy)]
struct ChunkHeader {
    len: usize,
    /// Stored as it is, since it did not shrink.
    original: bool,
}

impl ChunkHeader {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let &[low, middle, high] = bytes.first_chunk()?;
        Some(Self { len: u32::from_le_bytes([low, middle, high, 0]) as usize >> 1, original: low & 1 == 1 })
    }
}

pub(crate) fn ends_early() -> Error {
    Error::corrupt("a stream ends before its values do")
}

impl Compression {
    fn append(&self, header: ChunkHeader, chunk: &[u8], out: &mut Vec<u8>) -> Result<()> {
        if header.original {
            reserve(out, chunk.len())?;
            out.extend_from_slice(chunk);
            return Ok(());
        }
        self.codec.decompress(chunk, out, self.block)
    }

    /// A whole footer or index.
    pub fn expand(compression: Option<Self>, stored: Bytes, limits: &Limits) -> Result<Bytes> {
        let Some(compression) = compression else { return Ok(stored) };
        let (mut rest, mut out) = (&stored[..], Vec::new());
        while !rest.is_empty() {
            let header = ChunkHeader::parse(rest).ok_or_else(ends_early)?;
            let chunk = rest.split_off(..CHUNK_HEADER as usize + header.len).ok_or_else(ends_early)?;
            compression.append(header, &chunk[CHUNK_HEADER as usize..], &mut out)?;
            limits.check_footer(out.len() as u64)?;
        }
        out.shrink_to_fit();
        Ok(out.into())
    }
}

/// A row index entry's numbers, which each stream of a column takes its own from, in order.
pub(crate) type Positions<'a> = std::slice::Iter<'a, u64>;

pub(crate) fn next_position(positions: &mut Positions<'_>) -> usize {
    positions.next().map_or(0, |&position| position.min(1 << 48) as usize)
}

#[derive(Clone)]
pub(crate) struct Stream {
    range: Range<u64>,
    compression: Option<Compression>,
    /// Where in the file the bytes after `buffer` start, and the chunk header there if it has been read.
    next: u64,
    next_header: Option<ChunkHeader>,
    buffer: Buffer,
    /// Bytes to drop before any other is used. `buffer` is empty while there are some.
    skipped: usize,
    /// The chunk before `next` and where it starts, in case a seek lands in it.
    last_chunk: Option<(u64, Buffer)>,
    shared: Option<SharedChunks>,
}

impl Stream {
    pub fn new(range: Range<u64>, compression: Option<Compression>, shared: Option<SharedChunks>) -> Self {
        Self {
            next: range.start,
            range,
            compression,
            next_header: None,
            buffer: Buffer::default(),
            skipped: 0,
            last_chunk: None,
            shared,
        }
    }

    pub fn seek(&mut self, positions: &mut Positions<'_>) {
        let chunk = self.range.start + next_position(positions) as u64;
        self.skipped = 0;
        match &self.last_chunk {
            Some((start, bytes)) if *start == chunk => self.buffer = bytes.clone(),
            _ => (self.next, self.next_header, self.buffer, self.last_chunk) = (chunk, None, Buffer::default(), None),
        }
        if self.compression.is_some() {
            self.skip(next_position(positions));
        }
    }

    /// The bytes at hand, which may be none.
    pub fn available(&self) -> &[u8] {
        &self.buffer
    }

    pub fn skip(&mut self, bytes: usize) {
        let at_hand = bytes.min(self.buffer.len());
        self.buffer.advance(at_hand);
        self.skipped = self.skipped.saturating_add(bytes - at_hand);
    }

    pub fn take(&mut self, file: &OpenFile, bytes: usize) -> Result<Buffer> {
        self.fill(file, bytes)?;
        let taken = self.buffer.slice_with_length(0, bytes);
        self.buffer.advance(bytes);
        Ok(taken)
    }

    /// Makes at least one more byte available.
    pub fn refill(&mut self, file: &OpenFile) -> Result<()> {
        self.fill(file, self.buffer.len() + 1)
    }

    /// Makes at least `bytes` available, in one piece.
    pub fn fill(&mut self, file: &OpenFile, bytes: usize) -> Result<()> {
        if self.buffer.len() >= bytes {
            return Ok(());
        }
        let Some(compression) = self.compression else { return self.fill_plain(file, bytes) };
        let (mut joined, mut start, mut last) = (Vec::new(), 0, None);
        let mut is_first = self.last_chunk.is_none() && self.next > self.range.start;
        // `bytes` comes from the file, so a large amount is reserved only as it arrives.
        reserve(
            &mut joined,
            if bytes > self.buffer.len() + 1 { (bytes + compression.block + SLACK).min(8 << 20) } else { 0 },
        )?;
        joined.extend_from_slice(&self.buffer);
        while joined.len() - start < bytes {
            let (offset, (header, chunk)) = (self.next, self.next_chunk(file)?);
            let len = if header.original { Some(header.len) } else { compression.codec.stated_len(&chunk) };
            if let Some(len) = len.filter(|&len| len <= self.skipped) {
                self.skipped -= len;
                continue;
            }
            if start == joined.len() {
                (start, _) = (0, joined.clear());
            }
            last = Some((offset, joined.len()));
            match self.shared.as_ref().and_then(|shared| shared.get(offset)) {
                Some(bytes) => reserve(&mut joined, bytes.len()).map(|()| joined.extend_from_slice(&bytes))?,
                None => {
                    let before = joined.len();
                    compression.append(header, &chunk, &mut joined)?;
                    if let Some(shared) = self.shared.as_ref().filter(|_| is_first) {
                        shared.keep(offset, Buffer::from(&joined[before..]), true);
                    }
                }
            }
            is_first = false;
            let dropped = self.skipped.min(joined.len() - start);
            (start, self.skipped) = (start + dropped, self.skipped - dropped);
        }
        let joined = recycle::buffer(joined);
        self.last_chunk = last.map(|(offset, start)| (offset, joined.slice(start)));
        // Beside many other chunks, one is not worth keeping all of them in memory for.
        let shared = self.shared.as_ref().filter(|_| joined.len() <= 4 * compression.block);
        if let Some((shared, (offset, bytes))) = shared.zip(self.last_chunk.clone()) {
            shared.keep(offset, bytes, false);
        }
        self.buffer = joined.slice(start);
        Ok(())
    }

    fn fill_plain(&mut self, file: &OpenFile, bytes: usize) -> Result<()> {
        let start = (self.next - self.buffer.len() as u64).saturating_add(std::mem::take(&mut self.skipped) as u64);
        if start.saturating_add(bytes as u64) > self.range.end {
            return Err(ends_early());
        }
        self.next = self.range.end.min(start + bytes.max(self.buffer.len() + PLAIN_BLOCK) as u64);
        self.buffer = file.read(start..self.next)?.into();
        Ok(())
    }

    /// One read takes a chunk and the next one's header.
    fn next_chunk(&mut self, file: &OpenFile) -> Result<(ChunkHeader, Bytes)> {
        let start = self.next + CHUNK_HEADER;
        if start > self.range.end {
            return Err(ends_early());
        }
        let header = match self.next_header {
            Some(header) => header,
            None => ChunkHeader::parse(&file.read(self.next..start)?).ok_or_else(ends_early)?,
        };
        self.next = start + header.len as u64;
        if self.next > self.range.end {
            return Err(ends_early());
        }
        let bytes = file.read(start..self.range.end.min(self.next + CHUNK_HEADER))?;
        self.next_header = ChunkHeader::parse(&bytes[header.len..]);
        Ok((header, bytes.slice(..header.len)))
    }
}
