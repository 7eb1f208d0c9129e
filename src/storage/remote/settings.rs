//! Storage options: which keys exist, and keeping their secrets out of messages.

use std::str::FromStr;
use std::time::Duration;

use object_store::aws::AmazonS3ConfigKey;
use object_store::azure::AzureConfigKey;
use object_store::gcp::GoogleConfigKey;

use crate::error::{Error, ErrorKind, Result};
use crate::storage::names;
use crate::storage::options::StorageOptions;

/// At 30 ms a request, this is about the rate that S3 allows under one prefix.
pub(super) const DEFAULT_MAX_REQUESTS: usize = 256;

/// The keys to suggest for a misspelt one.
const USUAL_KEYS: &[&str] = &[
    "access_key_id",
    "account_key",
    "account_name",
    "allow_http",
    "aws_access_key_id",
    "aws_secret_access_key",
    "connect_timeout",
    "endpoint",
    "profile",
    "proxy_url",
    "read_timeout",
    "region",
    "request_payer",
    "sas_token",
    "secret_access_key",
    "service_account",
    "session_token",
];

/// An `http://` endpoint needs no second option, and a long transfer that keeps moving is not cut off.
const CLIENT_DEFAULTS: [(&str, &str); 2] = [("allow_http", "true"), ("timeout", "1day")];

/// A longer value is most likely an encoded key file, whichever option it was given for.
const LONGEST_PLAIN_VALUE: usize = 255;

pub(super) struct Settings {
    pub anonymous: bool,
    pub profile: Option<String>,
    /// How long a request may be silent, if the caller chose that.
    pub read_timeout: Option<Duration>,
    /// With keys in lower case.
    options: Vec<(String, String)>,
}

impl Settings {
    pub fn new(given: &StorageOptions) -> Result<Self> {
        let mut settings = Self { anonymous: given.anonymous, profile: None, read_timeout: None, options: Vec::new() };
        for (key, value) in &given.options {
            let key = key.to_ascii_lowercase();
            match &*key {
                "profile" | "aws_profile" => settings.profile = Some(value.clone()),
                "read_timeout" => settings.read_timeout = Some(parse_duration(&key, value)?),
                _ if is_known(&key) => settings.options.push((key, value.clone())),
                _ => return Err(unknown_key(&key)),
            }
        }
        Ok(settings)
    }

    /// The options that a provider knows, in the order given.
    pub fn options<Key: FromStr>(&self) -> impl Iterator<Item = (Key, String)> {
        self.options.iter().filter_map(|(key, value)| Some((key.parse().ok()?, value.clone())))
    }

    pub fn client_defaults<Key: FromStr>() -> impl Iterator<Item = (Key, String)> {
        CLIENT_DEFAULTS.into_iter().filter_map(|(key, value)| Some((key.parse().ok()?, value.into())))
    }

    /// Another library's message, without the secrets of options, variables and URLs.
    pub fn redact(&self, message: &str) -> String {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.to_str()?.to_ascii_lowercase();
            is_known(&name).then_some((name, value.into_string().ok()?))
        });
        let mut message = message.to_string();
        for (key, value) in self.options.iter().cloned().chain(variables) {
            // Replacing a very short value would only garble the message.
            if value.len() >= 4 && names_a_secret(&key) || value.len() > LONGEST_PLAIN_VALUE {
                message = message.replace(&value, "***");
            }
        }
        // A key file's content, given in place of its path or quoted once too often.
        if let Some((start, end)) = message.find('{').zip(message.rfind('}'))
            && message.get(start..end).is_some_and(names_a_secret)
        {
            message.replace_range(start..=end, "***");
        }
        let redact_word = |word: &str| {
            let (quote, url) = word.split_at(word.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(0));
            [quote, &names::without_secrets(url)].concat()
        };
        message.split_whitespace().map(redact_word).collect::<Vec<_>>().join(" ")
    }
}

/// A variable that is set and not empty.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The spellings that `object_store` takes for a switch that is on.
pub(super) fn is_true(value: &str) -> bool {
    ["1", "true", "on", "yes", "y"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

pub(super) fn is_word(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

pub(super) fn invalid(cause: &str) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("the store's settings are wrong: {cause}"))
}

fn names_a_secret(text: &str) -> bool {
    ["key", "secret", "token"].iter().any(|word| text.contains(word))
}

fn is_known(key: &str) -> bool {
    key.parse::<AmazonS3ConfigKey>().is_ok()
        || key.parse::<AzureConfigKey>().is_ok()
        || key.parse::<GoogleConfigKey>().is_ok()
}

fn parse_duration(key: &str, value: &str) -> Result<Duration> {
    humantime::parse_duration(value).ok().filter(|duration| !duration.is_zero()).ok_or_else(|| {
        Error::new(ErrorKind::InvalidArgument, format!("the storage option {key} is not a duration"))
            .with_fix("Write it like 30s or 500ms")
    })
}

fn unknown_key(key: &str) -> Error {
    let error = Error::new(ErrorKind::InvalidArgument, format!("unknown storage option `{key}`"));
    let distances = USUAL_KEYS.iter().map(|known| (strsim::damerau_levenshtein(key, known), known));
    match distances.min().filter(|&(distance, _)| distance <= 3) {
        Some((_, nearest)) => error.with_fix(format_args!("Did you mean `{nearest}`?")),
        None => error.with_fix(format_args!("The usual ones are {}", USUAL_KEYS.join(", "))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(pairs: &[(&str, &str)]) -> Result<Settings> {
        let options = pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        Settings::new(&StorageOptions { options, ..Default::default() })
    }

    #[test]
    fn every_suggested_key_is_accepted() {
        for key in USUAL_KEYS {
            assert!(settings(&[(key, "1s")]).is_ok(), "{key}");
        }
    }

    #[test]
    fn messages_lose_their_secrets() {
        let settings = settings(&[("Secret_Access_Key", "hunter2")]).unwrap();
        let message = settings.redact("bad hunter2 for (https://me:pw@host/a?sig=1 today");
        assert_eq!(message, "bad *** for (https://host/a today");
    }
}
