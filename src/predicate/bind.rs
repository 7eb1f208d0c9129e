//! From what the user wrote to a predicate on the unified schema.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::datatypes::DataType;
use foldhash::HashMap;

use super::column::BoundColumn;
use super::compare::{Comparison, holds};
use super::condition::Test;
use super::expression::{Scalar, as_condition};
use super::literal::{compare_literals, comparison, members};
use super::pattern::Pattern;
use super::tree::Predicate;
use crate::error::{Error, ErrorKind, Result};
use crate::filter::expr::{Computation, Expr, Form, Op, Operand, Term};
use crate::filter::value::{Value, ValueList};
use crate::runtime::check_cancelled;
use crate::schema::variant::VariantGet;
use crate::schema::{Column, Parts, Shape, Table, is_bytes, type_name};

/// The slots of derived columns start here, far from those of the table's.
const FIRST_DERIVED: usize = usize::MAX / 2;

/// Whether a name that no column has stands for the time of the scan.
pub(crate) fn names_the_clock(name: &str) -> bool {
    ["current_date", "current_timestamp"].iter().any(|word| word.eq_ignore_ascii_case(name))
}

/// In microseconds since 1970.
pub(crate) fn time_now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

/// What is known of a table before its footers are read.
#[derive(Clone, Copy)]
pub(crate) struct Partly<'a> {
    /// Whether the top-level column at a position is.
    pub is_known: &'a dyn Fn(usize) -> bool,
    /// Some file has a column that is [named like the clock](names_the_clock).
    pub clock_is_hidden: bool,
}

pub(crate) struct Binder<'a> {
    pub(super) table: &'a Table,
    /// What `now()` is.
    pub(super) now: i64,
    /// It has met nothing but columns and plain literals.
    pub is_bare: bool,
    /// What expressions need of each nested column, by slot.
    pub(super) parts: HashMap<usize, Parts>,
    /// By the path, and for a path in a variant by the rest of its call.
    slots: HashMap<(Vec<usize>, Option<String>), Arc<BoundColumn>>,
    /// By the name as it was typed, which a long list repeats for each value.
    found: HashMap<String, Arc<BoundColumn>>,
    /// Each expression once, however often it was typed, so that the conditions on it merge.
    derived: HashMap<String, Arc<BoundColumn>>,
    derived_values: Vec<Arc<Scalar>>,
    /// By address, as a long list repeats its subject too. Holding the subject keeps its address from being reused.
    sides: HashMap<usize, (Arc<Computation>, Side<'static>)>,
    partly: Option<Partly<'a>>,
    /// Under a partial binding, a condition that cannot be bound may pass. Inside an expression it cannot.
    forgives: bool,
}

#[derive(Clone)]
pub(super) enum Side<'a> {
    Column(Arc<BoundColumn>),
    Literal(Cow<'a, Value>),
    /// The literal, or a column that holds nothing else.
    Null,
}

pub(super) enum Named {
    Column(Arc<BoundColumn>),
    /// A list, and the way to a field of the structs in it.
    InItems(Arc<BoundColumn>, Vec<String>),
    Clock,
}

/// The columns that a binder has met.
pub(crate) struct Slots {
    /// In the order of their slots.
    pub columns: Vec<Arc<BoundColumn>>,
    /// What expressions need of each nested one.
    pub parts: HashMap<usize, Parts>,
}

impl<'a> Binder<'a> {
    pub fn new(table: &'a Table, now: i64) -> Self {
        let (parts, slots, found, derived, derived_values, sides) = Default::default();
        Self {
            table,
            now,
            is_bare: true,
            parts,
            slots,
            found,
            derived,
            derived_values,
            sides,
            partly: None,
            forgives: false,
        }
    }

    pub fn bind(&mut self, expr: &Expr) -> Result<Predicate> {
        let predicate = self.rows_where(expr, true, true)?;
        if self.derived.is_empty() { Ok(predicate) } else { self.without_derived(&predicate) }
    }

