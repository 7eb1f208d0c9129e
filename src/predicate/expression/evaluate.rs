//! Working an expression out for some rows, a column at a time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use unionscan_kernels::bits::{self, every};

use super::inputs::{Inputs, Supplied, little_room};
use super::outcome::{Evaluated, Outcome, Refused};
use super::scalar::{Operation, Reads, Role, Scalar};
use crate::error::{Error, ErrorKind, Result, unexpected};
use crate::filter::value::Value;
use crate::filter::value_at;
use crate::functions::{Arguments, Function, Refusal, in_full, take};
use crate::predicate::condition::Test;
use crate::predicate::matcher::{Codes, with_nulls};
use crate::predicate::slots::BySlot;
use crate::runtime::check_cancelled;
use crate::schema::text::quoted;
use crate::schema::{Conversion, Dictionary, Nulls, Values, concat, type_name};

/// An expression of one column, worked out for each entry of a dictionary and for NULL.
pub(super) struct OnDictionary {
    pub entries: Evaluated,
    pub null: Evaluated,
    /// If it is a boolean that is never NULL, the codes for which it is TRUE.
    pub passing: Option<Codes>,
}

fn booleans(bits: BooleanBuffer) -> ArrayRef {
    Arc::new(BooleanArray::new(bits, None))
}

impl Scalar {
    /// With a value for each row, in the layout of its type.
    pub fn evaluate_in_full(self: &Arc<Self>, inputs: &Inputs<'_>) -> Result<Evaluated> {
        self.evaluate(inputs)?.in_full(&self.data_type())?.for_rows(inputs.rows)
    }

    pub(super) fn evaluate(self: &Arc<Self>, inputs: &Inputs<'_>) -> Result<Evaluated> {
        check_cancelled()?;
        if let Some(evaluated) = self.by_codes(inputs)? {
            return Ok(evaluated);
        }
        match &self.operation {
            Operation::Constant(value) => Ok(Evaluated::certain(value.clone())),
            Operation::Input(bound) => match inputs.supplied.get(bound.slot) {
                Some(supplied) => supplied.converted(inputs.room),
                None => Ok(Evaluated::certain(Nulls::default().array(&self.data_type(), 1))),
            },
            Operation::Call(function, _) => self.call(function, inputs),
            Operation::Case | Operation::Coalesce => self.choose(inputs),
            Operation::Passes(_) | Operation::Compares(_) | Operation::Junction { .. } => self.test(inputs),
        }
    }

    /// With no column at all, and so for one row.
    pub(super) fn evaluate_alone(self: &Arc<Self>) -> Result<Evaluated> {
        self.evaluate_in_full(&Inputs { rows: 1, supplied: &BySlot::default(), room: &little_room })
    }

    fn call(&self, function: &Function, inputs: &Inputs<'_>) -> Result<Evaluated> {
        let evaluate = |(argument, to): (&Arc<Self>, _)| match argument.evaluate(inputs)? {
            own if function.takes_short_decimals => Ok(own),
            own => own.in_full(to),
        };
        let evaluated = self.arguments.iter().zip(&function.parameters).map(evaluate).collect::<Result<Vec<_>>>()?;
        let arrays: Vec<_> = evaluated.iter().map(|argument| argument.array.clone()).collect();
        let arguments = Arguments::new(&arrays, inputs.room);
        let array = function.apply(&arguments)?;
        let mut refused = refused_among(&evaluated, function.is_strict, arguments.rows);
        if let Some(refusal) = function.refusal
            && array.null_count() > arguments.nulls.as_ref().map_or(0, NullBuffer::null_count)
        {
            let rows = BooleanBuffer::collect_bool(arguments.rows, |row| array.is_null(row) && !arguments.is_null(row));
            let first = rows.set_indices().next().unwrap_or(0);
            refused = Refused::union(refused, Some(Refused { error: self.refusal(refusal, &arguments, first), rows }));
        }
        Ok(Evaluated { array, refused })
    }

