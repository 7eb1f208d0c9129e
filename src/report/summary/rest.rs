//! Adding up a table: first by its metadata, and then by reading what that leaves open and can still matter.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};

use super::totals::{Doubt, Origin, Total, Totals};
use crate::error::Result;
use crate::plan::{Candidate, Passes, Query, Surveyed};
use crate::predicate::{OwnedPoint, Seen};
use crate::read::{Sight, Stop, Visitor, visit};
use crate::runtime::lock;
use crate::schema::keys::Keys;
use crate::stats::{Rule, Stats};

/// A row group of which something is not proven.
struct Open {
    candidate: Candidate,
    /// Each after its column's position.
    doubts: Vec<(usize, Doubt)>,
    /// Those that count once a row has passed.
    bytes: Vec<(usize, u64)>,
    rule: Rule,
}

struct Adder {
    passes: Passes,
    totals: Mutex<Totals>,
    /// The positions of the columns that are just a slot's, and of the others.
    by_slot: HashMap<usize, Vec<usize>>,
    expressions: Vec<usize>,
    /// For ORC, that takes a read of each stripe's footer.
    counts_bytes: bool,
}

/// What metadata proves, with the positions of the columns that it leaves in doubt. `None` unless it proves which rows pass.
pub(super) async fn add_up_metadata(passes: &Passes) -> Result<Option<(Totals, HashSet<usize>)>> {
    let adder = Arc::new(Adder::new(passes, false));
    let open: Vec<_> = adder.survey().await?.into_iter().filter_map(|open| adder.if_it_matters(open)).collect();
    let in_doubt = open.iter().flat_map(|open| &open.doubts).map(|(position, _)| *position).collect();
    Ok(open.iter().all(|open| open.candidate.all_pass).then(|| (std::mem::take(&mut *lock(&adder.totals)), in_doubt)))
}

pub(super) async fn add_up(passes: &Passes) -> Result<Totals> {
    let adder = Arc::new(Adder::new(passes, true));
    let open = adder.survey().await?;
    let is_urgent = urgent(&open);
    let (first, later): (Vec<_>, Vec<_>) = open.into_iter().zip(is_urgent).partition(|(_, is_urgent)| *is_urgent);
    for wave in [first, later] {
        adder.clone().read(wave.into_iter().filter_map(|(open, _)| adder.if_it_matters(open)).collect()).await?;
    }
    Ok(std::mem::take(&mut lock(&adder.totals)))
}

/// For each row group, whether it must be read anyway or has some column's lowest or highest bound. After those, few of the
/// others can still hold an extreme.
fn urgent(open: &[Open]) -> Vec<bool> {
    let (mut is_urgent, mut outermost) =
        (vec![false; open.len()], HashMap::<usize, [(&OwnedPoint, usize); 2]>::default());
    for (number, open) in open.iter().enumerate() {
        is_urgent[number] = !open.candidate.all_pass;
        for (position, doubt) in &open.doubts {
            let Doubt::Extremes(Some(bounds)) = doubt else {
                is_urgent[number] = true;
                continue;
            };
            let own = [(&bounds[0], number), (&bounds[1], number)];
            let [lowest, highest] = outermost.entry(*position).or_insert(own);
            (*lowest, *highest) = (own[0].min(*lowest), own[1].max(*highest));
        }
    }
    outermost.values().flatten().for_each(|&(_, number)| is_urgent[number] = true);
    is_urgent
}

impl Adder {
    fn new(passes: &Passes, counts_bytes: bool) -> Self {
        let (watched, mut by_slot, mut expressions) =
            (&passes.query.watched, HashMap::<_, Vec<_>>::default(), Vec::new());
        for (position, column) in watched.iter().enumerate() {
            column.slot().map_or(&mut expressions, |slot| by_slot.entry(slot).or_default()).push(position);
        }
        let totals = Mutex::new(Totals { rows: 0, columns: vec![Total::default(); watched.len()] });
        Self { passes: passes.clone(), totals, by_slot, expressions, counts_bytes }
    }

    async fn survey(self: &Arc<Self>) -> Result<Vec<Open>> {
        let shared = self.clone();
        let prove = move |file| {
            let adder = shared.clone();
            async move { adder.add_proven(file).await }
        };
        Ok(self.passes.survey(self.passes.all_files(), false, prove).await?.into_iter().flatten().collect())
    }

