//! Converting flat values from a file's type to the unified one. Nothing changes in silence.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, FixedSizeBinaryArray, StringViewArray, new_null_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType, Float64Type, TimeUnit, i256};
use unionscan_kernels::gather::{Codes, gather_array};
use unionscan_kernels::{recycle, search};

use super::calendar::days_from_civil;
use super::column::{Column, Shape, cast_option, shell_option};
use super::copying::{widen, within};
use super::dictionaries;
use super::file::Kind;
use super::keys::{Clock, Domain, Keys, NANOS_PER_DAY, array_of, key, keys_of, raw_values, typed_array};
use super::names::type_name;
use super::text::{format_float, format_key, format_uuid, parse_key, quoted};
use super::unify::unify_flat;
use super::values::{Dictionary, Values, as_bytes, is_bytes};
use crate::error::{Error, ErrorKind, Result, unexpected};

/// Whether values go from one type to the other without being asked to, each only if it arrives unchanged.
fn is_implicit(from: &Kind, to: &DataType) -> bool {
    from.is_null() || from.flat_type().is_some_and(|from| unify_flat(&[from, to.clone()]).is_some())
}

#[derive(Clone, Debug)]
pub(crate) struct FlatConversion {
    column: String,
    from: Kind,
    to: DataType,
    /// The user asked for it, so values may round.
    explicit: bool,
    /// Set if every key is multiplied by this, and nothing else happens.
    factor: Option<i128>,
    /// A value that does not convert becomes NULL, and is no error.
    or_null: bool,
}

/// Coded values, once their dictionary has been converted.
struct Entries<'a> {
    dictionary: &'a Dictionary,
    converted: &'a ArrayRef,
    codes: &'a Codes,
    nulls: Option<NullBuffer>,
}

impl FlatConversion {
    /// `None` if no value could convert.
    pub fn new(column: &str, from: &Kind, to: &DataType, explicit: bool) -> Option<Self> {
        let (from_keys, to_keys) = (Keys::of_kind(from), Keys::of(to));
        let castable = match (from_keys, to_keys) {
            (Some(from), Some(to)) => {
                from.domain.converts_to(to.domain) || counts_time(from, to) || counts_time(to, from)
            }
            (Some(_), None) => matches!(to, DataType::Utf8View | DataType::BinaryView),
            (None, _) => from.flat_type().is_some_and(|from| is_bytes(&from)) && (to_keys.is_some() || is_bytes(to)),
        };
        let factor = from_keys.zip(to_keys).and_then(|(from, to)| match (from.domain, to.domain) {
            (Domain::Decimal { scale: from }, Domain::Decimal { scale: to }) => {
                10i128.checked_pow(u32::try_from(to.checked_sub(from)?).ok()?)
            }
            (Domain::Temporal(a, from), Domain::Temporal(b, to)) if a == b && from >= to => Some((from / to).into()),
            _ => None,
        });
        (is_implicit(from, to) || explicit && castable).then(|| Self {
            column: column.into(),
            from: from.clone(),
            to: to.clone(),
            explicit,
            factor,
            or_null: false,
        })
    }

    /// To a flat column, under its cast if it has one.
    pub fn to_column(name: &str, from: &Kind, column: &Column) -> Option<Self> {
        let Shape::Flat(to) = &column.shape else { return None };
        Some(Self { or_null: column.cast && column.or_null, ..Self::new(name, from, to, column.cast)? })
    }

    /// Only [`FlatConversion::convert`] may be called on it, as a dictionary remembers its converted entries.
    pub fn or_null(self) -> Self {
        Self { or_null: true, ..self }
    }

    /// Whether some value could become NULL.
    pub fn makes_nulls(&self) -> bool {
        self.or_null && !self.is_lossless()
    }

