"""The callback that gives the keys of encrypted files."""

import importlib
import pickle
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias, final


@final
class KeyMetadata(bytes):
    """What a file's writer stored to tell a key by: an id, the key wrapped in another, or nothing."""

    path: str
    """The file's path or URL, beside which some writers keep the wrapped keys."""


KeyCallback: TypeAlias = Callable[[KeyMetadata], bytes | None]


class NamedCallback:
    """It is pickled by its name alone, as a closure, an object or a function's globals may hold keys."""

    def __init__(self, callback: KeyCallback) -> None:
        if not callable(callback):
            raise TypeError(f"key_callback must be a function, not {type(callback).__name__}")
        self.callback: KeyCallback = callback.callback if isinstance(callback, NamedCallback) else callback

    def __call__(self, metadata: bytes, path: str) -> bytes | None:
        given = KeyMetadata(metadata)
        given.path = path
        key = self.callback(given)
        if not isinstance(key, bytes | bytearray | None):
            raise TypeError(f"key_callback must return bytes or None, not {type(key).__name__}")
        return key

    def __reduce__(self) -> tuple[object, ...]:
        name = getattr(self.callback, "__module__", None) or "", getattr(self.callback, "__qualname__", "")
        if _find(*name) is not self.callback:
            raise pickle.PicklingError(
                "key_callback may hold keys, so only its name is pickled, and this one has none. "
                "Make it a function at the top of a module, or give key_file="
            )
        return _by_name, name


def _find(module: str, name: str) -> Any:
    try:
        return reduce(getattr, name.split("."), importlib.import_module(module))
    except (ImportError, AttributeError, ValueError):
        return None


def _by_name(module: str, name: str) -> NamedCallback:
    if (callback := _find(module, name)) is None:
        raise pickle.UnpicklingError(
            f"key_callback is {module}.{name}, which this process cannot import. Install it here"
        )
    return NamedCallback(callback)
