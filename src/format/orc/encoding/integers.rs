//! A stream of run-length encoded integers. A run that is skipped is measured, not decoded.

use unionscan_kernels::recycle;

use super::runs::{Encoding, Integer, LONGEST_RUN, Run, SLACK, Stop, decode_runs};
use super::stream::{Positions, Stream, next_position};
use crate::error::{Error, Result};
use crate::format::Picks;
use crate::storage::OpenFile;

#[derive(Clone)]
pub(crate) struct Integers<T> {
    stream: Stream,
    encoding: Encoding,
    /// The last run, of which `pending[used..]` is still to come.
    pending: Vec<T>,
    used: usize,
    skipped: usize,
}

impl<T: Integer> Integers<T> {
    pub fn new(stream: Stream, encoding: Encoding) -> Self {
        Self { stream, encoding, pending: Vec::new(), used: 0, skipped: 0 }
    }

    pub fn seek(&mut self, positions: &mut Positions<'_>) {
        self.stream.seek(positions);
        (self.used, self.skipped) = (self.pending.len(), next_position(positions));
    }

    /// Costs nothing until the next read.
    pub fn skip(&mut self, count: usize) {
        let at_hand = count.min(self.pending.len() - self.used);
        self.used += at_hand;
        self.skipped = self.skipped.saturating_add(count - at_hand);
    }

    pub fn pick(&mut self, file: &OpenFile, picks: &Picks) -> Result<Vec<T>> {
        match picks.positions_if_rarer_than(LONGEST_RUN) {
            None => self.read(file, picks.span()).map(|values| picks.keep(values)),
            Some(positions) => {
                let (mut out, mut passed) = (Vec::with_capacity(positions.len()), 0);
                for &position in positions {
                    self.skip(position as usize - passed);
                    self.settle(file)?;
                    out.push(self.pending[self.used]);
                    passed = position as usize;
                }
                self.skip(picks.span() - passed);
                Ok(out)
            }
        }
    }

    /// If the next `count` values all equal `value`, passes over them. It may also fail to notice that they do.
    pub fn skip_constant(&mut self, file: &OpenFile, count: usize, value: i64) -> Result<bool> {
        if count == 0 {
            return Ok(true);
        }
        self.settle(file)?;
        let (pending, input, mut at) = (&self.pending[self.used..], self.stream.available(), 0);
        let mut found = pending.len();
        while found < count {
            match Run::parse(&input[at..]).filter(|_| self.encoding.version_2) {
                Some(run) if run.constant(self.encoding.signed) == Some(value) => {
                    (at, found) = (at + run.bytes, found + run.count)
                }
                _ => return Ok(false),
            }
        }
        let constant = pending.iter().all(|&own| own == T::truncate(value));
        self.skip(if constant { count } else { 0 });
        Ok(constant)
    }

    /// Carries out the skips, and decodes the run that they end in.
    fn settle(&mut self, file: &OpenFile) -> Result<()> {
        while self.used == self.pending.len() {
            let (input, mut at) = (self.stream.available(), 0);
            while let Some(run) =
                Run::parse(&input[at..]).filter(|run| self.encoding.version_2 && run.count <= self.skipped)
            {
                (at, self.skipped) = (at + run.bytes, self.skipped - run.count);
            }
            self.pending.resize(SLACK + 1, T::default());
            let (bytes, count, stop) = decode_runs(&input[at..], self.encoding, &mut self.pending, 0, 1);
            self.pending.truncate(count);
            self.used = self.skipped.min(count);
            self.skipped -= self.used;
            self.resume(file, at + bytes, stop)?;
        }
        Ok(())
    }

    fn resume(&mut self, file: &OpenFile, bytes_used: usize, stop: Option<Stop>) -> Result<()> {
        self.stream.skip(bytes_used);
        match stop {
            None => Ok(()),
            Some(Stop::NeedsBytes) if self.stream.available().len() < 1 << 16 => self.stream.refill(file),
            Some(_) => Err(Error::corrupt("a run of integers is not valid")),
        }
    }

    pub fn read(&mut self, file: &OpenFile, count: usize) -> Result<Vec<T>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        self.settle(file)?;
        let pending = &self.pending[self.used..];
        if let Some(values) = pending.get(..count) {
            self.used += count;
            return Ok(values.to_vec());
        }
        let (mut out, mut done) = (recycle::with_capacity(count.min(1 << 18) + SLACK), pending.len());
        out.extend_from_slice(pending);
        while done < count {
            // `count` comes from the file, so memory grows only as the values turn out to be there.
            let goal = count.min(done + (1 << 18));
            out.resize(goal + SLACK, T::default());
            let (bytes, reached, stop) = decode_runs(self.stream.available(), self.encoding, &mut out, done, goal);
            done = reached;
            self.resume(file, bytes, stop)?;
        }
        self.pending.clear();
        self.pending.extend_from_slice(&out[count..done]);
        self.used = 0;
        out.truncate(count);
        Ok(out)
    }
}
