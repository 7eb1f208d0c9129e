//! What is known of an argument before any row is read, and the types that it can be taken for.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, TimeUnit};

use super::constants::{MONTHS, type_spelled};
use crate::schema::keys::{Domain, Keys, keys_of};
use crate::schema::{decimal, small_integers, unify_flat};

pub(crate) const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

#[derive(Clone)]
pub(crate) struct Given {
    pub data_type: DataType,
    constant: Option<ArrayRef>,
    /// For a quoted literal or a partition's string, the type of the value that it spells.
    spelled: Option<DataType>,
}

impl Given {
    pub fn column(data_type: DataType, spelled: Option<DataType>) -> Self {
        Self { data_type, constant: None, spelled }
    }

    pub fn constant(value: &ArrayRef) -> Self {
        let given = Self { data_type: value.data_type().clone(), constant: Some(value.clone()), spelled: None };
        Self { spelled: given.text_constant().and_then(type_spelled), ..given }
    }

    pub fn is_null(&self) -> bool {
        self.data_type.is_null() || self.constant.as_ref().is_some_and(|value| value.is_null(0))
    }

    pub fn value(&self) -> Option<&ArrayRef> {
        self.constant.as_ref().filter(|_| !self.is_null())
    }

    pub fn text_constant(&self) -> Option<&str> {
        Some(self.value()?.as_string_view_opt()?.value(0))
    }

    pub fn integer_constant(&self) -> Option<i64> {
        Some(small_integers(self.value().filter(|value| value.data_type().is_integer())?)?[0])
    }

    /// Its type where no text is wanted.
    pub fn meant(&self) -> &DataType {
        self.spelled.as_ref().unwrap_or(&self.data_type)
    }

    /// Its type if that `suits`, and `default` if it is an untyped NULL.
    fn such_that(&self, suits: impl Fn(&DataType) -> bool, default: DataType) -> Option<DataType> {
        if self.data_type.is_null() { Some(default) } else { Some(self.meant().clone()).filter(suits) }
    }

    pub fn text(&self) -> Option<DataType> {
        matches!(self.data_type, DataType::Utf8View | DataType::Null).then_some(DataType::Utf8View)
    }

    pub fn integer(&self) -> Option<DataType> {
        let is_whole = |own: &DataType| Keys::of(own).is_some_and(|keys| keys.domain == Domain::Decimal { scale: 0 });
        self.such_that(is_whole, DataType::Int64).map(|_| DataType::Int64)
    }

    /// One of the types that arithmetic is done in: `int64`, a decimal, `float32` or `float64`.
    pub fn number(&self) -> Option<DataType> {
        Some(match self.such_that(DataType::is_numeric, DataType::Int64)? {
            DataType::UInt64 => DataType::Decimal128(20, 0),
            DataType::Float16 => DataType::Float32,
            integer if integer.is_integer() => DataType::Int64,
            DataType::Decimal128(_, ..0) | DataType::Decimal256(_, ..0) => return None,
            other => other,
        })
    }

    /// A date or a timestamp.
    pub fn instant(&self) -> Option<DataType> {
        let is_instant = |own: &DataType| matches!(own, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..));
        self.such_that(is_instant, TIMESTAMP).map(|own| if own == DataType::Date64 { DataType::Date32 } else { own })
    }

    /// A date stands for its midnight.
    pub fn timestamp(&self) -> Option<DataType> {
        self.instant().map(|own| if own == DataType::Date32 { TIMESTAMP } else { own })
    }

    pub fn is_interval(&self) -> bool {
        matches!(self.data_type, DataType::Duration(_)) || self.data_type == MONTHS
    }

    /// The digits that an integer or a decimal may have before its point, and those after it.
    pub fn digits(&self) -> Option<(i64, i64)> {
        let keys = Keys::of(if self.data_type.is_null() { &DataType::Int8 } else { self.meant() })?;
        let Domain::Decimal { scale } = keys.domain else { return None };
        let greatest = self.value().filter(|_| self.spelled.is_none()).map_or(keys.max, |value| keys_of(value)[0]);
        Some(((greatest.wrapping_abs().to_string().len() as i64 - i64::from(scale)).max(0), scale.into()))
    }

    /// Whether it is a literal that takes the type of the columns beside it.
    fn yields_to(&self, other: &DataType) -> bool {
        let Some(value) = self.value() else { return false };
        match (value.data_type(), Keys::of(other)) {
            (DataType::Utf8View, _) => !other.is_nested(),
            (own, _) if other.is_floating() => own.is_integer() || own.is_decimal(),
            (DataType::Int64, Some(keys @ Keys { domain: Domain::Decimal { .. }, .. })) => {
                keys.contains(Domain::Decimal { scale: 0 }.convert(keys_of(value)[0], keys.domain).key)
            }
            _ => false,
        }
    }
}

/// The type of a value that may be any one of these, as in `coalesce`. `None` if they have none in common.
pub(crate) fn common_type(values: &[Given]) -> Option<DataType> {
    let typed: Vec<_> = values.iter().filter(|value| !value.data_type.is_null()).collect();
    if typed.iter().all(|value| value.data_type == typed[0].data_type) {
        return Some(typed.first().map_or(DataType::Null, |value| value.data_type.clone()));
    }
    let of_columns = unified(typed.iter().copied().filter(|value| value.value().is_none()));
    unified(typed.into_iter().filter(|value| of_columns.as_ref().is_none_or(|own| !value.yields_to(own))))
}

fn unified<'a>(values: impl Iterator<Item = &'a Given>) -> Option<DataType> {
    let values: Vec<_> = values.collect();
    let types: Vec<_> = values.iter().map(|value| value.meant().clone()).collect();
    if types.is_empty() {
        None
    } else if types.iter().all(DataType::is_numeric) && types.iter().any(DataType::is_floating) {
        unify_flat(&types).or(Some(DataType::Float64))
    } else if types.iter().any(DataType::is_decimal) {
        let digits = values.iter().map(|value| value.digits()).collect::<Option<Vec<_>>>()?;
        let (whole, scale) = digits.into_iter().reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))?;
        decimal((whole + scale).max(1), scale)
    } else {
        unify_flat(&types)
    }
}
