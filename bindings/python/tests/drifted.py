"""A drifted directory of awkward values, the same rows in memory, and random conditions on them."""

import functools
import operator
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import inf, nan

import pyarrow as pa
from pyarrow import orc, parquet

FILES, ROWS_PER_FILE = 6, 40
MOMENTS = [datetime(1969, 12, 31, 23, 59, 59, 999_000), datetime(2024, 2, 29), datetime(2024, 12, 31, 23, 30, 5)]
INTEGERS = [0, 1, -1, 5, 7, 100]
FLOATS = [0.0, -0.0, 0.5, 0.1, -2.5, 5.0, inf, -inf, nan, -nan]
TEXTS = ["", "a", "ab", "Ab", "a%", "a_b", "a\\b", "b\nc", "İ", "ß", "ΟΣ", "K", "long enough to leave its view"]

# Each column's unified type, and the values that it draws from.
COLUMNS = {
    "small": (pa.int16(), [*INTEGERS, 32_767, -32_768, 200]),
    "big": (pa.int64(), [*INTEGERS, 2**63 - 1, -(2**63), 2**53 + 1, 2**31]),
    "added": (pa.int64(), INTEGERS),
    "single": (pa.float32(), FLOATS),
    "wide": (pa.float64(), [*FLOATS, 1e300]),
    "price": (pa.decimal128(9, 2), [Decimal(text) for text in ("0", "-1.5", "0.01", "5", "1.49")]),
    "word": (pa.string(), TEXTS),
    "other": (pa.string(), TEXTS),
    "flag": (pa.bool_(), [True, False]),
    "born": (pa.date32(), [date(1, 1, 1), date(9999, 12, 31), *(moment.date() for moment in MOMENTS)]),
    "wall": (pa.timestamp("us"), MOMENTS),
    "zoned": (pa.timestamp("ms", "Europe/Oslo"), [moment.replace(tzinfo=UTC) for moment in MOMENTS]),
    "clock": (pa.time64("us"), [time(0), time(12, 0, 0, 1), time(23, 59, 59)]),
    "took": (pa.duration("us"), [timedelta(0), timedelta(microseconds=-1), timedelta(hours=30)]),
    "who": (pa.struct({"age": pa.int64(), "name": pa.string()}), [{"age": 5, "name": "a"}, {"age": 7}, {"name": "Ab"}]),
    "tags": (pa.list_(pa.string()), [[], ["a"], ["b", None, "ab"]]),
}
SCHEMA = pa.schema({"id": pa.int64(), **{name: kind for name, (kind, _) in COLUMNS.items()}, "part": pa.string()})
# Keys that spell the same number, which an engine tells apart.
KEYS = ["01", "1", "1.0", "2", "2", "7"]


def write(folder, seed):
    """Returns the rows. The first files are narrower and lack a column, and ORC lacks some types."""
    draw, tables = random.Random(seed), []
    for number, key in enumerate(KEYS):
        columns = {"id": pa.array(range(number * ROWS_PER_FILE, (number + 1) * ROWS_PER_FILE))}
        for name, (kind, values) in COLUMNS.items():
            if number < 2 and name in ("big", "wide"):
                kind, values = (pa.int32(), INTEGERS) if name == "big" else (pa.float32(), FLOATS)
            # Few values in a file let its statistics rule something out.
            own = draw.sample([*values, None], min(4, len(values)))
            columns[name] = pa.array([draw.choice(own) for _ in range(ROWS_PER_FILE)], kind)
        is_orc = number % 3 == 1
        lacking = [*(["added"] if number < 3 else []), *(["wall", "zoned", "clock", "took"] if is_orc else [])]
        table = pa.table(columns).drop_columns(lacking)
        path = folder / f"part={key}" / f"{number}.{'orc' if is_orc else 'parquet'}"
        path.parent.mkdir(exist_ok=True)
        if is_orc:
            orc.write_table(table, path)
        else:
            parquet.write_table(table, path, row_group_size=10)
        stored = dict(zip(table.column_names, table.columns, strict=True)) | {"part": pa.array([key] * len(table))}
        unified = [stored.get(field.name, pa.nulls(len(table))).cast(field.type) for field in SCHEMA]
        tables.append(pa.table(unified, schema=SCHEMA))
    rows = pa.concat_tables(tables).combine_chunks()
    # DataFusion takes a field for what it is, also where its struct is NULL.
    who = rows["who"].chunk(0)
    who = pa.StructArray.from_arrays(who.flatten(), fields=list(who.type), mask=who.is_null())
    return rows.set_column(SCHEMA.get_field_index("who"), "who", who)


COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def condition(draw, leaf, depth=2):
    """A tree of `&`, `|` and `~` over what `leaf` draws."""
    shape = draw.random()
    if depth == 0 or shape < 0.45:
        return leaf(draw)
    if shape < 0.65:
        return ~condition(draw, leaf, depth - 1)
    parts = [condition(draw, leaf, depth - 1) for _ in range(draw.randint(2, 3))]
    return functools.reduce(draw.choice([operator.and_, operator.or_]), parts)


def flat_column(draw):
    """A name, its type and its values."""
    name = draw.choice([name for name in COLUMNS if name not in ("who", "tags")] + ["part"])
    return name, *COLUMNS.get(name, (pa.string(), KEYS))
