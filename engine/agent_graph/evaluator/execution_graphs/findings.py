"""What `check` reports of an execution graph."""

from collections.abc import Iterator

from agent_graph.core.text import counted
from agent_graph.evaluator.execution_graphs.lints import runtime_lints
from agent_graph.evaluator.execution_graphs.long_loops import MOST_VISITS, long_loops
from agent_graph.evaluator.execution_graphs.model import Topology
from agent_graph.formats.files.document import Document
from agent_graph.formats.schemas.execution import EXECUTION_GRAPH
from agent_graph.formats.schemas.validation import unknown_fields
from agent_graph.formats.schemas.wording import without_case_style
from agent_graph.records.findings import Finding


def findings_of(graph: str, topology: Topology, document: Document) -> Iterator[Finding]:
    """The warnings, and then the notes."""
    entry = document.value["entry"]
    for code, node, message, edge in runtime_lints(topology, entry):
        at = ("nodes", topology.positions[node]) if edge is None else ("edges", edge)
        yield Finding(code, "warning", f"{graph}/{node}", message, document.source(at))
    for router, laps in long_loops(topology, entry).items():
        position = topology.positions[router]
        message = (
            f'"{router}" has maxIterations {topology.nodes[position].fields["maxIterations"]},'
            f" but after it has looped {counted(laps, 'time')} a run can pass the {MOST_VISITS}"
            " visits at which Greentic's runtime fails it"
        )
        source = document.source(("nodes", position, "maxIterations"))
        yield Finding("visit-limit-exceeded", "info", f"{graph}/{router}", message, source)
    yield from _ignored_fields(graph, document)


def _ignored_fields(graph: str, document: Document) -> Iterator[Finding]:
    written = document.value
    for pointer, name, rules in unknown_fields(written, EXECUTION_GRAPH):
        fields = {without_case_style(field): field for field in rules["schema"]}
        if meant := fields.get(without_case_style(name)):
            node = written["entry"]
            if pointer:
                node = written[pointer[0]][pointer[1]]["id" if pointer[0] == "nodes" else "from"]
            message = f'"{name}" is ignored, here and by Greentic\'s runtime; write "{meant}"'
            source = document.source((*pointer, name))
            yield Finding("field-ignored", "info", f"{graph}/{node}", message, source)
