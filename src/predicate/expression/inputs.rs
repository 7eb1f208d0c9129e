//! The columns that an expression reads, and bringing them to their unified types.

use std::cell::OnceCell;

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use unionscan_kernels::bits::every;

use super::outcome::{Evaluated, Refused};
use crate::error::{Error, ErrorKind, Result};
use crate::functions::Room;
use crate::predicate::slots::BySlot;
use crate::schema::{Conversion, Values};

/// One column's values for some rows, as its file has them.
pub(crate) struct Supplied<'a> {
    pub values: Values,
    /// `None` if they have the unified type already.
    pub(super) conversion: Option<&'a Conversion>,
    converted: OnceCell<Result<Evaluated>>,
}

pub(crate) struct Inputs<'a> {
    /// At least one.
    pub rows: usize,
    /// A column that is not here is NULL.
    pub supplied: &'a BySlot<Supplied<'a>>,
    pub room: Room<'a>,
}

/// For constants and dictionaries, which have no window to make shorter.
pub(super) fn little_room(bytes: u64) -> Result<()> {
    const MOST: u64 = 64 << 20;
    if bytes <= MOST { Ok(()) } else { Err(Error::new(ErrorKind::LimitExceeded, "it makes more than 64 MiB of text")) }
}

impl<'a> Inputs<'a> {
    pub fn of_one_row(supplied: &'a BySlot<Supplied<'a>>) -> Self {
        Self { rows: 1, supplied, room: &little_room }
    }
}

impl<'a> Supplied<'a> {
    pub fn new(values: Values, conversion: Option<&'a Conversion>) -> Self {
        Self { values, conversion, converted: OnceCell::new() }
    }

    /// A value that the unified type cannot hold exactly is refused.
    pub(super) fn converted(&self, room: Room<'_>) -> Result<Evaluated> {
        let convert = || {
            let Some(conversion) = self.conversion else { return self.values.flatten().map(Evaluated::certain) };
            if let Conversion::Flat(flat) = conversion
                && flat.keeps_digits()
            {
                let array = self.values.flatten()?;
                if matches!(array.data_type(), DataType::Decimal64(..)) {
                    return Ok(Evaluated::certain(array));
                }
            }
            if matches!(self.values, Values::Nested(_)) {
                room(conversion.bytes_for(&self.values))?;
            }
            match conversion.apply(&self.values) {
                Err(error) if error.kind() == ErrorKind::Conversion => around_refusals(conversion, &self.values, error),
                outcome => outcome.map(Evaluated::certain),
            }
        };
        self.converted.get_or_init(convert).clone()
    }
}

#[cold]
fn around_refusals(conversion: &Conversion, values: &Values, error: Error) -> Result<Evaluated> {
    if let Conversion::Flat(flat) = conversion {
        let array = flat.clone().or_null().convert(&values.flatten()?)?;
        let valid = values.nulls().map_or_else(|| every(true, values.len()), |nulls| nulls.into_inner());
        let rows = &valid & &BooleanBuffer::collect_bool(array.len(), |row| array.is_null(row));
        return Ok(Evaluated { array, refused: Some(Refused { rows, error }) });
    }
    let mut converts = Vec::new();
    find_rows_that_convert(conversion, values, &mut converts)?;
    let converts = BooleanBuffer::from(converts);
    let array = conversion.apply(&values.keep(&converts)?.spread(Some(&converts))?)?;
    Ok(Evaluated { array, refused: Some(Refused { rows: !&converts, error }) })
}

/// By halving.
fn find_rows_that_convert(conversion: &Conversion, values: &Values, converts: &mut Vec<bool>) -> Result<()> {
    let (rows, all_convert) = (values.len(), conversion.apply(values).is_ok());
    if all_convert || rows <= 1 {
        converts.resize(converts.len() + rows, all_convert);
        return Ok(());
    }
    let first_half = BooleanBuffer::collect_bool(rows, |row| row < rows / 2);
    find_rows_that_convert(conversion, &values.keep(&first_half)?, converts)?;
    find_rows_that_convert(conversion, &values.keep(&!&first_half)?, converts)
}
