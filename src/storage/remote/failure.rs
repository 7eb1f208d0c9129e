//! Why an attempt failed: whether another may succeed, and what to tell the user.

use http::StatusCode;

use super::address::Service;
use super::aws;
use super::settings::Settings;
use super::transport::{Outcome, Refusal, root_cause};
use crate::error::{Error, ErrorKind};
use crate::storage::errors::{changed, removed};

/// A failed attempt.
pub(super) struct Failure {
    pub cause: Cause,
    pub error: Error,
}

#[derive(Clone, PartialEq)]
pub(super) enum Cause {
    /// Another attempt may succeed.
    Passing,
    Stalled,
    NoCredentials,
    /// The bucket exists, but the object does not.
    NoObject,
    /// The server will not serve this range.
    Range,
    WrongRegion(String),
    Lasting,
}

impl Failure {
    pub fn new(cause: Cause, kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { cause, error: Error::new(kind, message) }
    }

    pub fn cut_short() -> Self {
        Self::new(Cause::Passing, ErrorKind::Io, "the server's answer was cut short")
    }

    pub fn stalled(outcome: Outcome) -> Self {
        let error = match outcome {
            Outcome::NoAnswer { server, .. } => {
                Error::new(ErrorKind::Io, format!("the endpoint {server} did not answer in time"))
            }
            _ => Error::new(ErrorKind::Io, "the request stalled and timed out"),
        };
        let fix = "Check the endpoint and the network, or wait longer with --storage-option read_timeout=60s";
        Self { cause: Cause::Stalled, error: error.with_fix(fix) }
    }

    /// For an object whose version is known, absence and a refused range both mean that it changed.
    pub fn of_pinned(self) -> Self {
        match self.cause {
            Cause::NoObject => removed().into(),
            Cause::Range => changed().into(),
            _ => self,
        }
    }

