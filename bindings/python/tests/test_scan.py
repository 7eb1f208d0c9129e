import pickle
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import parquet

import unionscan


def write(path, **columns):
    path.parent.mkdir(exist_ok=True)
    parquet.write_table(pa.table(columns), path)
    return path


def test_reads_what_pyarrow_reads(flights, expected):
    scan = unionscan.scan(flights)
    assert scan.schema.field("carrier").type == pa.string_view()
    for table in (scan.to_arrow(), pa.table(scan), pa.Table.from_batches(scan.to_batches())):
        assert table.schema == scan.schema
        assert table.cast(expected.schema) == expected
    assert unionscan.scan(flights, string_views=False).to_arrow() == expected


def test_every_consumer_gets_the_filtered_rows(flights, expected):
    late = unionscan.scan(flights, "dep_delay > 600", ["dest", "arr_delay"])
    rows = expected.filter(pc.field("dep_delay") > 600).select(["dest", "arr_delay"])
    assert pl.DataFrame(late).to_dicts() == rows.to_pylist()
    assert duckdb.sql("SELECT * FROM late").fetchall() == [tuple(row.values()) for row in rows.to_pylist()]
    pd.testing.assert_frame_equal(late.to_pandas(), rows.to_pandas(types_mapper=pd.ArrowDtype))
    assert late.count() == len(rows) > 0
    assert pickle.loads(pickle.dumps(late)).to_arrow() == late.to_arrow()


def test_limits_and_empty_results(flights, expected):
    assert (
        unionscan.scan(flights, select="dest", limit=3, string_views=False).to_arrow() == expected.select(["dest"])[:3]
    )
    nothing = unionscan.scan(flights, "dep_delay > 100000", string_views=False)
    assert nothing.to_arrow() == pa.table(nothing) == expected[:0]
    assert unionscan.scan(flights, select=[]).to_arrow().shape == (len(expected), 0)


def test_stats_and_explain(flights, expected):
    scan = unionscan.scan(flights, "tailnum = 'N14228'", "dest")
    assert scan.stats is None
    explanation = scan.explain()
    assert explanation["columns"] == [{"name": "dest", "type": "string"}]
    assert [file["format"] for file in explanation["files"]] == ["orc"] * 6 + ["parquet"] * 6
    assert explanation["stats"]["skipped"]["schema"]["files"] == 8
    scan.to_arrow()
    assert scan.stats["rows_returned"] == len(expected.filter(pc.field("TailNum") == "N14228"))
    unpushed = unionscan.scan(flights, "tailnum = 'N14228'", pushdown=False, ordered=False, threads=1)
    assert unpushed.count() == scan.stats["rows_returned"]
    assert unpushed.stats["rows_scanned"] == len(expected)


@pytest.mark.parametrize(
    ("wanted", "other"),
    [
        ("x' OR 1=1 --", "x"),
        (b"\x00'", b"\x00"),
        (True, False),
        (2**63 - 1, 2**63 - 2),
        (np.int32(7), np.int32(8)),
        (0.1, 0.1 + 2**-55),
        (np.float32(0.1), np.float32(0.2)),
        (float("nan"), float("inf")),
        (Decimal("12345678901234567890.01"), Decimal("12345678901234567890.02")),
        (date(1, 1, 1), date(1, 1, 2)),
        (time(1, 2, 3, 4), time(1, 2, 3)),
        (datetime(2026, 1, 9, 1, 2, 3, 4), datetime(2026, 1, 9, 1, 2, 3)),
        (datetime(2026, 1, 9, tzinfo=timezone(timedelta(hours=2))), datetime(2026, 1, 9, tzinfo=UTC)),
        (timedelta(days=-1, microseconds=1), timedelta(days=-1)),
        (None, 1),
    ],
)
def test_parameters_keep_their_values(tmp_path, wanted, other):
    path = write(tmp_path / "a.parquet", id=[0, 1], x=[other, wanted])
    assert unionscan.scan(path, "x IS NOT DISTINCT FROM ?", "id", params=[wanted]).to_arrow()["id"].to_pylist() == [1]


