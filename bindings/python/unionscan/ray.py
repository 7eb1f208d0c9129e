"""Parquet and ORC files as a Ray Dataset."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, Unpack

import pyarrow as pa
import ray.data
from ray.data.block import BlockMetadata

from unionscan import _native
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
    order_by: str | Iterable[str] | None = None,
    offset: int = 0,
    sample: float | None = None,
    seed: int | None = None,
    ray_options: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> ray.data.Dataset:
    """Plans a scan here and now, and reads each of its splits in a Ray task.

    The arguments are those of `unionscan.scan`, and `ray_options` go to `ray.data.read_datasource`. Every node must
    reach the files by the same paths. `storage_options` travel with the tasks.
    """
    # Ray's own operators know no string views, and a task that is tried again must repeat its rows in order.
    options.update({"string_views": False, "ordered": True})
    planned = scan(
        paths,
        where,
        select,
        limit,
        params=params,
        order_by=order_by,
        offset=offset,
        sample=sample,
        seed=seed,
        **options,
    )
    source = _UnionscanDatasource(planned, options, limit)
    dataset: ray.data.Dataset = ray.data.read_datasource(source, **(ray_options or {}))
    return dataset


class _UnionscanDatasource(ray.data.Datasource):
    def __init__(self, planned: Scan, options: Options, limit: int | None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._scan = planned
        self._has_limit = limit is not None
        # A task reserves one CPU, and its split already holds the schema.
        self._task_options: Options = {**options, "threads": options.get("threads") or 1, "schema_from": None}

    @cached_property
    def _plan(self) -> _native.Plan:
        return self._scan._native.plan()

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_plan"}

    def get_name(self) -> str:
        return "Unionscan"

    def estimate_inmemory_data_size(self) -> int:
        return self._plan.stored_bytes()

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: object = None
    ) -> list[ray.data.ReadTask]:
        schema = pa.table(self._plan.empty()).schema
        # Each split would read up to the limit.
        splits = self._plan.splits(1 if self._has_limit else parallelism)
        reads = [(partial(_read_split, split, self._task_options), size, rows) for split, size, rows in splits]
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


def _read_split(split: bytes, options: Options) -> Iterator[pa.Table]:
    """Cuts blocks by row count alone: Ray resumes a failed task by skipping the blocks that it has already taken."""
    split_scan = _native.Scan.of_split(split, native_options(options))
    held = pa.table(split_scan.empty())
    for chunk in chunks(split_scan.reader()):
        held = pa.concat_tables([held, pa.table(chunk)])
        while held.num_rows >= _BLOCK_ROWS:
            yield held.slice(0, _BLOCK_ROWS).combine_chunks()
            held = held.slice(_BLOCK_ROWS)
    yield held.combine_chunks()
