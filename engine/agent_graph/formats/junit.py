"""Test results as JUnit XML, with a suite for each Graph."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agent_graph.core.text import printable
from agent_graph.formats.files.paths import relative_path, with_relative_paths


class Result(NamedTuple):
    """With `is_error`, the `failures` say why it could not be run."""

    suite: str
    name: str
    path: Path
    failures: tuple[str, ...]
    explanation: str = ""
    is_error: bool = False


def junit_xml(results: Sequence[Result]) -> str:
    top = Element("testsuites", _totals(results))
    for name in dict.fromkeys(result.suite for result in results):
        members = [result for result in results if result.suite == name]
        suite = SubElement(top, "testsuite", _totals(members), name=printable(name))
        suite.extend(map(_case, members, _distinct_names(members)))
    indent(top)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(top, "unicode")}\n'


def _case(result: Result, name: str) -> Element:
    file = printable(relative_path(result.path))
    case = Element("testcase", name=name, classname=printable(result.suite), file=file)
    if result.failures:
        lines = [printable(with_relative_paths(each)) for each in result.failures]
        problem = SubElement(case, "error" if result.is_error else "failure", message=lines[0])
        problem.text = "\n".join([*lines, "", printable(result.explanation)])
    return case


def _distinct_names(results: Sequence[Result]) -> Iterator[str]:
    """CI systems show only one of the cases that share a class name and a name."""
    uses, taken = Counter(result.name for result in results), Counter[str]()
    for result in results:
        file = f" ({relative_path(result.path)})" if uses[result.name] > 1 else ""
        name = printable(result.name + file)
        while taken[name]:
            taken[name] += 1
            name = f"{name} #{taken[name]}"
        taken[name] = 1
        yield name


def _totals(results: Sequence[Result]) -> dict[str, str]:
    errors = sum(result.is_error for result in results)
    failures = sum(bool(result.failures) for result in results) - errors
    return {"tests": str(len(results)), "failures": str(failures), "errors": str(errors)}
