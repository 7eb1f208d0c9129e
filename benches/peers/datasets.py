"""The benchmark datasets. They are seeded, and unionscan wrote none of them.

Those that drift are made here, with pyarrow. The others are named `SHAPE_WRITER_CODEC_FORMAT`.
"""

import argparse
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.orc as orc
import pyarrow.parquet as pq
import writers
from shapes import SHAPES, hex_keys, pick, tpch

ROOT = writers.HOME / "data"
EVENT_FILES = 48
EVENT_ROWS_PER_FILE = 250_000
ROW_GROUP_ROWS = 125_000
START_MS = 1_767_225_600_000  # 2026-01-01 00:00:00
STEP_MS = 200

COUNTRIES = [
    "AR",
    "AU",
    "BR",
    "CA",
    "CN",
    "DE",
    "EG",
    "ES",
    "FR",
    "GB",
    "ID",
    "IN",
    "IT",
    "JP",
    "KR",
    "MX",
    "NG",
    "PL",
    "US",
    "ZA",
]
STATUSES = ["accepted", "created", "paid", "refunded", "shipped"]
DEVICES = ["desktop", "phone", "tablet", "tv", "watch"]
SECTIONS = ["account", "cart", "category", "help", "item", "search"]


def events(first_id: int, rows: int, generation: int) -> pa.Table:
    """Generation 0 has narrow types, 1 widens them and adds `device`, 2 adds `score` and `request_id`."""
    rng = np.random.default_rng(first_id)
    ids = np.arange(first_id, first_id + rows)
    integer, real, unit = (pa.int32(), pa.float32(), "ms") if generation == 0 else (pa.int64(), pa.float64(), "us")
    users = rng.integers(0, 5_000_000, rows)
    if generation == 2:
        users[rng.random(rows) < 0.01] += 4_000_000_000
    section = pc.if_else(rng.random(rows) < 0.002, "checkout/confirm", pick(rng, SECTIONS, rows))
    page = pa.array(rng.integers(0, 10**7, rows)).cast(pa.string())
    columns = {
        "event_id": pa.array(ids).cast(integer),
        "ts": pa.array(START_MS + ids * STEP_MS, pa.timestamp("ms")).cast(pa.timestamp(unit)),
        "user_id": pa.array(users).cast(integer),
        "amount": pa.array(rng.integers(0, 200_000, rows) / 4, mask=rng.random(rows) < 0.05).cast(real),
        "country": pick(rng, COUNTRIES, rows),
        "status": pc.if_else(ids % 3_000_000 == 1_234_567, "chargeback", pick(rng, STATUSES, rows)),
        "url": pc.binary_join_element_wise("https://shop.example", section, page, "/"),
    }
    if generation >= 1:
        columns["device"] = pick(rng, DEVICES, rows, [0.35, 0.5, 0.13, 0.01, 0.01])
    if generation >= 2:
        columns["score"] = pa.array(rng.integers(0, 1000, rows), pa.int32())
        columns["request_id"] = hex_keys(ids)
    return pa.table(columns)


def write_parquet(table: pa.Table, path: Path, compression: str) -> None:
    blooms = (
        {"request_id": {"ndv": min(len(table), ROW_GROUP_ROWS), "fpp": 0.01}}
        if "request_id" in table.column_names
        else None
    )
    pq.write_table(
        table,
        path,
        row_group_size=ROW_GROUP_ROWS,
        compression=compression,
        write_page_index=True,
        bloom_filter_options=blooms,
    )


def write_orc(table: pa.Table, path: Path) -> None:
    # The writer numbers columns as ORC does: 0 is the root struct.
    blooms = [table.column_names.index("request_id") + 1] if "request_id" in table.column_names else None
    orc.write_table(
        table,
        path,
        compression="zstd",
        stripe_size=16 << 20,
        dictionary_key_size_threshold=0.8,
        bloom_filter_columns=blooms,
        bloom_filter_fpp=0.01,
    )


def event_files(count: int, rows: int) -> Iterator[tuple[str, pa.Table]]:
    return ((f"part-{i:05}", events(i * rows, rows, i * 3 // count)) for i in range(count))


def events_parquet(folder: Path) -> None:
    for name, table in event_files(EVENT_FILES, EVENT_ROWS_PER_FILE):
        write_parquet(table, folder / f"{name}.parquet", "zstd")


def events_orc(folder: Path) -> None:
    for name, table in event_files(EVENT_FILES, EVENT_ROWS_PER_FILE):
        write_orc(table, folder / f"{name}.orc")


def small_parquet(folder: Path) -> None:
    for name, table in event_files(6000, 200):
        write_parquet(table, folder / f"{name}.parquet", "snappy")


def many_parquet(folder: Path) -> None:
    """100,000 files of one schema, which suits the peers."""
    table = events(0, 2_000_000, 2)
    for i in range(100_000):
        pq.write_table(table.slice(i * 20, 20), folder / f"part-{i:05}.parquet")


def keyed_parquet(folder: Path) -> None:
    """The events, each with a `request_id`, and without bloom filters."""
    for i in range(EVENT_FILES):
        table, path = events(i * EVENT_ROWS_PER_FILE, EVENT_ROWS_PER_FILE, 2), folder / f"part-{i:05}.parquet"
        pq.write_table(table, path, row_group_size=ROW_GROUP_ROWS, compression="zstd", write_page_index=True)


def wide_parquet(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for i in range(40):
        columns = {"id": np.arange(i * 2000, (i + 1) * 2000)}
        columns |= {f"c{c:04}": rng.integers(0, 100, 2000, dtype=np.int32) for c in range(960 + i)}
        pq.write_table(pa.table(columns), folder / f"part-{i:05}.parquet", row_group_size=250)


def lineitem_parquet(folder: Path) -> None:
    for part, table in enumerate(tpch("lineitem", 1, 12), 1):
        write_parquet(table, folder / f"part-{part:05}.parquet", "snappy")


def lineitem_orc(folder: Path) -> None:
    for part, table in enumerate(tpch("lineitem", 1, 12), 1):
        write_orc(table, folder / f"part-{part:05}.orc")


YARDSTICK = (events_parquet, events_orc, small_parquet, wide_parquet, lineitem_parquet, lineitem_orc)
WRITERS = {writer.__name__: writer for writer in (*YARDSTICK, many_parquet, keyed_parquet)}


def ensure(root: Path, name: str) -> Path:
    """Returns the dataset's folder, writing it on first use."""
    folder = root / name
    if not folder.exists():
        partial = root / f"{name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        print(f"writing {folder}", file=sys.stderr)
        if name in WRITERS:
            WRITERS[name](partial)
        else:
            shape, writer, codec, format = name.split("_")
            writers.WRITERS[writer](SHAPES[shape](), partial, codec, format)
        partial.rename(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes the datasets that are missing, and prints their folder.")
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(WRITERS)}")
    parser.add_argument("--data", type=Path, default=ROOT)
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in WRITERS]:
        parser.error(f"there is no dataset {unknown[0]}")
    for name in args.names or WRITERS:
        ensure(args.data, name)
    print(args.data)


if __name__ == "__main__":
    main()
