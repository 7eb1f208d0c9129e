"""Release builds of the three ways to run unionscan."""

import functools
import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

from writers import HOME

ROOT = Path(__file__).resolve().parents[2]


def command() -> str:
    return os.environ.get("UNIONSCAN", "target/release/unionscan")


@functools.cache
def built() -> dict[str, str]:
    """The file of each target. One call builds them all, so that they share the library."""
    targets = ["--package=unionscan", "--package=unionscan-python", "--lib", "--example=embedded"]
    lines = subprocess.check_output(
        ["cargo", "build", "--release", "--locked", "--quiet", "--message-format=json", *targets],
        cwd=ROOT,
        env=os.environ | {"PYO3_BUILD_EXTENSION_MODULE": "1"},
    ).splitlines()
    return {made["target"]["name"]: made["filenames"][0] for made in map(json.loads, lines) if "filenames" in made}


def embedded() -> str:
    return built()["embedded"]


@functools.cache
def python_package() -> ModuleType:
    folder = HOME / "python"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "bindings/python/unionscan", folder / "unionscan")
    shutil.copy(built()["_native"], folder / "unionscan/_native.abi3.so")
    sys.path.insert(0, str(folder))
    return importlib.import_module("unionscan")
