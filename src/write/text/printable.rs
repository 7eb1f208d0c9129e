//! Keeping control characters off a terminal. The command compiles this file too.

use std::borrow::Cow;

/// Control characters, and those that break or reorder a line.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with each unprintable character as an escape, such as `\n` or `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if is_unprintable(character) { escaped.extend(character.escape_default()) } else { escaped.push(character) }
    }
    escaped.into()
}
