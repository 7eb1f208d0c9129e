"""Tables of the shapes that people keep in Parquet and ORC. They are seeded, and none of them drifts."""

import functools
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

START_US = 1_767_225_600_000_000  # 2026-01-01 00:00:00
DIMENSIONS = 768


def pick(rng: np.random.Generator, words: list[str], rows: int, weights: list[float] | None = None) -> pa.Array:
    return pa.array(words).take(rng.choice(len(words), rows, p=weights))


def hex_keys(numbers: np.ndarray) -> pa.Array:
    """A 16-digit key for each number, scattered so that bounds cannot prune it."""
    mixed = (numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)).astype(">u8")
    digits = np.frombuffer(mixed.tobytes().hex().encode(), dtype="S16")
    return pa.array(digits).cast(pa.binary()).cast(pa.string())


@functools.cache
def sentences() -> pa.Array:
    """Real English: the docstrings and comments of the Python that runs this. One in fifty is not ASCII."""
    found: set[str] = set()
    for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
        if "site-packages" not in path.parts:
            text = re.sub(r"\s*\n[\s#]*", " ", path.read_text(errors="replace"))
            found.update(re.findall(r"[A-Z][a-z]+ [\w ,'()-]{20,200}\.(?= )", text, re.ASCII))
    return pa.array(f"“{text}” — Zoë" if i % 50 == 0 else text for i, text in enumerate(sorted(found)))


def trips(first: int, rows: int) -> pa.Table:
    """Narrow numeric records, with many doubles and NULLs."""
    rng = np.random.default_rng(first)
    pickup = START_US + (np.arange(first, first + rows) + rng.integers(0, 3600, rows)) * 1_000_000
    distance = rng.lognormal(0.6, 0.9, rows).round(2)
    fare = (3 + distance * rng.normal(3.6, 0.5, rows).clip(1)).round(1)
    tip = np.where(rng.random(rows) < 0.3, 0, fare * rng.lognormal(-1.7, 0.55, rows)).round(2)
    tolls = np.where(rng.random(rows) < 0.08, 6.94, 0)
    unknown = rng.random(rows) < 0.1
    return pa.table(
        {
            "vendor": pa.array(rng.integers(1, 4, rows), pa.int32()),
            "pickup": pa.array(pickup, pa.timestamp("us")),
            "dropoff": pa.array(pickup + (distance * 240).astype(int) * 1_000_000, pa.timestamp("us")),
            "passengers": pa.array(rng.geometric(0.6, rows), mask=unknown),
            "distance": distance,
            "zone": pa.array(rng.zipf(1.3, rows) % 263, pa.int32()),
            "latitude": pa.array(rng.normal(40.75, 0.04, rows), mask=rng.random(rows) < 0.3),
            "longitude": pa.array(rng.normal(-73.98, 0.04, rows).round(6), mask=rng.random(rows) < 0.3),
            "stored": pc.if_else(unknown, None, pick(rng, ["N", "Y"], rows, [0.99, 0.01])),
            "fare": fare,
            "tip": tip,
            "tolls": tolls,
            "surcharge": pa.array(rng.choice([0, 2.5], rows), mask=unknown),
            "total": (fare + tip + tolls).round(2),
        }
    )


