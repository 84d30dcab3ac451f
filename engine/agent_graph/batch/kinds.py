"""Sorting a chunk's rows into kinds, so that what is alike in their explanations is made once.

A row's kind is the set of the features that it has. A feature is a name and a mask, and its name
means the same in every chunk.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import accumulate, compress
from typing import Any, NamedTuple, TypeVar

from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck, CompiledEdge, CompiledNode
from agent_graph.evaluator.agent_graphs.flow import Frame
from agent_graph.evaluator.agent_graphs.masks import MaskReader, row_flags
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import NONE, StateSet, grouped, union
from agent_graph.records.definitions import FactCheck
from agent_graph_rulesets.checks import Operator
from agent_graph_rulesets.language import Status

Name = TypeVar("Name", bound=Hashable)
Kind = TypeVar("Kind")
Feature = tuple[Hashable, StateSet]


def kinds_of(
    features: Iterable[tuple[Name, Any]], count: int, gather: Callable[[Iterable[Name]], Kind]
) -> list[Kind]:
    """For each of `count` rows, the names of its features. Each kind is gathered only once."""
    masks: Any = grouped((name, mask % (1 << count)) for name, mask in features)
    table = b"".join(row_flags(mask).ljust(count, b"\0") for mask in masks.values())
    columns = [table[row::count] for row in range(count)]
    kinds = {column: gather(compress(masks, column)) for column in set(columns)}
    return list(map(kinds.__getitem__, columns))


class Varying(NamedTuple):
    """The feature of a fact whose value no mask tells, so that it must be read from each row."""

    path: str


class Features:
    """Finds the features of an Agent Graph's rows. The masks must be read for its `checks` too."""

    def __init__(self, program: AgentGraphProgram) -> None:
        self._own = list(program.compiled.checks.values())
        paths = dict.fromkeys(check.definition.path for check in self._own)
        along = (accumulate(path.split("."), "{}.{}".format) for path in paths)
        self._exists = {
            path: CompiledCheck(FactCheck(path, Operator.EXISTS, True))
            for each in along
            for path in each
        }
        # Each of these holds for one JSON text only. A number is not among them: 1 is also 1.0.
        self._literals = {
            path: [CompiledCheck(FactCheck(path, Operator.EQUALS, each)) for each in (False, True)]
            for path in paths
        }
        self.checks = [*self._exists.values()]
        self.checks += (check for checks in self._literals.values() for check in checks)
        for check in self._own:
            if isinstance(check.definition.expected, str):
                self._literals[check.definition.path].append(check)
        self._authorities = sorted(program.compiled.authorities)
        self._outline = program.outline
        above = dict.fromkeys(path.rpartition(".")[0] for path in self._exists if "." in path)
        self.holders = [path.split(".") for path in above]  # with checked facts below them

    def of_remedies(self, masks: MaskReader, rows: StateSet) -> Iterator[Feature]:
        """All that a search reads of a state, except for the lengths of its arrays."""
        for check in *self._own, *self._exists.values():
            yield check, rows & masks.passing(check)
        for key in self._outline.nodes:
            for outcome, recorded in masks.outcomes.get(key, {}).items():
                yield (key, outcome), rows & recorded
        for authority in self._authorities:
            yield authority, rows & masks.holding(authority)

    def of_steps(
        self, top: Scope, primary: Mapping[str, StateSet], without_route: StateSet
    ) -> Iterator[Feature]:
        """All that the steps of an explanation depend on. `primary` has the rows of each Route.

        A node's firings depend only on its own reading, and on the nodes whose edges let work
        through to it. So a row has no feature of any other node, such as those of another lane.
        """
        ways = ((key, [key, *self._outline.callers(key)]) for key in primary)
        leading = grouped((each, primary[key]) for key, way in ways for each in way)
        yield from primary.items()
        everyone = without_route | union(primary.values())
        yield from ((rule, everyone & s) for rule, s in top.frame.result.verdicts.items())
        frames = [(top.frame, without_route)]
        for frame, concluded in frames:
            on_the_way = {node: leading.get(frame.key(node), NONE) for node in frame.reached}
            behind = _behind(frame, on_the_way, concluded)
            told = {node: rows | behind[node] for node, rows in on_the_way.items()}
            yield from self._of_frame(frame, told, concluded)
            for node, child in frame.children.items():
                if told[node]:
                    frames.append((child, behind[node] & frame.calling(node)))

    def _of_frame(
        self, frame: Frame, told: Mapping[CompiledNode, StateSet], concluded: StateSet
    ) -> Iterator[Feature]:
        """A node counts in the rows that are `told` of it, and the verdict in the `concluded`."""
        for rule, states in frame.result.verdicts.items():
            yield (frame.prefix, rule), concluded & states
        for node, rows in told.items():
            if not rows:
                continue
            yield (key := frame.key(node), None), rows
            for fired in frame.settling(node), frame.result.offers.get(node, {}):
                yield from (((key, rule), rows & states) for rule, states in fired.items())
            for check in *node.requires, *node.satisfied_by:
                yield check, rows & frame.flow.states.passing(check)
                yield from self._of_value(frame, check.definition.path, rows)

    def _of_value(self, frame: Frame, path: str, rows: StateSet) -> Iterator[Feature]:
        rows &= frame.flow.states.passing(self._exists[path])
        for check in self._literals[path]:
            yield check, rows & (passing := frame.flow.states.passing(check))
            rows &= ~passing
        yield Varying(path), rows


def _behind(
    frame: Frame, on_the_way: Mapping[CompiledNode, StateSet], concluded: StateSet
) -> dict[CompiledNode, StateSet]:
    """By node, the rows in which its outcome leads to a node on the way, or to the verdict."""
    complete = frame.result.status.get(Status.COMPLETE, NONE)
    behind = {
        node: concluded & (reached if node.definition.terminal_outcome else reached & ~complete)
        for node, reached in frame.reached.items()
    }
    arriving = defaultdict[CompiledNode, list[CompiledEdge]](list)
    for edge in (edge for node in frame.reached for edge in node.leaving):
        arriving[edge.target].append(edge)
    agenda = dict.fromkeys(frame.reached)  # the last reached goes first, so most go only once
    while agenda:
        node, _ = agenda.popitem()
        rows = behind[node] | on_the_way[node]
        for edge in arriving[node] if rows else ():
            if more := rows & frame.taking(edge) & ~behind[edge.source]:
                behind[edge.source] |= more
                agenda[edge.source] = None
    return behind