    #[cold]
    fn refusal(&self, refusal: Refusal, arguments: &Arguments<'_>, row: usize) -> Error {
        let show = |(argument, array): (usize, &ArrayRef)| match value_at(array, arguments.place(argument, row)) {
            Some(Value::Text(text)) => quoted(text.as_bytes()),
            Some(Value::Bytes(bytes)) => quoted(&bytes),
            Some(Value::Double(value)) => format!("{value:?}"),
            other => other.map(|value| value.to_string()).unwrap_or_default(),
        };
        let values = arguments.arrays.iter().enumerate().map(show).collect::<Vec<_>>().join(" and ");
        let (sql, to) = (self.excerpt(), type_name(&self.data_type()));
        let message = match refusal {
            Refusal::Cast if self.role() == Some(&Role::Implicit) => {
                format!("{sql} is needed as {to}, which the value {values} does not fit. CAST it to another type")
            }
            Refusal::Cast => format!("{sql} fails: the value {values} does not fit {to}. TRY_CAST gives NULL instead"),
            Refusal::Overflow => {
                format!("{sql} overflows {to} for {values}. CAST a part to a wider type, or filter such rows out")
            }
            Refusal::NoSuchDate => format!("{sql} is no date for {values}. Filter such rows out"),
        };
        Error::new(ErrorKind::Conversion, message)
    }

    fn test(&self, inputs: &Inputs<'_>) -> Result<Evaluated> {
        let argument = |position: usize| self.arguments[position].evaluate(inputs);
        match &self.operation {
            Operation::Passes(leaf) => {
                // Whether a value is NULL does not depend on its converting, unless that makes NULLs.
                let slot = self.arguments[0].as_input().filter(|_| matches!(leaf.test, Test::Every(_)));
                if let Some(supplied) = slot.and_then(|bound| inputs.supplied.get(bound.slot))
                    && !matches!(supplied.conversion, Some(Conversion::Flat(flat)) if flat.makes_nulls())
                {
                    return Ok(Evaluated::certain(booleans(leaf.test(&supplied.values)?)));
                }
                let Evaluated { array, refused } = argument(0)?;
                Ok(Evaluated { array: booleans(leaf.test(&Values::Plain(array))?), refused })
            }
            Operation::Compares(comparison) => {
                let sides = [argument(0)?.for_rows(inputs.rows)?, argument(1)?.for_rows(inputs.rows)?];
                let [left, right] = sides.each_ref().map(|side| Values::Plain(side.array.clone()));
                let refused = refused_among(&sides, true, inputs.rows);
                Ok(Evaluated { array: booleans(comparison.test(&left, &right)?), refused })
            }
            _ => {
                let all = matches!(self.operation, Operation::Junction { all: true });
                let mut outcome = Outcome::certain(every(all, inputs.rows));
                for position in 0..self.arguments.len() {
                    outcome = outcome.join(argument(position)?.outcome(inputs.rows), all);
                    if outcome.decides(all) {
                        break;
                    }
                }
                Ok(Evaluated { array: booleans(outcome.may_pass), refused: outcome.refused })
            }
        }
    }

    /// `CASE` and `coalesce`. A branch that no row takes is not worked out.
    fn choose(&self, inputs: &Inputs<'_>) -> Result<Evaluated> {
        let rows = inputs.rows;
        let (mut undecided, mut refused) = (every(true, rows), None);
        let (mut parts, mut positions, mut count) = (Vec::new(), vec![0; rows], 0);
        let is_case = matches!(self.operation, Operation::Case);
        let mut branches = self.arguments.chunks(if is_case { 2 } else { 1 });
        while let Some(branch) = branches.next().filter(|_| undecided.has_true()) {
            let (mut chosen, mut value) = (undecided.clone(), None);
            if let [condition, _] = branch {
                let outcome = condition.evaluate(inputs)?.outcome(rows);
                chosen = &chosen & &outcome.may_pass;
                refused = Refused::union(refused, outcome.refused.and_then(|refused| refused.within(&undecided)));
            } else if branches.len() > 0 {
                chosen = &chosen & &value.insert(branch[0].evaluate(inputs)?).not_null(rows);
            }
            if !chosen.has_true() {
                continue;
            }
            let value =
                value.map_or_else(|| branch[branch.len() - 1].evaluate(inputs), Ok)?.in_full(&self.data_type())?;
            refused = Refused::union(refused, value.refused.and_then(|refused| refused.within(&chosen)));
            let (own, is_constant) = (bits::positions(&chosen), value.array.len() == 1);
            for (place, &row) in (0..).zip(&own) {
                positions[row as usize] = count + if is_constant { 0 } else { place };
            }
            count += if is_constant { 1 } else { own.len() as u32 };
            parts.push(if is_constant || own.len() == rows { value.array } else { take(&value.array, &own, None)? });
            undecided = &undecided & &!&chosen;
        }
        let array = match &parts[..] {
            [only] => only.clone(),
            _ => take(&concat(&parts).map_err(unexpected)?, &positions, None)?,
        };
        // A refused row is NULL, so that nothing above refuses it for another reason.
        let array = match &refused {
            Some(refused) => {
                let positions: Vec<u32> = (0..rows as u32).map(|row| row.min(array.len() as u32 - 1)).collect();
                take(&array, &positions, Some(&(!&refused.rows).into()))?
            }
            None => array,
        };
        Ok(Evaluated { array, refused })
    }

