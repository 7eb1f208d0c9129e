"""A table's files as they were at one time."""

from unionscan import _native
from unionscan._options import Options, native_options


class Opened:
    """It is pickled as its paths and options, and opened anew where it is loaded."""

    def __init__(self, paths: list[str], options: Options, native: _native.Dataset | None = None) -> None:
        self.paths = paths
        self.options = options
        self.native = native or _native.Dataset(paths, native_options(options))

    def scan(self) -> _native.Scan:
        return self.native.scan()

    def __reduce__(self) -> tuple[object, ...]:
        return Opened, (self.paths, self.options)
