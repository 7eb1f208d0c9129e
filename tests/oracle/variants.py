"""Random variants, shredded differently in each file, against a model, and DuckDB's variants against DuckDB.

Usage: scripts/python tests/oracle/variants.py [--directories N] [--seed N]
"""

import argparse
import json
import math
import operator
import random
from decimal import Decimal
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import variant_model as model
from command import MismatchError, check_all, expect_count, in_folder, run
from variant_model import ABSENT, Primitive

NAMES = ["a", "b", "c", "é.x"]
OPERATORS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}


def primitive(rng, kind, near):
    number = near + rng.randrange(-3, 4)
    far = rng.random() < 0.02
    if kind.startswith("int"):
        return Primitive(kind, 2 ** (int(kind[3:]) - 1) - 1 if far else number % 100 if kind == "int8" else number)
    if kind.startswith("float"):
        return Primitive(
            kind, rng.choice([math.nan, math.inf, -0.0, 1e300 * (kind == "float64")]) if far else number / 2
        )
    if kind.startswith("decimal"):
        return Primitive(kind, Decimal(10**22 if far and "30" in kind else number * 50).scaleb(-2))
    texts = {"string": f"k{number:04}" + '"é\n' * 20 * far, "binary": bytes([number % 256]), "boolean": number % 2 == 0}
    others = {"uuid": (number % 256).to_bytes(16), "time[us]": abs(number), "timestamp[ns]": number * 500}
    return Primitive(kind, (texts | others).get(kind, number))


def shape(rng, depth=0):
    """Which type lies at each path."""
    if (depth == 0 and rng.random() < 0.9) or (depth < 3 and rng.random() < 0.25):
        return {name: shape(rng, depth + 1) for name in rng.sample(NAMES, rng.randint(1, 4))}
    return [shape(rng, depth + 1)] if depth < 3 and rng.random() < 0.15 else rng.choice(list(model.SHREDDED))


def drifted(rng, usual, chance):
    if rng.random() < chance:
        return shape(rng, 1)
    if isinstance(usual, dict):
        kept = {name: drifted(rng, own, chance) for name, own in usual.items() if rng.random() >= chance}
        return kept or usual
    return [drifted(rng, usual[0], chance)] if isinstance(usual, list) else usual


def value(rng, usual, near, oddness):
    if rng.random() < oddness:
        return None if rng.random() < 0.4 else value(rng, shape(rng, 1), rng.randrange(300), 0)
    if isinstance(usual, dict):
        return {name: value(rng, own, near, oddness) for name, own in usual.items() if rng.random() >= oddness}
    if isinstance(usual, list):
        return [value(rng, usual[0], near, oddness) for _ in range(rng.randrange(3))]
    return primitive(rng, usual, near)


def write_files(rng, folder, usual):
    values = []
    for number in range(rng.randint(1, 4)):
        own, rows, group = drifted(rng, usual, 0.15), [], rng.choice([7, 40])
        for _ in range(rng.randint(1, 4)):
            oddness, nulls = rng.choice([0, 0, 0.03, 0.3]), rng.choice([0, 0, 0.2])
            for _ in range(group):
                rows.append(ABSENT if rng.random() < nulls else value(rng, own, len(values) + len(rows), oddness))
        shredding = None if rng.random() < 0.15 else drifted(rng, own, 0.15)
        left_whole = rng.sample(range(len(rows)), rng.choice([0, 0, 0, 2]))
        field, array = model.column("v", rows, shredding, left_whole)
        ids = pa.array(range(len(values), len(values) + len(rows)))
        table = pa.table([ids, array], schema=pa.schema([pa.field("id", pa.int64()), field]))
        layout = {"use_dictionary": rng.random() < 0.5, "write_page_index": True, "max_rows_per_page": 10}
        pq.write_table(table, folder / f"{number}.parquet", row_group_size=group, **layout)
        values += rows
    pq.write_table(pa.table({"id": [len(values)]}), folder / "without.parquet")
    return [*values, ABSENT]


def question(rng, usual):
    steps = []
    while not isinstance(usual, str) and rng.random() < 0.97:
        steps.append(rng.choice(list(usual)) if isinstance(usual, dict) else rng.randrange(2))
        usual = usual[steps[-1] if isinstance(usual, dict) else 0]
    steps += [rng.choice(NAMES)] * (rng.random() < 0.05)
    alike = [kind for kind in model.SHREDDED if kind[:3] in ("int", "flo", "dec")]
    if not isinstance(usual, str) or rng.random() < 0.1:
        kinds = list(model.SHREDDED)
    else:
        kinds = [usual] * 5 + (alike if usual in alike else [kind for kind in model.SHREDDED if kind[:5] == usual[:5]])
    path = "".join(f'["{step}"]' if step == "é.x" else f".{step}" if step in NAMES else f"[{step}]" for step in steps)
    return steps, f"${path}" if rng.random() < 0.3 else path.removeprefix("."), rng.choice(kinds)


