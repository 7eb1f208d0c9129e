//! From an operand as it was written to an expression in which every part has its type.

use std::sync::Arc;

use arrow::array::{Date32Array, TimestampMicrosecondArray};
use arrow::datatypes::{DataType, TimeUnit};

use super::computed::Computed;
use super::outcome::Evaluated;
use super::scalar::{Operation, Role, Scalar, flat};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::expr::{Expr, Form, Infix, Op, Operand, Term};
use crate::filter::value::Value;
use crate::filter::{LIST_OUT_OF_PLACE, value_at};
use crate::functions::{self, Entry, Function, Given, as_like, common_type, constant_of, unknown_function};
use crate::predicate::bind::{Binder, Named, Side, invalid};
use crate::predicate::column::BoundColumn;
use crate::predicate::condition::Test;
use crate::predicate::leaf::Leaf;
use crate::predicate::tree::Predicate;
use crate::schema::keys::{Clock, Domain, NANOS_PER_DAY};
use crate::schema::{Column, Kind, Shape, type_name, without_layout};

impl Scalar {
    pub(super) fn given(&self) -> Given {
        if let Some(value) = self.as_constant() {
            return Given::constant(value);
        }
        let spelled = self.column.compares_as.filter(|_| self.as_input().is_some()).map(|domain| match domain {
            Domain::Boolean => DataType::Boolean,
            Domain::Decimal { scale: 0 } => DataType::Int64,
            Domain::Temporal(Clock::TimeOfDay, _) => DataType::Time64(TimeUnit::Microsecond),
            Domain::Temporal(..) => DataType::Timestamp(TimeUnit::Microsecond, None),
            _ => DataType::Float64,
        });
        Given::column(self.data_type(), spelled)
    }

    /// `None` if an argument cannot be cast to its parameter. `column` is the result's type.
    pub(super) fn call_as(
        function: Function,
        role: Role,
        arguments: &[Arc<Self>],
        column: Column,
    ) -> Option<Arc<Self>> {
        let arguments = arguments.iter().zip(&function.parameters).map(|(argument, to)| argument.cast_to(to));
        let arguments = arguments.collect::<Option<_>>()?;
        Some(Self::new(Operation::Call(Arc::new(function), role), arguments, column).folded())
    }

    pub(super) fn call_of(function: Function, role: Role, arguments: &[Arc<Self>]) -> Option<Arc<Self>> {
        let column = flat(function.result.clone());
        Self::call_as(function, role, arguments, column)
    }

    pub(super) fn cast_to(self: &Arc<Self>, to: &DataType) -> Option<Arc<Self>> {
        if self.data_type() == *to {
            return Some(self.clone());
        }
        Self::call_of(functions::cast(&self.data_type(), to, false)?, Role::Implicit, std::slice::from_ref(self))
    }

    /// As functions take it.
    pub(super) fn readable(self: Arc<Self>) -> Arc<Self> {
        let spelled = self
            .column
            .is_uuid()
            .then(|| Self::call_of(functions::uuid_as_text(), Role::Implicit, std::slice::from_ref(&self)));
        spelled.flatten().unwrap_or(self)
    }

    /// The values cast to the type that they have in common, and that type.
    pub(super) fn in_common(values: &[Arc<Self>]) -> Option<(Vec<Arc<Self>>, Column)> {
        let common = common_type(&values.iter().map(|value| value.given()).collect::<Vec<_>>())?;
        let nested = values.iter().find(|value| value.data_type().is_nested());
        let column = nested.map_or_else(|| flat(common.clone()), |value| value.column.clone());
        let cast = |value: &Arc<Self>| if value.is_null() { Some(Self::null(&column)) } else { value.cast_to(&common) };
        Some((values.iter().map(cast).collect::<Option<_>>()?, column))
    }
}

/// The types of some values, for a message.
pub(super) fn types_of(values: &[Arc<Scalar>]) -> String {
    let names: Vec<_> = values.iter().take(8).map(|value| type_name(&value.data_type())).collect();
    if names.is_empty() { "nothing".into() } else { names.join(" and ") }
}

