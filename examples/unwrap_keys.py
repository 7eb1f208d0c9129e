"""Reads Parquet files whose keys pyarrow or Spark has wrapped with a key management service (KMS).

Both store the same *key material* in place of each key's id. It needs `pip install cryptography`. To use it:

    lake = unionscan.Dataset("lake/", key_callback=key_callback(ask_your_kms))

Run as a program, it reads a file of the tests, whose KMS only spells each key in base64.
"""

import base64
import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

import unionscan

NONCE_BYTES = 12


def key_callback(ask_kms: Callable[[str, str], bytes | None]) -> Callable[[unionscan.KeyMetadata], bytes | None]:
    """`ask_kms` takes a wrapped key and its master key's id, like `unwrap_key` of pyarrow's `KmsClient`.

    It gives None for a master key that the user may not use.
    """
    ask_kms = functools.lru_cache(maxsize=10_000)(ask_kms)

    def unwrap(metadata: unionscan.KeyMetadata) -> bytes | None:
        if metadata.find(b"PKMT1") < 0:
            return None
        material = material_of(metadata)
        if not material["doubleWrapping"]:
            return ask_kms(material["wrappedDEK"], material["masterKeyID"])
        # The KMS has wrapped one key, which many files share, and that has wrapped each of theirs.
        shared_key = ask_kms(material["wrappedKEK"], material["masterKeyID"])
        wrapped, aad = base64.b64decode(material["wrappedDEK"]), base64.b64decode(material["keyEncryptionKeyID"])
        return shared_key and AESGCM(shared_key).decrypt(wrapped[:NONCE_BYTES], wrapped[NONCE_BYTES:], aad)

    return unwrap


def material_of(metadata: unionscan.KeyMetadata) -> Any:
    """So that keys can be rotated, it may lie beside its file. This looks for it only on a disk."""
    stated = json.loads(metadata)
    if stated["internalStorage"]:
        return stated
    path = Path(metadata.path)
    by_reference = json.loads(path.with_name(f"_KEY_MATERIAL_FOR_{path.name}.json").read_bytes())
    return json.loads(by_reference[stated["keyReference"]])


if __name__ == "__main__":
    file = Path(__file__).parents[1] / "tests/fixtures/encrypted/spark_wrapped_twice.parquet"
    callback = key_callback(lambda wrapped, _master_key: base64.b64decode(wrapped))
    print(unionscan.scan(file, "id < 3", ["id", "secret"], key_callback=callback).to_arrow().to_pylist())
