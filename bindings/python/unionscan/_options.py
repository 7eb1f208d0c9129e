"""Checking paths and options, and passing them on."""

import datetime
import decimal
import difflib
import operator
import os
import uuid
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict, cast

import pyarrow as pa

from unionscan import _native
from unionscan._errors import InvalidArgumentError
from unionscan._keys import KeyCallback, NamedCallback

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]
Value: TypeAlias = str | bool | int | float | decimal.Decimal | datetime.date | datetime.time | uuid.UUID


class ScanOptions(TypedDict, total=False):
    """Those of `Options` that each scan of a `Dataset` may set anew."""

    pushdown: bool
    ordered: bool
    string_views: bool
    dictionary: str | Iterable[str] | None
    batch_size: int | None


class Options(ScanOptions, total=False):
    """The keyword arguments of every scan. They are the command's flags, and sizes are in bytes.

    `pushdown`, `ordered`, `partitions` and `use_index` are on by default, and so is `string_views` except in a
    `Dataset`. The other switches are off.
    """

    skip_corrupt: bool
    raw_files: bool
    exclude_files: str | Iterable[str] | None
    allow_empty: bool
    index: Path | None
    use_index: bool
    trust_index: bool
    modified_after: str | datetime.date | None
    modified_before: str | datetime.date | None
    cast: Mapping[str, str | pa.DataType]
    try_cast: Mapping[str, str | pa.DataType]
    rename: Mapping[str, str]
    defaults: Mapping[str, Value]
    match_by: Literal["name", "id", "position"] | None
    path_pattern: str | None
    case_sensitive: bool
    partitions: bool
    schema: pa.Schema | None
    schema_from: Path | None
    with_filename: bool | str
    with_row_number: bool | str
    key_file: Path | None
    key_callback: KeyCallback | None
    anonymous: bool
    storage_options: Mapping[str, str]
    max_requests: int | None
    threads: int | None
    memory_limit: int | None
    max_footer_size: int | None
    max_page_size: int | None
    max_schema_depth: int | None
    max_filter_depth: int | None


_TYPES = Options.__annotations__
_ON_BY_DEFAULT = ("pushdown", "ordered", "string_views", "partitions", "use_index")
# What other libraries call an argument.
_MEANT = {
    "columns": "select",
    "read_dictionary": "dictionary",
    "filter": "where",
    "filters": "where",
    "decryption_properties": "key_file",
    "n_rows": "limit",
    "partition_cols": "partition_by",
    "row_group_size": "row_group_rows",
    "sep": "delimiter",
}


def expanded(path: Path) -> str:
    """With the home folder for a `~` at its start, unless there is a folder of that very name."""
    text = os.fsdecode(path)
    return text if not text.startswith("~") or os.path.lexists(text.partition(os.sep)[0]) else os.path.expanduser(text)


def path_list(paths: Paths) -> list[str]:
    return [expanded(path) for path in ([paths] if isinstance(paths, str | bytes | os.PathLike) else paths)]


def names(value: str | Iterable[str] | None) -> list[str]:
    return [] if value is None else [value] if isinstance(value, str) else list(value)


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            meant = [_MEANT[name]] if name in _MEANT else difflib.get_close_matches(name, known, n=1)
            raise TypeError(f"there is no option {name}" + "".join(f". Did you mean {own}?" for own in meant))


def whole_number(name: str, value: Any) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if not 0 <= value < 2**63:
        raise InvalidArgumentError(f"{name} must be from 0 to 2**63 - 1, not {value}")
    return operator.index(value)


def own_copy(options: Options) -> Options:
    """To be used many times, although an iterator gives its items once and the caller's dicts may change."""
    copy: dict[str, Any] = {name: dict(own) if isinstance(own, Mapping) else own for name, own in options.items()}
    copy |= {name: names(copy[name]) for name in ("dictionary", "exclude_files") if name in copy}
    if copy.get("key_callback") is not None:
        copy["key_callback"] = NamedCallback(copy["key_callback"])
    return cast(Options, copy)


def _completed(options: Mapping[str, Any], types: Mapping[str, Any]) -> dict[str, Any]:
    """A checked value for each of `types`."""
    given = {name: options.get(name) for name in types}
    for name, value in given.items():
        if types[name] == int | None:
            given[name] = whole_number(name, value)
        elif types[name] is bool:
            given[name] = name in _ON_BY_DEFAULT if value is None else flag(name, value)
    return given


def configured(scan: _native.Scan, options: ScanOptions) -> _native.Scan:
    given = _completed(options, ScanOptions.__annotations__)
    return scan.configure(given | {"dictionary": names(given["dictionary"])})


def native_options(options: Options, keeps_schema_from: bool = False) -> _native.Options:
    """Reads a footer if there is a `schema_from` that is not to be kept as a path, and otherwise does no I/O."""
    refuse_unknown(options, _TYPES)
    given = _completed(options, _TYPES)
    if given["key_callback"] is not None:
        given["key_callback"] = NamedCallback(given["key_callback"])
    for name in ("index", "schema_from", "key_file"):
        given[name] = None if given[name] is None else expanded(given[name])
    for column in ("filename", "row_number"):
        name = f"with_{column}"
        if not isinstance(given[name], str | None):
            given[name] = column if flag(name, given[name]) else None
    given["exclude_files"] = names(given["exclude_files"])
    given["storage_options"] = dict(given["storage_options"] or {})
    for name in ("cast", "try_cast"):
        given[name] = [
            (column, kind if isinstance(kind, str) else _serialized([(column, kind)]))
            for column, kind in dict(given[name] or {}).items()
        ]
    given["rename"] = list(dict(given["rename"] or {}).items())
    given["defaults"] = [(column, _text("a default", value)) for column, value in dict(given["defaults"] or {}).items()]
    for name in ("modified_after", "modified_before"):
        given[name] = None if given[name] is None else _text(name, given[name])
    if given["schema_from"] is not None:
        if given["schema"] is not None:
            raise InvalidArgumentError("give either schema or schema_from, not both")
        # Positions are those in the file, which a schema does not tell.
        if not keeps_schema_from and given["match_by"] != "position":
            given["schema"], given["schema_from"] = _schema_from(given), None
    if given["schema"] is not None:
        given["schema"] = _serialized(given["schema"])
    return _native.Options(given)


def _schema_from(given: dict[str, Any]) -> pa.Schema:
    """The schema as it is now, so that it stays the same for every use of a scan."""
    of_the_table = ["with_filename", "with_row_number", "index", "match_by", "path_pattern"]
    unset: dict[str, Any] = dict.fromkeys([*of_the_table, "modified_after", "modified_before"])
    unset |= {"skip_corrupt": False, "trust_index": False, "try_cast": [], "rename": [], "defaults": []}
    unset["allow_empty"] = True
    # A cast may then name a column that this file calls otherwise, or lacks.
    if given["rename"] or given["path_pattern"]:
        unset["cast"] = []
    return pa.table(_native.Scan([], _native.Options(given | unset)).empty()).schema


def _text(name: str, value: object) -> str:
    """As a filter would quote it."""
    if not isinstance(value, Value):
        raise TypeError(f"{name} must be a string, a number, a boolean, a date or a time, not {type(value).__name__}")
    return str(value).lower() if isinstance(value, bool) else str(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {type(value).__name__}")
    return value


def _serialized(fields: object) -> bytes:
    return bytes(pa.schema(fields).serialize())
