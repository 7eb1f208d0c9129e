"""Holds each function and operator against DuckDB, on every combination of some awkward values."""

import itertools
import math
import tempfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from command import MismatchError, attempt, check_all, run

TEXTS = [
    "",
    " ",
    "a",
    " Ab c ",
    "été",
    "日本語",
    "a/b//c",
    "ǅßİΣς",
    "\u00a0x\t",
    "50%_!",
    "a longer piece of text, twice: a",
]
NUMERALS = [
    "1",
    " -7 ",
    "2.5",
    "-2.5",
    "1e3",
    "+4",
    "n/a",
    "",
    "300",
    "9223372036854775808",
    "nan",
    "-inf",
    "true",
    "No",
]
MOMENTS = [
    "1969-12-31 23:59:59.999999",
    "1900-03-01 00:00:00",
    "2021-01-03 12:00:00",
    "2024-01-31 23:30:00.25",
    "2024-02-29 06:07:08.009",
    "2024-03-10 02:30:00",
    "2024-03-10 07:00:00",
    "2024-11-03 01:30:00",
    "2024-11-03 05:59:59",
    "2024-12-30 00:00:00",
]
COLUMNS: dict[str, pa.Array] = {
    "i": pa.array([0, 1, -1, 2, -3, 5, 15, -25, 1000, 2**31, 2**62, -(2**63)]),
    "n": pa.array([0, 1, 2, 3, -1, -2, -5, 7, 40]),
    "x": pa.array([0.0, -0.0, 0.5, 1.5, 2.5, -2.5, 1.005, 0.1, 1e-5, 1e16, 123456.789, math.inf, math.nan]),
    "r": pa.array([0.0, 0.1, -2.5, 16777216.0, 3e38], pa.float32()),
    "d": pa.array(map(Decimal, ["0.00", "1.25", "-1.25", "2.50", "-0.05", "999999.99"]), pa.decimal128(8, 2)),
    "s": pa.array(TEXTS),
    "p": pa.array(["", "a", "/", "é", "//", " c"]),
    "v": pa.array(NUMERALS),
    "t": pa.array(map(datetime.fromisoformat, MOMENTS), pa.timestamp("us")),
    "z": pa.array(map(datetime.fromisoformat, MOMENTS), pa.timestamp("us", "UTC")),
    "day": pa.array([date(1969, 12, 31), date(2020, 2, 29), date(2024, 12, 30), date(2027, 1, 1), date(1000, 1, 1)]),
    "clock": pa.array([time(0), time(23, 59, 59, 500)]),
    "b": pa.array([True, False]),
    "l": pa.array([[], [None], [1], [1, None, 2], [3, 2, 1, 2]]),
    "m": pa.array([[], [("a", 1)], [("/", None), ("a", 2), ("é", 3)]], pa.map_(pa.string(), pa.int64())),
    "o": pa.array([[], [None], [{"k": "a", "w": 1}, {"k": None, "w": 2}, {"k": "/", "w": None}]]),
}

