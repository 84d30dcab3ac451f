"""The explanations of a chunk, as a column of JSON for each field that varies.

The first row of each kind is explained as a single state is. The others reuse its bytes.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

import orjson

from agent_graph.batch.census import Mask
from agent_graph.batch.flow import ChunkDecisions
from agent_graph.batch.kinds import Features, Varying, kinds_of
from agent_graph.batch.read import ChunkRows
from agent_graph.batch.write import Gap, leading_candidates, template_of
from agent_graph.core.limits import MIB
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.dead_ends import dead_ends
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Program
from agent_graph.evaluator.session.sets import union
from agent_graph.explanation.explainer import Explainer, remedy_budget
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.explanation import Explanation, FactInput, Input
from agent_graph.records.state import State
from agent_graph_rulesets.checks import find
from agent_graph_rulesets.language import STUCK
from agent_graph_rulesets.ranking import decided_by

Value = TypeVar("Value")

_FIELDS = "node", "steps", "decidedBy", "blockers", "deadEnds", "remedy"
_CAPACITY = 16 * MIB
_FEATURE_BYTES = 150  # about what a cache holds for each feature of a kind
_FOUND = Gap.STEPS.mark  # stands for the value of a fact, in the steps of a kind


class Explanations:
    """Explains each row on its own."""

    checks: Sequence[CompiledCheck] = ()

    def __init__(self, program: Program) -> None:
        self._program = program

    def form(self, evaluation: Evaluation, has_route: bool) -> bytes:
        """The template. It has a gap for each of `_FIELDS`, whose columns come in that order."""
        explanation = Explanation(
            evaluation,
            node=Gap.NODE.mark,
            offered=has_route,
            steps=Gap.STEPS.mark,
            decided_by=Gap.DECIDED_BY.mark,
            blockers=Gap.BLOCKERS.mark,
            dead_ends=Gap.DEAD_ENDS.mark,
            remedy=Gap.REMEDY.mark,
            _narrate=NotImplemented,
        )
        return template_of(explanation)

    def columns(self, rows: ChunkRows, decided: ChunkDecisions) -> list[Sequence[bytes]]:
        cells = [[b""] * len(_FIELDS)] * rows.count
        for row in rows.among(decided.selected):
            cells[row] = self._cells(rows.state(row))
        return list(zip(*cells, strict=True))

    def _cells(self, state: State) -> list[bytes]:
        written = Explainer(self._program, state).explain().to_dict()
        return [json_bytes(written[field]) for field in _FIELDS]


class _Cache(Generic[Value]):
    """Values by kind. It starts afresh when it is full."""

    def __init__(self) -> None:
        self.values: dict[Hashable, Value] = {}
        self._size = 0

    def add(self, kind: Hashable, value: Value, size: int) -> Value:
        if self._size > _CAPACITY:
            self.values, self._size = {}, 0
        self._size += size
        self.values[kind] = value
        return value


class _Shared(NamedTuple):
    """What the rows of a kind share. The facts at the `paths` go between the pieces of `steps`."""

    node: bytes
    steps: list[bytes]
    paths: list[list[str]]
    blockers: bytes


class SharedExplanations(Explanations):
    """Explains an Agent Graph's rows by their kinds. The masks must be read for its `checks`."""

    _program: AgentGraphProgram

    def __init__(self, program: AgentGraphProgram) -> None:
        super().__init__(program)
        self._features = Features(program)
        self.checks = self._features.checks
        self._shared = _Cache[_Shared]()
        self._edits = _Cache[Any]()

    def columns(self, rows: ChunkRows, decided: ChunkDecisions) -> list[Sequence[bytes]]:
        top, selected = decided.top, decided.selected
        assert top
        leaders, primary = leading_candidates(rows, decided), defaultdict[str, Mask](int)
        for row, ranked in enumerate(leaders):
            if ranked:
                primary[ranked[0].key] |= 1 << row
        without_route = selected & ~union(primary.values())
        features = self._features.of_steps(top, primary, without_route)
        kinds = kinds_of(features, rows.count, frozenset)
        ends = ((json_bytes(end.to_dict()), states) for end, states in dead_ends(top).items())
        ends_by_row = kinds_of(ends, rows.count, lambda each: b"[%b]" % b",".join(each))
        remedies = self._remedies(rows, decided)
        decider = cache(lambda ranked: json_bytes(decided_by(ranked)))

        shared: dict[Hashable, _Shared] = {}  # these very keys are found with no comparison
        cells = [[b""] * len(_FIELDS)] * rows.count
        for row in rows.among(selected):
            if not (own := shared.get(kind := kinds[row])):
                own = shared[kind] = self._shared_by(kind, rows, row)
            try:
                steps = _filled_in(own, rows.value(row)["facts"]) if own.paths else own.steps[0]
            except TypeError:  # a lone surrogate, which changes how all the steps are escaped
                cells[row] = self._cells(rows.state(row))
                continue
            by, remedy = decider(leaders[row]), remedies.get(row, b"null")
            cells[row] = [own.node, steps, by, own.blockers, ends_by_row[row], remedy]
        return list(zip(*cells, strict=True))

    def _shared_by(self, kind: frozenset[Hashable], rows: ChunkRows, row: int) -> _Shared:
        if known := self._shared.values.get(kind):
            return known
        explanation = Explainer(self._program, rows.state(row)).explain(with_remedy=False)
        varying, paths = {each.path for each in kind if isinstance(each, Varying)}, []

        def with_gap(given: Input) -> Input:
            if not (isinstance(given, FactInput) and given.fact in varying):
                return given
            paths.append(given.fact.split("."))
            return replace(given, found=_FOUND)

        steps = explanation.steps
        if varying:
            steps = tuple(replace(each, inputs=tuple(map(with_gap, each.inputs))) for each in steps)
        text = json_bytes([step.to_dict() for step in steps])
        node, blockers = map(json_bytes, (explanation.node, explanation.blockers))
        shared = _Shared(node, text.split(json_bytes(_FOUND)), paths, blockers)
        return self._shared.add(kind, shared, len(text) + _FEATURE_BYTES * len(kind))

    def _remedies(self, rows: ChunkRows, decided: ChunkDecisions) -> dict[int, bytes]:
        """By row, for the states that are stuck. One search serves all the states of a kind."""
        stuck: Mask = union(m for (status, _), m in decided.verdicts.items() if status in STUCK)
        if not stuck:
            return {}
        from agent_graph.search.finder import remedy_for  # the solver is slow to import

        kinds = kinds_of(self._features.of_remedies(rows.masks, stuck), rows.count, frozenset)
        remedies = {}
        for row in rows.among(stuck):
            state = rows.state(row)
            held = (find(state.facts, path) for path in self._features.holders)
            kind = kinds[row], *(len(each) if type(each) is list else None for each in held)
            if (edits := self._edits.values.get(kind, NotImplemented)) is NotImplemented:
                edits = remedy_for(self._program, state, None, remedy_budget()).edits
                self._edits.add(
                    kind, edits, _FEATURE_BYTES * (len(kinds[row]) + self._program.size)
                )
            if edits:
                remedies[row] = json_bytes(edits.made_in(state).to_dict())
        return remedies


def _filled_in(shared: _Shared, facts: Any) -> bytes:
    pieces = [b""] * (2 * len(shared.steps) - 1)
    pieces[::2] = shared.steps
    pieces[1::2] = [orjson.dumps(find(facts, path)) for path in shared.paths]
    return b"".join(pieces)


def explanations_of(program: Program) -> Explanations:
    if isinstance(program, AgentGraphProgram) and program.cache:
        return SharedExplanations(program)
    return Explanations(program)
