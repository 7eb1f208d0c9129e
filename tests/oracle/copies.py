"""Reads the command's copies back with DuckDB, pyarrow, pandas and Spark. Arguments choose cases by name.

Usage: scripts/python tests/oracle/copies.py [CASE...]
"""

import datetime
import decimal
import json
import os
import struct
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.orc as orc
import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).parents[2] / "benches"))
from peers.writers import python_with_spark

CODECS = {"zstd": "ZSTD", "snappy": "SNAPPY", "gzip": "GZIP", "lz4": "LZ4_RAW", "none": "UNCOMPRESSED"}
KEYS = ["plain", "a/b", "..", "a=b", "50%", "two words", "été", "a+b", "NULL", None]


def scan(*arguments):
    subprocess.run([os.environ["UNIONSCAN"], "scan", *map(str, arguments)], check=True)


def same(actual, expected):
    assert actual == expected, f"{str(actual)[:600]}\nis not\n{str(expected)[:600]}"


def nested_rows():
    return [
        {
            "id": number,
            "price": decimal.Decimal(number) / 4 + decimal.Decimal("0.00"),
            "tags": [f"t{own}" for own in range(number % 3)] if number % 7 else None,
            "labels": {"n": number},
            "http": {"status": 200 + number},
            "key": KEYS[number % len(KEYS)],
        }
        for number in range(40)
    ]


def every_reader_finds_the_rows_in_partitions(folder):
    rows = nested_rows()
    types = [pa.int64(), pa.decimal128(9, 2), pa.list_(pa.string()), pa.map_(pa.string(), pa.int64())]
    types += [pa.struct({"status": pa.int32()}), pa.string()]
    table = pa.Table.from_pylist(rows, pa.schema(zip(rows[0], types, strict=True)))
    pq.write_table(table[:25], folder / "a.parquet")
    orc.write_table(table[25:], folder / "b.orc")
    copies = [folder / codec for codec in CODECS]
    for copy in copies:
        scan(folder / "a.parquet", folder / "b.orc", "-o", copy, "--partition-by", "key", "--compression", copy.name)
        found = duckdb.sql(f"FROM '{copy}/*/*.parquet' ORDER BY id").to_arrow_table()
        same(found.to_pylist(maps_as_pydicts="strict"), rows)
        same(
            duckdb.sql(f"SELECT DISTINCT compression FROM parquet_metadata('{copy}/*/*')").fetchall(),
            [(CODECS[copy.name],)],
        )
        found = ds.dataset(copy, partitioning="hive").to_table().sort_by("id")
        same(found.to_pylist(maps_as_pydicts="strict"), rows)
        frame = pd.read_parquet(copy, partitioning=ds.partitioning(flavor="hive")).sort_values("id")
        same([None if pd.isna(key) else key for key in frame["key"]], [row["key"] for row in rows])
    leaves = pq.read_metadata(next(copies[0].rglob("*.parquet"))).schema
    paths = ["tags.list.element", "labels.key_value.key", "labels.key_value.value"]
    same([leaves.column(number).path for number in (2, 3, 4)], paths)
    by_spark = subprocess.check_output([python_with_spark(), Path(__file__).with_name("spark_rows.py"), *copies])
    same(list(map(json.loads, by_spark.splitlines())), [json.loads(json.dumps(rows, default=str))] * len(copies))


def annotations_survive_at_any_depth(folder):
    value = uuid.uuid5(uuid.NAMESPACE_DNS, "example.org")
    columns = f"UUID '{value}' AS u, JSON '[1]' AS j, INTERVAL '1 month 2 days 3 seconds' AS i"
    columns += ", 'POINT (1 2)'::GEOMETRY AS g, TIMETZ '12:00:00+00' AS t, [u] AS us, {'took': i} AS s"
    (folder / "in").mkdir()
    # The first file lacks them all.
    duckdb.sql(f"COPY (SELECT 1 AS id) TO '{folder}/in/a.parquet'")
    duckdb.sql(f"COPY (SELECT 2 AS id, {columns}) TO '{folder}/in/b.parquet'")
    original = duckdb.sql(f"FROM read_parquet('{folder}/in/*', union_by_name = true)")
    saved = subprocess.check_output([os.environ["UNIONSCAN"], "schema", folder / "in", "--format", "json"])
    (folder / "saved.json").write_bytes(saved)
    for options in ([], ["--schema-from", folder / "saved.json"]):
        scan(folder / "in", "-o", folder / "copy.parquet", *options)
        copy = duckdb.sql(f"FROM '{folder}/copy.parquet'")
        same(copy.types, original.types)
        same(copy.select("COLUMNS(*)::VARCHAR").fetchall(), original.select("COLUMNS(*)::VARCHAR").fetchall())
        same(pq.read_table(folder / "copy.parquet")["u"].to_pylist(), [None, value])
    scan(folder / "in", "-o", folder / "cast.parquet", "--select", "u", "--cast", "u=string")
    same(duckdb.sql(f"FROM '{folder}/cast.parquet'").fetchall(), [(None,), (str(value),)])


class Shape(pa.ExtensionType):
    """pyarrow annotates this extension as GEOMETRY or GEOGRAPHY."""

    def __init__(self, metadata):
        self.metadata = metadata
        super().__init__(pa.binary(), "geoarrow.wkb")

    def __arrow_ext_serialize__(self):
        return self.metadata

    @classmethod
    def __arrow_ext_deserialize__(cls, _, metadata):
        return cls(metadata)


