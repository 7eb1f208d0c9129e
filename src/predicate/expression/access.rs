//! The calls that reach into nested values or compare values, and so need more than types.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use unionscan_kernels::bits::every;

use super::compile::types_of;
use super::outcome::{Evaluated, for_rows};
use super::scalar::{Operation, Role, Scalar, flat};
use crate::error::{ErrorKind, Result};
use crate::filter::expr::{Op, Operand};
use crate::filter::value_at;
use crate::functions::{Arguments, Function, either, field_of, item_at, items_of, pick, repeat_for_items};
use crate::predicate::bind::{Binder, invalid};
use crate::predicate::column::standing_for;
use crate::predicate::compare::Comparison;
use crate::predicate::leaf::Leaf;
use crate::predicate::literal::comparison;
use crate::schema::keys::Keys;
use crate::schema::{Column, Kind, Shape, Values, did_you_mean, type_name};

fn between(left: &Column, op: Op, right: &Column) -> Option<Comparison> {
    let kind = |column: &Column| Some(if column.is_uuid() { Kind::Uuid } else { Kind::Flat(column.data_type()) });
    Comparison::new(&standing_for(left), op, &standing_for(right))?.adapt([kind(left), kind(right)])
}

/// Tells which items of lists, or keys of maps, are what is sought.
enum Finder {
    /// The items are all NULL, or what is sought is.
    Nothing,
    Constant(Arc<Leaf>),
    Varying(Box<Comparison>),
}

/// The items of each row of some arguments.
struct Found {
    offsets: OffsetBuffer<i32>,
    /// For a map, its entries.
    items: ArrayRef,
    matches: BooleanBuffer,
}

impl Finder {
    /// For `item op sought`. `None` if they cannot be compared.
    fn new(item: &Column, op: Op, sought: &Scalar) -> Option<Self> {
        if sought.is_null() || item.data_type().is_null() {
            return Some(Self::Nothing);
        }
        let Some(constant) = sought.as_constant() else {
            return between(item, op, &sought.column).map(Box::new).map(Self::Varying);
        };
        let test = comparison(item, op, &value_at(constant, 0)?)?;
        let test = test.on_keys(Keys::of(&item.data_type())).unwrap_or(test);
        Some(Self::Constant(Arc::new(Leaf::new(&standing_for(item), test, false))))
    }

    /// The arguments are the lists or maps, and what is sought.
    fn find(&self, arguments: &Arguments<'_>) -> Result<Found> {
        let nested = Evaluated::certain(arguments.arrays[0].clone()).for_rows(arguments.rows)?.array;
        let (offsets, items) = items_of(&nested);
        let searched = Values::Plain(if nested.as_map_opt().is_some() {
            items.as_struct().column(0).clone()
        } else {
            items.clone()
        });
        let matches = match self {
            Self::Constant(leaf) => leaf.test(&searched)?,
            Self::Varying(comparison) if !items.is_empty() => {
                comparison.test(&searched, &Values::Plain(repeat_for_items(&arguments.arrays[1], &offsets)?))?
            }
            _ => every(false, items.len()),
        };
        Ok(Found { offsets, items, matches })
    }
}

impl Found {
    /// To be called for each row in turn. It gives the first of the row's items that is set.
    fn first_of<'a>(&'a self, bits: &'a BooleanBuffer) -> impl FnMut(usize) -> Option<usize> + 'a {
        let mut set = bits.set_indices().peekable();
        move |row| {
            while set.next_if(|&item| item < self.offsets[row] as usize).is_some() {}
            set.next_if(|&item| item < self.offsets[row + 1] as usize)
        }
    }

    fn rows_with(&self, bits: &BooleanBuffer) -> BooleanBuffer {
        let mut first = self.first_of(bits);
        BooleanBuffer::collect_bool(self.offsets.len() - 1, |row| first(row).is_some())
    }

    /// Where `ANY` is not UNKNOWN: it has found an item, or there is no NULL that might have been one.
    fn known_rows(&self, found: &BooleanBuffer, sought: &ArrayRef) -> NullBuffer {
        let (rows, items) = (found.len(), self.items.len());
        let mut unknown =
            self.items.logical_nulls().map_or_else(|| every(false, rows), |nulls| self.rows_with(&!nulls.inner()));
        if let Some(nulls) = sought.logical_nulls() {
            unknown = &unknown | &(&self.rows_with(&every(true, items)) & &!&for_rows(nulls.inner(), rows));
        }
        (found | &!&unknown).into()
    }
}

impl Scalar {
    /// `list_contains`, `map_contains` and `ANY`. `None` if the values do not suit it.
    pub(super) fn search(nested: &Arc<Self>, sought: &Arc<Self>, role: Role) -> Option<Arc<Self>> {
        let (is_any, op) = if let Role::Any(op) = role { (true, op.flipped()) } else { (false, Op::Eq) };
        let finder = match (&nested.column.shape, role == Role::MapContains) {
            (Shape::Flat(DataType::Null), _) if is_any => return Some(Self::truth(false)),
            (Shape::Flat(DataType::Null), _) => return Some(Self::null(&flat(DataType::Boolean))),
            (Shape::List, false) | (Shape::Map, true) => Finder::new(&nested.column.children[0], op, sought)?,
            _ => return None,
        };
        let function = Function::new([nested.data_type(), sought.data_type()], DataType::Boolean, move |arguments| {
            let found = finder.find(arguments)?;
            let passes = found.rows_with(&found.matches);
            let nulls =
                if is_any { Some(found.known_rows(&passes, &arguments.arrays[1])) } else { arguments.nulls.clone() };
            Ok(Arc::new(BooleanArray::new(passes, nulls)))
        });
        Self::call_of(if is_any { function.seeing_nulls() } else { function }, role, &[nested.clone(), sought.clone()])
    }

