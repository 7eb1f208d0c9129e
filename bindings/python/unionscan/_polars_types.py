"""What Polars can make of each Arrow type."""

from functools import cache

import polars as pl
import pyarrow as pa

from unionscan._errors import ConversionError, UnsupportedError

_MAX_DIGITS = 38


class NoPolarsTypeError(Exception):
    """Polars has no type for an Arrow type. The message says why."""


def for_polars(kind: pa.DataType) -> pa.DataType:
    """`kind`, or a type with the same values that Polars takes unchanged.

    Merely trying a type is no way to find out, as Polars panics on some.
    """
    if pa.types.is_struct(kind):
        return pa.struct([_field(field) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_field(kind.key_field), _field(kind.item_field), kind.keys_sorted)
    if pa.types.is_list(kind):
        return pa.list_(_field(kind.value_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(_field(kind.value_field))
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(_field(kind.value_field), kind.list_size)
    if isinstance(kind, pa.BaseExtensionType):
        storage = for_polars(kind.storage_type)
        return kind if storage == kind.storage_type else storage
    # Polars has no seconds, and would let a large count of them wrap around where pyarrow refuses it.
    if pa.types.is_timestamp(kind):
        return pa.timestamp("ms" if kind.unit == "s" else kind.unit, kind.tz and _zone(kind.tz))
    if kind == pa.duration("s"):
        return pa.duration("ms")
    if kind == pa.binary(0):
        return pa.binary()
    if pa.types.is_decimal(kind) and (kind.precision > _MAX_DIGITS or kind.scale < 0):
        raise NoPolarsTypeError(
            f"Polars has no {kind}, as its decimals have up to {_MAX_DIGITS} digits and no exponent"
        )
    if pa.types.is_union(kind) or pa.types.is_interval(kind):
        raise NoPolarsTypeError(f"Polars has no {kind}")
    return kind


def refusal(name: str, error: NoPolarsTypeError) -> UnsupportedError:
    return UnsupportedError(
        f"column {name}: {error}. Leave the column out, or choose another type, as in cast={{{name!r}: 'string'}}"
    )


def to_frame(table: pa.Table) -> pl.DataFrame:
    for position, field in enumerate(table.schema):
        try:
            if (kind := for_polars(field.type)) != field.type:
                table = table.set_column(position, field.with_type(kind), table[position].cast(kind))
        except NoPolarsTypeError as error:
            raise refusal(field.name, error) from None
        except pa.ArrowInvalid as error:
            raise ConversionError(
                f"column {field.name}: Polars cannot hold one of its values: {error}. "
                f"Choose another type, as in cast={{{field.name!r}: 'string'}}"
            ) from None
    return pl.DataFrame(Stream(table))


def _field(field: pa.Field) -> pa.Field:
    return field.with_type(for_polars(field.type))


@cache
def _zone(name: str) -> str:
    """Polars knows the zones that have names, and offsets of whole hours. An instant in any other is given in UTC."""
    try:
        # With a row, Polars raises an error where without one it panics.
        pl.DataFrame(Stream(pa.table({"at": pa.array([0], pa.timestamp("ms", name))})))
    except pl.exceptions.PolarsError:
        return "UTC"
    return name


class Stream:
    """A table that Polars imports as it does a scan's batches. It has other rules for pyarrow's own objects."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)
