import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import parquet

import unionscan


def test_scans_use_an_index_and_give_the_same_rows(flights, expected, tmp_path):
    report = unionscan.index(flights, "dest", index=tmp_path)
    assert (report["files_covered"], report["rows_covered"], report["columns"]) == (12, len(expected), ["dest"])
    for options, footers in [({}, 1), ({"trust_index": True}, 1), ({"use_index": False}, 12)]:
        scan = unionscan.scan(flights, "dest = 'LEX'", index=tmp_path, string_views=False, **options)
        assert scan.to_arrow().equals(expected.filter(pc.field("dest") == "LEX"))
        assert scan.stats["footers_read"] == footers


def test_the_status_tells_what_is_stale_and_arrow_reads_the_tables(tmp_path):
    parquet.write_table(pa.table({"id": [3, 8]}), tmp_path / "a.parquet")
    with pytest.raises(unionscan.NotFoundError):
        unionscan.index_status(tmp_path)
    unionscan.index(tmp_path, ["id"])
    parquet.write_table(pa.table({"id": [5]}), tmp_path / "b.parquet")
    status = unionscan.index_status(tmp_path)
    assert (status["is_current"], status["files_new"], status["files_covered"]) == (False, 1, 1)

    stored = (tmp_path / "_unionscan").glob("*.arrow")
    tables = {path.name.split(".")[1]: pa.ipc.open_file(path).read_all().to_pylist() for path in stored}
    assert [(file["path"], file["row_counts"]) for file in tables["files"]] == [("a.parquet", [2])]
    assert [column["name"] for column in tables["columns"]] == ["id"]
    assert [(row["min_key"], row["max_key"], row["filter_bits"]) for row in tables["summaries"]] == [(3, 8, 20)]
    assert len(tables["members"]) == 1
