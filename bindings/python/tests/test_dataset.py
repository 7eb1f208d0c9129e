"""The dataset, and what pyarrow and pandas make of its rows."""

import pickle
import re
from datetime import date, datetime
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest
from polars.testing import assert_frame_equal
from pyarrow import parquet

import unionscan
from unionscan._keywords import with_keywords

ROOT = Path(__file__).parents[3]


def write(path, **columns):
    parquet.write_table(pa.table(columns), path)


def test_it_is_opened_once_and_refreshed_on_request(tmp_path):
    write(tmp_path / "a.parquet", x=pa.array([1], pa.int8()))
    dataset = unionscan.Dataset(tmp_path)
    earlier = dataset.scan()
    write(tmp_path / "b.parquet", x=[2**40], y=["new"])
    assert (dataset.files, dataset.count_rows()) == ([str(tmp_path / "a.parquet")], 1)
    assert dataset.refresh()["footers_read"] == 1
    assert dataset.schema == pa.schema({"x": pa.int64(), "y": pa.string()})
    assert duckdb.sql("FROM dataset WHERE x > 1").fetchall() == [(2**40, "new")]
    assert earlier.to_arrow().to_pydict() == {"x": [1]}
    assert dataset.drift() == unionscan.drift(tmp_path)
    assert repr(dataset) == "<unionscan.Dataset of 2 file(s) and 2 row(s)>\n  x: int64\n  y: string"


def test_a_conflict_costs_only_what_needs_the_column(tmp_path):
    write(tmp_path / "a.parquet", code=[1], n=[1])
    write(tmp_path / "b.parquet", code=["x"], n=[2])
    dataset = unionscan.Dataset(tmp_path)
    assert dataset.scan(select="n").to_arrow()["n"].to_pylist() == [1, 2]
    assert 'cast={"code": "string"}' in repr(dataset)
    with pytest.raises(unionscan.TypeConflictError, match=re.escape('exclude=["code"]')) as caught:
        dataset.to_arrow()
    assert caught.value.column == "code"
    with pytest.raises(TypeError, match=r"Give it to Dataset\(\)"):
        dataset.scan(cast={"code": "string"})
    without = pickle.loads(pickle.dumps(unionscan.Dataset(tmp_path, exclude="CODE")))
    assert duckdb.sql("FROM without").fetchall() == [(1,), (2,)]
    assert (without.count_rows(), without.to_arrow().column_names) == (2, ["n"])
    assert unionscan.polars.scan(tmp_path, exclude=["code"]).collect().columns == ["n"]


def test_a_keyword_that_has_no_effect_is_refused(flights):
    with pytest.raises(TypeError, match=r"where.*scan"):
        unionscan.Dataset(flights).head(3, where="dep_delay > 100")
    with pytest.raises(unionscan.UnsupportedError, match="with_filename"):
        unionscan.Dataset(flights).head(3, columns=["__filename"])


def test_options_are_copied(flights):
    cast = {"dep_delay": "string"}
    dataset = unionscan.Dataset(flights, cast=cast, dictionary=iter(["dest"]), exclude_files=iter(["*.orc"]))
    cast.clear()
    assert pa.types.is_dictionary(dataset.scan().head().schema.field("dest").type)
    assert pickle.loads(pickle.dumps(dataset)).schema == dataset.schema


def test_values_that_python_has_no_type_for_reach_pandas(tmp_path):
    twice = pa.array([[("a", 1), ("a", 2)]], pa.map_(pa.string(), pa.int64()))
    write(tmp_path / "a.parquet", m=twice, t=pa.array([1], pa.time64("ns")))
    frame = unionscan.Dataset(tmp_path).to_pandas()
    assert (frame["m"][0], pa.array(frame["t"])[0].value) == ([("a", 1), ("a", 2)], 1)


def test_a_message_leaves_the_users_text_as_it_is(tmp_path):
    write(tmp_path / "a --limit .parquet", args=["run --limit 5"])
    with pytest.raises(unionscan.ConversionError, match=r'a --limit \.parquet.*"run --limit 5".*try_cast='):
        unionscan.scan(tmp_path, cast={"args": "int64"}).to_arrow()
    with pytest.raises(unionscan.UnknownColumnError, match="nope = 1 --limit 5"):
        unionscan.scan(tmp_path, "nope = 1 --limit 5").to_arrow()


