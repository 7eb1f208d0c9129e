"""pyarrow's expressions as filters. They keep pyarrow's meaning, which is what DuckDB and Ray count on."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from unionscan import _native
from unionscan import _operations as operations
from unionscan._conditions import (
    MAX_DEPTH,
    Condition,
    Translator,
    UntranslatableError,
    Value,
    all_of,
    any_of,
    are_alike,
    column,
    compose,
    filtered,
    literal,
    negated,
    only_where,
    plain_type,
    require,
    truth_of,
)

COMPARISONS = {"equal": "=", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_SEARCHES = {"starts_with": "{}%", "ends_with": "%{}", "match_substring": "%{}%"}
_ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*"}
_PARTS = {name: name for name in ("year", "quarter", "month", "day", "hour", "minute", "second")} | {
    "day_of_year": "dayofyear"
}
# Two of the ways in which `is_in` can treat NULL.
_MATCH, _SKIP = 0, 1


class Field(NamedTuple):
    path: tuple[str, ...]


class Call(NamedTuple):
    name: str
    arguments: list["Node"]
    options: pa.StructScalar | None


Node: TypeAlias = Field | Call | pa.Scalar


def push_down(
    scan: _native.Scan, schema: pa.Schema, expression: pc.Expression | None
) -> tuple[_native.Scan, pc.Expression | None]:
    """`scan` with what translates of the expression, and the expression if pyarrow must still apply it."""
    tree = None if expression is None else parse(expression)
    if tree is None:
        return scan, expression
    scan, is_exact = push_down_tree(scan, tree, ArrowTranslator(schema))
    return scan, None if is_exact else expression


def push_down_tree(scan: _native.Scan, tree: Node, translator: Translator) -> tuple[_native.Scan, bool]:
    conjuncts = map(translator.condition, chain(tree, "and_kleene"))
    return filtered(scan, conjuncts, translator.schema, set(names_in(tree)))


def columns_in(
    schema: pa.Schema, selected: Iterable[str] | Mapping[str, pc.Expression], condition: pc.Expression | None
) -> list[str]:
    """The columns that pyarrow needs for a selection and a condition. It is all of them wherever that is not clear."""
    names, expressions = ([], [*selected.values()]) if isinstance(selected, Mapping) else ([*selected], [])
    trees = [parse(expression) for expression in [*expressions, condition] if expression is not None]
    names += [name for tree in trees if tree is not None for name in names_in(tree)]
    is_clear = all(tree is not None for tree in trees) and all(schema.get_field_index(name) >= 0 for name in names)
    return list(dict.fromkeys(names)) if is_clear else list(schema.names)


def parse(expression: pc.Expression) -> Node | None:
    """From its pickled form: an Arrow file whose metadata lists the nodes in order, and whose columns are its values.

    None if it has no such form, as with a field that goes by its position.
    """
    if not isinstance(expression, pc.Expression):
        raise TypeError(f"a filter or a computed column must be a pyarrow expression, not {type(expression).__name__}")
    try:
        _, (file,) = expression.__reduce__()
    except pa.ArrowException:
        return None
    values = pa.ipc.open_file(file).read_all()
    after_magic = pa.BufferReader(file.slice(8))
    steps = iter(_native.metadata_pairs(pa.ipc.read_message(after_magic).metadata.to_pybytes()))
    open_calls = [Call("", [], None)]
    for step, text in steps:
        match step:
            case "call":
                open_calls.append(Call(text, [], None))
            case "options":
                open_calls[-1] = open_calls[-1]._replace(options=values[int(text)][0])
            case "end":
                finished = open_calls.pop()
                open_calls[-1].arguments.append(finished)
            case "literal":
                open_calls[-1].arguments.append(values[int(text)][0])
            case "field_ref":
                open_calls[-1].arguments.append(Field((text,)))
            case "nested_field_ref":
                open_calls[-1].arguments.append(Field(tuple(next(steps)[1] for _ in range(int(text)))))
            case _:
                return None
    return open_calls[0].arguments[0]


def names_in(tree: Node) -> Iterator[str]:
    """Of the columns that it reads, in whole or in part."""
    pending = [tree]
    while pending:
        match pending.pop():
            case Call(_, arguments, _):
                pending += arguments
            case Field(path):
                yield path[0]


def chain(tree: Node, connective: str) -> list[Node]:
    terms, pending = [], [tree]
    while pending:
        match pending.pop():
            case Call(name, arguments, _) if name == connective:
                pending += reversed(arguments)
            case term:
                terms.append(term)
    return terms


class ArrowTranslator(Translator):
    puts_nan_nowhere = True
    """To pyarrow, NaN is neither above, below nor equal to anything."""

    def known_condition(self, tree: Node, depth: int) -> Condition:
        match tree:
            case Call("and_kleene" | "or_kleene" as name, _, _):
                terms = [self.condition(term, depth) for term in chain(tree, name)]
                return all_of(terms) if name == "and_kleene" else any_of(terms)
            case Call("invert", [inner], _):
                return negated(self.condition(inner, depth))
            case Call(name, [left, right], _) if name in COMPARISONS:
                return self.compare(self.value(left, depth), COMPARISONS[name], self.value(right, depth))
            # This is DuckDB's `IN`.
            case Call("if_else", [Call("is_valid", [tested], _), inner, pa.BooleanScalar(is_valid=False)], _):
                return only_where(operations.is_valid(self.value(tested, depth)), self.condition(inner, depth))
            case Call(name, [inner], options):
                return _test_of_one(name, self.value(inner, depth), options)
        return operations.is_true(self.value(tree, depth))

    def compare(self, left: Value, operator: str, right: Value) -> Condition:
        if left.constant is not None:
            left, operator, right = right, _MIRRORED[operator], left
        require(_compares_exactly(left, right))
        if not pa.types.is_floating(left.type):
            return operations.compare(left, operator, right)
        template = f"{{0}} {operator} {{1}}"
        if right.constant is None or (operator not in ("=", "!=") and not self.puts_nan_nowhere):
            nans = [compose("{0} = 'NaN'", side) for side in (left, right) if side.constant is None]
            return truth_of(template, left, right, doubts=nans)
        return truth_of(template + (" AND {0} != 'NaN'" if ">" in operator else ""), left, right)

    def value(self, tree: Node, depth: int) -> Value:
        require(depth <= MAX_DEPTH)
        match tree:
            case Field(path):
                return column(self.schema, path)
            case Call(name, [inner], None) if name in _PARTS:
                return operations.of_moment(f"{_PARTS[name]}({{0}})", pa.int64(), self.value(inner, depth + 1))
            case Call("utf8_length", [inner], None):
                return operations.length(self.value(inner, depth + 1), pa.int32())
            case Call("utf8_lower" | "utf8_upper" as name, [inner], None):
                return operations.recased(name.removeprefix("utf8_"), self.value(inner, depth + 1))
            case Call(name, [left, right], None) if name.removesuffix("_checked") in _ARITHMETIC:
                operator = _ARITHMETIC[name.removesuffix("_checked")]
                return operations.arithmetic(self.value(left, depth + 1), operator, self.value(right, depth + 1))
            case Call():
                raise UntranslatableError
        return literal(tree)


def _compares_exactly(left: Value, right: Value) -> bool:
    """Whether neither pyarrow nor unionscan would round a side."""
    ours, theirs, types = left.type, right.type, pa.types
    if ours == theirs:
        return True
    if types.is_timestamp(ours) and types.is_timestamp(theirs):
        return (ours.tz is None) == (theirs.tz is None)
    if all(types.is_integer(kind) or types.is_decimal(kind) for kind in (ours, theirs)):
        return True
    if right.constant is None or not (types.is_integer(theirs) or theirs == pa.float64()):
        return False
    number = right.constant.as_py()
    if ours == pa.float32():
        return bool(abs(number) < 2**24 and pa.scalar(float(number), ours).as_py() == number)
    return bool((ours == pa.float64() or types.is_integer(ours)) and abs(number) < 2**53)


def _test_of_one(name: str, value: Value, options: Any) -> Condition:
    is_float = value.type in (pa.float32(), pa.float64())
    match name:
        case "is_valid":
            return operations.is_valid(value)
        case "is_null" if options is not None and options["nan_is_null"].as_py() and pa.types.is_floating(value.type):
            return truth_of("{0} IS NULL OR {0} = 'NaN'", value)
        case "is_null":
            return operations.is_null(value)
        case "is_nan" if is_float:
            return truth_of("{0} = 'NaN'", value)
        case "is_in":
            return _is_in(value, options["value_set"].values, options["null_matching_behavior"].as_py())
        case _ if name in _SEARCHES:
            return operations.has_text(value, _SEARCHES[name], _pattern(options))
        # Only pyarrow escapes with a backslash.
        case "match_like" if value.type == pa.string() and "\\" not in _pattern(options):
            return truth_of("{0} LIKE {1}", value, operations.text(_pattern(options)))
    raise UntranslatableError


def _pattern(options: pa.StructScalar) -> str:
    require(not options["ignore_case"].as_py())
    try:
        return str(options["pattern"].as_buffer(), "utf-8")
    except UnicodeDecodeError:
        raise UntranslatableError from None


def _is_in(value: Value, listed: pa.Array, null_behaviour: int) -> Condition:
    """It is never NULL."""
    ours, theirs, items = value.type, plain_type(listed.type), listed.drop_null()
    require(are_alike(ours, theirs, pa.types.is_integer, pa.types.is_decimal))
    require(null_behaviour in (_MATCH, _SKIP))
    # pyarrow looks floats up by their bits.
    require(not pa.types.is_floating(ours) or not any(item == 0 or math.isnan(item) for item in items.to_pylist()))
    is_listed, is_null = operations.is_in(value, items), operations.is_null(value)
    if null_behaviour == _MATCH and listed.null_count > 0:
        return any_of([is_listed, is_null])
    return all_of([is_listed, negated(is_null)])
