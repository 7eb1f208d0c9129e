"""How a table's files differ, and its table file."""

import json
import pathlib
from collections.abc import Mapping
from typing import Any, Unpack

from unionscan import _native
from unionscan._options import Options, Path, Paths, expanded, native_options, path_list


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
    return drift_of(_native.Dataset(path_list(paths), native_options(options)), against)


def drift_of(dataset: _native.Dataset, against: Mapping[str, Any] | Path | None) -> dict[str, Any]:
    saved = None
    if isinstance(against, Mapping):
        saved = json.dumps(dict(against))
    elif against is not None:
        saved = pathlib.Path(expanded(against)).read_text(encoding="utf-8")
    return dict(json.loads(dataset.drift_json(saved)))


def table_file(paths: Paths, **options: Unpack[Options]) -> str:
    """The text of a table file with these paths and options. Saved as `name.toml`, it can be given as a path."""
    return _native.Dataset(path_list(paths), native_options(options, keeps_schema_from=True)).table_file()
