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


def built(name: str, *targets: str) -> str:
    """The file that Cargo makes for the target of that name."""
    lines = subprocess.check_output(
        ["cargo", "build", "--release", "--locked", "--quiet", "--message-format=json", *targets],
        cwd=ROOT,
        env=os.environ | {"PYO3_BUILD_EXTENSION_MODULE": "1"},
    ).splitlines()
    made = [line for line in map(json.loads, lines) if "filenames" in line and line["target"]["name"] == name]
    return str(made[-1]["filenames"][0])


def embedded() -> str:
    return built("embedded", "--example=embedded")


@functools.cache
def python_package() -> ModuleType:
    folder = HOME / "python"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "bindings/python/unionscan", folder / "unionscan")
    # By itself, as pip builds it: beside the command it would get the features of that one's allocator.
    shutil.copy(built("_native", "--package=unionscan-python"), folder / "unionscan/_native.abi3.so")
    sys.path.insert(0, str(folder))
    return importlib.import_module("unionscan")
