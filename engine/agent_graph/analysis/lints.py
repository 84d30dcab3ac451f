"""Things that should not be able to happen in a Graph, as goals for the search."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import accumulate
from operator import or_
from typing import NamedTuple

from agent_graph.core.errors import Severity, did_you_mean
from agent_graph.core.text import listed
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.program.outline import Outline
from agent_graph.evaluator.session.sets import NONE, StateSet, union
from agent_graph.providers.definitions.model import Definitions, GraphDefinition, Node
from agent_graph.records.findings import Finding, FindingCode
from agent_graph.records.state import State
from agent_graph.search import goals
from agent_graph.search.goals import Goal
from agent_graph.search.strands import several_offered, strands_of
from agent_graph.search.survey import Nudge, Question
from agent_graph_rulesets.ranking import Standing, standing
from agent_graph_rulesets.settling import REQUIRED_FACTS_MISSING
from agent_graph_rulesets.words import Availability, Outcome, Resolution, Status

_SETBACKS = Outcome.FAILED, Outcome.UNVERIFIED


class Lint(NamedTuple):
    """The `finding` is made if the question has a state. `describe` words it from that state."""

    finding: Finding
    question: Question
    describe: Callable[[State], Finding] | None = None


def lints(program: AgentGraphProgram, *, is_called: bool) -> Iterator[Lint]:
    """What depends on the whole way to a node, or on what follows it, is judged in the caller."""
    nodes = program.outline.nodes
    terminals = [key for key, node in nodes.items() if node.role == "end" and not node.caller]
    if len(terminals) > 1:
        yield _disagreeing_terminals(program, terminals)
    for key in terminals:
        if (node := program.node(key)).requires:
            fails = goals.settled_by(key, REQUIRED_FACTS_MISSING.name)
            message = f"{node.id} still ends the Graph, as blocked, when its facts fail"
            finding = finding_at(program, key, "terminal-requires-facts", "warning", message)
            yield Lint(finding, Question(goals.every(fails, goals.status_is(Status.COMPLETE))))
    if not is_called:
        yield from _ungated_effects(program)
        yield from _ties(program)
        yield from _unhandled_outcomes(program)


def shared_facts(program: AgentGraphProgram) -> Iterator[Finding]:
    """It needs no search: facts are global, so every call of a Subgraph reads the same ones."""
    keys: dict[Node, list[str]] = {}
    for key in program.outline.offerable:
        keys.setdefault(program.node(key), []).append(key)
    for node, (first, *others) in keys.items():
        if node.satisfied_by and others:
            paths = listed([check.path for check in node.satisfied_by])
            message = f"the facts that complete {first} ({paths}) complete {listed(others)} too"
            yield finding_at(program, others[0], "subgraph-facts-shared", "info", message)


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
    program: AgentGraphProgram, key: str, code: FindingCode, severity: Severity, message: str
) -> Finding:
    return Finding(code, severity, key, message, str(program.outline.nodes[key].place))


def _disagreeing_terminals(program: AgentGraphProgram, terminals: list[str]) -> Lint:
    def at(key: str, message: str = "") -> Finding:
        return finding_at(program, key, "terminal-ambiguous", "error", message)

    def describe(state: State) -> Finding:
        _, trace = program.trace(state)
        ends = {key: outcome for key in terminals if (outcome := trace.outcome(key))}
        names = listed([f"{program.node(key).id} ({end})" for key, end in ends.items()])
        return at(next(iter(ends)), f"one state reaches {names}")

    return Lint(at(terminals[0]), Question(goals.status_is(Status.ERROR)), describe)


def _ungated_effects(program: AgentGraphProgram) -> Iterator[Lint]:
    outline, actions = program.outline, program.definitions.actions
    gates = [key for key, node in outline.nodes.items() if node.role == "gate"]

    def gated(key: str) -> Goal:
        # Found only when it is asked, so that the budget bounds the walks.
        before = cache(lambda: _gates_before(outline, key, gates) if gates else [])
        return lambda scope: union(
            goals.ends_as(each, Outcome.COMPLETED)(scope) for each in before()
        )

    for key in outline.offerable:
        node = program.node(key)
        if node.work.action and actions[node.work.action].effect == "external":
            goal = goals.every(goals.offered(key), goals.negated(gated(key)))
            message = f"{node.id} has an external effect, and is offered with no Gate passed"
            finding = finding_at(program, key, "external-effect-ungated", "warning", message)
            yield Lint(finding, Question(goal, Nudge.recording(key, node, None)))


def _gates_before(outline: Outline, key: str, gates: list[str]) -> list[str]:
    def earlier(later: str) -> Iterator[str]:
        yield from (edge.source for edge in outline.incoming[later])
        yield from filter(None, [outline.nodes[later].caller])

    before = reachable(earlier(key), earlier)
    callers = outline.callers(key)
    finished_calls = tuple(
        f"{each}>" for each in before if outline.nodes[each].role == "call" and each not in callers
    )
    return [gate for gate in gates if gate in before or gate.startswith(finished_calls)]


def _ties(program: AgentGraphProgram) -> Iterator[Lint]:
    def describe(state: State) -> Finding:
        first, *_ = tied = program.decide(state).leaders
        names = listed([candidate.node for candidate in tied])
        message = f"only the Route id decides between {names}; give one a higher priority"
        return finding_at(program, first.key, "route-tie", "info", message)

    standings: dict[Standing, dict[str, Goal]] = defaultdict(dict)
    for key in program.outline.offerable:
        node = program.node(key)
        if node.gate:
            waits = goals.offered(key, Resolution.USER)
            standings[standing(Availability.REQUIRES_USER, node.priority)][key] = waits
        if not node.gate or node.gate.delegated_by:
            standings[standing(Availability.IMMEDIATE, node.priority)][key] = goals.immediate(key)
    ranks, strands = [equals for _, equals in sorted(standings.items())], strands_of(program)

    @lru_cache(maxsize=2)  # the formulas, and the latest real states
    def outranked(scope: Scope) -> list[StateSet]:
        offered = (goals.some(*equals.values())(scope) for equals in ranks)
        return list(accumulate(offered, or_, initial=NONE))

    def leading(rank: int) -> Goal:
        return lambda scope: ~outranked(scope)[rank]

    for rank, equals in enumerate(ranks):
        if len({strands[key] for key in equals}) > 1:
            goal = goals.every(several_offered(equals, strands), leading(rank))
            finding = finding_at(program, next(iter(equals)), "route-tie", "info", "")
            yield Lint(finding, Question(goal), describe)


def _unhandled_outcomes(program: AgentGraphProgram) -> Iterator[Lint]:
    for key in program.outline.offerable:
        node = program.compiled_node(key)
        handled = {
            outcome for edge in node.outgoing + node.repeats for outcome in edge.definition.outcomes
        }
        if unhandled := [each for each in _SETBACKS if each not in handled]:
            goal = goals.every(goals.ends_as(key, *unhandled), goals.status_is(Status.BLOCKED))
            name = key.removeprefix(frame_prefix(None, program.graph))
            message = f"nothing follows when {name} is {' or '.join(unhandled)}, so the work stops"
            finding = finding_at(program, key, "outcome-unhandled", "info", message)
            yield Lint(finding, Question(goal, Nudge.recording(key, node.definition, unhandled[0])))
