"""Things that should not be able to happen in a Graph, as goals for the search."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from operator import itemgetter
from typing import NamedTuple

from agent_graph.core.errors import Severity, did_you_mean
from agent_graph.core.keys import frame_prefix
from agent_graph.core.text import listed
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.outline import Outline
from agent_graph.evaluator.session.sets import NONE, StateSet, union
from agent_graph.providers.definitions.model import Definitions, GraphDefinition, Node
from agent_graph.records.findings import Finding, FindingCode
from agent_graph.records.state import State
from agent_graph.search import goals
from agent_graph.search.goals import Goal
from agent_graph.search.guesses import Nudge
from agent_graph.search.starts import Start
from agent_graph.search.strands import Tally, is_sequential
from agent_graph.search.survey import Question
from agent_graph_rulesets.language import SETBACKS, Availability, Outcome, Status
from agent_graph_rulesets.ranking import Standing, standing
from agent_graph_rulesets.settling import REQUIRED_FACTS_MISSING


class Lint(NamedTuple):
    """A `finding` to make if a state answers the question. `describe` words it for that state."""

    finding: Finding
    question: Question
    describe: Callable[[State], Finding] | None = None


def lints(start: Start) -> Iterator[Lint]:
    """A Start's lints. Those that depend on the work around a call are asked only at the top."""
    terminals = [node for node in start.graph.definition.nodes.values() if node.terminal_outcome]
    if len(terminals) > 1:
        yield _disagreeing_terminals(start, terminals)
    for node in terminals:
        if node.requires:
            fails = goals.settled_by(key := start.key(node.id), REQUIRED_FACTS_MISSING.name)
            message = f"{node.id} still ends the Graph, as blocked, when its facts fail"
            finding = finding_at(start, key, "terminal-requires-facts", "warning", message)
            goal = goals.every(fails, goals.status_is(Status.COMPLETE))
            yield Lint(finding, Question(goal, Nudge(without_fact=node.requires[0].path), key))
    if not start.call:
        yield from _ungated_effects(start)
        yield from _ties(start)
        yield from _unhandled_outcomes(start)


def shared_facts(start: Start) -> Iterator[Finding]:
    """Calls of one Subgraph that share their evidence. Facts are global, so it needs no search."""
    keys: dict[Node, list[str]] = {}
    for key in start.program.outline.offerable:
        keys.setdefault(start.program.node(key), []).append(key)
    for node, (first, *others) in keys.items():
        if node.satisfied_by and others:
            paths = listed(check.path for check in node.satisfied_by)
            message = f"the facts that complete {first} ({paths}) complete {listed(others)} too"
            yield finding_at(start, others[0], "subgraph-facts-shared", "info", message)


def ruled_out_checks(definitions: Definitions, graph: GraphDefinition) -> Iterator[Finding]:
    """The Graph's fact checks that the schema of the facts rules out."""
    if not (schema := definitions.policy.facts):
        return
    for node in graph.nodes.values():
        for part, checks in (("requiresFacts", node.requires), ("satisfiedBy", node.satisfied_by)):
            for index, check in enumerate(checks):
                if objection := schema.objection(check):
                    code, field, message, meant = objection
                    key = frame_prefix(None, graph.id) + node.id
                    source = graph.document.source((*node.pointer, part, index, field))
                    yield Finding(code, "error", key, message + did_you_mean(meant), source)


def finding_at(
    start: Start, key: str, code: FindingCode, severity: Severity, message: str
) -> Finding:
    graph, node = start.node(key)
    return Finding(code, severity, key, message, graph.document.source(node.definition.pointer))


def _disagreeing_terminals(start: Start, terminals: list[Node]) -> Lint:
    def at(node: Node, message: str = "") -> Finding:
        return finding_at(start, start.key(node.id), "terminal-ambiguous", "error", message)

    def describe(state: State) -> Finding:
        _, trace = start.program.trace(state)
        ends = {node: end for node in terminals if (end := trace.outcome(start.key(node.id)))}
        names = listed(f"{node.id} ({end})" for node, end in ends.items())
        return at(next(iter(ends)), f"one state reaches {names}")

    return Lint(at(terminals[0]), Question(goals.status_is(Status.ERROR)), describe)


