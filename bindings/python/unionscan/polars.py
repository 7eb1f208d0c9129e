"""Parquet and ORC files as a Polars LazyFrame."""

from collections.abc import Iterable, Iterator
from typing import Unpack

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from unionscan import _native
from unionscan._conditions import filtered
from unionscan._dataset import Dataset
from unionscan._opened import Opened
from unionscan._options import Options, Paths, configured, names, path_list
from unionscan._polars_filter import translate
from unionscan._polars_types import NoPolarsTypeError, Stream, for_polars, refusal, to_frame
from unionscan._scan import chunks

__all__ = ["scan"]

_UNREADABLE = pl.List(pl.Struct({"select this column alone to see why it cannot be read": pl.Null}))
"""The type of a column that only raises.

Leaving the column out would hide it from a query of all columns. To count rows, Polars reads the column whose type
looks cheapest, so this must look dear.
"""


_FRAME_ROWS = 262_144
"""Polars takes some time for each frame, so the batches that are ready go together, up to about this many rows."""


def scan(
    paths: Paths | Dataset, *, exclude: str | Iterable[str] | None = None, **options: Unpack[Options]
) -> pl.LazyFrame:
    """The files, or a `Dataset`, as one LazyFrame that pushes down columns, filters and a limit.

    It reads every footer now, and then sees the files as they were: one that has changed since is an error. A column
    with a type conflict, or of a type that Polars lacks, fails only the queries that use it.
    """
    if isinstance(paths, Dataset):
        if options or exclude is not None:
            raise TypeError(f"a Dataset has its options already. Give {min(options, default='exclude')} to Dataset()")
        opened = paths._opened
    else:
        opened = Opened(path_list(paths), names(exclude), options)
    whole = configured(opened.scan(), opened.options | {"string_views": True})
    # An excluded column has no schema if it is selected alone.
    excluded = {name.casefold() for name in opened.exclude}
    kept = [
        name
        for name in opened.native.column_names()
        if name.casefold() not in excluded or whole.narrow(None, [], [name], None).has_schema()
    ]
    table = _Table(whole, kept)
    return register_io_source(table.read, schema=table.schema, explain_name="unionscan")


class _Table:
    def __init__(self, native: _native.Scan, columns: list[str]) -> None:
        self._native = native
        self._converted: set[str] = set()
        self._refusals: dict[str, NoPolarsTypeError] = {}
        fields = []
        for field in pa.table(self._select(self._having_types(columns)).empty()).schema:
            try:
                kind = for_polars(field.type)
            except NoPolarsTypeError as error:
                self._refusals[field.name] = error
                continue
            if kind != field.type:
                self._converted.add(field.name)
            fields.append(field.with_type(kind))
        self._readable = pa.schema(fields)
        readable = pl.DataFrame(Stream(pa.Table.from_batches([], self._readable))).schema
        # The file name and the row number come last, and are not among `columns`.
        self.schema = pl.Schema({**dict.fromkeys([*columns, *self._refusals], _UNREADABLE), **readable})

    def _select(self, columns: list[str]) -> _native.Scan:
        return self._native.narrow(None, [], columns, None)

    def _having_types(self, columns: list[str]) -> list[str]:
        """Those that a scan can select. Halving finds a few bad ones among many in few tries."""
        if self._select(columns).has_schema():
            return columns
        if len(columns) <= 1:
            return []
        middle = len(columns) // 2
        return self._having_types(columns[:middle]) + self._having_types(columns[middle:])

    def read(
        self, columns: list[str] | None, predicate: pl.Expr | None, rows: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        returned = self.schema.names() if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        needed = list(dict.fromkeys(returned + tested))
        for name in needed:
            if name in self._refusals:
                raise refusal(name, self._refusals[name])
        scan, rest = self._native, predicate
        # Polars counts `rows` before the predicate, and unionscan after the filter.
        if predicate is not None and rows is None:
            scan, is_exact = filtered(scan, translate(predicate, self._readable), self._readable, set(tested))
            rest = None if is_exact else predicate
        for chunk in chunks(scan.narrow(None, [], needed, rows).reader(), _FRAME_ROWS):
            frame = pl.DataFrame(chunk) if self._converted.isdisjoint(needed) else to_frame(pa.table(chunk))
            frame = frame if rest is None else frame.filter(rest)
            yield frame if frame.columns == returned else frame.select(pl.selectors.by_name(returned))
