"""Seeded random queries through each engine, held to its own answers on the same rows in memory."""

import operator
import os
import random
from datetime import date, datetime
from math import nan

import datafusion
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest
from drifted import COMPARISONS, FILES, FLOATS, INTEGERS, MOMENTS, ROWS_PER_FILE, TEXTS, condition, flat_column
from polars import col
from pyarrow import parquet

import unionscan

SEED = int(os.environ.get("UNIONSCAN_SEED", 0))
QUERIES = int(os.environ.get("UNIONSCAN_QUERIES", 150))
ALL_ROWS = FILES * ROWS_PER_FILE
PAIRS = [("small", "big"), ("big", "added"), ("single", "wide"), ("word", "other"), ("small", "wide"), ("part", "word")]


def hold_equal(dataset, leaf, through_files, in_memory, errors, least_share):
    """At least that share of the queries must return fewer rows from the scan than the table has."""
    draw, answered, narrowed = random.Random(SEED), 0, 0
    for _ in range(QUERIES):
        query = condition(draw, leaf)
        try:
            wanted = in_memory(query)
        except errors:
            continue
        # An engine may answer without a scan, which must not leave the last one's statistics.
        dataset.count_rows()
        assert through_files(query) == wanted, str(query)
        answered += 1
        narrowed += dataset.stats["rows_returned"] < ALL_ROWS
    assert answered > QUERIES * 0.7
    assert narrowed > answered * least_share


class Sql(str):
    def __and__(self, other):
        return Sql(f"({self} AND {other})")

    def __or__(self, other):
        return Sql(f"({self} OR {other})")

    def __invert__(self):
        return Sql(f"(NOT {self})")


def sql_leaf(draw):
    name, kind, values = flat_column(draw)
    if pa.types.is_duration(kind):
        name, kind, values = draw.choice([("who.age", pa.int64(), INTEGERS), ("who.name", pa.string(), TEXTS)])

    def value():
        text = str(draw.choice(values))
        if pa.types.is_floating(kind):
            return f"CAST('{text}' AS {draw.choice(['DOUBLE', 'REAL'] if 'e' not in text else ['DOUBLE'])})"
        return text if pa.types.is_integer(kind) or pa.types.is_decimal(kind) or kind == pa.bool_() else f"'{text}'"

    sign, negation = draw.choice(["=", "!=", "<", "<=", ">", ">="]), draw.choice(["", "NOT"])
    forms = [f"{name} {sign} {value()}"] * 4 + [
        f"{name} {negation} IN ({', '.join(value() for _ in range(5))}, {draw.choice([value()] * 4 + ['NULL'])})",
        f"{name} IS {negation} NULL",
        f"{name} BETWEEN {value()} AND {value()}",
        f" {sign} ".join(draw.choice(PAIRS)),
    ]
    return Sql(f"({draw.choice(forms)})")


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_duckdb(lake, zone):
    dataset, rows = lake
    connection = duckdb.connect()
    connection.execute(f"SET TimeZone = '{zone}'")
    connection.from_arrow(rows).create("whole")
    connection.register("files", dataset)

    def ids(table):
        return lambda where: connection.sql(f"SELECT id FROM {table} WHERE {where} ORDER BY id").fetchall()

    hold_equal(dataset, sql_leaf, ids("files"), ids("whole"), duckdb.Error, 0.3)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a.id, b.id FROM {0} a JOIN {0} b ON a.wide = b.wide AND b.id < 50 ORDER BY ALL",
        "SELECT id FROM {0} WHERE word IN (SELECT other FROM {0} WHERE id < 5) ORDER BY id",
        "SELECT id, word FROM {0} WHERE small < 100 ORDER BY wide DESC, id LIMIT 7",
        "SELECT part, count(*), max(who.age), sum(len(tags)) FROM {0} GROUP BY part ORDER BY part",
        "SELECT count(*) FROM {0}",
    ],
)
def test_duckdb_joins_and_top_rows(lake, query):
    dataset, rows = lake
    connection = duckdb.connect()
    connection.from_arrow(rows).create("whole")
    connection.register("files", dataset)
    assert connection.sql(query.format("files")).fetchall() == connection.sql(query.format("whole")).fetchall()


def test_datafusion(lake):
    dataset, rows = lake
    context = datafusion.SessionContext()
    context.register_table("files", dataset)
    context.from_arrow(rows, "whole")

    def ids(table):
        return lambda where: context.sql(f"SELECT id FROM {table} WHERE {where} ORDER BY id").to_pylist()

    hold_equal(dataset, sql_leaf, ids("files"), ids("whole"), Exception, 0.2)


