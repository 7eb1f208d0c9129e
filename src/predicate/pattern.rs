//! `LIKE` and `ILIKE`.

use arrow::array::BinaryViewArray;
use arrow::buffer::BooleanBuffer;
use memchr::memmem::Finder;
use unionscan_kernels::bits::retain;

use super::clue::Clue;
use super::set::RangeSet;

#[derive(Debug)]
pub(crate) struct Pattern {
    /// As SQL, from the keyword on.
    pub sql: String,
    ignore_case: bool,
    /// What lies between the `%`s. The first is anchored at the start, and the last at the end.
    segments: Vec<Vec<Token>>,
    clue: Clue,
    /// It has only `%` and ASCII text, so what other letters become in lower case hardly matters.
    sees_only_ascii: bool,
}

#[derive(Debug)]
enum Token {
    Text(Box<Finder<'static>>),
    AnyCharacter,
}

fn clue_in(segments: &[Vec<Token>], ignore_case: bool) -> Clue {
    // A value's start or end is quicker to test than to search for, unless it must first be put in lower case.
    let searched = if ignore_case { segments } else { segments.get(1..segments.len() - 1).unwrap_or_default() };
    let texts = searched.iter().flatten().filter_map(|token| match token {
        Token::Text(text) => str::from_utf8(text.needle()).ok(),
        Token::AnyCharacter => None,
    });
    if ignore_case { Clue::in_any_case(texts) } else { Clue::in_same_case(texts) }
}

impl Pattern {
    /// `None` if the pattern ends in its escape character.
    pub fn new(text: &str, escape: Option<char>, ignore_case: bool) -> Option<Self> {
        let (mut segments, mut segment, mut literal) = (Vec::new(), Vec::new(), String::new());
        let flush = |literal: &mut String, segment: &mut Vec<Token>| {
            let text = if ignore_case { literal.to_lowercase() } else { literal.clone() };
            segment.extend((!text.is_empty()).then(|| Token::Text(Box::new(Finder::new(&text).into_owned()))));
            literal.clear();
        };
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            match character {
                _ if Some(character) == escape => literal.push(characters.next()?),
                '_' | '%' => {
                    flush(&mut literal, &mut segment);
                    if character == '_' {
                        segment.push(Token::AnyCharacter);
                    } else if segments.is_empty() || !segment.is_empty() {
                        segments.push(std::mem::take(&mut segment));
                    }
                }
                _ => literal.push(character),
            }
        }
        flush(&mut literal, &mut segment);
        segments.push(segment);
        let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
        let escape = escape.map(|escape| format!(" ESCAPE {}", quoted(&escape.to_string()))).unwrap_or_default();
        Some(Self {
            sql: format!("{}LIKE {}{escape}", if ignore_case { "I" } else { "" }, quoted(text)),
            ignore_case,
            sees_only_ascii: text.is_ascii() && !text.contains('_'),
            clue: clue_in(&segments, ignore_case),
            segments,
        })
    }

    /// The values that match, if they are one range. Then the pattern itself is not needed.
    pub fn as_range(&self) -> Option<RangeSet<Vec<u8>>> {
        let plain = !self.ignore_case && matches!(self.segments[0][..], [] | [Token::Text(_)]);
        match &self.segments[1..] {
            [] if plain => Some(RangeSet::equal_to(self.prefix())),
            [last] if plain && last.is_empty() => Some(self.screen()),
            _ => None,
        }
    }

    fn prefix(&self) -> &[u8] {
        match self.segments[0].first() {
            Some(Token::Text(text)) if !self.ignore_case => text.needle(),
            _ => &[],
        }
    }

    /// The values that start as every match must.
    pub fn screen(&self) -> RangeSet<Vec<u8>> {
        RangeSet::starting_with(self.prefix())
    }

