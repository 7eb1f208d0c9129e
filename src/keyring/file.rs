//! The key file. Its messages quote nothing that could be a key, even one in the wrong place.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value as Json;
use zeroize::Zeroizing;

use super::{KEY_LENGTHS, Keyring};
use crate::error::{Error, ErrorKind, Result};

const LARGEST: u64 = 64 << 20;

impl Keyring {
    /// Reads a key file, which is the JSON that [`Keyring::from_json`] takes.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let (name, mut text) = (path.as_ref().to_string_lossy(), Zeroizing::new(String::new()));
        let read = File::open(&path).and_then(|file| file.take(LARGEST + 1).read_to_string(&mut text));
        let keys = match read {
            Err(error) if name.contains('{') || name.split(is_outside_base64).any(may_be_a_key) => {
                let fix = "What was given may be a key, so it is not shown. Give its path, and not what it holds";
                return Err(invalid(format_args!("cannot be read: {error}")).with_fix(fix));
            }
            Err(error) => Err(invalid(format_args!("cannot be read: {error}")).caused_by(&error)),
            Ok(bytes) if bytes as u64 > LARGEST => Err(invalid("takes more than 64 MiB. Name the right file")),
            Ok(_) => Self::from_json(&text),
        };
        keys.map_err(|error| error.in_file(&name))
    }

    /// Reads `{"keys": {"ID": "base64"}, "footer": "base64", "columns": {"NAME": "base64"}, "aad_prefix": "text"}`, of
    /// which every part is optional.
    pub fn from_json(json: &str) -> Result<Self> {
        // An error of syntax gives a line and a column, and none of the text.
        let json = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| invalid(format_args!("is not JSON: {error}")))?;
        let Json::Object(parts) = json else { return Err(not_laid_out()) };
        parts.iter().try_fold(Self::new(), |keys, (part, value)| match (part.to_lowercase().as_str(), value) {
            ("keys" | "columns" | "footer" | "aad_prefix", Json::Null) => Ok(keys),
            ("keys", Json::Object(by_id)) => {
                by_id.iter().try_fold(keys, |keys, (id, key)| Ok(keys.key(id.as_str(), key_in(key, id)?)))
            }
            ("columns", Json::Object(by_name)) => {
                by_name.iter().try_fold(keys, |keys, (name, key)| Ok(keys.column_key(name, key_in(key, name)?)))
            }
            ("footer", key) => Ok(keys.footer_key(key_in(key, part)?)),
            ("aad_prefix", Json::String(prefix)) => Ok(keys.aad_prefix(prefix.as_str())),
            _ => Err(not_laid_out()),
        })
    }
}

fn key_in(value: &Json, name: &str) -> Result<Vec<u8>> {
    let cause = match value.as_str().and_then(decode) {
        Some(key) if KEY_LENGTHS.contains(&key.len()) => return Ok(key),
        Some(key) => format!("that has {} bytes", key.len()),
        None => "that is not base64".into(),
    };
    let place = if may_be_a_key(name) { String::new() } else { format!(" for {name:?}") };
    Err(invalid(format_args!("has a key{place} {cause}. Give 16, 24 or 32 bytes in base64")))
}

fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD_NO_PAD.decode(text.trim().trim_end_matches('=')).ok()
}

fn is_outside_base64(character: char) -> bool {
    !character.is_ascii_alphanumeric() && !"+/".contains(character)
}

pub(super) fn may_be_a_key(text: &str) -> bool {
    decode(text).is_some_and(|bytes| KEY_LENGTHS.contains(&bytes.len()))
}

fn not_laid_out() -> Error {
    let layout =
        r#"{"keys": {"ID": "base64"}, "footer": "base64", "columns": {"NAME": "base64"}, "aad_prefix": "text"}"#;
    invalid(format_args!("has a part that is unknown, or of another type. Lay it out as {layout}"))
}

fn invalid(cause: impl Display) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("the key file {cause}"))
}
