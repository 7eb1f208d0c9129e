//! Decimals: a varint of digits and a scale for each value.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use unionscan_kernels::varint;

use super::integers::Integers;
use super::stream::{Positions, Stream};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Picks, values};
use crate::schema::keys::{Keys, key};
use crate::schema::number::Number;
use crate::storage::OpenFile;

/// A value that needs more than 64 bits, after its position.
type Large = (usize, i128);

#[derive(Clone)]
pub(crate) struct Decimals {
    digits: Stream,
    scales: Integers<i32>,
    data_type: DataType,
    /// Hive 0.11's decimal, whose values need not fit the type that stands in for it.
    unbounded: bool,
    skipped: usize,
}

impl Decimals {
    pub fn new(digits: Stream, scales: Integers<i32>, data_type: DataType, unbounded: bool) -> Self {
        Self { digits, scales, data_type, unbounded, skipped: 0 }
    }

    pub fn seek(&mut self, positions: &mut Positions<'_>) {
        self.digits.seek(positions);
        self.scales.seek(positions);
        self.skipped = 0;
    }

    fn settle(&mut self, file: &OpenFile) -> Result<()> {
        while self.skipped > 0 {
            self.digits.fill(file, 1)?;
            let (bytes, count) = varint::skip(self.digits.available(), self.skipped);
            self.digits.skip(bytes);
            self.skipped -= count;
        }
        Ok(())
    }

    /// One varint of any length.
    fn next(&mut self, file: &OpenFile) -> Result<i128> {
        let mut value = 0u128;
        for index in 0..19 {
            self.digits.fill(file, index + 1)?;
            let byte = self.digits.available()[index];
            value |= u128::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 && (index < 18 || byte < 4) {
                self.digits.skip(index + 1);
                return Ok((value >> 1) as i128 ^ -((value & 1) as i128));
            }
        }
        Err(self.does_not_fit("a value of more than 38 digits"))
    }

    /// The picked values in 64 bits, and those that need more.
    fn read(&mut self, file: &OpenFile, picks: &Picks) -> Result<(Vec<i64>, Vec<Large>)> {
        // Finding a value costs about as much as decoding three in a row.
        let sparse = picks.positions().filter(|positions| positions.len() * 3 <= picks.span());
        let (count, mut small, mut large) = (sparse.map_or(picks.span(), <[u32]>::len), Vec::new(), Vec::new());
        let (mut done, mut passed) = (0, 0);
        while done < count {
            self.settle(file)?;
            small.resize(count.min(done + (1 << 18)).max(small.len()), 0);
            let (input, out) = (self.digits.available(), &mut small[done..]);
            let quick = match sparse {
                Some(positions) => varint::pick_short(input, &positions[done..done + out.len()], passed, out),
                None => varint::decode_short(input, out),
            };
            self.digits.skip(quick.bytes);
            (done, passed) = (done + quick.decoded, passed + quick.passed);
            if done < small.len() {
                let position = sparse.map_or(done, |positions| positions[done] as usize);
                self.skipped = position - passed;
                self.settle(file)?;
                let value = self.next(file)?;
                match i64::try_from(value) {
                    Ok(value) => small[done] = value,
                    Err(_) => large.push((done, value)),
                }
                (done, passed) = (done + 1, position + 1);
            }
        }
        self.skipped += picks.span() - passed;
        if let (None, Some(positions)) = (sparse, picks.positions()) {
            let among_picks =
                |(position, value): Large| Some((positions.binary_search(&(position as u32)).ok()?, value));
            return Ok((picks.keep(small), large.into_iter().filter_map(among_picks).collect()));
        }
        Ok((small, large))
    }

    pub fn pick(&mut self, file: &OpenFile, picks: &Picks) -> Result<ArrayRef> {
        let (DataType::Decimal128(_, scale), Some(keys)) = (&self.data_type, Keys::of(&self.data_type)) else {
            unreachable!("ORC's decimals have 128 bits")
        };
        let scale = *scale;
        let same_scale = self.scales.skip_constant(file, picks.span(), scale.into())?;
        let scales = if same_scale { Vec::new() } else { self.scales.pick(file, picks)? };
        let (small, large) = self.read(file, picks)?;
        if large.is_empty() && scales.iter().fold(true, |same, &own| same & (own == i32::from(scale))) {
            return values::small_decimals(small.into(), &self.data_type);
        }
        let mut digits: Vec<i128> = small.into_iter().map(i128::from).collect();
        large.into_iter().for_each(|(position, value)| digits[position] = value);
        if same_scale {
            return values::large_decimals(digits.into_iter(), &self.data_type);
        }
        // Java drops trailing zeros, so its scales vary.
        let rescale = |(&digits, &own): (&i128, &i32)| {
            let raised = u32::try_from(i64::from(scale) - i64::from(own))
                .ok()
                .and_then(|zeros| digits.checked_mul(10i128.checked_pow(zeros)?))
                .map(key);
            let lowered = || {
                Some(Number::parse(&format!("{digits}e{}", -i64::from(own)))?.floor(scale))
                    .filter(|floor| floor.exact)
                    .map(|floor| floor.key)
            };
            let value = raised.or_else(lowered).filter(|&value| keys.contains(value));
            value
                .map(|value| value.as_i128())
                .ok_or_else(|| self.does_not_fit(&format!("the value {digits}e{}", -i64::from(own))))
        };
        let digits = digits.iter().zip(&scales).map(rescale).collect::<Result<Vec<_>>>()?;
        match digits.iter().map(|&digits| i64::try_from(digits).ok()).collect::<Option<Vec<_>>>() {
            Some(small) => values::small_decimals(small.into(), &self.data_type),
            None => values::large_decimals(digits.into_iter(), &self.data_type),
        }
    }

    fn does_not_fit(&self, value: &str) -> Error {
        if !self.unbounded {
            return values::out_of_range(&self.data_type);
        }
        Error::new(
            ErrorKind::Conversion,
            format!(
                "{value} does not fit decimal(38,18), the type of Hive 0.11's decimals. Leave the column out with --select"
            ),
        )
    }
}
