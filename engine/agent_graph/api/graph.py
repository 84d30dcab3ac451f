"""A compiled Graph: what a host asks its questions of.

Whatever a plain evaluation does not need is imported late, since agents run one at every step.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, BinaryIO

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.program.interface import Kind, RouteContext
from agent_graph.evaluator.program.projection import Projection, rank
from agent_graph.evaluator.program.stray_keys import StrayKeys
from agent_graph.formats.files.document import PathLike, absolute
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.receipts import GivenReceipts, Receipts
from agent_graph.records.route import Route
from agent_graph.records.state import State

if TYPE_CHECKING:
    from agent_graph.analysis.diff import DiffReport
    from agent_graph.batch.summary import BatchSummary
    from agent_graph.evaluator.session.listing import RuleListing
    from agent_graph.explanation.explainer import Explainer
    from agent_graph.explanation.record import Explanation

_EMPTY = State()


class Graph:
    """One Graph at one entry. Get it from `Provider.graph`. Threads may share it."""

    def __init__(self, kind: Kind, graph: str | None, entry: str, *, cache: bool) -> None:
        self._kind = kind
        self._cache = cache
        self._program = kind.compile(graph, entry, cache=cache)
        self._projection = Projection(self._program)
        self._stray_keys = StrayKeys(self._program)
        self.provider_id: str = self._program.provider
        self.id: str = self._program.graph
        self.entry: str = entry
        self.entries: Mapping[str, str] = self._program.entries

    def evaluate(self, state: State = _EMPTY) -> Evaluation:
        revision = self._revision(state)
        decision = self._program.decide(state)
        return self._projection.evaluation(decision, revision, rank(decision, revision))

    def evaluate_many(self, states: Iterable[State]) -> Iterator[Evaluation]:
        """Lazily, and in order."""
        return map(self.evaluate, states)

    def route(
        self,
        state: State = _EMPTY,
        route_id: str | None = None,
        *,
        revision: str | None = None,
        workspace: PathLike = ".",
        receipts: GivenReceipts = (),
    ) -> Route:
        """Resolve a candidate: by default the primary one.

        Give the `revision` that was evaluated to be refused if the state has moved on. `receipts`
        are `ReadReceipt`s, or an `agent-graph.resource-read-receipts.v1` document.
        """
        current = self._revision(state)
        if revision not in (None, current):
            message = f"the state's revision is {current}, not {revision}; evaluate again"
            raise AgentGraphError("route-revision-stale", message)
        decision = self._program.decide(state)
        chosen = [each for each in rank(decision, current) if route_id in (None, each[0])]
        if not chosen and route_id is None:
            message = f"{self.id} has no Route: its status is {decision.status}"
            raise AgentGraphError("route-unavailable", message)
        if not chosen:
            message = f"this state has no Route {route_id}; evaluate again"
            raise AgentGraphError("route-stale", message)
        context = RouteContext(
            current, absolute(workspace), Receipts.of(receipts, self.provider_id)
        )
        return self._projection.route(*chosen[0], context)

    def explain(self, state: State = _EMPTY, node: str | None = None) -> "Explanation":
        """Why the primary Route, or the status; or, given a state key, why that node or why not."""
        return self._explainer(state).explain(node)

    def explain_html(self, state: State = _EMPTY, node: str | None = None) -> str:
        """One offline page, with the picture and every node's explanation."""
        from agent_graph.explanation.page import page

        return page(self._explainer(state), node)

    def draw(self, state: State | None = None, *, format: str = "mermaid") -> str:
        """As `mermaid`, `dot` or `svg`. With a state, it marks outcomes, edges taken and Routes."""
        from agent_graph.explanation.drawing.formats import draw
        from agent_graph.explanation.drawing.picture import Picture

        if state is None:
            return draw(Picture(self._program), format)
        explainer = self._explainer(state)
        return draw(Picture(self._program, explainer.trace, explainer.ranked), format)

    def rules(self) -> "RuleListing":
        from agent_graph.evaluator.session.listing import RuleListing

        return RuleListing(self._program.ruleset)

    def batch(
        self,
        source: PathLike | BinaryIO,
        output: PathLike | BinaryIO | None = None,
        *,
        routes: bool = False,
        explain: bool = False,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> "BatchSummary":
        """Evaluate every state of a file, folder or binary stream, and write a JSON line for each.

        By default every core is used, once the input has proved large. `scheduler` is the address
        of a Dask cluster. `progress` is called with the lines answered and the bytes read.
        """
        from agent_graph.batch.answerer import Job
        from agent_graph.batch.run import run_batch

        job = Job(self._kind, self.id, self.entry, self._cache, routes, explain, absolute("."))
        return run_batch(
            job,
            self._projection,
            source,
            output,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            notice_keys=self._stray_keys.notice,
        )

    def diff(
        self, other: "Graph", states: Iterable[State] | PathLike | None = None
    ) -> "DiffReport":
        """What `other`, a later version, does differently.

        `states` may be any input that `batch` reads. By default they are generated from both.
        """
        from agent_graph.analysis.diff import diff

        before, after = ((each._definitions("diff"), each.id, each.entry) for each in (self, other))
        return diff(before, after, states)

    def _definitions(self, operation: str) -> Definitions:
        return self._kind.definitions(operation)

    def _revision(self, state: State) -> str:
        revision = self._projection.revision(state)
        self._stray_keys.notice(state.outcomes)
        return revision

    def _explainer(self, state: State) -> "Explainer":
        from agent_graph.explanation.explainer import Explainer

        explainer = Explainer(self._projection, self._kind.root, state)
        self._stray_keys.notice(state.outcomes)
        return explainer
