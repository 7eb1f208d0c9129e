"""Checking the options of a write."""

from collections.abc import Iterable
from typing import Any, Literal, TypedDict

from unionscan._errors import InvalidArgumentError
from unionscan._options import flag, names, refuse_unknown, whole_number


class WriteOptions(TypedDict, total=False):
    """The keyword arguments of `Scan.write`. They are the command's flags, and sizes are in bytes."""

    format: Literal["parquet", "csv", "tsv", "jsonl", "arrow", "arrow-file"] | None
    compression: Literal["zstd", "snappy", "lz4", "gzip", "none"] | None
    partition_by: str | Iterable[str] | None
    file_size: int | None
    row_group_rows: int | None
    bloom_filter: str | Iterable[str] | None
    delimiter: str | None
    header: bool
    bom: bool
    escape_formulas: bool
    timestamp_digits: int | None
    time_zone: str | None


def write_arguments(options: WriteOptions) -> dict[str, Any]:
    refuse_unknown(options, WriteOptions.__annotations__)
    given: dict[str, Any] = dict.fromkeys(WriteOptions.__annotations__) | dict(options)
    for name in ("partition_by", "bloom_filter"):
        given[name] = names(given[name])
    for name in ("file_size", "row_group_rows", "timestamp_digits"):
        given[name] = whole_number(name, given[name])
    for name in ("header", "bom", "escape_formulas"):
        given[name] = name == "header" if given[name] is None else flag(name, given[name])
    if given["delimiter"] is not None and len(given["delimiter"]) != 1:
        raise InvalidArgumentError(f"delimiter must be one character, not {given['delimiter']!r}")
    return given
