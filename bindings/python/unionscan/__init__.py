"""Scans directories of Parquet and ORC files whose schemas drifted, as one table."""

import importlib
from types import ModuleType

from unionscan._drift import drift, table_file
from unionscan._errors import (
    ChangedError,
    ConversionError,
    CorruptError,
    EncryptedError,
    Error,
    InternalError,
    InvalidArgumentError,
    InvalidFilterError,
    IoError,
    LimitExceededError,
    NotFoundError,
    PermissionDeniedError,
    ScanWarning,
    TypeConflictError,
    UnknownColumnError,
    UnsupportedError,
)
from unionscan._index import index, index_status
from unionscan._native import VERSION as _VERSION
from unionscan._options import Options
from unionscan._scan import Scan, scan
from unionscan._verify import verify
from unionscan._write import WriteOptions

__version__ = _VERSION
__all__ = [
    "ChangedError",
    "ConversionError",
    "CorruptError",
    "EncryptedError",
    "Error",
    "InternalError",
    "InvalidArgumentError",
    "InvalidFilterError",
    "IoError",
    "LimitExceededError",
    "NotFoundError",
    "Options",
    "PermissionDeniedError",
    "Scan",
    "ScanWarning",
    "TypeConflictError",
    "UnknownColumnError",
    "UnsupportedError",
    "WriteOptions",
    "drift",
    "index",
    "index_status",
    "scan",
    "table_file",
    "verify",
]


def __getattr__(name: str) -> ModuleType:
    """Imports `unionscan.polars` and `unionscan.ray` on first use, as their libraries are optional."""
    if name in ("polars", "ray"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
