//! A function whose types are settled.

use std::fmt;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;

use crate::error::Result;

/// Asked before memory is taken for text. It fails if the rows would take too much.
pub(crate) type Room<'a> = &'a (dyn Fn(u64) -> Result<()> + Sync);

type Kernel = dyn Fn(&Arguments<'_>) -> Result<ArrayRef> + Send + Sync;

pub(crate) struct Function {
    /// The type that each argument is first cast to.
    pub parameters: Vec<DataType>,
    pub result: DataType,
    /// It is NULL wherever an argument is.
    pub is_strict: bool,
    /// If set, any other NULL that it gives stands for a value that it refuses.
    pub refusal: Option<Refusal>,
    pub course: Course,
    /// It takes a `decimal` as `Decimal64` too. Any function may give that, where the digits fit.
    pub takes_short_decimals: bool,
    kernel: Box<Kernel>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refusal {
    Cast,
    Overflow,
    NoSuchDate,
}

/// How the result moves with one argument while the others are constant. Counts are in the argument's own unit.
pub(crate) enum Course {
    Unknown,
    /// On each side of zero it only rises or only falls, and it refuses only the values beyond some point.
    Monotone,
    /// Likewise, but it starts anew again and again. This gives the first such count after a count.
    Cyclic(Box<dyn Fn(i64) -> Option<i64> + Send + Sync>),
    /// Likewise, apart from small jumps. This gives the counts at which it may jump over a result.
    Jumping(Box<dyn Fn(i64) -> Vec<i64> + Send + Sync>),
    /// It is the first so many characters.
    Prefix(usize),
    /// It is TRUE only for text that starts with one of these.
    NeedsPrefix(Vec<Vec<u8>>),
}

pub(crate) struct Arguments<'a> {
    /// One of a single value stands for every row.
    pub arrays: &'a [ArrayRef],
    pub rows: usize,
    /// The rows in which any is NULL.
    pub nulls: Option<NullBuffer>,
    pub room: Room<'a>,
}

impl Function {
    pub fn new(
        parameters: impl Into<Vec<DataType>>,
        result: DataType,
        kernel: impl Fn(&Arguments<'_>) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let (parameters, kernel) = (parameters.into(), Box::new(kernel));
        Self {
            parameters,
            result,
            is_strict: true,
            refusal: None,
            course: Course::Unknown,
            takes_short_decimals: false,
            kernel,
        }
    }

    pub fn refusing(self, refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..self }
    }

    pub fn with_course(self, course: Course) -> Self {
        Self { course, ..self }
    }

    pub fn monotone(self) -> Self {
        self.with_course(Course::Monotone)
    }

    pub fn taking_short_decimals(self) -> Self {
        Self { takes_short_decimals: true, ..self }
    }

    /// Its kernel decides what a NULL argument gives.
    pub fn seeing_nulls(self) -> Self {
        Self { is_strict: false, ..self }
    }

    pub fn apply(&self, arguments: &Arguments<'_>) -> Result<ArrayRef> {
        (self.kernel)(arguments)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} -> {}", self.parameters, self.result)
    }
}

impl<'a> Arguments<'a> {
    pub fn new(arrays: &'a [ArrayRef], room: Room<'a>) -> Self {
        let rows = arrays.iter().map(|array| array.len()).max().unwrap_or(1);
        let nulls_of = |array: &ArrayRef| match array.logical_nulls().filter(|nulls| nulls.null_count() > 0)? {
            nulls if nulls.len() == rows => Some(nulls),
            _ => Some(NullBuffer::new_null(rows)),
        };
        let nulls = arrays.iter().fold(None, |all, array| NullBuffer::union(all.as_ref(), nulls_of(array).as_ref()));
        Self { arrays, rows, nulls, room }
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Where a row's value is in the array of one argument.
    pub fn place(&self, argument: usize, row: usize) -> usize {
        if self.arrays[argument].len() == 1 { 0 } else { row }
    }
}
