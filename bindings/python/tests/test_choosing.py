"""Orders, offsets, samples, positions and summaries, against pyarrow on the whole table."""

import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import unionscan

FLIGHTS = Path(__file__).parents[3] / "data" / "flights"
COLUMNS = ["scheduled", "dest", "dep_delay"]


@pytest.fixture(scope="module")
def whole():
    return unionscan.scan(FLIGHTS, select=COLUMNS, string_views=False).to_arrow()


def scan(**arguments):
    return unionscan.scan(FLIGHTS, select=COLUMNS, string_views=False, **arguments)


def test_an_order_is_a_stable_sort(whole):
    expected = whole.sort_by([("dest", "descending"), ("dep_delay", "ascending")]).slice(3, 50)
    assert scan(order_by=["dest DESC", "dep_delay"], offset=3, limit=50).to_arrow() == expected
    assert scan(order_by="dest", limit=1).schema == whole.schema
    with pytest.raises(unionscan.InvalidArgumentError, match="limit"):
        scan(order_by="dest").to_arrow()


def test_a_scan_keeps_its_sample():
    drawn = scan(sample=0.001)
    assert len(drawn.to_arrow()) == drawn.count() == 337
    assert drawn.to_arrow() == pickle.loads(pickle.dumps(drawn)).to_arrow() != scan(sample=0.001).to_arrow()
    assert scan(sample=9, seed=0).to_arrow() == scan(sample=9, seed=0, threads=1).to_arrow()
    with pytest.raises(unionscan.InvalidArgumentError, match="no sample"):
        scan(seed=1)


def test_positions_come_from_any_sequence(whole):
    rows = [300_000, 7, 7, 120_000]
    for given in (rows, np.array(rows), pa.array(rows), iter(rows)):
        assert scan().take(given) == whole.take(rows)
    assert scan().take([]) == whole.slice(0, 0)
    with pytest.raises(unionscan.InvalidArgumentError, match="from 0"):
        scan().take([-1])
    with pytest.raises(TypeError, match="integer"):
        scan().take(np.array([True, False]))


def test_a_summary_is_that_of_the_rows(whole):
    late, summary = whole.filter(pc.field("dep_delay") > 60), scan(where="dep_delay > 60").summary()
    assert summary["rows"] == len(late)
    for column in summary["columns"]:
        values = late[column["name"]]
        assert (column["min"], column["max"], column["nulls"]) == (pc.min(values), pc.max(values), values.null_count)
    assert [column["overlap"] < 0.1 for column in scan().layout()["columns"]] == [True, False, False]
