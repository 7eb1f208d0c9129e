"""The operations that engines have in common with unionscan, each with the doubts that it raises."""

import math

import pyarrow as pa

from unionscan._conditions import Condition, Sql, Value, compose, compute, is_comparable, negated, require, truth_of


def text(value: str) -> Value:
    return Value(Sql("?", [value]), pa.string())


def as_text(value: Value) -> Value:
    """A partition's string would otherwise stand for the value that it spells."""
    return compute("{0} || ''", value.type, value) if value.path and value.type == pa.string() else value


def compare(left: Value, operator: str, right: Value) -> Condition:
    """By exact values, with NaN above every number."""
    require(is_comparable(left.type) and is_comparable(right.type))
    if left.constant is None and right.constant is None:
        left, right = as_text(left), as_text(right)
    return truth_of(f"{{0}} {operator} {{1}}", left, right)


def is_in(value: Value, items: pa.Array) -> Condition:
    """NULL where the value is. The items have its type, and no NULL."""
    require(is_comparable(value.type) and len(items) > 0)
    listed = items.cast(pa.large_binary()) if value.type == pa.string() else items
    return truth_of("{0} IN {1}", value, Value(Sql("?", [listed]), value.type))


def is_null(value: Value) -> Condition:
    # In Arrow, a union is also NULL where its variant is.
    require(not pa.types.is_union(value.type))
    return truth_of("{0} IS NULL", value)


def is_valid(value: Value) -> Condition:
    return negated(is_null(value))


def is_true(value: Value) -> Condition:
    """A boolean that stands as a condition by itself."""
    require(value.type == pa.bool_())
    return truth_of("{0}", value)


def has_text(value: Value, shape: str, part: str) -> Condition:
    """`shape` is a pattern for `LIKE`, with `{}` for the part."""
    require(value.type == pa.string())
    escaped = part.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    return truth_of("{0} LIKE {1} ESCAPE '!'", value, text(shape.format(escaped)))


def length(value: Value, kind: pa.DataType) -> Value:
    require(value.type == pa.string())
    return compute("length({0})", kind, value)


def recased(function: str, value: Value) -> Value:
    """Engines differ on some letters, such as the Turkish i."""
    require(value.type == pa.string())
    beyond_ascii = compose("regexp_matches({0}, {1})", value, text(r"[^\x00-\x7F]"))
    return compute(f"{function}({{0}})", value.type, value, doubts=[beyond_ascii])


def of_moment(template: str, kind: pa.DataType, value: Value) -> Value:
    """Only without a zone or in UTC, as the engine may know other rules of zones. Its calendar ends before ours."""
    require(value.type == pa.date32() or (pa.types.is_timestamp(value.type) and value.type.tz in (None, "UTC")))
    is_far = compose("{0} NOT BETWEEN DATE '0001-01-01' AND DATE '9999-12-31'", value)
    return compute(template, kind, value, doubts=[is_far])


def arithmetic(left: Value, operator: str, right: Value) -> Value:
    """`+`, `-` or `*`. The engine's integers wrap around at their own width."""
    require(left.type == right.type)
    template = f"{{0}} {operator} {{1}}"
    if left.type == pa.float64():
        return compute(template, left.type, left, right)
    require(pa.types.is_signed_integer(left.type))
    largest = 2 ** (left.type.bit_width - 1) - 1
    constants = [abs(side.constant.as_py()) for side in (left, right) if side.constant is not None]
    if constants:
        safe = largest // max(constants[0], 1) if operator == "*" else largest - constants[0]
    else:
        safe = math.isqrt(largest) if operator == "*" else largest // 2
    require(len(constants) < 2 and safe >= 0)
    doubts = [_beyond(side, safe) for side in (left, right) if side.constant is None]
    return compute(template, left.type, left, right, doubts=doubts)


def of_sign(template: str, value: Value) -> Value:
    """A negation or an absolute value, which the least integer lacks."""
    if value.type in (pa.float32(), pa.float64()):
        return compute(template, value.type, value)
    require(pa.types.is_signed_integer(value.type))
    return compute(template, value.type, value, doubts=[_beyond(value, 2 ** (value.type.bit_width - 1) - 1)])


def _beyond(value: Value, magnitude: int) -> Sql:
    return compose(f"{{0}} NOT BETWEEN {-magnitude} AND {magnitude}", value)


def cast(value: Value, to: pa.DataType) -> Value:
    if value.type == to:
        return value
    is_integer = pa.types.is_integer(value.type)
    if is_integer and pa.types.is_signed_integer(to) and to.bit_width > value.type.bit_width:
        return value._replace(type=to)
    if to == pa.float64() and (is_integer or value.type == pa.float32()):
        return compute("CAST({0} AS DOUBLE)", to, value)
    require(to == pa.date32())
    return of_moment("CAST({0} AS DATE)", to, value)
