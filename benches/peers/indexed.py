"""Times scans with an index, and making one, beside `find`, `schema` and peers that keep their metadata in memory."""

import argparse
import functools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import build
import datasets
import engines
import pyarrow.dataset as ds
from pyarrow.compute import field
from queries import NEEDLE, Query

Run = Callable[[], object]
FEW = Query("few", "many_parquet", "event_id = 1234567", field("event_id") == 1234567)
SCATTERED = {
    "request_id": Query("request", "keyed_parquet", f"request_id = '{NEEDLE}'", field("request_id") == NEEDLE),
    "user_id": Query("user", "keyed_parquet", "user_id = 2000007", field("user_id") == 2000007),
}


def milliseconds(runs: Mapping[str, Run], count: int) -> dict[str, float]:
    """Medians. They take turns, and the first round only warms up."""
    samples: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(count + 1):
        for name, run in runs.items():
            start = time.perf_counter()
            run()
            samples[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def rows_of(command: list[str]) -> int:
    return int(subprocess.check_output(command))


def peak_megabytes(command: list[str]) -> float:
    # GNU time starts it from a small process. A child of this one would inherit its peak.
    done = subprocess.run(["/usr/bin/time", "--format=%M", *command], capture_output=True, check=True)
    return int(done.stderr.split()[-1]) * 1.024 / 1000


def warm_peers(query: Query, folder: Path) -> dict[str, Callable[[], engines.Run]]:
    """Each makes an engine that keeps all that it can between runs, short of results."""

    def duckdb() -> engines.Run:
        import duckdb

        connection = duckdb.connect()
        connection.sql("SET parquet_metadata_cache = true")
        return lambda: connection.sql(engines.sql(query, "duckdb", f"'{folder}/*.parquet'")).to_arrow_table().num_rows

    def datafusion() -> engines.Run:
        from datafusion import SessionContext

        context = SessionContext()
        context.sql("SET datafusion.runtime.metadata_cache_limit = '8G'")
        context.sql("SET datafusion.runtime.list_files_cache_limit = '1G'")
        context.sql("SET datafusion.runtime.file_statistics_cache_limit = '4G'")
        context.sql("SET datafusion.execution.parquet.pushdown_filters = true")
        context.register_parquet("t", str(folder))
        return lambda: sum(batch.num_rows for batch in context.sql(engines.sql(query, "datafusion", "t")).collect())

    def clickhouse() -> engines.Run:
        engines.clickhouse_session().query("SET use_parquet_metadata_cache = 1")
        return engines.clickhouse(query, folder)

    def pyarrow() -> engines.Run:
        dataset = ds.dataset(folder, format="parquet")
        return lambda: dataset.to_table(filter=query.expression).num_rows

    def polars() -> engines.Run:
        import polars as pl

        table = pl.SQLContext(t=pl.scan_parquet(folder))
        return lambda: table.execute(engines.sql(query, "polars", "t")).collect().height

    return {peer.__name__: peer for peer in (duckdb, datafusion, clickhouse, pyarrow, polars)}


def compare(query: Query, folder: Path, ours: dict[str, engines.Run], arguments: argparse.Namespace) -> None:
    """One peer at a time, beside ours, as their caches would not fit the memory together."""
    for name, make in warm_peers(query, folder).items():
        if name not in arguments.peers.split(","):
            continue
        runs = {name: make()} | ours
        times = milliseconds(runs, arguments.peer_runs)
        if len({run() for run in runs.values()}) > 1:
            sys.exit(f"{query.where}: {name} returns another number of rows")
        ratios = "  ".join(f"{own} {times[own]:.1f} ms, {times[name] / times[own]:.1f}x" for own in ours)
        print(f"  {name:11}{times[name]:9.0f} ms  {ratios}", flush=True)


def make_index(folder: Path, home: Path, *columns: str) -> int:
    """Anew. Returns its size."""
    shutil.rmtree(home, ignore_errors=True)
    command = [build.command(), "index", str(folder), "--index", str(home), "--format", "json"]
    return int(json.loads(subprocess.check_output([*command, *(f"--column={name}" for name in columns)]))["bytes"])


def many_files(home: Path, arguments: argparse.Namespace) -> None:
    folder = datasets.ensure(arguments.data, FEW.dataset)
    schema = functools.partial(subprocess.check_output, [build.command(), "schema", folder])
    times = milliseconds({"schema": schema, "index": lambda: make_index(folder, home)}, arguments.runs)
    print(f"{len(os.listdir(folder))} files: schema {times['schema']:.0f} ms, index {times['index']:.0f} ms", end=", ")
    print(f"{times['index'] / times['schema']:.2f} times as long, {make_index(folder, home) / 1e6:.1f} MB")

    scan = engines.unionscan_command(FEW, folder, "null")
    ours = {"listed": [*scan, "--index", str(home)], "trusted": [*scan, "--index", str(home), "--trust-index"]}
    commands = {"find": ["find", str(folder), "-type", "f", "-size", "-1"], "no index": scan} | ours
    runs: dict[str, Run] = {name: functools.partial(subprocess.check_output, own) for name, own in commands.items()}
    times = milliseconds(runs, arguments.runs)
    for name, command in commands.items():
        print(f"  {name:11}{times[name]:9.0f} ms  {times[name] / times['find']:.2f} of find", end="  ")
        print(f"{peak_megabytes(command):.0f} MB", flush=True)
    compare(FEW, folder, {name: functools.partial(rows_of, own) for name, own in ours.items()}, arguments)


def scattered(home: Path, arguments: argparse.Namespace) -> None:
    for column, query in SCATTERED.items():
        folder = datasets.ensure(arguments.data, query.dataset)
        groups = (group for file in ds.dataset(folder).get_fragments() for group in file.split_by_row_group())
        values = sum(len(group.to_table(columns=[column])[column].unique()) for group in groups)
        start, size = time.perf_counter(), make_index(folder, home, column)
        print(f"{query.where}: indexed in {time.perf_counter() - start:.1f} s, {size / values:.2f} bytes a value")
        command = functools.partial(rows_of, [*engines.unionscan_command(query, folder, "null"), "--index", str(home)])
        compare(query, folder, {"command": command, "rust": engines.rust(query, folder, str(home))}, arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="many_files or scattered; default: both")
    parser.add_argument("--data", type=Path, default=datasets.ROOT)
    parser.add_argument("--runs", type=int, default=5, help="counted runs, after one warm-up")
    parser.add_argument("--peer-runs", type=int, default=3, help="the same, beside each peer")
    parser.add_argument("--peers", default=",".join(engines.PEERS["parquet"]))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="unionscan-index-") as scratch:
        for part in (many_files, scattered):
            if not arguments.only or part.__name__ in arguments.only:
                part(Path(scratch, "index"), arguments)


if __name__ == "__main__":
    main()
