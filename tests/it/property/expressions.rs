//! Random expressions, each with its value for every row, worked out naively.

use fastrand::Rng;
use jiff::civil::DateTime;
use jiff::tz::TimeZoneDatabase;
use jiff::{SignedDuration, Span, Timestamp};
use unionscan::arrow::datatypes::{DataType, TimeUnit, i256};

use super::filters::{Column, Condition};
use super::types::{converted, is_text};
use crate::support::value::{DAY, Float, SCALE, SECOND, Value, step, ten_to};

/// An expression as a column, whose name is its SQL.
pub struct Derived {
    pub column: Column,
    /// The rows in which it is refused, or for which the model has no answer.
    is_refused: Vec<bool>,
}

pub fn is_modelled(data_type: &DataType) -> bool {
    data_type.is_numeric() && *data_type != DataType::Float16 || is_text(data_type) || data_type.is_temporal()
}

impl Derived {
    fn of(column: &Column) -> Self {
        let values: Vec<_> = column.values.iter().map(|value| converted(value, &column.unified)).collect();
        let is_refused = values.iter().map(Option::is_none).collect();
        let values = values.into_iter().map(|value| value.unwrap_or(Value::Null)).collect();
        Self { column: Column { name: column.name, unified: column.unified.clone(), values }, is_refused }
    }

    /// Passes the rows that are not refused.
    pub fn guard(&self) -> Condition {
        let refused = (0..self.is_refused.len()).filter(|&row| self.is_refused[row]).map(|row| format!(", {row}"));
        let sql = format!("id NOT IN (-1{})", refused.collect::<String>());
        Condition { sql, rows: self.is_refused.iter().map(|is_refused| Some(!is_refused)).collect() }
    }

    /// `{}` in `sql` stands for this expression. `compute` gives `None` to refuse, and so does a result that `unified`
    /// cannot hold.
    fn with(self, sql: &str, unified: DataType, compute: impl Fn(usize, &Value) -> Option<Value>) -> Self {
        let fits = |value: &Value| match value {
            Value::Number(number) if unified == DataType::Int64 => {
                (*number / ten_to(SCALE)).to_i128().is_some_and(|own| i64::try_from(own).is_ok())
            }
            // The model leaves the last digits of the longest decimals alone.
            Value::Number(number) => number.wrapping_abs() < ten_to(SCALE + 27),
            _ => converted(value, &unified).is_some(),
        };
        let result = |(row, value)| compute(row, value).filter(|value| !self.is_refused[row] && fits(value));
        let results: Vec<_> = self.column.values.iter().enumerate().map(result).collect();
        let is_refused = results.iter().map(Option::is_none).collect();
        let values = results.into_iter().map(|value| value.unwrap_or(Value::Null)).collect();
        let name = format!("({})", sql.replace("{}", self.column.name)).leak();
        Self { column: Column { name, unified, values }, is_refused }
    }

    /// Like [`Derived::with`], and NULL gives NULL.
    fn strictly(self, sql: &str, unified: DataType, compute: impl Fn(&Value) -> Option<Value>) -> Self {
        self.with(sql, unified, |_, value| if *value == Value::Null { Some(Value::Null) } else { compute(value) })
    }

