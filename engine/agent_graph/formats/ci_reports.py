"""The reports that CI reads: JUnit XML and SARIF 2.1.0. Paths start at the repository's top."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agent_graph import __version__
from agent_graph.core.errors import AgentGraphError, Severity
from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json, Record
from agent_graph.core.text import printable
from agent_graph.formats.files.document import decode, read_bytes
from agent_graph.formats.files.json_text import json_file
from agent_graph.formats.files.marks import split_lines
from agent_graph.formats.files.paths import PathLike, absolute, relative_path, with_relative_paths


class JunitCase(NamedTuple):
    """One test's result. With `is_error`, the `failures` say why it could not be run."""

    suite: str
    name: str
    path: Path
    failures: tuple[str, ...]
    explanation: str = ""
    is_error: bool = False


def junit_xml(cases: Iterable[JunitCase]) -> str:
    top = Element("testsuites", _totals(results := list(cases)))
    for name in dict.fromkeys(result.suite for result in results):
        members = [result for result in results if result.suite == name]
        suite = SubElement(top, "testsuite", _totals(members), name=printable(name))
        suite.extend(map(_junit_case, members, _distinct_names(members)))
    indent(top)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(top, "unicode")}\n'


def _junit_case(result: JunitCase, name: str) -> Element:
    file = printable(_path_in_repository(result.path))
    case = Element("testcase", name=name, classname=printable(result.suite), file=file)
    if result.failures:
        lines = [printable(with_relative_paths(each)) for each in result.failures]
        problem = SubElement(case, "error" if result.is_error else "failure", message=lines[0])
        problem.text = "\n".join([*lines, "", printable(result.explanation)])
    return case


def _distinct_names(results: Sequence[JunitCase]) -> Iterator[str]:
    """CI systems show only one of the cases that share a name, so each name is made unique."""
    uses, taken = Counter(result.name for result in results), Counter[str]()
    for result in results:
        file = f" ({relative_path(result.path)})" if uses[result.name] > 1 else ""
        name = printable(result.name + file)
        while taken[name]:
            taken[name] += 1
            name = f"{name} #{taken[name]}"
        taken[name] = 1
        yield name


def _totals(results: Sequence[JunitCase]) -> dict[str, str]:
    errors = sum(result.is_error for result in results)
    failures = sum(bool(result.failures) for result in results) - errors
    return {"tests": str(len(results)), "failures": str(failures), "errors": str(errors)}


_RULES = {
    "test-failed": ("A test case fails", "Put the Graph right, or the case's expect."),
    "coverage-missing": ("No test case covers this", "Add a case: test --generate writes one."),
    "property-violated": ("A property is violated", "verify shows the counterexample."),
    "property-vacuous": ("No state meets a property's premise", "Correct its assume or when."),
    "property-unknown": ("A property was not decided", "Give verify a larger --budget."),
    "node-unreachable": ("No state reaches a node", "Correct the edges to it, or remove it."),
    "node-never-offered": ("A node is never offered", "Correct its checks, or remove it."),
    "entry-never-ends": ("No state completes an entry", "Give it a way to a terminal."),
    "terminal-ambiguous": ("Terminals disagree in one state", "Make their edges exclusive."),
    "terminal-requires-facts": ("A terminal's requiresFacts have no effect", "Check them earlier."),
    "external-effect-ungated": ("An external effect has no Gate", "Put a Gate before it."),
    "repeat-never-exits": ("A repeat edge hides another edge", "Give them different outcomes."),
    "evidence-outlives-rework": ("Old evidence passes new work", "Give the node its own fact."),
    "external-repeated": (
        "A lap can repeat a one-off Action",
        "Move it, or keep it in the policy.",
    ),
    "attempts-count-successes": ("Good items use up attempts", "Give the node retries instead."),
    "loop-unbounded": ("A loop has no limit", "Give its node attempts in the policy."),
    "route-tie": ("Only the Route id picks the primary Route", "Give one node a priority."),
    "outcome-unhandled": ("An outcome leads nowhere", "Add an edge for that outcome."),
    "subgraph-facts-shared": ("Two calls share their evidence", "Give each its own facts."),
    "fact-undeclared": ("A checked fact is not in the schema", "Correct its path, or declare it."),
    "fact-check-impossible": ("No valid facts pass a check", "Correct it, or the facts' schema."),
    "analysis-incomplete": ("A search ran out of time", "Give check a larger --budget."),
    "credential-found": ("A file holds a credential", "Revoke it, and have the host supply it."),
    "machine-path": ("A file names a home folder", "Write a path relative to the Provider."),
    "skill-binding-broken": ("A Skill's binding would not resolve", "Correct its metadata."),
    "stray-file-shipped": ("A bundle would hold a local file", "Move it out of the Provider."),
}


