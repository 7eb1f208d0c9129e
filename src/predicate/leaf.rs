//! A condition on one column, and testing decoded values against it.

use std::sync::{Arc, OnceLock};

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use unionscan_kernels::bits::every;

use super::column::BoundColumn;
use super::condition::Test;
use super::matcher::{Codes, Matcher, with_nulls};
use super::members::Members;
use super::verdict::Verdict;
use crate::error::Result;
use crate::schema::text::spelled_key;
use crate::schema::{Dictionary, FlatConversion, Values, as_bytes};

/// A column, the values that pass, and whether NULL does.
#[derive(Debug)]
pub(crate) struct Leaf {
    pub column: Arc<BoundColumn>,
    pub test: Test,
    pub null_passes: bool,
    /// Under a cast that can round or fail, `test` only screens the file's values, and this decides on converted ones.
    pub after_cast: Option<(FlatConversion, Arc<Leaf>)>,
    matcher: OnceLock<Matcher>,
}

impl Leaf {
    pub(super) fn new(column: &Arc<BoundColumn>, test: Test, null_passes: bool) -> Self {
        Self {
            column: column.clone(),
            test: test.simplified(),
            null_passes,
            after_cast: None,
            matcher: OnceLock::new(),
        }
    }

    /// Which rows pass.
    pub fn test(self: &Arc<Self>, values: &Values) -> Result<BooleanBuffer> {
        let passes = match (values, &self.after_cast, &self.test) {
            (_, Some((cast, exact)), _) => return exact.test(&Values::Plain(cast.apply(values)?)),
            (_, _, Test::Every(passes)) => every(*passes, values.len()),
            (Values::Coded { dictionary, codes, .. }, ..)
                if dictionary.entries.len() / 64 <= codes.len()
                    && let Some(passing) = self.codes(dictionary) =>
            {
                passing.test(codes)
            }
            _ => self.test_array(&values.flatten()?),
        };
        Ok(with_nulls(passes, values.nulls().as_ref(), self.null_passes))
    }

    /// About the memory that it takes with a set of keys.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + if let Test::Keys(_, set) = &self.test { size_of_val(set.flips()) } else { 0 }
    }

    /// False if only NULLs matter, or only converted values, about which a dictionary tells nothing.
    pub fn depends_on_values(&self) -> bool {
        self.after_cast.is_none() && !matches!(self.test, Test::Every(_))
    }

    /// The verdict on rows whose values all come from `dictionary`.
    pub fn judge_dictionary(self: &Arc<Self>, dictionary: &Dictionary, may_have_nulls: bool) -> Verdict {
        match self.codes(dictionary).as_deref() {
            Some(&Codes::Every(passes)) if passes == self.null_passes || !may_have_nulls => passes.into(),
            _ => Verdict::Maybe,
        }
    }

    fn codes(self: &Arc<Self>, dictionary: &Dictionary) -> Option<Arc<Codes>> {
        dictionary.memo(self, || Codes::new(&self.test_array(&dictionary.entries)))
    }

    /// What it says of NULL slots is arbitrary.
    fn test_array(&self, array: &dyn Array) -> BooleanBuffer {
        let matcher = self.matcher.get_or_init(|| Matcher::new(&self.test));
        match &self.test {
            _ if array.data_type().is_null() => every(false, array.len()),
            Test::Every(passes) => every(*passes, array.len()),
            Test::Keys(_, set) => matcher.keys(array, |value| set.contains(&value)),
            Test::Among { members, negated } => match &**members {
                Members::Keys(list) => matcher.keys(array, |value| list.contains(value) != *negated),
                Members::Bytes(list) => {
                    as_bytes(array).bytes_iter().map(|value| list.contains(value) != *negated).collect()
                }
            },
            Test::Bytes(set) => matcher.bytes(set, &as_bytes(array)),
            Test::Like { pattern, negated: false } => pattern.test_all(&as_bytes(array)),
            Test::Like { pattern, negated: true } => !&pattern.test_all(&as_bytes(array)),
            Test::Spelled { domain, by_value, by_text } => {
                let passes = |text| match spelled_key(text, *domain) {
                    Some(value) => by_value.contains(&value),
                    None => by_text.contains(text),
                };
                as_bytes(array).bytes_iter().map(passes).collect()
            }
        }
    }
}
