//! Values as JSON.

use std::io::Write;
use std::ops::Range;

use arrow::datatypes::Fields;

use super::cells::{Cells, Kind};
use super::printable::is_unprintable;

/// A quoted name and its colon, in whole blocks, which are copied without a call.
pub struct Key {
    blocks: Vec<[u8; 16]>,
    len: usize,
}

pub fn keys(fields: &Fields) -> Vec<Key> {
    fields.iter().map(|field| key(field.name())).collect()
}

pub fn key(name: &str) -> Key {
    let mut text = Vec::new();
    string(name, &mut text);
    text.push(b':');
    let block = |part: &[u8]| std::array::from_fn(|at| part.get(at).copied().unwrap_or(0));
    Key { blocks: text.chunks(16).map(block).collect(), len: text.len() }
}

pub fn object(keys: &[Key], columns: &[Cells], row: usize, out: &mut Vec<u8>) {
    enclose(*b"{}", 0..keys.len(), out, |column, out| {
        let (key, start) = (&keys[column], out.len());
        key.blocks.iter().for_each(|block| out.extend_from_slice(block));
        out.truncate(start + key.len);
        value(&columns[column], row, out);
    });
}

pub fn enclose(brackets: [u8; 2], items: Range<usize>, out: &mut Vec<u8>, write: impl Fn(usize, &mut Vec<u8>)) {
    out.push(brackets[0]);
    for item in items.clone() {
        if item > items.start {
            out.push(b',');
        }
        write(item, out);
    }
    out.push(brackets[1]);
}

#[inline(always)]
pub fn value(cells: &Cells, row: usize, out: &mut Vec<u8>) {
    if cells.is_null(row) {
        return out.extend_from_slice(b"null");
    }
    let is_quoted = matches!(cells.kind, Kind::Symbol | Kind::Text);
    if is_quoted {
        out.push(b'"');
    }
    let start = out.len();
    if cells.kind != Kind::Text {
        cells.write(row, out);
    } else if cells.write_and_search(row, out, may_need_escape) {
        let raw = out.split_off(start);
        escape(&String::from_utf8_lossy(&raw), out);
    }
    if cells.kind == Kind::Float && !out.last().is_some_and(u8::is_ascii_digit) {
        out.insert(start, b'"');
        out.push(b'"');
    }
    if is_quoted {
        out.push(b'"');
    }
}

#[inline(always)]
fn may_need_escape(byte: u8) -> bool {
    !(b' '..=b'~').contains(&byte) | (byte == b'"') | (byte == b'\\')
}

/// It escapes more than JSON asks for, so that it is safe on a terminal.
fn escape(mut text: &str, out: &mut Vec<u8>) {
    loop {
        let (plain, rest) = text.split_at(text.bytes().position(may_need_escape).unwrap_or(text.len()));
        out.extend_from_slice(plain.as_bytes());
        let Some(character) = rest.chars().next() else { return };
        let own;
        (own, text) = rest.split_at(character.len_utf8());
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(own.as_bytes()[0].escape_ascii()),
            _ if is_unprintable(character) => _ = write!(out, "\\u{:04x}", u32::from(character)),
            _ => out.extend_from_slice(own.as_bytes()),
        }
    }
}

/// With its quotes.
pub fn string(text: &str, out: &mut Vec<u8>) {
    out.push(b'"');
    escape(text, out);
    out.push(b'"');
}
