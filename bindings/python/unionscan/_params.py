"""Python values as a filter's parameters."""

import numbers
from collections.abc import Iterable, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa


def tagged(params: Iterable[object]) -> list[tuple[str, object]]:
    """Each value with its kind, in a form that the extension reads without loss."""
    if isinstance(params, str | bytes | Mapping | Set):
        raise TypeError(f"params must be a list with a value for each placeholder, not {type(params).__name__}")
    return [_tag(value) for value in params]


def _tag(value: object) -> tuple[str, object]:
    match value:
        case None:
            return "null", None
        case bool():
            return "boolean", value
        case numbers.Integral():
            return "number", str(int(value))
        case Decimal():
            return ("number", str(value)) if value.is_finite() else ("float", float(value))
        case numbers.Real() if not isinstance(value, numbers.Rational):
            return "float", float(value)
        case str():
            return "text", value
        case UUID():
            return "text", str(value)
        case bytes() | bytearray() | memoryview():
            return "bytes", bytes(value)
        case datetime():
            return "timestamp", value.isoformat()
        case date():
            return "date", value.isoformat()
        case time():
            return "time", value.isoformat()
        case timedelta():
            # pandas adds the nanoseconds.
            microseconds = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
            return "text", f"{microseconds * 1000 + getattr(value, 'nanoseconds', 0)}ns"
        case list() | tuple() | range() | Set():
            return _tag_values(list(value))
        case _ if hasattr(value, "__arrow_c_stream__"):
            return _tag_array(pa.chunked_array(value))
        case _ if hasattr(value, "__arrow_c_array__") or getattr(value, "ndim", None) == 1:
            return _tag_array(pa.array(value))
    raise TypeError(
        f"a parameter cannot be of type {type(value).__name__}. Give a number, string, bytes, date, time, datetime, "
        "timedelta, UUID, bool or None, or for IN a list or an array of those"
    )


def _tag_values(values: list[object]) -> tuple[str, object]:
    kinds = set(map(type, values))
    fit_64_bits = kinds == {int} and min(values) >= -(2**63) and max(values) < 2**63  # type: ignore[type-var, operator]
    # An array takes a fraction of the time and memory, but would round a mix of integers and floats.
    if fit_64_bits or kinds == {str}:
        return _tag_array(pa.array(values))
    return "list", [_tag(value) for value in values]


def _tag_array(values: pa.Array | pa.ChunkedArray) -> tuple[str, object]:
    """As bytes, so that the scan can be pickled, and does not see later changes to the array."""
    table, sink = pa.table({"value": values}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=1 << 16)
    return "arrow", sink.getvalue().to_pybytes()
