//! From what the user wrote to a predicate on the unified schema.

use std::sync::Arc;

use arrow::datatypes::DataType;
use foldhash::{HashMap, HashSet};

use super::column::BoundColumn;
use super::compare::{Comparison, flipped, holds, negated};
use super::condition::Test;
use super::literal::{compare_literals, comparison};
use super::pattern::Pattern;
use super::tree::Predicate;
use crate::error::{Error, ErrorKind, Result};
use crate::filter::expr::{Expr, Op, Operand, Term, Value};
use crate::runtime::check_cancelled;
use crate::schema::{Column, Shape, Table, is_bytes, type_name};

/// The name of each column that `expr` mentions, once.
pub(crate) fn named_columns(expr: &Expr) -> Vec<String> {
    let (mut names, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        let mut add = |operand: &Operand| {
            names.extend(if let Term::Column(parts) = &operand.term { Some(parts.join(".")) } else { None })
        };
        match expr {
            Expr::And(parts) | Expr::Or(parts) => pending.extend(parts.iter().rev()),
            Expr::Not(inner) | Expr::Is(inner, _) => pending.push(inner),
            Expr::Truth(operand) | Expr::IsNull(operand) => add(operand),
            Expr::Compare(left, _, right)
            | Expr::Distinct(left, right)
            | Expr::Like { value: left, pattern: right, .. } => [left, right].into_iter().for_each(add),
            Expr::In(operand, list) => std::iter::once(operand).chain(list).for_each(add),
        }
    }
    let mut seen = HashSet::default();
    names.retain(|name| seen.insert(name.clone()));
    names
}

pub(crate) struct Binder<'a> {
    table: &'a Table,
    slots: HashMap<Vec<usize>, Arc<BoundColumn>>,
    /// By the name as it was typed, which a long list repeats for each value.
    found: HashMap<String, Arc<BoundColumn>>,
    /// Under a partial binding, whether the top-level column at a position is known yet.
    is_known: Option<&'a dyn Fn(usize) -> bool>,
}

enum Side<'a> {
    Column(Arc<BoundColumn>),
    Literal(&'a Value),
    /// The literal, or a column that holds nothing else.
    Null,
}

impl<'a> Binder<'a> {
    pub fn new(table: &'a Table) -> Self {
        Self { table, slots: HashMap::default(), found: HashMap::default(), is_known: None }
    }

    pub fn bind(&mut self, expr: &Expr) -> Result<Predicate> {
        self.rows_where(expr, true, true)
    }

    /// A predicate that passes at least the rows that `expr` does: whatever cannot be bound to the known columns of
    /// `table` may pass.
    pub fn bind_partly(table: &'a Table, is_known: &'a dyn Fn(usize) -> bool, expr: &Expr) -> Predicate {
        Self { is_known: Some(is_known), ..Self::new(table) }.bind(expr).unwrap_or(Predicate::Constant(true))
    }

    /// The rows where `expr` has the value `truth`. Under a partial binding, what is unknown counts as `unknown`.
    fn rows_where(&mut self, expr: &Expr, truth: bool, unknown: bool) -> Result<Predicate> {
        match expr {
            Expr::And(parts) | Expr::Or(parts) => {
                let parts =
                    parts.iter().map(|part| self.rows_where(part, truth, unknown)).collect::<Result<Vec<_>>>()?;
                Ok(Predicate::merged(matches!(expr, Expr::And(_)) == truth, parts))
            }
            Expr::Not(inner) => self.rows_where(inner, !truth, unknown),
            Expr::Is(inner, wanted) if truth => self.rows_where(inner, *wanted, unknown),
            Expr::Is(inner, wanted) => Ok(self.rows_where(inner, *wanted, !unknown)?.complement()),
            _ => self
                .condition(expr, truth)
                .or_else(|error| if self.is_known.is_some() { Ok(Predicate::Constant(unknown)) } else { Err(error) }),
        }
    }

