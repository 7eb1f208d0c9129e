"""Checking which of the rows that pass are asked for."""

import secrets
from collections.abc import Iterable
from typing import Any, TypeAlias

from unionscan._errors import InvalidArgumentError
from unionscan._options import whole_number

Choice: TypeAlias = tuple[str | None, int, int | float | None, int]
"""The order, the offset, a sample's rows or share, and its seed."""


def choice(order_by: str | Iterable[str] | None, offset: int, sample: float | None, seed: int | None) -> Choice:
    """A sample gets its seed now, as a consumer may read one scan several times."""
    if seed is not None and sample is None:
        raise InvalidArgumentError("there is a seed, but no sample. Give sample= too")
    order = order_by if order_by is None or isinstance(order_by, str) else ", ".join(order_by)
    size = sample if isinstance(sample, float) else whole_number("sample", sample)
    given_seed = whole_number("seed", seed)
    return order, whole_number("offset", offset) or 0, size, secrets.randbits(63) if given_seed is None else given_seed


def positions(rows: Iterable[Any]) -> list[int]:
    """From a list, a range, or an array of NumPy, PyTorch or Arrow."""
    as_list = getattr(rows, "tolist", None) or getattr(rows, "to_pylist", None)
    return [_position(row) for row in (as_list() if as_list else rows)]


def _position(row: object) -> int:
    position = whole_number("a row's position", row)
    if position is None:
        raise TypeError("a row's position must be an integer, not None")
    return position
