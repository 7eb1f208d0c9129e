//! Something that every match of a pattern contains, and that whole pages can be searched for.

use arrow::array::{Array, BinaryViewArray};
use arrow::buffer::BooleanBuffer;
use memchr::memmem::Finder;
use unionscan_kernels::bits::every;
use unionscan_kernels::search::{EitherSpelling, containing};

const KELVIN_SIGN: &str = "\u{212a}";
/// Besides their upper case, each is the lower case of another character, or a part of that, or stands for invalid bytes.
const IRREGULAR: &str = "åθωǆǉǌǳ\u{307}\u{fffd}";

#[derive(Debug)]
pub(super) enum Clue {
    None,
    Text(Box<Finder<'static>>),
    AnyCase { lower: String, needle: EitherSpelling },
}

/// The one other character that has this as its lower case, or itself, if that has as many bytes. The Kelvin sign and `İ`
/// are left to the caller.
fn upper_case_of(lower: char) -> Option<char> {
    let mut upper = lower.to_uppercase();
    upper.next().filter(|own| upper.len() == 0 && own.len_utf8() == lower.len_utf8() && !IRREGULAR.contains(lower))
}

impl Clue {
    pub fn in_same_case<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let longest = texts.max_by_key(|text| text.len());
        longest.map_or(Self::None, |text| Self::Text(Finder::new(text).into_owned().into()))
    }

    /// `texts` are in lower case.
    pub fn in_any_case<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let stretches = texts.flat_map(|text| text.split(|character| upper_case_of(character).is_none()));
        // The lower case of `İ` is an `i` and a combining dot, which may follow the stretch.
        let longest = stretches.map(|text| text.strip_suffix('i').unwrap_or(text)).max_by_key(|text| text.len());
        let Some(text) = longest.filter(|text| !text.is_empty()) else { return Self::None };
        let lower = &text[..text.floor_char_boundary(EitherSpelling::LONGEST)];
        let upper: String = lower.chars().filter_map(upper_case_of).collect();
        Self::AnyCase { lower: lower.into(), needle: EitherSpelling::new(lower.as_bytes(), upper.as_bytes()) }
    }

    /// Whether its candidates are exactly the values that contain `text`.
    pub fn is_just(&self, text: &[u8]) -> bool {
        match self {
            Self::None => false,
            Self::Text(own) => own.needle() == text,
            Self::AnyCase { lower, .. } => lower.as_bytes() == text && lower.is_ascii() && !lower.contains('k'),
        }
    }

    pub fn candidates(&self, array: &BinaryViewArray) -> BooleanBuffer {
        match self {
            Self::None => every(true, array.len()),
            Self::Text(text) => containing(array, &**text),
            Self::AnyCase { lower, needle } if lower.contains('k') => {
                &containing(array, needle) | &containing(array, &Finder::new(KELVIN_SIGN))
            }
            Self::AnyCase { needle, .. } => containing(array, needle),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_is_found_by_its_lower_case() {
        let is_missed = |character: &char| {
            let (text, mut lower) = (character.to_string(), character.to_lowercase());
            lower.any(|lower| {
                let clue = Clue::in_any_case([lower.to_string().as_str()].into_iter());
                !clue.candidates(&vec![text.as_bytes()].into()).value(0)
            })
        };
        let changing = ('\0'..=char::MAX).filter(|&character| !character.to_lowercase().eq([character]));
        assert_eq!(changing.filter(is_missed).collect::<String>(), "");
        assert_eq!(upper_case_of('ς'), Some('Σ'));
    }
}
