import json
import pickle

import pyarrow.dataset as ds
import pytest

import unionscan


def test_a_partitioned_copy_has_the_rows(flights, expected, tmp_path):
    scan = unionscan.scan(flights, "dep_delay > 300", exclude="TailNum")
    written = scan.write(tmp_path / "out", partition_by="origin", compression="snappy", bloom_filter=["dest"])
    assert written["files"] == [
        str(tmp_path / f"out/origin={own}/part-000000.parquet") for own in ("EWR", "JFK", "LGA")
    ]
    wanted = expected.filter(ds.field("dep_delay") > 300).drop_columns("TailNum").sort_by("origin")
    assert ds.dataset(tmp_path / "out", partitioning="hive").to_table().select(wanted.column_names) == wanted
    assert written["rows"] == scan.stats["rows_returned"] == len(wanted)
    with pytest.raises(unionscan.InvalidArgumentError, match="not empty"):
        scan.write(tmp_path / "out")


def test_text_takes_its_options(flights, tmp_path):
    scan = unionscan.scan(flights, "dep_delay > 1200", ["scheduled", "dest"], string_views=False)
    scan.write(tmp_path / "a.txt", format="csv", delimiter=";", header=False, timestamp_digits=1)
    assert (tmp_path / "a.txt").read_text() == "2013-01-09T00:00:00.0;HNL\n"
    with pytest.raises(unionscan.InvalidArgumentError, match="one character"):
        scan.write(tmp_path / "a.csv", delimiter="ab")
    with pytest.raises(TypeError, match="Did you mean partition_by"):
        scan.write(tmp_path / "out", partition_cols=["dest"])


def test_files_are_listed_with_their_faults(flights, tmp_path):
    (tmp_path / "cut.parquet").write_bytes(b"PAR1")
    files = unionscan.scan([flights, tmp_path], exclude_files="*.orc").files("dep_delay").to_pylist()
    assert [file["type"] for file in files] == ["int32"] * 2 + ["int64"] * 4 + [None]
    assert [bool(file["error"]) for file in files] == [False] * 6 + [True]


def test_a_saved_schema_shapes_an_empty_scan(flights, expected, tmp_path):
    (tmp_path / "saved.json").write_text(json.dumps(unionscan.drift(flights)))
    scan = unionscan.scan(
        tmp_path / "missing", schema_from=tmp_path / "saved.json", allow_empty=True, string_views=False
    )
    assert scan.to_arrow() == expected[:0]


def test_exclusions_survive_a_pickle(flights):
    scan = unionscan.scan(flights, select="*", exclude=["scheduled", "carrier", "origin", "dest"])
    assert pickle.loads(pickle.dumps(scan)).schema.names == ["dep_delay", "distance", "arr_delay", "TailNum"]


@pytest.mark.parametrize(("typed", "message"), [("columns", "mean select"), ("filter", "mean where"), ("zzz", "zzz$")])
def test_an_unknown_keyword_gets_a_fitting_hint(flights, typed, message):
    with pytest.raises(TypeError, match=message):
        unionscan.scan(flights, **{typed: "x"})
