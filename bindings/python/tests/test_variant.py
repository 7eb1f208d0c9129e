"""Variants, and the engines that are handed them."""

import json
from pathlib import Path

import duckdb
import pyarrow.compute as pc
import pytest

import unionscan
import unionscan.polars

SHREDDED = Path(__file__).parents[3] / "tests/fixtures/variant/spark_shredded.parquet"


@pytest.fixture(scope="module")
def events():
    return unionscan.Dataset(SHREDDED)


def test_duckdb_finds_what_it_finds_in_the_file(events):
    connection = duckdb.connect()
    connection.register("lake", events)
    for query in (
        "SELECT v::JSON FROM {} ORDER BY id",
        "SELECT id::JSON FROM {} WHERE v IS NULL ORDER BY id",
        "SELECT v.user.name::JSON FROM {} WHERE v.even::BIGINT = 382",
    ):
        found, expected = (connection.sql(query.format(table)).fetchall() for table in ("lake", f"'{SHREDDED}'"))
        assert expected
        assert [text and json.loads(text) for (text,) in found] == [text and json.loads(text) for (text,) in expected]


def test_a_filter_of_pyarrow_sees_the_fields_that_come_back(events):
    whole = events.to_arrow()
    whole.validate(full=True)
    assert whole.schema.field("v").metadata[b"ARROW:extension:name"] == b"arrow.parquet.variant"
    assert events.count_rows(filter=pc.field("v", "value").is_valid()) == 2980


def test_frames_take_it(events):
    scan = events.scan("variant_get(v, 'user.id', 'int64') = ?", ["id", "v", "v::string AS text"], params=[2])
    assert json.loads(scan.to_pandas()["text"][0])["user"] == {"id": 2, "name": "éva"}
    assert scan.to_polars()["id"].to_list() == [2]
    assert unionscan.polars.scan(events).collect()["v"].null_count() == 20
