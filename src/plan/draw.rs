//! Drawing so many of some places at random, in a way that needs no memory of the others.
//!
//! A seed gives a shuffle of all places, and those that it moves to the front are drawn. A split stores a draw, so the
//! shuffle can never change.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Draw {
    pub seed: u64,
    pub places: u64,
    pub wanted: u64,
}

/// A Feistel network on the cells of a square. A place that it moves beyond the last is moved again.
pub(crate) struct Shuffle {
    draw: Draw,
    side: u64,
    round_keys: [u64; 6],
}

/// The finalizer of SplitMix64.
fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

impl Draw {
    pub fn shuffle(self) -> Shuffle {
        /// A smaller square has too few shuffles that so many rounds can reach.
        const LEAST_SIDE: u64 = 32;
        let round_key =
            |round: usize| mix(mix(self.seed).wrapping_add(0x9e37_79b9_7f4a_7c15u64.wrapping_mul(round as u64 + 1)));
        let side = (self.places.isqrt() + 1).clamp(LEAST_SIDE, u32::MAX.into());
        Shuffle { draw: self, side, round_keys: std::array::from_fn(round_key) }
    }
}

impl Shuffle {
    pub fn has(&self, place: u64) -> bool {
        place < self.places() && self.walk(place, Self::forwards) < self.draw.wanted
    }

    /// All that are drawn, in order.
    pub fn drawn(&self) -> Vec<u64> {
        let fronts = 0..self.draw.wanted.min(self.places());
        let mut places: Vec<_> = fronts.map(|front| self.walk(front, Self::backwards)).collect();
        places.sort_unstable();
        places
    }

    fn places(&self) -> u64 {
        self.draw.places.min(self.side * self.side)
    }

    fn walk(&self, mut place: u64, step: impl Fn(&Self, u64) -> u64) -> u64 {
        loop {
            place = step(self, place);
            if place < self.places() {
                return place;
            }
        }
    }

    fn offset(&self, round_key: u64, half: u64) -> u64 {
        ((mix(half ^ round_key) >> 32) * self.side) >> 32
    }

    fn wrapped(&self, sum: u64) -> u64 {
        if sum >= self.side { sum - self.side } else { sum }
    }

    fn forwards(&self, cell: u64) -> u64 {
        let round = |(left, right), &key| (right, self.wrapped(left + self.offset(key, right)));
        let (left, right) = self.round_keys.iter().fold((cell / self.side, cell % self.side), round);
        left * self.side + right
    }

    fn backwards(&self, cell: u64) -> u64 {
        let round = |(left, right), &key| (self.wrapped(right + self.side - self.offset(key, left)), left);
        let (left, right) = self.round_keys.iter().rev().fold((cell / self.side, cell % self.side), round);
        left * self.side + right
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listing_and_asking_agree_on_just_so_many() {
        for (places, wanted) in [(0, 0), (1, 1), (7, 3), (1024, 1000), (5000, 1), (5000, 5000)] {
            let shuffle = Draw { seed: places, places, wanted }.shuffle();
            let asked: Vec<_> = (0..places + 2).filter(|&place| shuffle.has(place)).collect();
            assert_eq!((asked.len() as u64, &asked), (wanted, &shuffle.drawn()));
        }
    }

    /// Chi-squared over all pairs, whose mean is their number less one and whose deviation is the root of twice that.
    #[test]
    fn every_pair_is_as_likely() {
        const PLACES: usize = 20;
        const PAIRS: usize = PLACES * (PLACES - 1) / 2;
        let mut counts = [0.0; PLACES * PLACES];
        for seed in 0..50 * PAIRS as u64 {
            let pair = Draw { seed, places: PLACES as u64, wanted: 2 }.shuffle().drawn();
            counts[pair[0] as usize * PLACES + pair[1] as usize] += 1.0;
        }
        let pairs = (0..counts.len()).filter(|cell| cell / PLACES < cell % PLACES);
        let squared: f64 = pairs.map(|cell| (counts[cell] - 50.0f64).powi(2) / 50.0).sum();
        assert!((squared - PAIRS as f64).abs() < 4.0 * (2.0 * PAIRS as f64).sqrt(), "{squared}");
    }
}
