//! The paths in a table file.

use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::storage::{Storage, is_remote, split_scheme};

/// Where `path` leads from `table_file`.
pub(super) fn resolve(path: &str, table_file: &Path) -> Result<PathBuf> {
    refuse_secrets(path)?;
    if path.is_empty() {
        return Err(invalid("a path in it is empty. For the file's own directory, write \".\""));
    }
    let (shown, is_url) = (Storage::display(table_file), split_scheme(path).is_some());
    if !is_remote(&shown) {
        return Ok(if is_url { path.into() } else { table_file.with_file_name("").join(path) });
    }
    // Whoever can write to a bucket shall not thereby choose what else its readers read.
    let store_of = |url: &str| url.splitn(4, '/').take(3).map(String::from).collect::<Vec<_>>();
    let folder = shown.rsplit_once('/').map_or(&*shown, |(folder, _)| folder);
    match path.strip_prefix("./").unwrap_or(path) {
        _ if is_url && store_of(path) == store_of(&shown) => Ok(path.into()),
        "." => Ok(format!("{folder}/").into()),
        below if !is_url && !below.starts_with('/') && below.split('/').all(|name| name != "..") => {
            Ok(format!("{folder}/{below}").into())
        }
        _ => Err(invalid(format!("a table file in a store names only what is in that store, and {path} is not"))
            .with_fix("Write a URL of the same bucket, or a path below the file")),
    }
}

/// Nobody knows yet where the file will be saved, so a path on disk is written in full.
pub(super) fn spelled_out(path: &Path) -> Result<String> {
    let is_url = path.to_str().is_some_and(|text| split_scheme(text).is_some());
    let whole = if is_url { Ok(path.to_owned()) } else { std::path::absolute(path) };
    let text = whole.ok().and_then(|whole| whole.into_os_string().into_string().ok());
    let text = text.ok_or_else(|| invalid("a table file cannot name this path").in_file(&Storage::display(path)))?;
    refuse_secrets(&text).map(|()| text)
}

fn refuse_secrets(path: &str) -> Result<()> {
    match Storage::display(Path::new(path)) {
        shown if shown == path => Ok(()),
        shown => Err(invalid(format!("a table file holds no secrets, and {shown} comes with a password or a query"))
            .with_fix("Leave that out, and give the credentials to each scan")),
    }
}

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
