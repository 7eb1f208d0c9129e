//! S3's settings, gathered in the order that AWS's tools use: options, then the environment, then the profile.

use std::path::PathBuf;

use foldhash::HashMap;
use object_store::aws::{AmazonS3ConfigKey as Key, AwsCredentialProvider};
use object_store::{Certificate, ClientOptions};

use super::settings::{Settings, is_true, variable};
#[cfg(feature = "aws")]
use super::{sign_in, transport};
use crate::error::{Error, ErrorKind, Result};

pub(super) type Config = HashMap<Key, String>;
type Profile = HashMap<String, String>;

/// These say who is asking, so they all come from one place.
const IDENTITY: [Key; 8] = [
    Key::AccessKeyId,
    Key::SecretAccessKey,
    Key::Token,
    Key::WebIdentityTokenFile,
    Key::RoleArn,
    Key::ContainerCredentialsRelativeUri,
    Key::ContainerCredentialsFullUri,
    Key::ContainerAuthorizationTokenFile,
];

const PROFILE_KEYS: [(&str, Key); 7] = [
    ("aws_access_key_id", Key::AccessKeyId),
    ("aws_secret_access_key", Key::SecretAccessKey),
    ("aws_session_token", Key::Token),
    ("web_identity_token_file", Key::WebIdentityTokenFile),
    ("role_arn", Key::RoleArn),
    ("region", Key::Region),
    ("endpoint_url", Key::Endpoint),
];

/// The settings of a profile that signs in by more than keys of its own.
const WAYS_TO_SIGN_IN: [&str; 6] =
    ["source_profile", "credential_source", "credential_process", "sso_session", "sso_start_url", "login_session"];

/// All that a bucket's client is built from.
#[derive(Clone)]
pub(super) struct Setup {
    pub config: Config,
    /// With the certificates of a CA bundle.
    pub http: ClientOptions,
    /// Unless `config` says who is asking.
    pub credentials: Option<AwsCredentialProvider>,
}

pub(super) fn setup(settings: &Settings) -> Result<Setup> {
    let named = settings.profile.clone().or_else(|| variable("AWS_PROFILE"));
    let (name, files) = (named.as_deref().unwrap_or("default"), profile_files()?);
    let mut profile = None;
    files.iter().for_each(|text| read_section(text, name, &mut profile));
    if named.is_some() && profile.is_none() {
        return Err(Error::new(ErrorKind::InvalidArgument, format!("the AWS profile `{name}` does not exist"))
            .with_fix("Add it to ~/.aws/credentials or ~/.aws/config, or correct AWS_PROFILE"));
    }
    let profile = profile.unwrap_or_default();
    let of_profile = PROFILE_KEYS.iter().filter_map(|(name, key)| Some((*key, profile.get(*name)?.clone())));

    let mut config: Config = Settings::client_defaults().collect();
    overlay(&mut config, of_profile.collect());
    let mut environment = environment();
    if settings.profile.is_some() {
        environment.retain(|key, _| !IDENTITY.contains(key));
    }
    let layers = [environment, settings.options().collect()];
    let profile_signs_in = !layers.iter().any(has_identity);
    layers.into_iter().for_each(|layer| overlay(&mut config, layer));

    let http = trusting(variable("AWS_CA_BUNDLE").as_ref().or(profile.get("ca_bundle")))?;
    #[cfg_attr(not(feature = "aws"), expect(unused_mut))]
    let mut credentials = None;
    if settings.anonymous {
        config.insert(Key::SkipSignature, "true".into());
    }
    if config.get(&Key::SkipSignature).is_some_and(|skip| is_true(skip)) {
        config.retain(|key, _| !IDENTITY.contains(key));
    } else if let Some(way) = WAYS_TO_SIGN_IN.iter().find(|way| profile_signs_in && profile.contains_key(**way)) {
        #[cfg(feature = "aws")]
        if *way != "login_session" {
            let client = transport::http_client(settings, http.clone())?;
            credentials = Some(sign_in::by_profile(name, files, config.get(&Key::Region), client));
        }
        if credentials.is_none() {
            let message = format!("the AWS profile `{name}` signs in with `{way}`, which this build cannot do");
            return Err(Error::new(ErrorKind::Unsupported, message).with_fix(format_args!(
                "Run: eval \"$(aws configure export-credentials --profile {name} --format env)\""
            )));
        }
    } else if !has_identity(&config)
        && variable("AWS_EC2_METADATA_DISABLED").is_some_and(|v| v.eq_ignore_ascii_case("true"))
    {
        return Err(Error::new(ErrorKind::PermissionDenied, "no credentials were found").with_fix(SIGN_IN));
    }
    // `object_store` asks a container's URL only if the token is in a file. `aws-config` knows only the environment's URL.
    #[cfg(feature = "aws")]
    if IDENTITY.iter().filter(|key| config.contains_key(key)).eq([&Key::ContainerCredentialsFullUri])
        && !settings.options().any(|(key, _): (Key, _)| key == Key::ContainerCredentialsFullUri)
    {
        credentials = Some(sign_in::by_container(transport::http_client(settings, http.clone())?));
    }
    Ok(Setup { config, http, credentials })
}

