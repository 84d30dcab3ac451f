"""The files that CI reads, `--sarif` and `--junit`. They are written even if the command fails."""

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from agent_graph import AgentGraphError, Diagnostic
from agent_graph.core.errors import did_you_mean, faults_of, os_errors
from agent_graph.formats.files.paths import absolute
from agent_graph.formats.files.writing import write_file
from agent_graph_cli.stderr import as_error

_REPORT = re.compile(rb'\s*(?:\Z|<\?xml|<testsuite|\{.*(?:"runs"|sarif-))', re.DOTALL)


def add_reports(parser: ArgumentParser, *, junit: bool = False) -> None:
    parser.add_argument("--sarif", metavar="FILE", help="also write what is wrong as SARIF")
    parser.set_defaults(junit=None)
    if junit:
        parser.add_argument("--junit", metavar="FILE", help="also write the results as JUnit XML")


def save(file: str | None, text: Callable[[], str]) -> None:
    if file:
        write_file(absolute(file), text().encode())


def save_sarif(options: Namespace, to_sarif: Callable[[str], str]) -> None:
    save(options.sarif, partial(to_sarif, _subject(options)))


@contextmanager
def errors_reported(options: Namespace, command: str) -> Iterator[None]:
    """Write an error of the block to the report files, or CI would read those of an earlier run."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as cause:
        faults = faults_of(as_error(cause))
        for file, text in ((options.sarif, faults_as_sarif), (options.junit, _faults_as_junit)):
            with suppress(AgentGraphError):  # the first error is the one to show
                if file and _may_be_report(file):
                    save(file, partial(text, options, command, faults))
        raise


def _may_be_report(path: str) -> bool:
    """Whether a file is safe to overwrite. After an early failure, it may be an unread input."""
    if path.lower().endswith((".sarif", ".xml")) or not os.path.isfile(path):
        return True
    with os_errors("file-read-failed", f"read {path}"), open(path, "rb") as file:
        start = file.read(1024)
    return bool(_REPORT.match(start))


def faults_as_sarif(options: Namespace, command: str, faults: Iterable[Diagnostic]) -> str:
    from agent_graph.formats.ci_reports import SarifResult, sarif_json

    subject = _subject(options)
    results = (
        SarifResult(f.code, f.severity, f.message + did_you_mean(f.suggestion), f.place or subject)
        for f in faults
    )
    return sarif_json(command, results, subject)


def _faults_as_junit(options: Namespace, command: str, faults: Iterable[Diagnostic]) -> str:
    from agent_graph.formats.ci_reports import JunitCase, junit_xml

    suite, subject = f"agent-graph {command}", _subject(options)
    return junit_xml(
        JunitCase(suite, f.code, absolute(f.path or subject), (str(f),), is_error=True)
        for f in faults
    )


def _subject(options: Namespace) -> str:
    """The file that stands for the Provider: in a category, and for a fault with no place."""
    return str(options.skill or options.manifest or ".")