    /// How many of `values` become NULL, and why the first does.
    pub fn nulls_made(&self, values: &Values) -> Option<(u64, String)> {
        let converted = self.makes_nulls().then(|| self.apply(values).ok()).flatten()?;
        let count = converted.logical_null_count().checked_sub(values.null_count()).filter(|&count| count > 0)?;
        let stored = values.flatten().ok()?;
        let row = (0..stored.len()).find(|&row| stored.is_valid(row) && converted.is_null(row))?;
        let value = match Keys::of_kind(&self.from) {
            Some(keys) => format_key(keys_of(&stored.slice(row, 1))[0], keys.domain),
            None => quoted(as_bytes(&stored).value(row)),
        };
        Some((count as u64, self.made_null(&value)))
    }

    pub fn made_null(&self, value: &str) -> String {
        format!("column {}: the value {value} does not fit {}, so it is NULL", self.column, type_name(&self.to))
    }

    pub fn to(&self) -> &DataType {
        &self.to
    }

    /// The key that `value` converts to, if the conversion keeps order.
    pub fn monotone(&self) -> Option<impl Fn(i256) -> i256> {
        let (from, to) = Keys::of_kind(&self.from).zip(Keys::of(&self.to))?;
        let converts = from.domain.converts_to(to.domain);
        // Overflow in a narrower float lands beyond infinity, out of order, so here it counts as infinity.
        let clamp = move |value: i256| {
            if let Domain::Float(width) = to.domain
                && !to.contains(value)
            {
                value.signum() * key(width.infinity())
            } else {
                value
            }
        };
        (to.domain != Domain::Boolean || from == to)
            .then_some(move |value| if converts { clamp(from.domain.convert(value, to.domain).key) } else { value })
    }

    /// If this casts integers to dates or timestamps, the least that gives a year past 9999. Such a count was more likely
    /// in another unit, or a calendar's digits.
    pub fn first_far_count(&self) -> Option<i256> {
        if !self.explicit || !self.from.flat_type()?.is_integer() {
            return None;
        }
        let Domain::Temporal(Clock::Instant, unit) = Keys::of(&self.to)?.domain else { return None };
        Some(key(days_from_civil(10_000, 1, 1)) * key(NANOS_PER_DAY) / key(unit))
    }

    /// Whether it leads to a decimal of 128 bits, in which every value has the digits that it had.
    pub fn keeps_digits(&self) -> bool {
        matches!(self.to, DataType::Decimal128(..)) && self.factor == Some(1) && self.is_lossless()
    }

    pub fn spells_uuids(&self) -> bool {
        self.from == Kind::Uuid && self.to == DataType::Utf8View
    }

    /// Whether every value arrives, and arrives unchanged.
    pub fn is_lossless(&self) -> bool {
        match (Keys::of_kind(&self.from), Keys::of(&self.to)) {
            (Some(from), Some(to)) => match (from.domain, to.domain) {
                (Domain::Float(from), Domain::Float(to)) => from <= to,
                (_, Domain::Float(_)) => self.to == DataType::Float64 && from.is_integer() && from.max <= key(u32::MAX),
                _ => {
                    from == to
                        || self.factor.is_some()
                            && [from.min, from.max]
                                .iter()
                                .all(|&end| to.contains(from.domain.convert(end, to.domain).key))
                }
            },
            // A file's strings need not be UTF-8.
            (None, None) if self.or_null && self.to == DataType::Utf8View => self.from.is_null(),
            (None, None) => self.to == DataType::BinaryView || self.from.flat_type().as_ref() == Some(&self.to),
            _ => self.from.is_null(),
        }
    }

    pub fn apply(&self, values: &Values) -> Result<ArrayRef> {
        match self.converted_entries(values) {
            Some(Entries { converted, codes, nulls, .. }) => {
                gather_array(converted, codes.as_slice(), nulls).map_err(unexpected)
            }
            None => self.convert(&values.flatten()?),
        }
    }

