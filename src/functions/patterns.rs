//! Regular expressions, on the engine of the `regex` crate.

use std::sync::{Arc, Mutex};

use arrow::array::{Array, AsArray, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType::{Boolean, Int64, Utf8View};
use regex_automata::meta::{Cache, Regex};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Input, MatchKind, Span};
use regex_syntax::hir::literal::{ExtractKind, Extractor};
use regex_syntax::hir::{Hir, HirKind, Look};
use unionscan_kernels::bits::{every, retain};
use unionscan_kernels::search::{Needle, containing};

use super::function::{Arguments, Course, Function};
use super::given::Given;
use super::text::{Texts, sliced};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::lock;
use crate::schema::as_bytes;

struct Pattern {
    regex: Regex,
    /// What every match of an anchored one starts with one of.
    prefixes: Option<Vec<Vec<u8>>>,
    clues: Option<Clues>,
    /// The engine's own pool would be asked once for each row.
    caches: Mutex<Vec<Cache>>,
}

/// Texts of which every match has one, to search whole pages for.
struct Clues {
    searcher: Prefilter,
    shortest: usize,
}

impl Needle for Clues {
    fn width(&self) -> usize {
        self.shortest
    }

    fn find(&self, text: &[u8]) -> Option<usize> {
        self.searcher.find(text, Span::from(0..text.len())).map(|found| found.start)
    }
}

impl Clues {
    fn new(hir: &Hir, kind: ExtractKind) -> Option<Self> {
        /// Shorter ones are in most values.
        const SHORTEST: usize = 3;
        let mut texts = Extractor::new().kind(kind).extract(hir);
        texts.make_inexact();
        texts.optimize_for_prefix_by_preference();
        let searcher = Prefilter::new(MatchKind::LeftmostFirst, texts.literals()?).filter(Prefilter::is_fast)?;
        Some(Self { searcher, shortest: texts.min_literal_len().filter(|&shortest| shortest >= SHORTEST)? })
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::InvalidFilter, message)
}

impl Pattern {
    /// `None` unless the pattern and any options are constants. A NULL one never runs, and counts as empty.
    fn new(pattern: &Given, options: Option<&Given>) -> Result<Option<Self>> {
        fn constant(given: &Given) -> Option<&str> {
            if given.is_null() { Some("") } else { given.text_constant() }
        }
        let (Some(pattern), Some(options)) = (constant(pattern), options.map_or(Some(""), constant)) else {
            return Ok(None);
        };
        let mut parser = regex_syntax::ParserBuilder::new();
        for option in options.chars() {
            match option {
                'c' | 'i' => parser.case_insensitive(option == 'i'),
                's' => parser.dot_matches_new_line(true),
                _ => return Err(invalid(format!("{option:?} is not an option of a pattern. They are c, i and s"))),
            };
        }
        let hir = parser.build().parse(pattern).map_err(|error| {
            // Its last line has the cause. The others repeat the pattern.
            let message = error.to_string();
            invalid(format!("the pattern is not valid: {}", message.rsplit("error: ").next().unwrap_or_default()))
        })?;
        let regex = Regex::builder()
            .build_from_hir(&hir)
            .map_err(|_| invalid("the pattern is too large. Simplify it".into()))?;
        let is_anchored = hir.properties().look_set_prefix().contains(Look::Start);
        let prefixes = Extractor::new().extract(&hir);
        let prefixes = prefixes
            .literals()
            .filter(|_| is_anchored)
            .map(|all| all.iter().map(|own| own.as_bytes().to_vec()).collect());
        let clues = [ExtractKind::Prefix, ExtractKind::Suffix]
            .into_iter()
            .filter(|_| !is_anchored)
            .find_map(|kind| Clues::new(&hir, kind));
        Ok(Some(Self { regex, prefixes, clues, caches: Mutex::default() }))
    }

    /// The rows that are worth running it on.
    fn candidates(&self, arguments: &Arguments<'_>) -> BooleanBuffer {
        let texts = &arguments.arrays[0];
        let rows =
            self.clues.as_ref().map_or_else(|| every(true, texts.len()), |clues| containing(&as_bytes(texts), clues));
        arguments.nulls.as_ref().map_or_else(|| rows.clone(), |nulls| &rows & nulls.inner())
    }

    fn with_cache<T>(&self, search: impl FnOnce(&mut Cache) -> T) -> T {
        let spare = lock(&self.caches).pop();
        let mut cache = spare.unwrap_or_else(|| self.regex.create_cache());
        let found = search(&mut cache);
        lock(&self.caches).push(cache);
        found
    }
}

pub(super) fn matches(arguments: &[Given]) -> Result<Option<Function>> {
    let ([text, pattern] | [text, pattern, _]) = arguments else { return Ok(None) };
    let (Some(_), Some(mut pattern)) = (text.text(), Pattern::new(pattern, arguments.get(2))?) else { return Ok(None) };
    let course = pattern.prefixes.take().map_or(Course::Unknown, Course::NeedsPrefix);
    let function = Function::new(vec![Utf8View; arguments.len()], Boolean, move |arguments| {
        let texts = arguments.arrays[0].as_string_view();
        let passes = pattern.with_cache(|cache| {
            let input = |row| Input::new(texts.value(row)).earliest(true);
            retain(&pattern.candidates(arguments), |row| pattern.regex.search_half_with(cache, &input(row)).is_some())
        });
        Ok(Arc::new(BooleanArray::new(passes, arguments.nulls.clone())))
    });
    Ok(Some(function.with_course(course)))
}

/// Without a match it is empty.
pub(super) fn extract(arguments: &[Given]) -> Result<Option<Function>> {
    let [text, given, rest @ ..] = arguments else { return Ok(None) };
    let group = rest.first().map_or(Some(0), Given::integer_constant).filter(|_| rest.len() <= 2);
    let (Some(_), Some(group), Some(pattern)) = (text.text(), group, Pattern::new(given, rest.get(1))?) else {
        return Ok(None);
    };
    let groups = pattern.regex.captures_len() - 1;
    let Some(group) = usize::try_from(group).ok().filter(|&group| group <= groups || given.is_null()) else {
        return Err(invalid(format!("the pattern has no group {group}. Its groups are 0 to {groups}")));
    };
    Ok(Some(Function::new(&[Utf8View, Utf8View, Int64, Utf8View][..arguments.len()], Utf8View, move |arguments| {
        // Each group has a slot for its start and one for its end.
        let (texts, candidates, mut slots) =
            (Texts::of(arguments, 0), pattern.candidates(arguments), vec![None; 2 * group + 2]);
        pattern.with_cache(|cache| {
            sliced(arguments, |row| {
                let text = texts.at(row);
                let matches = candidates.value(row)
                    && pattern.regex.search_slots_with(cache, &Input::new(text), &mut slots).is_some();
                match slots[2 * group..] {
                    [Some(start), Some(end)] if matches => &text[start.get()..end.get()],
                    _ => "",
                }
            })
        })
    })))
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
