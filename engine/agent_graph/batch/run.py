"""One batch, from its input to its output."""

import logging
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain

from agent_graph.batch.answerer import Answerer
from agent_graph.batch.chunks import Chunk, Source, read_chunks
from agent_graph.batch.executors import answer_elsewhere, dask_workers, local_workers, usable_cores
from agent_graph.batch.job import Answers, Job, Tally, summarise
from agent_graph.batch.output import writing_to
from agent_graph.batch.streams import keep_block_memory
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.logs import log
from agent_graph.evaluator.program.stray_keys import StrayKeys
from agent_graph.records.batch import BatchSummary

_WORTH_A_POOL = 16 * 1024 * 1024  # bytes that one core answers in the time a pool takes to start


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
    keep_block_memory()
    tally, errors, read = Tally(), Counter[str](), Counter[str]()
    chunks = read_chunks(source, job.program.size, lambda size: read.update(bytes=size))
    answers = _answers(job, chunks, workers, scheduler)
    with writing_to(output, source) as write, closing(answers):
        for each in answers:
            write(each.output)
            tally.update(each.tally)
            errors.update(each.errors)
            stray_keys.notice(each.outcome_keys)
            if progress:
                progress(tally.total() + errors.total(), read["bytes"])
    summary = summarise(tally, errors)
    log(logging.INFO, "batch finished", states=summary.states, errors=summary.errors)
    return summary


def _answers(
    job: Job,
    chunks: Iterator[Chunk],
    workers: int | None,
    scheduler: str | None,
) -> Generator[Answers, None, None]:
    count = workers or usable_cores()
    if not scheduler and (workers is None or count == 1):
        answerer, done = Answerer(job), 0
        for chunk in chunks:
            if count > 1 and done > _WORTH_A_POOL:
                chunks = chain([chunk], chunks)
                break
            done += len(chunk.lines)
            yield answerer.answer(chunk)
        else:
            return
    with dask_workers(scheduler) if scheduler else local_workers(count) as (executor, size):
        yield from answer_elsewhere(executor, size, job, chunks)
