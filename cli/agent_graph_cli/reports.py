"""The files that CI reads, `--sarif` and `--junit`. They are written even if the command fails."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from agent_graph import AgentGraphError
from agent_graph.core.errors import did_you_mean
from agent_graph.formats.files.document import absolute
from agent_graph.formats.files.writing import write_file
from agent_graph_cli.failure import as_error, faults_of


def add_reports(parser: ArgumentParser, *, junit: bool = False) -> None:
    parser.add_argument("--sarif", metavar="FILE", help="also write what is wrong as SARIF")
    parser.set_defaults(junit=None)
    if junit:
        parser.add_argument("--junit", metavar="FILE", help="also write the results as JUnit XML")


def save(file: str | None, text: Callable[[], str]) -> None:
    if file:
        write_file(absolute(file), text().encode())


@contextmanager
def errors_reported(options: Namespace) -> Iterator[None]:
    """An error of the block goes into the files, or CI would read those of an earlier run."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as cause:
        error, subject = as_error(cause), options.skill or options.manifest
        for file, text in ((options.sarif, _sarif), (options.junit, _junit)):
            with suppress(AgentGraphError):  # the first error is the one to show
                save(file, partial(text, error, subject))
        raise


def _sarif(error: AgentGraphError, subject: str) -> str:
    """Code scanning refuses a result with no place, so such a fault is put on the `subject`."""
    from agent_graph.formats.files.sarif import Result, sarif_json

    return sarif_json(
        Result(f.code, f.severity, f.message + did_you_mean(f.suggestion), f.place or subject)
        for f in faults_of(error)
    )


def _junit(error: AgentGraphError, subject: str) -> str:
    from agent_graph.formats.files.junit import Result, junit_xml

    return junit_xml(
        [
            Result("agent-graph", f.code, absolute(f.path or subject), (str(f),), is_error=True)
            for f in faults_of(error)
        ]
    )
