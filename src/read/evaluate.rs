//! Filtering rows: one conjunct at a time, each on the rows that the others left.

use std::time::Instant;

use arrow::buffer::BooleanBuffer;
use unionscan_kernels::bits::{self, every};

use super::input::{InputReader, RowSource};
use crate::error::{Error, Result};
use crate::format::{Allowance, Picks};
use crate::plan::{Costs, Mapping};
use crate::predicate::{BySlot, Inputs, Outcome, Predicate};
use crate::runtime::check_cancelled;
use crate::schema::Values;
use crate::storage::OpenFile;

/// Some consecutive rows, after the filter.
pub(crate) struct Window {
    pub start: u64,
    pub picks: Picks,
    /// Of its allowance, by the filter.
    pub bytes_taken: u64,
    /// Why the filter could not decide the row after these. No later row is picked.
    pub refusal: Option<Error>,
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
        Self { mapping, source, costs, pushdown, conjuncts, readers: mapping.inputs.map(|_| InputReader::default()) }
    }

    /// `None` if the rows take more than `allowance`. It is then as if they had not been asked for.
    pub fn filter(
        &mut self,
        file: Option<&OpenFile>,
        start: u64,
        rows: usize,
        allowance: &Allowance,
    ) -> Result<Option<Window>> {
        let read = self.readers.map(|_| None);
        let mut window = Window { start, picks: Picks::all(rows), bytes_taken: 0, refusal: None, read };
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
            let outcome = self.test_all(conjuncts.iter().map(|(_, conjunct)| conjunct), true, reading, window)?;
            window.picks = Picks::from_mask(outcome.may_pass.clone());
            let refused = outcome.refused.map(|refused| bits::compress(&refused.rows, &outcome.may_pass));
            return self.stop_at_refusal(conjuncts, refused, reading, window);
        }
        let mut clock = (conjuncts.len() > 1).then(|| {
            self.costs.order(conjuncts);
            Instant::now()
        });
        // Among the picks. Such a row stays, as a later conjunct may yet rule it out.
        let mut refused = None;
        for (slot, conjunct) in &*conjuncts {
            let outcome = self.test(conjunct, reading, window)?;
            window.picks = window.picks.narrowed(&outcome.may_pass);
            let either = refused.into_iter().chain(outcome.refused.map(|own| own.rows)).reduce(|a, b| &a | &b);
            refused = either.map(|rows| bits::compress(&rows, &outcome.may_pass));
            // Only the first sees all rows, so only its cost can be compared.
            if let Some(started) = clock.take() {
                self.costs.record(*slot, started.elapsed().as_nanos() as u64, rows - window.picks.count());
            }
            if window.picks.count() == 0 {
                break;
            }
        }
        self.stop_at_refusal(conjuncts, refused, reading, window)
    }

    /// Ends the picks before the first of them that is `refused`. A limit may be reached by then.
    fn stop_at_refusal(
        &mut self,
        conjuncts: &[(usize, Predicate)],
        refused: Option<BooleanBuffer>,
        reading: Reading<'_>,
        window: &mut Window,
    ) -> Result<()> {
        let Some(first) = refused.and_then(|refused| refused.set_indices().next()) else { return Ok(()) };
        let picks = window.picks.narrowed(&BooleanBuffer::collect_bool(window.picks.count(), |pick| pick == first));
        let mut alone = Window { start: window.start, picks, bytes_taken: 0, refusal: None, read: window.read.clone() };
        let outcome = self.test_all(conjuncts.iter().map(|(_, conjunct)| conjunct), true, reading, &mut alone)?;
        let lost = || Error::internal("a row was refused among others, and not alone");
        window.refusal = Some(outcome.refused.map_or_else(lost, |refused| refused.error));
        window.picks = window.picks.clone().first(first);
        Ok(())
    }

    /// Which of the window's picks pass.
    fn test(&mut self, predicate: &Predicate, reading: Reading<'_>, window: &mut Window) -> Result<Outcome> {
        check_cancelled()?;
        let (rows, mapping) = (window.picks.count(), self.mapping);
        match predicate {
            Predicate::Constant(passes) => Ok(Outcome::certain(every(*passes, rows))),
            Predicate::Leaf(leaf) => leaf.test(&self.values(leaf.column.slot, reading, window)?).map(Outcome::certain),
            Predicate::Compare(comparison) => {
                let [left, right] = comparison.columns().map(|column| column.slot);
                let (left, right) = (self.values(left, reading, window)?, self.values(right, reading, window)?);
                comparison.test(&left, &right).map(Outcome::certain)
            }
            Predicate::Computed(computed) => {
                let slots = computed.columns.iter().map(|column| column.slot);
                let supplied =
                    slots.map(|slot| Ok((slot, mapping.inputs[slot].supplied(self.values(slot, reading, window)?))));
                let (supplied, allowance) = (supplied.collect::<Result<_>>()?, reading.allowance);
                computed.test(&Inputs { rows, supplied: &supplied, room: &|bytes| allowance.meter().take(bytes) })
            }
            Predicate::And(parts) => self.test_all(parts.iter(), true, reading, window),
            Predicate::Or(parts) => self.test_all(parts.iter(), false, reading, window),
        }
    }

    /// AND if `all`, else OR.
    fn test_all<'p>(
        &mut self,
        parts: impl Iterator<Item = &'p Predicate>,
        all: bool,
        reading: Reading<'_>,
        window: &mut Window,
    ) -> Result<Outcome> {
        let mut outcome = Outcome::certain(every(all, window.picks.count()));
        for part in parts {
            outcome = outcome.join(self.test(part, reading, window)?, all);
            if self.pushdown && outcome.decides(all) {
                break;
            }
        }
        Ok(outcome)
    }

    /// A column's values for the window's picks. Readers only go forwards, so what was read once is narrowed.
    fn values(&mut self, slot: usize, reading: Reading<'_>, window: &mut Window) -> Result<Values> {
        let values = match window.values(slot) {
            Some(values) => values?,
            None => self.readers[slot].read(
                &self.mapping.inputs[slot],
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
            refusal: None,
            read: read.collect::<Result<_>>()?,
        })
    }

    /// Whether so few rows passed that their text is worth copying out of its pages.
    pub fn is_sparse(&self) -> bool {
        self.picks.count() < self.picks.span().max(4096) / 4
    }

    /// Of the values that the filter read.
    pub fn bytes(&self) -> usize {
        self.read.values().flatten().map(|(_, values)| values.bytes()).sum()
    }

    /// Those that the output needs will be read again.
    pub fn forget_values(&mut self) {
        self.read = self.read.map(|_| None);
    }

    /// A column's values for the picks, if the filter read it.
    pub fn values(&self, slot: usize) -> Option<Result<Values>> {
        let (wider, values) = self.read[slot].as_ref()?;
        Some(if wider.count() == self.picks.count() {
            Ok(values.clone())
        } else {
            values.keep(&self.picks.within(wider))
        })
    }
}
