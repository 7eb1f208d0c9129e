//! Numbering the distinct values of a column chunk.

use std::hash::BuildHasher;

use arrow::array::BinaryViewArray;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::values::{Values, write_bytes};

/// How many views are remembered, with their codes.
const RECENT: usize = 256;

#[derive(Default)]
pub struct Dictionary {
    codes: HashTable<u32>,
    hasher: RandomState,
    numbers: Vec<i64>,
    /// Other values in the plain encoding, and where each starts and ends in that.
    plain: Vec<u8>,
    places: Vec<(usize, usize)>,
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// About those of its page.
    pub fn page_bytes(&self) -> usize {
        size_of_val(&self.numbers[..]) + self.plain.len()
    }

    pub fn memory(&self) -> usize {
        self.page_bytes() + size_of_val(&self.places[..]) + self.codes.allocation_size()
    }

    pub fn code_numbers(&mut self, values: &[i64], out: &mut Vec<u32>) {
        let Self { codes, hasher, numbers, .. } = self;
        out.extend(values.iter().map(|&value| {
            let hash = hasher.hash_one(value);
            codes.find(hash, |&code| numbers[code as usize] == value).copied().unwrap_or_else(|| {
                numbers.push(value);
                let code = numbers.len() as u32 - 1;
                *codes.insert_unique(hash, code, |&code| hasher.hash_one(numbers[code as usize])).get()
            })
        }));
    }

    /// Values from one entry of a scanned file's dictionary have equal views, and so have short values that are equal.
    /// Such a value is looked up, and shown to `meet`, about once.
    pub fn code_bytes(
        &mut self,
        values: &BinaryViewArray,
        width: Option<usize>,
        out: &mut Vec<u32>,
        mut meet: impl FnMut(&[u8]),
    ) {
        // No value is that long.
        let mut recent = [(u128::MAX, 0); RECENT];
        for (row, &view) in values.views().iter().enumerate() {
            let (seen, code) = &mut recent[self.hasher.hash_one(view) as usize % RECENT];
            if *seen != view {
                (*seen, *code) = (view, self.code_of(values.value(row), width));
                meet(values.value(row));
            }
            out.push(*code);
        }
    }

    fn code_of(&mut self, value: &[u8], width: Option<usize>) -> u32 {
        let Self { codes, hasher, plain, places, .. } = self;
        fn entry<'a>(plain: &'a [u8], places: &[(usize, usize)], code: u32) -> &'a [u8] {
            let (start, end) = places[code as usize];
            &plain[start..end]
        }
        let hash = hasher.hash_one(value);
        codes.find(hash, |&code| entry(plain, places, code) == value).copied().unwrap_or_else(|| {
            write_bytes(value, width, plain);
            places.push((plain.len() - value.len(), plain.len()));
            let code = places.len() as u32 - 1;
            *codes.insert_unique(hash, code, |&code| hasher.hash_one(entry(plain, places, code))).get()
        })
    }

    pub fn into_plain(mut self, width: Option<usize>) -> Vec<u8> {
        Values::Numbers(self.numbers).write_plain(width, &mut self.plain);
        self.plain
    }
}