def scanned(arguments, name):
    column = pa.ipc.open_stream(run(["scan", *arguments, "-f", "arrow"])).read_all()[name].combine_chunks()
    if pa.types.is_temporal(column.type):
        column = column.view(pa.int32() if column.type == pa.date32() else pa.int64())
    return (column.storage if column.type == pa.uuid() else column).to_pylist()


def rank(own):
    """As a filter orders values, with NaN last."""
    return (1, 0) if own != own else (0, own)


def expect(arguments, actual, expected):
    for row, pair in enumerate(zip(actual, expected, strict=False)):
        if rank(pair[0]) != rank(pair[1]):
            raise MismatchError(["scan", *arguments], f"row {row}: {pair[0]!r}, expected {pair[1]!r}")
    if len(actual) != len(expected):
        raise MismatchError(["scan", *arguments], f"{len(actual)} rows, expected {len(expected)}")


def json_column(arguments, name):
    lines = run(["scan", *arguments, "-f", "jsonl"]).splitlines()
    return [json.loads(line, parse_float=Decimal)[name] for line in lines]


def literal(own, kind):
    if kind in ("string", "boolean") or kind[:3] in ("int", "dec"):
        return f"'{own}'"
    if kind == "binary":
        return f"X'{own.hex()}'"
    return f"'{model.as_json(Primitive('float64' if kind == 'float32' else kind, own))}'"


def random_directory(seed, folder):
    rng, table = random.Random(seed), folder / "table"
    table.mkdir()
    usual = shape(rng)
    values = write_files(rng, table, usual)
    if seed % 3 == 0:
        run(["index", table])
    expect([table], json_column([table], "v"), list(map(model.as_json, values)))
    run(["scan", table, "-o", folder / "copy.parquet"])
    expect([folder / "copy.parquet"], json_column([folder / "copy.parquet"], "v"), list(map(model.as_json, values)))
    for _ in range(6):
        steps, path, kind = question(rng, usual)
        call, expected = f"variant_get(v, '{path}', '{kind}')", [model.get(own, steps, kind) for own in values]
        for source in (call, f"variant_get(variant_get(v, '{path}'), '', '{kind}')"):
            arguments = [table, "-s", f"{source} AS x"]
            expect(arguments, scanned(arguments, "x"), expected)
        known = [(row, own) for row, own in enumerate(expected) if own is not None]
        expect_count([table, "-w", f"{call} IS NULL"], len(values) - len(known))
        for symbol in rng.sample(list(OPERATORS), 3) if known else []:
            sought = rng.choice(known)[1]
            arguments = [table, "-w", f"{call} {symbol} {literal(sought, kind)}", "-s", "id"]
            passing = [row for row, own in known if OPERATORS[symbol](rank(own), rank(sought))]
            expect(arguments, scanned(arguments + ["--no-pushdown"] * (rng.random() < 0.1), "id"), passing)
        arguments = [table, "-w", f"{call} IS NOT NULL", "--order-by", call, "-n", "3", "-s", "id"]
        expect(arguments, scanned(arguments, "id"), [row for row, _ in sorted(known, key=lambda own: rank(own[1]))[:3]])


def duckdb_reads_and_writes_the_same(folder):
    rows = """SELECT id, CASE WHEN id % 50 = 3 THEN NULL WHEN id % 50 = 4 THEN {'other': [id]}::VARIANT
        WHEN id = 2500 THEN {'user': {'id': 'unknown'}}::VARIANT
        ELSE {'z': id / 4, 'user': {'name': 'é' || id % 7, 'id': id}, 'tags': ['a', NULL], 'on': id % 2 = 0}::VARIANT
        END AS v FROM range(5000) AS t(id)"""
    shreddings = {"guessed": "", "given": ", SHREDDING {'v': 'STRUCT(\"user\" STRUCT(id BIGINT))'}"}
    shreddings["none"] = ", SHREDDING {'v': 'BOOLEAN'}"

    def by_duckdb(path):
        texts = duckdb.sql(f"SELECT v::JSON FROM '{path}' ORDER BY id").fetchall()
        return [text and json.loads(text, parse_float=Decimal) for (text,) in texts]

    for name, shredding in shreddings.items():
        path = folder / f"{name}.parquet"
        duckdb.sql(f"COPY ({rows}) TO '{path}' (ROW_GROUP_SIZE 2048 {shredding})")
        expect([path], json_column([path], "v"), by_duckdb(path))
        run(["scan", path, "-o", folder / "copy.parquet"])
        expect([path], by_duckdb(folder / "copy.parquet"), by_duckdb(path))
        expect_count([path, "-w", "variant_get(v, 'user.id', 'int64') BETWEEN 2450 AND 2549"], 95)
        expect_count([path, "-w", "variant_get(v, 'user.id', 'string') = 'unknown'"], 1)
        expect_count([path, "-w", "variant_get(v, 'other[0]', 'int32') < 100"], 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directories", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.directories)
    checks = {f"seed {seed}": in_folder("variants", partial(random_directory, seed)) for seed in seeds}
    check_all({"DuckDB": in_folder("variants", duckdb_reads_and_writes_the_same), **checks}, "directories")
