//! Deciding from a row group's indexes, bloom filters and dictionaries which of its rows need not be read.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::fetch::{Fetched, ROUND_TRIP_BYTES, Ranges, total};
use super::prune::{FilePlan, RowGroupPlan};
use super::query::Query;
use crate::error::Result;
use crate::format::{BloomFilters, Fault, Part, RowGroup, unless_damaged};
use crate::predicate::{BoundColumn, Leaf, Predicate, RangeSet, Summary, Verdict};
use crate::runtime::{Outlet, check_cancelled};
use crate::schema::Dictionary;
use crate::stats::{Rule, Stats};
use crate::storage::OpenFile;

/// What a row group's own metadata leaves of it.
pub(crate) struct Narrowed {
    pub row_group: Arc<dyn RowGroup>,
    pub fetched: Fetched,
    /// Whether all that its readers need is at hand.
    pub complete: bool,
    /// Rows were skipped by an index that could not be checked against its pages first.
    pub relies_on_index: bool,
    pub rows: Ranges,
    /// No other visit has some of the row group's rows.
    is_whole: bool,
    pub predicate: Predicate,
    pub stats: Stats,
}

impl FilePlan {
    /// Tries the page index, bloom filters and dictionaries, each only while rows are left. With an `outlet`, the rows
    /// will be read next, so a remote file's stages are merged where a round trip costs more than it could save.
    pub async fn narrow(
        &self,
        query: &Query,
        plan: &RowGroupPlan,
        file: OpenFile,
        outlet: Option<&Outlet>,
    ) -> Result<Narrowed> {
        let by_index = query.request.pushdown && self.footer.writer().has_right_positions();
        let (fetched, row_group) = Fetched::open(file, &self.footer, plan.number, by_index, outlet).await?;
        let prunes = query.request.pushdown && plan.predicate.as_constant().is_none();
        let (ranges, complete) = self.first_stage(&*row_group, &fetched, plan, prunes, outlet.is_some())?;
        let fetched = fetched.with(ranges, outlet).await?;
        let mut narrowed = Narrowed {
            row_group,
            fetched,
            complete,
            relies_on_index: false,
            rows: plan.ranges(),
            is_whole: plan.part.is_none(),
            predicate: plan.predicate.clone(),
            stats: Stats::default(),
        };
        if prunes {
            let (row_group, file) = (narrowed.row_group.clone(), narrowed.fetched.file.clone());
            let (pages, bloom_filters) = Default::default();
            let mut judge = RowGroupJudge {
                file_plan: self,
                plan,
                row_group: &*row_group,
                file,
                relies_on_index: false,
                pages,
                bloom_filters,
            };
            let effort = self.mapping.effort(plan.rows);
            narrowed.keep_rows(Rule::PageIndex, effort, |leaf| judge.rows_by_index(leaf))?;
            narrowed.keep_rows(Rule::BloomFilter, effort, |leaf| judge.rows_by_bloom_filter(leaf))?;
            if narrowed.test_dictionaries(&judge, effort)? {
                narrowed.keep_rows(Rule::PageIndex, effort, |leaf| judge.rows_by_index(leaf))?;
            }
            narrowed.relies_on_index = judge.relies_on_index;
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
        let [filtered, others] = self.targets(plan, &plan.predicate);
        let (all, judged) = ([&filtered[..], &others].concat(), if prunes { &filtered[..] } else { &[] });
        let probed = plan.predicate.leaves().into_iter().filter(|leaf| prunes && leaf.points(plan.rows).is_some());
        let probed =
            probed.filter_map(|leaf| self.column_of(leaf)).filter(|(_, trust)| !trust.suspects(Fault::BloomFilter));
        let mut probed: Vec<_> = probed.map(|(target, _)| target).collect();
        probed.sort_by_key(|target| target.field.id);
        probed.dedup_by_key(|target| target.field.id);
        let (data, blooms) =
            (fetched.ranges(row_group, &all, Part::Data)?, fetched.ranges(row_group, &probed, Part::BloomFilter)?);
        let worth_one_trip = match (prunes, blooms.is_empty()) {
            (false, _) if total(&plan.ranges()) < plan.rows / 2 => ROUND_TRIP_BYTES / 16,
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

/// Judges leaves by one row group's indexes, bloom filters and dictionaries.
struct RowGroupJudge<'a> {
    file_plan: &'a FilePlan,
    plan: &'a RowGroupPlan,
    row_group: &'a dyn RowGroup,
    file: OpenFile,
    relies_on_index: bool,
    /// By slot, as many leaves may test one column.
    pages: HashMap<usize, Vec<Summary>>,
    bloom_filters: HashMap<usize, Option<Box<dyn BloomFilters>>>,
}

impl RowGroupJudge<'_> {
    fn rows_by_index(&mut self, leaf: &Leaf) -> Result<RangeSet<u64>> {
        let all = RangeSet::constant(true);
        let Some((target, trust)) = self.file_plan.column_of(leaf) else { return Ok(all) };
        let pages = match self.pages.entry(leaf.column.slot) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let stated = unless_damaged(self.row_group.stated_page_summaries(&self.file, target))?;
                let whole = || self.file_plan.footer.stated_summary(target, self.plan.number);
                let stated = stated.filter(|stated| !stated.is_empty());
                unknown
                    .insert(stated.map(|stated| trust.sift_pages(whole(), stated, target.keys())).unwrap_or_default())
            }
        };
        if pages.is_empty() {
            return Ok(all);
        }
        let (mut candidates, mut start) = (Vec::new(), 0);
        for page in pages {
            if leaf.judge(page) != Verdict::Never {
                candidates.push(start..start + page.rows);
            }
            start += page.rows;
        }
        if total(&candidates) == self.plan.rows {
            return Ok(all);
        }
        match self.row_group.index_holds_for(&self.file, target, &candidates)? {
            Some(false) => return Ok(all),
            Some(true) => {}
            None => self.relies_on_index = true,
        }
        Ok(RangeSet::from_ranges(candidates))
    }

