"""A Run as a value, with its changes as pure functions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from agent_graph.api import arguments
from agent_graph.api.arguments import Sending
from agent_graph.api.graph import Graph, unsupported
from agent_graph.api.provider import Provider
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json, fields_in
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.projection import revision_of
from agent_graph.formats.files.paths import PathLike, PathOrStream, absolute
from agent_graph.formats.files.writing import write_text
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.explanation import Explanation
from agent_graph.records.route import Route
from agent_graph.records.run import Claim, RunStatus, Timeline
from agent_graph.records.state import State, checked_run, outcome_word, run_mismatch
from agent_graph.runs import commands
from agent_graph.runs.account import claim_of, consequences_of, past_of, timeline_of
from agent_graph.runs.commands import Command
from agent_graph.runs.deciding.decide import request_for
from agent_graph.runs.deciding.migration import require_harmless
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Lease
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
class Run(RunLog):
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
        require_type(Graph, "a Graph", graph=graph)
        (by, request_id), now = arguments.sender_and_time(sending)
        state = State(arguments.facts("facts", facts), None, authorities)
        asked = graph.provider_id, graph.id, graph.entry, state.facts, state.authorities, history
        return new_run(
            cls,
            program_of(graph),
            state,
            workspace=str(absolute(workspace)),
            with_history=history,
            by=by,
            request=None if request_id is None else request_for(asked, request_id),
            now=now,
        )

    def record(
        self, key: str, outcome: str, detail: Json = ABSENT, **sending: Unpack[Sending]
    ) -> "Run":
        """Record an outcome under a state key, whatever is offered, with any JSON `detail`."""
        require_type(str, "text", key=key)
        command = commands.Record(key, outcome_word(key, outcome), arguments.detail(detail))
        return self._after(command, None, sending)

    def update_facts(
        self,
        facts: Mapping[str, Json],
        *,
        replace_all: bool = False,
        about: Mapping[str, Json] | None = None,
        **sending: Unpack[Sending],
    ) -> "Run":
        """Merge facts by their top-level keys, or replace them all. New evidence starts a lap."""
        given = arguments.required_facts("facts", facts)
        seen = arguments.facts("about", about)
        command = commands.Observe(given, "all" if replace_all else "keys", seen)
        return self._after(command, None, sending)

    def patch_facts(
        self,
        patch: Mapping[str, Json],
        *,
        about: Mapping[str, Json] | None = None,
        **sending: Unpack[Sending],
    ) -> "Run":
        """Apply a JSON Merge Patch: objects merge at every depth, and null removes.

        `about` has facts as the sender saw them. The change is refused if the Run now has others.
        """
        given = arguments.required_facts("a patch", patch)
        seen = arguments.facts("about", about)
        return self._after(commands.Observe(given, "patch", seen), None, sending)

    def set_authorities(self, authorities: Iterable[str], **sending: Unpack[Sending]) -> "Run":
        """Replace all the authorities."""
        command = commands.Authorize(State(authorities=authorities).authorities)
        return self._after(command, None, sending)

    def step(
        self,
        provider: Provider,
        key: str,
        outcome: str,
        *,
        patch: Mapping[str, Json] | None = None,
        about: Mapping[str, Json] | None = None,
        revision: str | None = None,
        claim: int | None = None,
        detail: Json = ABSENT,
        for_user: bool = True,
        **sending: Unpack[Sending],
    ) -> "Run":
        """Start a lap if one is due, patch the facts, and record an offered node's outcome.

        It is refused if the Run has moved on from `revision` or from the facts in `about` or,
        unless the caller speaks `for_user`, if the node is a Gate that needs one. `claim` is the
        number of a claim on the node, which takes the place of a revision. Where attempts are then
        spent, the Run gives up.
        """
        require_type(str, "text", key=key)
        require_type(str | None, "text", revision=revision)
        command = commands.Step(
            key,
            outcome_word(key, outcome),
            arguments.facts("a patch", patch),
            arguments.facts("about", about),
            revision,
            None if claim is None else arguments.claim_number(claim),
            arguments.detail(detail),
            bool(for_user),
        )
        return self._after(command, self._program(provider), sending)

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
        require_type(str | None, "text", key=key)
        command = commands.Claim(key, arguments.holder(sending), arguments.lease(lease))
        run, taken = self._ruled(command, self._program(provider), sending)
        if not taken:
            return run, None
        return run, claim_of(head_of(run), taken, run._route_to(provider, taken.claim.node))

    def renew(
        self, claim: int, *, lease: float = arguments.LEASE_SECONDS, **sending: Unpack[Sending]
    ) -> "Run":
        """Have a claim stand for `lease` seconds from now. The Run does not grow."""
        command = commands.Renew(arguments.claim_number(claim), arguments.lease(lease))
        return self._after(command, None, sending)

    def release(self, claim: int, **sending: Unpack[Sending]) -> "Run":
        """Give back claimed work that has not been begun. That is no attempt."""
        return self._after(commands.Release(arguments.claim_number(claim)), None, sending)

    def tick(self, **sending: Unpack[Sending]) -> "Run":
        """End the leases whose time is up, as every other change does first."""
        return self._after(commands.Expire(), None, sending)

    def reset(
        self, provider: Provider, key: str, *, downstream: bool = False, **sending: Unpack[Sending]
    ) -> "Run":
        """Make a node stale and clear its attempts. If asked, make all downstream stale too."""
        require_type(str, "text", key=key)
        return self._after(commands.Reset(key, bool(downstream)), self._program(provider), sending)

    def migrate(
        self,
        provider: Provider,
        *,
        rename: Mapping[str, str] | None = None,
        **sending: Unpack[Sending],
    ) -> "Run":
        """Accept today's Graph. `rename` moves what is stored under old state keys to new ones."""
        return self._after(
            commands.Migrate(arguments.renames(rename)), self._program(provider), sending
        )

    def checkpoint(self, name: str, **sending: Unpack[Sending]) -> "tuple[Run, Run]":
        """The Run with the event logged, and the copy to keep, which has no authorities."""
        require_type(str, "text", name=name)
        sending = {**sending, "now": arguments.sender_and_time(sending)[1]}
        run = self._after(commands.Checkpoint(name), None, sending)
        if run is self:
            return run, replace(run, authorities=(), _file_name=name)
        copy = self._after(commands.Checkpoint(name, is_copy=True), None, sending)
        return run, replace(copy, _file_name=name)

    def resume(self, name: str, **sending: Unpack[Sending]) -> "Run":
        """The Run that goes on from this checkpoint, which is called `name`."""
        require_type(str, "text", name=name)
        return self._after(commands.Resume(name), None, sending)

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
        graph = self.select(provider)
        state = self.state() if at is None else self.state_at(at)
        evaluation = graph.evaluate(state)
        route = graph.route(state, workspace=self._folder) if evaluation.primary_route else None
        head = head_of(self, at, state)
        claims = tuple(claim_of(head, lease) for lease in head.open_leases.values())
        return RunStatus(evaluation, route, dict(head.attempts), claims)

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
        state = self.state() if at is None else self.state_at(at)
        explanation = (explainer := graph._explainer(state)).explain(node)
        past = tuple(past_of(explanation.node, program_of(graph), head_of(self, at, state)))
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
    def is_guarded(self) -> bool:
        """Whether its guarantees hold. They do from its first step, claim or migration."""
        return head_of(self).is_guarded

    @property
    def _folder(self) -> str:
        return self.workspace or "."

    def _program(self, provider: Provider) -> AgentGraphProgram:
        return program_of(self.select(provider))

    def _after(
        self, command: Command, program: AgentGraphProgram | None, sending: Sending
    ) -> "Run":
        return self._ruled(command, program, sending)[0]

    def _ruled(
        self, command: Command, program: AgentGraphProgram | None, sending: Sending
    ) -> "tuple[Run, Lease | None]":
        ruling = ruling_on(self, program, command, *arguments.sender_and_time(sending))
        run = with_ruling(self, ruling)
        if refusal := ruling.refusal:
            error = LateReportError(refusal.code, refusal.message)
            error.run = run
            raise error
        return run, ruling.lease

    def _route_to(self, provider: Provider, key: str) -> Route | None:
        """The Route of a node, if it is offered."""
        graph = self.select(provider)
        state = self.state()
        for candidate in program_of(graph).decide(state).candidates:
            if candidate.key == key:
                route_id = candidate.route_id(revision_of(graph._program, state))
                return graph.route(state, route_id, workspace=self._folder)
        return None


def program_of(graph: Graph) -> AgentGraphProgram:
    if not isinstance(graph._program, AgentGraphProgram):
        raise unsupported(graph.id, "a Run")
    return graph._program
