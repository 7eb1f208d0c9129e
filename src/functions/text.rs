//! Functions of strings. Positions and lengths count characters, from 1.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StringViewArray, StringViewBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType::{self, Boolean, Int64, Utf8View};

use super::function::{Arguments, Course, Function};
use super::given::Given;
use super::numbers::gather;
use crate::error::Result;
use crate::schema::as_bytes;

/// So much text may be made between two questions for room.
const UNASKED_BYTES: usize = 64 << 10;

/// One argument's strings.
#[derive(Clone, Copy)]
pub(super) struct Texts<'a>(&'a StringViewArray);

impl<'a> Texts<'a> {
    pub fn of(arguments: &Arguments<'a>, argument: usize) -> Self {
        Self(arguments.arrays[argument].as_string_view())
    }

    #[inline]
    pub fn at(self, row: usize) -> &'a str {
        self.0.value(if self.0.len() == 1 { 0 } else { row })
    }
}

struct Out<'a> {
    arguments: &'a Arguments<'a>,
    builder: StringViewBuilder,
    unasked: usize,
}

impl Out<'_> {
    #[inline]
    fn push(&mut self, text: &str) -> Result<()> {
        self.unasked += text.len();
        if self.unasked > UNASKED_BYTES {
            (self.arguments.room)(std::mem::take(&mut self.unasked) as u64)?;
        }
        self.builder.append_value(text);
        Ok(())
    }
}

/// `push` is called for each row in which no argument is NULL.
#[inline]
fn build(arguments: &Arguments<'_>, mut push: impl FnMut(usize, &mut Out<'_>) -> Result<()>) -> Result<ArrayRef> {
    let mut out = Out { arguments, builder: StringViewBuilder::with_capacity(arguments.rows), unasked: 0 };
    for row in 0..arguments.rows {
        if arguments.is_null(row) { out.builder.append_null() } else { push(row, &mut out)? }
    }
    Ok(Arc::new(out.builder.finish()))
}

/// Strings that are parts of others.
pub(super) fn sliced<'a>(arguments: &Arguments<'_>, mut slice: impl FnMut(usize) -> &'a str) -> Result<ArrayRef> {
    build(arguments, |row, out| out.push(slice(row)))
}

/// Strings that are written anew, and are not much longer than the arguments.
pub(super) fn written(arguments: &Arguments<'_>, mut write: impl FnMut(usize, &mut String)) -> Result<ArrayRef> {
    let mut text = String::new();
    build(arguments, |row, out| {
        text.clear();
        write(row, &mut text);
        out.push(&text)
    })
}

fn tested(arguments: &Arguments<'_>, mut test: impl FnMut(usize) -> bool) -> Result<ArrayRef> {
    let passes = BooleanBuffer::collect_bool(arguments.rows, |row| !arguments.is_null(row) && test(row));
    Ok(Arc::new(BooleanArray::new(passes, arguments.nulls.clone())))
}

/// The types of so many strings, and then of so many integers.
fn parameters(arguments: &[Given], texts: usize, integers: usize) -> Option<Vec<DataType>> {
    let parameter =
        |(place, argument): (usize, &Given)| if place < texts { argument.text() } else { argument.integer() };
    (arguments.len() == texts + integers).then(|| arguments.iter().enumerate().map(parameter).collect())?
}

/// Any flat value joins as its text.
pub(super) fn concat(left: &Given, right: &Given) -> Option<Function> {
    let is_flat = !left.data_type.is_nested() && !right.data_type.is_nested();
    is_flat.then(|| {
        Function::new([Utf8View, Utf8View], Utf8View, |arguments| {
            let (left, right) = (Texts::of(arguments, 0), Texts::of(arguments, 1));
            written(arguments, |row, out| out.extend([left.at(row), right.at(row)]))
        })
    })
}

