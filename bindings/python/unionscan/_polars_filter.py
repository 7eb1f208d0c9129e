"""Polars predicates as filters.

Polars shows an expression's tree only as JSON whose shape may change. Whatever is not recognized stays with Polars.
"""

import io
import json
from typing import Any

import polars as pl
import pyarrow as pa

from unionscan import _operations as operations
from unionscan._conditions import (
    MAX_DEPTH,
    UNKNOWN,
    Condition,
    Translator,
    UntranslatableError,
    Value,
    all_of,
    any_of,
    are_alike,
    column,
    compute,
    is_comparable,
    literal,
    negated,
    plain_type,
    require,
    truth_of,
)

_COMPARISONS = {
    "Eq": "=",
    "NotEq": "!=",
    "Lt": "<",
    "LtEq": "<=",
    "Gt": ">",
    "GtEq": ">=",
    "EqValidity": "IS NOT DISTINCT FROM",
    "NotEqValidity": "IS DISTINCT FROM",
}
_BETWEEN = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_CONNECTIVES = {"And": "AND", "LogicalAnd": "AND", "Or": "OR", "LogicalOr": "OR"}
_ARITHMETIC = {"Plus": "+", "Minus": "-", "Multiply": "*"}
_CASTS = {"Int16": pa.int16(), "Int32": pa.int32(), "Int64": pa.int64(), "Float64": pa.float64(), "Date": pa.date32()}
_PARTS = {
    "Year": ("year", pa.int32()),
    "Quarter": ("quarter", pa.int8()),
    "Month": ("month", pa.int8()),
    "Day": ("day", pa.int8()),
    "OrdinalDay": ("dayofyear", pa.int16()),
    "WeekDay": ("isodow", pa.int8()),
    "Hour": ("hour", pa.int8()),
    "Minute": ("minute", pa.int8()),
    "Second": ("second", pa.int8()),
}
_STEPS = {"1y": "year", "1q": "quarter", "1mo": "month", "1w": "week", "1d": "day", "1h": "hour", "1m": "minute"}


def translate(predicate: pl.Expr, schema: pa.Schema) -> list[Condition]:
    """The predicate's conjuncts. `schema` has the types that Polars is given."""
    try:
        tree = json.loads(predicate.meta.serialize(format="json"))
    except (pl.exceptions.PolarsError, RecursionError):
        return [UNKNOWN]
    return [_Translator(schema).condition(conjunct) for conjunct in _chain(tree, "AND")]


def _chain(tree: Any, connective: str) -> list[Any]:
    terms, pending = [], [tree]
    while pending:
        match pending.pop():
            case {"BinaryExpr": {"left": left, "op": str(op), "right": right}} if _CONNECTIVES.get(op) == connective:
                pending += [right, left]
            case term:
                terms.append(term)
    return terms


class _Translator(Translator):
    def known_condition(self, tree: Any, depth: int) -> Condition:
        match tree:
            case {"BinaryExpr": {"op": str(op)}} if op in _CONNECTIVES:
                terms = [self.condition(term, depth) for term in _chain(tree, _CONNECTIVES[op])]
                return all_of(terms) if _CONNECTIVES[op] == "AND" else any_of(terms)
            case {"BinaryExpr": {"left": left, "op": str(op), "right": right}} if op in _COMPARISONS:
                return _compare(self.value(left, depth), _COMPARISONS[op], self.value(right, depth))
            case {"Function": {"function": {"Boolean": "Not"}, "input": [inner]}}:
                return negated(self.condition(inner, depth))
            case {"Function": {"function": {"Boolean": {"IsBetween": {"closed": str(closed)}}}, "input": parts}}:
                require(closed in _BETWEEN)
                value, *ends = (self.value(part, depth) for part in parts)
                return all_of([_compare(value, *side) for side in zip(_BETWEEN[closed], ends, strict=True)])
            case {"Function": {"function": function, "input": [first, *arguments]}}:
                if (condition := _test(function, self.value(first, depth), arguments)) is not None:
                    return condition
        return operations.is_true(self.value(tree, depth))

    def value(self, tree: Any, depth: int) -> Value:
        require(depth <= MAX_DEPTH)
        match tree:
            case {"Column": str(name)}:
                return column(self.schema, [name])
            case {"Literal": _}:
                return literal(_constant(tree))
            case {"Cast": {"expr": inner, "dtype": {"Literal": str(to)}}} if to in _CASTS:
                return operations.cast(self.value(inner, depth + 1), _CASTS[to])
            case {"BinaryExpr": {"left": left, "op": str(op), "right": right}} if op in _ARITHMETIC:
                return operations.arithmetic(self.value(left, depth + 1), _ARITHMETIC[op], self.value(right, depth + 1))
            case {"Function": {"function": "FillNull" | "Coalesce", "input": parts}}:
                return _coalesce([self.value(part, depth + 1) for part in parts])
            case {"Function": {"function": {"StructExpr": {"FieldByName": str(name)}}, "input": [inner]}}:
                struct = self.value(inner, depth + 1)
                require(struct.path)
                return column(self.schema, [*struct.path, name])
            case {"Function": {"function": function, "input": [first, *arguments]}}:
                return _function(function, self.value(first, depth + 1), arguments)
        raise UntranslatableError


