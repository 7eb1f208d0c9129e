//! The HTTP layer under the providers' clients. It starts lazily and notes how each request ended.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::StreamExt;
use http::StatusCode;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::{ClientConfigKey, ClientOptions, Extensions};

use super::keys;
use super::runtime::PerProcess;
use super::settings::{Settings, invalid, is_word};
use crate::error::Error;

const MAX_ERROR_BODY: usize = 16 << 10;

/// How a request ended. The clients' errors keep too little of this, and their text may quote a secret.
#[derive(Clone, Default)]
pub(super) enum Outcome {
    /// The client gave up earlier, which it does for want of credentials.
    #[default]
    NotSent,
    Misconfigured(String),
    /// `cause` is `None` while the answer is awaited.
    NoAnswer {
        server: String,
        cause: Option<String>,
    },
    Refused(Refusal),
    Accepted,
}

#[derive(Clone)]
pub(super) struct Refusal {
    pub server: String,
    pub status: StatusCode,
    /// The provider's name for the error, such as `NoSuchBucket`.
    pub code: Option<String>,
    /// Where the server says that the bucket is.
    pub region: Option<String>,
}

/// Travels with a request as an extension. Requests for credentials have none.
#[derive(Clone, Default)]
pub(super) struct Trace(Arc<Mutex<Traced>>);

#[derive(Default)]
struct Traced {
    outcome: Outcome,
    response: Option<HttpResponse>,
}

/// What the transport does with a good response, where that is more than passing it on.
#[derive(Clone, Copy)]
enum Handling {
    MarkKeys,
    Divert,
}

impl Trace {
    pub fn extensions(&self) -> Extensions {
        let mut extensions = Extensions::new();
        extensions.insert(self.clone());
        extensions
    }

    /// The keys in the response will need [`keys::unmark`].
    pub fn for_listing(&self) -> Extensions {
        self.with(Handling::MarkKeys)
    }

    /// A good response will go to [`take_response`](Self::take_response), and the provider's client will get an error.
    ///
    /// Those clients refuse a response that has no length, that ignores the range, or in which a header such as
    /// `Content-Disposition` or a piece of user metadata is not ASCII.
    pub fn for_object(&self) -> Extensions {
        self.with(Handling::Divert)
    }

    pub fn take_response(&self) -> Option<HttpResponse> {
        self.lock().response.take()
    }

    pub fn outcome(&self) -> Outcome {
        self.lock().outcome.clone()
    }

    fn with(&self, handling: Handling) -> Extensions {
        let mut extensions = self.extensions();
        extensions.insert(handling);
        extensions
    }

    fn set(&self, outcome: Outcome) {
        self.lock().outcome = outcome;
    }

    fn lock(&self) -> MutexGuard<'_, Traced> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn accept(&self, response: HttpResponse, handling: Option<Handling>) -> Result<HttpResponse, HttpError> {
        self.set(Outcome::Accepted);
        match handling {
            None => Ok(response),
            Some(Handling::MarkKeys) => {
                let (head, body) = response.into_parts();
                let page = body.bytes().await?;
                let page = str::from_utf8(&page).map_err(|error| HttpError::new(HttpErrorKind::Decode, error))?;
                Ok(HttpResponse::from_parts(head, keys::mark(page).into()))
            }
            Some(Handling::Divert) => {
                self.lock().response = Some(response);
                Err(HttpError::new(HttpErrorKind::Unknown, std::io::Error::other("the response was diverted")))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Connector {
    ForBuckets,
    /// A web server may redirect from `http` to `https`.
    ForWeb,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let (plain, secure) = Default::default();
        Ok(HttpClient::new(Transport { connector: *self, options: options.clone(), plain, secure }))
    }
}

/// For a web server, or a service that gives credentials. The settings are added to `options`.
pub(super) fn http_client(settings: &Settings, options: ClientOptions) -> Result<HttpClient, Error> {
    let pairs = Settings::client_defaults().chain(settings.options());
    let options = pairs.fold(options, |options, (key, value)| options.with_config(key, value));
    Connector::ForWeb.connect(&options).map_err(|error| invalid(&settings.redact(&error.to_string())))
}

struct Transport {
    connector: Connector,
    options: ClientOptions,
    plain: PerProcess<HttpClient>,
    secure: PerProcess<HttpClient>,
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Transport")
    }
}

impl Transport {
    /// Loading the system's certificates takes as long as a request, so it waits until one needs them.
    fn client(&self, is_secure: bool) -> object_store::Result<Arc<HttpClient>> {
        let connect = |options: ClientOptions| ReqwestConnector::default().connect(&options);
        if is_secure {
            return self.secure.get_or_make(|| connect(self.options.clone().with_allow_http(false)));
        }
        self.plain.get_or_make(|| {
            let has_proxy = self.options.get_config_value(&ClientConfigKey::ProxyUrl).is_some();
            if self.connector == Connector::ForWeb || has_proxy {
                return connect(self.options.clone());
            }
            connect(self.options.clone().with_config(ClientConfigKey::NoSystemCertificates, "true"))
        })
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let trace = request.extensions().get::<Trace>().cloned();
        let handling = request.extensions().get::<Handling>().copied();
        let client = self.client(request.uri().scheme_str() == Some("https")).map_err(|error| {
            if let Some(trace) = &trace {
                trace.set(Outcome::Misconfigured(error.to_string()));
            }
            HttpError::new(HttpErrorKind::Unknown, error)
        })?;
        let Some(trace) = trace else { return client.execute(request).await };

        let server = server_of(request.uri());
        trace.set(Outcome::NoAnswer { server: server.clone(), cause: None });
        let response = client.execute(request).await.inspect_err(|error| {
            trace.set(Outcome::NoAnswer { server: server.clone(), cause: Some(root_cause(error)) });
        })?;
        if response.status().is_success() {
            return trace.accept(response, handling).await;
        }
        let (head, body) = response.into_parts();
        let (mut text, mut chunks) = (Vec::new(), body.bytes_stream());
        while text.len() < MAX_ERROR_BODY
            && let Some(Ok(chunk)) = chunks.next().await
        {
            text.extend_from_slice(&chunk);
        }
        let text = String::from_utf8_lossy(&text);
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let code = word(element(&text, "Code").or(header("x-ms-error-code")).or(header("x-minio-error-code")));
        let region = word(header("x-amz-bucket-region").or(element(&text, "Region")));
        trace.set(Outcome::Refused(Refusal { server, status: head.status, code, region }));
        Ok(HttpResponse::from_parts(head, Vec::new().into()))
    }
}

fn server_of(uri: &http::Uri) -> String {
    let authority = uri.authority().and_then(|authority| authority.as_str().rsplit('@').next());
    format!("{}://{}", uri.scheme_str().unwrap_or_default(), authority.unwrap_or_default())
}

pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    xml.split_once(&format!("<{name}>"))?.1.split('<').next()
}

/// Only a plain word from a server is fit to be shown.
fn word(text: Option<&str>) -> Option<String> {
    text.filter(|text| (1..64).contains(&text.len()) && is_word(text)).map(String::from)
}
