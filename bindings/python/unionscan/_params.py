"""Python values as a filter's parameters."""

import numbers
from collections.abc import Iterable, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID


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
    raise TypeError(
        f"a parameter cannot be of type {type(value).__name__}. Give a number, string, bytes, date, time, datetime, "
        "timedelta, UUID, bool or None, and one placeholder for each value of an IN list"
    )