@pytest.mark.parametrize(
    "where",
    [
        "n NOT IN (1, 2, 3, 4)",
        "(n IN (1, 2, 3, 4)) IS NULL",
        "x > 0",
        "x <= 0",
        "x = y",
        "x IN (0, 1, 2, 3)",
        "doc = '{}'",
    ],
)
def test_datafusion_gets_its_own_meaning_of_null_and_nan(tmp_path, where):
    columns = {"n": [1, 9, None, 2, 3], "x": [0.0, -0.0, nan, -nan, None], "y": [-0.0, 1.0, nan, nan, 1.0]}
    rows = pa.table({"id": range(5), **columns, "doc": pa.array(["{}", "1", None, "2", "3"], pa.json_())})
    parquet.write_table(rows, tmp_path / "a.parquet")
    context = datafusion.SessionContext()
    context.register_table("files", unionscan.Dataset(tmp_path))
    context.from_arrow(rows, "whole")
    found, wanted = (context.sql(f"SELECT id FROM {table} WHERE {where}").to_pylist() for table in ("files", "whole"))
    assert found == wanted != []


def arrow_leaf(draw):
    name, kind, values = flat_column(draw)
    field, compare, text = pc.field(name), draw.choice(COMPARISONS), pc.field(draw.choice(["word", "part"]))
    left, right = map(pc.field, draw.choice(PAIRS))
    arithmetic = draw.choice([pc.add, pc.subtract, pc.multiply])
    forms = [lambda: compare(field, pa.scalar(draw.choice(values), kind))] * 4 + [
        lambda: compare(pc.scalar(draw.choice(values)), field),
        lambda: compare(pc.field(draw.choice(["small", "single", "wide", "price"])), draw.choice(INTEGERS + FLOATS)),
        lambda: field.isin(pa.array(draw.choices([*values, None], k=3), kind)),
        lambda: field.is_null(nan_is_null=draw.random() < 0.5),
        lambda: pc.field(draw.choice(["single", "wide"])).is_nan(),
        lambda: compare(left, right),
        lambda: compare(pc.field("who", "age"), draw.choice(INTEGERS)),
        lambda: pc.field(draw.choice(["who", "tags"])).is_valid(),
        lambda: pc.field("flag"),
        lambda: draw.choice([pc.starts_with, pc.ends_with, pc.match_substring, pc.match_like])(
            text, draw.choice(TEXTS)
        ),
        lambda: compare(draw.choice([pc.utf8_lower, pc.utf8_upper])(text), draw.choice(TEXTS)),
        lambda: compare(pc.utf8_length(text), draw.choice(INTEGERS)),
        lambda: compare(arithmetic(pc.field("big"), draw.choice([pc.field("added"), 3])), draw.choice(INTEGERS)),
        lambda: compare(
            draw.choice([pc.month, pc.day, pc.quarter])(pc.field(draw.choice(["born", "wall", "zoned"]))), 2
        ),
    ]
    return draw.choice(forms)()


def test_pyarrow(lake):
    dataset, rows = lake

    def ids(table):
        return lambda where: sorted(table.to_table(columns=["id"], filter=where)["id"].to_pylist())

    hold_equal(dataset, arrow_leaf, ids(dataset), ids(ds.dataset(rows)), pa.ArrowException, 0.6)