    fn exact(self, rng: &mut Rng) -> Self {
        let is_integer = self.column.unified.is_integer() && self.column.unified != DataType::UInt64;
        let result = if is_integer { DataType::Int64 } else { DataType::Decimal256(50, 12) };
        let (count, one) = (rng.choice([-3, 2, 7, 100, 1i64 << 40]).unwrap(), ten_to(SCALE));
        let (factor, constant) = (i256::from(count), i256::from(count) * one);
        let floor = |number: i256| number / one * one - if (number % one).is_negative() { one } else { i256::ZERO };
        let nearest = |number: i256| floor(number.wrapping_abs() + one / i256::from(2)) * number.signum();
        let (sql, compute): (_, &dyn Fn(i256) -> Option<i256>) = match rng.u8(..9) {
            0 => (format!("{{}} + {count}"), &|number| Some(number + constant)),
            1 => (format!("{count} - {{}}"), &|number| Some(constant - number)),
            2 => (format!("{{}} * {count}"), &|number| number.checked_mul(factor)),
            3 => (format!("{{}} % {count}"), &|number| Some(number % constant)),
            4 => ("abs({})".into(), &|number| Some(number.wrapping_abs())),
            5 => ("-{}".into(), &|number| Some(-number)),
            6 => ("floor({})".into(), &|number| Some(floor(number))),
            7 => ("round({})".into(), &|number| Some(nearest(number))),
            _ => {
                let narrow = |value: &Value| {
                    Some(Value::Number(nearest(number_of(value)))).filter(|own| {
                        own.steps(&DataType::Int64).to_i128().is_some_and(|own| i16::try_from(own).is_ok())
                    })
                };
                return match rng.bool() {
                    true => self.strictly("CAST({} AS SMALLINT)", DataType::Int64, narrow),
                    false => self.strictly("TRY_CAST({} AS SMALLINT)", DataType::Int64, |value| {
                        narrow(value).or(Some(Value::Null))
                    }),
                };
            }
        };
        let is_short = |number: &i256| number.wrapping_abs() < ten_to(SCALE + 27);
        self.strictly(&sql, result, |value| compute(Some(number_of(value)).filter(is_short)?).map(Value::Number))
    }

    fn float(self, rng: &mut Rng) -> Self {
        let (unified, constant) = (self.column.unified.clone(), rng.choice([-2.5, 0.0, 3.0, 1024.0]).unwrap());
        let (sql, compute): (_, &dyn Fn(f64) -> Option<f64>) = match rng.u8(..7) {
            0 => (format!("{{}} + {constant}"), &|float| Some(float + constant)),
            1 => (format!("{{}} * {constant}"), &|float| Some(float * constant)),
            2 => (format!("{constant} / {{}}"), &|float| (float != 0.0).then(|| constant / float)),
            3 => (format!("{{}} / {constant}"), &|float| (constant != 0.0).then(|| float / constant)),
            4 => ("abs({})".into(), &|float| Some(float.abs())),
            5 => ("ceil({})".into(), &|float| Some(float.ceil())),
            _ => ("round({})".into(), &|float| Some(float.round())),
        };
        let narrowed = |float: f64| if unified == DataType::Float32 { f64::from(float as f32) } else { float };
        self.strictly(&sql, unified.clone(), |value| {
            let Value::Float(Float(float)) = *value else { panic!("{value:?} is no float") };
            Some(compute(float).map_or(Value::Null, |float| Value::Float(Float(narrowed(float)))))
        })
    }

    fn text(self, rng: &mut Rng) -> Self {
        let count = rng.usize(1..4);
        let text_of = |value: &Value| String::from_utf8(value.bytes().unwrap().to_vec()).unwrap();
        let (sql, compute): (_, &dyn Fn(String) -> String) = match rng.u8(..6) {
            0 => (format!("left({{}}, {count})"), &|text| text.chars().take(count).collect()),
            1 => (format!("substr({{}}, {count}, 2)"), &|text| text.chars().skip(count - 1).take(2).collect()),
            2 => ("lower({})".into(), &|text| text.to_lowercase()),
            3 => ("'m' || {}".into(), &|text| format!("m{text}")),
            4 => ("trim({})".into(), &|text| text.trim().into()),
            _ => {
                return self.strictly("length({})", DataType::Int64, |value| {
                    Some(integer(text_of(value).chars().count() as i64))
                });
            }
        };
        self.strictly(&sql, DataType::Utf8View, |value| Some(Value::Bytes(compute(text_of(value)).into())))
    }

