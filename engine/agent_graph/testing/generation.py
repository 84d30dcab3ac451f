"""Writing test cases, for the gaps in coverage or for one state. No file is ever replaced."""

import os
import re
from itertools import count
from pathlib import Path

from agent_graph.analysis.coverage import CoverageMeter
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json, without_empty, without_none
from agent_graph.evaluator.agent_graphs.masks import FactPath
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Decision, Program
from agent_graph.formats.files.json_text import json_file, require_room_to_indent
from agent_graph.formats.files.writing import write_errors, write_file
from agent_graph.formats.files.yaml_writer import yaml_text
from agent_graph.records.state import State
from agent_graph_rulesets.checks import ABSENT, find
from agent_graph_rulesets.ranking import LISTED

_COMMENT = "Generated: it records what the Graph does today. Review it before you rely on it."


def generate_cases(meter: CoverageMeter, folder: Path) -> list[Path]:
    written = []
    for witness in meter.witnesses():
        goal = witness.goal
        entry = "" if goal.entry == "default" else goal.entry
        case = _case(goal.description, meter.starts[goal.graph, goal.entry].program, witness.state)
        title = f"{goal.graph} {entry} {goal.description}"
        written.append(write_in_folder(folder, title, case, _COMMENT))
    return written


def write_case(name: str, program: Program, state: State, path: Path) -> None:
    """Write a state as a case, with only the facts and the outcomes that the Graph reads."""
    if isinstance(program, AgentGraphProgram):
        facts = _read_part(state.facts, program.fact_paths)
    else:
        facts = {key: value for key, value in state.facts.items() if key == "visits"}
    outcomes = {key: word for key, word in state.outcomes.items() if key in program.outline.nodes}
    read = State(None if facts is ABSENT else facts, outcomes, state.authorities)
    write_new(path, _case(name, program, read), _COMMENT)


def _read_part(value: Json, path: FactPath) -> Json:
    """What the checks at and below a path can see of a value. Other items of a list become null."""
    if not isinstance(value, dict | list | tuple):
        return value if path.checks else ABSENT
    parts = {name: _read_part(find(value, [name]), child) for name, child in path.children.items()}
    kept = {name: part for name, part in parts.items() if part is not ABSENT}
    if not (kept or path.checks):
        return ABSENT
    if isinstance(value, dict):
        return kept
    return [kept.get(str(at)) for at in range(max(map(int, kept), default=-1) + 1)]


def _case(name: str, program: Program, given: State) -> dict[str, Json]:
    state = without_empty(given.to_dict())
    decision = program.decide(given)
    return {
        "schema": "agent-graph.test.v1",
        "name": name,
        "graph": program.graph,
        "entry": program.entry,
        **({"state": state} if state else {}),
        "expect": expected_of(decision),
    }


def expected_of(decision: Decision) -> dict[str, Json]:
    """An `expect` that ignores Route ids, since any edit to the Provider changes those."""
    codes = list(dict.fromkeys(diagnostic.code for diagnostic in decision.diagnostics))
    expect: dict[str, Json] = {"statusCode": decision.status, "outcome": decision.outcome}
    ranked = decision.candidates
    if len(decision.leaders) == 1:
        expect |= {"primaryNode": ranked[0].node, "primaryReasonCode": ranked[0].reason_code}
        expect |= {"recordNode": ranked[0].key if ranked[0].call_path else None}
        expect |= {"gateResolution": ranked[0].resolution}
    listed = ranked[: LISTED + 1]  # one more than are listed, since it may tie with the last
    if ranked and len({candidate.standing for candidate in listed}) == len(listed):
        expect["alternativeNodes"] = [candidate.node for candidate in ranked[1:LISTED]]
    expect["diagnosticsInclude"] = codes or None
    return without_none(expect)


_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def write_new(path: Path, case: Json, comment: str) -> None:
    if os.path.lexists(path):
        raise AgentGraphError("test-target-exists", f"{path} exists, and is not replaced")
    require_room_to_indent(case, f"the test case {path}")
    is_json = path.suffix.lower() == ".json"
    write_file(path, json_file(case) if is_json else _as_yaml(case, comment))


def write_in_folder(folder: Path, title: str, case: Json, comment: str) -> Path:
    """Write a case under a free name made from the title, unless the same case is there."""
    require_room_to_indent(case, f"a test case in {folder}")
    stem, content = re.sub("[^a-z0-9]+", "-", title.lower())[:120], _as_yaml(case, comment)
    stem = stem if stem.strip("-") else "case"
    with write_errors(folder):
        paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.yaml" for n in count(1))
        path = next(each for each in paths if not each.exists() or each.read_bytes() == content)
        if not path.exists():
            write_file(path, content)
    return path


def _as_yaml(case: Json, comment: str) -> bytes:
    """If a character needs an escape, the case is written as JSON, which is YAML too."""
    if _NEEDS_ESCAPE.search(text := yaml_text(case)):
        text = _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", json_file(case).decode())
    return f"# {comment}\n{text}".encode()
