"""Prints a binary's subcommands, flags, their listed values and its JSON keys, one a line."""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

FLIGHTS = str(Path(__file__).resolve().parents[2] / "data" / "flights")

# A line of help that opens a flag or an argument. Wrapped descriptions are indented further.
ENTRY = re.compile(r"^ {2,6}(?:(?P<short>-\w), )?(?P<name>--[\w-]+|[<\[][A-Z_]+[>\]])", re.MULTILINE)


def run(binary: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([binary, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{binary} {' '.join(arguments)} failed: {done.stderr}")
    return done


def subcommands(help_text: str) -> list[str]:
    section = help_text.partition("Commands:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (\S+)", section, re.MULTILINE)


def flags(command: str, help_text: str) -> Iterator[str]:
    entries = list(ENTRY.finditer(help_text))
    ends = [entry.start() for entry in entries[1:]] + [len(help_text)]
    for entry, end in zip(entries, ends, strict=True):
        prefix = command
        if entry["name"].startswith("--"):
            prefix = f"{command} {entry['name']}"
            yield prefix
        if entry["short"]:
            yield f"{command} {entry['short']} is {entry['name']}"
        description = " ".join(help_text[entry.end() : end].split())
        if values := re.search(r"\[possible values: (.*?)\]", description):
            yield from (f"{prefix} takes {value}" for value in values[1].split(", "))


def key_paths(value: object, path: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{path}.{key}"
            yield from key_paths(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")


def json_keys(binary: str) -> Iterator[str]:
    query = [FLIGHTS, "--where", "arr_delay > 600"]
    reports = {
        "explain --format json": run(binary, "explain", *query, "--format", "json").stdout,
    }
    for subcommand, *options in (["schema"], ["summary"], ["summary", "--layout"], ["verify"]):
        call = " ".join([subcommand, *options, "--format json"])
        reports[call] = run(binary, subcommand, FLIGHTS, *options, "--format", "json").stdout
    with tempfile.TemporaryDirectory() as elsewhere:
        reports["index --format json"] = run(binary, "index", FLIGHTS, "--index", elsewhere, "--format", "json").stdout
    for subcommand in ("scan", "count", "explain"):
        messages = run(binary, subcommand, *query, "--stats=json").stderr
        reports[f"{subcommand} --stats=json"] = messages.splitlines()[-1]
    for call, report in reports.items():
        yield from (f"unionscan {call} prints {path}" for path in key_paths(json.loads(report)))


def names(binary: str) -> Iterator[str]:
    overview = run(binary, "-h").stdout
    yield from flags("unionscan", overview)
    for subcommand in subcommands(overview):
        yield f"unionscan {subcommand}"
        if subcommand != "help":
            yield from flags(f"unionscan {subcommand}", run(binary, subcommand, "-h").stdout)
    yield from json_keys(binary)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    print(*sorted(set(names(parser.parse_args().binary))), sep="\n")
