//! DataFusion's values as unionscan's: columns, struct fields, and what both work out in the same way.
//!
//! None may refuse a value unless its row is in doubt: DataFusion may have kept that row from it, by a `CASE` or another filter.

use std::any::{Any, TypeId};
use std::collections::HashSet;
use std::sync::LazyLock;

use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Fields};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::functions::all_default_functions;
use datafusion::logical_expr::expr::ScalarFunction;
use datafusion::logical_expr::{BinaryExpr, Case, Expr, ExprSchemable, Operator, ScalarUDF};
use unionscan::{Expression, Filter, Literal, call, col, lit};

use crate::literal::literal;

/// Deeper expressions stay with DataFusion, so that a translation is within unionscan's default limit.
pub(crate) const MAX_DEPTH: usize = 48;

/// The table's columns, as both sides need to know them.
#[derive(Debug)]
pub(crate) struct Columns {
    pub schema: DFSchema,
    pub partition_keys: Vec<String>,
}

/// A value, perhaps under a cast that keeps its order.
pub(crate) struct Operand {
    pub value: Expression,
    /// Its type before that cast, and after it.
    pub stored: DataType,
    pub compared: DataType,
    /// The rows for which DataFusion may have another value, such as a sum that has wrapped around.
    pub doubts: Vec<Filter>,
    is_partition_key: bool,
}

impl Columns {
    /// The name that unionscan has for a column or a struct's field, and its type.
    pub fn path(&self, expr: &Expr) -> Option<(String, DataType)> {
        let (above, siblings, name): (_, Fields, _) = match expr {
            Expr::Column(column) => (String::new(), self.schema.fields().clone(), column.name()),
            Expr::ScalarFunction(ScalarFunction { func, args }) if built_in(func) == Some("get_field") => {
                let (last, rest) = args.split_last()?;
                let parent = match rest {
                    [only] => self.path(only),
                    _ => self.path(&func.call(rest.to_vec())),
                };
                // The fields of a variant are those of its whole value here, and as its files store them there.
                let parent = parent.filter(|(_, data_type)| unionscan::type_name(data_type) != "variant");
                let (above, DataType::Struct(fields)) = parent? else { return None };
                let name = text(last)?;
                // It would first be taken for a column whose own name has the dots.
                let start = format!("{}.", above.split('.').next()?).to_lowercase();
                let has_dots = |fields: &Fields| fields.iter().any(|field| field.name().contains('.'));
                let is_hidden =
                    self.schema.fields().iter().any(|field| field.name().to_lowercase().starts_with(&start));
                if is_hidden || has_dots(&fields) {
                    return None;
                }
                (format!("{above}."), fields, name)
            }
            _ => return None,
        };
        siblings.find(name).map(|(_, field)| (above + name, field.data_type().clone()))
    }

    pub fn operand(&self, expr: &Expr, depth: usize) -> Option<Operand> {
        if let Some((name, stored)) = self.path(expr) {
            let is_partition_key = self.partition_keys.contains(&name);
            let value = col(name).into();
            return Some(Operand { value, compared: stored.clone(), stored, doubts: Vec::new(), is_partition_key });
        }
        let (depth, mut doubts) = (Some(depth + 1).filter(|&depth| depth <= MAX_DEPTH)?, Vec::new());
        let result = expr.get_type(&self.schema).ok()?;
        let value = match expr {
            Expr::Cast(cast) => {
                let inner = self.operand(&cast.expr, depth)?;
                if keeps_order(&inner.compared, &result) && keeps_order(&inner.stored, &result) {
                    return Some(Operand { compared: result, ..inner });
                }
                (result == DataType::Date32).then_some(())?;
                inner.moment(&mut doubts)?.cast(DataType::Date32)
            }
            Expr::BinaryExpr(sum) => self.arithmetic(sum, &result, depth, &mut doubts)?,
            Expr::ScalarFunction(function) => self.function(function, depth, &mut doubts)?,
            // This is what DataFusion makes of `coalesce`.
            Expr::Case(Case { expr: None, when_then_expr, else_expr: Some(otherwise) }) => {
                let [(when, then)] = &when_then_expr[..] else { return None };
                matches!(&**when, Expr::IsNotNull(tested) if tested == then).then_some(())?;
                call("coalesce", [self.value(then, depth, &mut doubts)?, self.value(otherwise, depth, &mut doubts)?])
            }
            _ => return None,
        };
        Some(Operand { value, compared: result.clone(), stored: result, doubts, is_partition_key: false })
    }

