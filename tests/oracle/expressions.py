"""Random functions of docs/functions.md as plain Python, each with the type of its result."""

import math
from calendar import monthrange
from collections.abc import Callable
from datetime import date, timedelta
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal
from random import Random
from typing import Any

import model
import pyarrow as pa
from model import DAY, Row, Term
from pyarrow import types

Typed = tuple[Term, pa.DataType]
EXACT = Context(prec=80)
EPOCH = date(1970, 1, 1)


class RefusedError(Exception):
    """A cast or an overflow refuses a value."""


def is_refused(term: Term, row: Row) -> bool:
    try:
        term.on(row)
    except RefusedError:
        return True
    return False


def guarded(rng: Random, term: Term, refused: list[int]) -> Term:
    """`term`, before or after a condition that decides the rows in which it is refused."""
    word, test = rng.choice([("AND", "NOT IN"), ("OR", "IN")])
    parts, ids = [f"({term.sql})", f"row_id {test} ({', '.join(map(str, refused))})"], set(refused)
    return Term(
        f" {word} ".join(rng.sample(parts, 2)), lambda row: word == "OR" if row["row_id"] in ids else term.on(row)
    )


def strictly(sql: str, term: Term, compute: Callable[[Any], Any]) -> Term:
    """`{}` in `sql` stands for `term`."""
    return Term(f"({sql.replace('{}', term.sql)})", lambda row: None if (v := term.on(row)) is None else compute(v))


def within(value: Any, low: int, high: int) -> Any:
    if not low <= value <= high:
        raise RefusedError
    return value


def of_integer(rng: Random, term: Term) -> Typed:
    n = rng.choice([-3, 2, 10, 1000])
    if rng.random() < 0.2:
        return strictly(f"{{}} / {n}", term, lambda v: float(v) / n), pa.float64()
    if rng.random() < 0.1:
        return strictly("{}::VARCHAR", term, str), pa.string()
    choices: dict[str, Callable[[int], int]] = {
        f"{{}} + {n}": lambda v: v + n,
        f"{n} - {{}}": lambda v: n - v,
        f"{{}} * {n}": lambda v: v * n,
        f"{{}} % {n}": lambda v: abs(v) % abs(n) * (1 if v > 0 else -1),
        "abs({})": abs,
        f"least({{}}, {n})": lambda v: min(v, n),
        "CAST({} AS TINYINT)": lambda v: within(v, -128, 127),
    }
    sql, compute = rng.choice(list(choices.items()))
    result = strictly(sql, term, lambda v: within(compute(v), -(2**63), 2**63 - 1))
    if sql.startswith("least"):
        return Term(result.sql, lambda row: n if term.on(row) is None else result.on(row)), pa.int64()
    return result, pa.int64()


def of_decimal(rng: Random, term: Term, t: pa.DataType) -> Typed:
    choices: dict[str, Callable[[Decimal], Decimal]] = {
        "{} + 0.125": lambda v: EXACT.add(v, Decimal("0.125")),
        "{} * -3": lambda v: EXACT.multiply(v, -3),
        "abs({})": EXACT.abs,
        "floor({})": lambda v: v.quantize(1, ROUND_FLOOR, EXACT),
        "round({}, 1)": lambda v: v.quantize(Decimal("0.1"), ROUND_HALF_UP, EXACT),
    }
    sql, compute = rng.choice(list(choices.items()))
    return strictly(sql, term, lambda v: compute(Decimal(v))), t if types.is_decimal(t) else pa.decimal128(38, 0)


def of_float(rng: Random, term: Term, t: pa.DataType) -> Typed:
    def narrowed(value: float) -> float:
        too_large = types.is_float32(t) and abs(value) > 3.4028235677e38
        return math.inf * value if too_large else model.to_float32(value) if types.is_float32(t) else value

    def whole(value: float) -> int:
        return int(within(round(value) if math.isfinite(value) else math.inf, -(2**31), 2**31 - 1))

    if rng.random() < 0.2:
        return strictly("{}::INTEGER", term, whole), pa.int32()
    choices: dict[str, Callable[[float], float | None]] = {
        "{} * -2.5": lambda v: narrowed(v * -2.5),
        "{} - 1": lambda v: narrowed(v - 1),
        "8 / {}": lambda v: narrowed(8 / v) if v else None,
        "abs({})": abs,
        "floor({})": lambda v: float(math.floor(v)) if math.isfinite(v) else v,
    }
    sql, compute = rng.choice(list(choices.items()))
    return strictly(sql, term, lambda v: compute(float(v))), t