    /// From an error of the client of `service`, and what the transport saw of the request.
    pub fn of_request(
        service: &Service,
        settings: &Settings,
        error: &(dyn std::error::Error + 'static),
        outcome: Outcome,
    ) -> Self {
        let redact = |message: &str| settings.redact(message);
        let store_error = error.downcast_ref::<object_store::Error>();
        if let Some(object_store::Error::InvalidPath { source }) = store_error {
            return unusable_key(source).into();
        }
        match outcome {
            Outcome::Refused(refusal) => Self::of_refusal(&refusal, service),
            Outcome::NoAnswer { server, cause } => {
                let message = format!("cannot reach the endpoint {server}: {}", redact(&cause.unwrap_or_default()));
                // The TLS library's error arrives as text only.
                let (cause, fix) = if message.contains("invalid peer certificate") {
                    (
                        Cause::Lasting,
                        "Check the endpoint, or add its certificate authority to the system's, or for S3 to AWS_CA_BUNDLE",
                    )
                } else {
                    (Cause::Passing, "Check the endpoint and the network")
                };
                Self { cause, error: Error::new(ErrorKind::Io, message).with_fix(fix) }
            }
            Outcome::Misconfigured(cause) => {
                let message = format!("the store's settings are wrong: {}", redact(&cause));
                Self::new(Cause::Lasting, ErrorKind::InvalidArgument, message)
            }
            Outcome::Accepted => {
                let message = format!("the endpoint's answer cannot be used: {}", redact(&root_cause(error)));
                Self::new(Cause::Passing, ErrorKind::Io, message)
            }
            Outcome::NotSent if matches!(service, Service::Given(_)) => {
                Self::of_given_store(store_error, format!("the store failed: {}", redact(&error.to_string())))
            }
            Outcome::NotSent => {
                let message = format!("no credentials were found: {}", redact(&root_cause(error)));
                let error = Error::new(ErrorKind::PermissionDenied, message).with_fix(sign_in(service));
                Self { cause: Cause::NoCredentials, error }
            }
        }
    }

    fn of_given_store(error: Option<&object_store::Error>, message: String) -> Self {
        use object_store::Error as Store;
        match error {
            Some(Store::NotFound { .. }) => Self::new(Cause::NoObject, ErrorKind::NotFound, "no such object"),
            Some(Store::Precondition { .. }) => changed().into(),
            Some(Store::PermissionDenied { .. } | Store::Unauthenticated { .. }) => {
                Self::new(Cause::Lasting, ErrorKind::PermissionDenied, message)
            }
            Some(Store::Generic { .. }) | None => Self::new(Cause::Passing, ErrorKind::Io, message),
            Some(_) => Self::new(Cause::Lasting, ErrorKind::Io, message),
        }
    }

    pub fn of_refusal(refusal: &Refusal, service: &Service) -> Self {
        use ErrorKind::{InvalidArgument, Io, NotFound, PermissionDenied};
        let Refusal { server, status, .. } = refusal;
        let code = refusal.code.as_deref().unwrap_or_default();
        let answer = format!("{server} answered {}", format!("{status} {code}").trim_end());
        let explain = |cause, kind, what: &str, fix: &str| Self {
            cause,
            error: Error::new(kind, format!("{what} ({answer})")).with_fix(fix),
        };
        let denied = |what| explain(Cause::Lasting, PermissionDenied, what, sign_in(service));
        let is_misdirected = status.is_redirection() || is_about_the_region(code);
        if let Some(region) = refusal.region.as_ref().filter(|_| is_misdirected && matches!(service, Service::S3)) {
            let what = format!("the region is wrong: the bucket is in {region}");
            return explain(
                Cause::WrongRegion(region.clone()),
                InvalidArgument,
                &what,
                &format!("Set AWS_REGION={region}"),
            );
        }
        match (*status, code) {
            (_, "NoSuchBucket" | "ContainerNotFound" | "InvalidBucketName") => {
                explain(Cause::Lasting, NotFound, "the bucket does not exist", "Check its name and the endpoint")
            }
            (_, code) if is_about_the_region(code) => {
                explain(Cause::Lasting, InvalidArgument, "the region is wrong", "Set AWS_REGION to the bucket's region")
            }
            (_, "InvalidAccessKeyId") => denied("the access key is not known"),
            (_, "SignatureDoesNotMatch" | "AuthenticationFailed") => denied("the secret key or signature is wrong"),
            (_, "ExpiredToken" | "InvalidToken" | "InvalidTokenId" | "TokenRefreshRequired") => {
                denied("the session token is wrong or has expired")
            }
            (_, "RequestTimeTooSkewed") => {
                explain(Cause::Lasting, PermissionDenied, "this machine's clock is wrong", "Set the clock")
            }
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => denied("access is denied"),
            (StatusCode::NOT_FOUND | StatusCode::GONE, _) => {
                let fix = match service {
                    Service::Web => "Check the URL, which must name one file",
                    _ => "Check the path and the endpoint",
                };
                explain(Cause::NoObject, NotFound, "no such file", fix)
            }
            (StatusCode::PRECONDITION_FAILED, _) => changed().into(),
            (StatusCode::RANGE_NOT_SATISFIABLE, _) => Self::new(Cause::Range, Io, answer),
            (status, code) if is_passing(status, code) => {
                explain(Cause::Passing, Io, "the server keeps failing", "Try later, or lower --max-requests")
            }
            _ => explain(Cause::Lasting, Io, "the request was refused", "Check the endpoint"),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { cause: Cause::Lasting, error }
    }
}

fn is_about_the_region(code: &str) -> bool {
    matches!(
        code,
        "AuthorizationHeaderMalformed" | "IllegalLocationConstraintException" | "InvalidRegion" | "PermanentRedirect"
    )
}

fn is_passing(status: StatusCode, code: &str) -> bool {
    (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED)
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
        || code == "RequestTimeout"
}

fn sign_in(service: &Service) -> &'static str {
    match service {
        Service::S3 => aws::SIGN_IN,
        Service::Google => "Set GOOGLE_APPLICATION_CREDENTIALS, or pass --anonymous for a public bucket",
        Service::Azure => {
            "Set AZURE_STORAGE_ACCOUNT to this account, with its AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN, or pass \
             --anonymous for a public container"
        }
        Service::Web | Service::Given(_) => "Check the URL's password, or whether its signature has expired",
    }
}

pub(super) fn unusable_key(cause: &object_store::path::Error) -> Error {
    Error::new(ErrorKind::Unsupported, format!("a key cannot be read: {}", cause.to_string().escape_debug()))
        .with_fix("Keys cannot hold `//`, `/./`, `/../` or control characters; rename it, or name a narrower path")
}
