"""Advice on a counterexample: an edit of the policy, or of `without`, that is proved to mend it."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from agent_graph.analysis.properties import Property
from agent_graph.analysis.run_proofs import Verdict, verdict_on
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.limits import Budget, OutOfBudgetError
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.json_text import compact_json
from agent_graph.formats.schemas.properties import MoveKind
from agent_graph.providers.definitions.model import NodePolicy, Policy
from agent_graph.providers.definitions.policy import POLICY_FILE
from agent_graph.runs.deltas import has_value
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.moves import Playing
from agent_graph.search.conditions import as_list
from agent_graph.search.runs.diagrams import bounded
from agent_graph.search.runs.explorer import RunModel
from agent_graph.search.runs.host import Host
from agent_graph.search.runs.replay import ReplayedRun, UnconfirmedError
from agent_graph.search.runs.space import RunSpace

_MOST_EDITS = 8  # each is a whole proof
_INCONCLUSIVE = OutOfBudgetError, MemoryError, UnconfirmedError


class _Edit(NamedTuple):
    wording: str
    policy: Policy


def advice_on(prop: Property, found: ReplayedRun, budget: Budget) -> Iterator[str]:
    """At most one edit of the policy, which a Run enforces, and one of `without`."""
    assert prop.host
    edits = (each for each in _policy_edits(prop, found) if _alters(found, each.policy))
    for edit in islice(edits, _MOST_EDITS):
        if _is_shown(partial(_holds_under, prop, edit.policy), budget):
            yield f"it holds if {POLICY_FILE} {edit.wording}"
            break
    with suppress(*_INCONCLUSIVE):
        if kinds := bounded(partial(_kinds_to_leave_out, prop, prop.host, found.needs), budget):
            file = Path(prop.place.document.name).name
            yield f"it holds if {file} has without: [{', '.join(kinds)}], an assumption"


def _alters(found: ReplayedRun, policy: Policy) -> bool:
    """Whether the counterexample goes otherwise under this policy. If not, it cannot help."""
    playing = Playing.start(_under(policy, found.playing.program))
    try:
        playing = reduce(Playing.after, found.moves, playing)
    except AgentGraphError:
        return True
    return playing.head.state != found.playing.head.state


def _is_shown(claim: Callable[[], bool], budget: Budget) -> bool:
    try:
        return bounded(claim, budget.half())
    except _INCONCLUSIVE:
        return False


def _verdicts(prop: Property, host: Host, policy: Policy) -> Iterator[Verdict]:
    for program in prop.programs:
        space = RunSpace(_under(policy, program), host, [prop.conditions])
        yield verdict_on(RunModel(space), prop)


def _under(policy: Policy, program: AgentGraphProgram) -> AgentGraphProgram:
    definitions = replace(program.definitions, policy=policy)
    return AgentGraphProgram(definitions, program.graph, program.entry)


def _holds_under(prop: Property, policy: Policy) -> bool:
    assert prop.host
    # Steps alone are quick to explore, and what they break, every move does. A trap may differ.
    if not (prop.host.takes_steps_alone or "alwaysPossible" in prop.written):
        steps_alone = replace(prop.host, without=tuple(MoveKind))
        if any(verdict.find for verdict in _verdicts(prop, steps_alone, policy)):
            return False
    is_vacuous = True
    for verdict in _verdicts(prop, prop.host, policy):
        if verdict.find:
            return False
        is_vacuous &= bool(verdict.unmet)
    return not is_vacuous


def _kinds_to_leave_out(
    prop: Property, host: Host, needs: tuple[MoveKind, ...]
) -> tuple[MoveKind, ...]:
    """Leave out a kind that the counterexample needs, then one that the next needs, and so on."""
    if not (new := [kind for kind in needs if kind not in host.without]):
        return ()
    host = replace(host, without=tuple(k for k in MoveKind if k in (*host.without, new[-1])))
    is_vacuous = True
    for verdict in _verdicts(prop, host, prop.programs[0].definitions.policy):
        if verdict.find:
            return _kinds_to_leave_out(prop, host, verdict.find().needs)
        is_vacuous &= bool(verdict.unmet)
    return () if is_vacuous else host.without


def _policy_edits(prop: Property, found: ReplayedRun) -> Iterator[_Edit]:
    """Edits that bear on what happened in the counterexample, the likeliest first."""
    graph = RunGraph.of(found.playing.program)
    policy = graph.policy
    told = found.lasso or found

    def giving(key: str, name: str, **field: Any) -> _Edit:
        nodes = {**policy.nodes, key: policy.nodes.get(key, NodePolicy())._replace(**field)}
        (value,) = field.values()
        return _Edit(f"gives {key} {name}: {compact_json(value)}", replace(policy, nodes=nodes))

    if {MoveKind.OBSERVATIONS, MoveKind.NEW_VALUES}.intersection(told.needs):
        for paths in _narrower_observed(graph, told):
            observed = replace(policy, observed=frozenset(paths))
            yield _Edit(f"has observed: {compact_json(paths)}", observed)
    for key in dict.fromkeys(move["expire"] for move in told.moves if "expire" in move):
        if (node := graph.nodes[key]).is_external:
            yield giving(key, "repeatable", repeatable=not node.policy.repeatable)
    if "mostSteps" in prop.written:
        stepped = Counter(
            move["step"] for move in told.moves[told.loop_at or 0 :] if "step" in move
        )
        for key, _ in stepped.most_common():
            limit = graph.nodes[key].policy.attempts
            if not limit and (graph.nodes[key].repeats_in or found.lasso):
                yield from (giving(key, "attempts", attempts=each) for each in (3, 2, 1))
    for key in as_list(prop.written.get("atMostOnce", [])):
        if not graph.nodes[key].policy.keep:
            yield giving(key, "keep", keep=True)
    for key, own in policy.nodes.items():
        if own.keep and key in graph.nodes:
            yield giving(key, "keep", keep=False)
        if own.evidence_may_change and key in graph.nodes:
            yield giving(key, "evidenceMayChange", evidence_may_change=False)


def _narrower_observed(graph: RunGraph, found: ReplayedRun) -> Iterator[list[str]]:
    """The observed evidence less what came from outside in this Run, and then none at all."""
    observed = list(filter(graph.is_observed, graph.nodes_by_evidence_path))
    patches = [move.get("patch", move.get("facts")) for move in found.moves if "step" not in move]
    unused = [path for path in observed if not any(has_value(each, path) for each in patches)]
    if 0 < len(unused) < len(observed):
        yield unused
    if observed:
        yield []
