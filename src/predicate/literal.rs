//! Reading a literal as its column's type, and the set of values that a comparison with it passes.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::datatypes::{DataType, i256};

use super::condition::Test;
use super::members::{ByteList, KeyList, Members};
use super::set::RangeSet;
use crate::error::{Error, ErrorKind, Result};
use crate::filter::expr::Op;
use crate::filter::value::{Packed, Value, ValueList};
use crate::runtime::check_cancelled;
use crate::schema::interval::Interval;
use crate::schema::keys::{Clock, Converted, Domain, Keys, Width, beyond, key, real_of_float, real_of_integer};
use crate::schema::number::Number;
use crate::schema::text::{parse_boolean, parse_key, parse_non_finite, parse_temporal, parse_uuid};
use crate::schema::{Column, Shape, is_bytes};

/// The values of `column` for which `column op literal` holds, or `None` if the literal does not suit it.
pub(super) fn comparison(column: &Column, op: Op, literal: &Value) -> Option<Test> {
    let Shape::Flat(data_type) = &column.shape else { return None };
    if let Some(test) = column.compares_as.and_then(|domain| by_spelled_value(domain, op, literal)) {
        return Some(test);
    }
    let Some(keys) = Keys::of(data_type) else {
        return is_bytes(data_type).then(|| by_bytes(column, op, literal))?.map(Test::Bytes);
    };
    Some(Test::Keys(Keys::of_any_file(keys.domain), around_key(op, position(keys.domain, literal)?.1)))
}

/// The values of `column` that equal one of `list`. It fails with `unsuitable` for one that does not suit it.
pub(super) fn members(column: &Column, list: &ValueList, unsuitable: &dyn Fn(&Value) -> Error) -> Result<Members> {
    let values = list.values().filter(|value| *value != Value::Null).map(|value| check_cancelled().map(|()| value));
    let Some(Keys { domain: unified, .. }) = Keys::of(&column.data_type()) else {
        let is_as_stored = is_bytes(&column.data_type()) && !column.is_uuid() && !column.has_uuids;
        let packed = if is_as_stored && list.integers.is_empty() && list.digits.is_empty() && list.others.is_all_bytes()
        {
            list.others.clone()
        } else {
            let mut packed = Packed::default();
            for value in values {
                let value = value?;
                let Some(Test::Bytes(set)) = comparison(column, Op::Eq, &value) else { return Err(unsuitable(&value)) };
                set.points().into_iter().flatten().for_each(|point| packed.push_bytes(point));
            }
            Arc::new(packed)
        };
        let too_long =
            || Error::new(ErrorKind::LimitExceeded, "a list for IN has 4 GiB of text or more. Scan for parts of it");
        return ByteList::new(packed)?.map(Members::Bytes).ok_or_else(too_long);
    };
    let keys = Keys::of_any_file(unified);
    let are_keys = unified == Domain::Decimal { scale: 0 } && list.other_values().next().is_none();
    if are_keys && (list.integers.is_empty() || list.digits.is_empty()) {
        let integers = if list.digits.is_empty() { &list.integers } else { &list.digits };
        return Ok(Members::Keys(KeyList::of_sorted(keys, integers.clone())));
    }
    let mut outcome = Ok(());
    let positions =
        values.map(|value| value.and_then(|value| position(unified, &value).ok_or_else(|| unsuitable(&value))));
    let positions = positions.map_while(|position| position.map_err(|error| outcome = Err(error)).ok());
    let members = KeyList::new(keys, positions.filter(|(_, floor)| floor.exact).map(|(_, floor)| floor.key));
    outcome.map(|()| Members::Keys(members))
}

/// `None` where the literal is to be compared as text, or not at all.
fn by_spelled_value(domain: Domain, op: Op, literal: &Value) -> Option<Test> {
    let floor = match (domain, literal) {
        // Quotes ask for the spelling, which tells version 1.10 from 1.1. NaN and the infinities need them.
        (Domain::Decimal { .. } | Domain::Float(_), Value::Text(text)) if parse_non_finite(text).is_none() => {
            return None;
        }
        (Domain::Float(_), Value::Number(text) | Value::Text(text)) => {
            Converted { key: parse_key(text, domain)?, exact: true }
        }
        (Domain::Float(width), &Value::Double(value)) => Converted { key: key(width.key_of(value)), exact: true },
        _ => position(domain, literal)?.1,
    };
    let text = match literal {
        Value::Number(text) | Value::Text(text) | Value::Date(text) | Value::Time(text) | Value::Timestamp(text) => {
            text
        }
        Value::Boolean(value) => &value.to_string(),
        &Value::Double(value) => &value.to_string(),
        Value::Null | Value::Bytes(_) | Value::Interval(_) | Value::List(_) => return None,
    };
    Some(Test::Spelled { domain, by_value: around_key(op, floor), by_text: around_text(op, text.as_bytes()) })
}

fn by_bytes(column: &Column, op: Op, literal: &Value) -> Option<RangeSet<Vec<u8>>> {
    let around_bytes = |bytes: &[u8]| around_text(op, bytes);
    let as_typed = around_bytes(bytes_of(literal)?);
    let Value::Text(text) = literal else { return Some(as_typed) };
    if column.is_uuid() {
        return parse_uuid(text).map(|uuid| around_bytes(&uuid));
    }
    let Some(uuid) = column.has_uuids.then(|| parse_uuid(text)).flatten() else { return Some(as_typed) };
    if column.shape != Shape::Flat(DataType::BinaryView) {
        return Some(around_bytes(&uuid));
    }
    // Other files of the column may hold the spelling, which does not sort among the bytes.
    matches!(op, Op::Eq | Op::NotEq).then(|| RangeSet::combine(op == Op::NotEq, [&around_bytes(&uuid), &as_typed]))
}

