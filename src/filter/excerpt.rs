//! Errors that point at a place in the SQL text.

use std::fmt::Display;
use std::ops::Range;

use super::expr::{MOST_LEVELS, MOST_PARTS, Operand};
use crate::error::{Error, ErrorKind};

/// The most characters shown before, in and after the place: a filter may be megabytes long.
const REACH: usize = 30;

impl Operand {
    /// An error about this operand, with a caret under it if it was parsed from text.
    pub(crate) fn error(&self, kind: ErrorKind, message: impl Display) -> Error {
        match &self.place {
            Some(place) => error_at(kind, message, &place.sql, place.bytes.clone()),
            None => Error::new(kind, message.to_string()),
        }
    }

    pub(crate) fn too_large(&self) -> Error {
        self.error(ErrorKind::LimitExceeded, too_large())
    }
}

pub(super) fn too_large() -> String {
    format!("an expression may nest {MOST_LEVELS} levels and have {MOST_PARTS} parts, and this has more. Simplify it")
}

pub(super) fn error_at(kind: ErrorKind, message: impl Display, sql: &str, bytes: Range<usize>) -> Error {
    let line_start = sql[..bytes.start].rfind('\n').map_or(0, |newline| newline + 1);
    let line_end = sql[bytes.start..].find(['\r', '\n']).map_or(sql.len(), |length| bytes.start + length);
    let (before, rest) = (&sql[line_start..bytes.start], &sql[bytes.start..line_end]);
    let label = match sql.trim_end().contains('\n') {
        true => format!("line {}: ", sql[..line_start].matches('\n').count() + 1),
        false => String::new(),
    };
    let lead = match before.char_indices().nth_back(REACH) {
        Some((cut, _)) => format!("{label}…{}", &before[cut..]),
        None => format!("{label}{before}"),
    };
    let carets = sql[bytes.start..bytes.end.min(line_end)].chars().take(REACH).count().max(1);
    let tail = match rest.char_indices().nth(carets + REACH) {
        Some((cut, _)) => format!("{}…", &rest[..cut]),
        None => rest.to_owned(),
    };
    let line = format!("{lead}{tail}").replace(char::is_control, " ");
    let indent = " ".repeat(lead.chars().count());
    Error::new(kind, format!("{message}\n    {line}\n    {indent}{}", "^".repeat(carets)))
}
