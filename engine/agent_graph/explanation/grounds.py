"""Picking out of a trace the firings that an answer rests on, and the nodes in the way."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent_graph.core.walks import reachable
from agent_graph.evaluator.outline import Outline
from agent_graph.evaluator.session.trace import Trace
from agent_graph_rulesets.language import Status


@dataclass(frozen=True)
class Grounds:
    """The firings (`steps`) that an answer rests on. The verdict `ended_by` withdrew an offer."""

    steps: list[int]
    blockers: list[str]
    ended_by: int | None = None


class GroundsFinder:
    def __init__(self, outline: Outline, trace: Trace) -> None:
        self._outline = outline
        self._trace = trace

    def of_offer(self, key: str, *, is_primary: bool) -> Grounds:
        trace = self._trace
        # A caller's outcome and the verdict rest on every candidate, so their causes are left out.
        around = [trace.outcomes[caller] for caller in self._outline.callers(key)]
        around += [trace.verdicts[None]] if is_primary else []
        return Grounds(sorted([*trace.behind([trace.offers[key]]), *around]), [])

    def of_absence(self, key: str) -> Grounds:
        trace = self._trace
        if key not in trace.outcomes:
            blockers, obstacles = self._in_the_way_of([key])
            steps = trace.behind([*obstacles, *self._final_firings(blockers)])
            return Grounds(steps if trace.outcomes else [trace.verdicts[None]], blockers)
        endings = []
        if key in trace.offers and trace.firings[trace.offers[key]].rule.then.availability:
            verdicts = (trace.verdicts[caller] for caller in (*self._outline.callers(key), None))
            endings = [at for at in verdicts if not trace.firings[at].rule.then.keeps_candidates]
        steps = trace.behind([*self._final_firings([key]), *endings[:1]])
        return Grounds(steps, [key], endings[0] if endings else None)

    def of_status(self) -> Grounds:
        trace, verdict = self._trace, self._trace.verdicts[None]
        status = trace.firings[verdict].rule.then.status
        if status is not Status.BLOCKED:
            ends = [str(trace.firings[cause].node) for cause in trace.firings[verdict].causes]
            return Grounds(trace.behind([verdict]), ends if status is Status.ERROR else [])
        stuck = [end.node for end in trace.dead_ends]
        _, obstacles = self._in_the_way_of([key for key in stuck if key not in trace.outcomes])
        leaving = (edge.key for key in stuck for edge in self._outline.outgoing[key])
        obstacles += [trace.edges[edge] for edge in leaving if edge in trace.edges]
        return Grounds(trace.behind([verdict, *obstacles]), stuck)

    def _in_the_way_of(self, keys: list[str]) -> tuple[list[str], list[int]]:
        """Walk back through unreached nodes to reached ones, noting the firings that said no."""
        trace, obstacles = self._trace, []

        def before(key: str) -> Iterator[str]:
            if key in trace.outcomes:
                return
            caller = self._outline.nodes[key].caller
            if caller and caller not in trace.verdicts:
                yield caller
                return
            if key in trace.waits:
                obstacles.append(trace.waits[key])
                if branches := trace.firings[trace.waits[key]].causes:
                    yield from (node for node, offer in trace.offers.items() if offer in branches)
                    return
            for edge in self._outline.incoming[key]:
                if not trace.is_open(edge.key):
                    obstacles.extend([trace.edges[edge.key]] if edge.key in trace.edges else [])
                    yield edge.source

        blockers = [key for key in reachable(keys, before) if key in trace.outcomes]
        return sorted(blockers, key=trace.outcomes.__getitem__), obstacles

    def _final_firings(self, keys: list[str]) -> list[int]:
        return [self._trace.offers.get(key, self._trace.outcomes[key]) for key in keys] + [
            self._trace.outcomes[key] for key in keys
        ]