    fn query(&self) -> &Query {
        &self.passes.query
    }

    async fn add_proven(&self, file: Surveyed) -> Result<Vec<Open>> {
        let bytes =
            if self.counts_bytes { file.stored_bytes().await? } else { vec![Vec::new(); file.candidates.len()] };
        let mut stored = Vec::new();
        for (slot, kind) in file.mapping.kinds.iter().collect::<Vec<_>>() {
            if let Some(positions) = self.by_slot.get(&slot) {
                stored.push((positions, kind, file.summaries(slot).await?));
            }
        }
        let (totals, mut open) = (&mut *lock(&self.totals), Vec::new());
        for (number, (&candidate, mut bytes)) in file.candidates.iter().zip(bytes).enumerate() {
            let mut doubts: Vec<_> = self.expressions.iter().map(|&position| (position, Doubt::All)).collect();
            for (positions, kind, summaries) in &stored {
                for &position in *positions {
                    let origin = Origin { watched: &self.query().watched[position], kind, file: candidate.file };
                    let doubt = match candidate.all_pass {
                        true => totals.columns[position].add_proven(origin, &summaries[number]),
                        false => Some(Doubt::All),
                    };
                    doubts.extend(doubt.map(|doubt| (position, doubt)));
                }
            }
            if candidate.all_pass {
                totals.rows = totals.rows.saturating_add(candidate.rows);
                add_bytes(totals, &std::mem::take(&mut bytes));
            }
            open.extend(self.if_any_matters(totals, Open { candidate, doubts, bytes, rule: file.rule() }));
        }
        Ok(open)
    }

    fn if_it_matters(&self, open: Open) -> Option<Open> {
        self.if_any_matters(&lock(&self.totals), open)
    }

    /// With the doubts that could still change `totals`. If it need not be read, it counts as skipped.
    fn if_any_matters(&self, totals: &Totals, mut open: Open) -> Option<Open> {
        open.doubts.retain(|(position, doubt)| totals.columns[*position].depends_on(doubt));
        if !open.doubts.is_empty() || !open.candidate.all_pass {
            return Some(open);
        }
        let mut stats = Stats::default();
        stats.skip(open.rule, 0, 1, open.candidate.rows);
        self.passes.ledger.add(open.candidate.file, &stats);
        None
    }

    async fn read(self: Arc<Self>, open: Vec<Open>) -> Result<()> {
        let stop =
            |(id, own): (usize, &Open)| Stop::new(id, own.candidate, own.doubts.iter().map(|(at, _)| *at).collect());
        let (stops, has_rows) =
            (open.iter().enumerate().map(stop).collect(), open.iter().map(|_| false.into()).collect());
        let reader = Arc::new(Reader { adder: self.clone(), open, has_rows });
        visit(&self.passes, stops, reader).await.map_err(|failure| failure.into_error(&self.passes))
    }
}

fn add_bytes(totals: &mut Totals, bytes: &[(usize, u64)]) {
    for &(position, bytes) in bytes {
        totals.columns[position].bytes = totals.columns[position].bytes.saturating_add(bytes);
    }
}

struct Reader {
    adder: Arc<Adder>,
    open: Vec<Open>,
    has_rows: Vec<AtomicBool>,
}

impl Visitor for Reader {
    fn see(&self, stop: usize, sight: Sight<'_>) -> Result<()> {
        let (Open { candidate, doubts, bytes, .. }, rows) = (&self.open[stop], sight.picks.count() as u64);
        let seen = sight.columns.iter().map(|column| Seen::of(&column.values, Keys::of_kind(&column.kind)));
        let (seen, totals) = (seen.collect::<Result<Vec<_>>>()?, &mut *lock(&self.adder.totals));
        totals.rows += if candidate.all_pass { 0 } else { rows };
        if !self.has_rows[stop].swap(true, Ordering::Relaxed) {
            add_bytes(totals, bytes);
        }
        for (((position, doubt), column), seen) in doubts.iter().zip(&sight.columns).zip(&seen) {
            let (total, watched) = (&mut totals.columns[*position], &self.adder.query().watched[*position]);
            total.values += if matches!(doubt, Doubt::All) { rows - seen.nulls } else { 0 };
            total.add_seen(Origin { watched, kind: &column.kind, file: candidate.file }, seen);
        }
        Ok(())
    }
}
