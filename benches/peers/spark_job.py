"""Rewrites each Parquet file of a folder with Spark. The arguments are that folder, another, a codec and a format."""

import os
import sys
from pathlib import Path

os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
os.environ["PATH"] = str(Path(sys.executable).parent) + os.pathsep + os.environ["PATH"]

from pyspark.sql import SparkSession


def local_session(scratch: str) -> SparkSession:
    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.memory", "3g")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.files.maxPartitionBytes", str(2**30))
        .config("spark.sql.warehouse.dir", scratch)
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def rewrite(source: str, target: str, codec: str, format: str) -> None:
    spark = local_session(source)
    for path in sorted(Path(source).glob("*.parquet")):
        written = path.with_suffix("")
        frame = spark.read.parquet(str(path)).coalesce(1)
        frame.write.option("compression", codec).format(format).save(str(written))
        next(written.glob("part-*")).rename(Path(target, f"{path.stem}.{format}"))
    spark.stop()


if __name__ == "__main__":
    rewrite(*sys.argv[1:])
