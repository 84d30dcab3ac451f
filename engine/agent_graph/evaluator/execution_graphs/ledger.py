"""The ledger of an execution: the results of each node's visits, oldest first."""

from collections import Counter
from typing import NamedTuple

from agent_graph.core.errors import nearest
from agent_graph.core.logs import warn
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.execution_graphs.model import ExecutionNode, Topology
from agent_graph.formats.files.json_text import described
from agent_graph.records.state import State
from agent_graph_rulesets.checks import ABSENT

_LABEL_FIELDS = {"supervisor": "branch", "approval": "decision"}
_MOST_WARNINGS = 20


class Visit(NamedTuple):
    """One visit. `result` is `ABSENT` if the ledger has none; `problem` says why it is bad."""

    number: int
    result: Json = ABSENT
    problem: str | None = None
    resolves: bool = False
    label: str | None = None

    @property
    def reading(self) -> str | None:
        if self.problem:
            return "invalid"
        return None if self.result is ABSENT else "valid"


class Ledger:
    def __init__(self, state: State) -> None:
        self._visits = state.facts.get("visits", {})
        self._used: Counter[str] = Counter()
        self.taken = 0

    def take(self, node: ExecutionNode) -> Visit:
        """The node's next unused result."""
        number = self._used[node.id] + 1
        if not isinstance(self._visits, dict):
            return Visit(number, problem=f"visits must be a map, not {described(self._visits)}")
        results = self._visits.get(node.id, [])
        if not isinstance(results, list):
            return Visit(number, problem=f"its results must be a list, not {described(results)}")
        if number > len(results):
            return Visit(number)
        self._used[node.id] = number
        self.taken += 1
        return _read(node.kind, number, results[number - 1])


class LedgerWarnings:
    """Warns of facts that the replay would ignore, once for each."""

    def __init__(self, topology: Topology) -> None:
        self._nodes = topology.positions
        self._given: set[str | None] = set()

    def notice(self, state: State) -> None:
        if state.facts and "visits" not in state.facts and None not in self._given:
            self._given.add(None)
            advice = "visits maps each node's id to the list of its results"
            if "visits_json" in state.facts:
                advice = f"a GraphRunRecord holds only counts, and {advice}"
            warn("the facts have no visits, so nothing has run", advice=advice)
        visits = state.facts.get("visits")
        for key in visits if isinstance(visits, dict) else ():
            if not (key in self._nodes or key in self._given or len(self._given) >= _MOST_WARNINGS):
                self._given.add(key)
                meant = nearest(str(key), self._nodes)
                warn("a key of visits names no node", key=key, nearest=meant)


def _read(kind: str, number: int, result: Json) -> Visit:
    if kind == "tool":
        return Visit(number, result)
    if not isinstance(result, dict):
        return Visit(number, result, f"visit {number} must be a map, not {described(result)}")
    field = _LABEL_FIELDS.get(kind, "resolved")
    value = result.get(field)
    if kind == "agent" and isinstance(value, bool | None):
        return Visit(number, result, resolves=bool(value))
    if kind != "agent" and isinstance(value, str):
        return Visit(number, result, label=value)
    wanted = "true or false" if kind == "agent" else "text"
    found = described(value) if field in result else "absent"
    return Visit(number, result, f"{field} of visit {number} must be {wanted}, and is {found}")