@pytest.mark.parametrize("count", [3, 5000])
@pytest.mark.parametrize(
    "make", [list, set, tuple, np.array, pa.array, lambda values: pa.chunked_array([values[:1], values[1:]]), pd.Series]
)
def test_a_list_is_one_parameter(tmp_path, make, count):
    start = datetime(2026, 1, 1)
    for value_of in (lambda n: 3 * n, str, lambda n: n / 4, lambda n: start + timedelta(seconds=n)):
        path = write(tmp_path / "a.parquet", id=[0, 1, 2], x=[value_of(-1), value_of(2), None])
        scan = unionscan.scan(path, "x IN ?", "id", params=[make([value_of(n) for n in range(count)])])
        assert pickle.loads(pickle.dumps(scan)).to_arrow()["id"].to_pylist() == [1]


def test_a_list_keeps_each_value_exact(tmp_path):
    path = write(tmp_path / "a.parquet", x=pa.array([2**53, 2**53 + 1, 2**64 - 1], pa.uint64()))
    for values, expected in ([2**53 + 1, 0.5], [2**53 + 1]), ([2**64 - 1], [2**64 - 1]), ([], []):
        assert unionscan.scan(path, "x IN ?", params=[values]).to_arrow()["x"].to_pylist() == expected


def test_expressions_are_selected(tmp_path):
    path = write(tmp_path / "a.parquet", price=[2.5, 4.0], qty=[2, 3])
    scan = unionscan.scan(path, "qty % ? = 1", ["qty", "price * qty AS total"], params=[2])
    assert scan.to_arrow().to_pydict() == {"qty": [3], "total": [12.0]}


def test_options_for_files_and_types(tmp_path):
    first = write(tmp_path / "day=1" / "a.parquet", code=[1], n=pa.array([1], pa.int8()))
    second = write(tmp_path / "day=2" / "b.parquet", Code=["x"], n=[2])

    def read(**options):
        return unionscan.scan(tmp_path, **options).to_arrow().to_pydict()

    with pytest.raises(unionscan.TypeConflictError, match="code"):
        read()
    assert read(cast={"code": "string"}) == {"code": ["1", "x"], "n": [1, 2], "day": [1, 2]}
    assert read(cast={"code": pa.binary()}, partitions=False) == {"code": [b"1", b"x"], "n": [1, 2]}
    assert read(case_sensitive=True, select=["code", "Code"]) == {"code": [1, None], "Code": [None, "x"]}
    provenance = {"n": [1, 2], "filename": [str(first), str(second)], "row": [0, 0]}
    assert read(select="n", with_filename=True, with_row_number="row") == provenance
    assert unionscan.scan(tmp_path, select="n", schema_from=first).schema == pa.schema({"n": pa.int8()})
    assert read(schema=pa.schema({"n": pa.int16(), "new": pa.bool_()}), select=["n", "new"])["new"] == [None, None]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(unionscan.UnsupportedError):
        read(select="n")
    assert read(select="n", raw_files=True) == {"n": [1, 2]}


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({"where": "dep_delay >"}, unionscan.InvalidFilterError, "dep_delay"),
        ({"where": "dest = ? AND origin = ?", "params": ["x"]}, ValueError, "."),
        ({"where": "dest = ?", "params": "x"}, TypeError, "list"),
        ({"where": "dest IN ?", "params": [{"x": 1}]}, TypeError, "dict"),
        ({"where": "dest = ?", "params": [["x"]]}, unionscan.InvalidFilterError, "only follow IN"),
        ({"where": "dest IN ?", "params": [pa.array([["x"]])]}, unionscan.InvalidArgumentError, "list<string>"),
        ({"params": [1]}, unionscan.InvalidArgumentError, "where"),
        ({"select": "carier"}, unionscan.UnknownColumnError, "carrier"),
        ({"cast": {"dest": "strnig"}}, unionscan.InvalidArgumentError, "not a type"),
        ({"cast": {"dest": "int64"}}, unionscan.ConversionError, "dest"),
        ({"limit": -1}, unionscan.InvalidArgumentError, "limit"),
        ({"memory_limit": "1GB"}, TypeError, "memory_limit"),
        ({"partitions": "no"}, TypeError, "partitions"),
        ({"thread": 1}, TypeError, "threads"),
        ({"storage_options": {"regoin": "x"}}, unionscan.InvalidArgumentError, "regoin"),
        ({"max_footer_size": 10}, unionscan.LimitExceededError, "max_footer_size="),
        ({"max_page_size": 10}, unionscan.LimitExceededError, "max_page_size="),
        ({"where": "NOT (NOT (dest = 'x'))", "max_filter_depth": 1}, unionscan.LimitExceededError, "max_filter_depth="),
    ],
)
def test_wrong_calls_say_what_is_wrong(flights, arguments, error, text):
    with pytest.raises(error, match=text):
        unionscan.scan(flights, **arguments).to_arrow()