    /// A predicate that passes at least the rows that `expr` does: whatever cannot be bound to the known columns of
    /// `table` may pass.
    pub fn bind_partly(table: &'a Table, now: i64, partly: Partly<'a>, expr: &Expr) -> Predicate {
        Self { partly: Some(partly), forgives: true, ..Self::new(table, now) }
            .bind(expr)
            .unwrap_or(Predicate::Constant(true))
    }

    /// The rows where a condition inside an expression has the value `truth`.
    pub(super) fn wholly(&mut self, expr: &Expr, truth: bool) -> Result<Predicate> {
        let forgives = std::mem::take(&mut self.forgives);
        let predicate = self.rows_where(expr, truth, true);
        self.forgives = forgives;
        predicate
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
            Expr::Truth(operand) if let Some(Form::Condition(inner)) = operand.form() => {
                self.rows_where(inner, truth, unknown)
            }
            _ => self
                .condition(expr, truth)
                .or_else(|error| if self.forgives { Ok(Predicate::Constant(unknown)) } else { Err(error) }),
        }
    }

    #[inline(never)]
    fn condition(&mut self, expr: &Expr, truth: bool) -> Result<Predicate> {
        let two_valued = |predicate: Predicate| if truth { predicate } else { predicate.complement() };
        match expr {
            Expr::Truth(operand) => self.alone(operand, truth),
            Expr::Compare(left, op, right) => self.compare(left, if truth { *op } else { op.negated() }, right),
            Expr::Any(value, op, list) => self.any(value, *op, list, truth),
            Expr::In(operand, list) => self.among(operand, list, truth),
            Expr::IsNull(operand) => Ok(two_valued(self.is_null(operand)?)),
            Expr::Distinct(left, right) => Ok(two_valued(self.distinct(left, right)?)),
            Expr::Like { value, pattern, escape, ignore_case } => {
                self.like(value, pattern, *escape, *ignore_case, truth)
            }
            _ => self.rows_where(expr, truth, true),
        }
    }

    fn alone(&mut self, operand: &Operand, truth: bool) -> Result<Predicate> {
        if let Some(like @ Expr::Like { value, .. }) = &as_condition(operand)
            && self.may_be_like(value)
        {
            return self.condition(like, truth);
        }
        self.side(operand)?;
        let literal = Operand { place: operand.place.clone(), ..Operand::literal(Value::Boolean(true)) };
        self.compare(operand, if truth { Op::Eq } else { Op::NotEq }, &literal).map_err(|error| match error.kind() {
            ErrorKind::InvalidFilter => invalid(operand, "this is not a condition: only a boolean can stand alone"),
            _ => error,
        })
    }

    /// Whether a search of it is the same as `LIKE`. If not, the function says what it takes.
    pub(super) fn may_be_like(&mut self, value: &Operand) -> bool {
        self.is_bare = false;
        matches!(self.side(value), Ok(Side::Column(bound)) if is_bytes(&bound.column.data_type()) && !bound.column.is_uuid())
    }

    fn among(&mut self, operand: &Operand, list: &[Operand], truth: bool) -> Result<Predicate> {
        // A leaf for each value would take far more memory than their one set.
        let merge_some = |items: &[Operand]| {
            let leaves = items.iter().map(|item| match &item.term {
                Term::Literal(Value::List(values)) => self.among_many(operand, values, item, truth),
                _ => self.compare(operand, if truth { Op::Eq } else { Op::NotEq }, item),
            });
            Ok(Predicate::merged(!truth, leaves.collect::<Result<Vec<_>>>()?))
        };
        let parts = list.chunks(1024).map(merge_some).collect::<Result<Vec<_>>>()?;
        self.side(operand)?;
        Ok(Predicate::merged(!truth, parts))
    }

    fn among_many(&mut self, operand: &Operand, values: &ValueList, place: &Operand, truth: bool) -> Result<Predicate> {
        self.is_bare = false;
        match self.side(operand)? {
            Side::Null => Ok(Predicate::Constant(false)),
            Side::Column(bound) if bound.column.compares_as.is_none() => {
                let members = members(&bound.column, values, &|value| unsuitable(&bound, value, place))?;
                let leaf = Predicate::leaf(&bound, Test::Among { members: Arc::new(members), negated: !truth }, false);
                Ok(if values.has_null && !truth { Predicate::Constant(false) } else { leaf })
            }
            _ => {
                let item = |value| Operand { place: place.place.clone(), ..Operand::literal(value) };
                self.among(operand, &values.values().map(item).collect::<Vec<_>>(), truth)
            }
        }
    }

    fn distinct(&mut self, left: &Operand, right: &Operand) -> Result<Predicate> {
        let (a, b) = (self.is_null(left)?, self.is_null(right)?);
        let only = |null: &Predicate, other: &Predicate| Predicate::merged(true, [null.clone(), other.complement()]);
        Ok(Predicate::merged(false, [self.compare(left, Op::NotEq, right)?, only(&a, &b), only(&b, &a)]))
    }

    fn like(
        &mut self,
        value: &Operand,
        pattern: &Operand,
        escape: Option<char>,
        ignore_case: bool,
        truth: bool,
    ) -> Result<Predicate> {
        let not_text = || invalid(pattern, "a pattern must be a quoted string");
        let (side, text) = match (self.side(value)?, self.side(pattern)?) {
            _ if matches!(pattern.term, Term::Column(_)) => return Err(not_text()),
            (Side::Null, Side::Literal(_)) | (_, Side::Null) => return Ok(Predicate::Constant(false)),
            (side, Side::Literal(ref literal)) if let Value::Text(text) = &**literal => (side, text.clone()),
            _ => return Err(not_text()),
        };
        let pattern = Pattern::new(&text, escape, ignore_case)
            .ok_or_else(|| invalid(pattern, "the pattern ends in its escape character"))?;
        match side {
            Side::Literal(ref literal) if let Value::Text(text) = &**literal => {
                Ok(Predicate::Constant(pattern.test_all(&vec![text.as_bytes()].into()).value(0) == truth))
            }
            Side::Column(bound) if is_bytes(&bound.column.data_type()) => {
                let test = Test::like(pattern);
                Ok(Predicate::leaf(&bound, if truth { test } else { test.complement() }, false))
            }
            _ => Err(invalid(value, "LIKE needs a string on its left")),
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
        let against = |bound: Arc<BoundColumn>, op, literal: &Value, place| match comparison(&bound.column, op, literal)
        {
            Some(test) => Ok(Predicate::leaf(&bound, test, false)),
            None => Err(unsuitable(&bound, literal, place)),
        };
        match (self.side(left)?, self.side(right)?) {
            (Side::Null, _) | (_, Side::Null) => Ok(Predicate::Constant(false)),
            (Side::Column(column), Side::Literal(literal)) => against(column, op, &literal, right),
            (Side::Literal(literal), Side::Column(column)) => against(column, op.flipped(), &literal, left),
            (Side::Literal(a), Side::Literal(b)) => match compare_literals(&a, &b) {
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
        match &operand.term {
            Term::Literal(Value::Null) => Ok(Side::Null),
            Term::Literal(Value::Interval(_) | Value::List(_)) => self.derived_side(operand),
            Term::Literal(value) => Ok(Side::Literal(Cow::Borrowed(value))),
            Term::Column(parts) => match self.look_up(&parts.join("."), operand)? {
                // A column of the null type keeps its slot, so that a file with values there is refused and not passed over.
                Named::Column(bound) if bound.column.shape == Shape::Flat(DataType::Null) => Ok(Side::Null),
                Named::Column(bound) => Ok(Side::Column(bound)),
                _ => self.derived_side(operand),
            },
            Term::Computed(computation) => {
                let address = Arc::as_ptr(computation).addr();
                if !self.sides.contains_key(&address) {
                    let side = self.derived_side(operand)?;
                    self.sides.insert(address, (computation.clone(), side));
                }
                Ok(self.sides[&address].1.clone())
            }
        }
    }

    pub(super) fn look_up(&mut self, name: &str, operand: &Operand) -> Result<Named> {
        if let Some(whole) = operand.hyphenated_names().filter(|whole| self.table.find(whole).is_some()).last() {
            let message =
                format!("the column {whole} needs double quotes: \"{whole}\". To subtract, put spaces around the -");
            return Err(invalid(operand, message));
        }
        if let Some(bound) = self.found.get(name) {
            return Ok(Named::Column(bound.clone()));
        }
        let (path, fields) = match (self.table.find_start(name), self.partly) {
            (Some(found), partly) if partly.is_none_or(|partly| (partly.is_known)(found.0[0])) => found,
            (None, partly) if names_the_clock(name) && partly.is_none_or(|partly| !partly.clock_is_hidden) => {
                return Ok(Named::Clock);
            }
            (_, Some(_)) => return Err(Error::new(ErrorKind::UnknownColumn, name)),
            (_, None) => {
                let hint = |text| format!("\nDouble quotes are for names. Text takes single ones: {text}");
                let message = self.table.unknown(name) + &operand.as_string_literal().map(hint).unwrap_or_default();
                return Err(operand.error(ErrorKind::UnknownColumn, message).about_column(name));
            }
        };
        Column::report_conflicts(&[(self.table.name_of(&path), self.table.at(&path))])?;
        let bound = self.column_at(path);
        if !fields.is_empty() {
            return Ok(Named::InItems(bound, fields.into_iter().map(String::from).collect()));
        }
        self.found.insert(name.into(), bound.clone());
        Ok(Named::Column(bound))
    }

    pub(super) fn column_at(&mut self, path: Vec<usize>) -> Arc<BoundColumn> {
        let slot = self.slots.len();
        let new = |(path, _): &(Vec<usize>, _)| Arc::new(BoundColumn::new(self.table, slot, path));
        self.slots.entry((path, None)).or_insert_with_key(new).clone()
    }

    /// A path in a variant is a column like any other, which each file supplies in its own way.
    pub(super) fn column_in_variant(&mut self, variant: &BoundColumn, get: VariantGet) -> Arc<BoundColumn> {
        let (slot, key) = (self.slots.len(), (variant.path.clone(), Some(get.to_string())));
        let (column, within) = (get.result.clone(), BoundColumn::new(self.table, slot, &variant.path));
        self.slots
            .entry(key)
            .or_insert_with(|| Arc::new(BoundColumn { column, get: Some(get.into()), ..within }))
            .clone()
    }

    /// A column that stands for `value`, whose text is `sql`.
    pub(super) fn derived_column(&mut self, sql: String, value: Arc<Scalar>) -> Arc<BoundColumn> {
        let new = |sql: &String| {
            let column = Column { cast: false, ..value.column.clone() };
            let slot = FIRST_DERIVED + self.derived_values.len();
            self.derived_values.push(value);
            Arc::new(BoundColumn {
                slot,
                path: Vec::new(),
                names: vec![sql.chars().take(120).collect()],
                exact_names: vec![true],
                column,
                get: None,
            })
        };
        self.derived.entry(sql).or_insert_with_key(new).clone()
    }

    pub(super) fn derived_value(&self, column: &BoundColumn) -> Option<&Arc<Scalar>> {
        self.derived_values.get(column.slot.checked_sub(FIRST_DERIVED)?)
    }

    pub fn is_case_sensitive(&self) -> bool {
        self.table.case_sensitive
    }

    pub fn into_slots(self) -> Slots {
        let mut columns: Vec<_> = self.slots.into_values().collect();
        columns.sort_by_key(|column| column.slot);
        Slots { columns, parts: self.parts }
    }
}

fn describe(bound: &BoundColumn) -> String {
    let name = if bound.get.is_some() { bound.sql() } else { bound.name() };
    format!("{name}, which is {}", type_name(&bound.column.data_type()))
}

fn unsuitable(bound: &BoundColumn, literal: &Value, place: &Operand) -> Error {
    let kind = if bound.slot < FIRST_DERIVED && bound.get.is_none() { "the column " } else { "" };
    invalid(place, format!("{literal} does not suit {kind}{}", describe(bound)))
}

pub(super) fn invalid(operand: &Operand, message: impl std::fmt::Display) -> Error {
    operand.error(ErrorKind::InvalidFilter, message)
}
