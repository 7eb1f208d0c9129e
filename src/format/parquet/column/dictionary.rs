//! A chunk's dictionary page. A large one is decompressed only up to the largest code so far, and just the entries
//! that are asked for are decoded.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::ArrayRef;
use arrow::buffer::{BooleanBuffer, Buffer};
use unionscan_kernels::gather::{append_fixed_at, largest};
use unionscan_kernels::recycle;

use super::pages::Pages;
use crate::error::{Error, Result};
use crate::format::parquet::encoding::collector::Collector;
use crate::format::parquet::encoding::gradual::Gradual;
use crate::format::parquet::encoding::hybrid::ends_early;
use crate::format::parquet::encoding::page::{Header, gradual_body};
use crate::format::parquet::encoding::values::PageValues;
use crate::format::parquet::encryption::Module;
use crate::format::parquet::metadata::numbers::{DICTIONARY_PAGE, PLAIN, PLAIN_DICTIONARY};
use crate::format::parquet::metadata::physical::Physical;
use crate::format::{Allowance, Lazy, Picks, force};
use crate::schema::{Dictionary, Values};
use crate::storage::OpenFile;

/// Up to this many entries are always decoded together.
pub(crate) const SMALL: usize = 1024;

/// A leaf's pages in one row group, with the dictionary that their readers share.
pub(crate) struct ColumnChunk {
    pub pages: Pages,
    dictionary: DictionaryPage,
}

impl ColumnChunk {
    pub fn new(pages: Pages) -> Self {
        Self { pages, dictionary: DictionaryPage::default() }
    }

    pub fn is_dictionary_read(&self) -> bool {
        self.dictionary.is_read.load(Ordering::Relaxed)
    }

    pub fn dictionary_len(&self, file: &OpenFile) -> Result<usize> {
        self.dictionary.len(&self.pages, file)
    }

    pub fn whole_dictionary(&self, file: &OpenFile) -> Result<Arc<Dictionary>> {
        self.dictionary.whole(&self.pages, file)
    }

    /// The values that `codes` stand for. The caller expects to ask for none beyond the chunk's first `values_end`.
    pub fn look_up(&self, file: &OpenFile, codes: Vec<u32>, values_end: u64) -> Result<Values> {
        if self.pages.leaf_type.has_null_code {
            return self.look_up_categories(file, codes);
        }
        if let Some(bytes) = self.dictionary.copy_entries(&self.pages, file, &codes, values_end)? {
            return entries(recycle::buffer(bytes), codes.len(), &self.pages).map(Values::Plain);
        }
        Values::coded(self.whole_dictionary(file)?, codes)
    }

    /// pandas keeps its codes in the narrowest signed integers that hold them.
    fn look_up_categories(&self, file: &OpenFile, mut codes: Vec<u32>) -> Result<Values> {
        let dictionary = self.whole_dictionary(file)?;
        let entries = dictionary.entries.len();
        let is_present = |code: &u32| (*code as usize) < entries || !matches!(*code, 0xff | 0xffff | u32::MAX);
        let present: BooleanBuffer = codes.iter().map(is_present).collect();
        codes.retain(is_present);
        let values = if codes.is_empty() { Values::none() } else { Values::coded(dictionary, codes)? };
        values.spread(Some(&present))
    }
}

#[derive(Default)]
struct DictionaryPage {
    header: Lazy<Header>,
    is_read: AtomicBool,
    begun: Mutex<Option<Begun>>,
    whole: Lazy<Arc<Dictionary>>,
}

struct Begun {
    bytes: Gradual,
    /// Where each entry ends, as far as they have been walked, if their lengths vary.
    ends: Vec<u32>,
    /// How many entries have been copied out, and their bytes.
    copied: (usize, usize),
}

impl DictionaryPage {
    fn header(&self, chunk: &Pages, file: &OpenFile) -> Result<&Header> {
        force(&self.header, || {
            let header = chunk.first_header(file)?;
            let is_dictionary = header.kind == DICTIONARY_PAGE && matches!(header.encoding, PLAIN | PLAIN_DICTIONARY);
            if is_dictionary { Ok(header) } else { Err(Error::corrupt("a column has codes but no dictionary")) }
        })
    }

    fn len(&self, chunk: &Pages, file: &OpenFile) -> Result<usize> {
        Ok(self.header(chunk, file)?.values)
    }

    fn begin(&self, chunk: &Pages, file: &OpenFile, values_end: u64) -> Result<Begun> {
        let header = self.header(chunk, file)?;
        // Writers number entries as they meet them, so no value's code is above its own place.
        let share = values_end as f64 / header.values.max(1) as f64;
        let seal = chunk.seal(Module::DictionaryPage);
        let bytes = gradual_body(file, chunk.range.start, header, chunk.compression, seal, share, &chunk.limits)?;
        self.is_read.store(true, Ordering::Relaxed);
        Ok(Begun { bytes, ends: Vec::new(), copied: (0, 0) })
    }

