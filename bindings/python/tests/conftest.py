import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import drifted
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

import unionscan

FLIGHTS = Path(__file__).parents[3] / "data" / "flights"
FLIGHT_SCHEMA = pa.schema(
    {
        "scheduled": pa.timestamp("ms"),
        "carrier": pa.string(),
        "origin": pa.string(),
        "dest": pa.string(),
        "dep_delay": pa.int64(),
        "distance": pa.float64(),
        "arr_delay": pa.int64(),
        "TailNum": pa.string(),
    }
)


@pytest.fixture(scope="session")
def flights():
    return FLIGHTS


@pytest.fixture(scope="session")
def expected():
    """The flights as pyarrow reads them, with the unified schema written out."""
    tables = []
    for path in sorted(FLIGHTS.iterdir()):
        table = (orc if path.suffix == ".orc" else parquet).read_table(path)
        stored = {name.lower(): table[name] for name in table.column_names}
        columns = [stored.get(field.name.lower(), pa.nulls(len(table))).cast(field.type) for field in FLIGHT_SCHEMA]
        tables.append(pa.table(columns, schema=FLIGHT_SCHEMA))
    return pa.concat_tables(tables)


@pytest.fixture(scope="session", params=[1, 2])
def lake(request, tmp_path_factory):
    """A dataset of a drifted directory, and its rows in memory."""
    folder = tmp_path_factory.mktemp("lake")
    rows = drifted.write(folder, request.param)
    return unionscan.Dataset(folder), rows


class FlightsHandler(BaseHTTPRequestHandler):
    """Serves the flights. Under /stall-open/ nothing is answered, and under /stall-read/ only a file's tail."""

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        data = (FLIGHTS / self.path.rpartition("/")[2]).read_bytes()
        first, _, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")
        start = int(first) if first else max(0, len(data) - int(last))
        end = min(len(data), int(last) + 1) if first and last else len(data)
        if self.path.startswith("/stall-open/") or (self.path.startswith("/stall-read/") and end < len(data)):
            self.server.stalled.set()
            self.server.closing.wait()
            return
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("Content-Range", f"bytes {start}-{end - 1}/{len(data)}")
        self.send_header("Content-Length", str(end - start))
        self.send_header("ETag", '"1"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data[start:end])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """It runs on Python threads, so it can answer only while a scan has released the GIL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), FlightsHandler) as running:
        running.url = f"http://127.0.0.1:{running.server_port}"
        running.stalled, running.closing = threading.Event(), threading.Event()
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.closing.set()
        running.shutdown()
