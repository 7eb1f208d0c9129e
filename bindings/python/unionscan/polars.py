"""Parquet and ORC files as a Polars LazyFrame."""

from collections.abc import Iterator
from typing import Unpack

import polars as pl
from polars.io.plugins import register_io_source

from unionscan import _native
from unionscan._options import Options, Paths, native_options, path_list
from unionscan._params import tagged
from unionscan._polars_filter import translate
from unionscan._scan import chunks

__all__ = ["scan"]


def scan(paths: Paths, **options: Unpack[Options]) -> pl.LazyFrame:
    """The files as one LazyFrame that pushes down columns, a limit, and the filters that translate exactly.

    It reads every footer now, and then sees the files as they were: one that has changed since is an error.
    """
    table = _native.Scan.of_dataset(path_list(paths), native_options(options))
    schema = pl.DataFrame(table.empty()).schema

    def read(
        columns: list[str] | None, predicate: pl.Expr | None, rows: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        returned = schema.names() if columns is None else columns
        needed = returned if predicate is None else returned + predicate.meta.root_names()
        # Polars counts `rows` before the predicate, and unionscan after the filter.
        pushed = translate(predicate, schema) if predicate is not None and rows is None else None
        sql, params = pushed or (None, [])
        for chunk in chunks(table.narrow(sql, tagged(params), needed, rows).reader()):
            frame = pl.DataFrame(chunk)
            yield (frame if predicate is None else frame.filter(predicate)).select(pl.selectors.by_name(returned))

    return register_io_source(read, schema=schema, explain_name="unionscan")
