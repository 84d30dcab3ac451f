"""One batch, from its input to its output."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from itertools import chain
from typing import Any

from agent_graph.batch.answerer import Answerer
from agent_graph.batch.chunks import Chunk, Source, read_chunks
from agent_graph.batch.executors import answer_elsewhere, dask_workers, local_workers, usable_cores
from agent_graph.batch.job import Answers, Job, Tally, summarise
from agent_graph.batch.streams import is_text, keep_block_memory
from agent_graph.core.errors import AgentGraphError, os_errors, require_type
from agent_graph.core.logs import log
from agent_graph.evaluator.program.stray_keys import StrayKeys
from agent_graph.formats.files.document import absolute
from agent_graph.formats.files.writing import replacing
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
    _require_apart(source, output)
    keep_block_memory()
    tally, errors, read = Tally(), Counter[str](), Counter[str]()
    chunks = read_chunks(source, job.program.size, lambda size: read.update(bytes=size))
    answers = _answers(job, chunks, workers, scheduler)
    with _opened(output) as file, closing(answers):
        for each in answers:
            if file:
                with os_errors("file-write-failed", "write the results"):
                    file.write(each.output.decode() if is_text(file) else each.output)
                    file.flush()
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


def _opened(output: Source | None) -> AbstractContextManager[Any]:
    if output is None or hasattr(output, "write"):
        return nullcontext(output)
    return replacing(absolute(output))


def _require_apart(source: Source, output: Source | None) -> None:
    if not isinstance(output, str | os.PathLike) or not os.path.isfile(output):
        return
    with suppress(OSError, ValueError, AttributeError):  # what has no file is not the output
        read = os.stat(source if isinstance(source, str | os.PathLike) else source.fileno())
        real = absolute(os.path.realpath(output))
        places = [real, *real.parents] if real.suffix.lower() == ".json" else [real]
        if any(os.path.samestat(read, place.stat()) for place in places):
            message = f"{output} is input to this batch, and is not replaced"
            raise AgentGraphError("batch-output-is-input", message)
