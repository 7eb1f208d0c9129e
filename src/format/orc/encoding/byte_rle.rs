//! Run-length encoded bytes, and the booleans that are packed into them.

use arrow::buffer::BooleanBuffer;

use super::stream::{Positions, Stream, next_position};
use crate::error::Result;
use crate::storage::OpenFile;

#[derive(Clone)]
pub(crate) struct ByteRuns {
    stream: Stream,
    /// The rest of the last run.
    pending: Vec<u8>,
    skipped: usize,
}

impl ByteRuns {
    pub fn new(stream: Stream) -> Self {
        Self { stream, pending: Vec::new(), skipped: 0 }
    }

    pub fn seek(&mut self, positions: &mut Positions<'_>) {
        self.stream.seek(positions);
        self.pending.clear();
        self.skipped = next_position(positions);
    }

    pub fn read(&mut self, file: &OpenFile, count: usize) -> Result<Vec<u8>> {
        let mut out = std::mem::take(&mut self.pending);
        loop {
            let dropped = out.drain(..self.skipped.min(out.len())).len();
            self.skipped -= dropped;
            if out.len() >= count {
                self.pending = out.split_off(count);
                return Ok(out);
            }
            // `skipped` comes from the file, so it is dropped a little at a time.
            let (input, wanted) = (self.stream.available(), count + self.skipped.min(1 << 16));
            let mut rest = input;
            while out.len() < wanted {
                rest = match *rest {
                    [header @ ..0x80, value, ref rest @ ..] => {
                        out.resize(out.len() + usize::from(header) + 3, value);
                        rest
                    }
                    [header @ 0x80..=0xff, ref rest @ ..] if rest.len() >= 256 - usize::from(header) => {
                        let (literals, rest) = rest.split_at(256 - usize::from(header));
                        out.extend_from_slice(literals);
                        rest
                    }
                    _ => break,
                };
            }
            self.stream.skip(input.len() - rest.len());
            if out.len() < wanted {
                self.stream.refill(file)?;
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct Booleans {
    bytes: ByteRuns,
    /// How many bits of the next byte have been passed.
    used: usize,
}

impl Booleans {
    pub fn new(stream: Stream) -> Self {
        Self { bytes: ByteRuns::new(stream), used: 0 }
    }

    pub fn seek(&mut self, positions: &mut Positions<'_>) {
        self.bytes.seek(positions);
        let bits = next_position(positions);
        self.bytes.skipped += bits / 8;
        self.used = bits % 8;
    }

    pub fn read(&mut self, file: &OpenFile, count: usize) -> Result<BooleanBuffer> {
        if count == 0 {
            return Ok(BooleanBuffer::new_unset(0));
        }
        let (offset, end) = (self.used, self.used + count);
        let mut bytes = self.bytes.read(file, end.div_ceil(8))?;
        self.used = end % 8;
        if self.used > 0 {
            self.bytes.pending.insert(0, bytes[end / 8]);
        }
        // ORC starts at a byte's top bit, and Arrow at its bottom one.
        bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        Ok(BooleanBuffer::new(bytes.into(), offset, count))
    }
}
