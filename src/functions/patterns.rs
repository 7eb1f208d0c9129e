//! Regular expressions, as the `regex` crate reads them.

use arrow::datatypes::DataType::{Boolean, Int64, Utf8View};
use regex::Regex;
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Hir, HirKind, Look};

use super::function::{Course, Function};
use super::given::Given;
use super::text::{Texts, sliced, tested};
use crate::error::{Error, ErrorKind, Result};

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidFilter, message)
}

/// `None` unless the pattern and any options are constants. A NULL one never runs, and counts as empty.
fn compile(pattern: &Given, options: Option<&Given>) -> Result<Option<Regex>> {
    fn constant(given: &Given) -> Option<&str> {
        if given.is_null() { Some("") } else { given.text_constant() }
    }
    let (Some(pattern), Some(options)) = (constant(pattern), options.map_or(Some(""), constant)) else {
        return Ok(None);
    };
    let flags = options.chars().map(|option| match option {
        'c' => Ok("(?-i)"),
        'i' => Ok("(?i)"),
        's' => Ok("(?s)"),
        _ => Err(invalid(format!("{option:?} is not an option of a pattern. They are c, i and s"))),
    });
    let regex = Regex::new(&(flags.collect::<Result<String>>()? + pattern)).map_err(|error| {
        // Its last line has the cause. The others repeat the pattern.
        let cause = error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
        invalid(format!("the pattern is not valid: {cause}"))
    })?;
    Ok(Some(regex))
}

pub(super) fn matches(arguments: &[Given]) -> Result<Option<Function>> {
    let ([text, pattern] | [text, pattern, _]) = arguments else { return Ok(None) };
    let (Some(_), Some(regex)) = (text.text(), compile(pattern, arguments.get(2))?) else { return Ok(None) };
    let course = prefixes(regex.as_str()).map_or(Course::Unknown, Course::NeedsPrefix);
    let function = Function::new(vec![Utf8View; arguments.len()], Boolean, move |arguments| {
        let texts = Texts::of(arguments, 0);
        tested(arguments, |row| regex.is_match(texts.at(row)))
    });
    Ok(Some(function.with_course(course)))
}

/// Without a match it is empty.
pub(super) fn extract(arguments: &[Given]) -> Result<Option<Function>> {
    let [text, pattern, rest @ ..] = arguments else { return Ok(None) };
    let group = rest.first().map_or(Some(0), Given::integer_constant).filter(|_| rest.len() <= 2);
    let (Some(_), Some(group), Some(regex)) = (text.text(), group, compile(pattern, rest.get(1))?) else {
        return Ok(None);
    };
    let groups = regex.captures_len() - 1;
    let Some(group) = usize::try_from(group).ok().filter(|&group| group <= groups || pattern.is_null()) else {
        return Err(invalid(format!("the pattern has no group {group}. Its groups are 0 to {groups}")));
    };
    Ok(Some(Function::new(&[Utf8View, Utf8View, Int64, Utf8View][..arguments.len()], Utf8View, move |arguments| {
        let (texts, mut places) = (Texts::of(arguments, 0), regex.capture_locations());
        sliced(arguments, |row| {
            let text = texts.at(row);
            let found = match group {
                0 => regex.find(text).map(|found| (found.start(), found.end())),
                _ => regex.captures_read(&mut places, text).and_then(|_| places.get(group)),
            };
            found.map_or("", |(start, end)| &text[start..end])
        })
    })))
}

/// What every match of an anchored pattern starts with one of.
fn prefixes(pattern: &str) -> Option<Vec<Vec<u8>>> {
    let hir =
        regex_syntax::parse(pattern).ok().filter(|hir| hir.properties().look_set_prefix().contains(Look::Start))?;
    Some(Extractor::new().extract(&hir).literals()?.iter().map(|literal| literal.as_bytes().to_vec()).collect())
}

/// A pattern that is only text, as whether anything may come before it, the text, and whether anything may come after.
pub(crate) fn as_like(pattern: &str) -> Option<(bool, String, bool)> {
    let hir = regex_syntax::parse(pattern).ok()?;
    let parts = if let HirKind::Concat(parts) = hir.kind() { &parts[..] } else { std::slice::from_ref(&hir) };
    let after_start = parts.strip_prefix(&[Hir::look(Look::Start)]);
    let before_end = after_start.unwrap_or(parts).strip_suffix(&[Hir::look(Look::End)]);
    let [only] = before_end.or(after_start).unwrap_or(parts) else { return None };
    let HirKind::Literal(text) = only.kind() else { return None };
    Some((after_start.is_none(), String::from_utf8(text.0.to_vec()).ok()?, before_end.is_none()))
}
