"""Conditions: the small language in which people write goals, for `verify` and `batch --where`."""

from collections.abc import Iterator
from itertools import chain

from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.program.interface import Program
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.records.checks import FactCheck
from agent_graph.search import goals
from agent_graph.search.goals import Goal
from agent_graph_rulesets.words import Outcome, Status


class Conditions:
    """Reads the conditions of a document that fits its schema, and notes what they name."""

    def __init__(self, program: Program, document: Document) -> None:
        self._program = program
        self._document = document
        self.keys: list[str] = []
        self.checks: list[CompiledCheck] = []
        self.authorities: list[str] = []

    def goal(self, condition: Json, at: Pointer) -> Goal:
        parts = (self._goals(name, value, (*at, name)) for name, value in condition.items())
        return goals.every(*chain.from_iterable(parts))

    def _goals(self, name: str, value: Json, at: Pointer) -> Iterator[Goal]:
        match name:
            case "offered":
                yield goals.offered(self._key(value, at))
            case "immediate":
                yield goals.immediate(self._key(value, at))
            case "reached":
                yield goals.reached(self._key(value, at))
            case "outcome":
                for key, words in value.items():
                    known = self._key(key, (*at, key), on_key=True)
                    yield goals.ends_as(known, *map(Outcome, _listed(words)))
            case "status":
                yield goals.status_is(*map(Status, _listed(value)))
            case "fact":
                self.checks.append(check := CompiledCheck(FactCheck.from_dict(value)))
                yield goals.passing(check)
            case "authority":
                self.authorities.append(value)
                yield goals.holding(value)
            case "all" | "any":
                each = [self.goal(item, (*at, index)) for index, item in enumerate(value)]
                yield goals.every(*each) if name == "all" else goals.some(*each)
            case "not":
                yield goals.negated(self.goal(value, at))
            case _:  # to leave a part out would prove the wrong thing
                raise NotImplementedError(name)

    def _key(self, key: str, at: Pointer, *, on_key: bool = False) -> str:
        outline = self._program.outline
        if key not in outline.nodes:
            message = f'no node of {self._program.graph} has the key "{key}"'
            meant = outline.nearest_key(key)
            fault = self._document.fault(
                "node-missing", message, at, on_key=on_key, suggestion=meant
            )
            raise AgentGraphError.of(fault)
        self.keys.append(key)
        return key


def _listed(words: str | list[str]) -> list[str]:
    return [words] if isinstance(words, str) else words
