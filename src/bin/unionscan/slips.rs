//! Reading the command line, with a hint for what other tools have taught people to type.

use std::env;
use std::path::Path;

use clap::Parser;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::args::Args;
use crate::failure::{Failure, Outcome};

const MEANT: [(&[&str], &str); 4] = [
    (&["--filter", "--predicate"], "--where"),
    (&["--columns", "--cols", "--fields"], "--select"),
    (&["--head"], "--limit"),
    (&["--sort", "--sort-by"], "--order-by"),
];
/// Their values are optional, so one after a space would be a path.
const NEED_EQUALS: [&str; 3] = ["--stats", "--with-filename", "--with-row-number"];

pub fn parse_arguments() -> Outcome<Args> {
    let args = Args::try_parse().unwrap_or_else(|error| with_what_was_meant(error).exit());
    let words: Vec<_> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let is_no_path =
        |word: &str| word.chars().all(|own| own.is_alphanumeric() || own == '_') && !Path::new(word).exists();
    match words.windows(2).find(|pair| NEED_EQUALS.contains(&pair[0].as_str()) && is_no_path(&pair[1])) {
        Some([flag, word]) => Err(Failure::WrongCall(format!(
            "there is no path {word}. If it is the value of {flag}, write {flag}={word}"
        ))),
        _ => Ok(args),
    }
}

fn with_what_was_meant(mut error: clap::Error) -> clap::Error {
    if let (ErrorKind::UnknownArgument, Some(ContextValue::String(typed))) =
        (error.kind(), error.get(ContextKind::InvalidArg))
        && let Some((_, meant)) = MEANT.iter().find(|(slips, _)| slips.contains(&typed.as_str()))
    {
        error.remove(ContextKind::SuggestedArg);
        error.remove(ContextKind::Usage);
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(vec![format!("unionscan calls that {meant}").into()]),
        );
    }
    error
}
