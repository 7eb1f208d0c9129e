"""A query's floor: the time to read and decompress just the pages that it needs, spread evenly over all cores.

The libraries are each codec's own, as pyarrow links them, and libdeflate. The pages needed are those of the filter's
columns in each row group that statistics leave, and those of the other columns that hold a passing row. In ORC, and in
Parquet's lists and maps, it counts a column's whole row group or stripe.
"""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import deflate
import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.orc as orc
from queries import Query

# Fields of Parquet's page headers.
UNCOMPRESSED_SIZE, COMPRESSED_SIZE, DATA_PAGE, DATA_PAGE_V2 = 2, 3, 5, 8
NUM_VALUES, LEVEL_LENGTHS, IS_COMPRESSED = 1, (5, 6), 7
# Fields of ORC's footers. A stripe has its offset, and the lengths of its index, its data and its footer.
STRIPES, STRIPE_PLACES = 3, (1, 2, 3, 4)
STREAMS, COLUMN_AND_LENGTH = 1, (2, 3)


class Block(NamedTuple):
    offset: int
    length: int
    codec: str
    most: int  # its length once decompressed, or a bound on that


class Bytes:
    """Just enough of Thrift's compact protocol and of Protocol Buffers."""

    def __init__(self, data: bytes | memoryview, at: int = 0) -> None:
        self.data, self.at = data, at

    def take(self, count: int) -> bytes:
        self.at += count
        return bytes(self.data[self.at - count : self.at])

    def varint(self) -> int:
        byte = self.take(1)[0]
        return byte if byte < 128 else byte - 128 + (self.varint() << 7)

    def page_header(self) -> dict[int, Any]:
        """It holds only booleans, numbers that are of use where not negative, bytes and structs."""
        fields: dict[int, Any] = {}
        number = 0
        while head := self.take(1)[0]:
            number, kind = number + (head >> 4), head & 15
            if kind == 12:
                fields[number] = self.page_header()
            elif kind == 8:
                fields[number] = self.take(self.varint())
            else:
                fields[number] = kind == 1 if kind <= 2 else self.varint() >> 1
        return fields

    def message(self) -> dict[int, list[Any]]:
        fields: dict[int, list[Any]] = {}
        while self.at < len(self.data):
            number, kind = divmod(self.varint(), 8)
            fields.setdefault(number, []).append(self.take(self.varint()) if kind == 2 else self.varint())
        return fields


def decompress(data: bytes, codec: str, most: int) -> Any:
    if codec == "gzip":
        return deflate.gzip_decompress(data, most)
    if codec == "zlib":
        return deflate.deflate_decompress(data, most)
    return data if codec == "uncompressed" else pa.decompress(data, most, "lz4_raw" if codec == "lz4" else codec)


def is_filtered(query: Query, path: str) -> bool:
    return path in re.findall(r"[\w.]+", query.where or "")


def is_selected(query: Query, path: str) -> bool:
    return not query.select or path.partition(".")[0] in query.select


def parquet_blocks(query: Query, path: Path, schema: pa.Schema) -> Iterator[Block]:
    data = path.read_bytes()
    fragment = next(ds.dataset(path, schema=schema).get_fragments())
    for part in fragment.split_by_row_group(query.expression, schema=schema):
        group = fragment.metadata.row_group(part.row_groups[0].id)
        passing = np.arange(group.num_rows)
        if query.expression is not None:
            passes = part.to_table(schema=schema, columns={"passes": query.expression})["passes"]
            passing = np.flatnonzero(passes.fill_null(False))
        for column in range(group.num_columns):
            chunk = group.column(column)
            is_whole = is_filtered(query, chunk.path_in_schema)
            if is_whole or (len(passing) and is_selected(query, chunk.path_in_schema)):
                yield from pages(data, chunk, None if is_whole or chunk.num_values != group.num_rows else passing)


def pages(data: bytes, chunk: Any, passing: np.ndarray | None) -> Iterator[Block]:
    reader, row = Bytes(data, chunk.dictionary_page_offset or chunk.data_page_offset), 0
    while row < chunk.num_values:
        header = reader.page_header()
        stored, version_2 = header[COMPRESSED_SIZE], header.get(DATA_PAGE_V2, {})
        rows = (version_2 or header.get(DATA_PAGE, {})).get(NUM_VALUES, 0)
        if passing is None or rows == 0 or passing.searchsorted(row) < passing.searchsorted(row + rows):
            levels = sum(version_2.get(field, 0) for field in LEVEL_LENGTHS)
            codec = chunk.compression.lower() if version_2.get(IS_COMPRESSED, True) else "uncompressed"
            yield Block(reader.at + levels, stored - levels, codec, header[UNCOMPRESSED_SIZE] - levels)
        reader.at += stored
        row += rows


def orc_blocks(query: Query, path: Path) -> Iterator[Block]:
    data, file = path.read_bytes(), orc.ORCFile(path)

    def chunks(start: int, length: int) -> Iterator[Block]:
        while length:
            stored, is_raw = divmod(int.from_bytes(data[start : start + 3], "little"), 2)
            codec, head = "uncompressed" if is_raw else file.compression.lower(), data[start + 3 : start + 21]
            most = Bytes(head).varint() if codec == "snappy" else file.compression_size
            if codec == "zstd":
                most = len(pa.input_stream(pa.py_buffer(data[start + 3 : start + 3 + stored]), "zstd").read())
            yield Block(start + 3, stored, codec, most)
            start, length = start + 3 + stored, length - 3 - stored

    def message(start: int, length: int) -> dict[int, list[Any]]:
        parts = (decompress(data[at : at + stored], codec, most) for at, stored, codec, most in chunks(start, length))
        return Bytes(b"".join(parts)).message()

    footer = message(len(data) - 1 - file.file_postscript_length - file.file_footer_length, file.file_footer_length)
    paths = list(column_paths(file.schema))
    for stripe in (Bytes(stripe).message() for stripe in footer[STRIPES]):
        start, index_length, data_length, footer_length = (stripe.get(field, [0])[0] for field in STRIPE_PLACES)
        at = start
        for stream in message(start + index_length + data_length, footer_length)[STREAMS]:
            column, length = (Bytes(stream).message().get(field, [0])[0] for field in COLUMN_AND_LENGTH)
            is_needed = column and (is_filtered(query, paths[column - 1]) or is_selected(query, paths[column - 1]))
            if is_needed and at >= start + index_length:
                yield from chunks(at, length)
            at += length


def column_paths(fields: Any, prefix: str = "") -> Iterator[str]:
    """In the order in which ORC numbers them."""
    for field in fields:
        yield prefix + field.name
        kind = field.type
        children = [kind.field(child) for child in range(kind.num_fields)]
        yield from column_paths(kind.field(0).type if pa.types.is_map(kind) else children, f"{prefix}{field.name}.")


def milliseconds(query: Query, folder: Path, schema: pa.Schema) -> float:
    seconds = 0.0
    for path in sorted(folder.iterdir()):
        blocks = list(orc_blocks(query, path) if query.format == "orc" else parquet_blocks(query, path, schema))
        with path.open("rb") as file:
            seconds += min(seconds_to_read(file.fileno(), blocks) for _ in range(3))
    return seconds * 1000 / len(os.sched_getaffinity(0))


def seconds_to_read(descriptor: int, blocks: list[Block]) -> float:
    start = time.perf_counter()
    for offset, length, codec, most in blocks:
        decompress(os.pread(descriptor, length, offset), codec, most)
    return time.perf_counter() - start
