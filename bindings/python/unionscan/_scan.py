"""The lazy scan."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, final

import pyarrow as pa

from unionscan import _native
from unionscan._choice import Choice, choice, positions
from unionscan._errors import InvalidArgumentError
from unionscan._options import Options, Path, Paths, names, native_options, path_list, whole_number
from unionscan._params import tagged
from unionscan._write import WriteOptions, write_arguments

if TYPE_CHECKING:
    import pandas as pd

Query: TypeAlias = tuple[str | None, list[tuple[str, object]], list[str] | None, int | None]
"""The filter, its tagged parameters, the columns and the limit."""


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
    values = tagged(params)
    if values and where is None:
        raise InvalidArgumentError("there are params, but no filter. Give where= too")
    columns = None if select is None else names(select)
    query = (where, values, columns, whole_number("limit", limit))
    return _make_scan(path_list(paths), query, options, choice(order_by, offset, sample, seed), names(exclude))


def _make_scan(
    paths: list[str], query: Query, options: Options, chosen: Choice = (None, 0, None, 0), exclude: Sequence[str] = ()
) -> "Scan":
    made = object.__new__(Scan)
    made._arguments = (paths, query, options, chosen, exclude)
    made._native = _native.Scan(paths, native_options(options)).narrow(*query).choose(*chosen).exclude(exclude)
    return made


def chunks(reader: _native.Reader) -> Iterator[_native.Chunk]:
    while chunk := reader.read(to_end=False):
        yield chunk


@final
class Scan:
    """A lazy scan, from `scan`. Each use lists and reads the files anew. It can be pickled and shared by threads."""

    _arguments: tuple[list[str], Query, Options, Choice, Sequence[str]]
    _native: _native.Scan

    def __init__(self, *_arguments: object, **_options: object) -> None:
        raise TypeError("a Scan is not made directly. Call unionscan.scan")

    @property
    def schema(self) -> pa.Schema:
        """The result's schema. Once known it stays: if the files come to have another, reading is an error."""
        return pa.table(self._native.empty()).schema

    @property
    def stats(self) -> dict[str, Any] | None:
        """What the latest read or count has read and skipped so far, or None before the first."""
        text = self._native.stats_json()
        return None if text is None else dict(json.loads(text))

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
        files, rows = self._native.write(os.fsdecode(path), write_arguments(options))
        return {"files": files, "rows": rows}

    def take(self, rows: Iterable[int]) -> pa.Table:
        """Reads the rows at these positions among those that pass, from 0, in the order and as often as given."""
        return pa.table(self._native.take(positions(rows)).read(to_end=True))

    def to_arrow(self) -> pa.Table:
        """Reads all rows."""
        return pa.table(self._native.reader().read(to_end=True))

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        """Reads a batch at a time, within the memory limit. Dropping the iterator stops the scan."""
        for chunk in chunks(self._native.reader()):
            yield from pa.RecordBatchReader.from_stream(chunk)

    def to_pandas(self, **arguments: Any) -> "pd.DataFrame":
        """Reads all rows into Arrow-backed columns, which keep an integer exact beside a NULL.

        `arguments` go to `pyarrow.Table.to_pandas`, where `types_mapper=None` gives NumPy columns.
        """
        import pandas as pd

        table = pa.table(self._native.reader_with_offsets().read(to_end=True))
        return table.to_pandas(**{"types_mapper": pd.ArrowDtype, **arguments})

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """Starts a read for any Arrow consumer. Casting to a requested schema is left to it."""
        return self._native.stream()

    def __reduce__(self) -> tuple[object, ...]:
        return _make_scan, self._arguments

    def __repr__(self) -> str:
        # A URL or an option may hold a secret.
        paths, (where, _, select, limit), *_ = self._arguments
        return f"<unionscan.Scan of {len(paths)} path(s), {where=}, {select=}, {limit=}>"
