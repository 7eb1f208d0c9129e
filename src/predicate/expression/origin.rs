//! Which parts of nested columns an expression reaches: to read only those, and to skip by their statistics.

use std::sync::Arc;

use arrow::datatypes::i256;

use super::scalar::{Operation, Role, Scalar};
use crate::filter::expr::Op;
use crate::filter::value_at;
use crate::predicate::column::BoundColumn;
use crate::predicate::condition::Test;
use crate::predicate::literal::comparison;
use crate::schema::{Column, Shape};

/// The part of a nested column that an expression's values are taken from. It is never a list, but the items in that.
#[derive(Clone)]
pub(super) struct Origin<'a> {
    pub root: &'a Arc<BoundColumn>,
    /// From the root.
    pub path: Vec<usize>,
    pub column: &'a Column,
}

impl<'a> Origin<'a> {
    fn of(value: &'a Scalar) -> Option<Self> {
        let of_argument = || Self::of(&value.arguments[0]);
        match &value.operation {
            Operation::Input(root) if root.column.data_type().is_nested() => {
                Some(Self { root, path: Vec::new(), column: &root.column }.among_items())
            }
            Operation::Call(_, Role::Item) => of_argument(),
            Operation::Call(_, Role::Entry) => Some(of_argument()?.part(1)),
            Operation::Call(_, Role::Field { position, .. }) => {
                // The parts of a variant that has been put together are not those of its file.
                Some(of_argument().filter(|own| !own.column.is_variant)?.part(*position))
            }
            _ => None,
        }
    }

    fn among_items(self) -> Self {
        if self.column.shape == Shape::List { self.part(0) } else { self }
    }

    fn part(mut self, position: usize) -> Self {
        self.path.push(position);
        Self { column: &self.column.children[position], ..self }.among_items()
    }
}

impl Scalar {
    /// Tells `visit` of each part of a nested column that it needs, and whether it needs its values or only its shape.
    pub(super) fn needed_parts<'a>(&'a self, is_whole: bool, visit: &mut impl FnMut(Origin<'a>, bool)) {
        let origin = Origin::of(self);
        let is_reached_into = origin.is_some();
        if let Some(origin) = origin {
            visit(origin, is_whole);
        }
        let needs_first_whole = match &self.operation {
            Operation::Call(_, Role::Named("length") | Role::MapContains) => false,
            Operation::Passes(_) => {
                let Column { shape, is_variant, .. } = &self.arguments[0].column;
                *is_variant || !matches!(shape, Shape::Struct | Shape::List | Shape::Map)
            }
            _ => !is_reached_into,
        };
        for (position, argument) in self.arguments.iter().enumerate() {
            argument.needed_parts(position > 0 || needs_first_whole, visit);
        }
    }

    /// For a condition: the parts of nested columns in which a row must have some value that passes a test.
    pub(super) fn screens(&self) -> Vec<(Origin<'_>, Test)> {
        let (Operation::Passes(leaf), [value]) = (&self.operation, &self.arguments[..]) else { return Vec::new() };
        let is_sought = matches!(&leaf.test, Test::Keys(_, set) if !set.contains(&i256::ZERO));
        let (mut screens, mut reached) = (Vec::new(), value);
        match value.role() {
            _ if leaf.null_passes => return screens,
            Some(&Role::Any(op)) if is_sought => screens.extend(value.searched(op.flipped())),
            Some(Role::ListContains | Role::MapContains) if is_sought => screens.extend(value.searched(Op::Eq)),
            _ => match Origin::of(value) {
                Some(origin) => screens.extend((!value.data_type().is_nested()).then(|| (origin, leaf.test.clone()))),
                None => return screens,
            },
        }
        // Every map on the way must have its key. Where a position or a key is computed, it could be refused.
        while let [nested, rest @ ..] = &reached.arguments[..] {
            if rest.iter().any(|argument| argument.as_constant().is_none()) {
                return Vec::new();
            }
            screens.extend(reached.searched(Op::Eq).filter(|_| reached.role() == Some(&Role::Entry)));
            reached = nested;
        }
        screens
    }

    /// For a search of a list's items or a map's keys: those, and which of them stand in `op` to what is sought.
    fn searched(&self, op: Op) -> Option<(Origin<'_>, Test)> {
        let [nested, sought] = &self.arguments[..] else { return None };
        let origin = Origin::of(nested)?;
        let origin = if nested.column.shape == Shape::Map { origin.part(0) } else { origin };
        let test = comparison(origin.column, op, &value_at(sought.as_constant()?, 0)?)?;
        Some((origin, test))
    }
}
