//! Filtering rows: one conjunct at a time, each on the rows that the others left.

use std::time::Instant;

use arrow::buffer::BooleanBuffer;
use unionscan_kernels::bits::every;

use super::input::{InputReader, RowSource};
use crate::error::Result;
use crate::format::{Allowance, Picks};
use crate::plan::{Costs, Mapping};
use crate::predicate::{BySlot, Predicate};
use crate::runtime::check_cancelled;
use crate::schema::Values;
use crate::storage::OpenFile;

/// Some consecutive rows, after the filter.
pub(crate) struct Window {
    pub start: u64,
    pub picks: Picks,
    /// Of its allowance, by the filter.
    pub bytes_taken: u64,
    /// The values that the filter read, and of which rows. Those include `picks`.
    read: BySlot<Option<(Picks, Values)>>,
}

pub(crate) struct Evaluator<'a> {
    mapping: &'a Mapping,
    source: &'a RowSource<'a>,
    costs: &'a Costs,
    /// Without it, every conjunct sees every row.
    pushdown: bool,
    /// Each with its first column's slot.
    conjuncts: Vec<(usize, Predicate)>,
    readers: BySlot<InputReader>,
}

#[derive(Clone, Copy)]
struct Reading<'a> {
    file: Option<&'a OpenFile>,
    allowance: &'a Allowance,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        predicate: &Predicate,
        mapping: &'a Mapping,
        source: &'a RowSource<'a>,
        costs: &'a Costs,
        pushdown: bool,
    ) -> Self {
        let parts = match predicate {
            Predicate::And(parts) => parts.to_vec(),
            Predicate::Constant(true) => Vec::new(),
            single => vec![single.clone()],
        };
        let conjuncts =
            parts.into_iter().map(|part| (part.columns().first().map_or(0, |column| column.slot), part)).collect();
        Self {
            mapping,
            source,
            costs,
            pushdown,
            conjuncts,
            readers: mapping.filter_inputs.map(|_| InputReader::default()),
        }
    }

    /// `None` if the rows take more than `allowance`. It is then as if they had not been asked for.
    pub fn filter(
        &mut self,
        file: Option<&OpenFile>,
        start: u64,
        rows: usize,
        allowance: &Allowance,
    ) -> Result<Option<Window>> {
        let mut window = Window { start, picks: Picks::all(rows), bytes_taken: 0, read: self.readers.map(|_| None) };
        let (mut conjuncts, saved) = (std::mem::take(&mut self.conjuncts), self.readers.clone());
        let outcome = self.narrow(&mut conjuncts, Reading { file, allowance }, &mut window);
        self.conjuncts = conjuncts;
        if allowance.is_overdrawn() {
            self.readers = saved;
            return Ok(None);
        }
        outcome.map(|()| Some(Window { bytes_taken: allowance.taken(), ..window }))
    }

    fn narrow(
        &mut self,
        conjuncts: &mut [(usize, Predicate)],
        reading: Reading<'_>,
        window: &mut Window,
    ) -> Result<()> {
        let rows = window.picks.span();
        if !self.pushdown {
            let passes = conjuncts.iter().try_fold(BooleanBuffer::new_set(rows), |all, (_, conjunct)| {
                self.test(conjunct, reading, window).map(|passes| &all & &passes)
            })?;
            window.picks = Picks::from_mask(passes);
            return Ok(());
        }
        let mut clock = (conjuncts.len() > 1).then(|| {
            self.costs.order(conjuncts);
            Instant::now()
        });
        for (slot, conjunct) in &*conjuncts {
            let passes = self.test(conjunct, reading, window)?;
            window.picks = window.picks.narrowed(&passes);
            // Only the first sees all rows, so only its cost can be compared.
            if let Some(started) = clock.take() {
                self.costs.record(*slot, started.elapsed().as_nanos() as u64, rows - window.picks.count());
            }
            if window.picks.count() == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Which of the window's picks pass.
    fn test(&mut self, predicate: &Predicate, reading: Reading<'_>, window: &mut Window) -> Result<BooleanBuffer> {
        check_cancelled()?;
        match predicate {
            Predicate::Constant(passes) => Ok(every(*passes, window.picks.count())),
            Predicate::Leaf(leaf) => leaf.test(&self.values(leaf.column.slot, reading, window)?),
            Predicate::Compare(comparison) => {
                let [left, right] = comparison.columns().map(|column| column.slot);
                comparison.test(&self.values(left, reading, window)?, &self.values(right, reading, window)?)
            }
            Predicate::And(parts) | Predicate::Or(parts) => {
                let all = matches!(predicate, Predicate::And(_));
                let mut passes = every(all, window.picks.count());
                for part in parts.iter() {
                    let own = self.test(part, reading, window)?;
                    passes = if all { &passes & &own } else { &passes | &own };
                    if self.pushdown && if all { !passes.has_true() } else { !passes.has_false() } {
                        break;
                    }
                }
                Ok(passes)
            }
        }
    }

    /// A column's values for the window's picks. Readers only go forwards, so what was read once is narrowed.
    fn values(&mut self, slot: usize, reading: Reading<'_>, window: &mut Window) -> Result<Values> {
        let values = match window.values(slot) {
            Some(values) => values?,
            None => self.readers[slot].read(
                &self.mapping.filter_inputs[slot],
                self.source,
                reading.file,
                window.start,
                &window.picks,
                reading.allowance,
            )?,
        };
        window.read[slot] = Some((window.picks.clone(), values.clone()));
        Ok(values)
    }
}

impl Window {
    /// `len` of its rows, after the first `offset`.
    pub fn part(&self, offset: usize, len: usize) -> Result<Self> {
        let rows = BooleanBuffer::collect_bool(self.picks.span(), |row| (offset..offset + len).contains(&row));
        let part_of =
            |(wider, values): &(Picks, Values)| Ok((wider.slice(offset, len), values.keep(&wider.keep_bits(&rows))?));
        let read = self.read.iter().map(|(slot, read)| Ok((slot, read.as_ref().map(part_of).transpose()?)));
        Ok(Self {
            start: self.start + offset as u64,
            picks: self.picks.slice(offset, len),
            bytes_taken: 0,
            read: read.collect::<Result<_>>()?,
        })
    }

    /// Of the values that the filter read.
    pub fn bytes(&self) -> usize {
        self.read.values().flatten().map(|(_, values)| values.bytes()).sum()
    }

    /// Those that the output needs will be read again.
    pub fn forget_values(&mut self) {
        self.read = self.read.map(|_| None);
    }

    /// A flat column's values for the picks, if the filter read it.
    pub fn values(&self, slot: usize) -> Option<Result<Values>> {
        let (wider, values) = self.read[slot].as_ref()?;
        Some(if wider.count() == self.picks.count() {
            Ok(values.clone())
        } else {
            values.keep(&self.picks.within(wider))
        })
    }
}
