"""A table's files as they were at one time."""

from unionscan import _native
from unionscan._options import Options, native_options, own_copy


class Opened:
    """It is pickled as its arguments, and opened anew where it is loaded."""

    def __init__(
        self, paths: list[str], exclude: list[str], options: Options, native: _native.Dataset | None = None
    ) -> None:
        self.paths = paths
        self.exclude = exclude
        self.options = own_copy(options)
        self.native = native or _native.Dataset(paths, native_options(self.options))

    def scan(self) -> _native.Scan:
        return self.native.scan().exclude(self.exclude)

    def __reduce__(self) -> tuple[object, ...]:
        return Opened, (self.paths, self.exclude, self.options)