    #[inline(never)]
    fn condition(&mut self, expr: &Expr, truth: bool) -> Result<Predicate> {
        let oriented = |op| if truth { op } else { negated(op) };
        let two_valued = |predicate: Predicate| if truth { predicate } else { predicate.complement() };
        match expr {
            Expr::Truth(operand) => {
                let literal = Operand { term: Term::Literal(Value::Boolean(true)), place: operand.place.clone() };
                self.compare(operand, oriented(Op::Eq), &literal).map_err(|error| match error.kind() {
                    ErrorKind::InvalidFilter => {
                        invalid(operand, "this is not a condition: only a boolean can stand alone")
                    }
                    _ => error,
                })
            }
            Expr::Compare(left, op, right) => self.compare(left, oriented(*op), right),
            Expr::In(operand, list) => {
                // A leaf for each value would take far more memory than their one set.
                let merge_some = |items: &[Operand]| {
                    let leaves = items.iter().map(|item| self.compare(operand, oriented(Op::Eq), item));
                    Ok(Predicate::merged(!truth, leaves.collect::<Result<Vec<_>>>()?))
                };
                let parts = list.chunks(1024).map(merge_some).collect::<Result<Vec<_>>>()?;
                self.side(operand)?;
                Ok(Predicate::merged(!truth, parts))
            }
            Expr::IsNull(operand) => Ok(two_valued(self.is_null(operand)?)),
            Expr::Distinct(left, right) => {
                let (a, b) = (self.is_null(left)?, self.is_null(right)?);
                let only =
                    |null: &Predicate, other: &Predicate| Predicate::merged(true, [null.clone(), other.complement()]);
                Ok(two_valued(Predicate::merged(
                    false,
                    [self.compare(left, Op::NotEq, right)?, only(&a, &b), only(&b, &a)],
                )))
            }
            Expr::Like { value, pattern, escape, ignore_case } => {
                let (side, text) = match (self.side(value)?, &pattern.term) {
                    (Side::Null, Term::Literal(_)) | (_, Term::Literal(Value::Null)) => {
                        return Ok(Predicate::Constant(false));
                    }
                    (side, Term::Literal(Value::Text(text))) => (side, text),
                    _ => return Err(invalid(pattern, "a pattern must be a quoted string")),
                };
                let pattern = Pattern::new(text, *escape, *ignore_case)
                    .ok_or_else(|| invalid(pattern, "the pattern ends in its escape character"))?;
                match side {
                    Side::Literal(Value::Text(text)) => {
                        Ok(Predicate::Constant(pattern.test_all(&vec![text.as_bytes()].into()).value(0) == truth))
                    }
                    Side::Column(bound) if is_bytes(&bound.column.data_type()) => {
                        let test = Test::like(pattern);
                        Ok(Predicate::leaf(&bound, if truth { test } else { test.complement() }, false))
                    }
                    _ => Err(invalid(value, "LIKE needs a string on its left")),
                }
            }
            _ => self.rows_where(expr, truth, true),
        }
    }

    fn is_null(&mut self, operand: &Operand) -> Result<Predicate> {
        Ok(match self.side(operand)? {
            Side::Column(column) => Predicate::leaf(&column, Test::Every(false), true),
            side => Predicate::Constant(matches!(side, Side::Null)),
        })
    }

    fn compare(&mut self, left: &Operand, op: Op, right: &Operand) -> Result<Predicate> {
        check_cancelled()?;
        let describe =
            |bound: &BoundColumn| format!("{}, which is {}", bound.name(), type_name(&bound.column.data_type()));
        let against = |bound: Arc<BoundColumn>, op, literal: &Value, place: &Operand| match comparison(
            &bound.column,
            op,
            literal,
        ) {
            Some(test) => Ok(Predicate::leaf(&bound, test, false)),
            None => Err(invalid(place, format!("{literal} does not suit the column {}", describe(&bound)))),
        };
        match (self.side(left)?, self.side(right)?) {
            (Side::Null, _) | (_, Side::Null) => Ok(Predicate::Constant(false)),
            (Side::Column(column), Side::Literal(literal)) => against(column, op, literal, right),
            (Side::Literal(literal), Side::Column(column)) => against(column, flipped(op), literal, left),
            (Side::Literal(a), Side::Literal(b)) => match compare_literals(a, b) {
                Some(order) => Ok(Predicate::Constant(holds(op, order))),
                None => Err(invalid(right, format!("{a} cannot be compared with {b}"))),
            },
            (Side::Column(a), Side::Column(b)) => match Comparison::new(&a, op, &b) {
                Some(comparison) => Ok(Predicate::Compare(Arc::new(comparison))),
                None => Err(invalid(right, format!("{}, cannot be compared with {}", describe(&a), describe(&b)))),
            },
        }
    }

    fn side<'e>(&mut self, operand: &'e Operand) -> Result<Side<'e>> {
        let name = match &operand.term {
            Term::Literal(Value::Null) => return Ok(Side::Null),
            Term::Literal(value) => return Ok(Side::Literal(value)),
            Term::Column(parts) => parts.join("."),
        };
        let bound = match self.found.get(&name) {
            Some(bound) => bound.clone(),
            None => self.look_up(name, operand)?,
        };
        // A column of the null type keeps its slot, so that a file with values there is refused and not passed over.
        Ok(if bound.column.shape == Shape::Flat(DataType::Null) { Side::Null } else { Side::Column(bound) })
    }

    fn look_up(&mut self, name: String, operand: &Operand) -> Result<Arc<BoundColumn>> {
        let path = match self.table.find(&name).filter(|path| self.is_known.is_none_or(|is_known| is_known(path[0]))) {
            Some(path) => path,
            None if self.is_known.is_some() => return Err(Error::new(ErrorKind::UnknownColumn, name)),
            None => return Err(operand.error(ErrorKind::UnknownColumn, self.table.unknown(&name))),
        };
        let column = self.table.at(&path);
        Column::report_conflicts(&[(self.table.name_of(&path), column)])?;
        let slot = self.slots.len();
        let bound = self.slots.entry(path).or_insert_with_key(|path| {
            let (names, exact_names) =
                self.table.along(path).map(|column| (column.name.clone(), column.exact_name)).unzip();
            Arc::new(BoundColumn { slot, path: path.clone(), names, exact_names, column: column.clone() })
        });
        self.found.insert(name, bound.clone());
        Ok(bound.clone())
    }

    /// The columns that were bound, by slot.
    pub fn into_columns(self) -> Vec<Arc<BoundColumn>> {
        let mut columns: Vec<_> = self.slots.into_values().collect();
        columns.sort_by_key(|column| column.slot);
        columns
    }
}

fn invalid(operand: &Operand, message: impl std::fmt::Display) -> Error {
    operand.error(ErrorKind::InvalidFilter, message)
}
