"""A compiled Graph: what a host asks its questions of."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import agent_graph
from agent_graph.core.errors import AgentGraphError, require_type
from agent_graph.core.inputs import guarding_inputs
from agent_graph.core.limits import DEFAULT_SECONDS, Budget
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Decision, Program, RouteContext, StrayKeys, require_entry
from agent_graph.evaluator.projection import evaluation_of, require_revision, revision_of, route_of
from agent_graph.evaluator.session.ruleset import RuleListing
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import described
from agent_graph.formats.files.paths import PathLike, PathOrStream, absolute
from agent_graph.records.definitions import AnswerFormat, PictureFormat
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.state import State, StateLike, as_state
from agent_graph_rulesets.ranking import LISTED, rank

if TYPE_CHECKING:
    from agent_graph.explanation.explainer import Explainer

_EMPTY = State()
_MOST_CELLS = 10_000_000  # states times nodes, since any node may be a candidate in any state
_WORTH_MASKS = 512  # states; with fewer, the cache of Decisions may beat a flow of masks


def unsupported(name: str, operation: str) -> AgentGraphError:
    message = f"{name} is an execution graph; {operation} needs a Provider"
    return AgentGraphError("operation-unsupported", message)


class Graph:
    """One Graph at one entry. Get it from `Provider.graph`. Threads may share it.

    A state is a `State`, or a map that `State.from_dict` reads.
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._stray_keys = StrayKeys(program)
        self.provider_id: str = program.provider
        self.id: str = program.graph
        self.entry: str = program.entry
        self.entries: Mapping[str, str] = dict(program.entries)
        self.is_execution_graph: bool = not isinstance(program, AgentGraphProgram)

    def __repr__(self) -> str:
        return f"<Graph {self.id!r} of {self.provider_id!r}, from the entry {self.entry!r}>"

    def evaluate(self, state: StateLike = _EMPTY) -> Evaluation:
        """What may happen next."""
        revision = revision_of(self._program, state := as_state(state))
        return self._evaluation(state, revision, self._program.decide(state))

    def evaluate_many(self, states: Iterable[StateLike]) -> Iterator[Evaluation]:
        """An Evaluation for each state, lazily and in order. A long list is read ahead."""
        is_long = isinstance(states, list | tuple) and len(states) >= _WORTH_MASKS
        if is_long and isinstance(self._program, AgentGraphProgram) and self._program.cache:
            return map(operator.call, self._read_ahead(self._program, iter(states)))
        return map(self.evaluate, _states(states))

    def route(
        self,
        state: StateLike = _EMPTY,
        route_id: str | None = None,
        *,
        revision: str | None = None,
        workspace: PathLike = ".",
        receipts: Mapping[str, Json] | Iterable[agent_graph.ReadReceipt] = (),
    ) -> agent_graph.Route:
        """Resolve a candidate: by default the primary one.

        Give the `revision` that was evaluated to be refused if the state has moved on. `receipts`
        are `ReadReceipt`s, or an `agent-graph.resource-read-receipts.v1` document.
        """
        from agent_graph.records.route import Receipts

        current = revision_of(self._program, state := as_state(state))
        self._stray_keys.notice(state.outcomes)
        decision = self._program.decide(state)
        require_revision(current, revision)
        ranked = rank(decision.candidates, current, len(decision.candidates))
        chosen = [each for each in ranked if route_id in (None, each[0])]
        if not chosen and route_id is None:
            message = f"{self.id} has no Route: its status is {decision.status}"
            raise AgentGraphError("route-unavailable", message)
        if not chosen:
            message = f"this state has no Route {route_id}; evaluate again"
            raise AgentGraphError("route-stale", message)
        held = Receipts.of(receipts, self.provider_id)
        return route_of(self._program, *chosen[0], RouteContext(current, absolute(workspace), held))

    def explain(
        self,
        state: StateLike = _EMPTY,
        node: str | None = None,
        *,
        html: PathOrStream | None = None,
        unfold: bool = False,
    ) -> agent_graph.Explanation:
        """Explain the primary Route or the status, or why the `node` is or is not offered.

        `html` also gets the page of `explain_html`, with no second search for the remedy.
        """
        explanation = (explainer := self._explainer(state)).explain(node)
        if html is not None:
            from agent_graph.explanation.page.html import state_page
            from agent_graph.formats.files.writing import write_text

            write_text(html, state_page(explainer, node, unfold=unfold))
        return explanation

    def explain_html(
        self, state: StateLike = _EMPTY, node: str | None = None, *, unfold: bool = False
    ) -> str:
        """One offline page, with the picture and every node's explanation."""
        from agent_graph.explanation.page.html import state_page

        return state_page(self._explainer(state), node, unfold=unfold)

    def write_test(self, state: StateLike, path: PathLike, *, name: str | None = None) -> Path:
        """Write a state and today's answer as a test case, and return the file's absolute path."""
        from agent_graph.testing.generation import write_case

        require_type(str | None, "text", name=name)
        revision_of(self._program, state := as_state(state))  # it refuses a state that is not JSON
        target = absolute(path)
        write_case(name or target.stem, self._program, state, target)
        return target

    def draw(
        self,
        state: StateLike | agent_graph.BatchSummary | agent_graph.GraphCounts | None = None,
        *,
        format: PictureFormat = "mermaid",
        whole: bool = False,
        link: Callable[[str], str] | None = None,
    ) -> str:
        """A picture, marked with where a state stands or with the counts of a batch or a store.

        It has the nodes that the entry can reach or, with `whole`, all of them. In SVG, each node
        links to the address that `link` gives for its state key.
        """
        from agent_graph.explanation.drawing.languages import draw
        from agent_graph.explanation.drawing.picture import Markings, batch_marks, store_marks

        marks = Markings()
        if state is not None:
            require_entry(self._program)
            if isinstance(state, agent_graph.BatchSummary):
                marks = batch_marks(self._program.outline, state)
            elif isinstance(state, agent_graph.GraphCounts):
                marks = store_marks(self._program.outline, state)
            else:
                marks = self._explainer(state).marks
        return draw(self._program, marks, format, whole=whole, link=link)

    def node_kinds(self) -> Mapping[str, str]:
        """The kind of each node by state key, with Subgraph calls expanded."""
        return {key: node.kind for key, node in self._program.outline.nodes.items()}

    def rules(self) -> RuleListing:
        """The ruleset that it compiles to."""
        return RuleListing(self._program.ruleset)

    @guarding_inputs("batch-output-is-input")
    def batch(
        self,
        source: PathOrStream,
        output: PathOrStream | None = None,
        *,
        routes: bool = False,
        explain: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        where: Mapping[str, Json] | None = None,
        keep: Iterable[str] = (),
        drop_nulls: bool = False,
        rows_are_facts: bool = False,
        format: AnswerFormat | None = None,
        counts: bool = True,
        html: PathOrStream | None = None,
        check_facts: bool = False,
        by: str | None = None,
    ) -> agent_graph.BatchSummary:
        """Evaluate every state of a file, folder or stream, and write an answer for each.

        By default every core is used, once the input has proved large. `scheduler` is the address
        of a Dask cluster. `progress` is called with the lines answered and the bytes read. `where`
        is a condition that selects states. `format` goes by the extension of `output`. Without
        `counts`, the summary leaves out nodes, edges and dead ends. `html` gets a page of them.
        With `check_facts`, a state whose facts do not fit the policy's schema is an error. `by`
        names a field to keep, by whose values the summary's `groups` split the states.
        """
        from agent_graph.batch.job import Job
        from agent_graph.batch.lines import LineOptions
        from agent_graph.batch.run import run_batch
        from agent_graph.batch.tables import table_layout
        from agent_graph.formats.files.writing import writing_to

        if where is not None and self.is_execution_graph:
            raise unsupported(self.id, "a condition")
        uses_kernel = self._program.cache or self.is_execution_graph
        require_type(str | None, "a field name", by=by)
        options = LineOptions.given(keep, drop_nulls, rows_are_facts, uses_kernel)
        if by is not None and by not in options.keep:
            options = replace(options, keep=(*options.keep, by))
        job = Job(
            program=self._program,
            workspace=absolute("."),
            options=options,
            where=None if where is None else Document.given("the condition", where),
            writes=output is not None,
            table=table_layout(output, format, source, options.keep),
            routes=routes,
            explain=explain and output is not None,
            counts=counts or html is not None,
            check_facts=bool(check_facts),
            by=by,
        )
        run = partial(
            run_batch, job, source, output, workers, scheduler, progress, self._stray_keys
        )
        if html is None:
            return run()
        from agent_graph.explanation.page.batch import BatchPage

        page = BatchPage(self._program, source, where)  # first, to refuse a Graph too large to draw
        with writing_to(html) as write:
            write(page.of(summary := run()).encode())
        return summary

    @guarding_inputs()
    def diff(
        self,
        other: Graph,
        states: Iterable[StateLike] | PathOrStream | None = None,
        *,
        output: PathOrStream | None = None,
        budget: float = DEFAULT_SECONDS,
        keep: Iterable[str] = (),
        drop_nulls: bool = False,
        rows_are_facts: bool = False,
    ) -> agent_graph.DiffReport:
        """What `other`, a later version, does differently.

        `states` may be any input that `batch` reads. With none, a search of up to `budget` seconds
        compares the versions on every state. `output` gets a JSON line for each that changes.
        """
        from agent_graph.analysis.diff import Comparison
        from agent_graph.batch.lines import LineOptions
        from agent_graph.formats.files.writing import writing_to

        require_type(Graph, "a Graph", other=other)
        before, after, deadline = self._program, other._program, Budget.given(budget)
        if not (isinstance(before, AgentGraphProgram) and isinstance(after, AgentGraphProgram)):
            raise unsupported((self if self.is_execution_graph else other).id, "diff")
        with writing_to(output) as write:
            comparison = Comparison(before, after, write)
            if states is None:
                return comparison.of_all_states(deadline)
            if isinstance(states, str | os.PathLike) or hasattr(states, "read"):
                options = LineOptions.given(keep, drop_nulls, rows_are_facts)
                return comparison.of_given_states(options.states(cast(Any, states), before, after))
            return comparison.of_given_states(self._labelled(states))

    def _labelled(self, states: Iterable[StateLike]) -> Iterator[tuple[dict[str, Json], State]]:
        for number, state in enumerate(_states(states), 1):
            revision_of(self._program, state)  # it refuses a state that is not JSON
            yield {"line": number}, state

    def _read_ahead(
        self, program: AgentGraphProgram, states: Iterator[StateLike]
    ) -> Iterator[Callable[[], Evaluation]]:
        """A function for each state, so that an error is raised in turn and stops no other."""
        while chunk := list(islice(states, min(2048, 1 + _MOST_CELLS // program.size))):
            try:
                read = list(map(as_state, chunk))
            except AgentGraphError:
                yield from (partial(self.evaluate, state) for state in chunk)
                continue
            for state, decided in zip(read, program.decide_many(read), strict=True):
                yield partial(self._evaluation, state, *decided)

    def _evaluation(self, state: State, revision: str | None, decision: Decision) -> Evaluation:
        revision = revision or revision_of(self._program, state)
        self._stray_keys.notice(state.outcomes)
        ranked = rank(decision.candidates, revision, LISTED)
        return evaluation_of(self._program, decision, revision, ranked)

    def _explainer(self, given: StateLike) -> Explainer:
        from agent_graph.explanation.explainer import Explainer

        explainer = Explainer(self._program, state := as_state(given))
        self._stray_keys.notice(state.outcomes)
        return explainer


def _states(given: Iterable[StateLike]) -> Iterator[State]:
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        message = f"states must be a list or an iterator of states, not {described(given)}"
        raise AgentGraphError("argument-invalid", message)
    return map(as_state, given)
