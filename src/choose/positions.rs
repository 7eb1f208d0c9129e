//! Choosing rows by their places among those that pass: all after an offset, a sample, or a list.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use super::tally::{tally_all, tally_until_failure};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Candidate, Choice, Chosen, ChosenFile, Draw, Passes, Places, Sample, total};
use crate::runtime::check_cancelled;
use crate::stats::{Rule, Stats};

/// A larger sample is not listed, so that its memory does not grow with it. Each row is then asked whether it is drawn.
const MOST_LISTED: u64 = 1 << 20;
/// An offset looks ahead by amounts that double, from and up to these. The threads have no say, lest they change the counters.
const FIRST_FILES_AT_ONCE: usize = 32;
const MOST_COUNTED_AT_ONCE: usize = 64;

/// Counts no further than it must, so the files after the first row are left for the scan itself.
pub(super) async fn after_offset(passes: &Passes, mut offset: u64) -> Result<Chosen> {
    let (mut files, mut files_at_once, mut counted_at_once) = (passes.all_files(), FIRST_FILES_AT_ONCE, 1);
    while !files.is_empty() && offset > 0 {
        let end = files.end.min(files.start + files_at_once);
        let (candidates, mut next) = (passes.candidates(files.start..end).await?, 0);
        while next < candidates.len() {
            let wave = wave_to_count(&candidates[next..], offset, counted_at_once);
            counted_at_once = MOST_COUNTED_AT_ONCE.min(2 * counted_at_once);
            let counts = match tally_until_failure(passes, wave).await {
                (_, Some(failure)) if !failure.will_recur() => return Err(failure.into_error(passes)),
                // The scan meets the fault again, unless its limit is reached first.
                (counts, _) => counts,
            };
            for (candidate, count) in wave.iter().zip(counts.into_iter().chain([u64::MAX])) {
                if count > offset || offset == 0 {
                    return Ok(starting_in(passes, &candidates, next, offset));
                }
                pass_over(passes, candidate, None);
                (offset, next) = (offset - count, next + 1);
            }
        }
        (files.start, files_at_once) = (end, 2 * files_at_once);
    }
    Ok(Chosen { first_whole_file: files.start, ..Chosen::default() })
}

/// Those that cannot hold more than `offset` rows, and more until `at_once` of them need reading.
fn wave_to_count(candidates: &[Candidate], offset: u64, at_once: usize) -> &[Candidate] {
    let (mut rows, mut to_read) = (0u64, 0);
    let ends_wave = |own: &Candidate| {
        (rows, to_read) = (rows.saturating_add(own.rows), to_read + usize::from(!own.all_pass));
        rows > offset && (own.all_pass || to_read >= at_once)
    };
    &candidates[..candidates.iter().position(ends_wave).map_or(candidates.len(), |last| last + 1)]
}

/// The rows from a place in the `first` of `candidates` on. Where these prove enough rows for the limit, it ends with those.
fn starting_in(passes: &Passes, candidates: &[Candidate], first: usize, place: u64) -> Chosen {
    let (query, file) = (&passes.query, candidates[first].file);
    let proven =
        candidates[first..].iter().take_while(|own| own.all_pass).fold(0, |sum, own| own.rows.saturating_add(sum));
    // The rows of a damaged file would have to be made up for.
    let limit = query.request.limit.filter(|_| !query.catalog.opener.options.skip_corrupt);
    let end = limit.map(|limit| place.saturating_add(limit)).filter(|&end| end <= proven);
    let (mut rest, mut row_groups, mut last_file) = (place..end.unwrap_or(u64::MAX), Vec::new(), file);
    for (number, own) in candidates.iter().enumerate().skip_while(|(_, own)| own.file < file) {
        if own.file > last_file && (end.is_none() || rest.is_empty()) {
            break;
        }
        let span = if number < first { 0..0 } else { rest.clone() };
        if number >= first {
            rest = 0..end.map_or(u64::MAX, |_| rest.end.saturating_sub(own.rows));
        }
        row_groups.push((own.file, own.number, Choice { is_proven: own.all_pass, places: Places::Span(span) }));
        last_file = own.file;
    }
    let first_whole_file = if end.is_some() { passes.all_files().end } else { file + 1 };
    Chosen { files: ChosenFile::all(row_groups), first_whole_file, ..Chosen::default() }
}

