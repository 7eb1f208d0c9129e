//! Which parts of a segment are free. It allocates nothing, as the allocator itself depends on it.

use std::ops::Range;

/// The free ranges, in order. No two touch, so there is at most one more of them than there are blocks.
pub struct Holes<const MOST: usize> {
    count: usize,
    ranges: [[u32; 2]; MOST],
}

impl<const MOST: usize> Holes<MOST> {
    pub const fn new() -> Self {
        Self { count: 0, ranges: [[0; 2]; MOST] }
    }

    /// The lowest place with room before `limit`, which keeps the memory in use small and in the cache.
    pub fn take(&mut self, len: u32, limit: u32) -> Option<u32> {
        let index = self.ranges[..self.count].iter().position(|[start, end]| end - start >= len)?;
        (self.ranges[index][0] + len <= limit).then(|| self.take_front(index, len))
    }

    /// For a range right after a block. Returns whether it was free.
    pub fn take_range(&mut self, range: Range<u32>) -> bool {
        let index = self.first_from(range.start);
        let hole = self.ranges[..self.count].get(index);
        let is_free = hole.is_some_and(|&[start, end]| start == range.start && end >= range.end);
        if is_free {
            self.take_front(index, range.end - range.start);
        }
        is_free
    }

    pub fn add(&mut self, range: Range<u32>) {
        let (index, holes) = (self.first_from(range.start), &self.ranges[..self.count]);
        let before = holes[..index].last().filter(|[_, end]| *end == range.start);
        let after = holes.get(index).filter(|[start, _]| *start == range.end);
        let joined = [before.map_or(range.start, |hole| hole[0]), after.map_or(range.end, |hole| hole[1])];
        let replaced = index - usize::from(before.is_some())..index + usize::from(after.is_some());
        self.ranges.copy_within(replaced.end..self.count, replaced.start + 1);
        (self.ranges[replaced.start], self.count) = (joined, self.count + 1 - replaced.len());
    }

    fn first_from(&self, place: u32) -> usize {
        self.ranges[..self.count].partition_point(|[start, _]| *start < place)
    }

    fn take_front(&mut self, index: usize, len: u32) -> u32 {
        let [start, end] = self.ranges[index];
        self.ranges[index][0] += len;
        if start + len == end {
            self.ranges.copy_within(index + 1..self.count, index);
            self.count -= 1;
        }
        start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_map_of_every_place() {
        let (mut holes, mut is_free, mut blocks) = (Holes::<101>::new(), [true; 200], Vec::<Range<usize>>::new());
        let (mut random, narrow) =
            (fastrand::Rng::with_seed(1), |range: &Range<usize>| range.start as u32..range.end as u32);
        holes.add(0..200);
        for _ in 0..20_000 {
            let (len, index) = (random.usize(1..12), random.usize(..blocks.len().max(1)));
            let has_room = |start: usize| is_free.get(start..start + len).is_some_and(|part| !part.contains(&false));
            match random.u8(..3) {
                0 if !blocks.is_empty() => {
                    holes.add(narrow(&blocks[index]));
                    is_free[blocks.swap_remove(index)].fill(true);
                }
                1 if !blocks.is_empty() => {
                    let more = blocks[index].end..blocks[index].end + len;
                    assert_eq!(holes.take_range(narrow(&more)), has_room(more.start));
                    if has_room(more.start) {
                        blocks[index].end = more.end;
                        is_free[more].fill(false);
                    }
                }
                _ => {
                    let limit = random.usize(100..=200);
                    let lowest = (0..=limit - len).find(|&start| has_room(start));
                    assert_eq!(holes.take(len as u32, limit as u32), lowest.map(|start| start as u32));
                    blocks.extend(
                        lowest.map(|start| start..start + len).inspect(|block| is_free[block.clone()].fill(false)),
                    );
                }
            }
        }
    }
}
