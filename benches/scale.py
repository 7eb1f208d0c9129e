"""Grows each axis of a scan tenfold, alone and in pairs, and prints its time and peak memory.

Usage: scripts/python benches/scale.py UNIONSCAN [--format orc] [--shape struct] [--filter or] [--run explain]
       scripts/python benches/scale.py UNIONSCAN --lake

A line is marked where time or memory grows faster than the bytes that go in and come out.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq

ROWS = 10
REPEATS = 3
# Times vary from run to run by about this much.
NOISE = 1.25
# A child's peak starts at its parent's, so a small process stands between this one and the command.
MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Axes:
    files: int = 500
    schemas: int = 50
    # Of each file. The table has ten times as many, and one more for each schema.
    columns: int = 20
    terms: int = 10_000
    row_bytes: int = 500


def table_of(schema: int, axes: Axes, shape: str) -> pa.Table:
    rng = Random(schema)
    names = [f"c{number}" for number in sorted(rng.sample(range(10 * axes.columns), axes.columns))]
    drifting = dict.fromkeys([*names, f"own{schema}"], pa.array(range(ROWS)))
    if shape == "struct":
        drifting = {"s": pa.StructArray.from_arrays(list(drifting.values()), list(drifting))}
    text = [rng.randbytes(axes.row_bytes // 2).hex() for _ in range(ROWS)]
    ids = pa.array(range(ROWS), pa.int64() if schema % 2 else pa.int32())
    return pa.table({"id": ids, "key": [f"k{row}" for row in range(ROWS)], "text": text, **drifting})


def write_files(folder: Path, axes: Axes, file_format: str, shape: str) -> None:
    """The schemas take turns, which is the worst order for whatever is kept of each."""
    paths = []
    for number in range(axes.files):
        keys = f"key{number % axes.schemas}=1" if shape == "partitions" else ""
        paths.append(folder / keys / f"{number:06}.{file_format}")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        if number >= axes.schemas:
            shutil.copyfile(paths[number % axes.schemas], paths[-1])
        else:
            (pq if file_format == "parquet" else orc).write_table(table_of(number, axes, shape), paths[-1])


def filter_of(kind: str, terms: int) -> str:
    """Each keeps every second row."""
    if kind == "or":
        return " OR ".join(f"id = {2 * term} AND key = 'k{2 * term}'" for term in range(terms // 10))
    if kind == "strings":
        return "key IN ({})".format(", ".join(f"'k{2 * term}'" for term in range(terms)))
    return "id IN ({})".format(", ".join(str(2 * term) for term in range(terms)))


def measure(command: list[str]) -> tuple[float, float]:
    """The median of the seconds and of the megabytes."""
    runs = [subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command]).split() for _ in range(REPEATS)]
    return statistics.median(float(run[0]) for run in runs), statistics.median(float(run[1]) for run in runs)


def output_bytes(command: list[str]) -> int:
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        assert running.stdout is not None
        return sum(map(len, iter(lambda: os.read(running.stdout.fileno(), 1 << 20), b"")))  # type: ignore[union-attr]


def run_once(axes: Axes, options: argparse.Namespace) -> tuple[float, float, float]:
    """The megabytes that go in and come out, the seconds, and the megabytes at the peak."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, sql = Path(scratch, "lake"), Path(scratch, "filter.sql")
        write_files(folder, axes, options.format, options.shape)
        sql.write_text(filter_of(options.filter, axes.terms))
        command = [options.unionscan, options.run, str(folder), "--threads", "2"]
        command += [] if options.run == "schema" else ["--where", f"@{sql}"]
        printed, timed = ("arrow", "null") if options.run == "scan" else ("json", "json")
        size = sum(path.stat().st_size for path in Path(scratch).rglob("*") if path.is_file())
        size += output_bytes([*command, "--format", printed])
        return size / 1e6, *measure([*command, "--format", timed])


def grow_each_axis(options: argparse.Namespace) -> None:
    names = list(asdict(Axes()))
    print(f"{'Tenfold':<22}{'In + out':>12}{'Time':>10}{'Peak':>10}   Growth of each")
    base = None
    for grown in [(), *itertools.combinations(names, 1), *itertools.combinations(names, 2)]:
        figures = run_once(replace(Axes(), **{name: 10 * getattr(Axes(), name) for name in grown}), options)
        base = base or figures
        growth = [now / before for now, before in zip(figures, base, strict=True)]
        # A filter has few bytes beside the files, and must still be parsed.
        allowed = NOISE * max(growth[0], 10 if "terms" in grown else 1)
        size, seconds, peak = figures
        print(
            f"{' + '.join(grown) or 'nothing':<22}{size:>9.0f} MB{seconds:>8.3f} s{peak:>7.0f} MB  ",
            *(f"{factor:6.1f}x" for factor in growth),
            "  faster than its input and output" * (max(growth[1:]) > allowed),
            flush=True,
        )


def scan_a_large_lake(options: argparse.Namespace) -> None:
    axes = Axes(files=100_000, schemas=10_000, columns=50, row_bytes=20)
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), axes, options.format, options.shape)
        seconds, peak = measure([options.unionscan, "scan", folder, "--threads", "2", "--format", "null"])
    print(f"{axes.files} files of {axes.schemas} schemas: {seconds:.1f} s, {peak:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("unionscan", help="the command to measure")
    parser.add_argument("--format", choices=["parquet", "orc"], default="parquet")
    parser.add_argument("--shape", choices=["flat", "struct", "partitions"], default="flat")
    parser.add_argument("--filter", choices=["numbers", "strings", "or"], default="numbers")
    parser.add_argument("--run", choices=["scan", "explain", "schema"], default="scan")
    parser.add_argument("--lake", action="store_true", help="instead, scan 100,000 files of 10,000 schemas")
    options = parser.parse_args()
    (scan_a_large_lake if options.lake else grow_each_axis)(options)


if __name__ == "__main__":
    main()
