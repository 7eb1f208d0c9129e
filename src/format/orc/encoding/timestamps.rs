//! Timestamps: seconds from 2015 in the writer's zone, and nanoseconds without their trailing zeros.

use arrow::array::ArrayRef;
use unionscan_kernels::{recycle, vectorized};

use super::integers::Integers;
use super::stream::Positions;
use crate::error::{Error, Result};
use crate::format::calendar::{Zone, rebase_nanos};
use crate::format::{Picks, values};
use crate::schema::keys::NANOS_PER_SECOND;
use crate::storage::OpenFile;

const UTC_2015: i64 = 1_420_070_400;
/// Seconds that fit 64-bit nanoseconds in any zone. They all lie after the calendars meet.
const NEAR: i64 = 9_223_000_000;

#[derive(Clone)]
pub(crate) struct Timestamps {
    pub seconds: Integers<i64>,
    pub nanos: Integers<i64>,
    /// `None` is UTC.
    pub zone: Option<Zone>,
    pub hybrid_calendar: bool,
}

/// The low three bits count the zeros that were dropped. pyarrow writes negative ones before 1970.
#[inline(always)]
fn restore_zeros(stored: i64) -> i64 {
    const FACTORS: [i64; 8] = [1, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    (stored >> 3).wrapping_mul(FACTORS[(stored & 7) as usize])
}

/// Before 1970 writers round the seconds toward zero, by their milliseconds.
#[inline(always)]
fn borrowed(second: i64, nanos: i64) -> i64 {
    second - i64::from((second < 0) & (nanos > 999_999))
}

impl Timestamps {
    pub fn seek(&mut self, positions: &mut Positions<'_>) {
        self.seconds.seek(positions);
        self.nanos.seek(positions);
    }

    /// The writer's wall clock.
    pub fn pick(&mut self, file: &OpenFile, picks: &Picks) -> Result<ArrayRef> {
        let (mut seconds, mut nanos) = (self.seconds.pick(file, picks)?, self.nanos.pick(file, picks)?);
        let epoch = self.zone.as_mut().map_or(UTC_2015, |zone| {
            let guess = UTC_2015 - zone.offset_at(UTC_2015);
            UTC_2015 - zone.offset_at(guess)
        });
        nanos.iter_mut().for_each(|nanos| *nanos = restore_zeros(*nanos));
        let within = |values: &[i64], low: i64, high: i64| {
            vectorized(
                #[inline(always)]
                || values.iter().fold(true, |within, &value| within & (low < value) & (value < high)),
            )
        };
        let near = within(&seconds, -NEAR - epoch, NEAR - epoch);
        if !within(&nanos, -NANOS_PER_SECOND, NANOS_PER_SECOND) || !near && !within(&seconds, -1 << 60, 1 << 60) {
            return Err(Error::corrupt("a timestamp is not valid"));
        }
        if near && self.zone.is_none() {
            vectorized(
                #[inline(always)]
                || {
                    seconds.iter_mut().zip(&nanos).for_each(|(second, &nanos)| {
                        *second = borrowed(*second + epoch, nanos) * NANOS_PER_SECOND + nanos
                    })
                },
            );
            return values::array(&values::NANOS, recycle::scalars(seconds));
        }
        let wall = seconds.iter().zip(&nanos).map(|(&second, &nanos)| {
            let second = borrowed(second + epoch, nanos);
            (second + self.zone.as_mut().map_or(0, |zone| zone.offset_at(second)), nanos)
        });
        if near {
            return values::array(
                &values::NANOS,
                wall.map(|(second, nanos)| second * NANOS_PER_SECOND + nanos).collect::<Vec<_>>(),
            );
        }
        let wide = wall.map(|(second, nanos)| i128::from(second) * i128::from(NANOS_PER_SECOND) + i128::from(nanos));
        let nanos = if self.hybrid_calendar { wide.map(rebase_nanos).collect() } else { wide.collect() };
        values::wide_timestamps(nanos, None)
    }
}