def of_text(rng: Random, term: Term) -> Typed:
    def number(text: str) -> int:
        if not text.removeprefix("-").isdecimal():
            raise RefusedError
        return int(within(int(text), -(2**31), 2**31 - 1))

    n = rng.randint(1, 5)
    choices: dict[str, tuple[Callable[[str], Any], pa.DataType]] = {
        f"left({{}}, {n})": (lambda v: v[:n], pa.string()),
        f"right({{}}, {n})": (lambda v: v[-n:], pa.string()),
        "upper({})": (str.upper, pa.string()),
        "{} || '!'": (lambda v: v + "!", pa.string()),
        "length({})": (len, pa.int64()),
        "starts_with({}, 'k05')": (lambda v: v.startswith("k05"), pa.bool_()),
        "regexp_matches({}, '^k0[45]')": (lambda v: v.startswith(("k04", "k05")), pa.bool_()),
        "CAST(substr({}, 2) AS INTEGER)": (lambda v: number(v[1:]), pa.int32()),
    }
    sql, (compute, result) = rng.choice(list(choices.items()))
    return strictly(sql, term, compute), result


def of_instant(rng: Random, term: Term, t: pa.DataType) -> Typed:
    def day(nanos: int) -> date:
        return EPOCH + timedelta(nanos // DAY)

    def month_later(nanos: int) -> int:
        year, month = divmod(day(nanos).year * 12 + day(nanos).month, 12)
        later = date(year, month + 1, min(day(nanos).day, monthrange(year, month + 1)[1]))
        return (later - EPOCH).days * DAY + nanos % DAY

    timestamp = t if types.is_timestamp(t) else pa.timestamp("us")
    choices: dict[str, tuple[Callable[[int], int], pa.DataType]] = {
        "year({})": (lambda v: day(v).year, pa.int64()),
        "month({})": (lambda v: day(v).month, pa.int64()),
        "EXTRACT(day FROM {})": (lambda v: day(v).day, pa.int64()),
        "hour({})": (lambda v: v % DAY * 24 // DAY, pa.int64()),
        "{}::DATE": (lambda v: v - v % DAY, pa.date32()),
        "date_trunc('week', {})": (lambda v: v - v % DAY - day(v).weekday() * DAY, timestamp),
        "{} - INTERVAL 36 HOUR": (lambda v: v - DAY * 3 // 2, timestamp),
        "{} + INTERVAL 1 MONTH": (month_later, timestamp),
    }
    sql, (compute, result) = rng.choice(list(choices.items()))
    return strictly(sql, term, compute), result


def of_list(rng: Random, term: Term, t: pa.DataType) -> Typed:
    n = rng.randint(-300, 400)

    def is_any_above(row: Row) -> bool | None:
        items = term.on(row) or []
        return True if any(item is not None and item > n for item in items) else None if None in items else False

    return rng.choice(
        [
            (strictly("len({})", term, len), pa.int64()),
            (strictly("{}[2]", term, lambda v: v[1] if len(v) > 1 else None), t.value_type),
            (strictly("{}[-1]", term, lambda v: v[-1] if v else None), t.value_type),
            (strictly(f"list_contains({{}}, {n})", term, lambda v: n in v), pa.bool_()),
            (Term(f"({n} < ANY({term.sql}))", is_any_above), pa.bool_()),
        ]
    )


def around(rng: Random, term: Term, t: pa.DataType, columns: list[tuple[str, pa.DataType]]) -> Typed:
    """A function of `term`, whose type is `t`, and perhaps of one of `columns`."""
    alike = [model.column(path) for path, other in columns if other == t and not types.is_nested(t)]
    if alike and not types.is_null(t) and rng.random() < 0.2:
        other = rng.choice(alike)
        sql = f"coalesce({term.sql}, {other.sql})"
        return Term(sql, lambda row: other.on(row) if term.on(row) is None else term.on(row)), t
    if types.is_decimal(t) or types.is_uint64(t):
        return of_decimal(rng, term, t)
    if types.is_integer(t):
        return of_integer(rng, term)
    if types.is_floating(t):
        return of_float(rng, term, t)
    if types.is_string(t):
        return of_text(rng, term)
    if types.is_temporal(t):
        return of_instant(rng, term, t)
    return of_list(rng, term, t) if types.is_list(t) else (term, t)