def _constant(tree: Any) -> pa.Scalar:
    """A literal that Polars has given a type. The JSON writes NaN and the infinities as null."""
    match tree:
        case {"Literal": {"Scalar": _}}:
            try:
                series = pl.select(pl.Expr.deserialize(io.StringIO(json.dumps(tree)), format="json")).to_series()
            except pl.exceptions.PolarsError:
                raise UntranslatableError from None
            # Arrow has no such integers.
            require(not series.has_nulls() and "Int128" not in str(series.dtype))
            scalar = series.to_arrow()[0]
            return scalar.value if pa.types.is_dictionary(scalar.type) else scalar
    raise UntranslatableError


def _text(tree: Any) -> str:
    constant = _constant(tree)
    require(plain_type(constant.type) == pa.string())
    return str(constant.as_py())


def _compare(left: Value, operator: str, right: Value) -> Condition:
    require(are_alike(left.type, right.type, pa.types.is_decimal, pa.types.is_time))
    return operations.compare(left, operator, right)


def _coalesce(values: list[Value]) -> Value:
    require(is_comparable(values[0].type) and all(value.type == values[0].type for value in values))
    places = ", ".join(f"{{{position}}}" for position in range(len(values)))
    return compute(f"coalesce({places})", values[0].type, *map(operations.as_text, values))


def _item_type(value: Value) -> pa.DataType:
    require(pa.types.is_list(value.type))
    return plain_type(value.type.value_type)


def _test(function: Any, value: Value, arguments: list[Any]) -> Condition | None:
    match function, arguments:
        case {"Boolean": "IsNull"}, []:
            return operations.is_null(value)
        case {"Boolean": "IsNotNull"}, []:
            return operations.is_valid(value)
        case {"Boolean": "IsNan" | "IsNotNan" as name}, [] if pa.types.is_floating(value.type):
            return truth_of("{0} = 'NaN'" if name == "IsNan" else "{0} != 'NaN'", value)
        case {"Boolean": {"IsIn": {"nulls_equal": False}}}, [listed]:
            constant = _constant(listed)
            require(pa.types.is_large_list(constant.type))
            # A null in the list is no match to Polars, where SQL's would make every miss UNKNOWN.
            items, theirs = constant.values.drop_null(), plain_type(constant.values.type)
            require(are_alike(value.type, theirs, pa.types.is_integer, pa.types.is_decimal, pa.types.is_time))
            return operations.is_in(value, items)
        case {"StringExpr": "StartsWith"}, [part]:
            return operations.has_text(value, "{}%", _text(part))
        case {"StringExpr": "EndsWith"}, [part]:
            return operations.has_text(value, "%{}", _text(part))
        case {"StringExpr": {"Contains": {"literal": True}}}, [part]:
            return operations.has_text(value, "%{}%", _text(part))
        # Both use the `regex` crate.
        case {"StringExpr": {"Contains": {"literal": False}}}, [pattern] if value.type == pa.string():
            return truth_of("regexp_matches({0}, {1})", value, operations.text(_text(pattern)))
        case {"ListExpr": {"Contains": _}}, [sought]:
            item = literal(_constant(sought))
            require(item.type == _item_type(value))
            return truth_of("list_contains({0}, {1})", value, item)
    return None


def _function(function: Any, value: Value, arguments: list[Any]) -> Value:
    match function, arguments:
        case "Abs" | "Negate", []:
            return operations.of_sign("abs({0})" if function == "Abs" else "-{0}", value)
        case "Floor" | "Ceil", [] if value.type in (pa.float32(), pa.float64()):
            return compute(f"{function.lower()}({{0}})", value.type, value)
        case {"StringExpr": "Lowercase" | "Uppercase" as name}, []:
            return operations.recased(name.removesuffix("case").lower(), value)
        case {"StringExpr": "LenChars"}, []:
            return operations.length(value, pa.uint32())
        case {"StringExpr": "Head"}, [{"Literal": {"Dyn": {"Int": int(count)}}}] if value.type == pa.string():
            return compute(f"left({{0}}, {count})", value.type, value)
        case {"StringExpr": "Slice"}, [
            {"Literal": {"Dyn": {"Int": int(start)}}},
            {"Literal": {"Dyn": {"Int": int(count)}}},
        ]:
            require(value.type == pa.string() and start >= 0 and count >= 0)
            return compute(f"substr({{0}}, {start + 1}, {count})", value.type, value)
        case {"TemporalExpr": "Date"}, []:
            return operations.cast(value, pa.date32())
        case {"TemporalExpr": str(name)}, [] if name in _PARTS:
            return operations.of_moment(f"{_PARTS[name][0]}({{0}})", _PARTS[name][1], value)
        case {"TemporalExpr": "Truncate"}, [step] if _text(step) in _STEPS and pa.types.is_timestamp(value.type):
            return operations.of_moment(f"date_trunc('{_STEPS[_text(step)]}', {{0}})", value.type, value)
        case {"ListExpr": "Length"}, [] if pa.types.is_list(value.type):
            return compute("len({0})", pa.uint32(), value)
        # TRUE says that a position past the end gives null.
        case {"ListExpr": {"Get": True}}, [{"Literal": {"Dyn": {"Int": int(position)}}}]:
            return compute(f"{{0}}[{position + 1 if position >= 0 else position}]", _item_type(value), value)
    raise UntranslatableError
