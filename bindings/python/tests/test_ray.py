"""Reads on a cluster of two nodes."""

import os
import random
import re
import signal
import sys

import pyarrow as pa
import pyarrow.compute as pc
import pytest
import ray
from drifted import COMPARISONS, INTEGERS, TEXTS, condition, flat_column
from pyarrow import parquet
from ray.cluster_utils import Cluster
from ray.data._internal.planner.plan_expression.expression_evaluator import eval_expr
from ray.data.expressions import col

import unionscan

ON_SECOND_NODE = {"resources": {"second": 1}}


@pytest.fixture(scope="module")
def second_node():
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Workers cannot import this module.
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    node = {"num_cpus": 1, "object_store_memory": 200 << 20}
    cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
    try:
        second = cluster.add_node(**node, **ON_SECOND_NODE)
        ray.init(address=cluster.address)
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        # Tasks then hand blocks over while they are still reading.
        context.target_max_block_size = 1 << 20
        yield second.node_id
    finally:
        ray.shutdown()
        cluster.shutdown()


pytestmark = pytest.mark.usefixtures("second_node")


def gather(dataset):
    return pa.concat_tables(dataset.iter_batches(batch_size=None, batch_format="pyarrow"))


def test_rows_equal_a_local_scans(flights, expected):
    query = {"where": "dep_delay > ? OR tailnum LIKE 'N9%'", "params": [60], "with_filename": True}
    found = gather(unionscan.ray.read(flights, ray_options={"override_num_blocks": 7}, **query))
    assert found == unionscan.scan(flights, string_views=False, **query).to_arrow()
    wanted = expected.filter((pc.field("dep_delay") > 60) | pc.starts_with(pc.field("TailNum"), "N9"))
    assert found.drop_columns("filename") == wanted


def test_each_node_reads_the_key_file_and_takes_variants(flights, tmp_path):
    fixtures = flights.parents[1] / "tests/fixtures"
    (tmp_path / "keys.json").write_text('{"footer": "c2l4dGVlbiBieXRlIGtleQ=="}')
    paths = [fixtures / "encrypted/pyarrow_ctr.parquet", fixtures / "variant/spark_shredded.parquet"]
    query = {"where": "id = 4", "select": ["secret", "v", "variant_get(v, 'user.id', 'int8') AS n"]}
    found = gather(unionscan.ray.read(paths, key_file=tmp_path / "keys.json", **query))
    assert found.drop_columns("v").to_pylist() == [{"secret": "s1", "n": None}, {"secret": None, "n": 4}]
    assert found["v"].is_null().to_pylist() == [True, False]


def test_counts_limits_and_empty_results(flights, expected):
    assert unionscan.ray.read(flights).count() == len(expected)
    assert gather(unionscan.ray.read(flights, select="dest", limit=5)) == expected.select(["dest"])[:5]
    nothing = unionscan.ray.read(flights, "dep_delay > 100000", ["dest"])
    assert (nothing.take_all(), nothing.schema().names) == ([], ["dest"])


def test_survives_a_worker_killed_mid_read(flights, expected, tmp_path, second_node):
    killed = tmp_path / "killed"

    def die_once(batch):
        # By September, the one split has handed over most of its blocks and has more to read.
        if pc.any(batch["TailNum"].is_valid()).as_py() and not killed.exists():
            killed.write_text(ray.get_runtime_context().get_node_id())
            os.kill(os.getpid(), signal.SIGKILL)
        return batch

    # A map with the same resources runs inside the task that reads.
    dataset = unionscan.ray.read(flights, ray_options={"override_num_blocks": 1, **ON_SECOND_NODE})
    dataset = dataset.map_batches(die_once, batch_size=None, batch_format="pyarrow", **ON_SECOND_NODE)
    assert gather(dataset) == expected
    assert "ReadUnionscan->MapBatches(die_once)" in dataset.stats()
    assert killed.read_text() == second_node


