"""Variants as the specification has them: encoding, shredding into Arrow columns, and what a path gives.

A value is a dict, a list, `None` for the variant's own null, or a `Primitive`.
"""

import datetime
import math
import struct
import uuid
from decimal import Context, Decimal
from typing import NamedTuple

import pyarrow as pa

ABSENT = object()
EXACTLY = Context(prec=100)
EPOCH = datetime.datetime(1970, 1, 1)
MARK = {"ARROW:extension:name": "arrow.parquet.variant", "ARROW:extension:metadata": ""}


class Primitive(NamedTuple):
    type: str
    value: object
    """Dates and times are counts of their units."""


# Each type's number, its layout and its shredded type.
FIXED = {
    "int8": (3, "b", pa.int8()),
    "int16": (4, "h", pa.int16()),
    "int32": (5, "i", pa.int32()),
    "int64": (6, "q", pa.int64()),
    "float64": (7, "d", pa.float64()),
    "date": (11, "i", pa.date32()),
    "timestamp[us, tz=UTC]": (12, "q", pa.timestamp("us", "UTC")),
    "timestamp[us]": (13, "q", pa.timestamp("us")),
    "float32": (14, "f", pa.float32()),
    "time[us]": (17, "q", pa.time64("us")),
    "timestamp[ns]": (19, "q", pa.timestamp("ns")),
}
SHREDDED = {name: own[2] for name, own in FIXED.items()} | {
    "boolean": pa.bool_(),
    "string": pa.string(),
    "binary": pa.binary(),
    "uuid": pa.uuid(),
    "decimal(9,2)": pa.decimal128(9, 2),
    "decimal(30,2)": pa.decimal128(30, 2),
}


def names_in(value):
    if isinstance(value, dict):
        return {*value}.union(*map(names_in, value.values()))
    return set().union(*map(names_in, value)) if isinstance(value, list) else set()


def numbers(values, width):
    return b"".join(value.to_bytes(width, "little") for value in values)


def starts(parts):
    return [sum(map(len, parts[:end])) for end in range(len(parts) + 1)]


def metadata(names):
    texts = [name.encode() for name in names]
    return b"\x41" + numbers([len(texts), *starts(texts)], 2) + b"".join(texts)


def encode(value, names):
    if isinstance(value, dict):
        keys = sorted(value, key=str.encode)
        parts = [encode(value[key], names) for key in keys]
        return bytes([0x06, len(keys), *map(names.index, keys)]) + numbers(starts(parts), 2) + b"".join(parts)
    if isinstance(value, list):
        parts = [encode(item, names) for item in value]
        return b"\x1b" + numbers([len(parts)], 4) + numbers(starts(parts), 3) + b"".join(parts)
    match value:
        case None:
            return b"\0"
        case ("boolean", truth):
            return b"\x04" if truth else b"\x08"
        case ("string", text) if len(text.encode()) < 64:
            return bytes([len(text.encode()) << 2 | 1]) + text.encode()
        case ("string", text):
            return b"\x40" + numbers([len(text.encode())], 4) + text.encode()
        case ("binary", raw):
            return b"\x3c" + numbers([len(raw)], 4) + raw
        case ("uuid", raw):
            return b"\x50" + raw
        case (kind, Decimal() as number):
            header, width = (b"\x20", 4) if kind == "decimal(9,2)" else (b"\x28", 16)
            return header + b"\x02" + int(number.scaleb(2, EXACTLY)).to_bytes(width, "little", signed=True)
    number, layout, _ = FIXED[value.type]
    return bytes([number << 2]) + struct.pack(f"<{layout}", value.value)


def group_fields(shredding):
    """A shredding is None, a type's name, a dict of shreddings or a list of one."""
    if isinstance(shredding, dict):
        typed = pa.struct([pa.field(name, pa.struct(group_fields(own)), False) for name, own in shredding.items()])
    elif isinstance(shredding, list):
        typed = pa.list_(pa.field("element", pa.struct(group_fields(shredding[0])), False))
    else:
        typed = SHREDDED.get(shredding)
    return [pa.field("value", pa.binary()), *([] if typed is None else [pa.field("typed_value", typed)])]


