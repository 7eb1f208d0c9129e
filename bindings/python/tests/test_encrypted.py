"""Keys from a file and from a callback."""

import base64
import json
import pickle
import runpy
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from pyarrow import parquet
from pyarrow.parquet import encryption
from ray import cloudpickle

import unionscan

ROOT = Path(__file__).parents[3]
FIXTURES = ROOT / "tests/fixtures/encrypted"
KEY = b"sixteen byte key"
TABLE = pa.table({"id": range(100), "name": [f"n{row}" for row in range(100)], "pay": range(0, 1000, 10)})
key_callback = runpy.run_path(ROOT / "examples/unwrap_keys.py")["key_callback"]


class OpenKms(encryption.KmsClient):
    def wrap_key(self, key, master_key):
        return base64.b64encode(key).decode()


def only_key(_metadata):
    return KEY


@pytest.mark.parametrize("is_internal", [True, False])
@pytest.mark.parametrize("is_wrapped_twice", [True, False])
@pytest.mark.parametrize("is_signed", [True, False])
def test_the_example_unwraps_pyarrows_keys(tmp_path, is_internal, is_wrapped_twice, is_signed):
    settings = encryption.EncryptionConfiguration(
        "all",
        column_keys={"staff": ["name"], "payroll": ["pay"]},
        double_wrapping=is_wrapped_twice,
        internal_key_material=is_internal,
        plaintext_footer=is_signed,
    )
    factory, connection = encryption.CryptoFactory(lambda _: OpenKms()), encryption.KmsConnectionConfig()
    for number in range(2):
        path = str(tmp_path / f"{number}.parquet")
        properties = factory.file_encryption_properties(connection, settings, parquet_file_path=path)
        parquet.write_table(TABLE[number * 50 :][:50], path, encryption_properties=properties, row_group_size=20)
    lake = unionscan.Dataset(tmp_path, key_callback=key_callback(lambda wrapped, _: base64.b64decode(wrapped)))
    assert lake.to_arrow() == TABLE
    assert duckdb.sql("SELECT name FROM lake WHERE pay = 730").fetchall() == [("n73",)]

    not_payroll = key_callback(lambda wrapped, master: None if master == "payroll" else base64.b64decode(wrapped))
    assert unionscan.scan(tmp_path, "name = 'n73'", key_callback=not_payroll).count() == 1
    with pytest.raises(unionscan.EncryptedError, match=r"0\.parquet: column pay: .* key_file=") as raised:
        unionscan.scan(tmp_path, key_callback=not_payroll).to_arrow()
    assert "wrappedDEK" not in str(raised.value)


def test_the_example_unwraps_sparks_keys(capsys):
    runpy.run_path(ROOT / "examples/unwrap_keys.py", run_name="__main__")
    assert capsys.readouterr().out == f"{[{'id': row, 'secret': f's{row * 2}'} for row in range(3)]}\n"


@pytest.mark.parametrize("dumps", [pickle.dumps, cloudpickle.dumps])
def test_no_pickle_holds_a_key(tmp_path, dumps):
    (tmp_path / "keys.json").write_text(json.dumps({"footer": base64.b64encode(KEY).decode()}))
    for keys in ({"key_file": tmp_path / "keys.json"}, {"key_callback": only_key}):
        lake = unionscan.Dataset(FIXTURES / "duckdb.parquet", **keys)
        for scan in (lake.scan(), unionscan.scan(FIXTURES / "duckdb.parquet", **keys)):
            assert pickle.loads(dumps(scan)).count() == 100
        for stored in map(dumps, (lake, lake.scan(), lake.filter(pa.compute.field("id") > 1))):
            assert KEY not in stored
            assert base64.b64encode(KEY) not in stored
    for callback in ({b"": KEY}.get, lambda _: KEY, partial({b"": KEY}.get)):
        lake = unionscan.Dataset(FIXTURES / "duckdb.parquet", key_callback=callback)
        assert lake.scan().count() == 100
        with pytest.raises(pickle.PicklingError):
            dumps(lake)


def test_a_callbacks_mistakes_are_named():
    path = FIXTURES / "duckdb.parquet"
    with pytest.raises(TypeError, match="must be a function"):
        unionscan.scan(path, key_callback=KEY)
    with pytest.raises(unionscan.Error, match="must return bytes or None, not str"):
        unionscan.scan(path, key_callback=lambda _: KEY.decode()).count()
    with pytest.raises(unionscan.Error, match="ZeroDivisionError"):
        unionscan.scan(path, key_callback=lambda _: 1 / 0, skip_corrupt=True).count()
    with pytest.raises(unionscan.InvalidArgumentError, match="has 3 bytes"):
        unionscan.scan(path, key_callback=lambda _: b"key").count()
    assert unionscan.verify(path, key_callback=only_key)["failed"] == 0