    fn rows_by_bloom_filter(&mut self, leaf: &Leaf) -> Result<RangeSet<u64>> {
        let all = RangeSet::constant(true);
        let column = self.file_plan.column_of(leaf).filter(|(_, trust)| !trust.suspects(Fault::BloomFilter));
        let Some((target, _)) = column.filter(|(target, _)| self.row_group.has_bloom_filters(target)) else {
            return Ok(all);
        };
        let hashes = leaf
            .points(self.plan.rows)
            .and_then(|points| self.file_plan.native.bloom_hashes(leaf.column.slot, &points));
        let Some(hashes) = hashes else { return Ok(all) };
        let filters = match self.bloom_filters.entry(leaf.column.slot) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                unknown.insert(unless_damaged(self.row_group.bloom_filters(&self.file, target, hashes.len()))?)
            }
        };
        let Some(filters) = filters else { return Ok(all) };
        let mut candidates = Vec::new();
        for (filter, start) in (0..self.plan.rows).step_by(filters.rows_each() as usize).enumerate() {
            if filters.may_hold_any(&self.file, filter, &hashes)? {
                candidates.push(start..start + filters.rows_each());
            }
        }
        Ok(RangeSet::from_ranges(candidates))
    }

    /// What is left of a term, or `None` for all of it. `rows` is how many are left to test.
    fn reduce_by_dictionaries(&self, term: &Predicate, rows: u64) -> Result<Option<Predicate>> {
        let judge_leaf = |leaf: &Arc<Leaf>| -> Result<_> {
            let found = if leaf.depends_on_values() { self.dictionary_of(&leaf.column, rows)? } else { None };
            Ok(found.and_then(|own| {
                leaf.judge_dictionary(&own.dictionary, own.may_have_nulls).if_vouched(own.is_vouched).as_bool()
            }))
        };
        for screen in term.screens() {
            if judge_leaf(screen)? == Some(false) {
                return Ok(Some(Predicate::Constant(false)));
            }
        }
        Ok(match term {
            Predicate::Leaf(leaf) => judge_leaf(leaf)?.map(Predicate::Constant),
            Predicate::Computed(computed) if let [only] = &computed.columns[..] => {
                let Some(own) = self.dictionary_of(only, rows)? else { return Ok(None) };
                let conversion = &self.file_plan.mapping.inputs[only.slot].conversion;
                let (verdict, screen) = computed.judge_dictionary(&own.dictionary, conversion, own.may_have_nulls);
                let screened = screen.map(|screen| Predicate::Computed(computed.with_screens(vec![screen])));
                verdict.if_vouched(own.is_vouched).as_bool().map(Predicate::Constant).or(screened)
            }
            _ => None,
        })
    }

    fn dictionary_of(&self, column: &BoundColumn, rows: u64) -> Result<Option<BelievedDictionary>> {
        let stored = self.file_plan.column_in(column.slot).filter(|(_, trust)| !trust.suspects(Fault::Dictionary));
        let Some((target, trust)) = stored else { return Ok(None) };
        let whole = self.row_group.whole_dictionary(&self.file, target, rows);
        let Some(whole) = whole.map_err(|error| error.in_column(&column.name()))? else { return Ok(None) };
        let may_have_nulls = whole.stores_nulls
            && trust.sifted(self.file_plan.footer.stated_summary(target, self.plan.number)).nulls != Some(0);
        Ok(Some(BelievedDictionary { dictionary: whole.dictionary, may_have_nulls, is_vouched: trust.is_vouched }))
    }
}