def test_a_scan_comes_only_from_the_function(flights):
    with pytest.raises(TypeError, match=r"unionscan\.scan"):
        unionscan.Scan(flights)


def test_errors_name_the_file(tmp_path, flights):
    lazy = unionscan.scan(tmp_path / "nothing")
    with pytest.raises(FileNotFoundError) as caught:
        lazy.count()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.path, str(copy)) == (unionscan.NotFoundError, str(tmp_path / "nothing"), str(caught.value))
    with pytest.raises(pa.ArrowInvalid, match=r"ConversionError.*2013-01\.orc"):
        pa.table(unionscan.scan(flights, cast={"dest": "int64"}))


def test_a_schema_that_was_shown_stays(tmp_path):
    write(tmp_path / "a.parquet", x=pa.array([1], pa.int8()))
    scan = unionscan.scan(tmp_path)
    assert pa.schema(scan) == pa.schema({"x": pa.int8()})
    write(tmp_path / "b.parquet", x=[2**40])
    with pytest.raises(unionscan.ChangedError):
        pa.table(scan)


@pytest.mark.parametrize("read", [unionscan.Scan.to_arrow, pa.table, unionscan.Scan.count])
def test_damage_is_an_error_or_a_warning(tmp_path, read):
    write(tmp_path / "a.parquet", x=[1, 3])
    damaged = write(tmp_path / "b.parquet", x=[1, 3])
    # The footer stays whole, so the damage shows only once rows are read.
    damaged.write_bytes(b"PAR1" + b"\xff" * 20 + damaged.read_bytes()[24:])
    (tmp_path / "c.parquet").touch()
    with pytest.warns(unionscan.ScanWarning), pytest.raises(unionscan.CorruptError, match=r"b\.parquet"):
        unionscan.scan(tmp_path).to_arrow()
    with pytest.warns(unionscan.ScanWarning) as caught:
        read(unionscan.scan(tmp_path, "x = 3", skip_corrupt=True))
    found = [(each.message.kind, each.message.paths, each.filename) for each in caught]
    assert found == [
        ("empty_file", [str(tmp_path / "c.parquet")], __file__),
        ("skipped_corrupt", [str(damaged)], __file__),
    ]


def test_verify_reports_each_file_that_fails(tmp_path):
    write(tmp_path / "a.parquet", x=[1, 3])
    lying = write(tmp_path / "b.parquet", x=[1000, 7777])
    data = lying.read_bytes()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    lying.write_bytes(data[:footer] + data[footer:].replace((7777).to_bytes(8, "little"), (2000).to_bytes(8, "little")))
    (tmp_path / "c.parquet").write_bytes(data[:-20])
    result = unionscan.verify(tmp_path, threads=1)
    sound, misleading, damaged = result["reports"]
    assert (result["files"], result["failed"], sound["failed"]) == (3, 2, False)
    assert [(each["column"], each["claim"], each["believed"]) for each in misleading["findings"]] == [
        ("x", "bounds", True)
    ]
    assert damaged["error"]["kind"] == "corrupt"
    with pytest.raises(unionscan.NotFoundError):
        unionscan.verify(tmp_path / "typo")


def test_repr_holds_no_secret():
    scan = unionscan.scan("http://127.0.0.1/a?signature=hunter2", "x = ?", params=["hunter2"])
    assert "hunter2" not in repr(scan)
