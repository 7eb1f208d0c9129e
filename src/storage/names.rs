//! What the names in a path mean: URLs, partitions, leftovers of jobs and table formats.

use percent_encoding::percent_decode_str;

use super::hive;
use crate::error::{Error, ErrorKind};

/// Where a table keeps its index.
pub(crate) const INDEX_FOLDER: &str = "_unionscan";

pub(crate) const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Splits `scheme://rest`. One letter before the colon is a Windows drive.
pub(crate) fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_once("://")?;
    let is_scheme = scheme.len() > 1
        && scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    is_scheme.then_some((scheme, rest))
}

pub(crate) fn is_remote(text: &str) -> bool {
    split_scheme(text).is_some_and(|(scheme, _)| !scheme.eq_ignore_ascii_case("file"))
}

/// Whether the scheme's paths are percent-encoded and may carry a query. A bucket's keys are taken as typed.
fn is_web(scheme: &str) -> bool {
    scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
}

/// `text` without a URL's user, password and query.
pub(super) fn without_secrets(text: &str) -> String {
    split_secrets(text).0
}

/// The URL that may be shown, its `user:password` and its query.
pub(super) fn split_secrets(text: &str) -> (String, Option<&str>, Option<&str>) {
    let Some((scheme, rest)) = split_scheme(text) else { return (text.into(), None, None) };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    // In `abfss://container@account…` the user's place holds the container.
    let is_azure = ["abfs", "abfss", "az", "wasb", "wasbs"].contains(&&*scheme.to_ascii_lowercase());
    let names_container = is_azure && !authority.contains(':');
    let ends_in_password = !authority.starts_with('[') && authority.split_once(':').is_some_and(|(_, p)| !is_port(p));
    let at = match authority.rfind('@') {
        Some(at) => Some(at).filter(|_| !names_container),
        None => rest.find('@').filter(|_| ends_in_password),
    };
    let (location, query) = split_query(scheme, &rest[at.map_or(0, |at| at + 1)..]);
    (format!("{scheme}://{location}"), at.map(|at| &rest[..at]), query)
}

fn is_port(text: &str) -> bool {
    text.parse::<u16>().is_ok()
}

/// Splits off a URL's query. In a bucket `?` is a wildcard, unless `name=value` pairs follow it.
fn split_query<'a>(scheme: &str, rest: &'a str) -> (&'a str, Option<&'a str>) {
    if is_web(scheme) {
        let rest = rest.split('#').next().unwrap_or(rest);
        return rest.split_once('?').map_or((rest, None), |(path, query)| (path, Some(query)));
    }
    let is_query = |query: &str| {
        query.split_once('=').is_some_and(|(name, value)| {
            let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
            is_name && (value.contains('&') || !value.contains('/'))
        })
    };
    match rest.match_indices('?').find(|(at, _)| is_query(&rest[at + 1..])) {
        Some((at, _)) => (&rest[..at], Some(&rest[at + 1..])),
        None => (rest, None),
    }
}

/// Whether a name found under a directory or wildcard is something that jobs leave beside their data.
pub(super) fn is_hidden(name: &str, is_directory: bool) -> bool {
    (name.starts_with(['_', '.']) || name.ends_with("$folder$")) && !(is_directory && split_partition(name).is_some())
}

/// Whether listing a folder could give a file with this path below it. No such path leads out of the folder.
pub(crate) fn could_be_listed(path: &str) -> bool {
    let is_plain = |name: &str, is_directory| {
        !(name.is_empty() || is_hidden(name, is_directory) || cfg!(windows) && name.contains(':'))
    };
    let mut names = path.rsplit(std::path::is_separator);
    names.next().is_some_and(|name| is_plain(name, false)) && names.all(|name| is_plain(name, true))
}

pub(crate) fn split_partition(name: &str) -> Option<(&str, &str)> {
    name.split_once('=').filter(|(key, _)| !key.is_empty())
}

/// The `key=value` directories of `path`, outermost first. That of a folder ends in a separator. Each comes with how many
/// names lead to it from the offset `root`, or with 0 if it lies before that.
pub(super) fn partitions(path: &str, root: usize) -> Vec<(String, Option<String>, usize)> {
    if !path.contains('=') {
        return Vec::new();
    }
    let mut directories = names_in(path, 0);
    let above = directories.len().saturating_sub(path.get(root..).map_or(0, count_names));
    if !path.ends_with(std::path::is_separator) {
        directories.pop();
    }
    let column = |(position, name): (usize, &String)| {
        let (key, value) = split_partition(name)?;
        Some((decode(key), (value != HIVE_NULL).then(|| decode(value)), (position + 1).saturating_sub(above)))
    };
    directories.iter().enumerate().filter_map(column).collect()
}

