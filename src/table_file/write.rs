//! From paths and options to a table file's text.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::Serialize;

use super::places::{invalid, spelled_out};
use super::read::VERSION;
use crate::error::Result;
use crate::options::Options;
use crate::schema::keys::{Clock, Domain};
use crate::schema::text::{format_key, nanos_since_1970};
use crate::schema::{MatchBy, type_name};

/// A line that the file has only as a comment.
pub(crate) struct Hint {
    /// The key of its section.
    pub section: &'static str,
    pub name: String,
    pub value: String,
    pub reason: String,
}

/// Those that are `None` are left out.
#[derive(Serialize)]
struct Head<'a> {
    version: u32,
    paths: Vec<String>,
    exclude_files: Option<&'a [String]>,
    match_by: Option<MatchBy>,
    path_pattern: Option<&'a str>,
    schema_from: Option<String>,
    modified_after: Option<String>,
    modified_before: Option<String>,
    case_sensitive: Option<bool>,
    partitions: Option<bool>,
    raw_files: Option<bool>,
}

pub(crate) fn to_toml(paths: &[PathBuf], options: &Options, hints: &[Hint]) -> Result<String> {
    if options.schema.is_some() {
        return Err(invalid("a table file cannot hold a given schema. Take it from a file, with --schema-from"));
    }
    let mut text = lines(&Head {
        version: VERSION,
        paths: paths.iter().map(|path| spelled_out(path)).collect::<Result<_>>()?,
        exclude_files: Some(&options.exclude_files[..]).filter(|globs| !globs.is_empty()),
        match_by: options.match_by,
        path_pattern: options.path_pattern.as_deref(),
        schema_from: options.schema_from.as_deref().map(spelled_out).transpose()?,
        modified_after: options.modified_after.map(time_text),
        modified_before: options.modified_before.map(time_text),
        case_sensitive: options.case_sensitive.then_some(true),
        partitions: (!options.partitions).then_some(false),
        raw_files: options.raw_files.then_some(true),
    });
    // Of two options for one name, the later counts.
    let casts: BTreeMap<_, _> = options.casts.iter().map(|cast| (&cast.column, cast)).collect();
    let casts = |or_null: bool| {
        let own = casts.values().filter(|cast| cast.or_null == or_null);
        own.map(|cast| (cast.column.clone(), type_name(&cast.to))).collect::<BTreeMap<_, _>>()
    };
    let (renames, defaults) = (options.renames.iter().cloned().collect(), options.defaults.iter().cloned().collect());
    let sections = [("rename", renames), ("default", defaults), ("cast", casts(false)), ("try_cast", casts(true))];
    for (section, entries) in sections {
        text += &format!("\n[{section}]\n{}", lines(&entries));
        for hint in hints.iter().filter(|hint| hint.section == section) {
            let hint = format!("{}:\n{}", hint.reason, lines(&BTreeMap::from([(&hint.name, &hint.value)])));
            text.extend(hint.lines().map(|line| format!("# {line}\n")));
        }
    }
    Ok(text)
}

fn lines(entries: &impl Serialize) -> String {
    toml::to_string(entries).expect("a table file has only strings, numbers and lists")
}

fn time_text(time: SystemTime) -> String {
    format_key(arrow::datatypes::i256::from_i128(nanos_since_1970(time)), Domain::Temporal(Clock::Instant, 1))
}
