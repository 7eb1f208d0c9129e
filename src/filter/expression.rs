//! Expressions built in code.

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};
use std::str::FromStr;

use arrow::datatypes::DataType;
use sqlparser::tokenizer::Token;

use super::builder::{Column, Comparand, Expression};
use super::expr::{Form, Infix, Operand};
use super::literal::Literal;
use super::parser::Parser;
use super::sql::quote_identifier;
use super::tree::Filter;
use crate::error::{Error, Result};
use crate::limits::Limits;

/// A literal as an [`Expression`], to stand on the left of an operator.
pub fn lit(value: impl Into<Literal>) -> Expression {
    Expression(Operand::literal(value.into().0))
}

/// A call of one of the functions in `docs/functions.md`. The name and the arguments are checked when the expression
/// meets a schema.
///
/// ```
/// use unionscan::{Comparand, Literal, call, col, lit};
///
/// let now = call("now", Vec::<Comparand>::new());
/// let is_recent = col("ts").gt(now - Literal::interval("1 hour"));
/// let filter = is_recent.and(call("left", [col("code").into(), lit(2)]).eq("NO"));
/// assert_eq!(filter.to_string(), "ts > now() - INTERVAL '1 hour' AND left(code, 2) = 'NO'");
/// ```
pub fn call(name: &str, arguments: impl IntoIterator<Item = impl Into<Comparand>>) -> Expression {
    computed(Form::Call(name.to_lowercase()), arguments.into_iter().map(|argument| argument.into().0))
}

/// `CASE`: the value beside the first condition that is TRUE, or else `otherwise`.
///
/// ```
/// use unionscan::{case, col};
///
/// let size = case([(col("n").lt(10), "small"), (col("n").lt(100), "medium")], "large");
/// assert_eq!(size.to_string(), "CASE WHEN n < 10 THEN 'small' WHEN n < 100 THEN 'medium' ELSE 'large' END");
/// ```
pub fn case(
    branches: impl IntoIterator<Item = (Filter, impl Into<Comparand>)>,
    otherwise: impl Into<Comparand>,
) -> Expression {
    let pair = |(condition, value): (Filter, _)| [Comparand::from(condition).0, Into::<Comparand>::into(value).0];
    let (branches, otherwise): (Vec<_>, _) = (branches.into_iter().flat_map(pair).collect(), otherwise.into().0);
    if branches.is_empty() {
        Expression(otherwise)
    } else {
        computed(Form::Case, branches.into_iter().chain([otherwise]))
    }
}

fn computed(form: Form, operands: impl IntoIterator<Item = Operand>) -> Expression {
    Expression(Operand::computed(form, operands.into_iter().collect()))
}

macro_rules! operator {
    ($subject:ty: $($trait:ident $method:ident $infix:ident),+) => {$(
        impl<T: Into<Comparand>> $trait<T> for $subject {
            type Output = Expression;

            fn $method(self, other: T) -> Expression {
                self.infix(Infix::$infix, other.into())
            }
        }
    )+};
}

macro_rules! values_of {
    ($($subject:ty),+) => {$(
        impl $subject {
            /// `CAST`, which fails for a value that does not convert.
            pub fn cast(&self, to: DataType) -> Expression {
                computed(Form::Cast { to, or_null: false }, [self.operand()])
            }

            /// `TRY_CAST`, which gives NULL for a value that does not convert.
            pub fn try_cast(&self, to: DataType) -> Expression {
                computed(Form::Cast { to, or_null: true }, [self.operand()])
            }

            /// `||`
            pub fn concat(&self, other: impl Into<Comparand>) -> Expression {
                self.infix(Infix::Concat, other.into())
            }

            /// `AT TIME ZONE`
            pub fn at_time_zone(&self, zone: &str) -> Expression {
                self.infix(Infix::AtTimeZone, zone.into())
            }

            /// `list[position]`, counting from 1, or `map[key]`.
            pub fn at(&self, position_or_key: impl Into<Comparand>) -> Expression {
                computed(Form::Subscript, [self.operand(), position_or_key.into().0])
            }

            /// A field of a struct, or of each struct in a list.
            pub fn field(&self, name: impl Into<String>) -> Expression {
                computed(Form::Field(name.into()), [self.operand()])
            }

            /// `… AS name`, as [`Scan::select`](crate::Scan::select) takes it.
            pub fn alias(&self, name: &str) -> String {
                format!("{} AS {}", self.operand().alone(), quote_identifier(name))
            }

            fn infix(&self, infix: Infix, other: Comparand) -> Expression {
                computed(Form::Infix(infix), [self.operand(), other.0])
            }
        }

        impl Neg for $subject {
            type Output = Expression;

            fn neg(self) -> Expression {
                computed(Form::Negate, [self.operand()])
            }
        }

        operator!($subject: Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder);
    )+};
}

values_of!(Column, Expression);

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.alone())
    }
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(sql: &str) -> Result<Self> {
        let limits = Limits::new();
        let mut parser = Parser::new(sql, &[], &limits)?;
        let value = parser.value()?;
        parser.tokens.expect(&Token::EOF, "an operator or nothing more").map(|()| Self(value))
    }
}
