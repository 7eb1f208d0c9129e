"""Making an index, and asking how stale it is."""

import json
from collections.abc import Iterable
from typing import Any, Unpack

from unionscan import _native
from unionscan._options import Options, Path, expanded, native_options


def index(path: Path, columns: str | Iterable[str] = (), **options: Unpack[Options]) -> dict[str, Any]:
    """Makes a table's index, or brings it up to date, so that scans open only the files that matter.

    Returns what `unionscan index --format json` prints.

    Args:
        path: The table's directory or URL.
        columns: Those for which it also stores which row groups hold each value. It keeps the earlier ones.
        options: See `Options`. Only `index`, `raw_files` and those for storage, threads and limits count.
    """
    names = [columns] if isinstance(columns, str) else list(columns)
    return dict(json.loads(_native.index_json(expanded(path), names, False, native_options(options))))


def index_status(path: Path, **options: Unpack[Options]) -> dict[str, Any]:
    """Says how a table's files differ from its index, with the keys that `index` returns. It writes nothing."""
    return dict(json.loads(_native.index_json(expanded(path), [], True, native_options(options))))
