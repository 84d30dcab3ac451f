"""One batch, from its input to its output."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain

from agent_graph.batch.answerer import Answerer
from agent_graph.batch.job import Answers, Job
from agent_graph.batch.lines import warn_once
from agent_graph.batch.output import answers_to
from agent_graph.batch.summary import summarise
from agent_graph.batch.workers import (
    answer_elsewhere,
    dask_workers,
    local_workers,
    usable_cores,
)
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.logs import log
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import StrayKeys, require_entry
from agent_graph.records.batch import BatchSummary
from agent_graph.sources.chunks import Chunk
from agent_graph.sources.reader import Source
from agent_graph.sources.streams import keep_block_memory

_WORTH_A_POOL = 0.1  # seconds of work on one core
_FEW_LINES = 100  # a host that waits for each answer gains nothing from a pool
_MOST_SLOW_LINES = 500  # in a chunk whose states are explained or replayed one by one


def run_batch(
    job: Job,
    source: Source,
    output: Source | None,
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
    answerer, totals, read = Answerer(job), Answers(), Counter[str]()
    keep_block_memory()
    reader = job.reading.reader(job.program, lambda size: read.update(bytes=size))
    answers = _answers(job, answerer, reader.chunks(source), workers, scheduler)
    with answers_to(output, job.table) as write, closing(answers):
        for each in answers:
            write(each)
            warn_once(each.warnings, totals.warnings)
            totals.add(each)
            stray_keys.notice(each.outcome_keys)
            if progress:
                progress(totals.lines, read["bytes"])
    is_stored = isinstance(source, str | os.PathLike) and (
        os.path.isfile(source) or os.path.isdir(source)
    )
    if is_stored and not totals.lines:
        log(logging.WARNING, "the input holds no state", input=str(source))
    summary = summarise(job, totals)
    log(logging.INFO, "batch finished", states=summary.states, errors=summary.errors)
    return summary


def _answers(
    job: Job,
    answerer: Answerer,
    chunks: Iterator[Chunk],
    workers: int | None,
    scheduler: str | None,
) -> Generator[Answers, None, None]:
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
    with dask_workers(scheduler) if scheduler else local_workers(count) as (executor, size):
        yield from answer_elsewhere(executor, size, job, chunks)
