"""What an agent may do with a Run: ask what is next, report on it, and ask why."""

import threading
from collections.abc import Callable
from functools import partial

from agent_graph.api.provider import Provider
from agent_graph.api.run import Run, program_of
from agent_graph.api.run_file import RunFile
from agent_graph.records.explanation import Explanation
from agent_graph.records.run import RunStatus
from agent_graph.records.state import outcome_word
from agent_graph.runs.agent import Agent, with_observations
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.memory import Facts
from agent_graph.runs.steps import StepReport


class AgentSession:
    """An agent's calls. Each reloads the Provider and the observations, so edits count at once.

    `observe` gives None if the host has no file of them.
    """

    def __init__(
        self, file: RunFile, load: Callable[[], Provider], observe: Callable[[], Facts | None]
    ) -> None:
        self._file, self._load, self._observe = file, load, observe
        self._agent = Agent()
        self._lock = threading.Lock()

    def next(self) -> RunStatus:
        with self._lock:
            provider = self._load()
            return self._observed(provider, self._observe()).status(provider)

    def report(self, key: str, outcome: str, revision: str) -> RunStatus:
        with self._lock:
            provider, seen = self._load(), self._observe()
            program = program_of(self._observed(provider, seen).select(provider))
            report = StepReport(key, outcome_word(key, outcome), revision=revision)

            def take_report(run: Run) -> Run:
                # A rollback that is now reported lets in the observations that waited for it.
                reported = self._agent.report(run, program, report, seen or {})
                return self._taking(seen, provider, reported)

            return self._file.change(take_report).status(provider)

    def why(self, key: str | None) -> Explanation:
        with self._lock:
            provider = self._load()
            return self._observed(provider, self._observe()).explain(provider, key or None)

    def _observed(self, provider: Provider, seen: Facts | None) -> Run:
        return self._file.change(partial(self._taking, seen, provider))

    def _taking(self, seen: Facts | None, provider: Provider, run: Run) -> Run:
        run.check_graph(provider)
        self._agent.note(run, program := program_of(run.select(provider)))
        if seen is not None:
            run = with_observations(run, RunGraph.of(program), seen)
            self._agent.note(run, program)
        return run