/// Without the first `offset` of its rows.
pub(super) async fn sample(passes: &Passes, sample: Sample, offset: u64) -> Result<Chosen> {
    let counted = tally_all(passes).await?;
    let (places, seed) = (rows_of(&counted), passes.query.request.picking.seed);
    let draw =
        Draw { seed: seed.unwrap_or_else(|| RandomState::new().hash_one(0)), places, wanted: sample.size(places) };
    if draw.wanted <= MOST_LISTED {
        let drawn = draw.shuffle().drawn();
        return Ok(at_places(passes, &counted, listed(drawn.get(offset as usize..).unwrap_or_default())));
    }
    let (shuffle, mut from, mut passed) = (draw.shuffle(), 0, 0);
    while passed < offset && from < places {
        if from % (1 << 16) == 0 {
            check_cancelled()?;
        }
        (passed, from) = (passed + u64::from(shuffle.has(from)), from + 1);
    }
    Ok(at_places(passes, &counted, |own| (own.end > from).then_some(Places::Drawn { draw, first: own.start, from })))
}

pub(super) async fn take(passes: &Passes, wanted: &[u64]) -> Result<Chosen> {
    let (request, counted) = (&passes.query.request, tally_all(passes).await?);
    if let Some(beyond) = wanted.iter().max().filter(|&&last| last >= rows_of(&counted)) {
        let message = format!("there is no row {beyond}: the scan has {}, and they count from 0", rows_of(&counted));
        return Err(Error::new(ErrorKind::InvalidArgument, message));
    }
    let wanted = wanted.get(request.picking.offset as usize..).unwrap_or_default();
    let wanted = &wanted[..wanted.len().min(request.limit.map_or(usize::MAX, |limit| limit as usize))];
    let mut distinct = wanted.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let chosen = at_places(passes, &counted, listed(&distinct));
    if distinct == wanted {
        return Ok(chosen);
    }
    Ok(chosen.in_order(wanted.iter().map(|place| distinct.partition_point(|other| other < place))))
}

fn rows_of(counted: &[(Candidate, u64)]) -> u64 {
    counted.iter().fold(0, |sum, (_, count)| sum.saturating_add(*count))
}

/// Gives a row group those of `places` that are among its own.
fn listed(places: &[u64]) -> impl Fn(Range<u64>) -> Option<Places> {
    |own| {
        let [start, end] = [own.start, own.end].map(|end| places.partition_point(|&place| place < end));
        (start < end).then(|| Places::Listed(places[start..end].iter().map(|place| place - own.start).collect()))
    }
}

/// `places_in` is given the places of each row group's passing rows.
fn at_places(
    passes: &Passes,
    counted: &[(Candidate, u64)],
    places_in: impl Fn(Range<u64>) -> Option<Places>,
) -> Chosen {
    let mut next = 0u64;
    let choice_in = |(candidate, count): &(Candidate, u64)| {
        let own = next..next.saturating_add(*count);
        next = own.end;
        let places = Some(own).filter(|own| !own.is_empty()).and_then(&places_in);
        let choice = places.map(|places| Choice { is_proven: *count == candidate.rows, places });
        pass_over(passes, candidate, choice.as_ref());
        Some((candidate.file, candidate.number, choice?))
    };
    let files = ChosenFile::all(counted.iter().filter_map(choice_in));
    Chosen { files, first_whole_file: passes.all_files().end, order: None, is_counted: true }
}

/// Counts the rows of a row group that has not been read, and of which only `choice` will be.
fn pass_over(passes: &Passes, candidate: &Candidate, choice: Option<&Choice>) {
    if candidate.all_pass {
        let scanned = choice.map_or(0, |choice| total(&choice.ranges(candidate.rows)));
        let mut stats = Stats::of_scanned_rows(scanned);
        stats.skip(Rule::Position, 0, u64::from(scanned == 0), candidate.rows - scanned);
        passes.ledger.add(candidate.file, &stats);
    }
}