    /// An operand or a literal, after any cast.
    fn value(&self, expr: &Expr, depth: usize, doubts: &mut Vec<Filter>) -> Option<Expression> {
        match expr.as_literal() {
            Some(value) => literal(value).map(lit),
            None => {
                // A finer unit may not hold every value.
                let keeps_unit = |own: &Operand| !own.compared.is_temporal() || own.stored == own.compared;
                Some(self.operand(expr, depth).filter(keeps_unit)?.into_value(doubts))
            }
        }
    }

    fn arithmetic(
        &self,
        sum: &BinaryExpr,
        result: &DataType,
        depth: usize,
        doubts: &mut Vec<Filter>,
    ) -> Option<Expression> {
        let (left, right) = (self.value(&sum.left, depth, doubts)?, self.value(&sum.right, depth, doubts)?);
        let types = [sum.left.get_type(&self.schema).ok()?, sum.right.get_type(&self.schema).ok()?];
        match result {
            // Beyond that it rounds.
            DataType::Decimal128(precision, _) if *precision < DECIMAL128_MAX_PRECISION => {}
            _ if types.iter().any(|own| own != result) => return None,
            DataType::Float64 => {}
            _ if result.is_signed_integer() => {
                let safe = safe_magnitude(sum, result)?;
                let sides = [(&sum.left, &left), (&sum.right, &right)].into_iter();
                let varying = sides.filter(|(side, _)| side.as_literal().is_none());
                doubts.extend(varying.map(|(_, value)| !value.between(-safe, safe)));
            }
            _ => return None,
        }
        match sum.op {
            Operator::Plus => Some(left + right),
            Operator::Minus => Some(left - right),
            Operator::Multiply => Some(left * right),
            _ => None,
        }
    }

    fn function(&self, function: &ScalarFunction, depth: usize, doubts: &mut Vec<Filter>) -> Option<Expression> {
        const PARTS: [&str; 8] = ["year", "quarter", "month", "day", "hour", "minute", "dow", "doy"];
        const STEPS: [&str; 8] = ["year", "quarter", "month", "week", "day", "hour", "minute", "second"];
        let (name, last) = (built_in(&function.func)?, self.operand(function.args.last()?, depth)?);
        let unit = text(&function.args[0]).map(str::to_lowercase).unwrap_or_default();
        Some(match (name, function.args.len()) {
            ("lower" | "upper", 1) if last.stored.is_string() => {
                let value = last.into_value(doubts);
                // The two differ on some letters, such as the Turkish i.
                doubts.push(call("regexp_matches", [value.clone(), lit(r"[^\x00-\x7F]")]).into());
                call(name, [value])
            }
            ("character_length", 1) if last.stored.is_string() => call("length", [last.into_value(doubts)]),
            ("abs", 1) if last.stored.is_numeric() => {
                let (may_overflow, value) = (last.stored == DataType::Int64, last.into_value(doubts));
                doubts.extend(may_overflow.then(|| value.eq(i64::MIN)));
                call(name, [value])
            }
            ("floor" | "ceil", 1) if last.compared.is_floating() => call(name, [last.into_value(doubts)]),
            ("date_part", 2) if PARTS.contains(&&*unit) => call(name, [lit(unit), last.moment(doubts)?]),
            ("date_trunc", 2) if STEPS.contains(&&*unit) && last.compared != DataType::Date32 => {
                call(name, [lit(unit), last.moment(doubts)?])
            }
            _ => return None,
        })
    }
}

impl Operand {
    /// For any use but a comparison with a literal.
    pub fn into_value(self, doubts: &mut Vec<Filter>) -> Expression {
        doubts.extend(self.doubts);
        match self.compared {
            DataType::Float64 if self.stored != DataType::Float64 => self.value.cast(DataType::Float64),
            DataType::Decimal128(..) if self.stored.is_integer() => self.value.cast(self.compared),
            // It would otherwise stand for the value that it spells.
            _ if self.is_partition_key && self.stored.is_string() => self.value.concat(""),
            _ => self.value,
        }
    }

