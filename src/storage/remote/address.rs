//! Taking a URL apart.

use std::sync::Arc;

use object_store::ObjectStore;

use super::azure;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::names;
use crate::storage::saved::UrlCredentials;

#[derive(Clone)]
pub(super) enum Service {
    S3,
    Google,
    Azure,
    Web,
    Given(Arc<dyn ObjectStore>),
}

#[derive(Clone)]
pub(super) struct Address {
    /// The bucket or server, spelled the same way for each alias of its scheme.
    pub root: String,
    /// All that was typed before the key.
    pub typed_root: String,
    pub key: String,
    pub credentials: UrlCredentials,
}

/// The URL that may be shown, and what was cut from it.
pub(super) fn split_credentials(url: &str) -> (String, UrlCredentials) {
    let (shown, user, query) = names::split_secrets(url);
    (shown, UrlCredentials { user: user.map(String::from), query: query.map(String::from) })
}

impl Address {
    pub fn parse(url: &str, credentials: UrlCredentials) -> Result<(Service, Self)> {
        let (typed_scheme, rest) = names::split_scheme(url).unwrap_or(("", url));
        let (service, scheme) = match &*typed_scheme.to_ascii_lowercase() {
            "s3" | "s3a" | "s3n" => (Service::S3, "s3"),
            "gs" | "gcs" => (Service::Google, "gs"),
            "az" | "azure" | "abfs" | "abfss" | "wasb" | "wasbs" => (Service::Azure, "az"),
            "http" => (Service::Web, "http"),
            "https" => (Service::Web, "https"),
            _ => {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format!("no store is known for {typed_scheme}:// URLs"),
                )
                .with_fix("Use s3://, gs://, az://, abfss://, wasbs://, http://, https:// or file://"));
            }
        };
        let (host, key) = rest.split_once('/').unwrap_or((rest, ""));
        if !matches!(service, Service::Web) {
            check_bucket(&service, host, &credentials)?;
        }
        let typed_root = format!("{typed_scheme}://{host}/");
        // Each Azure account has two hosts, which serve the same files.
        let has_twin = matches!(service, Service::Azure) && !azure::is_fabric(host);
        let host = if has_twin { host.replacen(".dfs.", ".blob.", 1) } else { host.into() };
        Ok((service, Self { root: format!("{scheme}://{host}"), typed_root, key: key.into(), credentials }))
    }

    /// `url` starts with `prefix`, which stands for the root of a store.
    pub fn under(prefix: &str, url: &str, credentials: UrlCredentials) -> Self {
        let key = url[prefix.len()..].trim_start_matches('/');
        let typed_root = if url == prefix { format!("{prefix}/") } else { url[..url.len() - key.len()].into() };
        Self { root: prefix.into(), typed_root, key: key.into(), credentials }
    }

    pub fn url_of(&self, key: &str) -> String {
        [&self.typed_root, key].concat()
    }
}

fn check_bucket(service: &Service, name: &str, credentials: &UrlCredentials) -> Result<()> {
    let invalid = |message: &str| Error::new(ErrorKind::InvalidArgument, message);
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-._@$".contains(c)) {
        return Err(invalid("the URL does not start with a valid bucket name")
            .with_fix("A bucket cannot be a wildcard, and a server's address goes in --storage-option endpoint=URL"));
    }
    if credentials.user.is_some() || (credentials.query.is_some() && !matches!(service, Service::Azure)) {
        return Err(invalid("a bucket's URL cannot hold a password or a query")
            .with_fix("Pass settings in the environment or with --storage-option KEY=VALUE"));
    }
    Ok(())
}