PARTS = "year quarter month week day dayofweek isodow dayofyear hour minute second epoch"
UNITS = "year quarter month week day hour minute second millisecond"
# By the columns that they read. A pair is our spelling and DuckDB's, where the contract makes them differ.
EXPRESSIONS: dict[str, list[str | tuple[str, str]]] = {
    "i n": ["i + n", "i - n", "i * n", ("i / n", "i / nullif(n, 0)"), ("i % n", "i % nullif(n, 0)"), "greatest(i, n)"],
    "i": ["-i", "abs(i)", "floor(i)", "round(i, -1)", "i::INTEGER", "i::VARCHAR", "i::BOOLEAN", "i::REAL", "i || 'x'"],
    "n d": [
        "n + d",
        "n * d * d",
        "d - 0.001",
        ("d % n", "d % nullif(n, 0)"),
        ("n / d", "n / nullif(d, 0)"),
        "least(n, d)",
    ],
    "i d": [
        "i * d",
        "i + d",
        "(d * 1000000000000 * d - i) % 7",
        "greatest(i, d * d)",
        "CASE WHEN i > 2 THEN d * 2 ELSE d END",
    ],
    "d": ["round(d)", "round(d, 1)", "round(d, -1)", "floor(d)", "ceil(d)", "d::INT", "d::DOUBLE", "d::TEXT", "abs(d)"],
    "x n": [
        "x + n",
        "x * n",
        ("n / x", "n / nullif(x, 0)"),
        ("x % n", "x % nullif(n, 0)"),
        "least(x, n)",
        "nullif(x, n)",
    ],
    "x": [
        *("round(x)", "round(x, 2)", "floor(x)", "ceil(x)", "abs(x)", "-x", "x * 0.1", "coalesce(x, 1)"),
        *("x::BIGINT", "x::UTINYINT", "x::DECIMAL(10,2)", "x::VARCHAR", "x::REAL", "x::BOOLEAN"),
    ],
    "r n": ["r * n", "r + 0.1", "r * 1e0", ("r / n", "r / nullif(n, 0)"), "r = 1 / 10", "coalesce(r, 0) = 0.1"],
    "s": [
        *("lower(s)", "upper(s)", "length(s)", "trim(s)", "ltrim(s)", "rtrim(s)", "len(s)"),
        *("starts_with(s, 'a')", "contains(s, '%_!')", "ends_with(s, '')", "regexp_matches(s, '^a')"),
        *("regexp_matches(s, '^(A|日)', 'i')", "regexp_matches(s, '[/ ]c')", "regexp_matches(s, 'é$')"),
        *(
            "regexp_matches(s, 'twice|été|piece o')",
            "regexp_matches(s, '[a-z]+ce: A', 'i')",
            "regexp_extract(s, '(x)?of (t..t)', 2)",
            "regexp_extract(s, '(x)?of (t..t)', 1)",
            "regexp_extract(s, '[a-z]+')",
            "regexp_extract(s, '(a)(/b)?', 1)",
            "left(s, 2) = 'a/'",
        ),
    ],
    "s n": ["left(s, n)", "right(s, n)", "substr(s, n)", "substr(s, n, 2)", "substr(s, 3, n)", "substr(s, n, -2)"],
    "s p": ["s || p", "replace(s, p, '<>')", "trim(s, p)", "starts_with(s, p)", "contains(s, p)", "greatest(s, p)"],
    "s p n": ["split_part(s, p, n)", "CASE WHEN n > 1 THEN s WHEN n < 0 THEN p END", "coalesce(nullif(s, ''), p, 'z')"],
    "v": ["v::INTEGER", "v::TINYINT", "v::DOUBLE", "v::DECIMAL(6,1)", "TRY_CAST(v AS BIGINT)", "v::BOOL"],
    "t": [
        *(f"{part}(t)" for part in PARTS.split()),
        *(f"date_trunc('{unit}', t)" for unit in UNITS.split()),
        *(
            "EXTRACT(millisecond FROM t)",
            "t::DATE",
            "t::TIMESTAMP_S",
            "t::TIME",
            "t::VARCHAR",
            "epoch_ms(t::DATE)",
            "epoch_ms(epoch_ms(t))",
        ),
        *("t + INTERVAL 1 MONTH", "t - INTERVAL '1 year 2 days 03:00:00'", "INTERVAL '1.5 hours' + t"),
        *("t AT TIME ZONE 'America/New_York'", "t - TIMESTAMP '2024-01-01 00:00:00' > INTERVAL 60 DAY"),
    ],
    "z": ["z AT TIME ZONE 'America/New_York'", "hour(z AT TIME ZONE 'Asia/Kolkata')", "z::VARCHAR", "day(z)"],
    "day": [*(f"{part}(day)" for part in PARTS.split()), "date_trunc('week', day)", "day + INTERVAL 1 YEAR"],
    "day n": [
        ("day + n", "day + n::INT"),
        "day - DATE '2024-01-01'",
        "day + n * INTERVAL 1 MONTH",
        "day + INTERVAL (n) DAY",
    ],
    "n i": ["make_date(2023, n, 29)", "make_date(2000 + n, 2, 29 - i % 2)"],
    "clock": ["hour(clock)", "minute(clock)", "second(clock)"],
    "n p": ["(n, p) IN ((1, 'a'), (2, NULL))", "(n + 1, p) NOT IN ((1, 'a'), (3, '/'))"],
    "b n": ["b::INT", "b = (n > 1)", "(n > 1 AND b) IS NULL", "CASE n WHEN 1 THEN b WHEN 2 THEN NOT b ELSE FALSE END"],
    "l n": [
        "len(l)",
        "l[n]",
        "contains(l, 1)",
        ("list_contains(l, n)", "if(n IS NULL, NULL, list_contains(l, n))"),
        "list_contains(l, 2)",
        "n = ANY(l)",
        "2 < ANY(l)",
        "n != ALL(l)",
    ],
    "m p": [
        "m[p]",
        "m['a']",
        ("map_contains(m, p)", "if(p IS NULL, NULL, map_contains(m, p))"),
        "map_contains(m, '/')",
        ("len(m)", "cardinality(m)"),
    ],
    "o n": ["o[n].k", "o[-1].w + 1", "o[n] IS NULL", ("n = ANY(o.w)", "n = ANY([item.w FOR item IN o])")],
}


