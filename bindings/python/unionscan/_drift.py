"""How a table's files differ, and its table file."""

import json
import pathlib
from collections.abc import Mapping
from typing import Any, Unpack

from unionscan import _native
from unionscan._options import Options, Path, Paths, native_options, path_list


def drift(paths: Paths, against: Mapping[str, Any] | Path | None = None, **options: Unpack[Options]) -> dict[str, Any]:
    """Each column's type in each file, and the renames that this suggests.

    >>> drift("data/flights")["files"]
    12

    Returns what `unionscan schema --format json` prints.

    Args:
        paths: A file, directory, glob or URL, or several.
        against: An earlier result, or a file with its JSON. The result then has the `changes` since.
        options: See `Options`.
    """
    saved = None
    if isinstance(against, Mapping):
        saved = json.dumps(dict(against))
    elif against is not None:
        saved = pathlib.Path(against).read_text(encoding="utf-8")
    return dict(json.loads(_native.drift_json(path_list(paths), saved, native_options(options))))


def table_file(paths: Paths, **options: Unpack[Options]) -> str:
    """The text of a table file with these paths and options. Saved as `name.toml`, it can be given as a path."""
    return _native.table_file(path_list(paths), native_options(options, keeps_schema_from=True))
