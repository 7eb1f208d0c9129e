"""A table behind pyarrow's dataset interface, which is how DuckDB and DataFusion push columns and filters down."""

import io
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NoReturn, TypeAlias

import pyarrow as pa
import pyarrow.dataset as ds

from unionscan import _native
from unionscan._arrow_filter import Node, columns_in, names_in, parse, push_down, push_down_tree
from unionscan._choice import positions
from unionscan._datafusion_filter import SqlTranslator, passing
from unionscan._errors import InvalidArgumentError, UnsupportedError
from unionscan._opened import Opened
from unionscan._options import configured, whole_number
from unionscan._scan import batches

Columns: TypeAlias = Iterable[str] | Mapping[str, ds.Expression] | None

_TUNING = {
    "batch_readahead",
    "cache_metadata",
    "fragment_readahead",
    "fragment_scan_options",
    "memory_pool",
    "use_threads",
}
_OF_FRAGMENTS = {"__batch_index", "__filename", "__fragment_index", "__last_in_fragment"}


class ArrowDataset(ds.UnionDataset):  # type: ignore[misc]
    """pyarrow's `to_table`, `to_batches`, `take`, `head` and `count_rows` all go through `scanner`."""

    def __init__(self, opened: Opened, condition: ds.Expression | None = None) -> None:
        super().__init__(pa.schema([]), [_refusing_dataset()])
        self._opened = opened
        self._condition = condition
        self._whole = configured(opened.scan(), opened.options)

    @property
    def schema(self) -> pa.Schema:
        """The unified schema. It raises if a column's types conflict, though scans that leave that out still work."""
        return pa.table(self._whole.empty()).schema

    def scanner(
        self,
        columns: Columns = None,
        filter: ds.Expression | None = None,
        batch_size: int | None = None,
        **tuning: Any,
    ) -> "ArrowScanner":
        """What pyarrow would read for these columns and this filter. Its other settings have no effect."""
        if unknown := tuning.keys() - _TUNING:
            raise TypeError(
                f"there is no option {min(unknown)} here. Give pyarrow's columns= and filter=, or use scan()"
            )
        if whole_number("batch_size", batch_size) == 0:
            raise InvalidArgumentError("batch_size must be at least 1")
        return ArrowScanner(self._whole, self.schema, columns, self._with(filter), batch_size)

    def filter(self, expression: ds.Expression) -> "ArrowDataset":
        """The rows that pass, as a pyarrow dataset."""
        return ArrowDataset(self._opened, self._with(expression))

    def get_fragments(self, filter: ds.Expression | None = None) -> Iterator["_Fragment"]:
        """For DataFusion. There is one, as a scan shares its work out by itself."""
        yield _Fragment(self._whole, self.schema, self._condition)

    # pyarrow does these in C++, which cannot call `scanner`.

    def sort_by(self, *arguments: Any, **keywords: Any) -> ds.InMemoryDataset:
        return _in_memory(self).sort_by(*arguments, **keywords)

    def join(self, right_dataset: ds.Dataset, *arguments: Any, **keywords: Any) -> ds.InMemoryDataset:
        return _in_memory(self).join(_in_memory(right_dataset), *arguments, **keywords)

    def join_asof(self, right_dataset: ds.Dataset, *arguments: Any, **keywords: Any) -> ds.InMemoryDataset:
        return _in_memory(self).join_asof(_in_memory(right_dataset), *arguments, **keywords)

    def replace_schema(self, schema: pa.Schema) -> NoReturn:
        raise UnsupportedError(
            "a dataset's schema cannot be replaced. Open it with cast=, or give pyarrow dataset.scanner().to_reader()"
        )

    def __reduce__(self) -> tuple[object, ...]:
        return ArrowDataset, (self._opened, self._condition)

    def _with(self, condition: ds.Expression | None) -> ds.Expression | None:
        if condition is None or self._condition is None:
            return self._condition if condition is None else condition
        return self._condition & condition


