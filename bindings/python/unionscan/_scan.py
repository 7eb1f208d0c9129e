"""The lazy scan."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack, final

import pyarrow as pa

from unionscan import _native
from unionscan._choice import Choice, choice, positions
from unionscan._errors import InvalidArgumentError
from unionscan._opened import Opened
from unionscan._options import (
    Options,
    Path,
    Paths,
    configured,
    expanded,
    names,
    native_options,
    own_copy,
    path_list,
    whole_number,
)
from unionscan._params import tagged
from unionscan._write import WriteOptions, write_arguments

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Question(NamedTuple):
    """What a scan asks of a table."""

    where: str | None
    params: list[tuple[str, object]]
    select: list[str] | None
    limit: int | None
    chosen: Choice
    exclude: list[str]


def scan(
    paths: Paths,
    where: str | None = None,
    select: str | Iterable[str] | None = None,
    limit: int | None = None,
    *,
    params: Iterable[object] = (),
    exclude: str | Iterable[str] | None = None,
    order_by: str | Iterable[str] | None = None,
    offset: int = 0,
    sample: float | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> "Scan":
    """Describes a scan of Parquet and ORC files as one table. Nothing is read until it is used.

    >>> scan("data/flights", "origin = ? AND dep_delay > ?", ["carrier"], params=["JFK", 900]).count()
    5

    Args:
        paths: A file, directory, glob or URL, or several.
        where: A filter in SQL's `WHERE` syntax.
        select: The columns, struct fields (`a.b`) or expressions (`a * 2 AS b`) to return, instead of all.
            `*` is all columns, and `a.*` a struct's fields.
        limit: The most rows to return.
        params: A value for each `?` in `where`, or for `$1`, `$2` and so on. For `id IN ?` it is a list, or an
            Arrow or NumPy array.
        exclude: The columns to leave out.
        order_by: The terms of SQL's `ORDER BY`, such as `"ts DESC, id"`. It needs a `limit`.
        offset: How many rows to leave out first.
        sample: So many of the rows at random, or as a float a share of them, in scan order.
        seed: Draws the same sample as any other scan of the same rows with this seed.
        options: See `Options`.
    """
    question = ask(where, select, limit, params, exclude, order_by, offset, sample, seed)
    return make_scan(path_list(paths), question, options)


def ask(
    where: str | None,
    select: str | Iterable[str] | None,
    limit: int | None,
    params: Iterable[object],
    exclude: str | Iterable[str] | None,
    order_by: str | Iterable[str] | None,
    offset: int,
    sample: float | None,
    seed: int | None,
) -> Question:
    values = tagged(params)
    if values and where is None:
        raise InvalidArgumentError("there are params, but no filter. Give where= too")
    columns = None if select is None else names(select)
    chosen = choice(order_by, offset, sample, seed)
    return Question(where, values, columns, whole_number("limit", limit), chosen, names(exclude))


def make_scan(source: list[str] | Opened, question: Question, options: Options) -> "Scan":
    """Of the options, a dataset's scan takes only `ScanOptions`."""
    options = own_copy(options)
    whole = source.scan() if isinstance(source, Opened) else _native.Scan(source, native_options(options))
    narrowed = configured(whole, options).narrow(question.where, question.params, question.select, question.limit)
    made = object.__new__(Scan)
    made._source, made._question, made._options = source, question, options
    made._native = narrowed.choose(*question.chosen).exclude(question.exclude)
    return made


def chunks(reader: _native.Reader, enough_rows: int = 0) -> Iterator[_native.Chunk]:
    """Each has a batch, and those that are ready after it until there are enough rows."""
    while chunk := reader.read_ready(enough_rows):
        yield chunk


def batches(scan: _native.Scan) -> Iterator[pa.RecordBatch]:
    for chunk in chunks(scan.reader()):
        yield from pa.RecordBatchReader.from_stream(chunk)


def parse_stats(text: str | None) -> dict[str, Any] | None:
    return None if text is None else dict(json.loads(text))


