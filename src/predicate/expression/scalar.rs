//! The tree of an expression, in which every part has its type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::datatypes::DataType;

use crate::filter::expr::{Infix, Op};
use crate::functions::Function;
use crate::predicate::column::BoundColumn;
use crate::predicate::compare::Comparison;
use crate::predicate::leaf::Leaf;
use crate::schema::{Column, Nulls, Shape};

/// It works on the unified types, so it is the same for every file.
#[derive(Debug)]
pub(crate) struct Scalar {
    pub(super) operation: Operation,
    pub(super) arguments: Vec<Arc<Scalar>>,
    /// Its type.
    pub column: Column,
    pub(super) reads: Reads,
}

/// A *condition* is a boolean that is never NULL: as in a predicate, UNKNOWN counts as FALSE.
#[derive(Clone, Debug)]
pub(super) enum Operation {
    Input(Arc<BoundColumn>),
    /// An array of one value.
    Constant(ArrayRef),
    Call(Arc<Function>, Role),
    /// The arguments are each condition with its value, and lastly the `ELSE`.
    Case,
    Coalesce,
    /// The condition that its argument passes a leaf.
    Passes(Arc<Leaf>),
    /// The condition on two arguments.
    Compares(Arc<Comparison>),
    /// Conditions joined by AND if `all`, else by OR.
    Junction {
        all: bool,
    },
}

/// How a call is written, and for those that reach into a nested value, where they lead.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Role {
    /// A conversion that the user did not write.
    Implicit,
    Named(&'static str),
    Infix(Infix),
    Negate,
    Cast {
        or_null: bool,
    },
    Field {
        name: String,
        position: usize,
    },
    /// `list[i]`
    Item,
    /// `map[key]`
    Entry,
    ListContains,
    MapContains,
    /// `value op ANY(list)`, with the list for its first argument.
    Any(Op),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reads {
    Nothing,
    Slot(usize),
    Several,
}

pub(super) fn flat(data_type: DataType) -> Column {
    Column::new("", Shape::Flat(data_type), Vec::new())
}

impl Scalar {
    pub(super) fn new(operation: Operation, arguments: Vec<Arc<Self>>, column: Column) -> Arc<Self> {
        let own = if let Operation::Input(bound) = &operation { Reads::Slot(bound.slot) } else { Reads::Nothing };
        let reads = arguments.iter().fold(own, |reads, argument| match (reads, argument.reads) {
            (Reads::Nothing, other) | (other, Reads::Nothing) => other,
            (one, other) => {
                if one == other {
                    one
                } else {
                    Reads::Several
                }
            }
        });
        Arc::new(Self { operation, arguments, column, reads })
    }

    pub(in crate::predicate) fn input(bound: &Arc<BoundColumn>) -> Arc<Self> {
        Self::new(Operation::Input(bound.clone()), Vec::new(), bound.column.clone())
    }

    pub(super) fn constant(value: ArrayRef) -> Arc<Self> {
        Self::new(Operation::Constant(value.clone()), Vec::new(), flat(value.data_type().clone()))
    }

    pub(super) fn null(column: &Column) -> Arc<Self> {
        Self::new(Operation::Constant(Nulls::default().array(&column.data_type(), 1)), Vec::new(), column.clone())
    }

    pub(super) fn truth(value: bool) -> Arc<Self> {
        Self::constant(Arc::new(BooleanArray::from(vec![value])))
    }

    pub(super) fn condition(operation: Operation, arguments: Vec<Arc<Self>>) -> Arc<Self> {
        Self::new(operation, arguments, flat(DataType::Boolean))
    }

    pub(super) fn data_type(&self) -> DataType {
        self.column.data_type()
    }

    pub(in crate::predicate) fn as_input(&self) -> Option<&Arc<BoundColumn>> {
        if let Operation::Input(bound) = &self.operation { Some(bound) } else { None }
    }

    pub(super) fn as_constant(&self) -> Option<&ArrayRef> {
        if let Operation::Constant(value) = &self.operation { Some(value) } else { None }
    }

    /// Of a condition that is constant.
    pub(super) fn as_truth(&self) -> Option<bool> {
        Some(self.as_constant()?.as_boolean().value(0))
    }

    pub(super) fn is_null(&self) -> bool {
        self.as_constant().is_some_and(|value| value.logical_null_count() > 0)
    }

    pub(super) fn role(&self) -> Option<&Role> {
        if let Operation::Call(_, role) = &self.operation { Some(role) } else { None }
    }

    /// The columns that it reads, each once, in the order of their slots.
    pub fn columns(&self) -> Vec<Arc<BoundColumn>> {
        let (mut columns, mut pending) = (Vec::new(), vec![self]);
        while let Some(scalar) = pending.pop() {
            columns.extend(scalar.as_input().cloned());
            pending.extend(scalar.arguments.iter().map(Arc::as_ref));
        }
        columns.sort_by_key(|column| column.slot);
        columns.dedup_by_key(|column| column.slot);
        columns
    }
}