    pub fn test_all(&self, array: &BinaryViewArray) -> BooleanBuffer {
        let candidates = self.clue.candidates(array);
        if let [first, middle, last] = &self.segments[..]
            && let ([], [Token::Text(text)], []) = (&first[..], &middle[..], &last[..])
            && self.clue.is_just(text.needle())
        {
            return candidates;
        }
        let mut lowered = Vec::new();
        retain(&candidates, |row| match array.value(row) {
            value if !self.ignore_case => self.matches(value),
            value if value.is_ascii() || self.sees_only_ascii && !may_lower_to_ascii(value) => {
                lowered.clear();
                lowered.extend(value.iter().map(u8::to_ascii_lowercase));
                self.matches(&lowered)
            }
            value => self.matches(String::from_utf8_lossy(value).to_lowercase().as_bytes()),
        })
    }

    fn matches(&self, value: &[u8]) -> bool {
        let Some(rest) = strip_start(value, &self.segments[0]) else { return false };
        let Some((last, middle)) = self.segments[1..].split_last() else { return rest.is_empty() };
        // Taking each segment's first occurrence leaves the most room for the others.
        strip_end(rest, last)
            .and_then(|rest| middle.iter().try_fold(rest, |rest, segment| after_first(rest, segment)))
            .is_some()
    }
}

impl RangeSet<Vec<u8>> {
    pub fn equal_to(value: &[u8]) -> Self {
        Self::from_flips(false, [value.to_vec(), [value, &[0]].concat()]).without_empty_flip()
    }

    /// `prefix` is UTF-8, or the start of some.
    pub fn starting_with(prefix: &[u8]) -> Self {
        if prefix.is_empty() {
            Self::constant(true)
        } else {
            Self::from_flips(false, [prefix.to_vec(), after_all_starting_with(prefix)])
        }
    }

    /// The strings whose first `length` characters, at least one, are in this set.
    pub fn of_prefixes(&self, length: usize) -> Self {
        let first_reaching = |flip: &Vec<u8>| match (0..flip.len()).filter(|&at| starts_character(flip[at])).nth(length)
        {
            Some(end) => after_all_starting_with(&flip[..end]),
            None => flip.clone(),
        };
        Self::from_flips(self.contains(&[][..]), self.flips().iter().map(first_reaching))
    }

    /// Nothing lies below the empty string, so a flip there belongs to the start.
    pub fn without_empty_flip(&self) -> Self {
        let longest = self.ranges().flat_map(|(start, end)| [start, end]).flatten().last().cloned().unwrap_or_default();
        self.preimage(&Vec::new(), &longest, Vec::clone)
    }
}

/// UTF-8 has no byte that could overflow.
fn after_all_starting_with(prefix: &[u8]) -> Vec<u8> {
    let mut after = prefix.to_vec();
    after.last_mut().into_iter().for_each(|last| *last = last.saturating_add(1));
    after
}

/// The lower case of `İ` and of the Kelvin sign has an ASCII letter. These are their last bytes.
fn may_lower_to_ascii(value: &[u8]) -> bool {
    memchr::memchr2(0xb0, 0xaa, value).is_some()
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

fn skip_character(value: &[u8]) -> Option<&[u8]> {
    let rest = value.get(1..)?;
    Some(&rest[rest.iter().position(|&byte| starts_character(byte)).unwrap_or(rest.len())..])
}

fn strip_start<'a>(value: &'a [u8], tokens: &[Token]) -> Option<&'a [u8]> {
    tokens.iter().try_fold(value, |rest, token| match token {
        Token::Text(text) => rest.strip_prefix(text.needle()),
        Token::AnyCharacter => skip_character(rest),
    })
}

fn strip_end<'a>(value: &'a [u8], tokens: &[Token]) -> Option<&'a [u8]> {
    tokens.iter().try_rfold(value, |rest, token| match token {
        Token::Text(text) => rest.strip_suffix(text.needle()),
        Token::AnyCharacter => {
            (!rest.is_empty()).then(|| &rest[..rest.iter().rposition(|&byte| starts_character(byte)).unwrap_or(0)])
        }
    })
}

fn after_first<'a>(mut value: &'a [u8], tokens: &[Token]) -> Option<&'a [u8]> {
    loop {
        if let Some(Token::Text(text)) = tokens.first() {
            value = &value[text.find(value)?..];
        }
        if let Some(rest) = strip_start(value, tokens) {
            return Some(rest);
        }
        value = skip_character(value)?;
    }
}
