"""Other people's writers. Each keeps its own defaults, but for the codec."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq

HOME = Path(tempfile.gettempdir()) / "unionscan-yardstick"
PYSPARK = "pyspark==4.3.0"

Writer = Callable[[Iterator[pa.Table], Path, str, str], None]
"""Takes the tables, the folder, the codec and the format."""


def named(tables: Iterator[pa.Table], folder: Path, format: str) -> Iterator[tuple[pa.Table, Path]]:
    return ((table, folder / f"part-{number:05}.{format}") for number, table in enumerate(tables))


def pyarrow(tables: Iterator[pa.Table], folder: Path, codec: str, format: str) -> None:
    for table, path in named(tables, folder, format):
        (orc if format == "orc" else pq).write_table(table, path, compression=codec)


def one_row_group(tables: Iterator[pa.Table], folder: Path, codec: str, format: str) -> None:
    table = pa.concat_tables(tables)
    pq.write_table(table, folder / f"all.{format}", compression=codec, row_group_size=len(table))


def duckdb(tables: Iterator[pa.Table], folder: Path, codec: str, format: str) -> None:
    import duckdb

    for table, path in named(tables, folder, format):
        duckdb.from_arrow(table).query("t", f"COPY t TO '{path}' (FORMAT {format}, COMPRESSION {codec})")


def polars(tables: Iterator[pa.Table], folder: Path, codec: Any, format: str) -> None:
    import polars as pl

    for table, path in named(tables, folder, format):
        pl.DataFrame(table).write_parquet(path, compression=codec)


def python_with_spark() -> Path:
    """Needs Java 17 or later. pyspark is large, so it has an environment of its own."""
    venv = HOME / PYSPARK.replace("==", "-")
    if not (venv / "bin/spark-submit").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", "--disable-pip-version-check", PYSPARK], check=True)
    return venv / "bin/python"


def spark(tables: Iterator[pa.Table], folder: Path, codec: str, format: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pyarrow(tables, Path(scratch), "none", "parquet")
        script = Path(__file__).with_name("spark_job.py")
        subprocess.run([python_with_spark(), script, scratch, folder, codec, format], check=True)


WRITERS: dict[str, Writer] = {
    "pyarrow": pyarrow,
    "onegroup": one_row_group,
    "duckdb": duckdb,
    "polars": polars,
    "spark": spark,
}
