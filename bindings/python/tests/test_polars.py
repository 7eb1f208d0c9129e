"""Pushed filters, held to Polars' own answers on the same rows in memory."""

from datetime import UTC, date, datetime
from decimal import Decimal
from math import inf, nan
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import pytest
from polars import col
from polars.testing import assert_frame_equal
from pyarrow import orc, parquet

import unionscan
from unionscan import _native
from unionscan import polars as binding

TICKS = [-1, 0, 1, 999, 1000, 3_600_000, 86_400_000, None]
FLOATS = [-0.0, 0.0, nan, -nan, 0.1, -inf, 2.5, None]
ROWS = pa.table(
    {
        "id": range(8),
        "f64": FLOATS,
        "f32": pa.array(FLOATS, pa.float32()),
        "mixed": [-1.0, 0.0, 5.0, 2.0**53, 5.5, 6.0, 1e300, None],
        "big": [-(2**63), 0, 5, 6, 2**53, 2**53 + 1, 2**63 - 1, None],
        "Big": pa.array([7, 6, 5, 4, 3, 2, 1, None], pa.int16()),
        'a "b".c': pa.array([7, 6, 5, 4, 3, 2, 1, None], pa.uint8()),
        "price": pa.array(
            [*map(Decimal, ["-1.5", "0", "0.01", "1.49", "1.5", "1.51", "999"]), None], pa.decimal128(5, 2)
        ),
        "text": ["", "a%", "a\\b", "a_!", "a\nb", "İ", "ab", None],
        "blob": [b"", b"\x00", b"a", b"\xff", b"ab", b"b", b"c", None],
        "flag": [True, False, True, False, True, True, False, None],
        "day": pa.array([-1, 0, 1, 2, 365, 20_000, 2_932_896, None], pa.date32()),
        "wall": pa.array(TICKS, pa.timestamp("ms")),
        "fine": pa.array(TICKS, pa.timestamp("ns")),
        "zoned": pa.array(TICKS, pa.timestamp("ms", "Europe/Paris")),
    }
)

PUSHED = [
    *(
        condition
        for name in ("f64", "f32")
        for value in (0.0, -0.0, 0.1, 2.5)
        for condition in (col(name) == value, col(name) < value, col(name) <= value)
    ),
    col("f64").is_nan(),
    col("f64").is_in([0.0, 0.1]),
    col("f64").is_in([nan, -inf]),
    col("mixed") == 2**53 + 1,
    col("mixed") > 5,
    col("big") > 2**53,
    col("big") > 5.5,
    pl.lit(5) < col("Big"),
    col('a "b".c') >= 4,
    col("big").is_in([0, 5, None]),
    col("Big").is_in([1, 5, 100_000]),
    col("big").eq_missing(5),
    col("big").is_between(0, 6, closed="left"),
    col("price") > Decimal("1.495"),
    col("price") == Decimal("1.5"),
    col("price") <= 1,
    col("text") > "a%",
    col("text").is_in(["ab", "İ", None]),
    col("text").is_null(),
    *(col("text").str.starts_with(text) for text in ("a%", "a_", "a\\", "")),
    col("text").str.ends_with("!"),
    col("text").str.contains("\n", literal=True),
    col("blob") > b"a",
    col("flag"),
    col("flag") | (col("Big") > 5) & col("text").is_not_null(),
    col("day") < date(1970, 1, 2),
    col("wall") >= datetime(1970, 1, 1, 0, 0, 1),
    col("fine") < pl.lit(999, pl.Datetime("ns")),
    col("zoned") == datetime(1970, 1, 1, 2, tzinfo=ZoneInfo("Europe/Paris")),
]
OTHERS = [
    col("f64") == nan,
    col("f32") > -inf,
    col("f32") == pl.lit(0.1, pl.Float64),
    col("f32").is_in([0.1]),
    col("big") == 2.0**53,
    col("big") > col("Big"),
    col("big").is_in([]),
    col("big").is_in([None]),
    col("big").is_in([0, None], nulls_equal=True),
    col("big") == pl.lit(None),
    (col("Big") & 1) == 1,
    (col("Big") > 2) & (col("id") % 2 == 0),
    (col("Big") > 5) | (col("id") % 2 == 0),
    col("price") == 1.49,
    col("text").str.contains("^a.b$"),
    col("text").str.to_lowercase() == "ab",
    col("day") > datetime(1970, 1, 2, 0, 0, 1),
    col("wall") >= datetime(1970, 1, 1, 0, 0, 0, 500),
    col("wall") < pl.lit(2**60, pl.Datetime("ms")),
    col("zoned").dt.convert_time_zone("UTC") > datetime(1970, 1, 1, tzinfo=UTC),
]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    head = ROWS[:4].set_column(3, "mixed", ROWS["mixed"][:4].cast(pa.int64()))
    parquet.write_table(head, folder / "a.parquet", row_group_size=2)
    parquet.write_table(ROWS[4:], folder / "b.parquet", row_group_size=2)
    return unionscan.polars.scan(folder)


