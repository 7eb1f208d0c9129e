//! Deciding what not to read: first from a file's footer, then from a row group's indexes and dictionaries.

use std::ops::Range;
use std::sync::Arc;

use super::fetch::{Fetched, ROUND_TRIP_BYTES, Ranges, total};
use super::mapping::{Input, Mapping, Supply};
use super::pipeline::Outlet;
use super::query::Query;
use super::{Rule, Stats};
use crate::error::Result;
use crate::format::{Footer, NativePredicate, Part, RowGroup, Target, Weight};
use crate::predicate::{Bounds, Leaf, Predicate, RangeSet, Summary, Verdict};
use crate::schema::keys::key;
use crate::storage::OpenFile;

/// What a footer leaves of its file.
pub(super) struct FilePlan {
    /// In the catalog.
    pub file: usize,
    pub footer: Arc<dyn Footer>,
    pub mapping: Arc<Mapping>,
    pub native: Arc<dyn NativePredicate>,
    pub row_groups: Vec<RowGroupPlan>,
    pub stats: Stats,
}

pub(super) struct RowGroupPlan {
    pub number: usize,
    pub first_row: u64,
    pub rows: u64,
    /// What statistics could not decide.
    pub predicate: Predicate,
}

/// What a row group's own metadata leaves of it.
pub(super) struct Narrowed {
    pub row_group: Arc<dyn RowGroup>,
    pub fetched: Fetched,
    /// Whether all that its readers need is at hand.
    pub complete: bool,
    pub rows: Ranges,
    pub predicate: Predicate,
    pub stats: Stats,
}

fn check_readable<'a>(footer: &dyn Footer, mut inputs: impl Iterator<Item = &'a Input>) -> Result<()> {
    inputs.try_for_each(|input| {
        input
            .target()
            .map_or(Ok(()), |target| footer.check_readable(target).map_err(|error| error.in_column(&input.name)))
    })
}

impl FilePlan {
    pub fn new(query: &Query, file: usize, footer: Arc<dyn Footer>) -> Result<Self> {
        let (entry, pushdown) = (&query.catalog.files[file], query.request.pushdown);
        let mapping = query.mapping(entry, footer.schema())?;
        let inputs = &mapping.filter_inputs;
        // Before any statistics are believed: those of an encrypted column describe masked values.
        check_readable(&*footer, inputs.iter())?;
        let by_path = mapping.predicate.given(&|column| inputs[column.slot].constant(entry, &query.catalog.partitions));
        let native = footer.clone().lower(&by_path, &inputs.iter().map(Input::summarized).collect::<Vec<_>>());
        let by_file = if pushdown { by_path.reduce(|leaf| native.judge_file(leaf)) } else { by_path.clone() };
        let levels =
            [(&mapping.predicate, Rule::Schema), (&by_path, Rule::Partition), (&by_file, Rule::FileStatistics)];
        let emptied_by = levels
            .iter()
            .find(|(predicate, _)| pushdown && predicate.as_constant() == Some(false))
            .map(|(_, rule)| *rule);

        let (mut stats, mut row_groups, mut next_row) = (Stats::default(), Vec::new(), 0u64);
        for (number, &rows) in footer.row_counts().iter().enumerate() {
            let first_row = next_row;
            next_row = first_row.saturating_add(rows);
            if entry.only.as_ref().is_some_and(|only| only.binary_search(&number).is_err()) {
                continue;
            }
            (stats.row_groups, stats.rows) = (stats.row_groups + 1, stats.rows.saturating_add(rows));
            let judge = |leaf: &Arc<Leaf>| match inputs[leaf.column.slot].supply {
                _ if !pushdown => Verdict::Maybe,
                Supply::RowNumber => {
                    let bounds = Some(Bounds::Keys(key(first_row), key(next_row - 1)));
                    leaf.judge(&Summary { bounds, exact: true, has_nulls: Some(false), ..Summary::default() })
                }
                _ => native.judge_row_group(number, leaf),
            };
            match (rows > 0).then(|| by_file.reduce(judge)) {
                Some(predicate) if !pushdown || predicate.as_constant() != Some(false) => {
                    row_groups.push(RowGroupPlan { number, first_row, rows, predicate })
                }
                _ => stats.skip(emptied_by.unwrap_or(Rule::RowGroupStatistics), 0, u64::from(pushdown), rows),
            }
        }
        if row_groups.is_empty() {
            stats.skip(emptied_by.unwrap_or(Rule::RowGroupStatistics), u64::from(pushdown), 0, 0);
        } else {
            check_readable(&*footer, mapping.outputs.iter().map(|(input, _)| input))?;
        }
        Ok(Self { file, footer, mapping, native, row_groups, stats })
    }

    /// The stored columns that a row group's scan reads: those of the filter, and the others.
    pub fn targets(&self, predicate: &Predicate) -> [Vec<&Target>; 2] {
        [self.mapping.filtered(predicate), self.mapping.unfiltered(predicate)]
    }

    pub fn weight(&self, plan: &RowGroupPlan) -> Weight {
        let mut weight = Weight::default();
        self.targets(&plan.predicate)
            .concat()
            .iter()
            .for_each(|target| weight += self.footer.weight(plan.number, target));
        weight
    }