/// Options that trust the certificates in this file, beside the system's.
fn trusting(bundle: Option<&String>) -> Result<ClientOptions> {
    let Some(path) = bundle else { return Ok(ClientOptions::new()) };
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::InvalidArgument, format!("the CA bundle {path} cannot be used: {cause}"))
            .with_fix("Set AWS_CA_BUNDLE, or the profile's ca_bundle, to a file of PEM certificates")
    };
    let pem = std::fs::read(path).map_err(|error| unusable(&error))?;
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
    let certificates = Certificate::from_pem_bundle(pem).map_err(|error| unusable(&error))?;
    if certificates.is_empty() {
        return Err(unusable(&"it has no certificate"));
    }
    Ok(certificates.into_iter().fold(ClientOptions::new(), ClientOptions::with_root_certificate))
}

/// Whether this is a bucket of S3 Express, or an access point to one. AWS keeps these endings for them.
pub(super) fn is_directory_bucket(bucket: &str) -> bool {
    bucket.ends_with("--x-s3") || bucket.ends_with("--xa-s3")
}

/// At AWS, a directory bucket has an endpoint and sessions of its own, which the client uses only if it is told to.
pub(super) fn adapt_to_directory_bucket(config: &mut Config) -> Result<()> {
    if config.contains_key(&Key::Endpoint) || config.contains_key(&Key::S3Express) {
        return Ok(());
    }
    if !config.contains_key(&Key::Region) {
        return Err(Error::new(
            ErrorKind::InvalidArgument,
            "a bucket of S3 Express cannot be found without its region",
        )
        .with_fix("Set AWS_REGION to the bucket's region"));
    }
    config.insert(Key::S3Express, "true".into());
    Ok(())
}

pub(super) const SIGN_IN: &str =
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or pass --anonymous for a public bucket";

fn has_identity(config: &Config) -> bool {
    IDENTITY.iter().any(|key| !matches!(key, Key::Token | Key::RoleArn) && config.contains_key(key))
}

fn overlay(config: &mut Config, mut layer: Config) {
    if let Some(endpoint) = layer.remove(&Key::S3Endpoint) {
        layer.insert(Key::Endpoint, endpoint);
    }
    if let Some(region) = layer.remove(&Key::DefaultRegion) {
        layer.entry(Key::Region).or_insert(region);
    }
    if has_identity(&layer) {
        config.retain(|key, _| !IDENTITY.contains(key));
    }
    config.extend(layer);
}

fn environment() -> Config {
    let setting = |name: &str| Some((name.to_ascii_lowercase().parse().ok()?, variable(name)?));
    std::env::vars_os()
        .filter_map(|(name, _)| name.to_str().filter(|name| name.starts_with("AWS_")).and_then(setting))
        .collect()
}

/// The text of the config file and of the credentials file. That of a missing one is empty.
fn profile_files() -> Result<[String; 2]> {
    let read = |path_variable, file| {
        let usual = || Some(std::env::home_dir()?.join(".aws").join(file));
        let Some(path) = variable(path_variable).map(PathBuf::from).or_else(usual) else { return Ok(String::new()) };
        match std::fs::read(&path) {
            Ok(text) => Ok(String::from_utf8_lossy(&text).trim_start_matches('\u{feff}').to_owned()),
            // A container's home is often unreadable or no directory, while its credentials are elsewhere.
            Err(_) if !path.exists() => Ok(String::new()),
            Err(error) => {
                Err(Error::new(ErrorKind::Io, format!("cannot read {}: {error}", path.display())).caused_by(&error))
            }
        }
    };
    Ok([read("AWS_CONFIG_FILE", "config")?, read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?])
}

/// Adds the settings under `[name]` or `[profile name]`.
fn read_section(text: &str, name: &str, profile: &mut Option<Profile>) {
    let mut is_inside = false;
    for line in text.lines().map(str::trim) {
        if let Some((header, _)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            let header = header.trim();
            is_inside = header.strip_prefix("profile ").unwrap_or(header).trim().trim_matches('"') == name;
            if is_inside {
                profile.get_or_insert_default();
            }
        } else if let Some((key, value)) = line.split_once('=').filter(|_| is_inside && !line.starts_with(['#', ';'])) {
            let value = value.split(" #").next().unwrap_or(value).trim();
            if !value.is_empty() {
                profile.get_or_insert_default().insert(key.trim().to_ascii_lowercase(), value.into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directory_bucket_gets_its_own_endpoint_unless_one_is_given() {
        let adapted = |key: Key, value: &str| {
            let mut config = Config::from_iter([(key, value.into())]);
            adapt_to_directory_bucket(&mut config).map(|()| config.remove(&Key::S3Express))
        };
        assert_eq!(adapted(Key::Region, "us-west-2").unwrap().as_deref(), Some("true"));
        assert_eq!(adapted(Key::Endpoint, "http://localhost").unwrap(), None);
        assert!(adapted(Key::AccessKeyId, "tester").unwrap_err().to_string().contains("AWS_REGION"));
    }
}