impl Binder<'_> {
    /// An item of the selection.
    pub fn output(&mut self, operand: &Operand) -> Result<Arc<Scalar>> {
        let value = self.stored_value(operand)?;
        self.note_parts(&value)?;
        Ok(value)
    }

    /// What a condition sees of an operand that is neither a bare column nor a literal: a literal if it is constant, and
    /// otherwise a *derived* column that stands for it until [`Binder::without_derived`].
    pub(in crate::predicate) fn derived_side(&mut self, operand: &Operand) -> Result<Side<'static>> {
        let value = self.stored_value(operand)?;
        Ok(match (value.as_input(), value.as_constant().and_then(|constant| value_at(constant, 0))) {
            _ if value.is_null() || value.data_type().is_null() => Side::Null,
            (Some(bound), _) => Side::Column(bound.clone()),
            (_, Some(literal)) => Side::Literal(std::borrow::Cow::Owned(literal)),
            _ => Side::Column(self.derived_column(operand.to_string(), value)),
        })
    }

    /// With a term that works out the expression for each leaf and comparison on a derived column.
    pub(in crate::predicate) fn without_derived(&mut self, predicate: &Predicate) -> Result<Predicate> {
        let mut outcome = Ok(());
        let predicate = predicate.rewrite(&mut |term| {
            if term.columns().iter().all(|column| self.derived_value(column).is_none()) {
                return term.clone();
            }
            let condition = self.as_condition(term);
            outcome = outcome.clone().and(self.note_parts(&condition));
            let screen = |(origin, test): (super::origin::Origin<'_>, _)| {
                Arc::new(Leaf::new(&self.column_at([&origin.root.path[..], &origin.path].concat()), test, false))
            };
            match condition.as_truth() {
                Some(passes) => Predicate::Constant(passes),
                None => {
                    let screens = condition.screens().into_iter().map(screen).collect();
                    Predicate::Computed(Computed::new(condition).with_screens(screens))
                }
            }
        });
        outcome.map(|()| predicate)
    }

    fn note_parts(&mut self, value: &Scalar) -> Result<()> {
        let mut conflicts = Vec::new();
        value.needed_parts(true, &mut |origin, is_whole| {
            self.parts.entry(origin.root.slot).or_default().add(&origin.path, is_whole);
            if is_whole {
                origin
                    .column
                    .conflicts(&self.table.name_of(&[&origin.root.path[..], &origin.path].concat()), &mut conflicts);
            }
        });
        Column::report_conflicts(&conflicts)
    }

    fn as_condition(&self, predicate: &Predicate) -> Arc<Scalar> {
        let value =
            |bound: &Arc<BoundColumn>| self.derived_value(bound).cloned().unwrap_or_else(|| Scalar::input(bound));
        match predicate {
            Predicate::Constant(passes) => Scalar::truth(*passes),
            Predicate::Leaf(leaf) => Scalar::passes(&value(&leaf.column), &leaf.test, leaf.null_passes),
            Predicate::Compare(comparison) => {
                let kind = |bound: &Arc<BoundColumn>| {
                    if bound.column.is_uuid() { Kind::Uuid } else { Kind::Flat(bound.column.data_type()) }
                };
                let adapted = comparison.adapt(comparison.columns().map(|bound| Some(kind(bound))));
                let operation = Operation::Compares(adapted.expect("both sides have a type").into());
                Scalar::condition(operation, comparison.columns().map(value).into())
            }
            Predicate::Computed(computed) => computed.condition.clone(),
            Predicate::And(parts) | Predicate::Or(parts) => {
                let operation = Operation::Junction { all: matches!(predicate, Predicate::And(_)) };
                Scalar::condition(operation, parts.iter().map(|part| self.as_condition(part)).collect()).folded()
            }
        }
    }

    /// The rows where `expr` has the value `truth`.
    fn condition_value(&mut self, expr: &Expr, truth: bool) -> Result<Arc<Scalar>> {
        let predicate = self.wholly(expr, truth)?;
        Ok(self.as_condition(&predicate))
    }

    /// TRUE, FALSE or NULL.
    fn boolean_value(&mut self, expr: &Expr) -> Result<Arc<Scalar>> {
        let (boolean, holds, fails) =
            (flat(DataType::Boolean), self.condition_value(expr, true)?, self.condition_value(expr, false)?);
        let branches = vec![holds, Scalar::truth(true), fails, Scalar::truth(false), Scalar::null(&boolean)];
        Ok(Scalar::new(Operation::Case, branches, boolean).folded())
    }

    pub(super) fn value(&mut self, operand: &Operand) -> Result<Arc<Scalar>> {
        Ok(self.stored_value(operand)?.readable())
    }

    fn values(&mut self, operands: &[Operand]) -> Result<Vec<Arc<Scalar>>> {
        operands.iter().map(|operand| self.value(operand)).collect()
    }

    /// Unlike [`Binder::value`], it leaves a UUID as it is.
    fn stored_value(&mut self, operand: &Operand) -> Result<Arc<Scalar>> {
        self.is_bare = false;
        let value = match &operand.term {
            Term::Literal(Value::List(_)) => return Err(invalid(operand, LIST_OUT_OF_PLACE)),
            Term::Literal(value) => {
                Scalar::constant(constant_of(value).ok_or_else(|| invalid(operand, format!("{value} is not valid")))?)
            }
            Term::Column(parts) => self.named_value(parts.join("."), operand)?,
            Term::Computed(computation) => match as_condition(operand) {
                Some(ref like @ Expr::Like { ref value, .. }) if self.may_be_like(value) => self.boolean_value(like)?,
                _ => self.computed_value(&computation.form, &computation.operands, operand)?,
            },
        };
        refuse_bad_constants(&value, operand).map(|()| value)
    }

    fn named_value(&mut self, name: String, operand: &Operand) -> Result<Arc<Scalar>> {
        match self.look_up(&name, operand)? {
            Named::Column(bound) if bound.column.shape == Shape::Flat(DataType::Null) => {
                Ok(Scalar::null(&bound.column))
            }
            Named::Column(bound) => Ok(Scalar::input(&bound)),
            Named::InItems(list, fields) => {
                fields.iter().try_fold(Scalar::input(&list), |value, field| self.field(&value, field, operand))
            }
            Named::Clock => self.function(&name.to_lowercase(), &[], operand),
        }
    }

    #[inline(never)]
    fn computed_value(&mut self, form: &Form, operands: &[Operand], operand: &Operand) -> Result<Arc<Scalar>> {
        let values = match form {
            Form::TooLarge => return Err(operand.too_large()),
            Form::Condition(condition) => return self.boolean_value(condition),
            Form::Case => return self.case(operands, operand),
            Form::Call(name) => return self.function(name, operands, operand),
            _ => self.values(operands)?,
        };
        self.operator(form, &values, operand)
    }

    #[inline(never)]
    fn operator(&mut self, form: &Form, values: &[Arc<Scalar>], operand: &Operand) -> Result<Arc<Scalar>> {
        let first = values[0].given();
        let (function, role, wanted) = match form {
            Form::Field(name) => return self.field(&values[0], name, operand),
            Form::Subscript => return self.subscript(&values[0], &values[1], operand),
            &Form::Cast { ref to, or_null }
                if values[0].column.is_variant && without_layout(to) == DataType::Utf8View =>
            {
                (Some(super::variant::to_json()), Role::Cast { or_null }, String::new())
            }
            Form::Cast { to, or_null } => {
                let to = &without_layout(to);
                let wanted = format!("a cast to {} takes a flat value that can convert", type_name(to));
                (
                    functions::cast(&first.data_type, to, *or_null).filter(|_| !to.is_nested()),
                    Role::Cast { or_null: *or_null },
                    wanted,
                )
            }
            &Form::Infix(infix) => {
                let function =
                    functions::infix(infix, &first, &values[1].given()).map_err(|error| invalid(operand, error))?;
                (function, Role::Infix(infix), format!("{} takes {}", infix.symbol(), operands_of(infix)))
            }
            _ => (functions::negation(&first), Role::Negate, "a minus takes a number or an interval".into()),
        };
        let call = function.and_then(|function| Scalar::call_of(function, role, values));
        call.ok_or_else(|| invalid(operand, format!("{wanted}, and was given {}", types_of(values))))
    }

    fn case(&mut self, operands: &[Operand], operand: &Operand) -> Result<Arc<Scalar>> {
        let (mut conditions, mut values) = (Vec::new(), Vec::new());
        for branch in operands.chunks(2) {
            if let [condition, _] = branch {
                conditions.push(self.condition_value(&Expr::Truth(condition.clone()), true)?);
            }
            values.push(self.value(&branch[branch.len() - 1])?);
        }
        let Some((values, column)) = Scalar::in_common(&values) else {
            return Err(invalid(operand, format!("the values of a CASE need one type, and are {}", types_of(&values))));
        };
        let mut conditions = conditions.into_iter();
        let branches = values.into_iter().flat_map(|value| conditions.next().into_iter().chain([value]));
        Ok(Scalar::new(Operation::Case, branches.collect(), column).folded())
    }

    fn function(&mut self, name: &str, operands: &[Operand], operand: &Operand) -> Result<Arc<Scalar>> {
        let entry = Entry::named(name).ok_or_else(|| invalid(operand, unknown_function(name)))?;
        let values = self.values(operands)?;
        let call = self.call(entry, &values, operands).map_err(|error| invalid(operand, error))?;
        call.ok_or_else(|| {
            invalid(operand, format!("the function is {}, and was given {}", entry.signature(), types_of(&values)))
        })
    }

    /// `None` if the values do not suit it.
    #[inline(never)]
    fn call(&mut self, entry: &Entry, values: &[Arc<Scalar>], operands: &[Operand]) -> Result<Option<Arc<Scalar>>> {
        Ok(match (entry.name(), values) {
            ("now", []) => {
                Some(Scalar::constant(Arc::new(TimestampMicrosecondArray::from(vec![self.now]).with_timezone("UTC"))))
            }
            ("current_date", []) => Some(Scalar::constant(Arc::new(Date32Array::from(vec![
                self.now.div_euclid(NANOS_PER_DAY / 1000) as i32,
            ])))),
            ("coalesce", [_, ..]) => Scalar::in_common(values)
                .map(|(values, column)| Scalar::new(Operation::Coalesce, values, column).folded()),
            ("nullif", [value, _]) => {
                let is_equal = Expr::Compare(operands[0].clone(), Op::Eq, operands[1].clone());
                let column = Column { compares_as: None, ..value.column.clone() };
                let branches = |is_equal| vec![is_equal, Scalar::null(&column), value.clone()];
                let is_equal = self.condition_value(&is_equal, true).ok();
                is_equal.map(|is_equal| Scalar::new(Operation::Case, branches(is_equal), column.clone()).folded())
            }
            ("greatest", [_, ..]) => Scalar::extreme(values, Op::Gt, entry.name()),
            ("least", [_, ..]) => Scalar::extreme(values, Op::Lt, entry.name()),
            ("contains", [list, item]) if list.column.shape == Shape::List => {
                Scalar::search(list, item, Role::ListContains)
            }
            ("variant_get", [variant, constants @ ..]) => self.variant_get(variant, constants)?,
            ("list_contains", [list, item]) => Scalar::search(list, item, Role::ListContains),
            ("map_contains", [map, key]) => Scalar::search(map, key, Role::MapContains),
            _ => {
                let function = entry.resolve(&values.iter().map(|value| value.given()).collect::<Vec<_>>())?;
                function.and_then(|function| Scalar::call_of(function, Role::Named(entry.name()), values))
            }
        })
    }

    /// The rows where `value op ANY(list)` has the value `truth`.
    pub(in crate::predicate) fn any(
        &mut self,
        value: &Operand,
        op: Op,
        list: &Operand,
        truth: bool,
    ) -> Result<Predicate> {
        let values = [self.value(value)?, self.value(list)?];
        let Some(search) = Scalar::search(&values[1], &values[0], Role::Any(op)) else {
            let message = format!("ANY takes a value and a list of such values, and was given {}", types_of(&values));
            return Err(invalid(list, message));
        };
        let bound = self.derived_column(format!("{value} {op} ANY({list})"), search);
        Ok(Predicate::leaf(&bound, Test::boolean(truth), false))
    }
}

