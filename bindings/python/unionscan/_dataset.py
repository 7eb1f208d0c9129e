"""A table that is opened once and queried often."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Unpack, final

import pyarrow as pa

from unionscan._arrow_dataset import ArrowDataset
from unionscan._drift import drift_of
from unionscan._errors import Error
from unionscan._opened import Opened
from unionscan._options import Options, Path, Paths, ScanOptions, names, path_list, refuse_unknown
from unionscan._scan import Scan, ask, make_scan, parse_stats

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

_SHOWN_COLUMNS = 20


@final
class Dataset(ArrowDataset):
    """Parquet and ORC files as one table, with their footers read.

    It sees the files as they were until `refresh`, and one that has changed since is an error. It is also a
    `pyarrow.dataset.Dataset`, so DuckDB and others push their columns and filters into it.

    >>> flights = Dataset("data/flights")
    >>> flights.scan("origin = ? AND dep_delay > ?", params=["JFK", 900]).count()
    5

    Args:
        paths: A file, directory, glob or URL, or several.
        exclude: The columns that no scan or engine returns, such as one whose types conflict.
        options: See `Options`. Strings come as `string`, unless `string_views` is set.
    """

    def __init__(self, paths: Paths, *, exclude: str | Iterable[str] | None = None, **options: Unpack[Options]) -> None:
        options["string_views"] = options.get("string_views") or False
        super().__init__(Opened(path_list(paths), names(exclude), options))

    @property
    def files(self) -> list[str]:
        """The paths of the files, in scan order. `scan().files()` tells more of each."""
        return [path for path, _ in self._opened.native.files()]

    @property
    def stats(self) -> dict[str, Any] | None:
        """What the latest read or count has read and skipped, an engine's too. None before the first."""
        return parse_stats(self._opened.native.stats_json())

    def scan(
        self,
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
        **options: Unpack[ScanOptions],
    ) -> Scan:
        """Describes a scan, with the arguments of `unionscan.scan`. Its `options` replace the dataset's."""
        if of_table := options.keys() & Options.__annotations__.keys() - ScanOptions.__annotations__.keys():
            raise TypeError(f"{min(of_table)} is an option of the whole table. Give it to Dataset()")
        refuse_unknown(options, ScanOptions.__annotations__)
        question = ask(
            where, select, limit, params, self._opened.exclude + names(exclude), order_by, offset, sample, seed
        )
        return make_scan(self._opened, question, {**self._opened.options, **options})

    def refresh(self) -> dict[str, Any]:
        """Lists the paths again, reads the footers of new and changed files, and returns the statistics of that.

        The scans that were made before keep the files that they had.
        """
        native, stats = self._opened.native.refreshed()
        super().__init__(Opened(self._opened.paths, self._opened.exclude, self._opened.options, native))
        return dict(json.loads(stats))

    def drift(self, against: Mapping[str, Any] | Path | None = None) -> dict[str, Any]:
        """How the files' columns differ, as `unionscan.drift` reports it."""
        return drift_of(self._opened.native, against)

    def head(self, num_rows: int = 10, *arguments: Any, **keywords: Any) -> pa.Table:
        """Reads the first rows. It also takes pyarrow's `columns` and `filter`."""
        return self.scanner(*arguments, **keywords).head(num_rows)

    def to_arrow(self) -> pa.Table:
        """Reads all rows."""
        return self.scan().to_arrow()

    def to_pandas(self, **arguments: Any) -> "pd.DataFrame":
        """Reads all rows, as `Scan.to_pandas` does."""
        return self.scan().to_pandas(**arguments)

    def to_polars(self) -> "pl.DataFrame":
        """Reads all rows. `unionscan.polars.scan(dataset)` gives a LazyFrame instead."""
        return self.scan().to_polars()

    def __reduce__(self) -> tuple[object, ...]:
        return _reopened, (self._opened.paths, self._opened.exclude, self._opened.options)

    def __repr__(self) -> str:
        # A URL or an option may hold a secret.
        files = self._opened.native.files()
        lines = [f"<unionscan.Dataset of {len(files):,} file(s) and {sum(rows for _, rows in files):,} row(s)>"]
        try:
            columns = [f"  {field.name}: {field.type}" for field in self.schema]
        except Error as error:
            columns = str(error).splitlines()
        lines += columns[:_SHOWN_COLUMNS]
        if len(columns) > _SHOWN_COLUMNS:
            lines.append(f"  and {len(columns) - _SHOWN_COLUMNS:,} more")
        return "\n".join(line if line.isprintable() else ascii(line)[1:-1] for line in lines)


def _reopened(paths: list[str], exclude: list[str], options: Options) -> Dataset:
    return Dataset(paths, exclude=exclude, **options)
