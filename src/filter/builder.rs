//! Filters built in code.

use super::expr::{Expr, Form, Op, Operand, Term};
use super::literal::Literal;
use super::tree::Filter;
use super::value::Value;

/// The column called `name`, to build a [`Filter`] or an [`Expression`] on. The name needs no quotes.
///
/// `a.b` is the column of that name if there is one, and otherwise field `b` of struct `a`.
///
/// ```
/// use unionscan::col;
///
/// let filter = col("origin").is_in(["JFK", "EWR"]).and(!col("arr_delay").lt(col("dep_delay")));
/// assert_eq!(filter.to_string(), "origin IN ('JFK', 'EWR') AND NOT (arr_delay < dep_delay)");
/// ```
pub fn col(name: impl Into<String>) -> Column {
    Column(name.into())
}

/// A column's name, from [`col`]. `Filter::from` makes a boolean column a filter by itself.
#[derive(Clone, Debug)]
pub struct Column(String);

/// A value that is worked out for each row. It displays as SQL.
///
/// It is parsed from SQL, or comes from [`call`](crate::call), [`case`](crate::case), [`lit`](crate::lit), the operators `+ - * / %`, and
/// methods that a [`Column`] has too. `Filter::from` makes a boolean one a filter by itself.
///
/// ```
/// use unionscan::{Scan, call, col};
///
/// let gain = col("dep_delay") - col("arr_delay");
/// let filter = gain.gt(100).and(call("lower", [col("origin")]).eq("ewr"));
/// assert_eq!(filter.to_string(), "dep_delay - arr_delay > 100 AND lower(origin) = 'ewr'");
///
/// let batches = Scan::new(["data/flights"]).filter(filter).select([gain.alias("gain")]).run()?;
/// assert_eq!(batches.schema().field(0).name(), "gain");
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Expression(pub(super) Operand);

/// What is compared or computed with: a [`Column`], an [`Expression`], a [`Filter`] as a boolean, or anything that
/// converts to a [`Literal`].
#[derive(Clone, Debug)]
pub struct Comparand(pub(super) Operand);

impl<T: Into<Literal>> From<T> for Comparand {
    fn from(value: T) -> Self {
        Self(Operand::literal(value.into().0))
    }
}

impl From<Column> for Comparand {
    fn from(column: Column) -> Self {
        Self(column.operand())
    }
}

impl From<Expression> for Comparand {
    fn from(expression: Expression) -> Self {
        Self(expression.0)
    }
}

impl From<Filter> for Comparand {
    fn from(filter: Filter) -> Self {
        Expression::from(filter).into()
    }
}

impl From<Column> for Expression {
    fn from(column: Column) -> Self {
        Self(column.operand())
    }
}

impl From<Filter> for Expression {
    /// TRUE, FALSE, or NULL where the filter is UNKNOWN.
    fn from(filter: Filter) -> Self {
        match &*filter.expr {
            Expr::Truth(operand) => Self(operand.clone()),
            _ => Self(Operand::computed(Form::Condition(filter.expr), Vec::new())),
        }
    }
}

impl From<Column> for Filter {
    fn from(column: Column) -> Self {
        Expression::from(column).into()
    }
}

impl From<Expression> for Filter {
    fn from(expression: Expression) -> Self {
        Self::leaf(Expr::Truth(expression.0))
    }
}

impl Column {
    pub(super) fn operand(&self) -> Operand {
        Operand { term: Term::Column(vec![self.0.clone()]), place: None }
    }
}

impl Expression {
    pub(super) fn operand(&self) -> Operand {
        self.0.clone()
    }
}

