//! From a table file's text to paths and options.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::de::{DeTable, DeValue};

use super::places::{self, invalid};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::schema::{Cast, parse_time, parse_type};

pub(super) const VERSION: u32 = 1;

/// A table without a table file among its paths.
pub(crate) struct Described {
    pub paths: Vec<PathBuf>,
    pub options: Options,
}

/// A value that stands for a text is taken as it was typed, so that no number is rounded. Here it is only allowed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    paths: Vec<String>,
    #[serde(default)]
    exclude_files: Vec<String>,
    match_by: Option<String>,
    path_pattern: Option<String>,
    schema_from: Option<String>,
    case_sensitive: Option<bool>,
    partitions: Option<bool>,
    raw_files: Option<bool>,
    #[serde(rename = "modified_after")]
    _modified_after: Option<IgnoredAny>,
    #[serde(rename = "modified_before")]
    _modified_before: Option<IgnoredAny>,
    #[serde(rename = "rename")]
    _rename: Option<BTreeMap<String, IgnoredAny>>,
    #[serde(rename = "default")]
    _default: Option<BTreeMap<String, IgnoredAny>>,
    #[serde(rename = "cast")]
    _cast: Option<BTreeMap<String, IgnoredAny>>,
    #[serde(rename = "try_cast")]
    _try_cast: Option<BTreeMap<String, IgnoredAny>>,
}

/// The options of `call` come after the file's own, and win over them.
pub(super) fn parse(text: &str, path: &Path, call: &Options) -> Result<Described> {
    // The parser's own text quotes the line, which may hold a secret.
    let malformed = |error: toml::de::Error| {
        let line = error.span().map(|span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
        let place = line.map(|line| format!(" in line {line}")).unwrap_or_default();
        invalid(format!("the table file is not valid{place}: {}", error.message().trim()))
            .with_fix("`unionscan schema PATH --format toml` writes one to start from")
    };
    let document = DeTable::parse(text).map_err(malformed)?.into_inner();
    check_version(&document)?;
    let keys: Keys = toml::from_str(text).map_err(malformed)?;
    if keys.paths.is_empty() {
        return Err(invalid("the table file names no path. Add one, as in paths = [\"orders\"]"));
    }
    let time = |key| texts_under(&document, key)?.pop().map(|(_, text)| parse_time(&text)).transpose();
    let schema_from = keys.schema_from.map(|own| places::resolve(&own, path)).transpose()?;
    let options = Options {
        case_sensitive: call.case_sensitive || keys.case_sensitive == Some(true),
        partitions: call.partitions && keys.partitions != Some(false),
        raw_files: call.raw_files || keys.raw_files == Some(true),
        exclude_files: [keys.exclude_files, call.exclude_files.clone()].concat(),
        casts: [casts(&document)?, call.casts.clone()].concat(),
        renames: [texts_under(&document, "rename")?, call.renames.clone()].concat(),
        defaults: [texts_under(&document, "default")?, call.defaults.clone()].concat(),
        match_by: call.match_by.or(keys.match_by.map(|text| text.parse()).transpose()?),
        path_pattern: call.path_pattern.clone().or(keys.path_pattern),
        modified_after: call.modified_after.or(time("modified_after")?),
        modified_before: call.modified_before.or(time("modified_before")?),
        schema_from: call.schema_from.clone().or(schema_from.filter(|_| call.schema.is_none())),
        ..call.clone()
    };
    Ok(Described { paths: keys.paths.iter().map(|own| places::resolve(own, path)).collect::<Result<_>>()?, options })
}

/// Before the keys, as a later version may have others.
fn check_version(document: &DeTable<'_>) -> Result<()> {
    match texts_under(document, "version")?.pop().map(|(_, text)| text.parse::<u32>()) {
        Some(Ok(VERSION)) => Ok(()),
        Some(Ok(later)) if later > VERSION => Err(Error::new(
            ErrorKind::Unsupported,
            format!("the table file has version {later}, and this release reads up to {VERSION}. Upgrade unionscan"),
        )),
        _ => Err(invalid(format!("a table file must start with the line `version = {VERSION}`"))),
    }
}

/// A struct comes before its fields, whose casts it would otherwise undo.
fn casts(document: &DeTable<'_>) -> Result<Vec<Cast>> {
    let mut casts = Vec::new();
    for (key, or_null) in [("cast", false), ("try_cast", true)] {
        for (column, name) in texts_under(document, key)? {
            casts.push(Cast { to: parse_type(&name).map_err(|error| error.in_column(&column))?, column, or_null });
        }
    }
    casts.sort_by(|a, b| a.column.cmp(&b.column));
    match casts.windows(2).find(|pair| pair[0].column == pair[1].column) {
        Some(pair) => Err(invalid(format!("the table file casts {} twice. Keep one", pair[0].column))),
        None => Ok(casts),
    }
}

/// The value of `key` or the values in its table, each after its name there. `a.b = 1` names the field `a.b`.
fn texts_under(document: &DeTable<'_>, key: &str) -> Result<Vec<(String, String)>> {
    let (mut texts, mut pending) = (Vec::new(), Vec::from_iter(document.get(key).map(|value| (Vec::new(), value))));
    while let Some((names, value)) = pending.pop() {
        let text = match value.get_ref() {
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(number) if number.radix() == 10 => number.as_str().into(),
            DeValue::Float(number) => number.as_str().into(),
            DeValue::Boolean(value) => value.to_string(),
            DeValue::Datetime(time) => time.to_string(),
            DeValue::Table(table) => {
                let below = table.iter().map(|(name, value)| ([&names[..], &[&**name.get_ref()]].concat(), value));
                pending.extend(below.rev());
                continue;
            }
            _ => {
                return Err(invalid(format!("{} must be one text in quotes", [&[key], &names[..]].concat().join("."))));
            }
        };
        texts.push((names.join("."), text));
    }
    Ok(texts)
}
