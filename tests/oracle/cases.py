"""Seeded directories of drifted files, and filters aimed at the edges of what they hold."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal
from pathlib import Path
from random import Random
from typing import Any

import expressions
import model
import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
from model import DAY, NANOS, Row, Term
from pyarrow import types

SIGNED = [pa.int8(), pa.int16(), pa.int32(), pa.int64()]
FLOATS = [pa.float32(), pa.float64()]

# Each column's name, and the types that it may have in a file.
COLUMNS: dict[str, list[pa.DataType]] = {
    "i": SIGNED,
    "u": [pa.uint8(), pa.uint32(), pa.uint64(), pa.int16(), pa.int64()],
    "f": FLOATS,
    "mix": [pa.int32(), pa.int64(), *FLOATS],
    "d": [pa.decimal128(5, 2), pa.decimal128(9, 0), pa.decimal128(18, 4), pa.decimal128(30, 6), pa.int32()],
    "s": [pa.string(), pa.large_string(), pa.dictionary(pa.int32(), pa.string()), pa.null()],
    "t": [pa.date32(), pa.timestamp("ms"), pa.timestamp("us"), pa.timestamp("ns")],
    "b": [pa.bool_()],
    "st": [
        pa.struct({"a": pa.int32()}),
        pa.struct({"z": pa.string(), "a": pa.int64()}),
        pa.struct({"z": pa.string(), "y": pa.struct({"x": pa.float64()})}),
    ],
    "l": [pa.list_(pa.int16()), pa.large_list(pa.int64())],
}
WORDS = [
    "",
    " ",
    "a",
    "A",
    "ab",
    "abc",
    "b",
    "it's",
    "z",
    "é",
    "日本",
    "😀",
    "\uffff",
    "a" * 70,
    "a" * 70 + "é",
    "m" * 1100 + "x",
    "m" * 1100 + "y",
]
EXACT = Context(prec=80)


def value(rng: Random, t: pa.DataType, position: int, edge_rate: float, float_safe: bool) -> Any:
    """Usually near `position`, so that bounds prune; sometimes at an edge of the type."""
    edge = rng.random() < edge_rate
    if types.is_null(t):
        return None
    if types.is_boolean(t):
        return position % 40 < 20
    if types.is_integer(t):
        low, high = model.integer_range(t)
        if float_safe:
            low, high = max(low, -(2**53)), min(high, 2**53)
        return rng.choice([low, low + 1, high - 1, high, high // 2 + 1]) if edge else min(max(position, low), high)
    if types.is_floating(t):
        number = (
            rng.choice([math.nan, math.nan, math.inf, -math.inf, 0.0, -0.0, 1e-40, 3e38]) if edge else position / 10
        )
        return model.to_float32(number) if types.is_float32(t) else number
    if types.is_decimal(t):
        unscaled = rng.choice([1, -1]) * (10**t.precision - 1) if edge else position * 10**t.scale // 8
        return Decimal(unscaled).scaleb(-t.scale, EXACT)
    if types.is_timestamp(t) or types.is_date(t):
        step = DAY if types.is_date(t) else NANOS[t.unit]
        moment = rng.choice([-25_000, -400, 90_000]) * DAY if edge else 20_000 * DAY + position * DAY // 4
        return (moment + rng.choice([0, 0, 1, 999_999, 1_000_000, 999_999_999])) // step * step
    if types.is_struct(t):
        return {f.name: None if rng.random() < 0.1 else value(rng, f.type, position, edge_rate, float_safe) for f in t}
    if types.is_list(t) or types.is_large_list(t):
        return [rng.choice([None, position, position + 1]) for _ in range(rng.randrange(4))]
    return rng.choice(WORDS) if edge else f"k{position + 500:04}"


def column_values(rng: Random, t: pa.DataType, rows: int, float_safe: bool) -> list[Any]:
    """Runs of rising, constant, scattered or NULL values."""
    values: list[Any] = []
    position = rng.randint(-150, 150)
    while len(values) < rows:
        shape, null_rate, edge_rate = rng.randrange(3), rng.choice([0, 0, 0.1, 1]), rng.choice([0, 0, 0, 0.05, 1])
        for _ in range(rng.choice([1, 7, 40, 150, 600])):
            position = (position + 1, position, rng.randint(-300, 300))[shape] if position < 400 else -300
            values.append(None if rng.random() < null_rate else value(rng, t, position, edge_rate, float_safe))
    return values[:rows]


def to_arrow(values: list[Any], t: pa.DataType) -> pa.Array:
    if types.is_timestamp(t) or types.is_date(t):
        step = DAY if types.is_date(t) else NANOS[t.unit]
        values = [None if v is None else v // step for v in values]
    return pa.array(values, t)


def write_parquet(rng: Random, table: pa.Table, path: Path) -> None:
    flat = [f for f in table.schema if not types.is_nested(f.type) and not types.is_null(f.type)]
    options: dict[str, Any] = {
        "use_dictionary": rng.random() < 0.6,
        "dictionary_pagesize_limit": rng.choice([200, 1 << 20]),
    }
    if not options["use_dictionary"]:
        choices = [
            (types.is_integer, ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"]),
            (types.is_floating, ["PLAIN", "BYTE_STREAM_SPLIT"]),
            (types.is_string, ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"]),
        ]
        options["column_encoding"] = {
            f.name: rng.choice(names) for f in flat for test, names in choices if test(f.type)
        }
    if rng.random() < 0.5:
        options["bloom_filter_options"] = {f.name: {"ndv": 500} for f in flat if not types.is_boolean(f.type)}
    pq.write_table(
        table,
        path,
        row_group_size=rng.choice([50, 300, 5000]),
        data_page_size=rng.choice([1, 500, 1 << 20]),
        write_batch_size=rng.choice([13, 100, 1024]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        compression=rng.choice(["none", "snappy", "zstd", "gzip", "lz4", "brotli"]),
        write_statistics=rng.random() < 0.9,
        write_page_index=rng.random() < 0.7,
        store_decimal_as_integer=rng.random() < 0.5,
        **options,
    )


def write_orc(rng: Random, table: pa.Table, path: Path) -> None:
    orc.write_table(
        table,
        path,
        file_version=rng.choice(["0.11", "0.12", "0.12"]),
        batch_size=rng.choice([64, 1024]),
        stripe_size=rng.choice([1, 64 << 20]),
        row_index_stride=rng.choice([16, 100, 10_000]),
        compression=rng.choice(["uncompressed", "snappy", "zlib", "lz4", "zstd"]),
        dictionary_key_size_threshold=rng.choice([0.0, 1.0]),
        bloom_filter_columns=list(range(1, table.num_columns + 1)) if rng.random() < 0.5 else None,
    )


def orc_type(t: pa.DataType) -> pa.DataType | None:
    if types.is_unsigned_integer(t) or types.is_null(t):
        return None
    return pa.timestamp("ns") if types.is_timestamp(t) else model.plain(t)


@dataclass(frozen=True)
class Writer:
    suffix: str
    write: Callable[[Random, pa.Table, Path], None]
    stored_type: Callable[[pa.DataType], pa.DataType | None] = lambda t: t  # None: it cannot store this type


WRITERS = {"parquet": Writer(".parquet", write_parquet), "orc": Writer(".orc", write_orc, orc_type)}


@dataclass(frozen=True)
class Case:
    fields: list[pa.Field]
    rows: list[Row]


def read(path: Path) -> pa.Table:
    return orc.read_table(path) if path.suffix == ".orc" else pq.read_table(path)


def reads_back(table: pa.Table, path: Path) -> bool:
    """Writers have faults too, and a file counts only if it holds what it was given."""
    try:
        return model.same(model.rows_of(read(path)), model.rows_of(table))
    except (pa.ArrowInvalid, OSError):
        return False


def random_table(rng: Random, writer: Writer, names: list[str], first_row: int) -> pa.Table:
    count = rng.choice([0, 1, 120, 700, 1500]) if first_row else 700
    columns = {"row_id": pa.array(range(first_row, first_row + count), pa.int64())}
    for name in rng.sample(names, len(names)):
        storable = [stored for t in COLUMNS[name] if (stored := writer.stored_type(t)) is not None]
        if storable and rng.random() < 0.75:
            t = rng.choice(storable)
            columns[name.upper() if rng.random() < 0.1 else name] = to_arrow(
                column_values(rng, t, count, name == "mix"), t
            )
    return pa.table(columns)


def write_case(rng: Random, folder: Path, writers: list[Writer], names: list[str]) -> Case:
    """Writes a few files whose columns differ in presence, type, order and letter case."""
    schemas, rows, wanted = [], [], rng.randint(1, 5)
    while len(schemas) < wanted:
        writer = rng.choice(writers)
        table, path = random_table(rng, writer, names, len(rows)), folder / f"part-{len(schemas)}{writer.suffix}"
        writer.write(rng, table, path)
        if reads_back(table, path):
            schemas.append(read(path).schema)
            rows += model.rows_of(table)
        else:
            path.unlink()
    return Case(model.unify_fields(schemas), rows)


def paths(fields: Any, prefix: str = "") -> list[tuple[str, pa.DataType]]:
    found = []
    for field in fields:
        found.append((prefix + field.name, field.type))
        if types.is_struct(field.type):
            found += paths(field.type, f"{prefix}{field.name}.")
    return found


def is_number(t: pa.DataType) -> bool:
    return types.is_integer(t) or types.is_floating(t) or types.is_decimal(t)


def decimal_and_float(a: pa.DataType, b: pa.DataType) -> bool:
    return types.is_decimal(a) and types.is_floating(b)


def near(rng: Random, held: Any, t: pa.DataType) -> Any:
    """A value that the column holds, its neighbour, or one beyond a narrower type's range."""
    if held is None or types.is_boolean(t) or rng.random() < 0.5:
        return held
    if types.is_string(t):
        return rng.choice([held + "!", held[:-1], rng.choice(WORDS)])
    if not is_number(t):
        return held + rng.choice([-1, 1]) * rng.choice([1, 1000, 10**6, DAY])
    if rng.random() < 0.3 or not math.isfinite(held):
        return rng.choice([-1, 1]) * (
            rng.choice([0, 2**7, 2**8, 2**15, 2**31, 2**32, 2**63, 2**64]) + rng.randint(-1, 1)
        )
    if isinstance(held, float):
        return rng.choice([round(held, 1), math.nextafter(held, math.inf), round(held)])
    return EXACT.add(Decimal(held), Decimal(rng.choice(["1", "-1", "0.5", "-0.5", "0.0000001"])))


