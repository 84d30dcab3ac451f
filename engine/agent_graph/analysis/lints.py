"""Things that should not be able to happen in a Graph, as goals for the search."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agent_graph.core.errors import Severity
from agent_graph.core.text import listed
from agent_graph.core.walks import reachable
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program.outline import Outline
from agent_graph.providers.definitions.model import Node
from agent_graph.records.state import State
from agent_graph.search import goals
from agent_graph.search.goals import Goal
from agent_graph_rulesets.ranking import Standing, standing
from agent_graph_rulesets.settling import REQUIRED_FACTS_MISSING
from agent_graph_rulesets.words import Availability, Outcome, Resolution, Status


@dataclass(frozen=True)
class Lint:
    """`describe` gives the node, message and source of the finding, from a state that shows it."""

    code: str
    severity: Severity
    goal: Goal
    node: str
    source: str
    describe: Callable[[State], tuple[str, str, str]]

    @classmethod
    def about(
        cls, code: str, severity: Severity, goal: Goal, node: str, message: str, source: str
    ) -> "Lint":
        return cls(code, severity, goal, node, source, lambda _: (node, message, source))


def lints(program: AgentGraphProgram, *, is_called: bool) -> Iterator[Lint]:
    """Gates and rankings are judged in the calling Graph, which sees the whole way to a node."""
    graphs, outline = program.definitions.graphs, program.outline
    nodes = {key: graphs[graph].nodes[node] for key, graph, node in _identities(program)}
    terminals = [key for key, n in outline.nodes.items() if n.role == "end" and not n.caller]
    # A host can record any outcome for a terminal, but that is no flaw of the Graph.
    as_written = goals.every(*map(goals.nothing_recorded, terminals))
    yield _disagreeing_terminals(program, terminals, as_written)
    for key in terminals:
        if nodes[key].requires:
            fails = goals.settled_by(key, REQUIRED_FACTS_MISSING.name)
            goal = goals.every(fails, goals.status_is(Status.COMPLETE), as_written)
            message = f"{nodes[key].id} still ends the Graph, as blocked, when its facts fail"
            source = str(outline.nodes[key].place)
            yield Lint.about("terminal-requires-facts", "warning", goal, key, message, source)
    if not is_called:
        yield from _ungated_effects(program, nodes)
        yield from _ties(program, nodes)


def _identities(program: AgentGraphProgram) -> Iterator[tuple[str, str, str]]:
    for key, node in program.outline.nodes.items():
        yield key, key.rpartition(">")[2].removesuffix(f"/{node.id}"), node.id


def _disagreeing_terminals(
    program: AgentGraphProgram, terminals: list[str], as_written: Goal
) -> Lint:
    outline = program.outline

    def describe(state: State) -> tuple[str, str, str]:
        _, trace = program.trace(state)
        ends = {key: outcome for key in terminals if (outcome := trace.outcome(key))}
        names = listed([f"{outline.nodes[key].id} ({end})" for key, end in ends.items()])
        first = next(iter(ends))
        return first, f"one state reaches {names}", str(outline.nodes[first].place)

    goal = goals.every(goals.status_is(Status.ERROR), as_written)
    source = str(outline.nodes[terminals[0]].place)
    return Lint("terminal-ambiguous", "error", goal, terminals[0], source, describe)


def _ungated_effects(program: AgentGraphProgram, nodes: dict[str, Node]) -> Iterator[Lint]:
    outline, actions = program.outline, program.definitions.actions
    for key, node in nodes.items():
        if node.work.action and actions[node.work.action].effect == "external":
            passed = (
                goals.ends_as(gate, Outcome.COMPLETED) for gate in _gates_before(outline, key)
            )
            goal = goals.every(goals.offered(key), goals.negated(goals.some(*passed)))
            message = f"{node.id} has an external effect, and is offered with no Gate passed"
            source = str(outline.nodes[key].place)
            yield Lint.about("external-effect-ungated", "warning", goal, key, message, source)


def _gates_before(outline: Outline, key: str) -> list[str]:
    def earlier(later: str) -> Iterator[str]:
        yield from (edge.source for edge in outline.incoming[later])
        yield from filter(None, [outline.nodes[later].caller])

    before = reachable(earlier(key), earlier)
    callers = outline.callers(key)
    finished_calls = tuple(
        f"{each}>" for each in before if outline.nodes[each].role == "call" and each not in callers
    )
    gates = (gate for gate, node in outline.nodes.items() if node.role == "gate")
    return [gate for gate in gates if gate in before or gate.startswith(finished_calls)]


def _ties(program: AgentGraphProgram, nodes: dict[str, Node]) -> Iterator[Lint]:
    outline = program.outline

    def describe(state: State) -> tuple[str, str, str]:
        first, *_ = tied = program.decide(state).leaders
        names = listed([candidate.node for candidate in tied])
        message = f"only the Route id decides between {names}; give one a higher priority"
        return first.key, message, str(outline.nodes[first.key].place)

    standings: dict[Standing, dict[str, Goal]] = {}
    for key, node in nodes.items():
        if node.gate:
            waits = goals.offered(key, Resolution.USER)
            standings.setdefault(standing(Availability.REQUIRES_USER, node.priority), {})[key] = (
                waits
            )
        if node.kind == "action" or (node.gate and node.gate.delegated_by):
            immediate = goals.offered(key, Resolution.SESSION_AUTHORITY if node.gate else None)
            standings.setdefault(standing(Availability.IMMEDIATE, node.priority), {})[key] = (
                immediate
            )
    better: list[Goal] = []
    for _, equals in sorted(standings.items()):
        if len(equals) > 1:
            goal = goals.every(goals.several(*equals.values()), goals.negated(goals.some(*better)))
            key = next(iter(equals))
            yield Lint("route-tie", "info", goal, key, str(outline.nodes[key].place), describe)
        better += equals.values()
