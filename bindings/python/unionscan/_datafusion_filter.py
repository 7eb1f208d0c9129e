"""The filters that DataFusion's Python package hands to a dataset's fragments.

It writes them as pyarrow expressions, but means its own SQL, and does not test them again. There `IN` is NULL for NULL,
and a NaN is above or below all numbers by its sign. pyarrow's meaning would give other rows.
"""

import functools
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from unionscan import _operations as operations
from unionscan._arrow_filter import COMPARISONS, ArrowTranslator, Call, Field, Node, chain
from unionscan._conditions import Condition, only_where, plain_type, require

_Values: TypeAlias = pa.Array | pa.Scalar

_NULL = pa.scalar(None, pa.bool_())
_ALL_BUT_THE_SIGN = 2**63 - 1


class SqlTranslator(ArrowTranslator):
    puts_nan_nowhere = False

    def known_condition(self, tree: Node, depth: int) -> Condition:
        match tree:
            case Call("is_in", [tested], options) if options is not None:
                require(options["value_set"].values.null_count == 0)
                return only_where(operations.is_valid(self.value(tested, depth)), super().known_condition(tree, depth))
        return super().known_condition(tree, depth)


def passing(batch: pa.RecordBatch, tree: Node) -> pa.Array:
    truth = _evaluate(tree, batch)
    return pa.repeat(truth, len(batch)) if isinstance(truth, pa.Scalar) else truth


def _evaluate(tree: Node, batch: pa.RecordBatch) -> _Values:
    match tree:
        case Field((name, *fields)):
            return functools.reduce(pc.struct_field, ([field] for field in fields), batch[name])
        case Call("and_kleene" | "or_kleene" as name, _, _):
            return functools.reduce(getattr(pc, name), (_evaluate(term, batch) for term in chain(tree, name)))
        case Call(name, sides, _) if name in COMPARISONS:
            return pc.call_function(name, [_in_order(_evaluate(side, batch)) for side in sides])
        case Call("is_in", [tested], options) if options is not None:
            values, listed = _stored(_evaluate(tested, batch)), _stored(options["value_set"].values)
            if pa.types.is_floating(values.type):
                values, listed = _bits(values), _bits(listed)
            is_listed = pc.if_else(pc.is_valid(values), pc.is_in(values, listed), _NULL)
            return pc.or_kleene(is_listed, _NULL) if listed.null_count else is_listed
        case Call(name, arguments, _):
            return pc.call_function(name, [_evaluate(argument, batch) for argument in arguments])
    return tree


def _stored(values: _Values) -> _Values:
    """In a type that pyarrow compares."""
    if isinstance(values.type, pa.BaseExtensionType):
        return values.storage if isinstance(values, pa.Array) else values.value
    return values.cast(plain_type(values.type)) if values.type in (pa.string_view(), pa.binary_view()) else values


def _in_order(values: _Values) -> _Values:
    """Floats become integers that sort as DataFusion sorts them."""
    if not pa.types.is_floating(values.type):
        return _stored(values)
    if isinstance(values, pa.Scalar):
        return _in_order(pa.repeat(values, 1))[0]
    floats = values.cast(pa.float64())
    bits = _bits(pc.if_else(pc.equal(floats, 0.0), 0.0, floats))
    return pc.if_else(pc.less(bits, 0), pc.bit_wise_xor(bits, _ALL_BUT_THE_SIGN), bits)


def _bits(floats: pa.Array) -> pa.Array:
    return floats.cast(pa.float64()).view(pa.int64())