def test_its_tables_work_with_pyarrow(flights, expected):
    dataset = unionscan.Dataset(flights)
    late = dataset.scan("dep_delay > 900").to_arrow()
    wanted = expected.filter(pc.field("dep_delay") > 900)
    assert late.sort_by("dest").take([0]).filter(pc.field("dest") != "") == wanted.sort_by("dest")[:1]
    assert len(late.join(pa.table({"origin": ["JFK"]}), "origin", join_type="inner")) == 5
    assert (dataset.head(), dataset.scan(limit=3).head(5)) == (expected[:10], expected[:3])
    assert dataset.scan(string_views=True).schema.field("dest").type == pa.string_view()
    assert unionscan.scan(flights).schema.field("dest").type == pa.string_view()


def test_it_reads_as_pyarrows_own_dataset_does(flights, expected):
    ours, theirs = unionscan.Dataset(flights), ds.dataset(expected)
    pushed, kept = pc.field("dep_delay") > 900, pc.bit_wise_and(pc.field("dep_delay"), 1023) == 1005
    for condition in (pushed, kept, pushed & kept, pc.field(4) > 900):
        for columns in (None, ["dest", "dest"], [], {"gain": pc.field("dep_delay") - pc.field("arr_delay")}):
            asked = {"columns": columns, "filter": condition}
            assert ours.to_table(**asked) == theirs.to_table(**asked)
            assert ours.scanner(**asked).to_reader().read_all().shape == theirs.to_table(**asked).shape
        asked = {"columns": ["dest"], "filter": condition}
        assert (ours.head(2, **asked), ours.take([0, 0], **asked)) == (
            theirs.head(2, **asked),
            theirs.take([0, 0], **asked),
        )
        assert ours.filter(condition).count_rows() == theirs.count_rows(filter=condition)
    narrowed = pickle.loads(pickle.dumps(ours.filter(pushed)))
    assert narrowed.sort_by("dep_delay").to_table() == theirs.filter(pushed).sort_by("dep_delay").to_table()
    assert max(map(len, ours.to_batches(columns=["dest"], batch_size=5000))) == 5000
    with pytest.raises(pa.ArrowInvalid, match="DEST"):
        ours.to_table(filter=pc.field("DEST") == "LEX")


def test_pyarrows_own_code_is_refused_and_not_given_an_empty_table(flights, tmp_path):
    dataset = unionscan.Dataset(flights)
    for read in (lambda: ds.Scanner.from_dataset(dataset).to_table(), lambda: ds.dataset([dataset]).count_rows()):
        with pytest.raises(unionscan.UnsupportedError, match="to_reader"):
            read()
    ds.write_dataset(dataset.scanner(["dest"]).to_reader(), tmp_path, format="parquet")
    assert ds.dataset(tmp_path).count_rows() == 336_776


def test_the_file_name_comes_only_where_an_engine_asks_for_it(flights):
    dataset = unionscan.Dataset(flights, with_filename=True)
    assert dataset.head(1, columns=["dest"]).column_names == ["dest"]
    assert duckdb.sql("SELECT dest, filename[-11:] FROM dataset WHERE dest = 'LEX'").fetchall() == [
        ("LEX", "-11.parquet")
    ]


def test_a_frame_is_sliced_by_date_and_read_back(tmp_path):
    days = [datetime(2026, 1, day, 12) for day in (1, 2, 3)]
    numbers, tags = [2**53 + 1, None, 3], [[2**53 + 1, None], None, []]
    labels = pa.array([[("a", "b")], [("a", "c")], None], pa.map_(pa.string(), pa.string()))
    write(
        tmp_path / "a.parquet",
        at=days,
        day=[at.date() for at in days],
        n=numbers,
        s=["a", None, "c"],
        tags=tags,
        m=labels,
    )
    frame = unionscan.Dataset(tmp_path / "a.parquet").to_pandas()
    assert frame.set_index("at").loc["2026-01-01"]["n"].tolist() == [2**53 + 1]
    assert frame.set_index("day").loc["2026-01-03":].index.date.tolist() == [date(2026, 1, 3)]
    assert list(frame["tags"][0]) == tags[0]
    frame.to_parquet(tmp_path / "copy.parquet")
    flat = ["at", "day", "n", "s"]
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "copy.parquet")[flat], frame[flat])