@pytest.fixture
def delivered(monkeypatch):
    """The shape of each batch that the engine hands over."""
    shapes, chunks = [], binding.chunks

    def recording(reader: _native.Reader, enough_rows):
        for chunk in chunks(reader, enough_rows):
            shapes.append(pl.DataFrame(chunk).shape)
            yield chunk

    monkeypatch.setattr(binding, "chunks", recording)
    return shapes


@pytest.mark.parametrize("condition", [*PUSHED, *(~condition for condition in PUSHED)], ids=str)
def test_the_engine_alone_gives_polars_answer(awkward, delivered, condition):
    wanted = pl.DataFrame(ROWS).filter(condition)
    assert_frame_equal(awkward.filter(condition).collect(), wanted)
    assert sum(rows for rows, _ in delivered) == len(wanted)


@pytest.mark.parametrize("condition", [*OTHERS, *(~condition for condition in OTHERS)], ids=str)
def test_other_filters_lose_no_row(awkward, condition):
    wanted = pl.DataFrame(ROWS).lazy().filter(condition).select("id").collect()
    assert_frame_equal(awkward.filter(condition).select("id").collect(), wanted)


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "query",
    [
        lambda frame: frame.head(30_000).filter(col("dep_delay") > 300),
        lambda frame: frame.filter(col("dep_delay") > 300).head(5),
        lambda frame: frame.filter(col("dep_delay") % 500 == 499).head(2),
        lambda frame: frame.filter(col("dep_delay") > 100_000).select("dest"),
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.head(0),
        lambda frame: frame.group_by("origin").agg(col("arr_delay").sum(), col("TailNum").count()).sort("origin"),
    ],
)
def test_queries_over_parquet_and_orc(flights, expected, query, engine):
    found = query(unionscan.polars.scan(flights)).collect(engine=engine)
    assert_frame_equal(found, query(pl.DataFrame(expected).lazy()).collect())


def test_pushes_down_columns_and_a_limit(flights, delivered):
    unionscan.polars.scan(flights).select("dest").head(3).collect()
    assert delivered == [(3, 1)]


def test_a_partition_filter_keeps_the_schema(tmp_path):
    for day, columns in enumerate([{"x": pa.array([1], pa.int8())}, {"x": [2], "y": ["new"]}]):
        (tmp_path / f"day={day}").mkdir()
        orc.write_table(pa.table(columns), tmp_path / f"day={day}" / "a.orc")
    frame = unionscan.polars.scan(tmp_path, with_row_number=True).filter(col("day") == 0)
    assert_frame_equal(frame.select("y", "x").collect(), pl.DataFrame({"y": pl.Series([None], dtype=str), "x": [1]}))


def test_a_partition_key_of_timestamps_compares_as_the_text_that_it_is(tmp_path):
    for number, key in enumerate(["at=2026-01-09T12%3A00%3A00", "at=2026-01-09T12%3A00%3A00.000"]):
        (tmp_path / key).mkdir()
        parquet.write_table(pa.table({"id": [number]}), tmp_path / key / "a.parquet")
    noon = "2026-01-09T12:00:00"
    for predicate in [col("at") != noon, col("at") > noon, ~col("at").is_in([noon])]:
        assert unionscan.polars.scan(tmp_path).filter(predicate).collect()["id"].to_list() == [1]
