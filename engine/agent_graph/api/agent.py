"""What an agent may do with a Run: ask what is next, report on it, and ask why."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from agent_graph.api import arguments
from agent_graph.api.provider import Provider
from agent_graph.api.run import Run
from agent_graph.api.run_file import RunFile
from agent_graph.core.errors import Diagnostic
from agent_graph.evaluator.projection import revision_of
from agent_graph.records.explanation import Explanation
from agent_graph.records.run import RunStatus
from agent_graph.records.state import outcome_word
from agent_graph.runs.commands import Facts, Step
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.host_file import acceptable_part, returning_evidence
from agent_graph.runs.log import head_of, ruling_on
from agent_graph_rulesets.language import Outcome
from agent_graph_rulesets.ranking import rank


class AgentSession:
    """An agent's calls. Each reloads the Provider and the observations, so edits count at once.

    `observe` gives None if the host has no file of them. All that is remembered is in the Run.
    """

    def __init__(
        self, file: RunFile, load: Callable[[], Provider], observe: Callable[[], Facts | None]
    ) -> None:
        self._file = file
        self._load = load
        self._observe = observe

    def next(self) -> RunStatus:
        provider = self._load()
        return _status(provider, *self._observed(provider, self._seen()))

    def report(self, key: str, outcome: str, revision: str) -> RunStatus:
        provider = self._load()
        seen = self._seen()
        step = Step(
            key, outcome_word(key, outcome), revision=revision, for_user=False, by_agent=True
        )
        self._observed(provider, seen)
        self._file.change(partial(_after_report, provider, step, seen or {}))
        # A rollback that is now reported lets in the observations that waited for it.
        return _status(provider, *self._observed(provider, seen))

    def why(self, key: str | None) -> Explanation:
        provider = self._load()
        return self._observed(provider, self._seen())[0].explain(provider, key or None)

    def _seen(self) -> Facts | None:
        seen = self._observe()
        return None if seen is None else arguments.required_facts("the file of facts", seen)

    def _observed(self, provider: Provider, seen: Facts | None) -> tuple[Run, list[Diagnostic]]:
        """The Run with the news of the host's file, and notices of what it could not take."""
        notices: list[Diagnostic] = []

        def take(run: Run) -> Run:
            run.check_graph(provider)
            run, program = run.tick(), run._program(provider)
            # One observation, such as a rollback's evidence, may let in another that had to wait.
            while seen is not None:
                attempt = partial(ruling_on, run, program)
                news, notices[:] = acceptable_part(
                    head_of(run), RunGraph.of(program), seen, attempt
                )
                if not news:
                    break
                run = run._after(news, program, {})
            return run

        return self._file.change(take), notices


def _after_report(provider: Provider, step: Step, seen: Facts, run: Run) -> Run:
    node = RunGraph.of(program := run._program(provider)).node(step.node)
    if step.outcome is Outcome.COMPLETED:
        step = step._replace(patch=returning_evidence(head_of(run), node, seen))
    return run._after(step, program, {"by": "agent"})


def _status(provider: Provider, run: Run, notices: list[Diagnostic]) -> RunStatus:
    """The Run's status, with the best Route that nobody holds."""
    status = replace(run.status(provider), unapplied=tuple(notices) or None)
    if not (held := {claim.node for claim in status.claims}):
        return status
    program = run._program(provider)
    state = run.state()
    free = [each for each in program.decide(state).candidates if each.key not in held]
    best = rank(free, revision_of(program, state), 1)
    return replace(status, route=run._route_to(provider, best[0][1].key) if best else None)
