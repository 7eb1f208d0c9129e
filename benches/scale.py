"""Grows each axis of a scan tenfold, alone and in pairs, and prints its time and peak memory.

Usage: scripts/python benches/scale.py [--format orc] [--shape struct] [--filter or] [--run explain]

A line is marked where time or memory grows faster than each part of what goes in and comes out: the files, one file of
each schema, the filter and the output.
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
    if shape in ("struct", "list"):
        structs = pa.StructArray.from_arrays(list(drifting.values()), list(drifting))
        drifting = {"s": structs if shape == "struct" else pa.ListArray.from_arrays(range(ROWS + 1), structs)}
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
    with tempfile.TemporaryFile() as output:
        subprocess.run(command, stdout=output, check=True)
        return os.fstat(output.fileno()).st_size


def run_once(axes: Axes, options: argparse.Namespace) -> tuple[list[float], float, float]:
    """The bytes of each part of the input and output, the seconds, and the megabytes at the peak."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, sql = Path(scratch, "lake"), Path(scratch, "filter.sql")
        write_files(folder, axes, options.format, options.shape)
        sql.write_text(filter_of(options.filter, axes.terms))
        command = [os.environ["UNIONSCAN"], options.run, str(folder), "--threads", "2"]
        command += [] if options.run == "schema" else ["--where", f"@{sql}"]
        printed, timed = ("arrow", "null") if options.run == "scan" else ("json", "json")
        stored = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        output = output_bytes([*command, "--format", printed])
        return [stored, stored * axes.schemas / axes.files, sql.stat().st_size, output], *measure(
            [*command, "--format", timed]
        )


def grow_each_axis(options: argparse.Namespace) -> None:
    names = list(asdict(Axes()))
    print(f"{'Tenfold':<22}{'In + out':>12}{'Time':>10}{'Peak':>10}   Growth of the fastest part, of time, of the peak")
    base = None
    for grown in [(), *itertools.combinations(names, 1), *itertools.combinations(names, 2)]:
        axes = replace(Axes(), **{name: 10 * getattr(Axes(), name) for name in grown})
        parts, seconds, peak = run_once(axes, options)
        base = base or (parts, seconds, peak)
        fastest = max(now / before for now, before in zip(parts, base[0], strict=True))
        growth = [fastest, seconds / base[1], peak / base[2]]
        stored, _, sql, output = parts
        print(
            f"{' + '.join(grown) or 'nothing':<22}{(stored + sql + output) / 1e6:>9.0f} MB",
            f"{seconds:>7.3f} s{peak:>7.0f} MB",
            *(f"{factor:8.1f}x" for factor in growth),
            "  faster than its input and output" * (max(growth) > NOISE * fastest),
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--format", choices=["parquet", "orc"], default="parquet")
    parser.add_argument("--shape", choices=["flat", "struct", "list", "partitions"], default="flat")
    parser.add_argument("--filter", choices=["numbers", "strings", "or"], default="numbers")
    parser.add_argument("--run", choices=["scan", "explain", "schema"], default="scan")
    grow_each_axis(parser.parse_args())


if __name__ == "__main__":
    main()
