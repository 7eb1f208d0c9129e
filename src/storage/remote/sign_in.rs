//! The ways of signing in to AWS that `aws-config` follows for us: SSO, roles, programs and containers.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::Region;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use object_store::CredentialProvider;
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use object_store::client::HttpClient;
use tokio::sync::Mutex;

use super::runtime::PerProcess;

/// Credentials are renewed this long before they expire, or half-way if they last less than twice that.
const MARGIN: Duration = Duration::from_secs(300);

/// `files` is the text of the config file and of the credentials file.
pub(super) fn by_profile(
    name: &str,
    files: [String; 2],
    region: Option<&String>,
    http: HttpClient,
) -> AwsCredentialProvider {
    let [config, credentials] = files;
    let files = EnvConfigFiles::builder()
        .with_contents(EnvConfigFileKind::Config, config)
        .with_contents(EnvConfigFileKind::Credentials, credentials)
        .build();
    // A role can be assumed in any region, and the bucket's may not be known yet.
    let region = Region::new(region.map_or("us-east-1", String::as_str).to_owned());
    let provider = ProfileFileCredentialsProvider::builder()
        .configure(&sending_with(http).with_region(Some(region)))
        .profile_files(files)
        .profile_name(name);
    Renewed::of(format!("the AWS profile `{name}`"), provider.build())
}

/// By `AWS_CONTAINER_CREDENTIALS_FULL_URI`, and `AWS_CONTAINER_AUTHORIZATION_TOKEN` if that is set.
pub(super) fn by_container(http: HttpClient) -> AwsCredentialProvider {
    Renewed::of("the container".into(), EcsCredentialsProvider::builder().configure(&sending_with(http)).build())
}

/// With our own client, so that proxies and certificates are set in one way, and a forked child gets its own connections.
fn sending_with(http: HttpClient) -> ProviderConfig {
    let connector = SharedHttpConnector::new(Connector(http));
    ProviderConfig::without_region().with_http_client(http_client_fn(move |_, _| connector.clone()))
}

#[derive(Debug)]
struct Connector(HttpClient);

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let http = self.0.clone();
        HttpConnectorFuture::new(async move {
            let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
            let request = request.map(|body| body.bytes().unwrap_or_default().to_vec().into());
            let (head, body) =
                http.execute(request).await.map_err(|error| ConnectorError::io(error.into()))?.into_parts();
            let body = body.bytes().await.map_err(|error| ConnectorError::io(error.into()))?;
            HttpResponse::try_from(http::Response::from_parts(head, SdkBody::from(body)))
                .map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}

/// Keeps a provider's credentials until they are about to expire.
struct Renewed {
    /// Who gives them, for messages.
    origin: String,
    provider: Box<dyn ProvideCredentials>,
    /// Locked during a renewal, so that requests share it.
    kept: PerProcess<Mutex<Option<Kept>>>,
}

struct Kept {
    credential: Arc<AwsCredential>,
    expiry: Option<SystemTime>,
    renewal: Option<SystemTime>,
}

impl Kept {
    fn new(credential: Arc<AwsCredential>, expiry: Option<SystemTime>) -> Self {
        let margin = |expiry: SystemTime| MARGIN.min(expiry.duration_since(SystemTime::now()).unwrap_or_default() / 2);
        Self { credential, expiry, renewal: expiry.map(|expiry| expiry - margin(expiry)) }
    }
}

fn is_ahead(time: Option<SystemTime>) -> bool {
    time.is_none_or(|time| SystemTime::now() < time)
}

impl Renewed {
    fn of(origin: String, provider: impl ProvideCredentials + 'static) -> AwsCredentialProvider {
        Arc::new(Self { origin, provider: Box::new(provider), kept: PerProcess::default() })
    }

    async fn renew(&self) -> Result<Kept, String> {
        let given = self.provider.provide_credentials().await.map_err(|error| explained(&error))?;
        let (key_id, token) = (given.access_key_id(), given.session_token());
        // The client panics on what a header cannot hold.
        if !key_id.chars().chain(token.unwrap_or_default().chars()).all(|own| own.is_ascii_graphic()) {
            return Err("its key or token has a space or another character that it cannot have".into());
        }
        let credential = AwsCredential {
            key_id: key_id.into(),
            secret_key: given.secret_access_key().into(),
            token: token.map(Into::into),
        };
        Ok(Kept::new(Arc::new(credential), given.expiry()))
    }
}

/// The outermost causes say only that something failed.
fn explained(error: &(dyn std::error::Error + 'static)) -> String {
    let causes: Vec<_> = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    let fix =
        if causes.iter().any(|cause| cause.to_lowercase().contains("sso")) { ". Run `aws sso login`" } else { "" };
    causes[causes.len().saturating_sub(2)..].join(": ").trim_end_matches(['.', '\n']).to_owned() + fix
}

impl fmt::Debug for Renewed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.origin)
    }
}

#[async_trait::async_trait]
impl CredentialProvider for Renewed {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let slot = self.kept.get_or_make(|| Ok::<_, object_store::Error>(Mutex::default()))?;
        let mut slot = slot.lock().await;
        if let Some(kept) = slot.as_ref().filter(|kept| is_ahead(kept.renewal)) {
            return Ok(kept.credential.clone());
        }
        let kept = match (self.renew().await, slot.take()) {
            (Ok(new), _) => new,
            // They are still good, and half of their time is left for another try.
            (Err(_), Some(old)) if is_ahead(old.expiry) => Kept::new(old.credential, old.expiry),
            (Err(cause), _) => {
                let source = format!("{} gave none: {cause}", self.origin).into();
                return Err(object_store::Error::Generic { store: "S3", source });
            }
        };
        Ok(slot.insert(kept).credential.clone())
    }
}

#[cfg(test)]
mod tests {
    use aws_credential_types::credential_fn::provide_credentials_fn;
    use aws_credential_types::provider::error::CredentialsError;

    use super::*;

    #[test]
    fn keys_outlive_a_failed_renewal_until_they_expire() {
        let key_with = |expiry| {
            let provider = Box::new(provide_credentials_fn(|| async { Err(CredentialsError::not_loaded("down")) }));
            let renewed = Renewed { origin: "it".into(), provider, kept: PerProcess::default() };
            let credential = Arc::new(AwsCredential { key_id: "old".into(), secret_key: "s".into(), token: None });
            let due = Kept { credential, expiry: Some(expiry), renewal: Some(SystemTime::UNIX_EPOCH) };
            renewed.kept.get_or_make(|| Ok::<_, ()>(Mutex::new(Some(due)))).unwrap();
            futures::FutureExt::now_or_never(renewed.get_credential()).unwrap().map(|own| own.key_id.clone())
        };
        assert_eq!(key_with(SystemTime::now() + MARGIN).unwrap(), "old");
        assert!(key_with(SystemTime::UNIX_EPOCH).unwrap_err().to_string().contains("down"));
    }
}
