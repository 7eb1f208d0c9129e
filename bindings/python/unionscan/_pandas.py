"""Tables as pandas frames."""

from typing import Any

import pandas as pd
import pyarrow as pa

# NumPy has no NULL among its integers, and Python no nanoseconds in its times.
_EXACT = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int8(): pd.Int8Dtype(),
    pa.int16(): pd.Int16Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint8(): pd.UInt8Dtype(),
    pa.uint16(): pd.UInt16Dtype(),
    pa.uint32(): pd.UInt32Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.time64("ns"): pd.ArrowDtype(pa.time64("ns")),
}


def arrow_backed(table: pa.Table, arguments: dict[str, Any]) -> pd.DataFrame:
    """But for dictionaries, which become categories."""

    def backed(kind: pa.DataType) -> pd.ArrowDtype | None:
        return None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)

    return table.to_pandas(**{"types_mapper": backed, **arguments})


def usual(table: pa.Table, arguments: dict[str, Any]) -> pd.DataFrame:
    """In pandas' own types, of which these keep an integer exact beside a NULL, also within a list or a struct."""
    defaults = {"types_mapper": _EXACT.get, "date_as_object": False, "integer_object_nulls": True}
    try:
        return table.to_pandas(**{**defaults, "maps_as_pydicts": "strict", **arguments})
    except (pa.ArrowException, TypeError):
        # No dict holds a map with a repeated key, or with lists for keys. Lists of pairs do.
        return table.to_pandas(**{**defaults, **arguments})
