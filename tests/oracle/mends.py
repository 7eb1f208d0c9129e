"""Gives a random directory the drift that names cannot mend, and the options that mend it."""

from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any

import cases
import model
import pyarrow as pa
from pyarrow import types

OLD = "was_"


def mend(rng: Random, folder: Path, case: cases.Case) -> tuple[cases.Case, list[str]]:
    """The table as it is under the options."""
    options = [f"--rename={old}={old.replace(OLD, '')}" for old in sorted(use_old_names(rng, folder))]
    fields, rows = list(case.fields), [dict(row) for row in case.rows]
    for position, field in enumerate(case.fields):
        name = field.name.lower()
        if name in ("i", "u") and rng.random() < 0.4:
            fields[position] = field = field.with_type(rng.choice([pa.int8(), pa.uint8(), pa.int32()]))
            options.append(f"--try-cast={name}={field.type}")
            low, high = model.integer_range(field.type)
            for row in rows:
                if row.get(name) is not None:
                    row[name] = int(row[name]) if low <= row[name] <= high else None
        if rng.random() < 0.6 and (default := default_of(rng, field.type)):
            options.append(f"--default={name}={default[0]}")
            for row in rows:
                row.setdefault(name, default[1])
    return cases.Case(fields, rows), options


def default_of(rng: Random, t: pa.DataType) -> tuple[str, Any] | None:
    """Its text, and its value in the model."""
    number = rng.randrange(100)
    if types.is_boolean(t):
        return rng.choice([("true", True), ("false", False)])
    if types.is_integer(t):
        return str(number), number
    if types.is_decimal(t):
        return str(number), Decimal(number)
    if types.is_floating(t):
        return rng.choice([(str(number / 4), number / 4), ("NaN", float("nan"))])
    if types.is_string(t):
        return (word := rng.choice([*cases.WORDS, f"k{number + 500:04}"])), word
    if types.is_timestamp(t) or types.is_date(t):
        return "2024-10-04", 20_000 * model.DAY
    return None


def use_old_names(rng: Random, folder: Path) -> set[str]:
    """Writes the files again with other names for some columns and fields, and returns those."""
    used: set[str] = set()
    for path in sorted(folder.iterdir()):
        before, table, names = path.read_bytes(), cases.read(path), set[str]()
        columns = [disguised(rng, name, table[name].combine_chunks(), "", names) for name in table.column_names]
        table = pa.table(dict(columns))
        cases.WRITERS[path.suffix[1:]].write(rng, table, path)
        if cases.reads_back(table, path):
            used |= names
        else:
            path.write_bytes(before)
    return used


def disguised(rng: Random, name: str, array: pa.Array, prefix: str, used: set[str]) -> tuple[str, pa.Array]:
    if types.is_struct(array.type):
        below = f"{prefix}{name.lower()}."
        parts = dict(disguised(rng, field.name, array.field(field.name), below, used) for field in array.type)
        array = pa.StructArray.from_arrays(list(parts.values()), list(parts), mask=array.is_null())
    # A rename spells the name anew, and the model has the first file's spelling.
    if name.islower() and rng.random() < 0.4:
        used.add(f"{prefix}{OLD}{name}")
        return OLD + name, array
    return name, array
