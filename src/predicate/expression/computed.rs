//! A condition on an expression, as a term of a predicate.

use std::sync::Arc;

use unionscan_kernels::bits;

use super::inputs::{Inputs, Supplied};
use super::outcome::Outcome;
use super::scalar::{Operation, Scalar};
use crate::error::Result;
use crate::functions::take;
use crate::predicate::column::BoundColumn;
use crate::predicate::condition::Test;
use crate::predicate::leaf::Leaf;
use crate::predicate::slots::BySlot;
use crate::predicate::verdict::Verdict;
use crate::schema::keys::Keys;
use crate::schema::{Conversion, Dictionary, Kind};

#[derive(Clone, Debug)]
pub(crate) struct Computed {
    /// It tests a leaf, or compares.
    pub(super) condition: Arc<Scalar>,
    /// Those that it reads, in the order of their slots.
    pub columns: Vec<Arc<BoundColumn>>,
    /// A row passes only if some value of it passes each of these. They only skip, and their columns are not read.
    pub screens: Vec<Arc<Leaf>>,
    /// Once it is adapted to a file, the type there of its column, if it has just one.
    pub kind: Option<Kind>,
}

impl Computed {
    pub(super) fn new(condition: Arc<Scalar>) -> Self {
        Self { columns: condition.columns(), condition, screens: Vec::new(), kind: None }
    }

    pub fn with_screens(&self, screens: Vec<Arc<Leaf>>) -> Arc<Self> {
        Arc::new(Self { screens, ..self.clone() })
    }

    pub(in crate::predicate) fn with_kind(&self, kind: Option<Kind>) -> Arc<Self> {
        Arc::new(Self { kind, ..self.clone() })
    }

    pub(in crate::predicate) fn complement(&self) -> Self {
        let operation = match &self.condition.operation {
            Operation::Passes(leaf) => {
                Operation::Passes(Leaf::new(&leaf.column, leaf.test.complement(), !leaf.null_passes).into())
            }
            Operation::Compares(comparison) => Operation::Compares(comparison.complement().into()),
            _ => unreachable!("a junction of conditions is one of predicates"),
        };
        Self::new(Scalar::condition(operation, self.condition.arguments.clone()))
    }

    pub fn test(&self, inputs: &Inputs<'_>) -> Result<Outcome> {
        Ok(self.condition.evaluate(inputs)?.outcome(inputs.rows))
    }

    /// The verdict on rows that all have these values, and NULL in any other column.
    pub fn judge_values(&self, supplied: &BySlot<Supplied<'_>>) -> Verdict {
        match self.test(&Inputs::of_one_row(supplied)) {
            Ok(Outcome { may_pass, refused: None }) => may_pass.value(0).into(),
            _ => Verdict::Maybe,
        }
    }

    /// For rows whose values, in its one column, all come from `dictionary`: the verdict, and if that leaves it open
    /// and few entries may pass, a screen for those.
    pub fn judge_dictionary(
        &self,
        dictionary: &Dictionary,
        conversion: &Conversion,
        may_have_nulls: bool,
    ) -> (Verdict, Option<Arc<Leaf>>) {
        const FEW_ENTRIES: usize = 1000;
        let Some(known) = self.condition.on_dictionary(self.columns[0].slot, dictionary, Some(conversion)) else {
            return (Verdict::Maybe, None);
        };
        let entries = known.entries.clone().outcome(dictionary.entries.len());
        let (count, of_nulls) = (bits::count(&entries.may_pass), self.judge_values(&BySlot::default()));
        let of_entries = match count {
            0 => Verdict::Never,
            _ if count == entries.may_pass.len() && entries.refused.is_none() => Verdict::Always,
            _ => Verdict::Maybe,
        };
        if of_entries != Verdict::Maybe && (!may_have_nulls || of_entries == of_nulls) {
            return (of_entries, None);
        }
        let screen = || {
            let passing = take(&dictionary.entries, &bits::positions(&entries.may_pass), None).ok()?;
            let test = Test::equal_to_any(&passing, Keys::of_kind(self.kind.as_ref()?));
            Some(Arc::new(Leaf::new(&self.columns[0], test, of_nulls != Verdict::Never)))
        };
        (Verdict::Maybe, (count <= FEW_ENTRIES && count < entries.may_pass.len()).then(screen).flatten())
    }
}