class ArrowScanner:
    """It stands in for a `pyarrow.dataset.Scanner`, and can be used any number of times."""

    def __init__(
        self,
        whole: _native.Scan,
        schema: pa.Schema,
        columns: Columns,
        condition: ds.Expression | None,
        longest: int | None,
    ) -> None:
        self.dataset_schema = schema
        self._longest = longest
        self._columns = schema.names if columns is None else columns if isinstance(columns, Mapping) else list(columns)
        if unknown := _OF_FRAGMENTS.intersection(self._columns).difference(schema.names):
            raise UnsupportedError(f"there is no column {min(unknown)}. For a row's file, open with with_filename=True")
        scan, self._rest = push_down(whole, schema, condition)
        self._scan = scan.narrow(None, [], columns_in(schema, self._columns, self._rest), None)
        self._no_rows = pa.table(self._scan.empty())
        # Otherwise pyarrow finishes each batch.
        self._is_finished = self._rest is None and self._no_rows.column_names == self._columns
        self.projected_schema = (
            self._no_rows if self._is_finished else ds.InMemoryDataset(self._no_rows).to_table(self._columns)
        ).schema

    def to_reader(self) -> pa.RecordBatchReader:
        if self._is_finished and self._longest is None:
            return pa.RecordBatchReader.from_stream(_Stream(self._scan))
        return pa.RecordBatchReader.from_batches(self.projected_schema, self.to_batches())

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        if not self._is_finished:
            # pyarrow says what is wrong with a filter, also if no row comes.
            self._finish(self._no_rows)
        for batch in batches(self._scan):
            table = pa.Table.from_batches([batch]) if self._is_finished else self._finish(batch)
            yield from table.to_batches(max_chunksize=self._longest)

    def to_table(self) -> pa.Table:
        if self._is_finished:
            return pa.table(self._scan.reader().read_all())
        return pa.Table.from_batches(self.to_batches(), self.projected_schema)

    def head(self, num_rows: int) -> pa.Table:
        missing = whole_number("num_rows", num_rows) or 0
        if self._is_finished:
            return pa.table(self._scan.narrow(None, [], None, missing).reader().read_all())
        found, rest = [], self.to_batches()
        while missing > 0 and (batch := next(rest, None)) is not None:
            found.append(batch.slice(0, min(missing, len(batch))))
            missing -= len(batch)
        return pa.Table.from_batches(found, self.projected_schema)

    def take(self, indices: Iterable[int]) -> pa.Table:
        if self._is_finished:
            return pa.table(self._scan.take(positions(indices)).read_all())
        return self.to_table().take(pa.array(positions(indices), pa.int64()))

    def count_rows(self) -> int:
        if self._rest is None:
            return self._scan.count()
        tested = self._scan.narrow(None, [], columns_in(self.dataset_schema, [], self._rest), None)
        return sum(ds.InMemoryDataset(batch).count_rows(filter=self._rest) for batch in batches(tested))

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self.to_reader().__arrow_c_stream__(requested_schema)

    def _finish(self, rows: pa.Table | pa.RecordBatch) -> pa.Table:
        return ds.InMemoryDataset(rows).to_table(columns=self._columns, filter=self._rest, use_threads=False)


class _Fragment:
    """The whole table, for a filter that has DataFusion's meaning."""

    def __init__(self, whole: _native.Scan, schema: pa.Schema, condition: ds.Expression | None) -> None:
        self._whole = whole
        self._schema = schema
        self._condition = condition

    def scanner(
        self, _schema: pa.Schema, /, *, columns: list[str] | None, filter: ds.Expression | None, batch_size: int
    ) -> "ArrowScanner | _TestedAgain":
        if filter is None:
            return ArrowScanner(self._whole, self._schema, columns, self._condition, batch_size)
        if (tree := parse(filter)) is None:
            raise UnsupportedError(f"the filter {filter} cannot be read. Give it to dataset.scanner() instead")
        scan, is_exact = push_down_tree(self._whole, tree, SqlTranslator(self._schema))
        if is_exact:
            return ArrowScanner(scan, self._schema, columns, self._condition, batch_size)
        returned = self._schema.names if columns is None else columns
        needed = list(dict.fromkeys([*returned, *names_in(tree)]))
        return _TestedAgain(ArrowScanner(scan, self._schema, needed, self._condition, batch_size), tree, returned)


class _TestedAgain:
    def __init__(self, scanner: ArrowScanner, tree: Node, columns: list[str]) -> None:
        self._scanner = scanner
        self._tree = tree
        self.projected_schema = pa.schema(map(scanner.projected_schema.field, columns))

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        for batch in self._scanner.to_batches():
            yield batch.filter(passing(batch, self._tree)).select(self.projected_schema.names)


class _Stream:
    def __init__(self, scan: _native.Scan) -> None:
        self._scan = scan

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._scan.stream()


def _in_memory(dataset: ds.Dataset) -> ds.Dataset:
    return ds.InMemoryDataset(dataset.to_table()) if isinstance(dataset, ArrowDataset) else dataset


class _Refusal(io.BytesIO):
    def read(self, _size: int | None = -1, /) -> NoReturn:
        raise UnsupportedError(
            "pyarrow cannot read a unionscan dataset by itself. Give it dataset.scanner().to_reader()"
        )


@cache
def _refusing_dataset() -> ds.Dataset:
    """What pyarrow's C++ code sees. With nothing there it would crash, and with an empty table find no rows."""
    file_format = ds.IpcFileFormat()
    return ds.FileSystemDataset([file_format.make_fragment(_Refusal(bytes(1024)))], pa.schema([]), file_format)