    fn whole(&self, chunk: &Pages, file: &OpenFile) -> Result<Arc<Dictionary>> {
        // The lock is taken first, so that no other thread begins the page again meanwhile.
        let mut begun = self.begun.lock().unwrap_or_else(PoisonError::into_inner);
        let finish = || {
            let bytes = begun.take().map_or_else(|| self.begin(chunk, file, u64::MAX), Ok)?.bytes.finish()?;
            entries(bytes, self.header(chunk, file)?.values, chunk).map(Dictionary::new)
        };
        force(&self.whole, finish).cloned()
    }

    /// The entries for `codes`, plainly encoded. `None` once the whole dictionary is the cheaper way.
    fn copy_entries(&self, chunk: &Pages, file: &OpenFile, codes: &[u32], values_end: u64) -> Result<Option<Vec<u8>>> {
        let (mut begun, physical) =
            (self.begun.lock().unwrap_or_else(PoisonError::into_inner), chunk.leaf_type.physical);
        let count = begun.as_ref().map_or(0, |begun| begun.copied.0) + codes.len();
        let entries = self.len(chunk, file)?;
        // Where few numbers repeat, decoding each entry once saves nothing.
        let is_never_worth_it = matches!(physical.width(), Some(4 | 8)) && entries as u64 * 2 > chunk.values;
        let is_worth_decoding = entries <= SMALL || entries <= count * 4 && !is_never_worth_it;
        if is_worth_decoding || self.whole.get().is_some() || physical == Physical::Boolean {
            return Ok(None);
        }
        let needed = largest(codes) as usize + 1;
        if needed > entries {
            return Ok(None);
        }
        let Begun { bytes, ends, copied } = match &mut *begun {
            Some(begun) => begun,
            unset => unset.insert(self.begin(chunk, file, values_end)?),
        };
        let place = |ends: &[u32], code: usize| -> Range<usize> {
            match physical.width() {
                Some(width) => code * width..(code + 1) * width,
                None => code.checked_sub(1).map_or(0, |before| ends[before] as usize)..ends[code] as usize,
            }
        };
        if physical == Physical::Bytes {
            walk_entries(bytes, ends, needed)?;
        }
        // Copies of a long entry could take far more than the page.
        let text_len = || codes.iter().map(|&code| place(ends, code as usize).len()).sum();
        let len = physical.width().map_or_else(text_len, |width| width * codes.len());
        *copied = (count, copied.1 + len);
        if copied.1 > bytes.len() * 2 {
            return Ok(None);
        }
        let end = place(ends, needed - 1).end;
        let page = bytes.reach(end)?.get(..end).ok_or_else(ends_early)?;
        let mut out = Vec::new();
        match physical.width() {
            Some(width) => append_fixed_at(page, width, codes, &mut out),
            None => {
                recycle::reserve(&mut out, len);
                codes.iter().for_each(|&code| out.extend_from_slice(&page[place(ends, code as usize)]));
            }
        }
        Ok(Some(out))
    }
}

/// Finds the ends of the first `needed` entries, each of which follows its length.
fn walk_entries(bytes: &mut Gradual, ends: &mut Vec<u32>, needed: usize) -> Result<()> {
    let (mut at, len) = (ends.last().map_or(0, |&end| end as usize), bytes.len());
    while ends.len() < needed {
        let page = Some(bytes.reach(at + 4)?).filter(|page| page.len() >= at + 4).ok_or_else(ends_early)?;
        while let Some(length) = page.get(at..).and_then(<[u8]>::first_chunk).filter(|_| ends.len() < needed) {
            at =
                Some(at + 4 + u32::from_le_bytes(*length) as usize).filter(|&end| end <= len).ok_or_else(ends_early)?;
            ends.push(at as u32);
        }
    }
    Ok(())
}

fn entries(data: Buffer, count: usize, chunk: &Pages) -> Result<ArrayRef> {
    match PageValues::new(PLAIN, data, count, chunk.leaf_type.physical, &chunk.limits)? {
        PageValues::Fixed { data, width } => chunk.leaf_type.fixed_values(data.slice_with_length(0, count * width)),
        PageValues::Prefixed(data) if data.len() / 4 < count => Err(ends_early()),
        mut values => {
            let no_dictionary = |_| Err(Error::corrupt("a dictionary refers to itself"));
            let allowance = Allowance::only_limits(chunk.limits);
            let meter = &mut allowance.meter();
            let mut entries = Collector::new(&chunk.leaf_type, &no_dictionary, count, meter);
            values.pick(&Picks::all(count), &mut entries)?;
            entries.finish()?.flatten()
        }
    }
}
