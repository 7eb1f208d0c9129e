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

pub(super) struct Reader<'a> {
    data: &'a [u8],
    at: usize,
}

/// A field's or a list item's value. Whichever method is called consumes it, and gives `None` for another type.
pub(super) struct Value<'r, 'a> {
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
        crate::kernels::unzigzag(self.varint())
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
            STRUCT => self.skip_struct(depth + 1),
            _ => self.skip_other(kind, depth + 1),
        }
    }

    fn skip_struct(&mut self, depth: u32) {
        if depth > MAX_DEPTH {
            self.at = FAILED;
        }
        self.fields(|_, value| value.reader.skip(value.kind, depth));
    }

    fn skip_other(&mut self, kind: u8, depth: u32) {
        match kind {
            _ if depth > MAX_DEPTH => self.at = FAILED,
            LIST | SET => {
                let (count, kind) = self.list_header();
                (0..count).for_each(|_| self.skip(kind, depth));
            }
            BYTE => self.at += 1,
            DOUBLE => self.at += 8,
            UUID => self.at += 16,
            MAP => {
                let count = self.count();
                let kinds = if count > 0 { self.byte() } else { 0 };
                (0..count).for_each(|_| {
                    [kinds >> 4, kinds & 15].into_iter().for_each(|kind| self.skip(kind.max(BYTE), depth))
                });
            }
            _ => self.at = FAILED,
        }
    }
}

impl<'a> Value<'_, 'a> {
    #[inline]
    pub fn skip(self) {
        self.reader.skip(self.kind, 0);
    }

    /// The encoded bytes of a struct or a list, to be read later.
    #[inline]
    pub fn raw(self) -> &'a [u8] {
        let start = self.reader.at;
        self.reader.skip(self.kind, 0);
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
pub(super) fn items<'a>(raw: &'a [u8], visit: impl FnMut(Value<'_, 'a>)) {
    Value { reader: &mut Reader::new(raw), kind: LIST }.items(visit);
}