fn count_names(path: &str) -> usize {
    path.split(std::path::is_separator).filter(|name| !name.is_empty()).count()
}

/// The names that `path` leads through, from an offset on.
pub(super) fn names_in(path: &str, start: usize) -> Vec<String> {
    let is_encoded = split_scheme(path).is_some_and(|(scheme, _)| is_web(scheme));
    let mut names = Vec::new();
    for name in path.get(start..).unwrap_or_default().split(std::path::is_separator) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(if is_encoded { decode(name) } else { name.into() }),
        }
    }
    names
}

/// Each way to split `path` into a directory and the rest, from the innermost directory to the empty one.
pub(crate) fn splits_of(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let ends = path.rmatch_indices(std::path::is_separator).map(|(separator, _)| separator + 1);
    ends.chain([0]).map(|end| path.split_at(end))
}

/// Decodes `%XX`, unless the result would not be text.
pub(super) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8().map_or_else(|_| text.into(), String::from)
}

/// A table format, whose files mean something only together with its log.
#[derive(Clone, Copy, Debug)]
pub(super) enum TableFormat {
    Delta,
    HiveAcid,
    Hudi,
    Iceberg,
}

impl TableFormat {
    /// The format of a directory that has the subdirectory `name`. `holds` tests the names inside that.
    pub fn marked_by(name: &str, holds: impl FnOnce(fn(&str) -> bool) -> bool) -> Option<Self> {
        match name {
            "_delta_log" => Some(Self::Delta),
            ".hoodie" => Some(Self::Hudi),
            "metadata" => {
                holds(|file| file.trim_end_matches(".gz").ends_with(".metadata.json")).then_some(Self::Iceberg)
            }
            _ => hive::holds_deletes(name).then_some(Self::HiveAcid),
        }
    }

    pub fn refusal(self, directory: &str) -> Error {
        let name = match self {
            Self::Delta => "Delta",
            Self::HiveAcid => "Hive ACID",
            Self::Hudi => "Hudi",
            Self::Iceberg => "Iceberg",
        };
        let message = format!("this is the directory of a table in {name} format, whose files hold deleted rows too");
        Error::new(ErrorKind::Unsupported, message)
            .with_fix(format_args!("Use a reader for {name}, or pass --raw-files to scan the files as they are"))
            .in_file(directory)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(path: &str) -> Vec<String> {
        partitions(path, 0)
            .into_iter()
            .map(|(key, value, _)| format!("{key}:{}", value.as_deref().unwrap_or("NULL")))
            .collect()
    }

    #[test]
    fn partitions_come_from_directories_only() {
        assert_eq!(shown("/t/a=1/x/b=x=y/c=3.parquet"), ["a:1", "b:x=y"]);
        assert_eq!(shown("a=1/=2/b=/a=3/f"), ["a:1", "b:", "a:3"]);
        assert_eq!(shown("a=1/../b=2/./f"), ["b:2"]);
    }

    #[test]
    fn partitions_are_decoded() {
        assert_eq!(shown("my%20key=S%C3%A3o%2Fa+b/f"), ["my key:São/a+b"]);
        assert_eq!(shown("a=100%/b=%FF/c=__HIVE_DEFAULT_PARTITION__/f"), ["a:100%", "b:%FF", "c:NULL"]);
        assert_eq!(shown("s3://b/a=%2520/f"), ["a:%20"]);
        assert_eq!(shown("https://h/a=%2520/f"), ["a: "]);
    }

    #[test]
    fn secrets_are_cut_from_urls() {
        for (url, expected) in [
            ("https://me:pw@host:8/a@b?sig=1#x", "https://host:8/a@b"),
            ("http://host:8/a@b", "http://host:8/a@b"),
            ("s3://key:se/cret@bucket/a", "s3://bucket/a"),
            ("az://box/a?sv=1&sig=a/b", "az://box/a"),
            ("abfss://box@account.dfs.core.windows.net/a", "abfss://box@account.dfs.core.windows.net/a"),
            ("s3://bucket/y=202?/m=1/part-?.orc", "s3://bucket/y=202?/m=1/part-?.orc"),
            ("dir/a?b=c", "dir/a?b=c"),
        ] {
            assert_eq!(without_secrets(url), expected);
        }
    }
}