macro_rules! conditions_on {
    ($($subject:ty),+) => {$(
        impl $subject {
            /// `=`
            pub fn eq(&self, other: impl Into<Comparand>) -> Filter {
                self.compare(Op::Eq, other.into())
            }

            /// `!=`
            pub fn not_eq(&self, other: impl Into<Comparand>) -> Filter {
                self.compare(Op::NotEq, other.into())
            }

            /// `<`
            pub fn lt(&self, other: impl Into<Comparand>) -> Filter {
                self.compare(Op::Lt, other.into())
            }

            /// `<=`
            pub fn lt_eq(&self, other: impl Into<Comparand>) -> Filter {
                self.compare(Op::LtEq, other.into())
            }

            /// `>`
            pub fn gt(&self, other: impl Into<Comparand>) -> Filter {
                self.compare(Op::Gt, other.into())
            }

            /// `>=`
            pub fn gt_eq(&self, other: impl Into<Comparand>) -> Filter {
                self.compare(Op::GtEq, other.into())
            }

            /// `BETWEEN`, which includes both ends.
            pub fn between(&self, low: impl Into<Comparand>, high: impl Into<Comparand>) -> Filter {
                self.gt_eq(low).and(self.lt_eq(high))
            }

            /// `IN`. With no values it is FALSE for every row. Many are best given as one [`Literal::list`].
            pub fn is_in(&self, values: impl IntoIterator<Item = impl Into<Literal>>) -> Filter {
                Filter::is_in(self.operand(), values.into_iter().map(|value| Operand::literal(value.into().0)).collect())
            }

            /// `LIKE`, where `%` is any text, `_` is one character and nothing escapes.
            pub fn like(&self, pattern: impl Into<String>) -> Filter {
                self.matches(pattern.into(), false)
            }

            /// `ILIKE`: [`like`](Self::like) with both sides in lower case.
            pub fn ilike(&self, pattern: impl Into<String>) -> Filter {
                self.matches(pattern.into(), true)
            }

            /// `IS NULL`, which also passes the rows of files that lack the column.
            pub fn is_null(&self) -> Filter {
                Filter::leaf(Expr::IsNull(self.operand()))
            }

            /// `IS NOT NULL`
            pub fn is_not_null(&self) -> Filter {
                !self.is_null()
            }

            /// `IS DISTINCT FROM`: like `!=`, but NULL counts as a value.
            pub fn is_distinct_from(&self, other: impl Into<Comparand>) -> Filter {
                Filter::leaf(Expr::Distinct(self.operand(), other.into().0))
            }

            /// `IS TRUE`. Its negation passes NULL too.
            pub fn is_true(&self) -> Filter {
                Filter::from(self.clone()).is_true()
            }

            /// `IS FALSE`. Its negation passes NULL too.
            pub fn is_false(&self) -> Filter {
                Filter::from(self.clone()).is_false()
            }

            /// `value = ANY(list)`, where this is the list.
            pub fn any_eq(&self, value: impl Into<Comparand>) -> Filter {
                self.any(Op::Eq, value.into())
            }

            /// Whether some item of this list differs from `value`.
            pub fn any_not_eq(&self, value: impl Into<Comparand>) -> Filter {
                self.any(Op::NotEq, value.into())
            }

            /// Whether some item of this list is below `value`.
            pub fn any_lt(&self, value: impl Into<Comparand>) -> Filter {
                self.any(Op::Lt, value.into())
            }

            /// Whether some item of this list is at most `value`.
            pub fn any_lt_eq(&self, value: impl Into<Comparand>) -> Filter {
                self.any(Op::LtEq, value.into())
            }

            /// Whether some item of this list is above `value`.
            pub fn any_gt(&self, value: impl Into<Comparand>) -> Filter {
                self.any(Op::Gt, value.into())
            }

            /// Whether some item of this list is at least `value`.
            pub fn any_gt_eq(&self, value: impl Into<Comparand>) -> Filter {
                self.any(Op::GtEq, value.into())
            }

            fn compare(&self, op: Op, other: Comparand) -> Filter {
                Filter::leaf(Expr::Compare(self.operand(), op, other.0))
            }

            fn any(&self, op: Op, value: Comparand) -> Filter {
                Filter::any(value.0, op.flipped(), self.operand())
            }

            fn matches(&self, pattern: String, ignore_case: bool) -> Filter {
                let pattern = Operand::literal(Value::Text(pattern));
                Filter::leaf(Expr::Like { value: self.operand(), pattern, escape: None, ignore_case })
            }
        }
    )+};
}

conditions_on!(Column, Expression);
