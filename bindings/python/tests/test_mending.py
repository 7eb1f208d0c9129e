"""The options that mend drift, the drift report and table files."""

import datetime
import decimal
import json
import os
import pickle

import polars
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

import unionscan

MENDS = {
    "rename": {"uid": "user_id"},
    "defaults": {"paid": True, "rate": decimal.Decimal("1.5"), "since": datetime.date(2020, 1, 2)},
    "try_cast": {"n": pa.int8()},
    "path_pattern": "{year:int16}",
}
MENDED = {
    "user_id": [7, 8],
    "n": [None, 3],
    "paid": [True, False],
    "rate": [1.5, 2.0],
    "since": [datetime.date(2020, 1, 2), None],
    "year": [2025, 2026],
}


@pytest.fixture
def lake(tmp_path):
    for year in ("2025", "2026"):
        (tmp_path / "t" / year).mkdir(parents=True)
    orc.write_table(pa.table({"uid": [7], "n": [300]}), tmp_path / "t/2025/a.orc")
    new = {"user_id": [8], "n": [3], "paid": [False], "rate": [2.0], "since": pa.array([None], pa.date32())}
    parquet.write_table(pa.table(new), tmp_path / "t/2026/b.parquet")
    return tmp_path / "t"


@pytest.mark.filterwarnings("ignore::unionscan.ScanWarning")
def test_the_options_mend_every_way_in(lake):
    table_file = lake.parent / "t.toml"
    table_file.write_text(unionscan.table_file(lake, **MENDS))
    given = unionscan.scan(lake, schema_from=lake / "2026/b.parquet", **MENDS)
    for scan in (pickle.loads(pickle.dumps(unionscan.scan(lake, **MENDS))), unionscan.scan(table_file), given):
        assert scan.to_arrow().to_pydict() == MENDED
    assert unionscan.polars.scan(table_file).filter(polars.col("paid")).collect()["user_id"].to_list() == [7]


def test_a_try_cast_warns(lake):
    with pytest.warns(unionscan.ScanWarning, match="300") as caught:
        unionscan.scan(lake, try_cast={"n": "int8"}).to_arrow()
    assert caught[0].message.kind == "cast_to_null"


def test_positions_are_those_of_the_schemas_file(lake):
    scan = unionscan.scan(lake, select="uid", match_by="position", schema_from=lake / "2025/a.orc")
    assert scan.to_arrow()["uid"].to_pylist() == [7, 8]


def test_times_choose_files(lake):
    os.utime(lake / "2025/a.orc", (7200, 7200))
    east = datetime.timezone(datetime.timedelta(hours=2))
    assert unionscan.scan(lake, modified_after=datetime.datetime(1970, 1, 1, 3)).count() == 1
    assert unionscan.scan(lake, modified_after=datetime.datetime(1970, 1, 1, 3, tzinfo=east)).count() == 2
    assert unionscan.scan(lake, modified_before=datetime.date(1970, 1, 1)).count() == 0


def test_wrong_options_are_refused(lake):
    with pytest.raises(unionscan.InvalidArgumentError, match="name, id or position"):
        unionscan.scan(lake, match_by="number")
    with pytest.raises(unionscan.InvalidArgumentError, match="not a time"):
        unionscan.scan(lake, modified_after="soon")
    with pytest.raises(TypeError, match="a default"):
        unionscan.scan(lake, defaults={"n": None})


def test_the_drift_report_suggests_and_compares(lake):
    assert [rename["fix"] for rename in unionscan.drift(lake)["renames"]] == ["--rename uid=user_id"]
    saved = unionscan.drift(lake / "2025")
    (lake.parent / "saved.json").write_text(json.dumps(saved))
    for against in (saved, lake.parent / "saved.json"):
        changes = unionscan.drift(lake / "2026", against)["changes"]
        assert [change["column"] for change in changes if change["breaks_readers"]] == ["uid"]
