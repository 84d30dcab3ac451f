"""One batch: its input is cut into chunks, and each chunk is read, flows and is written."""

import os
import pickle
import time
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import lru_cache, partial
from itertools import chain
from typing import TYPE_CHECKING

from agent_graph.batch.counts import ChunkResult
from agent_graph.batch.flow import LedgerFlow, SetFlow
from agent_graph.batch.job import Job
from agent_graph.batch.json_lines import JsonLines
from agent_graph.batch.lines import warn_once
from agent_graph.batch.read import ChunkRows
from agent_graph.batch.summary import summarise
from agent_graph.batch.tables import TableRows, answers_to
from agent_graph.batch.workers import map_in_workers, usable_cores
from agent_graph.batch.write import AnswerWriter, write
from agent_graph.core.collector import collector_paused
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.logs import inform, warn
from agent_graph.evaluator.agent_graphs.masks import Scanner
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Program, StrayKeys, require_entry
from agent_graph.formats.files.paths import PathOrStream
from agent_graph.records.batch import BatchSummary
from agent_graph.sources.chunks import Chunk, keep_block_memory
from agent_graph.sources.reader import is_folder

if TYPE_CHECKING:
    from agent_graph.providers.json_schemas.facts import FactsSchema


class Answerer:
    """Answers a job's chunks. Its constructor refuses a bad `where`, or a missing facts schema."""

    @collector_paused()
    def __init__(self, job: Job) -> None:
        program = job.program
        self._job = job
        self._flow = (
            SetFlow(job, program) if isinstance(program, AgentGraphProgram) else LedgerFlow(job)
        )
        checks, explanations = list(self._flow.checks), None
        if job.explain:
            from agent_graph.batch.explanations import explanations_of

            explanations = explanations_of(program)
            checks += explanations.checks
        self._scanner = Scanner(program, checks, self._flow.authorities)
        self._facts = _schema_of_facts(program) if job.check_facts else None
        self._format: AnswerWriter | None = None
        if job.writes:
            self._format = TableRows(job.table) if job.table else JsonLines(job, explanations)

    @collector_paused()
    def answer(self, chunk: Chunk) -> ChunkResult:
        rows = ChunkRows(chunk, self._job.options, self._job.program, self._scanner)
        if self._facts:
            rows.require_of_facts(self._facts.require_fit)
        return write(rows, self._flow.decide(rows), self._format)


def _schema_of_facts(program: Program) -> "FactsSchema":
    if isinstance(program, AgentGraphProgram) and program.definitions.policy.facts:
        return program.definitions.policy.facts
    message = (
        "there is no schema to check the facts with; name one as facts in provider.policy.yaml"
    )
    raise AgentGraphError("option-invalid", message)


_WORTH_A_POOL = 0.1  # seconds of work on one core
_FEW_LINES = 100  # a host that waits for each answer gains nothing from a pool
_MOST_SLOW_LINES = 1000  # in a chunk whose states get long explanations, or are replayed one by one


def run_batch(
    job: Job,
    source: PathOrStream,
    output: PathOrStream | None,
    workers: int | None,
    scheduler: str | None,
    progress: Callable[[int, int], None] | None,
    stray_keys: StrayKeys,
) -> BatchSummary:
    if workers is not None and (type(workers) is not int or not 1 <= workers <= 1024):
        raise AgentGraphError("option-invalid", f"workers must be 1 to 1,024, not {workers}")
    require_type(str | None, "an address", scheduler=scheduler)
    require_type(Callable | None, "a function", progress=progress)
    if job.table and (job.routes or job.explain):
        message = "a table has no column for Routes or explanations; write JSON lines for those"
        raise AgentGraphError("option-invalid", message)
    require_entry(job.program)
    answerer, totals, read = Answerer(job), ChunkResult(), Counter[str]()
    keep_block_memory()
    reader = job.options.reader(job.program, lambda size: read.update(bytes=size))
    answers = _answers(job, answerer, reader.chunks(source), workers, scheduler)
    with answers_to(output, job.table) as write, closing(answers):
        for each in answers:
            write(each)
            each.output = b""  # its memory is reused for the next chunk's
            warn_once(each.warnings, totals.warnings)
            totals.add(each)
            stray_keys.notice(each.outcome_keys)
            if progress:
                progress(totals.lines, read["bytes"])
    is_file = isinstance(source, str | os.PathLike) and os.path.isfile(source)
    if (is_file or is_folder(source)) and not totals.lines:
        warn("the input holds no state", input=str(source))
    summary = summarise(job, totals)
    inform("batch finished", states=summary.states, errors=summary.errors)
    return summary


def _answers(
    job: Job,
    answerer: Answerer,
    chunks: Iterator[Chunk],
    workers: int | None,
    scheduler: str | None,
) -> Generator[ChunkResult, None, None]:
    """By default, chunks are answered here until the work has proved worth a pool."""
    count = workers or usable_cores()
    if job.explain or not isinstance(job.program, AgentGraphProgram):
        chunks = (portion for chunk in chunks for portion in chunk.in_portions(_MOST_SLOW_LINES))
    if not scheduler and (workers is None or count == 1):
        seconds = 0.0
        for chunk in chunks:
            if count > 1 and seconds > _WORTH_A_POOL:
                chunks = chain([chunk], chunks)
                break
            started, answers = time.thread_time(), answerer.answer(chunk)
            seconds += time.thread_time() - started if answers.lines > _FEW_LINES else 0
            yield answers
        else:
            return
    answer = partial(_answer_in_worker, zlib.compress(pickle.dumps(job)))
    yield from map_in_workers(answer, chunks, count, scheduler)


def _answer_in_worker(packed_job: bytes, chunk: Chunk) -> ChunkResult:
    return _answerer_of(packed_job).answer(chunk)


@lru_cache(maxsize=2)
def _answerer_of(packed_job: bytes) -> Answerer:
    return Answerer(pickle.loads(zlib.decompress(packed_job)))
