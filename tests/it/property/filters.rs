//! Random filters, each with its answer for every row, worked out naively.

use std::cmp::Ordering;

use fastrand::Rng;
use unionscan::arrow::datatypes::DataType;
use unionscan::arrow::temporal_conversions::timestamp_s_to_datetime;

use super::types::{is_text, random_value, rounded};
use crate::support::value::{DAY, Float, SECOND, Value, number_text};

/// A column that filters can name, with its exact values in all files.
pub struct Column {
    pub name: &'static str,
    pub unified: DataType,
    pub values: Vec<Value>,
}

/// `None` is UNKNOWN.
pub struct Condition {
    pub sql: String,
    pub rows: Vec<Option<bool>>,
}

type Operator = (&'static str, fn(Ordering) -> bool);

const OPERATORS: [Operator; 8] = [
    ("=", Ordering::is_eq),
    (">=", Ordering::is_ge),
    ("<=", Ordering::is_le),
    ("==", Ordering::is_eq),
    ("!=", Ordering::is_ne),
    ("<>", Ordering::is_ne),
    ("<", Ordering::is_lt),
    (">", Ordering::is_gt),
];

impl Condition {
    fn map(self, sql: String, map: impl Fn(Option<bool>) -> Option<bool>) -> Self {
        Self { sql, rows: self.rows.into_iter().map(map).collect() }
    }

    /// AND is decided by a FALSE, and OR by a TRUE.
    pub fn join(self, deciding: bool, other: Self) -> Self {
        let join = |(a, b): (Option<bool>, Option<bool>)| {
            if [a, b].contains(&Some(deciding)) { Some(deciding) } else { a.and(b) }
        };
        let sql = format!("({} {} {})", self.sql, if deciding { "OR" } else { "AND" }, other.sql);
        Self { sql, rows: self.rows.into_iter().zip(other.rows).map(join).collect() }
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// A number that is not written as an integer rounds to the float column that it meets, unless that overflows.
fn against(value: &Value, column: &DataType) -> Value {
    match value {
        Value::Number(number) if column.is_floating() && rounded(&number_text(*number), column).is_finite() => {
            Value::Float(Float(rounded(&number_text(*number), column)))
        }
        _ => value.clone(),
    }
}

fn temporal_literal(rng: &mut Rng, nanos: i128, column: &DataType) -> String {
    let clock = |nanos: i128| {
        let time = timestamp_s_to_datetime(nanos.div_euclid(SECOND) as i64).unwrap();
        (time.date(), format!("{}.{:09}", time.time(), nanos.rem_euclid(SECOND)))
    };
    let ((date, time), (east_date, east_time)) = (clock(nanos), clock(nanos + 9000 * SECOND));
    match (column, rng.u8(..3)) {
        (DataType::Duration(_), _) => format!("'{nanos}ns'"),
        (DataType::Time32(_) | DataType::Time64(_), style) => {
            format!("{}'{time}'", if style == 0 { "TIME " } else { "" })
        }
        (_, style) if nanos % DAY == 0 => format!("{}'{date}'", if style == 0 { "DATE " } else { "" }),
        (_, 0) => format!("TIMESTAMP '{date} {time}'"),
        (_, 1) => format!("'{east_date}T{east_time}+02:30'"),
        _ => format!("'{date} {time}'"),
    }
}

/// A literal as SQL, and the value that it is compared as. Most are values of the column, or near one.
fn literal(rng: &mut Rng, column: &Column, family: &[DataType]) -> (String, Value) {
    let (unified, trend) = (&column.unified, rng.i64(-30..30));
    let value = match rng.choice(&column.values) {
        Some(value) if rng.u8(..3) > 0 && (*value != Value::Null || rng.u8(..4) == 0) => value.clone(),
        _ => {
            let source = &family[rng.usize(..family.len())];
            random_value(
                rng,
                if source.is_floating() && !unified.is_floating() { unified } else { source },
                trend,
                true,
            )
        }
    };
    match &value {
        Value::Null | Value::Parts(_) => ("NULL".into(), Value::Null),
        Value::Boolean(boolean) => (if rng.bool() { boolean.to_string() } else { format!("'{boolean}'") }, value),
        Value::Number(number) => match (number_text(*number), rng.u8(..6)) {
            (text, 0) => (quoted(&text), against(&value, unified)),
            (text, 1) => (format!("{text}e0"), against(&value, unified)),
            (text, _) if text.contains('.') => (text, against(&value, unified)),
            (text, _) => (text, value),
        },
        Value::Float(Float(float)) if !float.is_finite() => (quoted(&float.to_string()), value),
        Value::Float(Float(float)) => {
            let (text, nearest) = (format!("{float:e}"), rounded(&format!("{float:e}"), unified));
            (text, if nearest.is_finite() { Value::Float(Float(nearest)) } else { value })
        }
        Value::Bytes(bytes) => match str::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') && rng.u8(..5) > 0 => (quoted(text), value),
            _ => (format!("X'{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()), value),
        },
        Value::Nanos(nanos) => (temporal_literal(rng, *nanos, unified), value),
    }
}

/// `None` stands for `%`, and `Some(None)` for `_`.
fn is_like(text: &[char], pattern: &[Option<Option<char>>]) -> bool {
    match pattern {
        [] => text.is_empty(),
        [None, rest @ ..] => (0..=text.len()).any(|skipped| is_like(&text[skipped..], rest)),
        [Some(wanted), rest @ ..] => {
            text.first().is_some_and(|&own| wanted.is_none_or(|wanted| wanted == own)) && is_like(&text[1..], rest)
        }
    }
}

fn like(rng: &mut Rng, column: &Column, not: &str) -> Condition {
    let text_of = |value: &Value| value.bytes().map(|bytes| String::from_utf8(bytes.to_vec()).unwrap());
    let sample = rng.choice(&column.values).and_then(text_of).unwrap_or("ab".into());
    let (ignores_case, kept) = (rng.u8(..3) == 0, rng.usize(1..6));
    let fold = |text: &str| if ignores_case { text.to_lowercase() } else { text.into() };
    let mut pattern: Vec<_> =
        sample.chars().take(kept).map(|own| (rng.u8(..6) > 0).then(|| (rng.u8(..6) > 0).then_some(own))).collect();
    pattern.extend((rng.u8(..3) > 0).then_some(None));
    let spell = |token: &Option<Option<char>>| match token {
        Some(Some(special @ ('%' | '_'))) => format!("!{special}"),
        _ => token.map_or('%', |own| own.unwrap_or('_')).into(),
    };
    let spelled: String = pattern.iter().map(spell).collect();
    let escape = if spelled.contains('!') { " ESCAPE '!'" } else { "" };
    pattern.iter_mut().flatten().flatten().for_each(|own| *own = fold(&own.to_string()).chars().next().unwrap());
    let matches = |value| Some(is_like(&fold(&text_of(value)?).chars().collect::<Vec<_>>(), &pattern));
    let keyword = if ignores_case { "ILIKE" } else { "LIKE" };
    let sql = format!("{} {not}{keyword} {}{escape}", column.name, quoted(&spelled));
    Condition { sql, rows: column.values.iter().map(matches).collect() }
}

pub struct Generator<'a> {
    pub rng: &'a mut Rng,
    /// All of one family.
    pub columns: &'a [Column],
    pub family: &'a [DataType],
    pub compares_columns: bool,
}

impl Generator<'_> {
    pub fn condition(&mut self, depth: usize) -> Condition {
        if depth == 0 {
            return self.simple();
        }
        let inner = self.condition(depth - 1);
        match self.rng.u8(..8) {
            0 | 1 => {
                let sql = format!("NOT ({})", inner.sql);
                inner.map(sql, |row| row.map(|row| !row))
            }
            2 => {
                let (negated, wanted) = (self.rng.bool(), self.rng.bool());
                let sql = format!("({}) IS {}{wanted}", inner.sql, if negated { "NOT " } else { "" });
                inner.map(sql, |row| Some((row == Some(wanted)) != negated))
            }
            kind => inner.join(kind > 5, self.condition(depth - 1)),
        }
    }

    /// So many terms joined by OR if `any`, else by AND. Each decides few rows, so that the whole decides some and not all.
    pub fn chain(&mut self, terms: usize, any: bool) -> Condition {
        let term = |_| {
            let [column, other] = [(); 2].map(|()| self.rng.choice(self.columns).unwrap());
            let [first, second] = [column, other].map(|column| {
                let operator = OPERATORS[if any { 0 } else { 4 }];
                let condition = self.with_literal(column, operator);
                Condition { sql: format!("{} {} {}", column.name, operator.0, condition.sql), ..condition }
            });
            let last = match self.rng.u8(..200) {
                0 if terms > 70 => self.chain(70, !any),
                1..40 => self.simple(),
                _ => second,
            };
            first.join(!any, last)
        };
        let terms: Vec<_> = (0..terms).map(term).collect();
        let sql =
            terms.iter().map(|term| term.sql.as_str()).collect::<Vec<_>>().join(if any { " OR " } else { " AND " });
        let joined = terms.into_iter().reduce(|a, b| Condition { sql: String::new(), ..a.join(any, b) });
        Condition { sql: format!("({sql})"), ..joined.unwrap() }
    }

    /// The column against a literal, which is the condition's whole text.
    fn with_literal(&mut self, column: &Column, (_, holds): Operator) -> Condition {
        let (sql, literal) = literal(self.rng, column, self.family);
        Condition { sql, rows: column.values.iter().map(|value| value.compare(&literal).map(holds)).collect() }
    }

    fn simple(&mut self) -> Condition {
        let [column, other] = [(); 2].map(|()| self.rng.choice(self.columns).unwrap());
        let (name, operator, negated) = (column.name, self.rng.choice(OPERATORS).unwrap(), self.rng.u8(..3) == 0);
        let (not, (symbol, holds)) = (if negated { "NOT " } else { "" }, operator);
        let of_values = |sql, test: &dyn Fn(&Value) -> Option<bool>| Condition {
            sql,
            rows: column.values.iter().map(test).collect(),
        };
        let positive = match self.rng.u8(..12) {
            0 => of_values(format!("{name} IS {not}NULL"), &|value| Some(*value == Value::Null)),
            1 => {
                let (low, high) = (self.with_literal(column, OPERATORS[1]), self.with_literal(column, OPERATORS[2]));
                Condition { sql: format!("{name} {not}BETWEEN {} AND {}", low.sql, high.sql), ..low.join(false, high) }
            }
            2 | 3 => {
                let len = self.rng.choice([1, 2, 5, 12]).unwrap();
                let items: Vec<_> = (0..len).map(|_| self.with_literal(column, OPERATORS[0])).collect();
                let list = items.iter().map(|item| item.sql.as_str()).collect::<Vec<_>>().join(", ");
                Condition {
                    sql: format!("{name} {not}IN ({list})"),
                    ..items.into_iter().reduce(|a, b| a.join(true, b)).unwrap()
                }
            }
            4 => {
                let (sql, literal) = literal(self.rng, column, self.family);
                let differs = |value: &Value| Some(value.compare(&literal).map_or(*value != literal, Ordering::is_ne));
                of_values(format!("{name} IS {not}DISTINCT FROM {sql}"), &differs)
            }
            5..=7 if is_text(&column.unified) => like(self.rng, column, not),
            5..=7 if column.unified == DataType::Boolean => {
                of_values(format!("{not}{name}"), &|value| value.compare(&Value::Boolean(true)).map(Ordering::is_eq))
            }
            8 | 9 if self.compares_columns => {
                let side = |value: &Value, own: &Column, other: &Column| {
                    if own.unified.is_decimal() { against(value, &other.unified) } else { value.clone() }
                };
                let compare = |(a, b)| side(a, column, other).compare(&side(b, other, column)).map(holds);
                let rows = column.values.iter().zip(&other.values).map(compare).collect();
                return Condition { sql: format!("{name} {symbol} {}", other.name), rows };
            }
            10 => {
                let (sql, literal) = literal(self.rng, column, self.family);
                return of_values(format!("{sql} {symbol} {name}"), &|value| literal.compare(value).map(holds));
            }
            _ => {
                let condition = self.with_literal(column, operator);
                return Condition { sql: format!("{name} {symbol} {}", condition.sql), ..condition };
            }
        };
        Condition { rows: positive.rows.iter().map(|row| row.map(|row| row != negated)).collect(), ..positive }
    }
}