def shred(value, shredding, names):
    if value is ABSENT:
        return {}
    if isinstance(shredding, dict) and isinstance(value, dict):
        rest = {name: own for name, own in value.items() if name not in shredding}
        typed = {name: shred(value.get(name, ABSENT), own, names) for name, own in shredding.items()}
        return {"value": encode(rest, names) if rest else None, "typed_value": typed}
    if isinstance(shredding, list) and isinstance(value, list):
        return {"typed_value": [shred(item, shredding[0], names) for item in value]}
    if isinstance(value, Primitive) and value.type == shredding:
        return {"typed_value": value.value}
    return {"value": encode(value, names)}


def column(name, values, shredding, left_whole=()):
    """A field and its array. `ABSENT` is NULL. The rows in `left_whole` are not shredded, though they should be."""
    rows = []
    for row, value in enumerate(values):
        names = sorted(names_in(value), reverse=True)
        own = shred(value, None if row in left_whole else shredding, names)
        rows.append(None if value is ABSENT else {"metadata": metadata(names), **own})
    kind = pa.struct([pa.field("metadata", pa.binary(), False), *group_fields(shredding)])
    return pa.field(name, kind, metadata=MARK), pa.array(rows, without_uuids(kind)).cast(kind)


def without_uuids(kind):
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(without_uuids(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(without_uuids(kind.value_type)))
    return pa.binary(16) if kind == pa.uuid() else kind


def at(value, steps):
    for step in steps:
        if isinstance(step, str):
            value = value.get(step, ABSENT) if isinstance(value, dict) else ABSENT
        else:
            value = value[step] if isinstance(value, list) and step < len(value) else ABSENT
    return value


def get(value, steps, wanted):
    """By the rules of docs/semantics.md."""
    found = at(value, steps)
    if not isinstance(found, Primitive):
        return None
    kind, own = found
    is_exact = kind.startswith(("int", "decimal"))
    if wanted.startswith("float") and (is_exact or kind.startswith("float")):
        nearest = float(own) if wanted == "float64" else pa.scalar(float(own)).cast(pa.float32()).as_py()
        return None if math.isinf(nearest) and math.isfinite(own) else nearest
    if wanted.startswith("int") and is_exact:
        return (
            int(own) if own == int(own) and -(2 ** (int(wanted[3:]) - 1)) <= own < 2 ** (int(wanted[3:]) - 1) else None
        )
    if wanted.startswith("decimal") and is_exact:
        return Decimal(own) if abs(own) < 10 ** (SHREDDED[wanted].precision - 2) else None
    if wanted.startswith("timestamp") and kind.startswith("timestamp"):
        nanos = own * (1 if "ns" in kind else 1000)
        return nanos // 1000 if "us" in wanted else nanos if abs(nanos) < 2**63 else None
    return own if kind == wanted else None


def as_json(value):
    """What `json.loads` gives of it with `parse_float=Decimal`."""
    if isinstance(value, dict):
        return {name: as_json(own) for name, own in value.items()}
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if not isinstance(value, Primitive):
        return None
    kind, own = value
    if kind.startswith("float"):
        return Decimal(repr(own)) if math.isfinite(own) else {"nan": "NaN", "inf": "Infinity"}[repr(own)]
    if kind == "date":
        return (EPOCH + datetime.timedelta(own)).date().isoformat()
    if kind.startswith("time"):
        seconds, nanos = divmod(own * (1 if "ns" in kind else 1000), 10**9)
        text = (EPOCH + datetime.timedelta(seconds=seconds)).isoformat() + f".{nanos:09}".rstrip("0").rstrip(".")
        return text[11:] if kind == "time[us]" else text + "Z" * ("tz" in kind)
    return own.hex() if kind == "binary" else str(uuid.UUID(bytes=own)) if kind == "uuid" else own
