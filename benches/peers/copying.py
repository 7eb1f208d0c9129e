"""Times a partitioned copy of the events beside DuckDB's, at the same codec and level, and takes its peak memory."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import build
import datasets
import duckdb
import engines
from indexed import Run, peak_megabytes

KEYS = {"country": "country", "day": "CAST(ts AS DATE)", "bucket": "user_id % 10000"}
"""Scattered over a few partitions, in order, and scattered over many."""


def checksum(folder: Path) -> object:
    """Of the rows in each partition."""
    files = f"read_parquet('{folder}/*/*', filename = true, hive_partitioning = false)"
    sums = "count(*), sum(hash(event_id, ts, user_id, amount, status, url, device, score, request_id))"
    return duckdb.execute(f"SELECT parse_path(filename)[-2], {sums} FROM {files} GROUP BY ALL ORDER BY ALL").fetchall()


def compare(key: str, events: Path, scratch: Path, runs: int) -> None:
    ours, theirs = scratch / "unionscan", scratch / "duckdb"
    selected = "*" if KEYS[key] == key else f"*, {KEYS[key]} AS {key}"
    command = [build.command(), "scan", str(events), "--select", selected, "-o", str(ours), "--partition-by", key]
    options = f"FORMAT PARQUET, CODEC zstd, COMPRESSION_LEVEL {engines.ZSTD_LEVEL}, PARTITION_BY {key}"
    copy = f"COPY (SELECT {selected} FROM read_parquet('{events}/*', union_by_name = true)) TO '{theirs}' ({options})"
    ways: dict[Path, Run] = {ours: lambda: subprocess.check_call(command), theirs: lambda: duckdb.execute(copy)}
    samples: dict[Path, list[float]] = {ours: [], theirs: []}
    for _ in range(runs):
        for folder, run in ways.items():
            shutil.rmtree(folder, ignore_errors=True)
            start = time.perf_counter()
            run()
            samples[folder].append(time.perf_counter() - start)
    if checksum(ours) != checksum(theirs):
        sys.exit(f"{key}: the copies differ")
    seconds = {folder: statistics.median(times) for folder, times in samples.items()}
    line = "  ".join(f"{own.name} {seconds[own]:.1f} s, {len(list(own.glob('*/*')))} files" for own in ways)
    shutil.rmtree(ours)
    print(f"{key:8} {line}  {seconds[theirs] / seconds[ours]:.2f}x  {peak_megabytes(command):.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"default: all of {', '.join(KEYS)}")
    parser.add_argument("--data", type=Path, default=datasets.ROOT)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    for key in args.only or KEYS:
        with tempfile.TemporaryDirectory() as scratch:
            compare(key, datasets.ensure(args.data, "events_parquet"), Path(scratch), args.runs)


if __name__ == "__main__":
    main()
