//! A filter as a tree of conditions, and the ways to join them.

use std::fmt;
use std::ops::Not;
use std::sync::Arc;

use super::expr::{Expr, Op, Operand, Term};
use super::sql;
use super::value::Value;
use crate::limits::Limits;

/// A condition on rows, parsed from SQL or built with [`col`](crate::col).
///
/// It displays as SQL that parses back to the same condition.
///
/// ```
/// use unionscan::{Filter, col};
///
/// let parsed: Filter = "dep_delay > 300 and origin = 'JFK'".parse()?;
/// let built = col("dep_delay").gt(300).and(col("origin").eq("JFK"));
/// assert_eq!(parsed.to_string(), built.to_string());
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone)]
pub struct Filter {
    pub(crate) expr: Arc<Expr>,
    depth: usize,
}

impl Filter {
    /// Passes the rows that pass both filters.
    pub fn and(self, other: Self) -> Self {
        self.join(other, Connective::And)
    }

    /// Passes the rows that pass either filter.
    pub fn or(self, other: Self) -> Self {
        self.join(other, Connective::Or)
    }

    /// `IS TRUE`. Its negation also passes the rows for which this filter is UNKNOWN.
    pub fn is_true(self) -> Self {
        self.wrap(|inner| Expr::Is(inner, true))
    }

    /// `IS FALSE`. Its negation also passes the rows for which this filter is UNKNOWN.
    pub fn is_false(self) -> Self {
        self.wrap(|inner| Expr::Is(inner, false))
    }

    /// The levels of nesting, counting a lone comparison as 1. Check it against the limit before reading `expr`.
    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    /// No limit admits such a filter, so it stops growing. That bounds every recursion over a tree, drop included.
    fn is_too_deep(&self) -> bool {
        self.depth > Limits::DEEPEST
    }

    pub(super) fn leaf(expr: Expr) -> Self {
        Self { expr: Arc::new(expr), depth: 1 }
    }

    /// `values` may hold lists. A short one is written out.
    pub(super) fn is_in(subject: Operand, values: Vec<Operand>) -> Self {
        const SHORT_LIST: usize = 1024;
        let mut items = Vec::with_capacity(values.len());
        for value in values {
            match &value.term {
                Term::Literal(Value::List(list)) if list.values().nth(SHORT_LIST).is_none() => {
                    items.extend(
                        list.values().map(|item| Operand { term: Term::Literal(item), place: value.place.clone() }),
                    );
                }
                _ => items.push(value),
            }
        }
        if items.is_empty() {
            // SQL has no empty list. Unlike a plain FALSE, this still checks that the column exists.
            let is_null = Self::leaf(Expr::IsNull(subject));
            return is_null.clone().and(!is_null);
        }
        Self::leaf(Expr::In(subject, items))
    }

    /// `left op ANY(list)`
    pub(super) fn any(left: Operand, op: Op, list: Operand) -> Self {
        match (op, &list.term) {
            (Op::Eq, Term::Literal(Value::List(_))) => Self::is_in(left, vec![list]),
            _ => Self::leaf(Expr::Any(left, op, list)),
        }
    }

    /// Its SQL, with a `?` for each of [`Expr::lists`].
    pub(crate) fn sql_without_lists(&self) -> String {
        sql::Sql { expr: &self.expr, lists_as_placeholders: true }.to_string()
    }

    pub(super) fn wrap(self, node: impl FnOnce(Box<Expr>) -> Expr) -> Self {
        if self.is_too_deep() {
            return self;
        }
        Self { expr: Arc::new(node(Box::new(Arc::unwrap_or_clone(self.expr)))), depth: self.depth + 1 }
    }

    pub(super) fn join(self, other: Self, connective: Connective) -> Self {
        const SHORT_CHAIN: usize = 64;
        if self.is_too_deep() {
            return self;
        }
        if other.is_too_deep() {
            return other;
        }
        let (mut terms, left_depth) = self.into_terms(connective);
        let (mut more, right_depth) = other.into_terms(connective);
        // Order has no meaning, and moving a long chain for each new term would take quadratic time.
        if more.len() > terms.len().max(SHORT_CHAIN) {
            std::mem::swap(&mut terms, &mut more);
        }
        terms.append(&mut more);
        let expr = match connective {
            Connective::And => Expr::And(terms),
            Connective::Or => Expr::Or(terms),
        };
        Self { expr: Arc::new(expr), depth: left_depth.max(right_depth) + 1 }
    }

    /// The terms that this filter adds to a chain, and the depth of the deepest.
    fn into_terms(self, connective: Connective) -> (Vec<Expr>, usize) {
        match (Arc::unwrap_or_clone(self.expr), connective) {
            (Expr::And(terms), Connective::And) | (Expr::Or(terms), Connective::Or) => (terms, self.depth - 1),
            (term, _) => (vec![term], self.depth),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Connective {
    And,
    Or,
}

impl Not for Filter {
    type Output = Self;

    /// SQL's `NOT`: a row for which the filter is UNKNOWN passes neither it nor its negation.
    fn not(self) -> Self {
        self.wrap(Expr::Not)
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        sql::Sql { expr: &self.expr, lists_as_placeholders: false }.fmt(f)
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Filter({})", self.sql_without_lists())
    }
}
