//! Thrift's compact protocol, read in place.
//!
//! The `parquet` crate decodes a whole footer into owned values and rejects a field of an unexpected type. This reader
//! passes over whatever is not asked for, which is nearly all of a wide footer. After a fault it reads as if every
//! struct had ended, so callers check once, with [`Reader::finish`].

use crate::error::{Error, Result};

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
const STRUCT: u8 = 12;
const UUID: u8 = 13;

const MAX_DEPTH: u32 = 32;
const FAILED: usize = usize::MAX / 2;

pub(crate) struct Reader<'a> {
    data: &'a [u8],
    at: usize,
}

/// A field's or a list item's value. Whichever method is called consumes it, and gives `None` for another type.
pub(crate) struct Value<'r, 'a> {
    reader: &'r mut Reader<'a>,
    kind: u8,
}

impl<'a> Reader<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self { data, at: 0 }
    }

    /// The number of bytes read. `what` names the structure for the error.
    pub fn finish(&self, what: &str) -> Result<usize> {
        if self.at <= self.data.len() {
            Ok(self.at)
        } else {
            Err(Error::corrupt(format_args!("{what} cannot be parsed")))
        }
    }

    /// For bytes that start with a struct.
    pub fn as_struct(&mut self) -> Value<'_, 'a> {
        Value { reader: self, kind: STRUCT }
    }

    #[inline]
    pub fn fields(&mut self, mut visit: impl FnMut(i16, Value<'_, 'a>)) {
        let mut id = 0i16;
        loop {
            let header = self.byte();
            if header == 0 {
                return;
            }
            id = if header >> 4 == 0 { self.integer() as i16 } else { id.wrapping_add((header >> 4).into()) };
            visit(id, Value { reader: self, kind: header & 15 });
        }
    }

    #[inline(always)]
    fn byte(&mut self) -> u8 {
        let byte = self.data.get(self.at).copied().unwrap_or(0);
        self.at += 1;
        byte
    }

    #[inline(always)]
    fn varint(&mut self) -> u64 {
        let (mut value, mut shift) = (0, 0u32);
        loop {
            let byte = self.byte();
            value |= u64::from(byte & 0x7f).wrapping_shl(shift);
            if byte < 0x80 {
                return value;
            }
            shift = shift.wrapping_add(7);
        }
    }

    #[inline(always)]
    fn integer(&mut self) -> i64 {
        unionscan_kernels::unzigzag(self.varint())
    }

    /// A count of things that take at least a byte each.
    #[inline(always)]
    fn count(&mut self) -> usize {
        let count = self.varint();
        if count > self.data.len().saturating_sub(self.at) as u64 {
            self.at = FAILED;
            return 0;
        }
        count as usize
    }

    #[inline(always)]
    fn list_header(&mut self) -> (usize, u8) {
        let header = self.byte();
        // In a list, a boolean takes a byte of its own.
        let kind = if matches!(header & 15, TRUE | FALSE) { BYTE } else { header & 15 };
        (if header >> 4 == 15 { self.count() } else { (header >> 4).into() }, kind)
    }

    #[inline(always)]
    fn skip(&mut self, kind: u8, depth: u32) {
        match kind {
            I16..=I64 => while self.byte() >= 0x80 {},
            BINARY => {
                let len = self.count();
                self.at += len;
            }
            TRUE | FALSE => {}
            // By value, so that the position stays in a register.
            STRUCT => self.at = Self { ..*self }.end_of_struct(depth + 1),
            _ => self.at = Self { ..*self }.end_of_other(kind, depth + 1),
        }
    }

    fn end_of_struct(self, depth: u32) -> usize {
        let (mut reader, mut open) = (Self { data: self.data, at: self.at }, 1u32);
        while open > 0 {
            let header = reader.byte();
            if (1..16).contains(&header) {
                reader.varint();
            }
            match header & 15 {
                I16..=I64 => while reader.byte() >= 0x80 {},
                STRUCT => open += 1,
                _ if header == 0 => open -= 1,
                kind => reader.skip(kind, depth),
            }
        }
        reader.at
    }

    fn end_of_other(self, kind: u8, depth: u32) -> usize {
        let mut reader = Self { data: self.data, at: self.at };
        match kind {
            _ if depth > MAX_DEPTH => return FAILED,
            LIST | SET => {
                let (count, kind) = reader.list_header();
                for _ in 0..count {
                    reader.skip(kind, depth);
                }
            }
            BYTE => reader.at += 1,
            DOUBLE => reader.at += 8,
            UUID => reader.at += 16,
            MAP => {
                let count = reader.count();
                let kinds = if count > 0 { reader.byte() } else { 0 };
                for kind in (0..count).flat_map(|_| [kinds >> 4, kinds & 15]) {
                    reader.skip(kind.max(BYTE), depth);
                }
            }
            _ => return FAILED,
        }
        reader.at
    }
}