pub(super) fn change_case(arguments: &[Given], to_upper: bool) -> Option<Function> {
    Some(Function::new(parameters(arguments, 1, 0)?, Utf8View, move |arguments| {
        let texts = Texts::of(arguments, 0);
        written(arguments, |row, out| match texts.at(row) {
            text if text.is_ascii() => {
                out.push_str(text);
                if to_upper { out.make_ascii_uppercase() } else { out.make_ascii_lowercase() }
            }
            text => out.extend(text.chars().map(if to_upper { upper_case } else { lower_case })),
        })
    }))
}

/// One character for one, whatever stands beside it.
fn lower_case(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn upper_case(character: char) -> char {
    let moved = |by| char::from_u32(u32::from(character) + by).unwrap_or(character);
    match (character, character.to_uppercase()) {
        (_, mut upper) if upper.len() == 1 => upper.next().unwrap_or(character),
        // Of those that would become several, these also have a single capital.
        ('ß', _) => 'ẞ',
        ('ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ', _) => moved(8),
        ('ᾳ' | 'ῃ' | 'ῳ', _) => moved(9),
        _ => character,
    }
}

/// The characters of a string, or the bytes of a binary.
pub(super) fn length(value: &Given) -> Option<Function> {
    let is_binary = matches!(value.data_type, DataType::BinaryView | DataType::FixedSizeBinary(_));
    let parameter = if is_binary { value.data_type.clone() } else { value.text()? };
    Some(Function::new([parameter], Int64, move |arguments| {
        let values = as_bytes(&arguments.arrays[0]);
        let length = |value: &[u8]| match is_binary || value.is_ascii() {
            true => value.len(),
            false => value.iter().filter(|&&byte| byte & 0xc0 != 0x80).count(),
        };
        gather(|| (0..values.len()).map(|row| Some(length(values.value(row)) as i64))).finish(&Int64, arguments)
    }))
}

pub(super) fn trim(arguments: &[Given], at_start: bool, at_end: bool) -> Option<Function> {
    let parameters = parameters(arguments, arguments.len().clamp(1, 2), 0)?;
    Some(Function::new(parameters, Utf8View, move |arguments| {
        let (texts, chosen) = (Texts::of(arguments, 0), (arguments.arrays.len() > 1).then(|| Texts::of(arguments, 1)));
        sliced(arguments, |row| {
            // Unicode's spaces, without tabs and line breaks.
            let is_space = |c: char| c.is_whitespace() && !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}');
            let is_trimmed = |c: char| chosen.map_or_else(|| is_space(c), |chosen| chosen.at(row).contains(c));
            let text = if at_start { texts.at(row).trim_start_matches(is_trimmed) } else { texts.at(row) };
            if at_end { text.trim_end_matches(is_trimmed) } else { text }
        })
    }))
}

/// The byte at which a character starts, counting from 0, or from the end if `position` is negative.
fn boundary(text: &str, position: i64) -> usize {
    let count = usize::try_from(position.unsigned_abs()).unwrap_or(usize::MAX).min(text.len());
    match position >= 0 {
        true if text.as_bytes()[..count].is_ascii() => count,
        true => text.char_indices().nth(count).map_or(text.len(), |(byte, _)| byte),
        false => text.char_indices().rev().take(count).last().map_or(0, |(byte, _)| byte),
    }
}

/// `left` or `right`. A negative count is how many to leave out.
pub(super) fn end_of(arguments: &[Given], is_left: bool) -> Option<Function> {
    let function = Function::new(parameters(arguments, 1, 1)?, Utf8View, move |arguments| {
        let (texts, counts) = (Texts::of(arguments, 0), arguments.counts(1)?);
        sliced(arguments, |row| match (texts.at(row), counts[arguments.place(1, row)]) {
            (_, 0) => "",
            (text, count) if is_left => &text[..boundary(text, count)],
            (text, count) => &text[boundary(text, count.saturating_neg())..],
        })
    });
    Some(if is_left { as_prefix(function, &arguments[1]) } else { function })
}

