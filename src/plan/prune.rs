//! Deciding from a file's footer which of its row groups need not be read.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use super::choice::{Choice, ChosenFile, Places};
use super::fetch::Ranges;
use super::mapping::{Input, Mapping, Supply};
use super::query::Query;
use crate::error::Result;
use crate::format::{ColumnSummaries, Extracting, Footer, NativePredicate, Target, Trust, Weight};
use crate::predicate::{BySlot, Leaf, Predicate, Summary};
use crate::runtime::check_cancelled;
use crate::stats::{Rule, Stats};

/// Once a file's row groups have predicates of their own that take this many bytes, the others share the file's.
const OWN_PREDICATES: usize = 1 << 20;

/// What a footer leaves of its file.
pub(crate) struct FilePlan {
    /// In the catalog.
    pub file: usize,
    pub footer: Arc<dyn Footer>,
    pub mapping: Arc<Mapping>,
    pub native: Box<dyn NativePredicate>,
    /// For each stored column that the footer was asked about.
    trusts: BySlot<Trust>,
    pub row_groups: Vec<RowGroupPlan>,
    pub stats: Stats,
    /// About the memory that it takes with its jobs, apart from its footer and its mapping.
    pub bytes: usize,
}

#[derive(Clone)]
pub(crate) struct RowGroupPlan {
    pub number: usize,
    pub first_row: u64,
    pub rows: u64,
    /// What statistics could not decide.
    pub predicate: Predicate,
    /// Unless all rows that pass are wanted.
    pub choice: Option<Arc<Choice>>,
    /// For a visit: the rows to look at, if not all, and the slots to read in place of the output.
    pub part: Option<Range<u64>>,
    pub watched_slots: Option<Arc<[usize]>>,
}

impl RowGroupPlan {
    pub fn new(number: usize, first_row: u64, rows: u64, predicate: Predicate) -> Self {
        Self { number, first_row, rows, predicate, choice: None, part: None, watched_slots: None }
    }

    pub fn with_choice(self, choice: Option<Arc<Choice>>) -> Self {
        let is_proven = choice.as_ref().is_some_and(|choice| choice.is_proven);
        // All rows are no choice, and can be read in pieces.
        let choice =
            choice.filter(|choice| !matches!(choice.places, Places::Span(Range { start: 0, end }) if end >= self.rows));
        Self { predicate: if is_proven { Predicate::Constant(true) } else { self.predicate }, choice, ..self }
    }

    /// The rows to look at.
    pub fn ranges(&self) -> Ranges {
        match &self.choice {
            Some(choice) => choice.ranges(self.rows),
            None => vec![self.part.clone().unwrap_or(0..self.rows)],
        }
    }
}

fn check_readable<'a>(footer: &dyn Footer, inputs: impl Iterator<Item = &'a Input>) -> Result<()> {
    for input in inputs {
        let Some(target) = input.target() else { continue };
        let checked = target.field.check_readable().and_then(|()| footer.check_readable(target));
        checked.map_err(|error| error.in_column(&input.name))?;
    }
    Ok(())
}

impl FilePlan {
    /// `sifted` is the row groups that an index has left, if there is one.
    pub async fn new(query: &Query, file: usize, footer: Arc<dyn Footer>, sifted: Option<&[usize]>) -> Result<Self> {
        let mapping = query.mapping(&query.catalog.files[file], &footer).await?;
        Self::with_mapping(query, file, footer, mapping, sifted)
    }

