"""Parquet and ORC files as a Ray Dataset."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, Unpack

import pyarrow as pa
import pyarrow.compute as pc
import ray.data
from ray.data.block import BlockAccessor, BlockMetadata
from ray.data.expressions import Expr

from unionscan import _native
from unionscan._arrow_filter import columns_in, push_down
from unionscan._errors import UnknownColumnError
from unionscan._options import Options, Paths, native_options
from unionscan._scan import Scan, chunks, scan

__all__ = ["read"]

_BLOCK_ROWS = 65_536


def read(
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
    ray_options: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> ray.data.Dataset:
    """Plans a scan here and now, and reads each of its splits in a Ray task.

    The arguments are those of `unionscan.scan`, and `ray_options` go to `ray.data.read_datasource`. Every node must
    reach the files by the same paths. `storage_options` travel with the tasks. Keys do not: each node reads `key_file`,
    or imports `key_callback`.
    """
    # Ray's own operators know no string views, and a task that is tried again must repeat its rows in order.
    options.update({"string_views": False, "ordered": True})
    planned = scan(
        paths,
        where,
        select,
        limit,
        params=params,
        exclude=exclude,
        order_by=order_by,
        offset=offset,
        sample=sample,
        seed=seed,
        **options,
    )
    source = _UnionscanDatasource(planned)
    dataset: ray.data.Dataset = ray.data.read_datasource(source, **(ray_options or {}))
    return dataset


class _Task(NamedTuple):
    """What is asked of each split."""

    options: Options
    scanned: list[str] | None
    """The columns to read, unless it is all that the split has."""
    rest: pc.Expression | None
    """Ray's filter, if the split may give more rows."""
    returned: list[str] | None

    def finish(self, table: pa.Table) -> pa.Table:
        table = table if self.rest is None else table.filter(self.rest)
        # Ray has its own way to keep the count of rows without a column.
        return table if self.returned is None else BlockAccessor.for_block(table).select([*self.returned])


class _UnionscanDatasource(ray.data.Datasource):
    def __init__(self, planned: Scan) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._scan = planned
        self._projection_map: dict[str, str] | None = None
        # A split already holds the schema.
        self._options: Options = {**planned._options, "schema_from": None}

    @cached_property
    def _plan(self) -> _native.Plan:
        return self._scan._native.plan()

    @property
    def _schema(self) -> pa.Schema:
        return pa.table(self._plan.empty()).schema

    @cached_property
    def _filtered(self) -> tuple[_native.Plan, pc.Expression | None]:
        """It narrows the first plan. A new scan could find other files, or under a partition filter other types."""
        predicate = self.get_current_predicate()
        if predicate is None or not (whole := self._plan.splits(1)):
            return self._plan, None
        expression, stored = predicate.to_pyarrow(), pa.schema(map(self._schema.field, self._selectable()))
        scan, rest = push_down(_native.Scan.of_split(whole[0][0], native_options(self._options)), stored, expression)
        return (scan.plan(), rest) if scan.has_schema() else (self._plan, expression)

    def _selectable(self) -> list[str]:
        """The result's columns that are selected by their own names, and so are no expression with an `AS`."""
        select = self._scan._question.select
        return [name for name in self._schema.names if select is None or name in select]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("_plan", "_filtered")}

    def __copy__(self) -> Self:
        """Ray pushes down into copies."""
        clone = object.__new__(type(self))
        vars(clone).update(self.__getstate__(), _plan=self._plan)
        return clone

    def get_name(self) -> str:
        return "Unionscan"

    def supports_projection_pushdown(self) -> bool:
        return True

    def apply_projection(self, projection_map: dict[str, str] | None) -> Self:
        """Ray's own would keep the order of an earlier projection."""
        clone = copy.copy(self)
        if projection_map is not None:
            if unknown := projection_map.keys() - set(self._projected_schema().names):
                raise UnknownColumnError(f"the rows have no column {min(unknown)}")
            clone._projection_map = projection_map
        return clone

    def _projected_schema(self) -> pa.Schema:
        schema = self._schema
        return schema if self._projection_map is None else pa.schema(map(schema.field, self._projection_map))

    def supports_predicate_pushdown(self) -> bool:
        """Ray's filter must come after the scan's own choice of rows."""
        order, offset, sample, _ = self._scan._question.chosen
        return self._scan._question.limit is None and order is None and offset == 0 and sample is None

    def apply_predicate(self, predicate_expr: Expr) -> ray.data.Datasource:
        try:
            self._projected_schema().empty_table().filter(predicate_expr.to_pyarrow())
        except (pa.ArrowException, TypeError, ValueError):
            # Ray keeps the filter, and either runs it or says what is wrong with it.
            return self
        return super().apply_predicate(predicate_expr)

    def estimate_inmemory_data_size(self) -> int:
        return self._filtered[0].stored_bytes()

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: object = None
    ) -> list[ray.data.ReadTask]:
        plan, rest = self._filtered
        returned = None if self._projection_map is None else list(self._projection_map)
        needed = None if returned is None else columns_in(self._schema, returned, rest)
        scanned = needed if needed is not None and set(needed) <= set(self._selectable()) else None
        # A task reserves one CPU.
        task = _Task(self._options | {"threads": self._options.get("threads") or 1}, scanned, rest, returned)
        schema = task.finish(self._schema.empty_table()).schema
        # Each split would read up to the limit.
        splits = plan.splits(parallelism if self._scan._question.limit is None else 1)
        reads = [
            (partial(_read_split, split, task), size, rows if rest is None else None) for split, size, rows in splits
        ]
        return [
            ray.data.ReadTask(
                blocks,
                BlockMetadata(num_rows=rows, size_bytes=size, exec_stats=None, input_files=None),
                schema,
                per_task_row_limit,
            )
            for blocks, size, rows in reads or [(partial(_no_rows, schema), 0, 0)]
        ]


def _no_rows(schema: pa.Schema) -> Iterator[pa.Table]:
    yield schema.empty_table()


def _read_split(split: bytes, task: _Task) -> Iterator[pa.Table]:
    """Cuts blocks by row count alone: Ray resumes a failed task by skipping the blocks that it has already taken."""
    split_scan = _native.Scan.of_split(split, native_options(task.options)).narrow(None, [], task.scanned, None)
    held = task.finish(pa.table(split_scan.empty()))
    for chunk in chunks(split_scan.reader()):
        held = pa.concat_tables([held, task.finish(pa.table(chunk))])
        while held.num_rows >= _BLOCK_ROWS:
            yield held.slice(0, _BLOCK_ROWS).combine_chunks()
            held = held.slice(_BLOCK_ROWS)
    yield held.combine_chunks()
