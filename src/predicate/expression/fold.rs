//! Making an expression simpler where some of its parts are constant.

use std::sync::Arc;

use super::outcome::Evaluated;
use super::scalar::{Operation, Scalar};
use crate::predicate::column::{BoundColumn, standing_for};
use crate::predicate::condition::Test;
use crate::predicate::leaf::Leaf;
use crate::schema::keys::Keys;

impl Scalar {
    /// The condition that `value` passes.
    pub(super) fn passes(value: &Arc<Self>, test: &Test, null_passes: bool) -> Arc<Self> {
        let test = test.on_keys(Keys::of(&value.data_type())).unwrap_or_else(|| test.clone());
        match Leaf::new(&standing_for(&value.column), test, null_passes) {
            Leaf { test: Test::Every(passes), .. } if passes == null_passes => Self::truth(passes),
            leaf => Self::condition(Operation::Passes(Arc::new(leaf)), vec![value.clone()]).folded(),
        }
    }

    /// With NULL for each column that is missing.
    pub(super) fn without(self: &Arc<Self>, is_missing: &dyn Fn(&BoundColumn) -> bool) -> Arc<Self> {
        if self.as_input().is_some_and(|bound| is_missing(bound)) {
            return Self::null(&self.column);
        }
        let arguments: Vec<_> = self.arguments.iter().map(|argument| argument.without(is_missing)).collect();
        if arguments.iter().zip(&self.arguments).all(|(new, old)| Arc::ptr_eq(new, old)) {
            return self.clone();
        }
        self.with_arguments(arguments).folded()
    }

    fn with_arguments(&self, arguments: Vec<Arc<Self>>) -> Arc<Self> {
        Self::new(self.operation.clone(), arguments, self.column.clone())
    }

    /// Its arguments are folded already. What is refused stays, for the rows to report.
    pub(super) fn folded(self: Arc<Self>) -> Arc<Self> {
        let has_null = self.arguments.iter().any(|argument| argument.is_null());
        match &self.operation {
            Operation::Input(_) | Operation::Constant(_) => self,
            Operation::Call(function, _) if function.is_strict && has_null => Self::null(&self.column),
            Operation::Compares(comparison) if has_null => Self::truth(comparison.null_passes),
            Operation::Case => self.folded_case(),
            Operation::Coalesce => self.folded_coalesce(),
            &Operation::Junction { all } => self.folded_junction(all),
            _ if self.arguments.iter().all(|argument| argument.as_constant().is_some()) => {
                match self.evaluate_alone() {
                    Ok(Evaluated { array, refused: None }) => {
                        Self::new(Operation::Constant(array), Vec::new(), self.column.clone())
                    }
                    _ => self,
                }
            }
            _ => self,
        }
    }

    /// A single argument stands for itself.
    fn of_remaining(&self, mut arguments: Vec<Arc<Self>>) -> Arc<Self> {
        if arguments.len() == 1 { arguments.remove(0) } else { self.with_arguments(arguments) }
    }

    fn folded_case(&self) -> Arc<Self> {
        let mut kept = Vec::new();
        for branch in self.arguments.chunks(2) {
            match (branch, branch.len() == 1 || branch[0].as_truth() == Some(true)) {
                ([.., value], true) => {
                    kept.push(value.clone());
                    break;
                }
                _ if branch[0].as_truth() == Some(false) => {}
                _ => kept.extend_from_slice(branch),
            }
        }
        self.of_remaining(kept)
    }

    fn folded_coalesce(&self) -> Arc<Self> {
        let mut kept: Vec<_> = self.arguments.iter().filter(|value| !value.is_null()).cloned().collect();
        kept.truncate(kept.iter().position(|value| value.as_constant().is_some()).map_or(kept.len(), |last| last + 1));
        if kept.is_empty() { Self::null(&self.column) } else { self.of_remaining(kept) }
    }

    fn folded_junction(&self, all: bool) -> Arc<Self> {
        let kept: Vec<_> = self.arguments.iter().filter(|part| part.as_truth() != Some(all)).cloned().collect();
        match kept.iter().find_map(|part| part.as_truth()) {
            Some(deciding) => Self::truth(deciding),
            None if kept.is_empty() => Self::truth(all),
            None => self.of_remaining(kept),
        }
    }
}