def polars_leaf(draw):
    name, _, values = flat_column(draw)
    compare, text, number = draw.choice(COMPARISONS), col(draw.choice(["word", "part"])), draw.choice(INTEGERS)
    moment, numeric = col(draw.choice(["born", "wall", "zoned"])), col(draw.choice(["small", "big", "single", "wide"]))
    left, right = map(col, draw.choice(PAIRS))
    arithmetic = draw.choice([operator.add, operator.sub, operator.mul, operator.truediv])
    parts = ["year", "quarter", "month", "day", "ordinal_day", "weekday", "hour", "minute", "second"]
    forms = [lambda: compare(col(name), pl.lit(draw.choice(values)))] * 4 + [
        lambda: col(name).is_in(draw.choices([*values, None], k=3)),
        lambda: col(name).ne_missing(pl.lit(draw.choice(values))),
        lambda: col(draw.choice([name, "who", "tags"])).is_null(),
        lambda: compare(col(name).fill_null(pl.lit(draw.choice(values))), pl.lit(draw.choice(values))),
        lambda: draw.choice([compare, pl.Expr.eq_missing])(left, right),
        lambda: compare(pl.coalesce(left, right), left),
        lambda: compare(col("who").struct["age"], number),
        lambda: compare(arithmetic(numeric, draw.choice([numeric, col("added"), 3, -200, 0.5])), number),
        lambda: compare(draw.choice([abs, operator.neg, pl.Expr.floor, pl.Expr.ceil])(numeric), number),
        lambda: compare(numeric.cast(pl.Float64), draw.choice(FLOATS)),
        lambda: text.str.contains(draw.choice(["^a", "b$", r"\w\w", "(?i)k", "a.b"])),
        lambda: text.str.starts_with(draw.choice(TEXTS)),
        lambda: compare(draw.choice([text.str.to_lowercase, text.str.to_uppercase])(), pl.lit(draw.choice(TEXTS))),
        lambda: compare(draw.choice([text.str.head(number), text.str.slice(number, 1)]), pl.lit(draw.choice(TEXTS))),
        lambda: compare(text.str.len_chars(), number),
        lambda: compare(getattr(moment.dt, draw.choice(parts))(), draw.choice([1, 2, 4, 12, 23, 2024])),
        lambda: compare(moment.dt.date(), draw.choice(MOMENTS).date()),
        lambda: compare(col("wall").dt.truncate(draw.choice(["1y", "1q", "1mo", "1w", "1d"])), draw.choice(MOMENTS)),
        lambda: compare(col("tags").list.len(), number),
        lambda: col("tags").list.contains(draw.choice(["a", "ab", "z"])),
        lambda: compare(col("tags").list.get(number, null_on_oob=True), pl.lit("ab")),
    ]
    return draw.choice(forms)()


def test_polars(lake):
    dataset, rows = lake

    def ids(frame):
        return lambda where: sorted(frame.filter(where).select("id").collect()["id"])

    files, whole = unionscan.polars.scan(dataset), pl.DataFrame(rows).lazy()
    hold_equal(dataset, polars_leaf, ids(files), ids(whole), pl.exceptions.PolarsError, 0.6)


def by_duckdb(flights, where):
    return duckdb.sql(f"SELECT count(dest) FROM flights WHERE {where}").fetchall()[0][0]


def by_datafusion(flights, where):
    context = datafusion.SessionContext()
    context.register_table("flights", flights)
    return context.sql(f"SELECT count(dest) AS n FROM flights WHERE {where}").to_pylist()[0]["n"]


def by_polars(flights, where):
    frame = pl.SQLContext(flights=unionscan.polars.scan(flights))
    return frame.execute(f"SELECT count(dest) FROM flights WHERE {where}").collect().item()


@pytest.mark.parametrize("count", [by_duckdb, by_datafusion, by_polars])
def test_an_engine_skips_what_the_command_skips(flights, expected, count):
    dataset, where = unionscan.Dataset(flights), "arr_delay > 600 AND origin IN ('JFK', 'EWR', 'SFO', 'LAX')"
    wanted = len(expected.filter((pc.field("arr_delay") > 600) & (pc.field("origin") != "LGA")))
    assert count(dataset, where) == wanted
    by_engine, alone = dataset.stats, dataset.scan(where, "dest")
    alone.to_arrow()
    assert by_engine["files_skipped"] >= 4
    assert (by_engine["rows_scanned"], by_engine["rows_returned"]) == (alone.stats["rows_scanned"], wanted)


@pytest.mark.parametrize(
    "predicate",
    [
        col("who").struct["age"] == 100,
        col("id") < col("added") - 1000,
        col("id") * 2 + 1 == 9,
        col("id").abs() < 3,
        col("born").dt.date() == date(2000, 1, 1),
        col("wall").dt.truncate("1d") == datetime(2000, 1, 1),
        col("added").fill_null(0) > 100,
        col("word").str.head(1) == "z",
        col("word").str.contains("^z"),
        col("tags").list.contains("z"),
    ],
    ids=str,
)
def test_polars_skips_through_fields_and_functions(lake, predicate):
    dataset, rows = lake
    assert len(unionscan.polars.scan(dataset).filter(predicate).collect()) == len(pl.DataFrame(rows).filter(predicate))
    assert dataset.stats["rows_scanned"] <= ALL_ROWS // 2


def test_polars_stops_the_scan_once_head_has_its_rows(flights):
    dataset = unionscan.Dataset([flights], memory_limit=1 << 20)
    assert len(unionscan.polars.scan(dataset).filter(col("dep_delay") > -100).head(3).collect()) == 3
    assert dataset.stats["rows_returned"] < 200_000