fn bytes_of(literal: &Value) -> Option<&[u8]> {
    match literal {
        Value::Text(text) => Some(text.as_bytes()),
        Value::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

/// `reached` is the least value not below the literal, and `passed` the least above it.
fn around<T: Ord + Clone>(op: Op, reached: T, passed: T) -> RangeSet<T> {
    match op {
        Op::Eq | Op::NotEq => RangeSet::from_flips(op == Op::NotEq, [reached, passed]),
        Op::Lt | Op::GtEq => RangeSet::from_flips(op == Op::Lt, [reached]),
        Op::LtEq | Op::Gt => RangeSet::from_flips(op == Op::LtEq, [passed]),
    }
}

pub(super) fn around_text(op: Op, bytes: &[u8]) -> RangeSet<Vec<u8>> {
    around(op, bytes.to_vec(), [bytes, &[0]].concat()).without_empty_flip()
}

pub(super) fn around_key(op: Op, floor: Converted) -> RangeSet<i256> {
    let start = floor.key.clamp(-beyond(), beyond());
    around(op, start + key(!floor.exact), start + i256::ONE)
}

/// A domain that holds every file's exact values, and the greatest key in it that is not above the literal.
fn position(unified: Domain, literal: &Value) -> Option<(Domain, Converted)> {
    let exactly = |key| Converted { key, exact: true };
    Some(match (unified, literal) {
        (Domain::Boolean, Value::Boolean(value)) => (unified, exactly(key(*value))),
        (Domain::Boolean, Value::Text(text)) => (unified, exactly(key(parse_boolean(text.trim())?))),
        (Domain::Decimal { scale }, Value::Number(text) | Value::Text(text)) => {
            (unified, Number::parse(text.trim())?.floor(scale))
        }
        (Domain::Float(_), &Value::Double(value)) => (Domain::Real, exactly(real_of_float(value))),
        (Domain::Decimal { .. }, &Value::Double(value)) if value.is_finite() => {
            position(unified, &Value::of_float(value))?
        }
        (Domain::Decimal { .. }, &Value::Double(value)) => {
            (unified, exactly(if value < 0.0 { -beyond() } else { beyond() }))
        }
        (Domain::Temporal(Clock::Duration, _), Value::Interval(text)) => {
            (Domain::Temporal(Clock::Duration, 1), exactly(key(Interval::parse(text)?.total_nanos())))
        }
        (Domain::Float(width), Value::Number(text) | Value::Text(text)) => match parse_non_finite(text.trim()) {
            Some(value) => (Domain::Real, exactly(real_of_float(value))),
            None => (
                Domain::Real,
                real(
                    &Number::parse(text.trim())?,
                    width,
                    matches!(literal, Value::Text(_)) || text.contains(['.', 'e', 'E']),
                ),
            ),
        },
        (Domain::Temporal(clock @ Clock::Instant, unit), Value::Date(text) | Value::Timestamp(text))
        | (Domain::Temporal(clock @ Clock::TimeOfDay, unit), Value::Time(text))
        | (Domain::Temporal(clock, unit), Value::Text(text)) => {
            if matches!(literal, Value::Date(_)) && text.contains(':') {
                return None;
            }
            (Domain::Temporal(clock, 1), parse_temporal(text, clock, unit)?)
        }
        _ => return None,
    })
}

fn real(number: &Number, width: Width, rounds: bool) -> Converted {
    if rounds && number.nearest(width).is_finite() {
        return Converted { key: real_of_float(number.nearest(width)), exact: true };
    }
    let whole = number.floor(0);
    if whole.key.wrapping_abs() <= key(u64::MAX) {
        return Converted { key: real_of_integer(whole.key.as_i128()), exact: whole.exact };
    }
    // No integer column reaches this far, so it only matters which two floats the number lies between.
    let nearest = number.nearest(Width::Double).clamp(f64::MIN, f64::MAX);
    let order = number.cmp_whole(nearest);
    Converted { key: real_of_float(if order.is_lt() { nearest.next_down() } else { nearest }), exact: order.is_eq() }
}

/// `None` if the two cannot be compared.
pub(super) fn compare_literals(left: &Value, right: &Value) -> Option<Ordering> {
    let typed = |value: &Value| match value {
        Value::Boolean(_) => Some(Domain::Boolean),
        Value::Date(_) | Value::Timestamp(_) => Some(Domain::Temporal(Clock::Instant, 1)),
        Value::Time(_) => Some(Domain::Temporal(Clock::TimeOfDay, 1)),
        Value::Interval(_) => Some(Domain::Temporal(Clock::Duration, 1)),
        Value::Double(_) => Some(Domain::Float(Width::Double)),
        _ => None,
    };
    match (left, right) {
        (Value::Number(a), Value::Number(b) | Value::Text(b)) | (Value::Text(a), Value::Number(b)) => {
            Some(Number::parse(a.trim())?.compare(&Number::parse(b.trim())?))
        }
        _ => match typed(left).or(typed(right)) {
            Some(domain) => {
                let rank = |value| position(domain, value).map(|(_, floor)| (floor.key, !floor.exact));
                Some(rank(left)?.cmp(&rank(right)?))
            }
            None => Some(bytes_of(left)?.cmp(bytes_of(right)?)),
        },
    }
}
