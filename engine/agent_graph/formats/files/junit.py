"""Test results as JUnit XML, with a suite for each Graph."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agent_graph.core.text import printable


class Result(NamedTuple):
    graph: str
    name: str
    path: Path
    failures: tuple[str, ...]
    explanation: str


def junit_xml(results: Sequence[Result]) -> str:
    top = Element("testsuites", _totals(results))
    for graph in dict.fromkeys(result.graph for result in results):
        members = [result for result in results if result.graph == graph]
        suite = SubElement(top, "testsuite", _totals(members), name=printable(graph))
        for result in members:
            names = {"name": result.name, "classname": graph, "file": str(result.path)}
            case = SubElement(suite, "testcase", {k: printable(v) for k, v in names.items()})
            if result.failures:
                failure = SubElement(case, "failure", message=printable(result.failures[0]))
                failure.text = printable("\n".join([*result.failures, "", result.explanation]))
    indent(top)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(top, "unicode")}\n'


def _totals(results: Iterable[Result]) -> dict[str, str]:
    verdicts = [not result.failures for result in results]
    return {"tests": str(len(verdicts)), "failures": str(verdicts.count(False)), "errors": "0"}
