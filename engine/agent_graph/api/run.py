"""A Run as a value, with its changes as pure functions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Unpack

from agent_graph.api import arguments
from agent_graph.api.arguments import Sending, StepOptions
from agent_graph.api.changes import Changes
from agent_graph.api.graph import Graph, unsupported
from agent_graph.api.provider import Provider
from agent_graph.api.status import claim_with_route, status_of
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json, fields_in
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.paths import PathLike, PathOrStream, absolute
from agent_graph.formats.files.writing import write_text
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.explanation import Explanation
from agent_graph.records.run import Claim, RunStatus, Timeline
from agent_graph.records.state import State, checked_run, run_mismatch
from agent_graph.runs import commands
from agent_graph.runs.account import consequences_of, past_of, timeline_of
from agent_graph.runs.commands import Command
from agent_graph.runs.deciding.migration import require_harmless
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head, Lease
from agent_graph.runs.log import (
    RunLog,
    events_of,
    head_of,
    history_of,
    new_run,
    ruling_on,
    state_of,
    with_ruling,
)
from agent_graph_rulesets.checks import ABSENT


class LateReportError(AgentGraphError):
    """A report of an external Action that is refused, but logged. Keep `run`, which has the event.

    A `RunFile` has written that Run already.
    """

    run: "Run"


@dataclass(frozen=True)
class Run(RunLog, Changes["Run"]):
    """A state and the numbered log of its changes. `outcomes` and `events` are as a file has them.

    A method that makes a change returns a new Run. Nothing is locked or written, so a host can keep
    Runs wherever it likes. Each change takes `by`, a name for the log; `request_id`, which makes it
    safe to send twice; and `now`, its time, which is by default the present.
    """

    @classmethod
    def from_dict(cls, value: Mapping[str, Json]) -> "Run":
        """Validate and read what `to_dict` wrote."""
        written = checked_run(value)
        lists = {name: tuple(written[name]) for name in ("authorities", "events")}
        return cls(**fields_in(cls, {**written, **lists}))

    @classmethod
    def start(
        cls,
        graph: Graph,
        *,
        workspace: PathLike = ".",
        facts: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
        history: bool = False,
        **sending: Unpack[Sending],
    ) -> "Run":
        """A new Run. With `history`, its events keep enough to rebuild every earlier state."""
        (by, request_id), now = arguments.sender_and_time(sending)
        state, request = arguments.start(graph, facts, authorities, history, request_id)
        return new_run(
            cls,
            program_of(graph),
            state,
            workspace=str(absolute(workspace)),
            with_history=history,
            by=by,
            request=request,
            now=now,
        )

    def step(
        self, provider: Provider, key: str, outcome: str, **options: Unpack[StepOptions]
    ) -> "Run":
        """Start a lap if one is due, patch the facts, and record an offered node's outcome.

        Where the node has retries left, a failure is only logged. Where attempts are then spent,
        the Run gives up.
        """
        return self._after(*arguments.step(key, outcome, options), self._program(provider))

    def claim(
        self,
        provider: Provider,
        key: str | None = None,
        *,
        lease: float = arguments.LEASE_SECONDS,
        **sending: Unpack[Sending],
    ) -> "tuple[Run, Claim | None]":
        """Reserve an offered node for the worker `by`, for `lease` seconds.

        With no `key`, it takes the best immediate node that nobody holds, if there is one.
        """
        command = arguments.claim(key, lease, sending)
        run, taken = self._ruled(command, sending, self._program(provider))
        graph = self.select(provider)
        return run, taken and claim_with_route(graph, head_of(run), taken, self.workspace)

    def reset(
        self, provider: Provider, key: str, *, downstream: bool = False, **sending: Unpack[Sending]
    ) -> "Run":
        """Make a node stale and clear its attempts. If asked, make all downstream stale too."""
        return self._after(arguments.reset(key, downstream), sending, self._program(provider))

    def migrate(
        self,
        provider: Provider,
        *,
        rename: Mapping[str, str] | None = None,
        **sending: Unpack[Sending],
    ) -> "Run":
        """Accept today's Graph. `rename` moves what is stored under old state keys to new ones."""
        return self._after(
            commands.Migrate(arguments.renames(rename)), sending, self._program(provider)
        )

    def cancel(
        self,
        provider: Provider,
        *,
        detail: Json = ABSENT,
        force: bool = False,
        **sending: Unpack[Sending],
    ) -> "Run":
        """End it where it stands. It takes `force` while an effect or a rollback is under way."""
        command = commands.Cancel(arguments.detail(detail), bool(force))
        return self._after(command, sending, self._program(provider))

    def checkpoint(self, name: str, **sending: Unpack[Sending]) -> "tuple[Run, Run]":
        """The Run with the event logged, and the copy to keep, which has no authorities."""
        require_type(str, "text", name=name)
        sending = {**sending, "now": arguments.sender_and_time(sending)[1] or datetime.now(UTC)}
        run = self._after(commands.Checkpoint(name), sending)
        if run is self:
            return run, replace(run, authorities=(), _file_name=name)
        copy = self._after(commands.Checkpoint(name, is_copy=True), sending)
        return run, replace(copy, _file_name=name)

    def resume(self, name: str, **sending: Unpack[Sending]) -> "Run":
        """The Run that goes on from this checkpoint, which is called `name`."""
        require_type(str, "text", name=name)
        return self._after(commands.Resume(name), sending)

    def state(
        self,
        facts: Mapping[str, Json] | None = None,
        outcomes: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
    ) -> State:
        """Its state. Any arguments are added to it as `State.extended` adds them."""
        return state_of(self).extended(facts, outcomes, authorities)

    def state_at(self, sequence: int) -> State:
        """Its state just after the event with this number."""
        require_type(int, "a number", sequence=sequence)
        return history_of(self).state_at(sequence)

    def select(self, provider: Provider) -> Graph:
        """Its own Graph, at its own entry."""
        require_type(Provider, "a Provider", provider=provider)
        self.require_provider(provider.id)
        return provider.graph(self.graph, self.entry)

    def evaluate(self, provider: Provider) -> Evaluation:
        """Evaluate its state on its own Graph and entry. It may raise as `check_graph` does."""
        self.check_graph(provider)
        return self.select(provider).evaluate(self.state())

    def status(self, provider: Provider, *, at: int | None = None) -> RunStatus:
        """Its Evaluation, primary Route, attempts and claims: now, or just after the event `at`."""
        self.check_graph(provider)
        return status_of(self.select(provider), self._head_at(at), self.workspace)

    def explain(
        self,
        provider: Provider,
        node: str | None = None,
        *,
        at: int | None = None,
        html: PathOrStream | None = None,
        unfold: bool = False,
        all_facts: bool = False,
    ) -> Explanation:
        """As `Graph.explain`, with what the events add: laps, attempts and claims."""
        graph = self.select(provider)
        head = self._head_at(at)
        explanation = (explainer := graph._explainer(head.state)).explain(node)
        past = tuple(past_of(explanation.node, program_of(graph), head))
        if html is not None:
            from agent_graph.explanation.page.run import run_page

            page = run_page(
                program_of(graph),
                self,
                at,
                node,
                unfold=unfold,
                all_facts=all_facts,
                explainer=explainer,
            )
            write_text(html, page)
        return replace(explanation, history=past)

    def consequences(self, since: int = 0) -> tuple[str, ...]:
        """In words, what the events after the first `since` did unasked, such as start a lap."""
        require_type(int, "a number", since=since)
        return tuple(consequences_of(events_of(self)[since:], self.graph))

    def timeline(self, provider: Provider) -> Timeline:
        """The Evaluation after each event, by the Provider as it is today."""
        self.check_graph(provider, refuse=False)
        return timeline_of(self.id, history_of(self), self.select(provider)._program)

    def explain_html(
        self,
        provider: Provider,
        node: str | None = None,
        *,
        at: int | None = None,
        unfold: bool = False,
        all_facts: bool = False,
    ) -> str:
        """One offline page of every event and what it changed. It opens `at` an event.

        It shows only the facts that the Graph checks, unless you ask for `all_facts`.
        """
        from agent_graph.explanation.page.run import run_page

        require_type(int | None, "a number", at=at)
        program = self._program(provider)
        return run_page(program, self, at, node, unfold=unfold, all_facts=all_facts)

    def write_scenario(
        self, provider: Provider, path: PathLike, *, name: str | None = None
    ) -> Path:
        """Write its history as a scenario, and return the file's absolute path."""
        from agent_graph.testing.recording import write_history

        require_type(str | None, "text", name=name)
        target = absolute(path)
        write_history(name or target.stem, self._program(provider), self, target)
        return target

    def check_graph(self, provider: Provider, *, refuse: bool = True) -> None:
        """Raise `run-graph-changed`, or only log it, if an edit has put finished work at risk."""
        try:
            require_harmless(head_of(self), RunGraph.of(self._program(provider)))
        except AgentGraphError as error:
            if refuse or error.code != "run-graph-changed":
                raise
            warn(error.message, code=error.code)

    def require_provider(self, provider: str) -> None:
        """Raise `run-provider-mismatch` unless it is a Run of the Provider with this id."""
        if self.provider != provider:
            raise run_mismatch("provider", self.provider, provider)

    @property
    def is_cancelled(self) -> bool:
        """Whether it was ended by `cancel`, whatever its Evaluation says."""
        return head_of(self).is_cancelled

    @property
    def is_guarded(self) -> bool:
        """Whether its guarantees hold. They do from its first step, claim or migration."""
        return head_of(self).is_guarded

    def _head_at(self, at: int | None) -> Head:
        return head_of(self) if at is None else head_of(self, at, self.state_at(at))

    def _program(self, provider: Provider) -> AgentGraphProgram:
        return program_of(self.select(provider))

    def _after(
        self, command: Command, sending: Sending, program: AgentGraphProgram | None = None
    ) -> "Run":
        return self._ruled(command, sending, program)[0]

    def _ruled(
        self, command: Command, sending: Sending, program: AgentGraphProgram | None
    ) -> "tuple[Run, Lease | None]":
        ruling = ruling_on(self, program, command, *arguments.sender_and_time(sending))
        run = with_ruling(self, ruling)
        if refusal := ruling.refusal:
            error = LateReportError(refusal.code, refusal.message)
            error.run = run
            raise error
        return run, ruling.lease


def program_of(graph: Graph) -> AgentGraphProgram:
    if not isinstance(graph._program, AgentGraphProgram):
        raise unsupported(graph.id, "a Run")
    return graph._program