    /// Tries the page index, bloom filters and dictionaries, each only while rows are left. With an `outlet`, the rows
    /// will be read next, so a remote file's stages are merged where a round trip costs more than it could save.
    pub async fn narrow(
        &self,
        query: &Query,
        plan: &RowGroupPlan,
        file: OpenFile,
        outlet: Option<&Outlet>,
    ) -> Result<Narrowed> {
        let fetched =
            Fetched::new(file).with(self.native.bytes_to_open(plan.number).into_iter().collect(), outlet).await?;
        let row_group = self.native.clone().open(&fetched.file, plan.number, query.request.pushdown)?;
        let prunes = query.request.pushdown && plan.predicate.as_constant().is_none();
        let (ranges, complete) = self.first_stage(&*row_group, &fetched, plan, prunes, outlet.is_some())?;
        let fetched = fetched.with(ranges, outlet).await?;
        let mut narrowed = Narrowed {
            row_group,
            fetched,
            complete,
            rows: Vec::from([0..plan.rows; 1]),
            predicate: plan.predicate.clone(),
            stats: Stats::default(),
        };
        if prunes {
            narrowed.keep_rows(Rule::PageIndex, |row_group, file, leaf| row_group.rows_by_index(file, leaf))?;
            narrowed
                .keep_rows(Rule::BloomFilter, |row_group, file, leaf| row_group.rows_by_bloom_filter(file, leaf))?;
            narrowed.test_dictionaries(&self.mapping)?;
        }
        narrowed.stats.rows_scanned = total(&narrowed.rows);
        Ok(narrowed)
    }

    /// What to fetch of a remote row group before pruning it, and whether that is all of it.
    fn first_stage(
        &self,
        row_group: &dyn RowGroup,
        fetched: &Fetched,
        plan: &RowGroupPlan,
        prunes: bool,
        will_read: bool,
    ) -> Result<(Ranges, bool)> {
        if !fetched.file.is_remote() {
            return Ok((Vec::new(), true));
        }
        let [filtered, others] = self.targets(&plan.predicate);
        let (all, judged) = ([&filtered[..], &others].concat(), if prunes { &filtered[..] } else { &[] });
        let probed = plan.predicate.leaves().into_iter().filter(|leaf| prunes && leaf.points().is_some());
        let probed: Vec<_> =
            probed.filter_map(|leaf| self.mapping.filter_inputs[leaf.column.slot].summarized()).collect();
        let (data, blooms) =
            (fetched.ranges(row_group, &all, Part::Data)?, fetched.ranges(row_group, &probed, Part::BloomFilter)?);
        let worth_one_trip = match (prunes, blooms.is_empty()) {
            (false, _) => 4 * ROUND_TRIP_BYTES,
            (true, true) => ROUND_TRIP_BYTES,
            // A bloom filter most often rules the whole row group out.
            (true, false) => ROUND_TRIP_BYTES / 16,
        };
        let complete = will_read && total(&data) <= worth_one_trip;
        let rest = if complete { data } else { fetched.ranges(row_group, judged, Part::Dictionary)? };
        let indexes =
            [fetched.ranges(row_group, &all, Part::Positions)?, fetched.ranges(row_group, judged, Part::Statistics)?];
        Ok(([indexes.concat(), blooms, rest].concat(), complete))
    }
}

impl Narrowed {
    fn keep_rows(
        &mut self,
        rule: Rule,
        rows_of: impl Fn(&dyn RowGroup, &OpenFile, &Leaf) -> Result<RangeSet<u64>>,
    ) -> Result<()> {
        let Some(end) = self.rows.last().map(|rows| rows.end) else { return Ok(()) };
        let (mut outcome, mut hopeless, before) =
            (Ok(()), Vec::new(), RangeSet::from_ranges(self.rows.iter().cloned()));
        let candidates = self.predicate.candidate_rows(&mut |leaf| {
            let rows = rows_of(&*self.row_group, &self.fetched.file, leaf).unwrap_or_else(|error| {
                outcome = Err(error.in_column(&leaf.column.name()));
                RangeSet::constant(true)
            });
            hopeless.extend((rows.as_constant() == Some(false)).then_some(Arc::as_ptr(leaf)));
            rows
        });
        // One side of an OR may be ruled out though the row group is not.
        self.predicate = self
            .predicate
            .reduce(|leaf| if hopeless.contains(&Arc::as_ptr(leaf)) { Verdict::Never } else { Verdict::Maybe });
        self.shrink(rule, RangeSet::combine(true, [&before, &candidates]).rows_below(end));
        outcome
    }

    fn test_dictionaries(&mut self, mapping: &Mapping) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let (mut outcome, rows) = (Ok(()), total(&self.rows));
        self.predicate = self.predicate.reduce(|leaf| {
            let target = mapping.filter_inputs[leaf.column.slot].summarized().filter(|_| leaf.depends_on_values());
            match target.map(|target| self.row_group.whole_dictionary(&self.fetched.file, target, rows)) {
                Some(Ok(Some((dictionary, has_nulls)))) => return leaf.judge_dictionary(&dictionary, has_nulls),
                Some(Err(error)) => outcome = Err(error.in_column(&leaf.column.name())),
                _ => {}
            }
            Verdict::Maybe
        });
        if self.predicate.as_constant() == Some(false) {
            self.shrink(Rule::Dictionary, Vec::new());
        }
        outcome
    }

    fn shrink(&mut self, rule: Rule, rows: Vec<Range<u64>>) {
        self.stats.skip(rule, 0, u64::from(rows.is_empty()), total(&self.rows) - total(&rows));
        self.rows = rows;
    }
}
