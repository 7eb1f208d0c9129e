"""Scans directories of Parquet and ORC files whose schemas drifted, as one table."""

import importlib
from typing import TYPE_CHECKING, Any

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
from unionscan._keys import KeyMetadata
from unionscan._native import VERSION as _VERSION
from unionscan._options import Options, ScanOptions
from unionscan._scan import Scan, scan
from unionscan._verify import verify
from unionscan._write import WriteOptions

if TYPE_CHECKING:
    from unionscan._dataset import Dataset

__version__ = _VERSION
__all__ = [
    "ChangedError",
    "ConversionError",
    "CorruptError",
    "Dataset",
    "EncryptedError",
    "Error",
    "InternalError",
    "InvalidArgumentError",
    "InvalidFilterError",
    "IoError",
    "KeyMetadata",
    "LimitExceededError",
    "NotFoundError",
    "Options",
    "PermissionDeniedError",
    "Scan",
    "ScanOptions",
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


def __getattr__(name: str) -> Any:
    """Imports these on first use, as pyarrow's datasets take time to load, and Polars and Ray are optional."""
    if name == "Dataset":
        return importlib.import_module(f"{__name__}._dataset").Dataset
    if name in ("polars", "ray"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