    fn instant(self, rng: &mut Rng) -> Self {
        let (unit, zone) = match &self.column.unified {
            DataType::Timestamp(unit, zone) => (*unit, zone.clone()),
            _ => (TimeUnit::Microsecond, None),
        };
        let own = DataType::Timestamp(unit, zone.clone());
        let shifted =
            DataType::Timestamp(if unit == TimeUnit::Nanosecond { unit } else { TimeUnit::Microsecond }, zone.clone());
        let (count, oslo) =
            (rng.choice([-13, -1, 1, 30]).unwrap(), TimeZoneDatabase::bundled().get("Europe/Oslo").unwrap());
        let part = |this: Self, name: &str, part: fn(DateTime) -> i64| {
            this.strictly(&format!("{name}({{}})"), DataType::Int64, |value| Some(integer(part(moment_of(value)))))
        };
        let moved = |this: Self, sql: &str, result, moved: &dyn Fn(DateTime) -> Option<DateTime>| {
            this.strictly(sql, result, |value| {
                Some(Value::Nanos(moved(moment_of(value))?.duration_since(EPOCH).as_nanos()))
            })
        };
        match rng.u8(..10) {
            0 => part(self, "year", |moment| moment.year().into()),
            1 => part(self, "month", |moment| moment.month().into()),
            2 => part(self, "dayofweek", |moment| moment.weekday().to_sunday_zero_offset().into()),
            3 => part(self, "hour", |moment| moment.hour().into()),
            4 => moved(self, "{}::DATE", DataType::Date32, &|moment| Some(moment.start_of_day())),
            5 => moved(self, "date_trunc('month', {})", own, &|moment| Some(moment.first_of_month().start_of_day())),
            6 => moved(self, &format!("{{}} + INTERVAL '{count} months'"), shifted, &|moment| {
                moment.checked_add(Span::new().months(count)).ok()
            }),
            7 => moved(self, &format!("{{}} - INTERVAL '{count} hours'"), shifted, &|moment| {
                moment.checked_sub(Span::new().hours(count)).ok()
            }),
            _ if zone.is_some() => {
                moved(self, "{} AT TIME ZONE 'Europe/Oslo'", DataType::Timestamp(unit, None), &|moment| {
                    Some(oslo.to_datetime(Timestamp::from_duration(moment.duration_since(EPOCH)).ok()?))
                })
            }
            _ => {
                moved(self, "{} AT TIME ZONE 'Europe/Oslo'", DataType::Timestamp(unit, Some("UTC".into())), &|moment| {
                    EPOCH.checked_add(oslo.to_ambiguous_timestamp(moment).later().ok()?.as_duration()).ok()
                })
            }
        }
    }

    /// With another expression of the same type.
    fn or_other(self, rng: &mut Rng, other: &Self) -> Self {
        let (name, unified) = (other.column.name, self.column.unified.clone());
        let of_other = |row: usize| (!other.is_refused[row]).then(|| other.column.values[row].clone());
        match rng.u8(..3) {
            0 => self.with(&format!("coalesce({{}}, {name})"), unified, |row, value| {
                if *value == Value::Null { of_other(row) } else { Some(value.clone()) }
            }),
            1 => self.with(
                &format!("CASE WHEN id % 3 = 0 THEN {{}} WHEN id > 20 THEN {name} END"),
                unified,
                |row, value| match row {
                    _ if row % 3 == 0 => Some(value.clone()),
                    21.. => of_other(row),
                    _ => Some(Value::Null),
                },
            ),
            _ => self.with(&format!("greatest({{}}, {name})"), unified, |row, value| {
                let other = of_other(row)?;
                Some(if *value == Value::Null || other.compare(value).is_some_and(|order| order.is_gt()) {
                    other
                } else {
                    value.clone()
                })
            }),
        }
    }
}

const EPOCH: DateTime = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0);

fn integer(value: i64) -> Value {
    Value::Number(i256::from(value) * step(&DataType::Int64))
}

fn number_of(value: &Value) -> i256 {
    if let Value::Number(number) = value { *number } else { panic!("{value:?} is no number") }
}

fn moment_of(value: &Value) -> DateTime {
    let Value::Nanos(nanos) = *value else { panic!("{value:?} is no time") };
    let of_day = SignedDuration::new((nanos.rem_euclid(DAY) / SECOND) as i64, nanos.rem_euclid(SECOND) as i32);
    EPOCH + Span::new().days(nanos.div_euclid(DAY) as i64) + of_day
}

/// So many functions, one inside the other, of one of two `columns` and perhaps of the other.
pub fn random(rng: &mut Rng, columns: &[Column], depth: usize) -> Derived {
    let first = rng.usize(..2);
    let other = Derived::of(&columns[1 - first]);
    (0..depth).fold(Derived::of(&columns[first]), |inner, _| match &inner.column.unified {
        unified if *unified == other.column.unified && rng.u8(..3) == 0 => inner.or_other(rng, &other),
        unified if unified.is_floating() => inner.float(rng),
        unified if unified.is_numeric() => inner.exact(rng),
        unified if is_text(unified) => inner.text(rng),
        _ => inner.instant(rng),
    })
}
