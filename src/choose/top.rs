//! Finding the first rows in an order, by reading its terms in the most promising row groups first.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::best::{Best, Place};
use super::prospects::Prospect;
use crate::error::Result;
use crate::plan::{Choice, Chosen, ChosenFile, Mapping, Passes, Places, Query};
use crate::predicate::Predicate;
use crate::read::{Sight, Stop, Visitor, visit};
use crate::runtime::check_cancelled;
use crate::stats::Stats;

/// So many row groups are visited strictly by their ranks. The others go file by file, as each change of file plans it anew.
const STRICTLY_RANKED: usize = 64;
/// Fewer rows than this cost as much to read.
const SHORTEST_PROBE: u64 = 256;

struct Search {
    query: Arc<Query>,
    /// The best first.
    prospects: Vec<Prospect>,
    best: Best,
    /// Only its rows count.
    sample: Option<Chosen>,
}

/// Of all rows that pass, or of a `sample` of them.
pub(super) async fn first_rows(passes: &Passes, sample: Option<Chosen>) -> Result<Chosen> {
    let (query, request) = (&passes.query, &passes.query.request);
    // A sample has counted every file already.
    let surveying =
        Passes { ledger: if sample.is_some() { Arc::default() } else { passes.ledger.clone() }, ..passes.clone() };
    let prospects = surveying.survey(passes.all_files(), false, Prospect::all_of).await?;
    let mut prospects: Vec<_> = prospects.into_iter().flatten().collect();
    prospects.sort_by(|a, b| a.compare(b, query.directions[0]));
    let wanted = request.picking.offset.saturating_add(request.limit.unwrap_or(u64::MAX));
    let best = Best::new(query.clone(), wanted.try_into().unwrap_or(usize::MAX));
    let search = Arc::new(Search { query: query.clone(), prospects, best, sample });

    let mut stops = search.stops(wanted);
    for wave in [1, STRICTLY_RANKED] {
        let rest = stops.split_off(wave.min(stops.len()));
        search.visit(passes, stops).await?;
        stops = search.still_of_interest(passes, rest)?;
    }
    let mut first_of_file = HashMap::default();
    stops.iter().for_each(|stop| _ = first_of_file.entry(stop.candidate.file).or_insert(stop.id));
    stops.sort_by_key(|stop| first_of_file[&stop.candidate.file]);
    search.visit(passes, stops).await?;

    let places = search.best.places();
    Ok(at_places(passes, places.get(request.picking.offset as usize..).unwrap_or_default()))
}

fn at_places(passes: &Passes, places: &[Place]) -> Chosen {
    let mut sorted = places.to_vec();
    sorted.sort_unstable();
    let choice_of = |same: &[Place]| {
        let places = Places::Listed(same.iter().map(|place| place.row).collect());
        (same[0].file, same[0].row_group, Choice { is_proven: true, places })
    };
    let files = ChosenFile::all(sorted.chunk_by(|a, b| (a.file, a.row_group) == (b.file, b.row_group)).map(choice_of));
    let chosen = Chosen { files, first_whole_file: passes.all_files().end, order: None, is_counted: true };
    if sorted == places {
        return chosen;
    }
    chosen.in_order(places.iter().map(|place| sorted.partition_point(|other| other < place)))
}

impl Search {
    /// In the order of the prospects, which is that of their ids.
    fn stops(&self, wanted: u64) -> Vec<Stop> {
        let terms: Arc<[usize]> = (0..self.query.directions.len()).collect();
        let stop_at = |(id, prospect): (usize, &Prospect)| {
            let stop = Stop::new(id, prospect.candidate, terms.clone());
            let Some(sample) = &self.sample else { return Some(stop) };
            let choice = sample.of_file(stop.candidate.file)?.choice_in(stop.candidate.number)?;
            Some(Stop { choice: Some(choice.clone()), ..stop })
        };
        let mut stops: Vec<_> = self.prospects.iter().enumerate().filter_map(stop_at).collect();
        if let Some(parts) = self.probe(wanted) {
            let first = stops.remove(0);
            stops.splice(..0, parts.map(|rows| Stop { rows: Some(rows), ..first.clone() }));
        }
        stops
    }

    /// The rows of the best row group that are likely to be its best, and the others. The former set a bar that spares most of
    /// the latter. In a store that is not worth the requests.
    fn probe(&self, wanted: u64) -> Option<[Range<u64>; 2]> {
        let first = self.prospects.first().filter(|first| first.has_bounds() && self.sample.is_none())?;
        let (rows, probed) = (first.candidate.rows, wanted.saturating_mul(2).max(SHORTEST_PROBE));
        let is_worth_it = probed <= rows / 2 && !self.query.catalog.files[first.candidate.file].source.is_remote();
        is_worth_it
            .then(|| if first.ends_best { [rows - probed..rows, 0..rows - probed] } else { [0..probed, probed..rows] })
    }

    async fn visit(self: &Arc<Self>, passes: &Passes, stops: Vec<Stop>) -> Result<()> {
        visit(passes, stops, self.clone()).await.map_err(|failure| failure.into_error(passes))?;
        self.best.raise_bar();
        Ok(())
    }

    /// Without those that their summaries rule out by now, which spares them their footers.
    fn still_of_interest(&self, passes: &Passes, mut stops: Vec<Stop>) -> Result<Vec<Stop>> {
        let (query, term) = (&self.query, &self.query.watched[0]);
        let Some(bar) = self.best.bar().filter(|_| query.request.pushdown && term.columns.len() == 1) else {
            return Ok(stops);
        };
        stops.retain(|stop| {
            let prospect = &self.prospects[stop.id];
            let condition = bar.condition(query, self.place(stop.id, 0), &prospect.kinds(term));
            let is_hopeless = prospect.reduce(&condition).as_constant() == Some(false);
            if is_hopeless && stop.choice.is_none() {
                let (mut stats, rows) = (Stats::default(), stop.rows.clone().unwrap_or(0..stop.candidate.rows));
                stats.skip(prospect.rule, 0, u64::from(stop.rows.is_none()), rows.end - rows.start);
                passes.ledger.add(stop.candidate.file, &stats);
            }
            !is_hopeless
        });
        check_cancelled().map(|()| stops)
    }

    fn place(&self, stop: usize, row: u64) -> Place {
        let candidate = &self.prospects[stop].candidate;
        Place { file: candidate.file, row_group: candidate.number, row }
    }
}

impl Visitor for Search {
    fn condition(&self, stop: usize, first_row: u64, mapping: &Mapping) -> Option<Predicate> {
        let bar = self.best.bar().filter(|_| self.query.request.pushdown)?;
        let condition = bar.condition(&self.query, self.place(stop, first_row), &mapping.kinds);
        let condition = self.prospects[stop].reduce(&condition);
        // A cast could refuse a value in a row that the filter drops. A sample's places count what passes the filter alone.
        let may_join_filter = self.sample.is_none() && condition.leaves().iter().all(|leaf| leaf.after_cast.is_none());
        (may_join_filter || condition.as_constant().is_some()).then_some(condition)
    }

    fn see(&self, stop: usize, sight: Sight<'_>) -> Result<()> {
        self.best.consider(self.place(stop, sight.start), sight)
    }
}
