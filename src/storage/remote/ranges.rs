//! The fetched parts of a file, and the requests for what they lack.

use std::ops::Range;

use bytes::Bytes;

/// Parts by their offset. They may overlap.
#[derive(Clone, Default)]
pub(super) struct Held {
    /// Sorted, and none lies wholly inside another, so their ends are sorted too.
    parts: Vec<(u64, Bytes)>,
}

fn end_of((start, bytes): &(u64, Bytes)) -> u64 {
    start + bytes.len() as u64
}

impl Held {
    pub fn with(&self, more: impl IntoIterator<Item = (u64, Bytes)>) -> Held {
        let mut parts: Vec<_> = self.parts.iter().cloned().chain(more).collect();
        parts.sort_by_key(|(start, bytes)| (*start, std::cmp::Reverse(bytes.len())));
        parts.dedup_by(|later, earlier| end_of(later) <= end_of(earlier));
        Held { parts }
    }

    /// The parts that overlap `range`, from the last one that starts at or before it.
    fn overlapping(&self, range: &Range<u64>) -> impl Iterator<Item = &(u64, Bytes)> {
        let first = self.parts.partition_point(|(start, _)| *start <= range.start).saturating_sub(1);
        let parts = self.parts[first..].iter().take_while(|(start, _)| *start < range.end);
        parts.filter(|part| end_of(part) > range.start)
    }

    /// Copies only if the range spans several parts.
    pub fn get(&self, range: &Range<u64>) -> Option<Bytes> {
        let mut pieces = Vec::new();
        let mut at = range.start;
        for part @ (start, bytes) in self.overlapping(range) {
            let end = end_of(part).min(range.end);
            let piece = bytes.slice(at.checked_sub(*start)? as usize..(end - start) as usize);
            if end == range.end && pieces.is_empty() {
                return Some(piece);
            }
            pieces.push(piece);
            at = end;
        }
        (at == range.end).then(|| pieces.concat().into())
    }

    /// The ranges to request so that `wanted` is held, in order. Those at most `max_gap` apart become one.
    pub fn missing(&self, wanted: &[Range<u64>], max_gap: u64) -> Vec<Range<u64>> {
        let mut gaps = Vec::new();
        for range in wanted {
            let mut at = range.start;
            for part in self.overlapping(range) {
                gaps.push(at..part.0);
                at = end_of(part);
            }
            gaps.push(at..range.end);
        }
        gaps.retain(|gap| !gap.is_empty());
        gaps.sort_unstable_by_key(|gap| gap.start);
        gaps.dedup_by(|later, earlier| {
            let is_near = later.start <= earlier.end.saturating_add(max_gap);
            if is_near {
                earlier.end = earlier.end.max(later.end);
            }
            is_near
        });
        gaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_bytes_equal_the_file_and_only_missing_ones_are_requested() {
        let file = Bytes::from_iter(0..=255);
        let slice = |range: &Range<u64>| file.slice(range.start as usize..range.end as usize);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (mut held, mut is_held) = (Held::default(), [false; 256]);
            for _ in 0..6 {
                let max_gap = random.choice([0, 0, 5, 40]).unwrap();
                let wanted: Vec<_> =
                    (0..3).map(|_| (random.u64(..216), random.u64(1..40))).map(|(a, n)| a..a + n).collect();
                for range in &wanted {
                    let expected = range.clone().all(|at| is_held[at as usize]).then(|| slice(range));
                    assert_eq!(held.get(range), expected);
                }
                let requests = held.missing(&wanted, max_gap);
                assert!(requests.windows(2).all(|pair| pair[0].end + max_gap < pair[1].start));
                for at in requests.iter().cloned().flatten() {
                    assert!(max_gap > 0 || (!is_held[at as usize] && wanted.iter().any(|range| range.contains(&at))));
                    is_held[at as usize] = true;
                }
                held = held.with(requests.iter().map(|range| (range.start, slice(range))));
                assert!(wanted.iter().all(|range| held.get(range) == Some(slice(range))));
            }
        }
    }
}