fn operands_of(infix: Infix) -> &'static str {
    match infix {
        Infix::Concat => "two flat values",
        Infix::Add => "numbers, a date and days, a date or timestamp and an interval, or intervals without months",
        Infix::Subtract => "numbers, dates or timestamps, a date and days, or an interval on its right",
        Infix::Multiply => "numbers, or an interval and an integer",
        Infix::Divide | Infix::Remainder => "numbers",
        Infix::AtTimeZone => "a timestamp and a constant zone",
    }
}

/// A literal that is refused is a mistake in the query, whatever the rows.
fn refuse_bad_constants(value: &Arc<Scalar>, operand: &Operand) -> Result<()> {
    let is_unfolded = |part: &&Arc<Scalar>| part.reads == super::scalar::Reads::Nothing && part.as_constant().is_none();
    let Some(part) = value.arguments.iter().chain([value]).find(is_unfolded) else { return Ok(()) };
    let error: Error = match part.evaluate_alone() {
        Ok(Evaluated { refused: None, .. }) => return Ok(()),
        Ok(Evaluated { refused: Some(refused), .. }) => refused.error,
        Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
        Err(error) => error,
    };
    Err(invalid(operand, error))
}

/// A search for constant text as the `LIKE` that it is, which skips and searches whole pages.
pub(in crate::predicate) fn as_condition(operand: &Operand) -> Option<Expr> {
    let Term::Computed(computation) = &operand.term else { return None };
    let (Form::Call(name), [value, sought]) = (&computation.form, &computation.operands[..]) else { return None };
    let Term::Literal(Value::Text(text)) = &sought.term else { return None };
    let (is_open_before, text, is_open_after) = match name.as_str() {
        "starts_with" => (false, text.clone(), true),
        "ends_with" => (true, text.clone(), false),
        "contains" => (true, text.clone(), true),
        "regexp_matches" => as_like(text)?,
        _ => return None,
    };
    let [before, after] = [is_open_before, is_open_after].map(|is_open| if is_open { "%" } else { "" });
    let escaped = text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
    let pattern = Operand::literal(Value::Text(format!("{before}{escaped}{after}")));
    Some(Expr::Like { value: value.clone(), pattern, escape: (escaped != text).then_some('!'), ignore_case: false })
}
