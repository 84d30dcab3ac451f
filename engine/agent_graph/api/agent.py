"""What an agent may do with a Run: ask what is next, report on it, and ask why."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeVar

from agent_graph.api import arguments
from agent_graph.api.graph import Graph
from agent_graph.api.provider import Provider
from agent_graph.api.run import Run, program_of
from agent_graph.api.run_file import RunFile
from agent_graph.api.status import explanation_of, route_to, status_of
from agent_graph.core.errors import Diagnostic
from agent_graph.evaluator.projection import revision_of
from agent_graph.records.explanation import Explanation
from agent_graph.records.run import RunStatus
from agent_graph.records.state import outcome_word
from agent_graph.runs.commands import Command, Expire, Facts, Sender, Step
from agent_graph.runs.deciding.draft import Ruling
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.host_file import acceptable_part, returning_evidence
from agent_graph.runs.log import head_of, ruling_on, with_ruling
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.ranking import rank

Answer = TypeVar("Answer")


class LockedRun(Protocol):
    """A Run that no other writer can change for now."""

    @property
    def graph(self) -> Graph: ...
    @property
    def head(self) -> Head: ...
    @property
    def workspace(self) -> str | None: ...

    def ruling_on(self, command: Command, sender: Sender = ...) -> Ruling:
        """What the command would come to. Nothing changes."""

    def take(self, command: Command, sender: Sender = ...) -> Ruling: ...


class Keeper(Protocol):
    def _locked(self, work: Callable[[LockedRun], Answer], /) -> Answer:
        """Do the work, and keep what the Run took in it, unless it raises."""


class FileKeeper:
    """A Run's file. Each call loads the Provider anew, so that edits count at once."""

    def __init__(self, file: RunFile, load: Callable[[], Provider]) -> None:
        self._file = file
        self._load = load

    def _locked(self, work: Callable[[LockedRun], Answer]) -> Answer:
        provider = self._load()
        answers = []

        def change(run: Run) -> Run:
            run.check_graph(provider)
            answers.append(work(locked := _LockedFile(run, run.select(provider))))
            return locked.run

        self._file.change(change)
        return answers[0]


class _LockedFile:
    def __init__(self, run: Run, graph: Graph) -> None:
        self.run = run
        self.graph = graph
        self.workspace = run.workspace

    @property
    def head(self) -> Head:
        return head_of(self.run)

    def ruling_on(self, command: Command, sender: Sender = Sender()) -> Ruling:
        return ruling_on(self.run, program_of(self.graph), command, sender)

    def take(self, command: Command, sender: Sender = Sender()) -> Ruling:
        self.run = with_ruling(self.run, ruling := self.ruling_on(command, sender))
        return ruling


class AgentSession:
    """An agent's calls. Each reads the host's observations anew. All it remembers is in the Run.

    `observe` gives None if the host has no file of them.
    """

    def __init__(self, keeper: Keeper, observe: Callable[[], Facts | None]) -> None:
        self._keeper = keeper
        self._observe = observe

    def require_run(self) -> None:
        """Raise now what every call would raise."""
        self._keeper._locked(lambda run: run.head)

    def next(self) -> RunStatus:
        return _status(*self._observed(self._seen()))

    def report(self, key: str, outcome: str, revision: str) -> RunStatus:
        seen = self._seen()
        step = Step(
            key, outcome_word(key, outcome), revision=revision, for_user=False, by_agent=True
        )
        self._observed(seen)
        self._keeper._locked(partial(_report, step, seen or {}))
        # A rollback that is now reported lets in the observations that waited for it.
        return _status(*self._observed(seen))

    def why(self, key: str | None) -> Explanation:
        run, _ = self._observed(self._seen())
        return explanation_of(run.graph, run.head, key or None)

    def _seen(self) -> Facts | None:
        seen = self._observe()
        return None if seen is None else arguments.required_facts("the file of facts", seen)

    def _observed(self, seen: Facts | None) -> tuple[LockedRun, list[Diagnostic]]:
        """The Run with the news of the host's file, and notices of what it could not take."""

        def take_news(run: LockedRun) -> tuple[LockedRun, list[Diagnostic]]:
            run.take(Expire())
            graph = RunGraph.of(program_of(run.graph))
            # One observation, such as a rollback's evidence, may let in another that had to wait.
            while seen is not None:
                news, notices = acceptable_part(run.head, graph, seen, run.ruling_on)
                if not news:
                    return run, notices
                run.take(news)
            return run, []

        return self._keeper._locked(take_news)


def _report(step: Step, seen: Facts, run: LockedRun) -> None:
    node = RunGraph.of(program_of(run.graph)).node(step.node)
    if step.outcome is Outcome.COMPLETED:
        step = step._replace(patch=returning_evidence(run.head, node, seen))
    run.take(step, Sender("agent"))


def _status(run: LockedRun, notices: list[Diagnostic]) -> RunStatus:
    """The Run's status, with the best Route that nobody holds."""
    status = status_of(run.graph, run.head, run.workspace)
    status = replace(status, unapplied=tuple(notices) or None)
    if not (status.route and (held := {claim.node for claim in status.claims})):
        return status
    program = run.graph._program
    state = run.head.state
    free = [each for each in program.decide(state).candidates if each.key not in held]
    best = rank(free, revision_of(program, state), 1)
    route = route_to(run.graph, state, best[0][1].key, run.workspace) if best else None
    return replace(status, route=route)
