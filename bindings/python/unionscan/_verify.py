"""Verifying files."""

import json
from typing import Any, Unpack

from unionscan import _native
from unionscan._options import Options, Paths, native_options, path_list


def verify(paths: Paths, **options: Unpack[Options]) -> dict[str, Any]:
    """Reads every value, to find files that are damaged or whose metadata would make a filter give wrong rows.

    >>> verify("data/flights")["failed"]
    0

    Returns what `unionscan verify --format json` prints. A file that fails is in its `reports`, and raises nothing.

    Args:
        paths: A file, directory, glob or URL, or several.
        options: See `Options`. Only those for storage, keys, threads and limits count, and `raw_files`.
    """
    return dict(json.loads(_native.verify_json(path_list(paths), native_options(options))))
