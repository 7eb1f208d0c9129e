"""Times top rows, samples and summaries of the events beside each peer's own way to get them, in one run."""

import argparse
import functools
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import build
import datasets
import engines
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from indexed import Run, milliseconds
from queries import Query

SUMMARIZED = ("event_id", "ts", "user_id", "country", "score")
EXTREMES = ", ".join(f"min({name}) AS min_{name}, max({name}) AS max_{name}" for name in SUMMARIZED)
TOP, SAMPLED = 20, 1000


@dataclass(frozen=True)
class Question:
    name: str
    arguments: tuple[str, ...]  # of the command, which takes the path after the first
    sql: str  # with {t} for the table
    by_pyarrow: Callable[[Any], pa.Table]  # from a scanner of `select`
    select: tuple[str, ...] = ()
    dialects: tuple[tuple[str, str], ...] = ()


def top(name: str, column: str) -> Question:
    def by_pyarrow(scanner: Any) -> pa.Table:
        table = scanner.to_table()
        return table.take(pc.select_k_unstable(table, TOP, [(column, "descending")]))

    arguments = ("scan", "--order-by", f"{column} DESC", "--limit", str(TOP))
    return Question(name, arguments, f"SELECT * FROM {{t}} ORDER BY {column} DESC NULLS LAST LIMIT {TOP}", by_pyarrow)


def sample_by_pyarrow(scanner: Any) -> pa.Table:
    return scanner.take(np.sort(np.random.default_rng().choice(scanner.count_rows(), SAMPLED, replace=False)))


def extremes_by_pyarrow(scanner: Any) -> pa.Table:
    return scanner.to_table().group_by([]).aggregate([(name, end) for name in SUMMARIZED for end in ("min", "max")])


QUESTIONS = (
    top("latest", "ts"),
    top("unordered", "user_id"),
    Question(
        "sample",
        ("scan", "--sample", str(SAMPLED)),
        f"SELECT * FROM {{t}} ORDER BY random() LIMIT {SAMPLED}",
        sample_by_pyarrow,
        dialects=(
            ("duckdb", f"SELECT * FROM {{t}} USING SAMPLE {SAMPLED} ROWS"),
            ("clickhouse", f"SELECT * FROM {{t}} ORDER BY rand() LIMIT {SAMPLED}"),
        ),
    ),
    Question(
        "summary",
        ("summary", "--select", ",".join(SUMMARIZED)),
        f"SELECT {EXTREMES} FROM {{t}}",
        extremes_by_pyarrow,
        SUMMARIZED,
    ),
)


def peers(question: Question, query: Query, folder: Path) -> dict[str, Run]:
    def sql(engine: str, table: str) -> str:
        return dict(question.dialects).get(engine, question.sql).replace("{t}", table)

    session = engines.clickhouse_session()
    runs: dict[str, Run] = {
        "clickhouse": lambda: session.query(sql("clickhouse", engines.clickhouse_source(query, folder)), "Arrow"),
        "pyarrow": lambda: question.by_pyarrow(engines.pyarrow_scanner(query, folder)),
    }
    if query.format == "orc":
        return runs
    import duckdb
    import polars as pl

    connection, (context, register) = duckdb.connect(), engines.datafusion_table(query, folder, row_filter=True)
    frame = engines.polars_table(query, folder)

    def by_datafusion() -> object:
        context.deregister_table("t")
        register()
        return context.sql(sql("datafusion", "t")).collect()

    def by_polars() -> object:
        if question.name == "sample":
            return frame().collect().sample(SAMPLED)
        return pl.SQLContext(t=frame()).execute(sql("polars", "t")).collect()

    by_duckdb = sql("duckdb", f"read_parquet('{folder}/*', union_by_name = true)")
    return runs | {
        "duckdb": lambda: connection.sql(by_duckdb).to_arrow_table(),
        "polars": by_polars,
        "datafusion": by_datafusion,
    }


def check_answer(question: Question, query: Query, folder: Path, command: list[str]) -> None:
    expected = question.by_pyarrow(engines.pyarrow_scanner(query, folder))
    if question.name == "summary":
        columns = json.loads(subprocess.check_output([*command, "--format", "json"]))["columns"]
        ends = [pa.scalar(column[end]) for column in columns for end in ("min", "max")]
        is_right = all(end.cast(own.type) == own[0] for end, own in zip(ends, expected.columns, strict=True))
    else:
        actual = pa.ipc.open_stream(subprocess.check_output([*command, "--format", "arrow"])).read_all()
        key = question.arguments[2].split()[0]
        is_right = len(actual) == len(expected) and (question.name == "sample" or actual[key] == expected[key])
    if not is_right:
        sys.exit(f"{query.name}: the answer differs from pyarrow's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the questions whose name contains one of these, e.g. orc/")
    parser.add_argument("--data", type=Path, default=datasets.ROOT)
    parser.add_argument("--runs", type=int, default=5, help="counted runs, after one warm-up")
    args = parser.parse_args()
    for format, question in ((format, question) for format in ("parquet", "orc") for question in QUESTIONS):
        query = Query(f"{format}/{question.name}", f"events_{format}", None, None, question.select)
        if args.only and not any(part in query.name for part in args.only):
            continue
        folder = datasets.ensure(args.data, query.dataset)
        command = [build.command(), question.arguments[0], str(folder), *question.arguments[1:]]
        check_answer(question, query, folder, command)
        others = peers(question, query, folder)
        times = milliseconds(others | {"unionscan": functools.partial(subprocess.check_output, command)}, args.runs)
        ratio = min(times[name] for name in others) / times["unionscan"]
        print(f"{query.name:20}", *(f"{name} {ms:6.1f} " for name, ms in times.items()), f"{ratio:.2f}x", flush=True)


if __name__ == "__main__":
    main()