def comparable(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    return value.total_seconds() if isinstance(value, timedelta) else value


def write(names: list[str], path: Path) -> pa.Table:
    """Every combination of the columns' values and NULL."""
    rows = list(itertools.product(*([*range(len(COLUMNS[name])), None] for name in names)))
    columns = {name: COLUMNS[name].take(pa.array([row[at] for row in rows])) for at, name in enumerate(names)}
    table = pa.table({"id": pa.array(range(len(rows))), **columns})
    pq.write_table(table, path)
    return table


def answers(duck: duckdb.DuckDBPyConnection, sql: str, rows: range) -> dict[int, Any]:
    """By row, without those that DuckDB refuses."""
    try:
        query = f"SELECT id, {sql} AS value FROM given WHERE id >= {rows.start} AND id < {rows.stop}"
        return {row["id"]: comparable(row["value"]) for row in duck.sql(query).to_arrow_table().to_pylist()}
    except (duckdb.ConversionException, duckdb.OutOfRangeException, duckdb.InvalidInputException):
        if len(rows) == 1:
            return {}
        return answers(duck, sql, rows[: len(rows) // 2]) | answers(duck, sql, rows[len(rows) // 2 :])


def check(path: Path, table: pa.Table, ours: str, theirs: str) -> None:
    duck = duckdb.connect()
    duck.sql("SET TimeZone = 'UTC'")
    duck.from_arrow(table).create("given")
    expected = answers(duck, theirs, range(len(table)))
    refused = [row for row in range(len(table)) if row not in expected]
    select = ["scan", path, f"--select=id, {ours} AS value", "--format=arrow"]
    arguments = [*select, f"--where=id NOT IN ({', '.join(map(str, [-1, *refused]))})"]
    actual = {row["id"]: comparable(row["value"]) for row in pa.ipc.open_stream(run(arguments)).read_all().to_pylist()}
    wrong = [
        (table.slice(row, 1).to_pylist(), actual[row], value) for row, value in expected.items() if actual[row] != value
    ]
    if wrong:
        raise MismatchError(arguments, f"{len(wrong)} rows, ours before DuckDB's: {wrong[:4]}")
    for row in refused[:: len(refused) // 6 + 1]:
        if attempt([*select, f"--where=id = {row}"]).returncode != 1:
            raise MismatchError(select, f"DuckDB refuses {table.slice(row, 1).to_pylist()}")


def check_letter_cases(path: Path) -> None:
    # These got their other case in Unicode 16, which DuckDB does not know.
    letters = [chr(code) for code in range(1, 0x2C00) if code not in (0x19B, 0x264, 0x1C89, 0x1C8A)]
    table = pa.table({"id": pa.array(range(len(letters))), "s": letters})
    pq.write_table(table, path)
    for sql in ("lower(s)", "upper(s)", "trim(s)"):
        check(path, table, sql, sql)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="unionscan-functions-") as folder:
        checks = {"every letter": partial(check_letter_cases, Path(folder) / "letters.parquet")}
        for names, expressions in EXPRESSIONS.items():
            path = Path(folder) / f"{names.replace(' ', '_')}.parquet"
            table = write(names.split(), path)
            pairs = [(sql, sql) if isinstance(sql, str) else sql for sql in expressions]
            checks |= {ours: partial(check, path, table, ours, theirs) for ours, theirs in pairs}
        check_all(checks, "expressions")


if __name__ == "__main__":
    main()
