//! Reading a path in a variant.

use std::sync::Arc;

use arrow::buffer::BooleanBuffer;

use super::{Extraction, Source};
use crate::error::{Error, Result};
use crate::format::{ColumnReader, Meter, Picks, Target};
use crate::schema::{Dictionary, Values};
use crate::storage::OpenFile;

#[derive(Clone)]
pub(super) struct ExtractingReader {
    pub extraction: Arc<Extraction>,
    pub source: Source,
    /// `None` if there is nothing to read.
    pub inner: Option<Box<dyn ColumnReader>>,
}

impl ColumnReader for ExtractingReader {
    fn read(&mut self, file: &OpenFile, start: u64, picks: &Picks, meter: &mut Meter<'_>) -> Result<Values> {
        let Some(inner) = &mut self.inner else {
            return Values::none().spread(Some(&BooleanBuffer::new_unset(picks.count())));
        };
        let values = inner.read(file, start, picks, meter)?;
        match &self.source {
            Source::Parts(parts) => self.extraction.get.extract(&parts.field, &values).map(Values::Plain),
            _ => self.extraction.converted_values(values),
        }
    }

    fn duplicate(&self) -> Box<dyn ColumnReader> {
        Box::new(self.clone())
    }
}

impl Extraction {
    fn is_as_stored(&self) -> bool {
        self.leaf.as_ref().is_some_and(|leaf| leaf.field.kind == self.get.kind())
    }

    /// A leaf that no cast converts is read as a part of its variant, row by row.
    pub(super) fn source_to_read(&self, source: &Source) -> Source {
        match source {
            Source::Leaf
                if self.conversion().is_none()
                    && let Some(field) = self.route.field(&self.get, |_| false) =>
            {
                Source::Parts(Arc::new(Target::new(self.parents.clone(), field)))
            }
            other => other.clone(),
        }
    }

    /// `None` if an entry could become NULL.
    pub(super) fn converted_dictionary(self: &Arc<Self>, stored: &Arc<Dictionary>) -> Option<Arc<Dictionary>> {
        if self.is_as_stored() {
            return Some(stored.clone());
        }
        let convert = || {
            let entries = self.conversion()?.convert(&stored.entries).ok()?;
            (entries.null_count() == 0).then(|| Dictionary::new(entries))
        };
        Option::clone(&*stored.memo(self, convert)?)
    }

    fn converted_values(self: &Arc<Self>, values: Values) -> Result<Values> {
        match values {
            _ if self.is_as_stored() => Ok(values),
            Values::Coded { ref dictionary, ref codes, ref nulls }
                if let Some(dictionary) = self.converted_dictionary(dictionary) =>
            {
                Ok(Values::Coded { dictionary, codes: codes.clone(), nulls: nulls.clone() })
            }
            _ => {
                let conversion =
                    self.conversion().ok_or_else(|| Error::internal("a variant's leaf does not convert"))?;
                conversion.convert(&values.flatten()?).map(Values::Plain)
            }
        }
    }
}
