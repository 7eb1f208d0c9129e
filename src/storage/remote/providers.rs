//! Building each provider's client from the environment and the options.

use std::sync::Arc;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::client::HttpClient;
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::list::PaginatedListStore;
use object_store::{ClientOptions, ObjectStore, RetryConfig};

use super::settings::{Settings, invalid, is_word};
use super::transport::{Connector, http_client};
use super::{aws, azure, google};
use crate::error::Result;

#[derive(Clone)]
pub(super) enum Client {
    /// A provider's bucket, which lists by pages and under any prefix.
    Paged(Arc<dyn ObjectStore>, Arc<dyn PaginatedListStore>),
    Given(Arc<dyn ObjectStore>),
    Web(HttpClient),
}

fn paged(store: object_store::Result<impl ObjectStore + PaginatedListStore>, settings: &Settings) -> Result<Client> {
    let store = Arc::new(store.map_err(|error| invalid(&settings.redact(&error.to_string())))?);
    Ok(Client::Paged(store.clone(), store))
}

/// We retry ourselves, to cover stalls and listings too and to count each request.
fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..Default::default() }
}

pub(super) fn s3(bucket: &str, setup: aws::Setup, settings: &Settings) -> Result<Client> {
    use AmazonS3ConfigKey as Key;
    let aws::Setup { config, http, credentials } = setup;
    check_endpoint(config.get(&Key::Endpoint).cloned())?;
    for key in [Key::AccessKeyId, Key::Token] {
        check_header(key.as_ref(), config.get(&key).cloned())?;
    }
    if config.get(&Key::Region).is_some_and(|region| !is_word(region)) {
        return Err(invalid("the region must be a name such as eu-west-1"));
    }
    let builder = credentials
        .into_iter()
        .fold(AmazonS3Builder::new().with_client_options(http), AmazonS3Builder::with_credentials);
    let builder = config.into_iter().fold(builder, |builder, (key, value)| builder.with_config(key, value));
    let builder = builder.with_bucket_name(bucket).with_retry(no_retries()).with_http_connector(Connector::ForBuckets);
    paged(builder.build(), settings)
}

pub(super) fn google(root: &str, settings: &Settings) -> Result<Client> {
    let mut builder = GoogleCloudStorageBuilder::from_env();
    for (key, value) in Settings::client_defaults().chain(settings.options()) {
        builder = builder.with_config(key, value);
    }
    if settings.anonymous {
        builder = builder.with_skip_signature(true);
    }
    if let Some(endpoint) = builder.get_config_value(&GoogleConfigKey::BaseUrl) {
        builder = builder.with_base_url(endpoint.trim_end_matches('/'));
    }
    if let Some(credentials) = google::credentials(&builder, || http_client(settings, ClientOptions::new()))? {
        builder = builder.with_credentials(credentials);
    }
    check_endpoint(builder.get_config_value(&GoogleConfigKey::BaseUrl))?;
    check_header("bearer_token", builder.get_config_value(&GoogleConfigKey::BearerToken))?;
    paged(builder.with_url(root).with_retry(no_retries()).with_http_connector(Connector::ForBuckets).build(), settings)
}

pub(super) fn azure(name: &str, signature: Option<&str>, settings: &Settings) -> Result<Client> {
    let mut builder = MicrosoftAzureBuilder::new();
    for (key, value) in azure::config(name, settings)? {
        builder = builder.with_config(key, value);
    }
    if azure::is_fabric(name) {
        builder = builder.with_url(format!("az://{name}"));
    }
    if let Some(signature) = signature {
        builder = builder.with_config(AzureConfigKey::SasKey, signature);
        builder = builder.with_config(AzureConfigKey::CredentialType, "sas_token");
    } else if settings.anonymous {
        builder = builder.with_skip_signature(true);
    }
    check_endpoint(builder.get_config_value(&AzureConfigKey::Endpoint))?;
    for key in [AzureConfigKey::AccountName, AzureConfigKey::Token] {
        check_header(key.as_ref(), builder.get_config_value(&key))?;
    }
    paged(builder.with_retry(no_retries()).with_http_connector(Connector::ForBuckets).build(), settings)
}

/// The clients panic on an endpoint that gives no valid request.
fn check_endpoint(endpoint: Option<String>) -> Result<()> {
    let is_valid = |text: &String| {
        let is_plain = |url: url::Url| matches!(url.scheme(), "http" | "https") && url.query().is_none();
        text.contains("://") && text.parse::<http::Uri>().is_ok() && url::Url::parse(text).is_ok_and(is_plain)
    };
    if endpoint.as_ref().is_none_or(is_valid) {
        return Ok(());
    }
    Err(invalid("the endpoint must be a URL such as https://host or http://host:9000"))
}

fn check_header(name: &str, value: Option<String>) -> Result<()> {
    if value.is_none_or(|value| value.chars().all(|c| c.is_ascii_graphic())) {
        return Ok(());
    }
    Err(invalid(&format!("{name} holds a space, a line break or another character that it cannot have")))
}
