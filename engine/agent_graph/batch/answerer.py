"""Answering a chunk of lines, in this process or in a worker: read, flow, write."""

from typing import TYPE_CHECKING

from agent_graph.batch.flow import Replay, SetFlow
from agent_graph.batch.job import Answers, Job
from agent_graph.batch.json_lines import JsonLines
from agent_graph.batch.read import Rows
from agent_graph.batch.tables import TableRows
from agent_graph.batch.write import Format, write
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.masks import Scanner
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Program
from agent_graph.evaluator.projection import Projection
from agent_graph.sources.chunks import Chunk

if TYPE_CHECKING:
    from agent_graph.providers.json_schemas.facts import FactsSchema


class Answerer:
    """To make one refuses a faulty `where`, and `check_facts` with no schema."""

    def __init__(self, job: Job) -> None:
        program = job.program
        self._reading, self._projection = job.reading, Projection(program)
        self._flow = (
            SetFlow(job, program) if isinstance(program, AgentGraphProgram) else Replay(job)
        )
        self._scanner = Scanner(self._projection, self._flow.checks, self._flow.authorities)
        self._facts = _schema_of_facts(program) if job.check_facts else None
        self._format: Format | None = None
        if job.writes:
            self._format = TableRows(job.table) if job.table else JsonLines(job, self._projection)

    def answer(self, chunk: Chunk) -> Answers:
        rows = Rows(chunk, self._reading, self._projection, self._scanner)
        if self._facts:
            rows.require_of_facts(self._facts.require_fit)
        decided = self._flow.decide(rows)
        return write(rows, decided, self._format)


def _schema_of_facts(program: Program) -> "FactsSchema":
    if isinstance(program, AgentGraphProgram) and program.definitions.policy.facts:
        return program.definitions.policy.facts
    message = (
        "there is no schema to check the facts with; name one as facts in provider.policy.yaml"
    )
    raise AgentGraphError("option-invalid", message)
