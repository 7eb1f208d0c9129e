//! The tree of a filter.

use std::ops::Range;
use std::sync::Arc;

/// Negated forms (`NOT IN`, `IS NOT NULL`…) are wrapped in `Not`, and `BETWEEN` is two comparisons.
/// `And` and `Or` are flat, so a long chain is not a deep tree.
#[derive(Clone, Debug)]
pub(crate) enum Expr {
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    /// `IS TRUE` or `IS FALSE`, which are never UNKNOWN.
    Is(Box<Expr>, bool),
    /// A boolean column or literal alone.
    Truth(Operand),
    Compare(Operand, Op, Operand),
    Distinct(Operand, Operand),
    IsNull(Operand),
    In(Operand, Vec<Operand>),
    /// `pattern` must bind to a text literal or NULL.
    Like {
        value: Operand,
        pattern: Operand,
        escape: Option<char>,
        ignore_case: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Eq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
}

#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub term: Term,
    pub place: Option<Place>,
}

#[derive(Clone, Debug)]
pub(crate) enum Term {
    /// The identifiers between the dots, unquoted.
    Column(Vec<String>),
    Literal(Value),
}

/// A literal as written. Text is read once its column's type is known.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Null,
    Boolean(bool),
    /// An optional minus, digits, and perhaps a point and an exponent.
    Number(String),
    Text(String),
    Bytes(Vec<u8>),
    Date(String),
    Time(String),
    Timestamp(String),
}

/// Where in the SQL text something stands.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub sql: Arc<str>,
    pub bytes: Range<usize>,
}