    fn with_mapping(
        query: &Query,
        file: usize,
        footer: Arc<dyn Footer>,
        mapping: Arc<Mapping>,
        sifted: Option<&[usize]>,
    ) -> Result<Self> {
        let (entry, pushdown) = (&query.catalog.files[file], query.request.pushdown);
        let inputs = &mapping.inputs;
        let footer = Extracting::around(footer, inputs.values().filter_map(Input::target), pushdown);
        // Before any statistics are believed: those of an encrypted column describe masked values.
        check_readable(&*footer, inputs.values())?;
        let by_path = mapping.predicate_for(entry, &query.catalog.partitions);
        let mut predicate_bytes = by_path.own_bytes();
        let native = footer.lower(&by_path, &inputs.filter_map(Input::summarized));
        // Only for the columns that the others leave undecided.
        let summaries: BySlot<OnceCell<ColumnSummaries>> = inputs.map(|_| OnceCell::new());
        let summaries_of = |slot: usize| {
            let target = inputs[slot].summarized().filter(|_| pushdown)?;
            Some(summaries[slot].get_or_init(|| footer.summaries(target)))
        };
        let by_file = by_path.reduce_by(mapping.effort(footer.rows()), &|slot| Some(&summaries_of(slot)?.file));
        let levels =
            [(&mapping.predicate, Rule::Schema), (&by_path, Rule::Partition), (&by_file, Rule::FileStatistics)];
        let emptied_by = levels
            .iter()
            .find(|(predicate, _)| pushdown && predicate.as_constant() == Some(false))
            .map(|(_, rule)| *rule);

        let (mut stats, mut row_groups, mut next_row) = (Stats::default(), Vec::new(), 0u64);
        predicate_bytes += by_file.own_bytes();
        for (number, &rows) in footer.row_counts().iter().enumerate() {
            check_cancelled()?;
            let first_row = next_row;
            next_row = first_row.saturating_add(rows);
            if entry.only.as_ref().is_some_and(|only| only.binary_search(&number).is_err()) {
                continue;
            }
            stats.row_groups += 1;
            stats.rows = stats.rows.saturating_add(rows);
            if sifted.is_some_and(|left| left.binary_search(&number).is_err()) {
                stats.skip(Rule::Index, 0, 1, rows);
                continue;
            }
            let row_numbers = Summary::of_row_numbers(first_row, rows);
            let summary_of = |slot: usize| match inputs[slot].supply {
                Supply::RowNumber if pushdown => Some(&row_numbers),
                _ => Some(&summaries_of(slot)?.row_groups[number]),
            };
            match (rows > 0).then(|| by_file.reduce_by(mapping.effort(rows), &summary_of)) {
                Some(predicate) if !pushdown || predicate.as_constant() != Some(false) => {
                    let bytes = predicate.own_bytes();
                    let fits = bytes == 0 || predicate_bytes < OWN_PREDICATES;
                    predicate_bytes += if fits { bytes } else { 0 };
                    let predicate = if fits { predicate } else { by_file.clone() };
                    row_groups.push(RowGroupPlan::new(number, first_row, rows, predicate))
                }
                _ => stats.skip(emptied_by.unwrap_or(Rule::RowGroupStatistics), 0, u64::from(pushdown), rows),
            }
        }
        if row_groups.is_empty() {
            stats.skip(emptied_by.unwrap_or(Rule::RowGroupStatistics), u64::from(pushdown), 0, 0);
        } else {
            check_readable(&*footer, mapping.outputs.iter().map(|output| &output.input))?;
        }
        for (input, summaries) in inputs.values().zip(summaries.values()) {
            let mut all = summaries.get().into_iter().flat_map(|own| own.row_groups.iter().chain([&own.file]));
            if all.any(|summary| input.has_far_dates_in(summary)) {
                input.warn_of_far_dates(entry, &query.counters.warnings);
            }
        }
        let trusts = summaries.filter_map(|summaries| Some(summaries.get()?.trust));
        let bytes = 2 * size_of::<Self>() + 240 * (row_groups.len() + inputs.iter().len()) + predicate_bytes;
        Ok(Self { file, footer, mapping, native, trusts, row_groups, stats, bytes })
    }

    /// The stored columns that a row group's scan reads: those of the filter, and the others.
    pub fn targets(&self, plan: &RowGroupPlan, predicate: &Predicate) -> [Vec<&Target>; 2] {
        [self.mapping.filtered(predicate), self.mapping.unfiltered(predicate, plan.watched_slots.as_deref())]
    }

    /// Keeps only the chosen rows.
    pub fn restricted_to(mut self, chosen: &ChosenFile) -> Self {
        let restrict = |plan: RowGroupPlan| {
            let choice = chosen.choice_in(plan.number).cloned();
            plan.with_choice(choice)
        };
        self.row_groups = self.row_groups.into_iter().map(restrict).collect();
        self
    }

    /// Lets a condition that is added later prune by the columns in these slots.
    pub fn judge_also(&mut self, slots: impl Iterator<Item = usize>) {
        let trust_of = |slot| Some((slot, self.footer.summaries(self.mapping.inputs.get(slot)?.summarized()?).trust));
        let further = slots.filter(|&slot| self.trusts.get(slot).is_none()).filter_map(trust_of);
        self.trusts = further.chain(self.trusts.iter().map(|(slot, trust)| (slot, *trust))).collect();
    }

    pub fn weight(&self, plan: &RowGroupPlan) -> Weight {
        let mut weight = Weight::default();
        self.targets(plan, &plan.predicate)
            .concat()
            .iter()
            .for_each(|target| weight += self.footer.weight(plan.number, target));
        weight
    }

    /// The stored column in a slot, and how far its metadata is believed.
    pub fn column_in(&self, slot: usize) -> Option<(&Target, Trust)> {
        self.mapping.inputs[slot].summarized().zip(self.trusts.get(slot).copied())
    }

    /// Like [`FilePlan::column_in`], if the column that a leaf tests has a value for each row.
    pub fn column_of(&self, leaf: &Leaf) -> Option<(&Target, Trust)> {
        self.column_in(leaf.column.slot)
            .filter(|_| !matches!(self.mapping.inputs[leaf.column.slot].supply, Supply::Items(_)))
    }
}
