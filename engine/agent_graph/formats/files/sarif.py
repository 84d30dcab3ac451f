"""Results as a SARIF 2.1.0 log, with paths that are relative to the working folder."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from agent_graph import __version__
from agent_graph.core.errors import Severity
from agent_graph.core.serialisation import Json, Record
from agent_graph.core.text import printable
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.files.relative import relative_path, with_relative_paths

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


class Result(NamedTuple):
    """`source` is `file`, `file:line` or `file:line:column`."""

    rule: str
    severity: Severity
    message: str
    source: str
    state: Record | None = None


def sarif_json(command: str, results: Iterable[Result]) -> str:
    """Code scanning keeps one run for each category, so each `command` is a category."""
    written = list(map(_result, results))
    rules = [{"id": rule} for rule in dict.fromkeys(each["ruleId"] for each in written)]
    run = {
        "tool": {"driver": {"name": "agent-graph", "version": __version__, "rules": rules}},
        "automationDetails": {"id": f"agent-graph/{command}/"},
        "columnKind": "unicodeCodePoints",
        "results": written,
    }
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    return json_bytes(log, indent=True).decode() + "\n"


def _result(result: Result) -> Json:
    return {
        "ruleId": result.rule,
        "level": "note" if result.severity == "info" else result.severity,
        "message": {"text": _plain(with_relative_paths(result.message))},
        "locations": [{"physicalLocation": _location(result.source)}],
        **({"properties": {"state": result.state.to_dict()}} if result.state else {}),
    }


def _location(source: str) -> Json:
    path, *numbers = re.split(r":(?=\d+(?::\d+)?$)", source)
    region = dict(zip(("startLine", "startColumn"), map(int, numbers), strict=False))
    uri = quote(os.fsencode(relative_path(path)))
    return {"artifactLocation": {"uri": uri}, **({"region": region} if region else {})}


def _plain(text: str) -> str:
    """In a SARIF message, `{0}` is a placeholder and `[text](target)` is a link."""
    text = printable(text).replace("{", "{{").replace("}", "}}")
    return re.sub(r"[][\\]", r"\\\g<0>", text) if "](" in text else text
