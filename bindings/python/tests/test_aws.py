"""Signing in to AWS, against a server on loopback that stands for S3, STS, SSO and a container's agent."""

import hashlib
import json
import os
import re
import ssl
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import FLIGHTS

import unionscan

FILE = (FLIGHTS / "2013-01.orc").read_bytes()
LISTING = f"""<ListBucketResult><Contents><Key>t/a.orc</Key><Size>{len(FILE)}</Size><ETag>"1"</ETag>
<LastModified>2026-01-01T00:00:00Z</LastModified></Contents></ListBucketResult>"""


def after(**length):
    return (datetime.now(UTC) + timedelta(**length)).strftime("%Y-%m-%dT%H:%M:%SZ")


class Aws(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/container":
            key = "container-" + self.headers.get("Authorization", "open")
            keys = {"AccessKeyId": key, "SecretAccessKey": "s", "Token": "t", "Expiration": after(hours=1)}
            return self.answer(json.dumps(keys).encode())
        if self.path.startswith("/federation/credentials"):
            key = "sso-" + self.headers["x-amz-sso_bearer_token"]
            keys = {"accessKeyId": key, "secretAccessKey": "s", "sessionToken": "t", "expiration": 4 * 10**12}
            return self.answer(json.dumps({"roleCredentials": keys}).encode())
        self.server.keys.append(self.key())
        if "list-type" in self.path:
            return self.answer(LISTING.encode())
        first, _, last = self.headers["Range"].removeprefix("bytes=").partition("-")
        start, end = (int(first), int(last) + 1) if first else (max(0, len(FILE) - int(last)), len(FILE))
        return self.answer(
            FILE[start:end], 206, {"Content-Range": f"bytes {start}-{end - 1}/{len(FILE)}", "ETag": '"1"'}
        )

    def do_HEAD(self):
        self.answer(b"", 404)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        keys = f"""<AccessKeyId>role-of-{self.key()}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
        <SessionToken>t</SessionToken><Expiration>{after(hours=1)}</Expiration>"""
        result = f"<AssumeRoleResult><Credentials>{keys}</Credentials></AssumeRoleResult>"
        self.answer(f"<AssumeRoleResponse>{result}</AssumeRoleResponse>".encode())

    def key(self):
        return re.search("Credential=([^/]+)/", self.headers["Authorization"])[1]

    def answer(self, body, status=200, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def aws(tmp_path, monkeypatch):
    """Every address that a client may ask is this server's."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Aws) as server:
        server.keys, server.url = [], f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        (tmp_path / ".aws").mkdir()
        for name, value in {
            "HOME": tmp_path,
            "AWS_ENDPOINT_URL": server.url,
            "AWS_EC2_METADATA_DISABLED": "true",
        }.items():
            monkeypatch.setenv(name, str(value))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def configure(home, text):
    """As an editor on Windows saves it."""
    (home / ".aws" / "config").write_text(text, encoding="utf-8-sig", newline="\r\n")


def keys_used(aws, **options):
    assert unionscan.scan("s3://lake/t/", **options).count() == 27_004
    return set(aws.keys)


def program(home, lifetime):
    """Each run gives the next key."""
    script = home / "keys.py"
    script.write_text(
        f"""import json, pathlib
runs = pathlib.Path({str(home / "runs")!r})
runs.write_text(runs.read_text() + "x" if runs.exists() else "x")
print(json.dumps(dict(Version=1, AccessKeyId=runs.read_text(), SecretAccessKey="s", Expiration={lifetime!r})))"""
    )
    return f"credential_process = {sys.executable} {script}"


def test_a_program_runs_once_while_its_keys_last(aws, tmp_path):
    configure(tmp_path, f"[default]\n{program(tmp_path, after(hours=1))}\n")
    assert keys_used(aws) == {"x"}
    assert len(aws.keys) > 1


def test_keys_that_expire_are_renewed(aws, tmp_path):
    configure(tmp_path, f"[default]\n{program(tmp_path, after(seconds=-1))}\n")
    assert {"x", "xx"} <= keys_used(aws)


def test_a_role_is_assumed_with_its_source_profile(aws, tmp_path):
    configure(tmp_path, "[profile work]\nrole_arn = arn:aws:iam::1:role/r\nsource_profile = base\n")
    (tmp_path / ".aws" / "credentials").write_text("[base]\naws_access_key_id = base\naws_secret_access_key = s\n")
    assert keys_used(aws, storage_options={"profile": "work"}) == {"role-of-base"}


def test_sso_uses_the_token_of_the_last_login(aws, tmp_path):
    session = "[sso-session corp]\nsso_region = us-east-1\nsso_start_url = https://example.org/start\n"
    configure(tmp_path, f"[default]\nsso_session = corp\nsso_account_id = 1\nsso_role_name = r\n{session}")
    with pytest.raises(unionscan.PermissionDeniedError, match="aws sso login"):
        keys_used(aws)
    cache = tmp_path / ".aws" / "sso" / "cache"
    cache.mkdir(parents=True)
    token = {"accessToken": "token", "expiresAt": after(hours=1)}
    (cache / f"{hashlib.sha1(b'corp').hexdigest()}.json").write_text(json.dumps(token))
    assert keys_used(aws) == {"sso-token"}


@pytest.mark.parametrize("token", ["secret", None])
def test_a_container_is_asked_with_its_token(aws, monkeypatch, token):
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{aws.url}/container")
    if token:
        monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN", token)
    assert keys_used(aws) == {f"container-{token or 'open'}"}


def test_a_program_that_fails_is_explained(aws, tmp_path):
    configure(tmp_path, "[default]\ncredential_process = echo the vault is sealed >&2; exit 3\n")
    with pytest.raises(unionscan.PermissionDeniedError, match=r"profile `default`.*the vault is sealed"):
        keys_used(aws)


def test_a_ca_bundle_is_trusted(aws, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=test", *extensions]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = aws.get_request

    def accept_securely():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    monkeypatch.setattr(aws, "get_request", accept_securely)
    options = {"endpoint": aws.url.replace("http", "https"), "access_key_id": "own", "secret_access_key": "s"}
    with pytest.raises(unionscan.IoError, match="AWS_CA_BUNDLE"):
        keys_used(aws, storage_options=options)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(key))
    with pytest.raises(unionscan.InvalidArgumentError, match="no certificate"):
        keys_used(aws, storage_options=options)
    monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
    assert keys_used(aws, storage_options=options) == {"own"}