def test_a_file_changed_after_planning_is_an_error(tmp_path):
    parquet.write_table(pa.table({"x": [1]}), tmp_path / "a.parquet")
    dataset = unionscan.ray.read(tmp_path)
    parquet.write_table(pa.table({"x": [2, 3]}), tmp_path / "a.parquet")
    with pytest.raises(unionscan.ChangedError, match=r"a\.parquet"):
        dataset.take_all()


def test_a_conflict_costs_only_the_reads_that_select_it(tmp_path):
    kinds = {"wide": pa.decimal256(50, 2), "at": pa.timestamp("ms", "+05:30")}
    awkward = {name: pa.array([1], kind) for name, kind in kinds.items()}
    for name, code in [("a", 1), ("b", "x")]:
        parquet.write_table(pa.table({"code": [code], **awkward}), tmp_path / name)
    assert gather(unionscan.ray.read(tmp_path, select=kinds)) == pa.concat_tables([pa.table(awkward)] * 2)
    with pytest.raises(unionscan.TypeConflictError, match="code"):
        unionscan.ray.read(tmp_path).take_all()


def ray_leaf(draw):
    name, _, values = flat_column(draw)
    compare = draw.choice(COMPARISONS)
    forms = [
        lambda: compare(col(name), draw.choice(values)),
        lambda: col(name).is_in(draw.choices(values, k=3)),
        lambda: col(name).is_null(),
        lambda: compare(col("big") * 3, draw.choice(INTEGERS)),
        lambda: compare(col("id") % 7, col("added")),
        lambda: col("word").str.starts_with(draw.choice(TEXTS)),
    ]
    return draw.choice(forms)()


def test_random_filters_and_selections_give_rays_own_rows(lake):
    dataset, rows = lake
    draw, files = random.Random(0), unionscan.ray.read(dataset.files, ray_options={"override_num_blocks": 2})
    for _ in range(12):
        predicate = condition(draw, ray_leaf, depth=1)
        try:
            wanted = rows.filter(eval_expr(predicate, rows)).select(["word", "id"])
        except pa.ArrowException:
            continue
        found = files.filter(expr=predicate).select_columns(["word", "id"]).take_all()
        assert sorted(found, key=lambda row: row["id"]) == wanted.to_pylist(), predicate


def test_a_filter_and_a_selection_are_done_by_the_read(flights, expected):
    dataset = unionscan.ray.read(flights, ray_options={"override_num_blocks": 100})
    dataset = dataset.filter(expr=col("dep_delay") > 1200).select_columns(["dest", "carrier"]).materialize()
    assert gather(dataset) == expected.filter(pc.field("dep_delay") > 1200).select(["dest", "carrier"])
    # Only one row group can have such a delay.
    assert re.search(r"Operator \d ReadUnionscan[^:]*: 1 tasks executed", dataset.stats())
    assert "Filter" not in dataset.stats()
    assert "Project" not in dataset.stats()


def test_rays_filter_sees_the_scans_own_rows(flights, expected):
    first = unionscan.ray.read(flights, select="dep_delay", limit=100).filter(expr=col("dep_delay") > 10)
    assert gather(first) == expected[:100].select(["dep_delay"]).filter(pc.field("dep_delay") > 10)
    computed = unionscan.ray.read(flights, select=["-dep_delay AS dep_delay", "dep_delay + 1", "dest"])
    for predicate in (col("dep_delay") < -1200, col("dep_delay + 1") > 1200):
        assert computed.filter(expr=predicate).select_columns("dep_delay").take_all() == [{"dep_delay": -1301}]


def test_a_filter_on_a_partition_keeps_the_types(tmp_path):
    for day, kind in enumerate([pa.int8(), pa.int64()]):
        (tmp_path / str(day)).mkdir()
        parquet.write_table(pa.table({"x": pa.array([day], kind)}), tmp_path / str(day) / "a.parquet")
    dataset = unionscan.ray.read(tmp_path, path_pattern="{day}").filter(expr=col("day") == 0)
    assert gather(dataset) == pa.table({"x": [0], "day": [0]})