def _ungated_effects(start: Start) -> Iterator[Lint]:
    program = start.program
    outline, actions = program.outline, program.definitions.actions
    gates = [key for key, node in outline.nodes.items() if node.role == "gate"]

    def gated(key: str) -> Goal:
        # The Gates are found only when the goal is asked, so that the budget limits the walk.
        before = cache(lambda: _gates_before(outline, key, gates) if gates else [])
        return lambda top: union(goals.ends_as(each, Outcome.COMPLETED)(top) for each in before())

    for key in outline.offerable:
        node = program.node(key)
        if node.work.action and actions[node.work.action].effect == "external":
            goal = goals.every(goals.offered(key), goals.negated(gated(key)))
            message = f"{node.id} has an external effect, and is offered with no Gate passed"
            finding = finding_at(start, key, "external-effect-ungated", "warning", message)
            yield Lint(finding, Question(goal, Nudge.recording(key, node, None), key))


def _gates_before(outline: Outline, key: str, gates: list[str]) -> list[str]:
    """The Gates on any way to a node, including those inside earlier calls."""

    def earlier(later: str) -> Iterator[str]:
        yield from (edge.source for edge in outline.incoming[later])
        yield from filter(None, [outline.nodes[later].caller])

    before = reachable(earlier(key), earlier)
    callers = outline.callers(key)
    calls = (each for each in before if outline.nodes[each].role == "call")
    finished_calls = tuple(f"{each}>" for each in calls if each not in callers)
    return [gate for gate in gates if gate in before or gate.startswith(finished_calls)]


def _ties(start: Start) -> Iterator[Lint]:
    if is_sequential((program := start.program).compiled, start.entry):
        return

    def describe(state: State) -> Finding:
        first, *_ = tied = program.decide(state).leaders
        names = listed(candidate.node for candidate in tied)
        message = f"only the Route id decides between {names}; give one a higher priority"
        return finding_at(start, first.key, "route-tie", "info", message)

    keys: dict[Standing, list[str]] = defaultdict(list)
    for key in program.outline.offerable:
        node = program.node(key)
        if node.gate:
            keys[standing(Availability.REQUIRES_USER, node.priority)].append(key)
        if not node.gate or node.gate.delegated_by:
            keys[standing(Availability.IMMEDIATE, node.priority)].append(key)
    tally = Tally(standing)

    @lru_cache(maxsize=2)  # the formulas, and the latest real states
    def tied_in_the_lead(scope: Scope) -> dict[Standing, StateSet]:
        tied, outranked = {}, NONE
        for rank, count in sorted(tally.of(scope.frame).items(), key=itemgetter(0)):
            tied[rank] = count.several & ~outranked
            outranked |= count.some
        return tied

    def tie_at(rank: Standing) -> Goal:
        return lambda scope: tied_in_the_lead(scope).get(rank, NONE)

    for rank, (first, *others) in sorted(keys.items()):
        if others:
            finding = finding_at(start, first, "route-tie", "info", "")
            yield Lint(finding, Question(tie_at(rank)), describe)


def _unhandled_outcomes(start: Start) -> Iterator[Lint]:
    for key in start.program.outline.offerable:
        node = start.program.compiled_node(key)
        handled = {outcome for edge in node.leaving for outcome in edge.definition.outcomes}
        if unhandled := [each for each in SETBACKS if each not in handled]:
            goal = goals.every(goals.ends_as(key, *unhandled), goals.status_is(Status.BLOCKED))
            name = key.removeprefix(start.key(""))
            message = f"nothing follows when {name} is {' or '.join(unhandled)}, so the work stops"
            finding = finding_at(start, key, "outcome-unhandled", "info", message)
            nudge = Nudge.recording(key, node.definition, unhandled[0])
            yield Lint(finding, Question(goal, nudge, key))
