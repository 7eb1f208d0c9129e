//! The one error type.

use std::sync::Arc;
use std::{fmt, io};

const DAMAGED: &str = "the file is damaged: ";

/// A `Result` whose error is unionscan's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. It displays as plain sentences that name the file, the cause and the fix.
///
/// The sentences are for people, and may change. They name an option by the command's flag: for `--skip-corrupt`, use
/// [`Options::skip_corrupt`](crate::Options::skip_corrupt).
///
/// ```
/// use unionscan::{ErrorKind, Scan};
///
/// let error = Scan::new(["data/no_flights"]).count().unwrap_err();
/// assert_eq!((error.kind(), error.path()), (ErrorKind::NotFound, Some("data/no_flights")));
/// assert_eq!(error.kind().name(), "not_found");
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    path: Option<Arc<str>>,
    column: Option<String>,
    /// A column that the message itself names.
    subject: Option<String>,
    source: Option<Arc<io::Error>>,
}

/// The class of an [`Error`], for programs that react to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option or argument is wrong.
    InvalidArgument,
    /// The filter cannot be parsed, or a literal does not suit its column.
    InvalidFilter,
    /// The query names a column that no file has.
    UnknownColumn,
    /// A needed column has types that no rule unifies.
    TypeConflict,
    /// A value cannot be returned exactly in its column's type.
    Conversion,
    /// A path or bucket does not exist, or no file matches.
    NotFound,
    /// The system or the store refused access.
    PermissionDenied,
    /// Reading failed, on disk or on the network.
    Io,
    /// A file was changed or removed during the scan.
    Changed,
    /// A file is truncated, damaged, or neither Parquet nor ORC.
    Corrupt,
    /// A file's footer, or a needed column, is encrypted, and its key is missing or does not fit what is stored.
    Encrypted,
    /// The files belong to a table format, or use something that this build cannot read.
    Unsupported,
    /// One of the [`Limits`](crate::Limits) was exceeded.
    LimitExceeded,
    /// The call's [`Cancellation`](crate::Cancellation) was cancelled.
    Cancelled,
    /// A bug in unionscan or in a library under it. The file may be sound, so `skip_corrupt` never hides this.
    Internal,
}

impl ErrorKind {
    /// Its name for programs, such as `unknown_column`. Unlike its `Debug` text, that never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidArgument => "invalid_argument",
            Self::InvalidFilter => "invalid_filter",
            Self::UnknownColumn => "unknown_column",
            Self::TypeConflict => "type_conflict",
            Self::Conversion => "conversion",
            Self::NotFound => "not_found",
            Self::PermissionDenied => "permission_denied",
            Self::Io => "io",
            Self::Changed => "changed",
            Self::Corrupt => "corrupt",
            Self::Encrypted => "encrypted",
            Self::Unsupported => "unsupported",
            Self::LimitExceeded => "limit_exceeded",
            Self::Cancelled => "cancelled",
            Self::Internal => "internal",
        }
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), path: None, column: None, subject: None, source: None }))
    }

    /// `message` says that there is no column called `name`.
    pub(crate) fn unknown_column(name: &str, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::UnknownColumn, message).about_column(name)
    }

    /// Damage in a file. `cause` continues the sentence "the file is damaged:".
    #[cold]
    pub(crate) fn corrupt(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Corrupt, format!("{DAMAGED}{cause}"))
    }

    /// A bug, which proves nothing about the file that was being read.
    #[cold]
    pub(crate) fn internal(cause: impl fmt::Display) -> Self {
        let message = format!("this is a bug in unionscan, which failed unexpectedly ({cause}). Please report it");
        Self::new(ErrorKind::Internal, message)
    }

    /// The cause that [`Error::corrupt`] was given.
    pub(crate) fn damage(&self) -> &str {
        self.0.message.strip_prefix(DAMAGED).unwrap_or(&self.0.message)
    }

    /// Names the file, unless one is named already.
    pub(crate) fn in_file(mut self, path: &str) -> Self {
        self.0.path.get_or_insert_with(|| path.into());
        self
    }

    /// Names the column, unless one is named already.
    pub(crate) fn in_column(mut self, name: &str) -> Self {
        self.0.column.get_or_insert_with(|| name.into());
        self
    }

    /// Notes a column that the message names already.
    pub(crate) fn about_column(mut self, name: &str) -> Self {
        self.0.subject = Some(name.into());
        self
    }

    /// Keeps the system's error, whose text the message has already.
    pub(crate) fn caused_by(mut self, source: &io::Error) -> Self {
        let copy = source
            .raw_os_error()
            .map_or_else(|| io::Error::new(source.kind(), source.to_string()), io::Error::from_raw_os_error);
        self.0.source = Some(Arc::new(copy));
        self
    }

    /// Adds a sentence that says what to do.
    pub(crate) fn with_fix(mut self, fix: impl fmt::Display) -> Self {
        self.0.message = format!("{}. {fix}", self.0.message);
        self
    }

    /// The message without the path.
    pub(crate) fn cause(&self) -> String {
        self.0.column.iter().map(|column| format!("column {column}: ")).chain([self.0.message.clone()]).collect()
    }

    /// Whether the fault lies with what a file holds, and not with the disk, the network or this program.
    pub(crate) fn is_about_content(&self) -> bool {
        matches!(
            self.kind(),
            ErrorKind::Corrupt | ErrorKind::Encrypted | ErrorKind::Unsupported | ErrorKind::LimitExceeded
        )
    }

    /// Whether other files may be sound.
    pub(crate) fn is_about_one_file(&self) -> bool {
        use ErrorKind::{Changed, Internal, Io, NotFound, PermissionDenied};
        self.is_about_content() || matches!(self.kind(), Changed | Internal | Io | NotFound | PermissionDenied)
    }

    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The path or URL that the error is about, without any credentials.
    pub fn path(&self) -> Option<&str> {
        self.0.path.as_deref()
    }

    /// The column or struct field that the error is about. Of several whose types conflict, it is the first.
    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref().or(self.0.subject.as_deref())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.0.path {
            write!(f, "{path}: ")?;
        }
        f.write_str(&self.cause())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {
    /// The [`io::Error`] of a local file that cannot be listed, read or written. An object store's own error is not kept, as
    /// it may quote a secret.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

/// What a file holds has been checked before Arrow sees it, so a refusal there is our own mistake.
pub(crate) fn unexpected(error: arrow::error::ArrowError) -> Error {
    Error::internal(error)
}
