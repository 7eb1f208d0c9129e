//! A column chunk's bloom filter.

use parquet::bloom_filter::Sbbf;
use parquet::errors::Result;
use twox_hash::XxHash64;

use super::values::Values;

/// The share of the absent values that a filter lets through.
const FALSE_POSITIVES: f64 = 0.01;

/// They are kept until the chunk ends, as only then is the filter's size known.
#[derive(Default)]
pub struct Hashes(Vec<u64>);

impl Hashes {
    pub fn add(&mut self, values: &Values, width: Option<usize>) {
        let hash = |plain: &[u8]| XxHash64::oneshot(0, plain);
        match values {
            Values::Numbers(numbers) => {
                self.0.extend(numbers.iter().map(|number| hash(&number.to_le_bytes()[..width.unwrap_or(8)])));
            }
            Values::Bytes(values) => self.0.extend(values.bytes_iter().map(hash)),
        }
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.0[..])
    }

    pub fn into_filter(mut self) -> Result<Sbbf> {
        self.0.sort_unstable();
        self.0.dedup();
        let mut filter = Sbbf::new_with_ndv_fpp(self.0.len().max(1) as u64, FALSE_POSITIVES)?;
        self.0.iter().for_each(|&hash| filter.insert_hash(hash));
        Ok(filter)
    }
}
