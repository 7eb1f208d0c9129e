"""The library's messages name the command's flags. This makes them name Python's keywords."""

import csv
import json
import re
import shlex

_SPELLINGS = {
    "--allow-empty": "allow_empty=True",
    "--anonymous": "anonymous=True",
    "--bom": "bom=True",
    "--no-header": "header=False",
    "--no-index": "use_index=False",
    "--no-partitions": "partitions=False",
    "--no-pushdown": "pushdown=False",
    "--output": "write()",
    "--raw-files": "raw_files=True",
    "--skip-corrupt": "skip_corrupt=True",
    "--take": "take()",
    "--trust-index": "trust_index=True",
    "`unionscan files`": "`Scan.files()`",
    "`unionscan index`": "`unionscan.index()`",
    "`unionscan schema PATH --format json`": "`json.dump(unionscan.drift(path), file)`",
    "`unionscan schema PATH --format toml`": "`unionscan.table_file(path)`",
}
_DICTS = {
    "cast": "cast",
    "default": "defaults",
    "rename": "rename",
    "storage-option": "storage_options",
    "try-cast": "try_cast",
}
_OTHERS = (
    "batch-size bloom-filter compression delimiter dictionary exclude exclude-files file-size format index "
    "key-file limit match-by max-[a-z-]+ memory-limit modified-after modified-before offset order-by partition-by "
    "path-pattern row-group-rows sample schema-from select threads time-zone timestamp-digits with-filename "
    "with-row-number"
)

# As the library writes a word for a shell: in single quotes, or of plain characters. A sentence may end after it.
_QUOTED = r"(?:'[^']*'|\\')+"
_PLAIN = r"[\w=.:,-]*[\w=-]"
_PAIR = rf"(?:{_QUOTED}|[\w.:,-]+={_PLAIN})"
_HINT = re.compile(
    rf"""(?P<users_own>^.*\n(?=\ *\^)|(?<![^\s(])(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'))
    | (?<![^\s(])(?:
        (?P<spelled>{"|".join(map(re.escape, _SPELLINGS))})
        | --(?P<dict>{"|".join(_DICTS)})(?P<pairs>(?:\ {_PAIR}(?:\ --(?P=dict)\ {_PAIR})*)?)
        | (?<=out\ with\ )--exclude\ (?P<excluded>{_QUOTED}|{_PLAIN})
        | --(?P<other>{_OTHERS.replace(" ", "|")})(?:[ =](?P<value>{_QUOTED}|DIR|NAME|SIZE|N|position|id))?
    )(?![\w-])""",
    re.VERBOSE | re.MULTILINE,
)


def with_keywords(message: str, path: str | None = None) -> str:
    """The user's own text stays: `path` at the start, whatever is quoted, and a filter above its marker."""
    start = len(path) if path and message.startswith(path) else 0
    return message[:start] + _HINT.sub(_keyword, message[start:])


def _keyword(hint: re.Match[str]) -> str:
    if hint["users_own"]:
        return hint[0]
    if hint["spelled"]:
        return _SPELLINGS[hint["spelled"]]
    if hint["dict"]:
        # A column's name may have a `=`, and a type has one only within its brackets.
        pairs = (
            re.fullmatch(r"(.*)=([^=\[\]]*(?:\[.*)?)", word, re.DOTALL) for word in shlex.split(hint["pairs"])[::2]
        )
        given = {pair[1]: pair[2] for pair in pairs if pair}
        return f"{_DICTS[hint['dict']]}={_literal(given) if given else ''}"
    if hint["excluded"]:
        return f"exclude={_literal(next(csv.reader(shlex.split(hint['excluded']))))}"
    value = hint["value"] or ""
    shown = value if value.isupper() or not value else _literal(shlex.split(value)[0])
    return f"{hint['other'].replace('-', '_')}={shown}"


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