    /// `None` unless it reads just one column, whose values are codes of a dictionary that is worth working it out for.
    fn by_codes(self: &Arc<Self>, inputs: &Inputs<'_>) -> Result<Option<Evaluated>> {
        let Reads::Slot(slot) = self.reads else { return Ok(None) };
        let Some(Supplied { values: Values::Coded { dictionary, codes, nulls }, conversion, .. }) =
            inputs.supplied.get(slot)
        else {
            return Ok(None);
        };
        // A single row is asked for to get its own error.
        let is_worth_it = self.as_input().is_none() && inputs.rows > 1 && dictionary.entries.len() / 64 <= inputs.rows;
        let Some(known) = is_worth_it.then(|| self.on_dictionary(slot, dictionary, *conversion)).flatten() else {
            return Ok(None);
        };
        let OnDictionary { entries, null, passing } = &*known;
        let array = match (passing, nulls) {
            (Some(passing), _) => {
                booleans(with_nulls(passing.test(codes), nulls.as_ref(), null.array.as_boolean().value(0)))
            }
            (_, Some(nulls)) if null.array.logical_null_count() == 0 => {
                let last = entries.array.len() as u32;
                let codes: Vec<_> =
                    codes.iter().zip(nulls).map(|(&code, is_valid)| if is_valid { code } else { last }).collect();
                take(
                    &concat(&[in_full(entries.array.clone(), null.array.data_type())?, null.array.clone()])
                        .map_err(unexpected)?,
                    &codes,
                    None,
                )?
            }
            _ => take(&entries.array, codes, nulls.as_ref())?,
        };
        let refused = entries.refused.as_ref().or(null.refused.as_ref()).and_then(|refused| {
            let is_refused = |code: u32| entries.refused.as_ref().is_some_and(|own| own.rows.value(code as usize));
            let rows = with_nulls(bits::test_each(codes, is_refused), nulls.as_ref(), null.refused.is_some());
            rows.has_true().then(|| Refused { rows, error: refused.error.clone() })
        });
        Ok(Some(Evaluated { array, refused }))
    }

    /// Once for each dictionary. `None` leaves it to the rows.
    pub(super) fn on_dictionary(
        self: &Arc<Self>,
        slot: usize,
        dictionary: &Dictionary,
        conversion: Option<&Conversion>,
    ) -> Option<Arc<OnDictionary>> {
        let rows = Some(dictionary.entries.len()).filter(|&rows| rows > 0)?;
        let work_out = || {
            let made = std::sync::atomic::AtomicU64::new(0);
            let room = |bytes| little_room(bytes + made.fetch_add(bytes, std::sync::atomic::Ordering::Relaxed));
            let supplied = [(slot, Supplied::new(Values::Plain(dictionary.entries.clone()), conversion))];
            let entries =
                self.evaluate(&Inputs { rows, supplied: &supplied.into_iter().collect(), room: &room }).ok()?;
            let (entries, null) = (entries.for_rows(rows).ok()?, self.evaluate_alone().ok()?);
            let truths =
                entries.array.as_boolean_opt().filter(|truths| truths.null_count() + null.array.null_count() == 0);
            Some(Arc::new(OnDictionary { passing: truths.map(|truths| Codes::new(truths.values())), entries, null }))
        };
        Option::clone(&*dictionary.memo(self, work_out)?)
    }
}

/// Where the result `is_strict`, a row in which another argument is NULL does not depend on the refused one.
fn refused_among(arguments: &[Evaluated], is_strict: bool, rows: usize) -> Option<Refused> {
    let refused = arguments.iter().fold(None, |all, argument| Refused::union(all, argument.refused.clone()))?;
    let others = arguments.iter().filter(|_| is_strict);
    refused.within(&others.fold(every(true, rows), |all, argument| &all & &argument.not_null(rows)))
}
