//! The names of a row's fields, for a builder that keeps their numbers.

use arrow::error::ArrowError;
use foldhash::HashMap;
use parquet_variant::{MetadataBuilder, VariantMetadata, WritableMetadataBuilder};

use super::encoded::invalid;
use crate::error::Result;

#[derive(Debug, Default)]
pub struct Names<'a> {
    stored: Vec<&'a str>,
    numbers: HashMap<&'a str, u32>,
    /// Of shredded fields, which a writer should have stored too.
    added: Vec<String>,
    added_numbers: HashMap<String, u32>,
}

impl<'a> Names<'a> {
    pub fn change_to(&mut self, metadata: &VariantMetadata<'a>) {
        self.stored.clear();
        self.stored.extend(metadata.iter());
        self.numbers.clear();
        self.numbers.extend(self.stored.iter().copied().zip(0..));
    }

    /// The row's new metadata, if it lacked any name.
    pub fn end_row(&mut self) -> Result<Option<Vec<u8>>> {
        if self.added.is_empty() {
            return Ok(None);
        }
        if self.numbers.len() < self.stored.len() {
            return Err(invalid("its metadata lacks one name and repeats another"));
        }
        let mut metadata = WritableMetadataBuilder::default();
        metadata.extend(self.stored.iter().copied().chain(self.added.iter().map(String::as_str)));
        metadata.finish();
        self.truncate_field_names(0);
        Ok(Some(metadata.into_inner()))
    }
}

impl MetadataBuilder for Names<'_> {
    fn try_upsert_field_name(&mut self, name: &str) -> Result<u32, ArrowError> {
        if let Some(&number) = self.numbers.get(name).or_else(|| self.added_numbers.get(name)) {
            return Ok(number);
        }
        let number = self.num_field_names() as u32;
        self.added.push(name.into());
        self.added_numbers.insert(name.into(), number);
        Ok(number)
    }

    fn field_name(&self, number: usize) -> &str {
        self.stored.get(number).copied().unwrap_or_else(|| &self.added[number - self.stored.len()])
    }

    fn num_field_names(&self) -> usize {
        self.stored.len() + self.added.len()
    }

    /// The stored ones always stay.
    fn truncate_field_names(&mut self, len: usize) {
        for name in self.added.drain(len.saturating_sub(self.stored.len())..) {
            self.added_numbers.remove(&name);
        }
    }

    fn finish(&mut self) -> usize {
        0
    }
}
