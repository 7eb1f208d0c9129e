"""Holds the command to the bounds on memory in docs/limits.md. Arguments choose cases by name.

Usage: scripts/python tests/memory/bounds.py [CASE...]
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.orc as orc
import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).parents[2] / "benches"))
from peers.shapes import hex_keys
from scale import MEASURE, Axes, filter_of, write_files

UNIONSCAN = os.environ["UNIONSCAN"]
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"
MB = 1 << 20
THREADS = 2


@dataclass
class Bound:
    """The table of docs/limits.md, in MiB."""

    limit: int = 16
    files: int = 1
    schema_columns: int = 0
    table_columns: int = 0
    filter_values: int = 0
    # Of one file: how many columns are read, and their pages and dictionaries together.
    read_columns: int = 1
    page: float = 1
    dictionary: float = 0
    row: float = 0
    is_remote: bool = False
    output: float = 0
    listed: float = 0

    def total(self):
        batch, kept = min(self.limit / 4, 16), max(self.limit / 2, 8)
        fixed = 48 + self.limit + kept * (1 + self.is_remote) + self.output + self.listed
        for_each_thread = 8 * batch + 4 * self.row + 5 * self.page + self.dictionary + 4000 * self.read_columns / MB
        counted = 1000 * self.files + 300 * self.schema_columns + 2000 * (self.table_columns + self.filter_values)
        return fixed + THREADS * for_each_thread + counted / MB


def check(bound, *arguments, most=None):
    command = [UNIONSCAN, *map(str, arguments), "--threads", str(THREADS)]
    command += ["--memory-limit", f"{bound.limit}M"] * (arguments[0] in ("scan", "count", "explain"))
    peak = float(subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command]).split()[1])
    report(peak, min(bound.total(), most or bound.total()), arguments)


def report(peak, allowed, arguments):
    print(f"  {peak:5.0f} of {allowed:4.0f} MiB:", *(str(word).rsplit("/")[-1] for word in arguments[:7]), flush=True)
    assert peak <= allowed


def write_both(folder, table, **parquet_options):
    pq.write_table(table, folder / "a.parquet", compression="zstd", store_schema=False, **parquet_options)
    orc.write_table(table, folder / "a.orc", compression="zstd", stripe_size=1 << 30)
    return folder / "a.parquet", folder / "a.orc"


def a_hundred_thousand_files_of_ten_thousand_schemas(folder):
    write_files(folder, Axes(files=100_000, schemas=10_000, columns=50, row_bytes=20), "parquet", "flat")
    sizes = {"files": 100_000, "schema_columns": 540_000, "table_columns": 10_500, "page": 0}
    check(Bound(limit=256, **sizes), "scan", folder, "--format", "null", most=400e6 / MB)
    check(Bound(**sizes), "scan", folder, "--format", "null", "--limit", "1")


def many_files_of_one_schema(folder):
    write_files(folder, Axes(files=100_000, schemas=1, columns=1, row_bytes=2), "orc", "flat")
    check(Bound(files=100_000, page=0), "scan", folder, "--format", "null")
    check(Bound(files=100_000, page=0), "explain", folder, "--where", "id = 3")


def each_file_has_its_own_fields_or_keys(folder):
    for shape, file_format in ("struct", "parquet"), ("list", "orc"), ("partitions", "parquet"):
        lake = folder / f"{shape}_{file_format}"
        write_files(lake, Axes(files=3000, schemas=3000, columns=5, row_bytes=2), file_format, shape)
        bound = Bound(files=3000, schema_columns=30_000, table_columns=6000, page=0)
        check(bound, "scan", lake, "--format", "null")
        check(bound, "scan", lake, "--format", "null", "--no-string-views")
        check(bound, "schema", lake)


def long_filters_over_many_schemas(folder):
    write_files(folder / "lake", Axes(files=1000, schemas=1000, columns=5, row_bytes=2), "parquet", "flat")
    on_many_columns = " OR ".join(f"own{schema} = 3" for schema in range(1000))
    filters = {kind: filter_of(kind, 100_000) for kind in ("numbers", "strings", "or")} | {"columns": on_many_columns}
    for kind, sql in filters.items():
        (folder / kind).write_text(sql)
        values = sql.count(",") + 2 * sql.count("=")
        bound = Bound(files=1000, schema_columns=9000, table_columns=1100, filter_values=values // 2, page=0)
        check(bound, "count", folder / "lake", "--where", f"@{folder / kind}")
        check(bound, "explain", folder / "lake", "--where", f"@{folder / kind}", "--format", "json")


def ten_million_listed_values(folder):
    ids = np.random.default_rng(0).integers(0, 2**62, 10_000_000)
    table = pa.table({"id": ids, "key": hex_keys(ids)})
    for name in "id", "key":
        pq.write_table(table.select([name]), folder / f"{name}.parquet")
        csv.write_csv(
            table.select([name]), folder / f"{name}.txt", csv.WriteOptions(include_header=False, quoting_style="none")
        )
    pq.write_table(table.slice(0, 1_000_000), folder / "rows.parquet")
    for name, each_value in ("id", 24), ("key", 16 + 48):
        for extension in "txt", "parquet":
            bound = Bound(listed=each_value * len(ids) / MB, dictionary=4)
            check(bound, "count", folder / "rows.parquet", "--where-in", f"{name}={folder / name}.{extension}")


def one_long_value_in_many_rows(folder):
    text = pa.DictionaryArray.from_arrays(np.zeros(1000, "i4"), ["x" * 900_000])
    for name, column in ("flat", text), ("lists", pa.ListArray.from_arrays(np.arange(1001, dtype="i4"), text)):
        pq.write_table(pa.table({"s": column}), folder / name, compression="zstd", store_schema=False)
        for output in "csv", "jsonl", "table", "arrow", "parquet":
            check(Bound(row=1, output=16 * THREADS), "scan", folder / name, "--format", output)
    check(Bound(row=2), "count", folder / "lists", "--cast", "s=string", "--where", "s LIKE '%y%'")


def long_names_in_json(folder):
    columns = dict.fromkeys((f"{number:0>1000}" for number in range(100)), np.zeros(10_000, bool))
    pq.write_table(pa.table(columns), folder / "a.parquet")
    check(Bound(output=16 * THREADS), "scan", folder, "--format", "jsonl")


def long_rows_after_short_ones(folder):
    text = pa.array([f"{number:08}" + "x" * 100_000 for number in range(100)])
    lists = pa.ListArray.from_arrays(np.arange(101, dtype="i4") * 20_000, np.zeros(2_000_000, "i8"))
    for short, long in (pa.array(["a"] * 10**6), text), (pa.array([[0]] * 10**6), lists):
        table = pa.table({"x": pa.chunked_array([short] * 8 + [long] * 60)})
        for path in write_both(folder, table, use_dictionary=False, write_batch_size=10, row_group_size=1 << 26):
            bound = Bound(page=2, row=0.2)
            check(bound, "scan", path, "--format", "null")
            check(bound, "scan", path, "--format", "null", "--no-pushdown", "--no-string-views")
            check(bound, "count", path, "--where", "x LIKE '%y%'" if long is text else "x IS NULL")
            check(Bound(limit=64, page=2, row=0.2), "verify", path)


def a_page_of_long_shared_prefixes(folder):
    text = pa.array(["x" * 100_000 + f"{number:08}" for number in range(8000)])
    encoding = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "write_statistics": False}
    pq.write_table(pa.table({"s": text}), folder / "a.parquet", **encoding)
    check(Bound(row=0.1), "scan", folder, "--format", "null", "--max-page-size", "1M")


def one_large_row(folder):
    lists = pa.ListArray.from_arrays([0, 1, 8_000_001, 8_000_002], np.zeros(8_000_002, "i8"))
    for path in write_both(folder, pa.table({"id": [0, 1, 2], "l": lists})):
        # A page of levels holds whole rows.
        check(Bound(row=64, page=32), "scan", path, "--format", "null")
        check(Bound(page=32 * (path.suffix == ".parquet")), "scan", path, "--format", "null", "--where", "id != 1")


def a_row_whose_text_is_longer_than_itself(folder):
    pq.write_table(pa.table({"s": ["\x01" * 20 * MB]}), folder / "a.parquet", write_statistics=False)
    check(Bound(row=20, page=0, output=16 * THREADS + 3 * 6 * 20), "scan", folder, "--format", "jsonl")


def twenty_thousand_columns_to_parquet(folder):
    wide = pa.table(dict.fromkeys((f"c{number}" for number in range(20_000)), np.arange(100)))
    for table in wide, pa.table({"s": wide.to_struct_array()}):
        pq.write_table(table, folder / "a.parquet")
        sizes = dict.fromkeys(["schema_columns", "table_columns", "read_columns"], 20_000)
        bound = Bound(**sizes, page=0, output=16 + 2000 * 20_000 / MB)
        check(bound, "scan", folder / "a.parquet", "--output", folder / "b.parquet")
        assert pq.read_table(folder / "b.parquet").equals(table)


def large_pages_and_dictionaries(folder):
    text = pa.array(np.arange(2_000_000) + 10**18).cast(pa.string())
    table = pa.table({"s": pa.chunked_array([text] * 8)})
    whole = {"row_group_size": 1 << 26, "max_rows_per_page": 1 << 26, "compression": "zstd"}
    pq.write_table(table, folder / "pages", use_dictionary=False, data_page_size=32 * MB, **whole)
    pq.write_table(table, folder / "dictionary", dictionary_pagesize_limit=64 * MB, **whole)
    check(Bound(page=32), "scan", folder / "pages", "--format", "null")
    check(Bound(dictionary=(23 + 32) * len(text) / MB), "scan", folder / "dictionary", "--format", "null")


def a_long_parquet_output(folder):
    noise = pa.table({f"c{number}": np.random.default_rng(number).random(500_000) for number in range(160)})
    pq.write_table(noise, folder / "a.parquet", use_dictionary=False, data_page_size=64 << 10, row_group_size=50_000)
    bound = Bound(read_columns=160, page=10, output=384)
    check(bound, "scan", folder / "a.parquet", "--output", folder / "b.parquet")


def ten_thousand_partitions(folder):
    numbers = np.arange(4_000_000)
    table = pa.table({"key": numbers * 7919 % 10_000, "id": numbers, "text": hex_keys(numbers)})
    pq.write_table(table, folder / "a.parquet")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, hard))
    bound = Bound(read_columns=3, dictionary=4, output=384)
    check(bound, "scan", folder / "a.parquet", "--output", folder / "out", "--partition-by", "key")
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert len(list(folder.glob("out/*/*"))) == 10_000
    assert pq.read_table(folder / "out/key=0")["id"].to_pylist() == list(numbers[::10_000])


class RangeHandler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        path = Path(self.translate_path(self.path))
        size, (first, last) = path.stat().st_size, self.headers["Range"].removeprefix("bytes=").split("-")
        start, end = (int(first), min(int(last) + 1, size)) if first else (max(size - int(last), 0), size)
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {start}-{end - 1}/{size}")
        self.send_header("Content-Length", str(end - start))
        self.send_header("Last-Modified", self.date_time_string(path.stat().st_mtime))
        self.end_headers()
        with path.open("rb") as file:
            self.connection.sendfile(file, start, end - start)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


def remote_files(folder):
    """Small ones whose tails add up, and ones that are far smaller stored than decoded."""
    small = pa.table({"x": np.random.default_rng(0).random(7000)})
    swelling = pa.table({"x": [f"{number:x>2000}" for number in range(20_000)]})
    with Server(("127.0.0.1", 0), partial(RangeHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for table, files in (small, 4000), (swelling, 100):
            pq.write_table(table, folder / "a", use_dictionary=False, compression="zstd", write_page_index=True)
            urls = [f"http://127.0.0.1:{server.server_port}/{len(table)}_{number}" for number in range(files)]
            for url in urls:
                shutil.copyfile(folder / "a", folder / url.rsplit("/")[-1])
            check(Bound(files=files, page=2, is_remote=True), "scan", "--format", "null", *urls)
        server.shutdown()


def a_slow_consumer(folder):
    table = pa.table({"id": np.arange(500_000), "text": pa.array(np.arange(500_000) + 10**18).cast(pa.string())})
    for number in range(20):
        (folder / str(number)).mkdir()
        write_both(folder / str(number), table)
    for limit in 16, 256:
        command = [UNIONSCAN, "scan", str(folder), "--format", "arrow", "--memory-limit", f"{limit}M", "--threads", "2"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
            running.stdout.read(MB)
            time.sleep(2)
            status = Path(f"/proc/{running.pid}/status").read_text()
            running.kill()
        report(int(status.split("VmHWM:")[1].split()[0]) / 1024, Bound(limit=limit, page=2).total(), command[1:])


CASES = [
    many_files_of_one_schema,
    a_hundred_thousand_files_of_ten_thousand_schemas,
    each_file_has_its_own_fields_or_keys,
    long_filters_over_many_schemas,
    ten_million_listed_values,
    one_long_value_in_many_rows,
    long_names_in_json,
    long_rows_after_short_ones,
    a_page_of_long_shared_prefixes,
    one_large_row,
    a_row_whose_text_is_longer_than_itself,
    twenty_thousand_columns_to_parquet,
    large_pages_and_dictionaries,
    a_long_parquet_output,
    ten_thousand_partitions,
    remote_files,
    a_slow_consumer,
]

if __name__ == "__main__":
    for case in [globals()[name] for name in sys.argv[1:]] or CASES:
        print(case.__name__, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            case(Path(scratch))