    /// Only without a zone or in UTC, as DataFusion may know other rules of zones. Its calendar ends sooner than ours.
    fn moment(self, doubts: &mut Vec<Filter>) -> Option<Expression> {
        let is_in_utc = |data_type: &DataType| match data_type {
            DataType::Timestamp(_, zone) => matches!(zone.as_deref(), None | Some("UTC" | "+00:00")),
            other => *other == DataType::Date32,
        };
        let value = (is_in_utc(&self.stored) && is_in_utc(&self.compared)).then(|| self.into_value(doubts))?;
        doubts.push(!value.between(Literal::date("0001-01-01"), Literal::date("9999-12-31")));
        Some(value)
    }

    /// `expr` as a literal that compares with the stored values as it does with the cast ones.
    pub fn literal(&self, expr: &Expr) -> Option<Literal> {
        const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        let value = expr.as_literal()?;
        let suits = match (value, &self.stored) {
            _ if value.data_type() != self.compared => self.compared.is_string() && value.data_type().is_string(),
            // unionscan would round it to the column's width.
            (ScalarValue::Float64(Some(number)), DataType::Float32) => f64::from(*number as f32) == *number,
            // DataFusion would round the column's values onto it.
            (ScalarValue::Float64(Some(number)), stored) if stored.is_integer() => number.abs() < EXACT_INTEGERS,
            _ => true,
        };
        let literal = match value.try_as_str().flatten() {
            // unionscan may compare a key with text by the values that they spell, but never with bytes.
            Some(text) if self.is_partition_key => Some(text.as_bytes().into()),
            _ => literal(value),
        };
        literal.filter(|_| suits)
    }
}

/// The name of one of DataFusion's own functions. A session may have put another in its place.
pub(crate) fn built_in(function: &ScalarUDF) -> Option<&str> {
    fn type_of(function: &ScalarUDF) -> TypeId {
        (function.inner().as_ref() as &dyn Any).type_id()
    }
    static OWN: LazyLock<HashSet<TypeId>> =
        LazyLock::new(|| all_default_functions().iter().map(|own| type_of(own)).collect());
    OWN.contains(&type_of(function)).then(|| function.name())
}

pub(crate) fn text(expr: &Expr) -> Option<&str> {
    expr.as_literal()?.try_as_str()?
}

/// How large the operands that are no literals may be, for the result to fit its type of integer.
fn safe_magnitude(sum: &BinaryExpr, result: &DataType) -> Option<i64> {
    let largest = i64::MAX >> (64 - 8 * result.primitive_width()?);
    let constant = match sum.left.as_literal().or(sum.right.as_literal()) {
        Some(value) => Some(i64::try_from(value.cast_to(&DataType::Int64).ok()?).ok()?.checked_abs()?),
        None => None,
    };
    let safe = match (sum.op, constant) {
        (Operator::Multiply, Some(constant)) => largest / constant.max(1),
        (Operator::Multiply, None) => largest.isqrt(),
        (_, Some(constant)) => largest - constant,
        (_, None) => largest / 2,
    };
    (safe >= 0).then_some(safe)
}

fn keeps_order(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    let whole_digits = |precision: &u8, scale: &i8| i16::from(*precision) - i16::from(*scale);
    match (from, to) {
        _ if from == to => true,
        (Float32, Float64) => true,
        (_, Float64) => from.is_integer(),
        (Timestamp(from, from_zone), Timestamp(to, to_zone)) => from <= to && from_zone.is_some() == to_zone.is_some(),
        (Decimal128(from, from_scale), Decimal128(to, to_scale)) => {
            from_scale <= to_scale && whole_digits(from, from_scale) <= whole_digits(to, to_scale)
        }
        (_, Decimal128(precision, scale)) if from.is_integer() && *scale >= 0 => {
            let digits = match from.primitive_width() {
                Some(1) => 3,
                Some(2) => 5,
                Some(4) => 10,
                _ => 20,
            };
            digits <= whole_digits(precision, scale)
        }
        _ if from.is_integer() && to.is_signed_integer() => from.primitive_width() < to.primitive_width(),
        _ => from.is_string() && to.is_string(),
    }
}