fn as_prefix(function: Function, length: &Given) -> Function {
    match length.integer_constant().and_then(|length| usize::try_from(length).ok()) {
        Some(length @ 1..) => function.with_course(Course::Prefix(length)),
        _ => function,
    }
}

/// A negative start counts from the end, and a negative length takes what lies before the start.
pub(super) fn substring(arguments: &[Given]) -> Option<Function> {
    let function = Function::new(parameters(arguments, 1, arguments.len().clamp(2, 3) - 1)?, Utf8View, |arguments| {
        let (texts, starts) = (Texts::of(arguments, 0), arguments.counts(1)?);
        let lengths = (arguments.arrays.len() > 2).then(|| arguments.counts(2)).transpose()?;
        sliced(arguments, |row| {
            let (text, start) = (texts.at(row), starts[arguments.place(1, row)]);
            let start = if start < 0 { start.saturating_add(text.chars().count() as i64) } else { start - 1 };
            let end =
                lengths.as_ref().map_or(i64::MAX, |lengths| start.saturating_add(lengths[arguments.place(2, row)]));
            &text[boundary(text, start.min(end).max(0))..boundary(text, start.max(end).max(0))]
        })
    });
    Some(match arguments {
        [_, start, length] if start.integer_constant() == Some(1) => as_prefix(function, length),
        _ => function,
    })
}

pub(super) fn replace(arguments: &[Given]) -> Option<Function> {
    Some(Function::new(parameters(arguments, 3, 0)?, Utf8View, |arguments| {
        let [texts, olds, news] = [0, 1, 2].map(|argument| Texts::of(arguments, argument));
        build(arguments, |row, out| {
            let (text, old, new) = (texts.at(row), olds.at(row), news.at(row));
            if old.is_empty() || !text.contains(old) {
                return out.push(text);
            }
            // It may grow without bound, so a long result asks for its room before it is made.
            if text.len().saturating_mul(new.len()) > UNASKED_BYTES {
                (arguments.room)(text.matches(old).count() as u64 * new.len() as u64)?;
            }
            out.push(&text.replace(old, new))
        })
    }))
}

/// A negative number counts from the end, and a part that is not there is empty.
pub(super) fn split_part(arguments: &[Given]) -> Option<Function> {
    fn nth<T>(mut parts: impl Iterator<Item = T> + Clone, number: i64) -> Option<T> {
        let position = if number < 0 { number.saturating_add(parts.clone().count() as i64) } else { number - 1 };
        parts.nth(position.try_into().ok()?)
    }
    Some(Function::new(parameters(arguments, 2, 1)?, Utf8View, |arguments| {
        let (texts, separators, numbers) = (Texts::of(arguments, 0), Texts::of(arguments, 1), arguments.counts(2)?);
        sliced(arguments, |row| {
            let (text, separator, number) = (texts.at(row), separators.at(row), numbers[arguments.place(2, row)]);
            let part = match separator.as_bytes() {
                [] => nth(text.split_inclusive(|_| true), number),
                // Parts are mostly too short for a search to pay for its start.
                &[separator] => {
                    let (mut start, parts) = (0, text.as_bytes().split(move |&byte| byte == separator));
                    let ranges = parts.map(move |part| {
                        start += part.len() + 1;
                        start - 1 - part.len()..start - 1
                    });
                    nth(ranges, number).map(|range| &text[range])
                }
                _ => nth(text.split(separator), number),
            };
            part.unwrap_or_default()
        })
    }))
}

/// `starts_with`, `ends_with` and `contains`, for what is sought in each row. A constant is a `LIKE`.
pub(super) fn search(arguments: &[Given], is_found: fn(&str, &str) -> bool) -> Option<Function> {
    Some(Function::new(parameters(arguments, 2, 0)?, Boolean, move |arguments| {
        let (texts, sought) = (Texts::of(arguments, 0), Texts::of(arguments, 1));
        tested(arguments, |row| is_found(texts.at(row), sought.at(row)))
    }))
}
