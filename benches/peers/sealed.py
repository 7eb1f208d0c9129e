"""Times encrypted files beside plain ones, and paths in a variant beside plain columns with the same values."""

import argparse
import base64
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import build
import datasets
import duckdb
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption

KEY = bytes(range(32))
FIELDS = "event_id, user_id, amount, status, url, country"
FILTERS = {
    "one event": ("event_id", "int64", "= 5000000"),
    "one user": ("user_id", "int64", "= 12345"),
    "large amounts": ("amount", "float64", "> 49990"),
    "one status": ("status", "string", "= 'chargeback'"),
    "one country": ("country", "string", "= 'BR'"),
    "a part of a URL": ("url", "string", "LIKE '%999%'"),
}


def medians(commands: list[list[str]], runs: int) -> list[float]:
    """Of whole processes, which take turns and must print the same."""
    samples: list[list[float]] = [[] for _ in commands]
    for _ in range(runs + 1):
        answers = set()
        for own, arguments in zip(samples, commands, strict=True):
            start = time.perf_counter()
            answers.add(subprocess.check_output([build.command(), *arguments]))
            own.append(time.perf_counter() - start)
        if len(answers) > 1:
            sys.exit(f"the answers differ: {commands}")
    return [statistics.median(own[1:]) for own in samples]


def report(name: str, plain: float, other: float) -> None:
    print(f"{name:32} {plain * 1000:7.1f} ms {other * 1000:7.1f} ms  {other / plain:.2f}x", flush=True)


def encrypted(events: Path, scratch: Path, runs: int) -> None:
    (scratch / "keys.json").write_text(json.dumps({"footer": base64.b64encode(KEY).decode()}))
    ways = ["plain", "AES_GCM_V1", "AES_GCM_CTR_V1"]
    for codec in ("zstd", "snappy", "none"):
        for way in ways:
            (scratch / way).mkdir(exist_ok=True)
            for path in events.iterdir():
                keys = (
                    None if way == "plain" else encryption.create_encryption_properties(KEY, encryption_algorithm=way)
                )
                pq.write_table(
                    pq.read_table(path), scratch / way / path.name, compression=codec, encryption_properties=keys
                )
        commands = [
            ["scan", str(scratch / way), "--key-file", str(scratch / "keys.json"), "-f", "null"] for way in ways
        ]
        plain, *others = medians(commands, runs)
        for way, seconds in zip(ways[1:], others, strict=True):
            report(f"{way}, {codec}", plain, seconds)


def shredded(events: Path, scratch: Path, runs: int) -> None:
    rows = f"read_parquet('{events}/*', union_by_name = true)"
    duckdb.execute(f"COPY (SELECT {FIELDS} FROM {rows}) TO '{scratch}/flat.parquet'")
    columns = duckdb.execute(f"DESCRIBE '{scratch}/flat.parquet'").fetchall()
    types = ", ".join(f"{name} {kind}" for name, kind, *_ in columns)
    variants = f"SELECT struct_pack({FIELDS})::VARIANT AS v FROM '{scratch}/flat.parquet'"
    duckdb.execute(f"COPY ({variants}) TO '{scratch}/variant.parquet' (SHREDDING {{'v': 'STRUCT({types})'}})")
    for name, (column, kind, condition) in FILTERS.items():
        flat = ["count", f"{scratch}/flat.parquet", "-w", f"{column} {condition}"]
        path = ["count", f"{scratch}/variant.parquet", "-w", f"variant_get(v, '{column}', '{kind}') {condition}"]
        report(name, *medians([flat, path], runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=datasets.ROOT)
    parser.add_argument("--runs", type=int, default=15)
    args = parser.parse_args()
    for compare in (encrypted, shredded):
        with tempfile.TemporaryDirectory() as scratch:
            compare(datasets.ensure(args.data, "events_parquet"), Path(scratch), args.runs)


if __name__ == "__main__":
    main()