def logs(first: int, rows: int) -> pa.Table:
    """Text, a struct and a map. Spark stores its times as INT96."""
    rng = np.random.default_rng(first)
    ids = np.arange(first, first + rows)

    def numbers(below: int, count: int = rows) -> pa.Array:
        return pa.array(rng.integers(0, below, count)).cast(pa.string())

    said = sentences().take(rng.zipf(1.1, rows) * 7919 % len(sentences()))
    http = {
        "method": pick(rng, ["GET", "POST", "PUT", "DELETE"], rows, [0.7, 0.2, 0.07, 0.03]),
        "status": pa.array(rng.choice([200, 302, 404, 500], rows, p=[0.9, 0.05, 0.04, 0.01]), pa.int32()),
        "path": pc.binary_join_element_wise("/api", pick(rng, ["users", "carts", "items"], rows), numbers(10**6), "/"),
        "millis": rng.lognormal(3, 1, rows).round(3),
    }
    offsets = np.concatenate([[0], rng.integers(1, 5, rows).cumsum()])
    places = np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    keys = pa.array(["pod", "region", "version", "team"]).take(places)
    values = pc.binary_join_element_wise(keys, numbers(40, len(keys)), "-")
    return pa.table(
        {
            "ts": pa.array(START_US + ids * 1000 + rng.integers(0, 1000, rows), pa.timestamp("us", "UTC")),
            "level": pick(rng, ["DEBUG", "INFO", "WARN", "ERROR"], rows, [0.2, 0.7, 0.08, 0.02]),
            "service": pick(rng, [f"service-{number:02}" for number in range(40)], rows),
            "trace": hex_keys(ids),
            "tenant": pa.array(rng.integers(0, 20_000, rows)),
            "message": pc.binary_join_element_wise(said, numbers(10**5), " id="),
            "http": pa.StructArray.from_arrays(list(http.values()), list(http)),
            "labels": pa.MapArray.from_arrays(pa.array(offsets, pa.int32()), keys, values),
        }
    )


def documents(first: int, rows: int) -> pa.Table:
    """Texts of about 5 kB."""
    rng = np.random.default_rng(first)
    offsets = np.concatenate([[0], (rng.lognormal(4, 0.8, rows).astype(int) + 1).cumsum()])
    parts = sentences().take(rng.integers(0, len(sentences()), offsets[-1]))
    return pa.table(
        {
            "id": np.arange(first, first + rows),
            "title": parts.take(offsets[:-1]),
            "quality": rng.random(rows),
            "body": pc.binary_join(pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), parts), " "),
        }
    )


def vectors(first: int, rows: int) -> pa.Table:
    """Embeddings, as lists of floats."""
    rng = np.random.default_rng(first)
    items = rng.standard_normal(rows * DIMENSIONS, np.float32)
    offsets = pa.array(np.arange(rows + 1) * DIMENSIONS, pa.int32())
    return pa.table(
        {
            "id": np.arange(first, first + rows),
            "label": pa.array(rng.integers(0, 1000, rows), pa.int32()),
            "embedding": pa.ListArray.from_arrays(offsets, items),
        }
    )


def tpch(table: str, scale: int, parts: int) -> Iterator[pa.Table]:
    generator = Path(sys.executable).with_name("tpchgen-cli")
    with tempfile.TemporaryDirectory() as scratch:
        options = [f"--scale-factor={scale}", f"--tables={table}", f"--parts={parts}", f"--output-dir={scratch}"]
        subprocess.run([generator, "parquet", *options], check=True, capture_output=True)
        for part in range(1, parts + 1):
            rows = pq.read_table(Path(scratch, table, f"{table}.{part}.parquet"))
            plain = (f.with_type(pa.string()) if pa.types.is_string_view(f.type) else f for f in rows.schema)
            yield rows.cast(pa.schema(plain))


def in_files(make: Callable[[int, int], pa.Table], files: int, rows: int) -> Callable[[], Iterator[pa.Table]]:
    return lambda: (make(file * rows, rows) for file in range(files))


# Each gives the table of one file after another.
SHAPES: dict[str, Callable[[], Iterator[pa.Table]]] = {
    "trips": in_files(trips, 4, 1_500_000),
    "logs": in_files(logs, 4, 500_000),
    "documents": in_files(documents, 4, 10_000),
    "vectors": in_files(vectors, 4, 15_000),
    "orders": lambda: tpch("orders", 2, 4),
    "customer": lambda: tpch("customer", 8, 4),
    "part": lambda: tpch("part", 10, 4),
    "partsupp": lambda: tpch("partsupp", 2, 4),
}