def shapes_keep_their_reference_systems(folder):
    point = pa.array([struct.pack("<bIdd", 1, 1, 10.0, 59.0)])
    kinds = {"flat": b'{"crs": "EPSG:25832"}', "round": b'{"crs": "EPSG:4258", "edges": "spherical"}'}
    table = pa.table({name: Shape(metadata).wrap_array(point) for name, metadata in kinds.items()})
    pq.write_table(table, folder / "a.parquet", store_schema=False)
    scan(folder / "a.parquet", "-o", folder / "b.parquet")
    original, copy = (
        [own.logical_type.to_json() for own in pq.read_metadata(folder / name).schema]
        for name in ("a.parquet", "b.parquet")
    )
    assert "EPSG:25832" in original[0]
    assert "Geography" in original[1]
    same(copy, original)


def ids_and_metadata_survive_where_files_agree(folder):
    def field(name, kind, number):
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    (folder / "in").mkdir()
    for day in range(5):
        fields = [field("id", pa.int64(), 1), field("tags", pa.list_(field("element", pa.string(), 3)), 2)]
        schema = pa.schema(
            [*fields, field("moved", pa.int64(), 4 + day // 4)], {"owner": "sales", "day": str(day // 4)}
        )
        pq.write_table(pa.table([[day], [["x"]], [0]], schema), folder / f"in/{day}.parquet")
    scan(folder / "in", "-o", f"{folder}/out/")
    ids = duckdb.sql(f"SELECT name, field_id FROM parquet_schema('{folder}/out/*') WHERE field_id IS NOT NULL")
    same(ids.fetchall(), [("id", 1), ("tags", 2), ("element", 3)])
    same(pq.read_schema(folder / "out/part-000000.parquet").metadata, {b"owner": b"sales"})


def pandas_keeps_its_index_only_beside_the_same_columns(folder):
    frame = pd.DataFrame({"n": pd.array([1, None], dtype="Int64"), "s": ["a", "b"]}, index=pd.Index([7, 9], name="id"))
    frame.to_parquet(folder / "a.parquet")
    scan(folder / "a.parquet", "-o", folder / "b.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "b.parquet"), frame)
    scan(folder / "a.parquet", "-o", folder / "b.parquet", "--select", "s AS n")
    same(pd.read_parquet(folder / "b.parquet")["n"].tolist(), ["a", "b"])
    pd.DataFrame({"v": [10, 30], "_day": [1, 1]}, index=pd.RangeIndex(100, 102)).to_parquet(folder / "a.parquet")
    scan(folder / "a.parquet", "-o", folder / "b.parquet", "--order-by", "v DESC", "--limit", 2)
    same(pd.read_parquet(folder / "b.parquet")["v"].to_dict(), {0: 30, 1: 10})
    scan(folder / "a.parquet", "-o", folder / "out", "--partition-by", "_day")
    same(pd.read_parquet(folder / "out").to_dict("list"), {"v": [10, 30], "_day": [1, 1]})


def bloom_filters_hold_every_value_and_skip(folder):
    numbers = range(0, 6000, 2)
    columns = {
        "small": pa.array(numbers, pa.int16()),
        "real": pa.array(map(float, numbers)),
        "text": [f"k{n}" for n in numbers],
    }
    pq.write_table(pa.table(columns), folder / "a.parquet")
    scan(folder / "a.parquet", "-o", folder / "b.parquet", "--bloom-filter", "small,real", "--bloom-filter", "text")
    for name, spell in (("small", str), ("real", "{}::DOUBLE".format), ("text", "'k{}'".format)):
        probe = f"SELECT bloom_filter_excludes FROM parquet_bloom_probe('{folder}/b.parquet', '{name}', {{}})"
        excluded = [duckdb.sql(probe.format(spell(number))).fetchall()[0][0] for number in range(100)]
        assert not any(excluded[::2]), name
        assert sum(excluded[1::2]) >= 45, name


def pandas_parses_the_text(folder):
    times = [datetime.datetime(2026, month, 9, 12, 0, 0, part, datetime.UTC) for month, part in ((1, 0), (7, 250_000))]
    pq.write_table(pa.table({"at": times, "s": ["a;b", 'c\t"d"']}), folder / "a.parquet")
    for name, separator, options in (("a.tsv.gz", "\t", []), ("a.csv", ";", ["--delimiter", ";", "--bom"])):
        scan(folder / "a.parquet", "-o", folder / name, "--timestamp-digits", 3, *options)
        frame = pd.read_csv(folder / name, sep=separator, parse_dates=["at"])
        same((frame["at"].tolist(), frame["s"].tolist()), (times, ["a;b", 'c\t"d"']))
    scan(folder / "a.parquet", "-o", folder / "a.jsonl.zst", "--time-zone", "Europe/Oslo")
    lines = pa.input_stream(folder / "a.jsonl.zst").read().splitlines()
    same([json.loads(line)["at"] for line in lines], ["2026-01-09T13:00:00+01:00", "2026-07-09T14:00:00.250+02:00"])


CASES = [
    annotations_survive_at_any_depth,
    shapes_keep_their_reference_systems,
    ids_and_metadata_survive_where_files_agree,
    pandas_keeps_its_index_only_beside_the_same_columns,
    bloom_filters_hold_every_value_and_skip,
    pandas_parses_the_text,
    every_reader_finds_the_rows_in_partitions,
]

if __name__ == "__main__":
    for case in [globals()[name] for name in sys.argv[1:]] or CASES:
        print(case.__name__, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            case(Path(scratch))