/// One that all of a column's values come from.
struct BelievedDictionary {
    dictionary: Arc<Dictionary>,
    may_have_nulls: bool,
    is_vouched: bool,
}

impl Narrowed {
    fn keep_rows(
        &mut self,
        rule: Rule,
        effort: u64,
        mut rows_of: impl FnMut(&Leaf) -> Result<RangeSet<u64>>,
    ) -> Result<()> {
        let Some(end) = self.rows.last().map(|rows| rows.end) else { return Ok(()) };
        let (mut outcome, mut hopeless, before) =
            (Ok(()), HashSet::default(), RangeSet::from_ranges(self.rows.iter().cloned()));
        let candidates = self.predicate.candidate_rows(&mut { effort }, &mut |leaf| {
            let rows = check_cancelled().and_then(|()| rows_of(leaf)).unwrap_or_else(|error| {
                outcome = Err(error.in_column(&leaf.column.name()));
                RangeSet::constant(true)
            });
            hopeless.extend((rows.as_constant() == Some(false)).then_some(Arc::as_ptr(leaf)));
            rows
        });
        // One side of an OR may be ruled out though the row group is not.
        if !hopeless.is_empty() {
            self.predicate = self.predicate.reduce(effort, |term| {
                matches!(term, Predicate::Leaf(leaf) if hopeless.contains(&Arc::as_ptr(leaf)))
                    .then_some(Predicate::Constant(false))
            });
        }
        self.shrink(rule, RangeSet::combine(true, [&before, &candidates]).rows_below(end));
        outcome
    }

    /// Returns whether it has found which few values of a column an expression passes.
    fn test_dictionaries(&mut self, judge: &RowGroupJudge<'_>, effort: u64) -> Result<bool> {
        if self.rows.is_empty() {
            return Ok(false);
        }
        let (mut outcome, rows) = (Ok(false), total(&self.rows));
        self.predicate = self.predicate.reduce(effort, |term| {
            let reduced = check_cancelled().and_then(|()| judge.reduce_by_dictionaries(term, rows));
            match &reduced {
                Ok(Some(Predicate::Computed(_))) => outcome = outcome.clone().and(Ok(true)),
                Ok(_) => {}
                Err(error) => outcome = Err(error.clone()),
            }
            reduced.ok().flatten()
        });
        if self.predicate.as_constant() == Some(false) {
            self.shrink(Rule::Dictionary, Vec::new());
        }
        outcome
    }

    fn shrink(&mut self, rule: Rule, rows: Vec<Range<u64>>) {
        self.stats.skip(rule, 0, u64::from(rows.is_empty() && self.is_whole), total(&self.rows) - total(&rows));
        self.rows = rows;
    }
}
