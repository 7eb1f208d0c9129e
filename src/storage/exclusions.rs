//! Leaving files out by globs.

use std::path::is_separator;

use super::pattern::{Pattern, Progress};
use super::pruner::Rooted;
use crate::error::{Error, ErrorKind, Result};

#[derive(Default)]
pub(crate) struct Exclusions(Vec<Exclusion>);

struct Exclusion {
    pattern: Pattern,
    /// It has several names, and so may reach into the part of a path that was given. One name, such as `tmp`, must not.
    is_path: bool,
}

impl Exclusions {
    pub fn new(globs: &[String]) -> Result<Self> {
        let parse = |glob: &String| {
            let names = glob.trim_start_matches("./").trim_matches(is_separator);
            let parsed = Pattern::parse(&format!("**/{names}")).ok().flatten().map(|(_, pattern)| pattern);
            let pattern = parsed.filter(|_| !names.is_empty()).ok_or_else(|| {
                Error::new(ErrorKind::InvalidArgument, format!("--exclude-files needs a glob, and {glob:?} is none"))
                    .with_fix("Write one like '*.bak' or 'staging/**', with `[[]` or `[{]` for the character itself")
            })?;
            Ok(Exclusion { pattern, is_path: names.contains(is_separator) })
        };
        globs.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn leave_out(&self, file: Rooted<'_>) -> bool {
        self.0.iter().any(|Exclusion { pattern, is_path }| {
            let mut names = Rooted { root: if *is_path { Some(0) } else { file.root }, ..file }.names();
            if file.root.is_none() && !is_path {
                names.drain(..names.len().saturating_sub(1));
            }
            names.iter().try_fold(pattern.start(), |so_far, name| pattern.advance(&so_far, name))
                == Some(Progress::Matched)
        })
    }
}
