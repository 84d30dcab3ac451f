"""Writing scenarios: of a Run's history, and of the Runs that violate properties."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from agent_graph.analysis.properties import Property
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, without_empty, without_none
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.writing import write_file
from agent_graph.formats.schemas.properties import SCENARIO_SCHEMA
from agent_graph.records.state import LAPS, State
from agent_graph.records.verification import PropertyResult, VerifyReport
from agent_graph.runs.deltas import fingerprint, without
from agent_graph.runs.log import RunLog, history_of, new_run, state_of
from agent_graph.runs.memory import CLAIMED, GAVE_UP, RECORDED, RESET, STEPPED, Event, detail_of
from agent_graph.runs.moves import Move, facts_move, with_move
from agent_graph.testing.generation import expected_of, write_in_folder, write_new

_RECORDED = "Generated: it records what this Run does today. Review it before you rely on it."
_VIOLATING = "A Run that violates this property. It fails until the fault is mended."


def write_history(name: str, program: AgentGraphProgram, run: RunLog, path: Path) -> None:
    """Write a Run as a scenario. Each move is made again, so the scenario is known to pass."""
    past, read = history_of(run), program.fact_paths.children.keys() - {LAPS}
    past.state_at(run.events[0]["sequence"] if run.events else 1)  # refuses a Run with no history
    (_, first), *later = _moves_and_their_states(list(past.backwards())[::-1])

    def part(state: State) -> State:
        facts = {name: value for name, value in state.facts.items() if name in read}
        return State(facts, state.outcomes, state.authorities)

    again, moves = new_run(RunLog, program, first := part(first), with_history=False), []
    for event, state in later:
        try:
            for move in _possible_moves(event, part(state_of(again)), wanted := part(state)):
                if _is_same(part(state_of(after := with_move(again, program, move))), wanted):
                    break
            else:
                raise AgentGraphError("run-not-replayable", "it now leads to another state")
        except AgentGraphError as error:
            message = f"event {event['sequence']} cannot be made again on today's Graph: {error}"
            raise AgentGraphError("run-not-replayable", message) from error
        again = after
        if move != {"patch": {}}:
            moves.append({**move, "expect": expected_of(program.decide(state_of(again)))})
    moves = moves or [{"patch": {}, "expect": expected_of(program.decide(first))}]
    given = without_empty(first.to_dict())
    write_new(path, _scenario(name, program.graph, program.entry, **given, moves=moves), _RECORDED)


def write_counterexamples(
    properties: list[Property], report: VerifyReport, folder: Path | None, page: Path | None
) -> Iterator[Path]:
    """Write each violating Run as a scenario in the `folder`, and the first as the `page`."""
    results = zip(properties, report.results, strict=True)
    found = [(c, r) for c, r in results if r.result == "violated" and r.moves is not None]
    if folder:
        yield from (_write_counterexample(prop, result, folder) for prop, result in found)
    if page and found:
        write_file(page, _page(*found[0]).encode())
        yield page


def _page(prop: Property, result: PropertyResult) -> str:
    from agent_graph.explanation.page.run import run_page
    from agent_graph.search.runs.replay import with_any_facts

    program = with_any_facts(next(each for each in prop.programs if each.entry == result.entry))
    run = new_run(RunLog, program, State())
    for move in result.moves or ():
        run = with_move(run, program, move)
    return run_page(program, run, violated=f"{prop.name}: {result.reason}")


def _write_counterexample(prop: Property, result: PropertyResult, folder: Path) -> Path:
    """Write a scenario that fails until the fault is mended, or one of its steps is not offered."""
    *moves, last = result.moves or [{"patch": {}}]
    host: dict[str, Json] = {}
    check: dict[str, Json]
    match prop.written:
        case {"when": premise, "then": conclusion}:
            check = {"holds": {"any": [{"not": premise}, conclusion]}}
        case {"never": condition}:
            check = {"holds": {"not": condition}}
        case {"alwaysPossible": condition}:
            check, written = {"possible": condition}, prop.place.document.value
            host = {field: written[field] for field in ("assume", "changing") if field in written}
        case _:
            while "step" not in last:
                *moves, last = moves
            check = {"refused": "route-stale"}
    fields = {**host, "passesIfNotOffered": True, "moves": [*moves, {**last, **check}]}
    scenario = _scenario(prop.name, result.graph, result.entry, **fields)
    return write_in_folder(folder, prop.name, scenario, _VIOLATING)


def _scenario(name: str, graph: str, entry: str | None, **fields: Json) -> dict[str, Json]:
    return {"schema": SCENARIO_SCHEMA, "name": name, "graph": graph, "entry": entry, **fields}


def _moves_and_their_states(past: list[tuple[Event, State | None]]) -> list[tuple[Event, State]]:
    """Each move's event, and the state after it. Giving up counts as part of the step before it."""
    moves: list[tuple[Event, State]] = []
    for event, state in past:
        assert state, "every state is known"
        moves.append((moves.pop()[0] if event["type"] == GAVE_UP and moves else event, state))
    return moves


def _possible_moves(event: Event, before: State, after: State) -> Iterator[Move]:
    """The moves that may have caused an event."""
    key, detail, kind = event.get("node"), detail_of(event), event["type"]
    if kind == RECORDED or (kind == STEPPED and detail.get("attempts") == {}):
        yield {"record": key, "outcome": event["outcome"]}
    elif kind == STEPPED:
        versions, keys = (_as_laps_left(before.facts, detail), after.facts), detail.get("keys", ())
        old, new = ({key: facts[key] for key in keys if key in facts} for facts in versions)
        patch = _full_patch(old, new)
        yield {"step": key, "outcome": event["outcome"], **({"patch": patch} if patch else {})}
    elif kind == CLAIMED:
        yield {"claim": key}
    elif kind == RESET:
        yield from ({"reset": key}, {"reset": key, "downstream": True})
    elif before.authorities != after.authorities:
        yield {"authorities": list(after.authorities)}
    else:
        yield facts_move(_as_laps_left(before.facts, detail), after.facts)


def _as_laps_left(facts: Mapping[str, Json], detail: Mapping[str, Json]) -> Mapping[str, Json]:
    """The facts less what a lap set aside, since a scenario must leave that to the lap."""
    for path in detail.get("setAside", ()):
        facts = without(facts, path.split("."), null_is_a_gap=True)
    return facts


def _full_patch(old: Json, new: Json) -> Json:
    """A merge patch that also repeats unchanged values, since the step's lap might remove them."""
    if not isinstance(new, dict):
        return new
    old = old if isinstance(old, dict) else {}
    kept = {name: _full_patch(old.get(name), value) for name, value in without_none(new).items()}
    return {name: None for name in old if name not in new} | kept


def _is_same(one: State, other: State) -> bool:
    return fingerprint(one.to_dict()) == fingerprint(other.to_dict())
