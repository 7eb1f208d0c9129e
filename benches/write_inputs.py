"""Writes the benchmarks' input files with pyarrow, so that no reader under test wrote its own input.

Usage: python3 benches/write_inputs.py FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.orc as orc
import pyarrow.parquet as pq

ROWS = 1_000_000
DRIFT_FILES = 8
DRIFT_ROWS = 250_000
GROUP_ROWS = 25_000


def write_drift(folder: Path) -> None:
    """`id` rises through all files and widens half-way. Only the later half has `added`, which rises too."""
    rng = np.random.default_rng(0)
    for number in range(DRIFT_FILES):
        ids = np.arange(number * DRIFT_ROWS, (number + 1) * DRIFT_ROWS)
        is_late = number >= DRIFT_FILES // 2
        columns = {
            "id": pa.array(ids, pa.int64() if is_late else pa.int32()),
            "amount": pa.array(rng.random(DRIFT_ROWS)),
            "label": pa.array(rng.integers(0, 10**9, DRIFT_ROWS)).cast(pa.string()),
        }
        if is_late:
            columns["added"] = pa.array(ids - DRIFT_FILES // 2 * DRIFT_ROWS)
        table = pa.table(columns)
        parquet_path = folder / "drift_parquet" / f"{number}.parquet"
        pq.write_table(table, parquet_path, row_group_size=GROUP_ROWS, compression="zstd", write_page_index=True)
        orc_path = folder / "drift_orc" / f"{number}.orc"
        orc.write_table(table, orc_path, stripe_size=1, batch_size=GROUP_ROWS, compression="zstd")


def write_kernels(folder: Path) -> None:
    """One column for each decoder or codec, beside `pick`, of which one row in a hundred is 0."""
    rng = np.random.default_rng(1)
    small, large = rng.integers(0, 1000, ROWS), rng.integers(0, 2**40, ROWS)
    rising = np.cumsum(small)
    text = pa.array(large).cast(pa.string())
    words = pa.array(small).cast(pa.string())
    nullable = pa.array(small, mask=rng.random(ROWS) < 0.1)
    decimals = pa.array(large // 1000, pa.int32()).cast(pa.decimal128(12, 2))
    times = pa.array(1_700_000_000_000_000 + rising * 1000, pa.timestamp("us"))
    lists = pa.ListArray.from_arrays(pa.array(np.arange(ROWS + 1) * 3, pa.int32()), rng.integers(0, 1000, 3 * ROWS))
    pick = rng.integers(0, 100, ROWS, dtype=np.int32)

    def encoded(name: str) -> dict[str, Any]:
        return {"use_dictionary": ["pick"], "column_encoding": {"value": name}}

    parquet: dict[str, tuple[Any, dict[str, Any]]] = {
        "plain": (large, encoded("PLAIN")),
        "plain_strings": (text, encoded("PLAIN")),
        "dictionary": (small, {}),
        "dictionary_strings": (words, {}),
        "definition_levels": (nullable, {}),
        "page_v2": (nullable, {"data_page_version": "2.0"}),
        "delta": (rising, encoded("DELTA_BINARY_PACKED")),
        "delta_length": (text, encoded("DELTA_LENGTH_BYTE_ARRAY")),
        "delta_strings": (text, encoded("DELTA_BYTE_ARRAY")),
        "byte_stream_split": (rng.random(ROWS), encoded("BYTE_STREAM_SPLIT")),
        "decimals": (decimals, encoded("PLAIN")),
        "int96": (times, encoded("PLAIN") | {"use_deprecated_int96_timestamps": True}),
        "lists": (lists, {}),
    }
    for codec in ("snappy", "zstd"):
        compressed = encoded("PLAIN") | {"compression": codec}
        parquet[f"{codec}_counter"] = (np.arange(ROWS), compressed)
        parquet[f"{codec}_numbers"] = (large >> 18, compressed)
        parquet[f"{codec}_small_numbers"] = (rng.geometric(0.3, ROWS).astype(np.int32), compressed)
        parquet[f"{codec}_strings"] = (pc.binary_join_element_wise("https://example.org", words, text, "/"), compressed)
    for name, (values, options) in parquet.items():
        table = pa.table({"pick": pick, "value": values})
        path = folder / "parquet" / f"{name}.parquet"
        pq.write_table(table, path, store_schema=False, **{"compression": "none"} | options)

    outliers = np.where(rng.random(ROWS) < 0.02, large, small)
    orc_columns: dict[str, tuple[Any, dict[str, Any]]] = {
        "rle_v1": (small, {"file_version": "0.11"}),
        "direct": (small, {}),
        "delta": (rising, {}),
        "patched_base": (outliers, {}),
        "present": (nullable, {}),
        "decimals": (decimals, {}),
        "timestamps": (times, {}),
        "strings": (text, {}),
        "dictionary_strings": (words, {"dictionary_key_size_threshold": 1.0}),
        "lists": (lists, {}),
    }
    for name, (values, options) in orc_columns.items():
        orc.write_table(pa.table({"pick": pick, "value": values}), folder / "orc" / f"{name}.orc", **options)


def main() -> None:
    folder = Path(sys.argv[1])
    for name in ("drift_parquet", "drift_orc", "parquet", "orc"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    write_drift(folder)
    write_kernels(folder)


if __name__ == "__main__":
    main()
