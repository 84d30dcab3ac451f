"""Writing test cases that close the gaps in coverage."""

import re
from itertools import count
from pathlib import Path

from agent_graph.analysis.coverage import CoverageMeter, Witness
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program.decision import Decision
from agent_graph.formats.files.writing import write_errors
from agent_graph.formats.files.yaml_writer import yaml_text
from agent_graph_rulesets.ranking import LISTED

_HEADER = "# Generated: it records what the Graph does today. Review it before you rely on it.\n"


def generate_cases(meter: CoverageMeter, folder: Path) -> list[Path]:
    written = []
    for witness in meter.witnesses():
        goal = witness.goal
        decision = meter.programs[goal.graph, goal.entry].decide(witness.state)
        entry = "" if goal.entry == "default" else goal.entry
        stem = re.sub("[^a-z0-9]+", "-", f"{goal.graph} {entry} {goal.description}".lower())
        written.append(
            _write_new(folder, stem[:120], _HEADER + yaml_text(_case(witness, decision)))
        )
    return written


def _case(witness: Witness, decision: Decision) -> dict[str, Json]:
    state = {part: value for part, value in witness.state.to_dict().items() if value}
    return {
        "schema": "agent-graph.test.v1",
        "name": witness.goal.description,
        "graph": witness.goal.graph,
        "entry": witness.goal.entry,
        **({"state": state} if state else {}),
        "expect": {name: value for name, value in _expected(decision).items() if value is not None},
    }


def _expected(decision: Decision) -> dict[str, Json]:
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
    return expect | {"diagnosticsInclude": codes or None}


def _write_new(folder: Path, stem: str, text: str) -> Path:
    with write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        names = (f"{stem}-{number}.yaml" if number > 1 else f"{stem}.yaml" for number in count(1))
        path = next(folder / name for name in names if not (folder / name).exists())
        with open(path, "xb") as file:
            file.write(text.encode())
    return path