    /// `greatest` and `least`, where `op` holds for the better value. They pass over NULL.
    pub(super) fn extreme(values: &[Arc<Self>], op: Op, name: &'static str) -> Option<Arc<Self>> {
        let (values, column) = Self::in_common(values)?;
        if column.data_type().is_null() {
            return Some(Self::null(&column));
        }
        let is_better = between(&column, op, &column)?;
        let function = Function::new(vec![column.data_type(); values.len()], column.data_type(), move |arguments| {
            let rows = arguments.rows;
            let whole = |array: &ArrayRef| Ok(Evaluated::certain(array.clone()).for_rows(rows)?.array);
            arguments.arrays[1..].iter().try_fold(whole(&arguments.arrays[0])?, |best, other| {
                let other = whole(other)?;
                let wins = is_better.test(&Values::Plain(other.clone()), &Values::Plain(best.clone()))?;
                either(&best, &other, &best.nulls().map_or_else(|| wins.clone(), |nulls| &wins | &!nulls.inner()))
            })
        });
        Self::call_of(function.seeing_nulls().monotone(), Role::Named(name), &values)
    }
}

/// The type of a struct's field, within as many lists as the struct is, and its position.
fn find_field(column: &Column, name: &str, exactly: bool) -> Option<(Column, usize)> {
    match column.shape {
        Shape::Struct => {
            column.children.find(name, exactly).map(|position| (column.children[position].clone(), position))
        }
        Shape::List => {
            let (item, position) = find_field(&column.children[0], name, exactly)?;
            Some((Column::new("", Shape::List, vec![item]), position))
        }
        _ => None,
    }
}

impl Binder<'_> {
    pub(super) fn field(&mut self, value: &Arc<Scalar>, name: &str, operand: &Operand) -> Result<Arc<Scalar>> {
        let mut holder = &value.column;
        while holder.shape == Shape::List {
            holder = &holder.children[0];
        }
        self.refuse_conflict(value, holder)?;
        let stored = value.as_input().filter(|_| value.column.shape == Shape::Struct);
        // Anywhere else, a variant has been put together by now.
        let whole = (holder.is_variant && stored.is_none())
            .then(|| (Column::of_type("", &value.data_type()), Column::of_type("", &holder.data_type())));
        let (outer, holder) = whole.as_ref().map_or((&value.column, holder), |(outer, holder)| (outer, holder));
        let Some((column, position)) = find_field(outer, name, self.table.case_sensitive) else {
            return match &holder.shape {
                Shape::Flat(DataType::Null) => Ok(value.clone()),
                Shape::Struct => {
                    let suggestion = did_you_mean(name, holder.children.iter().map(|field| field.name.as_str()));
                    let message = format!("no file has a field {name} there{suggestion}");
                    Err(operand.error(ErrorKind::UnknownColumn, message).about_column(name))
                }
                _ => Err(invalid(
                    operand,
                    format!("only a struct has fields, and this is {}", type_name(&value.data_type())),
                )),
            };
        };
        let field = match stored {
            Some(bound) => Scalar::input(&self.column_at([&bound.path[..], &[position]].concat())),
            None => {
                let (result, name) = (column.data_type(), holder.children[position].name.clone());
                let function = Function::new([value.data_type()], result.clone(), move |arguments| {
                    field_of(&arguments.arrays[0], position, &result)
                });
                let operation = Operation::Call(Arc::new(function), Role::Field { name, position });
                Scalar::new(operation, vec![value.clone()], column).folded()
            }
        };
        self.refuse_conflict(&field, &holder.children[position]).map(|()| field)
    }

    pub(super) fn subscript(
        &mut self,
        nested: &Arc<Scalar>,
        key: &Arc<Scalar>,
        operand: &Operand,
    ) -> Result<Arc<Scalar>> {
        let arguments = [nested.clone(), key.clone()];
        let (function, role, part) = match (&nested.column.shape, &nested.column.children[..]) {
            (Shape::Flat(DataType::Null), _) => return Ok(nested.clone()),
            (Shape::Struct, _) if let Some(name) = key.given().text_constant() => {
                return self.field(nested, name, operand);
            }
            (Shape::List, [item]) => (item_at(nested.data_type(), &key.given(), item.data_type()), Role::Item, item),
            (Shape::Map, [keys, value]) => {
                self.refuse_conflict(nested, keys)?;
                let look_up = |finder: Finder| {
                    Function::new([nested.data_type(), key.data_type()], value.data_type(), move |arguments| {
                        let found = finder.find(arguments)?;
                        pick(found.items.as_struct().column(1), arguments.rows, found.first_of(&found.matches))
                    })
                };
                (Finder::new(keys, Op::Eq, key).map(look_up), Role::Entry, value)
            }
            _ => (None, Role::Item, &nested.column),
        };
        self.refuse_conflict(nested, part)?;
        function.and_then(|function| Scalar::call_as(function, role, &arguments, part.clone())).ok_or_else(|| {
            let wanted = "a subscript takes a list and an integer, or a map and a key";
            invalid(operand, format!("{wanted}, and was given {}", types_of(&arguments)))
        })
    }

    /// A conflict has the null type, and must not pass for it. `part` is in the column that `value` is taken from.
    fn refuse_conflict(&self, value: &Scalar, part: &Column) -> Result<()> {
        if !matches!(part.shape, Shape::Conflict { .. }) {
            return Ok(());
        }
        let mut conflicts = Vec::new();
        let columns = value.columns();
        columns.iter().for_each(|bound| bound.column.conflicts(&bound.name(), &mut conflicts));
        conflicts.retain(|(_, column)| column.name == part.name && column.shape == part.shape);
        Column::report_conflicts(&conflicts)
    }
}
