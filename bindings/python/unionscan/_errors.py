"""Exceptions and warnings."""

import inspect
import warnings

from unionscan._keywords import with_keywords


class Error(Exception):
    """The base of unionscan's exceptions."""

    path: str | None = None
    """The path or URL that it is about, without any credentials."""

    column: str | None = None
    """The column or struct field that it is about."""


class InvalidArgumentError(Error, ValueError):
    """An option or argument is wrong."""


class InvalidFilterError(Error, ValueError):
    """The filter cannot be parsed, or a literal does not suit its column."""


class UnknownColumnError(Error, ValueError):
    """The query names a column that no file has."""


class TypeConflictError(Error):
    """A needed column has types that no rule unifies."""


class ConversionError(Error):
    """A value cannot be returned exactly in its column's type."""


class NotFoundError(Error, FileNotFoundError):
    """A path or bucket does not exist, or no file matches."""


class PermissionDeniedError(Error, PermissionError):
    """The system or the store refused access."""


class IoError(Error, OSError):
    """Reading failed, on disk or on the network."""


class ChangedError(Error):
    """A file was changed or removed during the scan."""


class CorruptError(Error):
    """A file is truncated, damaged, or neither Parquet nor ORC."""


class EncryptedError(Error):
    """A file's footer, or a needed column, is encrypted, and its key is missing or does not fit."""


class UnsupportedError(Error):
    """The files belong to a table format, or use something that unionscan cannot read."""


class LimitExceededError(Error):
    """One of the `max_` options was exceeded."""


class InternalError(Error):
    """A bug in unionscan or in a library under it. `skip_corrupt` never hides it."""


class ScanWarning(UserWarning):
    """Every occurrence of one thing that a scan carried on past."""

    kind: str
    """Such as `unknown_format`, `empty_file`, `skipped_corrupt` or `leftover_file`."""

    paths: list[str]
    """The file of each occurrence."""


def make_error(kind: str, message: str, path: str | None, column: str | None) -> Error:
    """The kind `not_found` gives a `NotFoundError`, and one without a class of its own an `Error`."""
    error: Error = globals().get(kind.title().replace("_", "") + "Error", Error)(with_keywords(message, path))
    error.path = path
    error.column = column
    return error


def warn(kind: str, message: str, paths: list[str]) -> None:
    """Warns at the nearest line outside this package."""
    warning = ScanWarning(with_keywords(message, paths[0] if paths else None))
    warning.kind = kind
    warning.paths = paths
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "unionscan":
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
