"""Building a filter from an engine's, so that it never drops a row that the engine would keep.

Where the two may differ on a row, such as one whose sum overflows, that is a *doubt*. The row is kept, and the engine
tests it again.
"""

import math
import string
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import pyarrow as pa

from unionscan import _native
from unionscan._params import tagged

MAX_DEPTH = 48
"""Of the expressions that are translated. It is within the default limit on a filter's nesting."""

_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


class UntranslatableError(Exception):
    pass


class Sql(NamedTuple):
    text: str
    params: Sequence[object] = ()


class Value(NamedTuple):
    sql: Sql
    type: pa.DataType
    """As the engine has it, but `string` or `binary` for any layout of those."""
    doubts: Sequence[Sql] = ()
    """The conditions under which the engine may have another value."""
    constant: pa.Scalar | None = None
    path: Sequence[str] = ()
    """The names that lead to it, if it is a column or a struct's field."""


class Condition(NamedTuple):
    passing: Sql | None
    """At least the rows where it is TRUE. None is all rows."""
    failing: Sql | None
    """At least those where it is FALSE. Negating `passing` would lose the rows in doubt."""
    is_exact: bool


UNKNOWN = Condition(None, None, False)


def require(holds: object) -> None:
    if not holds:
        raise UntranslatableError


class Translator(ABC):
    """Reads one engine's trees."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema

    def condition(self, tree: Any, depth: int = 0) -> Condition:
        try:
            require(depth <= MAX_DEPTH)
            return self.known_condition(tree, depth + 1)
        except UntranslatableError:
            return UNKNOWN

    @abstractmethod
    def known_condition(self, tree: Any, depth: int) -> Condition:
        """It raises `UntranslatableError` for any other."""


def plain_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if kind in (pa.large_string(), pa.string_view()):
        return pa.string()
    return pa.binary() if kind in (pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind) else kind


def column(schema: pa.Schema, path: Sequence[str]) -> Value:
    # A name with dots would first be taken for the column that has just that name.
    require(all(path) and (len(path) == 1 or not any("." in name for name in path)))
    siblings, kind = schema, None
    for depth, name in enumerate(path):
        require(siblings is not None and siblings.get_field_index(name) >= 0)
        start = f"{name}.".casefold()
        require(depth == len(path) - 1 or not any(field.name.casefold().startswith(start) for field in siblings))
        field = siblings.field(name)
        kind = field.type
        # The fields of a variant are those of its whole value here, and as its files store them there.
        is_variant = (field.metadata or {}).get(b"ARROW:extension:name") == b"arrow.parquet.variant"
        siblings = kind if pa.types.is_struct(kind) and not is_variant else None
    return Value(Sql(".".join('"' + name.replace('"', '""') + '"' for name in path)), plain_type(kind), path=path)


def literal(scalar: pa.Scalar) -> Value:
    require(scalar.is_valid)
    kind = plain_type(scalar.type)
    try:
        return Value(Sql("?", [_parameter(scalar, kind)]), kind, constant=scalar)
    except (OverflowError, ValueError):
        raise UntranslatableError from None


def _parameter(scalar: pa.Scalar, kind: pa.DataType) -> object:
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        # Ticks with a zone count from UTC's epoch, which is how a literal without an offset is read.
        seconds, fraction = divmod(scalar.value, 10 ** _DIGITS[kind.unit])
        moment = f"{(datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat()}.{fraction:0{_DIGITS[kind.unit]}}"
        require(pa.types.is_timestamp(kind) or 0 <= seconds < 86_400)
        return moment if pa.types.is_timestamp(kind) else moment.partition("T")[2]
    if pa.types.is_duration(kind):
        return f"{scalar.value}{kind.unit}"
    if kind == pa.string():
        # unionscan may compare a partition key with text by the values that they spell, but never with bytes.
        return scalar.as_py().encode()
    require(is_comparable(kind) and not (pa.types.is_floating(kind) and math.isnan(scalar.as_py())))
    return scalar.as_py()


def is_comparable(kind: pa.DataType) -> bool:
    plain = (pa.bool_(), pa.string(), pa.binary(), pa.date32(), pa.float32(), pa.float64())
    families = (pa.types.is_integer, pa.types.is_decimal, pa.types.is_timestamp, pa.types.is_time, pa.types.is_duration)
    return kind in plain or any(is_in_family(kind) for is_in_family in families)


def are_alike(ours: pa.DataType, theirs: pa.DataType, *families: Callable[[pa.DataType], bool]) -> bool:
    """Whether they are one type, or in one of the families. An engine would convert any other pair by its own rules."""
    return bool(ours == theirs) or any(is_in_family(ours) and is_in_family(theirs) for is_in_family in families)


def compose(template: str, *parts: Value) -> Sql:
    """`template` has `{0}`, `{1}` and so on for the parts."""
    order = [int(field) for _, field, _, _ in string.Formatter().parse(template) if field is not None]
    text = template.format(*(part.sql.text for part in parts))
    return Sql(text, [param for position in order for param in parts[position].sql.params])


def compute(template: str, kind: pa.DataType, *parts: Value, doubts: Iterable[Sql] = ()) -> Value:
    return Value(compose(f"({template})", *parts), kind, [*(doubt for part in parts for doubt in part.doubts), *doubts])


def truth_of(template: str, *parts: Value, doubts: Iterable[Sql] = ()) -> Condition:
    holds = compute(template, pa.bool_(), *parts, doubts=doubts)
    fails = Sql(f"NOT {holds.sql.text}", holds.sql.params)
    return Condition(_any([holds.sql, *holds.doubts]), _any([fails, *holds.doubts]), not holds.doubts)


def negated(condition: Condition) -> Condition:
    return Condition(condition.failing, condition.passing, condition.is_exact)


def all_of(parts: Sequence[Condition]) -> Condition:
    passing, failing = [part.passing for part in parts], [part.failing for part in parts]
    return Condition(_all(passing), _any(failing), all(part.is_exact for part in parts))


def any_of(parts: Sequence[Condition]) -> Condition:
    return negated(all_of([negated(part) for part in parts]))


def only_where(guard: Condition, condition: Condition) -> Condition:
    """NULL wherever `guard` does not hold."""
    passing, failing = all_of([guard, condition]), all_of([guard, negated(condition)])
    return Condition(passing.passing, failing.passing, passing.is_exact)


def _all(parts: Sequence[Sql | None]) -> Sql | None:
    return _joined("AND", [part for part in parts if part is not None])


def _any(parts: Sequence[Sql | None]) -> Sql | None:
    known = [part for part in parts if part is not None]
    return _joined("OR", known) if len(known) == len(parts) else None


def _joined(connective: str, parts: Sequence[Sql]) -> Sql | None:
    if len(parts) <= 1:
        return next(iter(parts), None)
    text = f" {connective} ".join(part.text for part in parts)
    return Sql(f"({text})", [param for part in parts for param in part.params])


def filtered(
    scan: _native.Scan, conjuncts: Iterable[Condition], schema: pa.Schema, named: set[str]
) -> tuple[_native.Scan, bool]:
    """`scan` with those of the conjuncts that it accepts, and whether it then passes just the engine's rows.

    `named` has the columns that they name. Each conjunct is checked against those alone, as `schema` may be wide.
    """
    serialized = pa.schema(field for field in schema if field.name in named).serialize().to_pybytes()
    is_exact = True
    for passing, _, is_own_exact in conjuncts:
        if passing is not None and scan.accepts(passing.text, params := tagged(passing.params), serialized):
            scan = scan.narrow(passing.text, params, None, None)
            is_exact &= is_own_exact
        else:
            is_exact = False
    return scan, is_exact
