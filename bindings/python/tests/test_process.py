"""The GIL, Ctrl-C and forking."""

import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

import unionscan

FILE = "2013-12.parquet"

# Only a hang takes this long.
PATIENCE = 120


def start(code, *arguments):
    prelude = "import os, signal, sys, pyarrow, unionscan\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def output(process):
    try:
        return process.communicate(timeout=PATIENCE)[0].split()
    finally:
        process.kill()


def test_releases_the_gil(server, flights):
    scan = unionscan.scan(f"{server.url}/{FILE}", max_requests=2)
    rows = parquet.read_metadata(flights / FILE).num_rows
    assert [scan.count(), len(scan.to_arrow()), len(pa.table(scan)), len(pl.DataFrame(scan))] == [rows] * 4


def test_threads_share_a_scan(flights, expected):
    scan = unionscan.scan(flights, select="dep_delay")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pa.table, [scan] * 4)) == [expected.select(["dep_delay"])] * 4


@pytest.mark.parametrize(
    ("stall", "call"),
    [
        ("stall-open", "scan.count()"),
        ("stall-open", "scan.explain()"),
        ("stall-read", "scan.to_arrow()"),
        ("stall-read", "pyarrow.table(scan)"),
    ],
)
def test_ctrl_c_stops_a_blocked_call(server, stall, call):
    code = f"""
        scan = unionscan.scan(sys.argv[1])
        try:
            for attempt in range(2):
                try:
                    {call}
                except pyarrow.ArrowException:
                    pass
        except KeyboardInterrupt:
            print("interrupted")
    """
    process = start(code, f"{server.url}/{stall}/{FILE}")
    stalled = server.stalled.wait(PATIENCE)
    process.send_signal(signal.SIGINT)
    assert (output(process), stalled) == (["interrupted"], True)


def test_works_in_a_forked_child(server, flights):
    code = """
        scan = unionscan.scan(sys.argv[1:])
        begun = scan.to_batches()
        next(begun)
        if os.fork() == 0:
            print(len(scan.to_arrow()))
            try:
                next(begun)
            except RuntimeError as error:
                print("fork" in str(error), flush=True)
            os._exit(0)
        os.wait()
        print(scan.count(), len(list(begun)) > 0)
    """
    rows = str(2 * parquet.read_metadata(flights / FILE).num_rows)
    assert output(start(code, flights / FILE, f"{server.url}/{FILE}")) == [rows, "True", rows, "True"]