def leaf(rng: Random, case: Case) -> Term:
    columns = paths(case.fields)
    path, t = rng.choice(columns)
    column = model.column(path)
    is_computed = rng.random() < 0.35
    for _ in range(rng.randint(1, 3) * is_computed):
        column, t = expressions.around(rng, column, t, columns)
    term = condition(rng, case, column, t, is_computed)
    refused = [row["row_id"] for row in case.rows if is_computed and expressions.is_refused(column, row)]
    return expressions.guarded(rng, term, refused) if refused else term


def condition(rng: Random, case: Case, column: Term, t: pa.DataType, is_computed: bool) -> Term:
    if types.is_nested(t) or types.is_null(t):
        return model.is_null(column)
    sample = [row for row in rng.sample(case.rows, 40) if not expressions.is_refused(column, row)]
    held = [v for row in sample if (v := column.on(row)) is not None] or [None]

    def literal() -> Term:
        return model.literal(None if rng.random() < 0.03 else near(rng, rng.choice(held), t), t)

    op, kind = rng.choice(list(model.OPERATORS)), rng.randrange(12)
    if kind == 0:
        return model.is_null(column)
    if kind == 1:
        return model.between(column, literal(), literal())
    if kind in (2, 3):
        return model.is_in(column, [literal() for _ in range(rng.choice([1, 3, 20]))])
    if kind == 4:
        return model.distinct(column, literal())
    if kind == 5:
        return model.compare(literal(), op, column)
    if kind in (6, 7) and types.is_string(t):
        word = rng.choice(held) or ""
        return model.like(
            column,
            rng.choice([word[:3] + "%", word[:1] + "%", "%" + word[-1:], f"%{word[1:3]}%", "_" + word[1:], word]),
        )
    if kind == 6 and is_number(t) and not is_computed:
        exact = [
            p
            for p, other in paths(case.fields)
            if is_number(other) and not any(map(decimal_and_float, (t, other), (other, t)))
        ]
        return model.compare(column, op, model.column(rng.choice(exact)))
    return model.compare(column, op, literal())


def random_filter(rng: Random, case: Case, depth: int) -> Term:
    if depth == 0:
        term = leaf(rng, case)
    else:
        term = model.junction(
            rng.choice(["AND", "OR"]),
            [random_filter(rng, case, rng.randrange(depth)) for _ in range(rng.randint(2, 3))],
        )
    return model.negate(term) if rng.random() < 0.3 else term
