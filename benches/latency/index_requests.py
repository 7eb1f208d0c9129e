"""Counts the requests of a selective scan of 10,000 files on MinIO, each delayed, with and without an index.

    .ci/with-minio scripts/python benches/latency/index_requests.py DATA

DATA holds the folder many_parquet, which benches/peers/datasets.py writes.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from compare import BUCKET, DelayedServer, upload

FILES = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--binary", default=os.environ.get("UNIONSCAN", "target/release/unionscan"))
    parser.add_argument("--delay-ms", type=float, default=30)
    arguments = parser.parse_args()

    server = DelayedServer(arguments.delay_ms / 1000)
    with tempfile.TemporaryDirectory() as scratch:
        for file in sorted((arguments.data / "many_parquet").iterdir())[:FILES]:
            Path(scratch, file.name).symlink_to(file.resolve())
        upload(Path(scratch), "parquet")
    url = f"s3://{BUCKET}/{Path(scratch).name}/"
    direct, delayed = (os.environ | {"AWS_ENDPOINT_URL": at} for at in (os.environ["MINIO_ENDPOINT"], server.endpoint))
    subprocess.run([arguments.binary, "index", url], env=direct, check=True)
    scan = [arguments.binary, "scan", url, "--where", "event_id = 123456", "--format", "null", "--stats=json"]
    for flags in (["--no-index"], [], ["--trust-index"]):
        before = server.requests.value
        stats = json.loads(subprocess.run([*scan, *flags], env=delayed, check=True, capture_output=True).stderr)
        requests, seconds = server.requests.value - before, stats["seconds"]
        print(f"{' '.join(flags):14}{seconds:7.2f} s{requests:7} requests{stats['footers_read']:7} footers")


if __name__ == "__main__":
    main()