impl<'a> Value<'_, 'a> {
    #[inline]
    pub fn skip(self) {
        self.reader.skip(self.kind, 0);
    }

    /// Like [`Value::raw`], and much quicker for a struct of the same shape as the last one that `shape` saw.
    #[inline]
    pub fn raw_like(self, shape: &mut Shape) -> &'a [u8] {
        let rest = self.reader.data.get(self.reader.at..).unwrap_or_default();
        if let Some(same) = shape.start_of(rest).filter(|_| self.kind == STRUCT) {
            self.reader.at += same.len();
            return same;
        }
        let (is_struct, raw) = (self.kind == STRUCT, self.raw());
        if is_struct {
            shape.missed(raw);
        }
        raw
    }

    /// The encoded bytes of a struct or a list, to be read later.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        let start = self.reader.at;
        self.reader.skip(self.kind, 0);
        self.reader.data.get(start..self.reader.at).unwrap_or_default()
    }

    /// Like [`Value::raw`], and shows the id of each of a struct's own fields.
    #[inline]
    pub fn raw_with_ids(self, mut see: impl FnMut(i16)) -> &'a [u8] {
        let start = self.reader.at;
        Value { reader: &mut *self.reader, kind: self.kind }.fields(|id, value| {
            see(id);
            value.skip();
        });
        self.reader.data.get(start..self.reader.at).unwrap_or_default()
    }

    #[inline]
    pub fn integer(self) -> Option<i64> {
        match self.kind {
            I16..=I64 => return Some(self.reader.integer()),
            BYTE => return Some((self.reader.byte() as i8).into()),
            _ => self.skip(),
        }
        None
    }

    /// `None` if it is negative.
    #[inline]
    pub fn unsigned(self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    pub fn boolean(self) -> Option<bool> {
        match self.kind {
            TRUE | FALSE => Some(self.kind == TRUE),
            _ => self.integer().map(|byte| byte == i64::from(TRUE)),
        }
    }

    #[inline]
    pub fn bytes(self) -> Option<&'a [u8]> {
        if self.kind != BINARY {
            self.skip();
            return None;
        }
        let len = self.reader.count();
        self.reader.at += len;
        self.reader.data.get(self.reader.at - len..self.reader.at)
    }

    #[inline]
    pub fn fields(self, visit: impl FnMut(i16, Value<'_, 'a>)) {
        if self.kind == STRUCT { self.reader.fields(visit) } else { self.skip() }
    }

    /// The id of a union's member.
    pub fn variant(self) -> Option<i16> {
        let mut variant = None;
        self.fields(|id, value| {
            variant = Some(id);
            value.skip();
        });
        variant
    }

    #[inline]
    pub fn items(self, mut visit: impl FnMut(Value<'_, 'a>)) {
        if !matches!(self.kind, LIST | SET) {
            return self.skip();
        }
        let (count, kind) = self.reader.list_header();
        for _ in 0..count {
            if self.reader.at <= self.reader.data.len() {
                visit(Value { reader: self.reader, kind });
            }
        }
    }
}

/// Reads a list that [`Value::raw`] set aside.
pub(crate) fn items<'a>(raw: &'a [u8], visit: impl FnMut(Value<'_, 'a>)) {
    Value { reader: &mut Reader::new(raw), kind: LIST }.items(visit);
}

/// How many items such a list has.
pub(crate) fn count_items(raw: &[u8]) -> u64 {
    let mut count = 0;
    items(raw, |item| (count += 1, item.skip()).1);
    count
}

/// An encoded struct with its payload masked out. Bytes that agree with it parse the same way, to the same end, and
/// neighbouring chunks of a wide footer mostly do.
#[derive(Default)]
pub(crate) struct Shape {
    bytes: Vec<u8>,
    mask: Vec<u8>,
    /// Raised by a miss and lowered by a hit, so that a footer without repeats is seldom learnt from.
    misses: u32,
}

impl Shape {
    #[inline]
    fn start_of<'a>(&mut self, data: &'a [u8]) -> Option<&'a [u8]> {
        let start = data.get(..self.bytes.len()).filter(|start| !start.is_empty())?;
        let differences =
            start.iter().zip(&self.bytes).zip(&self.mask).fold(0, |all, ((a, b), mask)| all | (a ^ b) & mask);
        self.misses /= 1 + u32::from(differences == 0);
        (differences == 0).then_some(start)
    }

    fn missed(&mut self, raw: &[u8]) {
        self.misses += 1;
        if self.misses % 16 == 2 {
            (self.bytes, self.mask) = (raw.to_vec(), vec![0xff; raw.len()]);
            mask_payload(Value { reader: &mut Reader::new(raw), kind: STRUCT }, &mut self.mask, 0);
        }
    }
}

/// Clears the bits of `mask` that have no say in where anything ends. Those that it leaves only make a shape stricter.
fn mask_payload(value: Value<'_, '_>, mask: &mut [u8], depth: u32) {
    let start = value.reader.at;
    let (payload, bits) = match value.kind {
        _ if depth > MAX_DEPTH => return value.skip(),
        STRUCT => return value.fields(|_, field| mask_payload(field, mask, depth + 1)),
        LIST | SET => return value.items(|item| mask_payload(item, mask, depth + 1)),
        I16..=I64 => (start..start + value.raw().len(), 0x80),
        BINARY => {
            let len = value.reader.count();
            value.reader.at += len;
            (value.reader.at - len..value.reader.at, 0)
        }
        _ => return value.skip(),
    };
    mask.get_mut(payload).unwrap_or_default().fill(bits);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_only_matches_structs_that_end_where_it_does() {
        // An i64, a binary, and a list of two structs with an i32 each.
        let model = [0x16, 0x85, 0x01, 0x18, 2, b'a', b'b', 0x19, 0x2c, 0x15, 4, 0, 0x15, 6, 0, 0];
        let mut shape = Shape::default();
        (0..2).for_each(|_| shape.missed(&model));
        let mut matches = 0;
        for (at, byte) in (0..model.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
            let mut other = model;
            other[at] = byte;
            if shape.start_of(&other).is_some() {
                assert_eq!(Reader::new(&other).end_of_struct(0), model.len());
                matches += 1;
            }
        }
        // Any two bytes of text, any seven bits of each of four varint bytes, and the other ten bytes as they are.
        assert_eq!(matches, 2 * 256 + 4 * 128 + 10);
    }
}
