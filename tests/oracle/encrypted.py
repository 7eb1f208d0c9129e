"""Files that pyarrow and DuckDB encrypt, in each way that they can, against the rows that were written.

Usage: scripts/python tests/oracle/encrypted.py
"""

import base64
import itertools
import json
import random
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
from command import MismatchError, attempt, check_all, expect_count, in_folder, run

ROWS = 4000
TABLE = pa.table(
    {
        "id": range(ROWS),
        "scattered": [row * 7919 % 10007 * 2 for row in range(ROWS)],
        "label": [None if row % 11 == 3 else "acegi"[row % 5] for row in range(ROWS)],
        "items": [[{"n": row}] * (row % 3) for row in range(ROWS)],
        "nothing": pa.nulls(ROWS, pa.string()),
    }
)
LAYOUT = {
    "row_group_size": 2000,
    "max_rows_per_page": 250,
    "use_dictionary": ["label", "nothing"],
    "write_page_index": True,
}


def key_file(folder, footer, **more):
    (folder / "keys.json").write_text(json.dumps({"footer": base64.b64encode(footer).decode(), **more}))
    return ["--key-file", folder / "keys.json"]


def rows_of(output):
    return pa.ipc.open_stream(output).read_all().to_pylist()


def expect_table(arguments, table):
    if rows_of(run(arguments := ["scan", *arguments, "-f", "arrow"])) != table.to_pylist():
        raise MismatchError(arguments, "other rows than were written")


def expect_skipping(arguments, rule):
    arguments = ["explain", *arguments, "-f", "json"]
    if not json.loads(run(arguments))["stats"]["skipped"][rule]["rows"]:
        raise MismatchError(arguments, f"{rule} skips nothing")


def by_pyarrow(algorithm, is_signed, bits, prefix, folder):
    path, key = folder / "a.parquet", random.Random(bits).randbytes(bits // 8)
    named = {} if prefix == "none" else {"aad_prefix": b"orders", "store_aad_prefix": prefix == "stored"}
    properties = encryption.create_encryption_properties(
        key, encryption_algorithm=algorithm, plaintext_footer=is_signed, **named
    )
    pages = {"data_page_version": "2.0" if bits == 192 else "1.0", "write_page_checksum": bits == 256}
    codec = {"none": "zstd", "stored": "snappy", "supplied": "none"}[prefix]
    pq.write_table(TABLE, path, encryption_properties=properties, compression=codec, **pages, **LAYOUT)
    given = [path, *key_file(folder, key, **({"aad_prefix": "orders"} if prefix == "supplied" else {}))]
    expect_table(given, TABLE)
    expect_table([*given, "--no-pushdown", "-w", "id >= 3100"], TABLE[3100:])
    expect_table([*given, "-w", "id BETWEEN 2990 AND 3009"], TABLE[2990:3010])
    expect_count([*given, "-w", "nothing = 'a' OR label = 'b'"], 0)
    expect_skipping([*given, "-w", "id = 3000"], "page_index")
    expect_skipping([*given, "-w", "label = 'b'"], "dictionary")
    run(["verify", *given])


def no_changed_byte_changes_a_row(is_signed, folder):
    path, key, table = folder / "a.parquet", b"sixteen byte key", TABLE[:20].select(["id", "label"])
    properties = encryption.create_encryption_properties(key, plaintext_footer=is_signed)
    pq.write_table(table, path, encryption_properties=properties, store_schema=False, write_page_index=True)
    whole = path.read_bytes()
    arguments = ["scan", path, *key_file(folder, key), "-w", "id > 0", "-f", "arrow"]
    for place in range(4, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        done = attempt(arguments)
        is_refused = done.returncode == 1 and b"a.parquet" in done.stderr and b"bug" not in done.stderr
        if not is_refused and (done.returncode or rows_of(done.stdout) != table[1:].to_pylist()):
            raise MismatchError(arguments, f"byte {place}: {done.stderr.decode() or 'other rows'}")


def by_duckdb(folder):
    for key in (b"sixteen byte key", b"a key with 24 bytes long", b"a key that is 32 bytes in length"):
        connection = duckdb.connect()
        # Its safe cipher is in an extension that would have to be downloaded.
        connection.sql(f"SET force_mbedtls_unsafe = true; PRAGMA add_parquet_key('k', '{key.decode()}')")
        connection.register("written", TABLE)
        options = "ENCRYPTION_CONFIG {footer_key: 'k'}, ROW_GROUP_SIZE 2048"
        connection.sql(f"COPY written TO '{folder}/a.parquet' ({options})")
        given = [folder / "a.parquet", *key_file(folder, key)]
        expect_table(given, TABLE)
        expect_table([*given, "-w", "id BETWEEN 2990 AND 3009"], TABLE[2990:3010])
        expect_skipping([*given, "-w", "label = 'b'"], "dictionary")
        run(["verify", *given])


if __name__ == "__main__":
    ways = [["AES_GCM_V1", "AES_GCM_CTR_V1"], [False, True], [128, 192, 256], ["none", "stored", "supplied"]]
    checks = {f"pyarrow {way}": partial(by_pyarrow, *way) for way in itertools.product(*ways)}
    checks |= {f"changed bytes, signed={own}": partial(no_changed_byte_changes_a_row, own) for own in (False, True)}
    checks["DuckDB"] = by_duckdb
    check_all({name: in_folder("encrypted", check) for name, check in checks.items()}, "files")
