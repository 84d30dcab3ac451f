"""The third-party notices of a folder of installed distributions, from their own metadata."""

import json
import re
import sys
from collections.abc import Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

_NOTICE_FILE = re.compile(r"(^|/)(licen[cs]e|copying|notice|authors)", re.IGNORECASE)
_PREFACE = """\
This file holds the packages below, unchanged, each under its own licence. The source of each is
published under that name and version on the Python Package Index, and at the addresses given.
agent-graph-rules holds the compiled core of durable-rules, whose licence is in its vendor folder.
"""


def notices(site: Path) -> str:
    packed = sorted(distributions(path=[str(site)]), key=lambda each: each.name.lower())
    return "\n".join([_PREFACE, *(line for each in packed for line in _notice(each))])


def _notice(distribution: Distribution) -> Iterator[str]:
    files = [
        file
        for file in distribution.files or ()
        if _NOTICE_FILE.search(file.as_posix()) and file.suffix not in (".py", ".pyc")
    ]
    metadata = distribution.metadata
    licences = [*metadata.get_all("License-Expression", []), *metadata.get_all("License", [])]
    licences += [each for each in metadata.get_all("Classifier", []) if each.startswith("License")]
    licences = [each for each in licences if each != "UNKNOWN"]
    if not (files or licences):
        raise SystemExit(f"{distribution.name} states no licence, so it cannot be packed")
    yield f"{'=' * 80}\n{distribution.name} {distribution.version}"
    yield from (f"Licence: {each}" for each in licences)
    for field in ("Author", "Author-email", "Home-page", "Project-URL"):
        yield from (f"{field}: {value}" for value in metadata.get_all(field, []))
    if not files:
        print(f"warning: {distribution.name} comes with no licence text", file=sys.stderr)
        yield "\nIts package has no licence text. The text is with its source.\n"
    yield from _built_in(distribution)
    for file in files:
        yield f"\n--- {file.as_posix()}\n\n{file.read_binary().decode(errors='replace')}"


def _built_in(distribution: Distribution) -> Iterator[str]:
    """Others' code inside it: bundled libraries, and what its bill of materials lists."""
    for file in distribution.files or ():
        if file.parts[0].endswith(".libs"):
            stated = re.search(rb"Copyright \(C\) [ -~]{10,200}", file.read_binary())
            yield f"Bundled: {file.name}. {stated[0].decode().strip() if stated else ''}"
        elif file.name.endswith(".cyclonedx.json"):
            for part in json.loads(file.read_text()).get("components", ()):
                terms = (
                    e.get("expression") or e["license"].get("id") for e in part.get("licenses", ())
                )
                yield f"Built in: {part['name']} {part['version']} ({', '.join(map(str, terms))})"
