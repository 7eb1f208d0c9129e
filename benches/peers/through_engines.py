"""Times DuckDB, Polars and DataFusion through unionscan, beside their own Parquet readers and pyarrow's for ORC.

Each query is a filter of the yardstick with a `GROUP BY` on top. Opening the table is timed too, and the
groups must agree.
"""

import argparse
import functools
import statistics
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import build
import datasets
import engines
import pyarrow.dataset as ds
from queries import QUERIES, Query
from speed import measure

# By dataset, the column to group by and the one to sum.
GROUPS = {
    "events": ("country", "amount"),
    "small": ("country", "amount"),
    "lineitem": ("l_returnflag", "l_extendedprice"),
    "wide": ("c0007", "c0990"),
}

Opener = Callable[[Query, Path], Any]


def grouped(query: Query, source: str) -> str:
    key, summed = GROUPS[query.dataset.partition("_")[0]]
    where = f"WHERE {query.where}" if query.where else ""
    return f"SELECT {key}, count(*) AS n, sum({summed}) AS total FROM {source} {where} GROUP BY {key}"


def digest(rows: Iterable[Iterable[Any]]) -> int:
    return hash(frozenset((key, count, float(total or 0)) for key, count, total in rows))


def by_unionscan(_: Query, folder: Path) -> Any:
    return build.python_package().Dataset(folder)


def by_pyarrow(query: Query, folder: Path) -> Any:
    return ds.dataset(folder, format=query.format, schema=engines.unified_schema(folder, query.format))


def duckdb(opener: Opener | None, query: Query, folder: Path) -> engines.Run:
    import duckdb

    connection = duckdb.connect()

    def run() -> int:
        if opener:
            connection.register("t", opener(query, folder))
        source = "t" if opener else f"read_parquet('{folder}/*', union_by_name = true)"
        return digest(connection.sql(grouped(query, source)).fetchall())

    return run


def polars(opener: Opener | None, query: Query, folder: Path) -> engines.Run:
    import polars as pl

    own = engines.polars_table(query, folder)
    lazy: Any = build.python_package().polars.scan if opener is by_unionscan else pl.scan_pyarrow_dataset

    def run() -> int:
        table = lazy(opener(query, folder)) if opener else own()
        return digest(pl.SQLContext(t=table).execute(grouped(query, "t")).collect().rows())

    return run


def datafusion(opener: Opener | None, query: Query, folder: Path, row_filter: bool = False) -> engines.Run:
    context, register = engines.datafusion_table(query, folder, row_filter)

    def run() -> int:
        _ = context.register_table("t", opener(query, folder)) if opener else register()
        return digest(row.values() for row in context.sql(grouped(query, "t")).to_pylist())

    return run


ENGINES: dict[str, Callable[..., engines.Run]] = {"duckdb": duckdb, "polars": polars, "datafusion": datafusion}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the queries whose name contains one of these, e.g. orc/ or point")
    parser.add_argument("--data", type=Path, default=datasets.ROOT)
    parser.add_argument("--runs", type=int, default=5, help="counted runs, after one warm-up")
    parser.add_argument("--engines", default=",".join(ENGINES), help="default: %(default)s")
    args = parser.parse_args()
    ratios: dict[tuple[str, str], dict[str, float]] = {}  # by format and engine, then by query
    for query in QUERIES:
        if query.group not in ("parquet", "orc") or (args.only and not any(part in query.name for part in args.only)):
            continue
        folder, line = datasets.ensure(args.data, query.dataset), f"{query.name:24}"
        for name in args.engines.split(","):
            theirs: list[engines.Way] = [
                functools.partial(ENGINES[name], by_pyarrow if query.format == "orc" else None)
            ]
            if name == "datafusion" and query.format == "parquet":
                theirs.append(functools.partial(datafusion, None, row_filter=True))
            ours: list[engines.Way] = [functools.partial(ENGINES[name], by_unionscan)]
            _, times = measure(query, folder, {"theirs": theirs, "ours": ours}, args.runs)
            ratio = ratios.setdefault((query.format, name), {})[query.name] = times["theirs"] / times["ours"]
            line += f"  {name} {times['theirs']:7.1f} {times['ours']:7.1f} {ratio:6.2f}x"
        print(line, flush=True)
    for (format, name), by_query in ratios.items():
        geomean, worst = statistics.geometric_mean(by_query.values()), min(by_query, key=by_query.__getitem__)
        print(f"{format:8}{name:11} geometric mean {geomean:.2f}x, worst {by_query[worst]:.2f}x ({worst})")


if __name__ == "__main__":
    main()