    /// An Arrow dictionary of `entries`, made from the file's own codes. `None` if the values must be looked at one by one.
    pub fn recode(&self, values: &Values, entries: &DataType) -> Option<ArrayRef> {
        let Entries { dictionary, converted, codes, nulls } = self.converted_entries(values)?;
        let recoded = dictionary.recoded.get_or_init(|| dictionaries::from_views(converted, entries).ok()).as_ref()?;
        let keys = gather_array(recoded.as_any_dictionary().keys(), codes.as_slice(), nulls).ok()?;
        dictionaries::with_keys(recoded, &keys).ok()
    }

    /// `None` unless the values have a dictionary that is worth converting as a whole. An entry that no returned row uses must
    /// not fail the scan, so a failure here only means the slower way.
    fn converted_entries<'a>(&self, values: &'a Values) -> Option<Entries<'a>> {
        let Values::Coded { dictionary, codes, nulls } = values else { return None };
        let is_small = dictionary.entries.len() <= codes.len() * if is_bytes(&self.to) { 4 } else { 2 };
        if !is_small && dictionary.converted.get().is_none() {
            return None;
        }
        let converted = dictionary.converted.get_or_init(|| self.convert(&dictionary.entries).ok()).as_ref();
        // A variant's leaf may also be selected as it is stored, in another type.
        let converted = converted.filter(|converted| *converted.data_type() == self.to)?;
        let made_null = converted.nulls().filter(|valid| self.or_null && valid.null_count() > 0).map(|valid| {
            let codes = codes.as_slice();
            BooleanBuffer::collect_bool(codes.len(), |row| valid.is_valid(codes[row] as usize)).into()
        });
        Some(Entries { dictionary, converted, codes, nulls: NullBuffer::union(nulls.as_ref(), made_null.as_ref()) })
    }

    pub fn convert(&self, array: &ArrayRef) -> Result<ArrayRef> {
        if self.from.is_null() || array.data_type().is_null() {
            return Ok(new_null_array(&self.to, array.len()));
        }
        match (Keys::of_kind(&self.from), Keys::of(&self.to)) {
            (Some(_), Some(_)) if *array.data_type() == self.to && self.factor.is_none_or(|factor| factor == 1) => {
                Ok(array.clone())
            }
            (Some(from), Some(to)) => self.quickly(array, from, to).unwrap_or_else(|| self.key_by_key(array, from, to)),
            (Some(from), None) => self.format(array, from),
            (None, _) if *array.data_type() == self.to => Ok(array.clone()),
            (None, None) if self.spells_uuids() => {
                let spell = |bytes: Option<&[u8]>| Some(format_uuid(bytes?.first_chunk()?));
                Ok(Arc::new(as_bytes(array).iter().map(spell).collect::<StringViewArray>()))
            }
            (None, Some(to)) => self.parse(&as_bytes(array), to),
            (None, None) => self.relabel(as_bytes(array)),
        }
    }

    /// The common widenings, as one loop. `None` leaves the work, and the error, to the general way.
    fn quickly(&self, array: &ArrayRef, from: Keys, to: Keys) -> Option<Result<ArrayRef>> {
        let both_integers = array.data_type().is_integer() && self.to.is_integer();
        if (both_integers || self.to.is_floating())
            && self.is_lossless()
            && let Some(wide) = widen(array, &self.to)
        {
            return Some(Ok(wide));
        }
        let (source, target) = (array.data_type(), self.to.primitive_width()?);
        let buffer =
            match (source.primitive_width().filter(|_| !source.is_unsigned_integer())?, target, self.factor, to.domain)
            {
                (8, 8, None, Domain::Float(_)) if from.is_integer() => {
                    mapped::<i64, f64>(array, -(1 << 53), 1 << 53, |value| value as f64)?
                }
                (8, 8, None, Domain::Temporal(Clock::Instant, 1000))
                    if from.domain == Domain::Temporal(Clock::Instant, 1) =>
                {
                    let nanos = raw_values::<i64>(array);
                    let mut rests = 0;
                    let micros = recycle::collect(nanos.iter().map(|nanos| {
                        rests |= nanos.rem_euclid(1000);
                        nanos.div_euclid(1000)
                    }));
                    (self.explicit || rests == 0).then(|| recycle::buffer(micros))?
                }
                (width, _, Some(factor), _) => {
                    let (low, high) = (to.min.to_i128()? / factor, to.max.to_i128()? / factor);
                    let (low32, high32) = (low.max(i32::MIN.into()) as i32, high.min(i32::MAX.into()) as i32);
                    let (low64, high64) = (low.max(i64::MIN.into()) as i64, high.min(i64::MAX.into()) as i64);
                    match (width, target) {
                        _ if width == target && factor == 1 && to.contains(from.min) && to.contains(from.max) => {
                            array.to_data().buffers()[0].clone()
                        }
                        (4, 8) => mapped(array, low32, high32, |value| i64::from(value).wrapping_mul(factor as i64))?,
                        (8, 8) => mapped(array, low64, high64, |value| value.wrapping_mul(factor as i64))?,
                        (4, 16) => mapped(array, low32, high32, |value| i128::from(value).wrapping_mul(factor))?,
                        (8, 16) if factor == 1 => mapped::<i64, i128>(array, low64, high64, i128::from)?,
                        (8, 16) => mapped(array, low64, high64, |value| i128::from(value).wrapping_mul(factor))?,
                        (16, 16) => mapped(array, low, high, |value: i128| value.wrapping_mul(factor))?,
                        _ => return None,
                    }
                }
                _ => return None,
            };
        Some(typed_array(&self.to, buffer, array.len(), array.nulls().cloned()))
    }

    fn key_by_key(&self, array: &ArrayRef, from: Keys, to: Keys) -> Result<ArrayRef> {
        let mut keys = keys_of(array);
        // Between an integer and a time, the count stays as it is.
        let domain = if from.domain.converts_to(to.domain) { to.domain } else { from.domain };
        let mut refused = Vec::new();
        for (row, value) in keys.iter_mut().enumerate() {
            let converted = from.domain.convert(*value, domain);
            *value = match (to.contains(converted.key), converted.exact || self.explicit) {
                _ if array.is_null(row) => i256::ZERO,
                (true, true) => converted.key,
                (fits, _) if !self.or_null => return Err(self.refuse(&format_key(*value, from.domain), fits)),
                _ => {
                    refused.push(row);
                    i256::ZERO
                }
            };
        }
        let nulls = with_null_rows(array, &refused);
        if array.data_type().is_floating() && self.to.is_floating() {
            // Keys have only one zero.
            let floats = arrow::compute::cast(array, &self.to).map_err(unexpected)?;
            return typed_array(&self.to, floats.to_data().buffers()[0].clone(), array.len(), nulls);
        }
        array_of(&keys, &self.to, nulls)
    }

    fn format(&self, array: &ArrayRef, from: Keys) -> Result<ArrayRef> {
        let zone = if matches!(self.from.flat_type(), Some(DataType::Timestamp(_, Some(_)))) { "+00:00" } else { "" };
        let text: StringViewArray = if let Domain::Float(width) = from.domain {
            let doubles =
                widen(array, &DataType::Float64).ok_or_else(|| Error::internal("floats have another type"))?;
            doubles.as_primitive::<Float64Type>().iter().map(|value| Some(format_float(value?, width))).collect()
        } else {
            keys_of(array)
                .into_iter()
                .enumerate()
                .map(|(row, value)| array.is_valid(row).then(|| format_key(value, from.domain) + zone))
                .collect()
        };
        Ok(if self.to == DataType::Utf8View { Arc::new(text) } else { Arc::new(text.to_binary_view()) })
    }

    fn parse(&self, bytes: &BinaryViewArray, to: Keys) -> Result<ArrayRef> {
        let (mut keys, mut refused) = (vec![i256::ZERO; bytes.len()], Vec::new());
        for (row, value) in bytes.iter().enumerate().filter_map(|(row, value)| Some((row, value?))) {
            let parsed = str::from_utf8(value).ok().and_then(|text| parse_key(text, to.domain));
            match parsed.filter(|&key| to.contains(key)) {
                Some(key) => keys[row] = key,
                None if self.or_null => refused.push(row),
                None => return Err(self.refuse(&quoted(value), false)),
            }
        }
        array_of(&keys, &self.to, with_null_rows(bytes, &refused))
    }

    fn relabel(&self, bytes: BinaryViewArray) -> Result<ArrayRef> {
        let suits = |value: &&[u8]| match self.to {
            DataType::FixedSizeBinary(width) => value.len() == width as usize,
            _ => self.to != DataType::Utf8View || str::from_utf8(value).is_ok(),
        };
        let bytes = if self.or_null { bytes.iter().map(|value| value.filter(suits)).collect() } else { bytes };
        Ok(match self.to {
            DataType::Utf8View => Arc::new(search::to_text(&bytes).map_err(|row| {
                let message = format!(
                    "the value {} is not UTF-8. Read its bytes with {}, or make such values NULL with {}",
                    quoted(bytes.value(row)),
                    cast_option(&self.column, "binary"),
                    shell_option("try-cast", &self.column, "string")
                );
                Error::new(ErrorKind::Conversion, message).in_column(&self.column)
            })?),
            DataType::FixedSizeBinary(width) => match bytes.iter().flatten().find(|value| !suits(value)) {
                Some(value) => return Err(self.refuse(&quoted(value), false)),
                None => Arc::new(
                    FixedSizeBinaryArray::try_from_sparse_iter_with_size(bytes.iter(), width).map_err(unexpected)?,
                ),
            },
            _ => Arc::new(bytes),
        })
    }

    #[cold]
    fn refuse(&self, value: &str, in_range: bool) -> Error {
        let to = type_name(&self.to);
        let other = match (&self.to, self.from.flat_type()) {
            (DataType::Timestamp(TimeUnit::Nanosecond, zone), Some(from)) if from.is_temporal() => {
                type_name(&DataType::Timestamp(TimeUnit::Microsecond, zone.clone()))
            }
            (_, Some(from)) if !matches!(self.from, Kind::Wide { .. }) || in_range => type_name(&from),
            _ => "string".into(),
        };
        let (cause, rounding) = match in_range {
            true => {
                ("cannot be held exactly by", format!(", or allow rounding with {}", cast_option(&self.column, &to)))
            }
            false if self.explicit => (
                "does not fit",
                format!(", or make such values NULL with {}", shell_option("try-cast", &self.column, &to)),
            ),
            false => ("does not fit", String::new()),
        };
        let fix = format!("Choose another type, as with {}{rounding}", cast_option(&self.column, &other));
        Error::new(ErrorKind::Conversion, format!("the value {value} {cause} {to}. {fix}")).in_column(&self.column)
    }
}

/// The NULLs of `array`, and `rows` too.
fn with_null_rows(array: &dyn Array, rows: &[usize]) -> Option<NullBuffer> {
    if rows.is_empty() {
        return array.nulls().cloned();
    }
    let mut valid: Vec<bool> = (0..array.len()).map(|row| array.is_valid(row)).collect();
    rows.iter().for_each(|&row| valid[row] = false);
    Some(valid.into())
}

/// An explicit cast takes an integer for a count of the time type's unit, and the reverse.
fn counts_time(integer: Keys, time: Keys) -> bool {
    integer.is_integer() && matches!(time.domain, Domain::Temporal(..))
}

/// [`within`], from an array to its buffer.
fn mapped<F: ArrowNativeType, T: ArrowNativeType>(
    array: &dyn Array,
    low: F,
    high: F,
    map: impl Fn(F) -> T,
) -> Option<Buffer> {
    within(&raw_values::<F>(array), low, high, map).map(Buffer::from)
}