def _rule_texts(rule: str, command: str) -> tuple[str, str]:
    """A rule's summary and advice. For a code with no entry, the code itself is the summary."""
    summary = rule.replace("-", " ").capitalize()
    return _RULES.get(rule, (summary, f"Run agent-graph {command} to see the cause in place."))


_MOST_RESULTS = 25_000
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


class SarifResult(NamedTuple):
    """`source` is `file`, `file:line` or `file:line:column`."""

    rule: str
    severity: Severity
    message: str
    source: str
    state: Record | None = None


def sarif_json(
    command: str, results: Iterable[SarifResult], manifest: PathLike = "provider.yaml"
) -> str:
    """Code scanning keeps one run for each category, so that names `manifest` and `command`."""
    kept = list(results)
    run: dict[str, Json] = {}
    if (excess := len(kept) - _MOST_RESULTS) > 0:
        kept = sorted(kept, key=lambda each: get_args(Severity).index(each.severity))[:-excess]
        event = "GitHub refuses a longer SARIF file, so the least severe results are left out"
        warn(event, count=excess)
        notes = [{"level": "warning", "message": {"text": f"{event}: {excess:,}"}}]
        run["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": notes}]
    rules = [_sarif_rule(rule, command) for rule in dict.fromkeys(each.rule for each in kept)]
    widths = cache(_line_widths)
    run |= {
        "tool": {"driver": {"name": "agent-graph", "version": __version__, "rules": rules}},
        "automationDetails": {"id": f"agent-graph/{command}/{quote(_category_of(manifest))}/"},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(each, widths) for each in kept],
    }
    whole = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    return json_file(whole).decode()


def _path_in_repository(file: PathLike) -> str:
    """A path as CI reads it. With no repository, it starts at the working folder.

    For a file in a submodule, the repository that counts is that of the working folder.
    """
    path = absolute(file)
    working = _repository_of(Path.cwd())
    top = working if working and path.is_relative_to(working) else _repository_of(path.parent)
    return os.path.relpath(path, top or os.curdir).replace(os.sep, "/")


def _repository_of(folder: Path) -> Path | None:
    return next((top for top in (folder, *folder.parents) if os.path.exists(top / ".git")), None)


def _category_of(manifest: PathLike) -> bytes:
    """The manifest's path from the top of its repository, which is the same in every checkout.

    The Provider's id cannot serve as the category, since a manifest that fails to load has none.
    """
    path = absolute(manifest)
    top = _repository_of(path.parent) or os.pardir
    return os.fsencode(os.path.relpath(path, top).replace(os.sep, "/"))


def _sarif_rule(rule: str, command: str) -> Json:
    summary, advice = _rule_texts(rule, command)
    return {
        "id": rule,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": f"{summary}. {advice}"},
        "help": {"text": advice},
    }


def _sarif_result(result: SarifResult, widths: Callable[[str], list[int]]) -> Json:
    path, *numbers = re.split(r":(?=\d+(?::\d+)?$)", result.source)
    line, column, *_ = *map(int, numbers), 1, 1
    width = widths(path)[line - 1] if line <= len(widths(path)) else 0
    end = {"endLine": line, "endColumn": max(width, column) + 1}
    place = {
        "artifactLocation": {"uri": quote(os.fsencode(_path_in_repository(path)))},
        "region": {"startLine": line, "startColumn": column, **end},
    }
    return {
        "ruleId": result.rule,
        "level": "note" if result.severity == "info" else result.severity,
        "message": {"text": _plain(with_relative_paths(result.message))},
        "locations": [{"physicalLocation": place}],
        **({"properties": {"state": result.state.to_dict()}} if result.state else {}),
    }


def _line_widths(path: str) -> list[int]:
    with suppress(AgentGraphError):
        if os.path.isfile(path):
            text = decode(path, read_bytes(path), "parse-failed", errors="replace")
            return list(map(len, split_lines(text)))
    return []


def _plain(text: str) -> str:
    """In a SARIF message, `{0}` is a placeholder and `[text](target)` is a link."""
    text = printable(text).replace("{", "{{").replace("}", "}}")
    return re.sub(r"[][\\]", r"\\\g<0>", text) if "](" in text else text