def test_to_polars(flights, expected):
    assert_frame_equal(unionscan.Dataset(flights).to_polars(), pl.DataFrame(expected))


def test_batch_size(flights, expected):
    batches = list(unionscan.Dataset(flights, batch_size=100_000).scan().to_batches())
    assert [len(batch) for batch in batches] == [100_000, 100_000, 100_000, 36_776]
    assert pa.Table.from_batches(batches) == expected
    with pytest.raises(unionscan.InvalidArgumentError, match="batch_size= must"):
        unionscan.scan(flights, batch_size=0).to_arrow()


def test_dictionaries_are_categories(flights, expected):
    dataset = unionscan.Dataset(flights, dictionary=["origin", "tailnum"])
    frame = dataset.to_pandas()
    assert sorted(frame["origin"].cat.categories) == ["EWR", "JFK", "LGA"]
    assert pa.array(frame["TailNum"]).cast(pa.string()) == expected["TailNum"].combine_chunks()
    assert unionscan.scan(flights, select="dest", dictionary="dest").to_pandas()["dest"].dtype == "category"
    wanted = len(expected.filter(pc.field("origin") == "JFK"))
    lazy = unionscan.polars.scan(dataset).filter(pl.col("origin") == "JFK").select("origin").collect()
    assert (lazy.schema["origin"], len(lazy), dataset.stats["rows_returned"]) == (pl.Categorical, wanted, wanted)
    assert duckdb.sql("SELECT count(origin) FROM dataset WHERE origin = 'JFK'").fetchall() == [(wanted,)]


def test_it_and_its_scans_are_pickled(flights):
    dataset = unionscan.Dataset(flights, rename={"dest": "to"})
    assert pickle.loads(pickle.dumps(dataset)).schema == dataset.schema
    assert pickle.loads(pickle.dumps(dataset.scan('"to" = ?', params=["LEX"]))).count() == 1


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "home").mkdir()
    write(tmp_path / "home" / "a.parquet", x=[1])
    unionscan.scan("~/a.parquet", schema_from="~/a.parquet").write("~/b.parquet")
    assert unionscan.Dataset(Path("~")).count_rows() == unionscan.index("~")["files"] == 2
    (tmp_path / "~").mkdir()
    write(tmp_path / "~" / "a.parquet", x=[7])
    assert unionscan.scan("~").to_arrow()["x"].to_pylist() == [7]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("with --cast a=string --cast 'b c=decimal(9,2)'. Or", 'with cast={"a": "string", "b c": "decimal(9,2)"}. Or'),
        ("--cast 'at=timestamp[ms, tz=UTC]', or", 'cast={"at": "timestamp[ms, tz=UTC]"}, or'),
        (r"--try-cast 'it'\''s=int8'", """try_cast={"it's": "int8"}"""),
        ("""out with --exclude 'a,"b,c"'""", 'out with exclude=["a", "b,c"]'),
        ("--exclude leaves no column", "exclude= leaves no column"),
        ("use --exclude-files '*.bak'", 'use exclude_files="*.bak"'),
        ("use --match-by position", 'use match_by="position"'),
        ("use --skip-corrupt. `unionscan files` lists", "use skip_corrupt=True. `Scan.files()` lists"),
        ("the value '--limit' of a--limit", "the value '--limit' of a--limit"),
    ],
)
def test_messages_name_the_keyword(message, shown):
    assert with_keywords(message) == shown


def test_every_flag_in_the_librarys_messages_has_a_keyword():
    files = [path for path in (ROOT / "src").rglob("*.rs") if "bin" not in path.relative_to(ROOT).parts]
    lines = [line for path in files for line in path.read_text().splitlines() if not line.lstrip().startswith("//")]
    flags = {flag for line in lines for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+[a-z](?![\w{-])", line)}
    assert len(flags) > 30
    # That one is the AWS command's.
    assert {flag for flag in flags if "--" in with_keywords(flag)} == {"--profile"}


MANUAL = "".join((ROOT / page).read_text() for page in ("README.md", "docs/python.md", "docs/engines.md"))


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL))
def test_the_manuals_examples_run(example, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(example, names)
    assert "unionscan" in names
