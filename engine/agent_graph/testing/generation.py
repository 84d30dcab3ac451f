"""Writing test cases: those that close the gaps in coverage, and one that records an incident."""

from pathlib import Path

from agent_graph.analysis.coverage import CoverageMeter
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.masks import FactPath
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.program.interface import Program
from agent_graph.records.state import State
from agent_graph.testing.case_files import write_in_folder, write_new
from agent_graph_rulesets.checks import ABSENT, find
from agent_graph_rulesets.ranking import LISTED

_COMMENT = "Generated: it records what the Graph does today. Review it before you rely on it."


def generate_cases(meter: CoverageMeter, folder: Path) -> list[Path]:
    written = []
    for witness in meter.witnesses():
        goal = witness.goal
        entry = "" if goal.entry == "default" else goal.entry
        case = _case(goal.description, meter.starts[goal.graph, goal.entry].program, witness.state)
        written.append(
            write_in_folder(folder, f"{goal.graph} {entry} {goal.description}", case, _COMMENT)
        )
    return written


def write_case(name: str, program: Program, state: State, path: Path) -> None:
    """The case has only the facts that the Graph reads, and the outcomes of its nodes."""
    if isinstance(program, AgentGraphProgram):
        facts = _read_part(state.facts, program.fact_paths)
    else:
        facts = {key: value for key, value in state.facts.items() if key == "visits"}
    outcomes = {key: word for key, word in state.outcomes.items() if key in program.outline.nodes}
    case = _case(
        name, program, State(None if facts is ABSENT else facts, outcomes, state.authorities)
    )
    write_new(path, case, _COMMENT)


def _read_part(value: Json, path: FactPath) -> Json:
    """What the checks at and below a path can see of a value. Other items of a list become null."""
    if not isinstance(value, dict | list | tuple):
        return value if path.checks else ABSENT
    parts = (
        (name, _read_part(find(value, [name]), child)) for name, child in path.children.items()
    )
    kept = {name: part for name, part in parts if part is not ABSENT}
    if not (kept or path.checks):
        return ABSENT
    if isinstance(value, dict):
        return kept
    return [kept.get(str(at)) for at in range(max(map(int, kept), default=-1) + 1)]


def _case(name: str, program: Program, given: State) -> dict[str, Json]:
    state, decision = (
        {part: value for part, value in given.to_dict().items() if value},
        program.decide(given),
    )
    return {
        "schema": "agent-graph.test.v1",
        "name": name,
        "graph": program.graph,
        "entry": program.entry,
        **({"state": state} if state else {}),
        "expect": expected_of(decision),
    }


def expected_of(decision: Decision) -> dict[str, Json]:
    """All that holds whatever the Route ids are, since any edit to the Provider changes those."""
    codes = list(dict.fromkeys(diagnostic.code for diagnostic in decision.diagnostics))
    expect: dict[str, Json] = {"statusCode": decision.status, "outcome": decision.outcome}
    ranked = decision.candidates
    if len(decision.leaders) == 1:
        expect |= {"primaryNode": ranked[0].node, "primaryReasonCode": ranked[0].reason_code}
        expect |= {"recordNode": ranked[0].key if ranked[0].call_path else None}
        expect |= {"gateResolution": ranked[0].resolution}
    listed = ranked[: LISTED + 1]  # with the first that is left out, which may tie with the last
    if ranked and len({candidate.standing for candidate in listed}) == len(listed):
        expect["alternativeNodes"] = [candidate.node for candidate in ranked[1:LISTED]]
    expect["diagnosticsInclude"] = codes or None
    return {name: value for name, value in expect.items() if value is not None}
