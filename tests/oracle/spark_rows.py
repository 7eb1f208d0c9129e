"""Prints the rows that Spark finds in each Parquet folder, as one line of JSON a folder. It needs pyspark."""

import json
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "benches/peers"))
from spark_job import local_session

with tempfile.TemporaryDirectory() as scratch:
    spark = local_session(scratch)
    for folder in sys.argv[1:]:
        rows = spark.read.parquet(folder).orderBy("id").collect()
        print(json.dumps([row.asDict(recursive=True) for row in rows], default=str))
    spark.stop()