@final
class Scan:
    """A lazy scan, from `Dataset.scan`, or from `scan`, in which case each use lists the files anew.

    It can be pickled, and shared by threads.
    """

    _source: list[str] | Opened
    _question: Question
    _options: Options
    _native: _native.Scan

    def __init__(self, *_arguments: object, **_options: object) -> None:
        raise TypeError("a Scan is not made directly. Call unionscan.scan or Dataset.scan")

    @property
    def schema(self) -> pa.Schema:
        """The result's schema. Once known it stays: if the files come to have another, reading is an error."""
        return pa.table(self._native.empty()).schema

    @property
    def stats(self) -> dict[str, Any] | None:
        """What the latest read or count has read and skipped so far, or None before the first."""
        return parse_stats(self._native.stats_json())

    def count(self) -> int:
        """The number of rows, from footers alone wherever they prove it."""
        return self._native.count()

    def explain(self) -> dict[str, Any]:
        """The filter as adapted to each file, and what a read would skip."""
        return dict(json.loads(self._native.explain_json()))

    def summary(self) -> dict[str, Any]:
        """The `rows`, and the `name`, `type`, `min`, `max`, `nulls` and `bytes` of each of the `columns`.

        The extremes are `pyarrow.Scalar`s, as Python's own types cannot hold every value. `as_py()` converts one.
        """
        rows, counts, chunk = self._native.summary()
        extremes = pa.table(chunk)
        columns = [
            {"name": name, "type": kind, "min": ends[0], "max": ends[1], "nulls": nulls, "bytes": size}
            for name, ends, (kind, nulls, size) in zip(extremes.column_names, extremes.columns, counts, strict=True)
        ]
        return {"rows": rows, "columns": columns}

    def layout(self) -> dict[str, Any]:
        """How the columns' values lie in row groups, and which files lack the metadata to skip by."""
        return dict(json.loads(self._native.layout_json()))

    def files(self, column: str | None = None) -> pa.Table:
        """A row for each file that may match: `path`, `format`, `bytes`, `rows`, `row_groups`, `writer` and `error`.

        With a `column`, `type` is what each file has for it. A file that cannot be read stops nothing.
        """
        return pa.table(self._native.files(column))

    def write(self, path: Path, **options: Unpack[WriteOptions]) -> dict[str, Any]:
        """Writes the rows to a file, or to a folder of numbered files. Either appears whole or not at all.

        It is a folder if `path` is one or ends in a slash, or with `partition_by` or `file_size`. Returns the `files`
        and the number of `rows`.
        """
        files, rows = self._native.write(expanded(path), write_arguments(options))
        return {"files": files, "rows": rows}

    def take(self, rows: Iterable[int]) -> pa.Table:
        """Reads the rows at these positions among those that pass, from 0, in the order and as often as given."""
        return pa.table(self._native.take(positions(rows)).read_all())

    def head(self, rows: int = 10) -> pa.Table:
        """Reads the first rows."""
        limits = [limit for limit in (whole_number("rows", rows), self._question.limit) if limit is not None]
        return pa.table(self._native.narrow(None, [], None, min(limits, default=None)).reader().read_all())

    def to_arrow(self) -> pa.Table:
        """Reads all rows."""
        return pa.table(self._native.reader().read_all())

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Reads a batch at a time, within the memory limit. Dropping the iterator stops the scan."""
        return batches(self._native)

    def to_pandas(self, **arguments: Any) -> "pd.DataFrame":
        """Reads all rows. An integer stays exact beside a NULL.

        The columns have pandas' own types if this is a scan of a `Dataset`, and are Arrow-backed otherwise.
        `arguments` go to `pyarrow.Table.to_pandas`, where `types_mapper=None` gives NumPy columns.
        """
        from unionscan import _pandas

        convert = _pandas.usual if isinstance(self._source, Opened) else _pandas.arrow_backed
        return convert(pa.table(self._native.reader_with_offsets().read_all()), arguments)

    def to_polars(self) -> "pl.DataFrame":
        """Reads all rows. `unionscan.polars.scan` gives a LazyFrame instead."""
        from unionscan._polars_types import to_frame

        return to_frame(pa.table(configured(self._native, self._options | {"string_views": True}).reader().read_all()))

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """Starts a read for any Arrow consumer. Casting to a requested schema is left to it."""
        return self._native.stream()

    def __reduce__(self) -> tuple[object, ...]:
        return make_scan, (self._source, self._question, self._options)

    def __repr__(self) -> str:
        # A URL or an option may hold a secret.
        source = "a dataset" if isinstance(self._source, Opened) else f"{len(self._source)} path(s)"
        where, _, select, limit, *_ = self._question
        return f"<unionscan.Scan of {source}, {where=}, {select=}, {limit=}>"
