//! A small TOML file that stands for a table: its paths, and the options that mend it.
//!
//! Later releases must read it, so a key may be added, but never changed.

mod places;
mod read;
mod write;

use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::stats::Counters;
use crate::storage::Storage;

use places::invalid;

pub(crate) use read::Described;
pub(crate) use write::{Hint, to_toml};

const MOST_BYTES: u64 = 1 << 20;

/// Puts what a table file stands for in its place. `options` come after its own. `None` if `paths` have none.
pub(crate) async fn expand(paths: &[PathBuf], options: &Options, counters: &Counters) -> Result<Option<Described>> {
    let mut described = None;
    for (position, path) in paths.iter().enumerate().filter(|(_, path)| has_the_extension(path)) {
        let in_it = |error: Error| error.in_file(&Storage::display(path));
        let Some(text) = text_at(path, options, counters).await.map_err(in_it)? else { continue };
        if described.is_some() {
            return Err(in_it(invalid("a scan takes one table file, and this is the second. List all paths in one")));
        }
        let mut own = read::parse(&text, path, options).map_err(in_it)?;
        own.paths = [&paths[..position], &own.paths, &paths[position + 1..]].concat();
        described = Some(own);
    }
    Ok(described)
}

/// Like [`expand`], for those who keep the result.
pub(crate) async fn expanded(paths: Vec<PathBuf>, options: Options, counters: &Counters) -> Result<Described> {
    Ok(expand(&paths, &options, counters).await?.unwrap_or(Described { paths, options }))
}

fn has_the_extension(path: &Path) -> bool {
    // A signed URL goes on after its name.
    let ends_in_it = |name: &[u8]| name.last_chunk::<5>().is_some_and(|end| end.eq_ignore_ascii_case(b".toml"));
    path.as_os_str().as_encoded_bytes().split(|&byte| byte == b'?').any(ends_in_it)
}

/// `None` for a directory, a glob or a data file of such a name.
async fn text_at(path: &Path, options: &Options, counters: &Counters) -> Result<Option<String>> {
    let storage = Storage::new(&options.storage, 0)?;
    let Some(file) = storage.open_named(path, &counters.io).await? else { return Ok(None) };
    let bytes = file.start(MOST_BYTES).await?;
    if [&b"PAR1"[..], b"PARE", b"ORC"].iter().any(|magic| bytes.starts_with(magic)) {
        return Ok(None);
    }
    if file.len() > MOST_BYTES {
        return Err(Error::new(ErrorKind::LimitExceeded, "a table file may have up to 1 MiB. Name directories in it"));
    }
    let text = String::from_utf8(bytes.into()).map_err(|_| invalid("a table file must be UTF-8. Save it as that"))?;
    Ok(Some(text))
}
