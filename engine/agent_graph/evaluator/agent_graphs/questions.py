"""What an evaluation asks of a state: fact checks, recorded outcomes and authorities."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.session.trace import ABSENT
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.formats.identity.canonical import as_double
from agent_graph.providers.definitions.model import FactCheck
from agent_graph.records.state import State
from agent_graph_rulesets.words import Outcome

Question = Callable[[State], Hashable]

_INDEX = re.compile("0|[1-9][0-9]{0,17}")


def array_index(segment: str) -> int | None:
    return int(segment) if _INDEX.fullmatch(segment) else None


def find(facts: Json, path: str) -> Json:
    """The value at a dotted path, or `ABSENT`."""
    for segment in path.split("."):
        facts = step_into(facts, segment)
    return facts


def step_into(value: Json, segment: str) -> Json:
    if isinstance(value, dict):
        return value.get(segment, ABSENT)
    if isinstance(value, list | tuple) and (index := array_index(segment)) is not None:
        return value[index] if index < len(value) else ABSENT
    return ABSENT


def json_identity(value: Json) -> Hashable:
    """Equal for scalars of one JSON type and value: `1.0` is `1`, and `true` is not."""
    if value is None or isinstance(value, bool | str):
        return value
    return ("number", as_double(value)) if isinstance(value, int | float) else ABSENT


def holds(check: FactCheck, found: Json) -> bool:
    if check.operator == "exists":
        return (found is not ABSENT) is check.expected
    return json_identity(found) == json_identity(check.expected)


def requirement(check: FactCheck) -> str:
    if check.operator == "exists":
        return f"{check.path} {'exists' if check.expected else 'is absent'}"
    return f"{check.path} is {json_bytes(check.expected).decode()}"


def fact_question(check: FactCheck) -> Question:
    """`holds`, with all that can be worked out beforehand worked out."""
    segments, expected = check.path.split("."), check.expected
    if_absent, is_flag = (
        holds(check, ABSENT),
        check.operator == "equals" and isinstance(expected, bool),
    )

    def ask(state: State) -> bool:
        found: Json = state.facts
        for segment in segments:
            found = found.get(segment, ABSENT) if type(found) is dict else step_into(found, segment)
        if found is ABSENT:
            return if_absent
        return found is expected if is_flag else holds(check, found)

    return ask


@dataclass(frozen=True, slots=True)
class _Recorded:
    key: str

    def __call__(self, state: State) -> Outcome | None:
        return state.outcomes.get(self.key)


@dataclass(frozen=True, slots=True)
class _Held:
    authority: str

    def __call__(self, state: State) -> bool:
        return self.authority in state.authorities


class Consultation:
    """Answers questions about one state, and remembers which were asked, in order."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.answers: dict[Question, Hashable] = {}

    def first_failing(self, checks: dict[Question, FactCheck]) -> FactCheck | None:
        for question, check in checks.items():
            if not self._ask(question):
                return check
        return None

    def recorded(self, key: str) -> Hashable:
        # The trie keeps states with no outcomes apart, which spares them all these questions.
        return self._ask(_Recorded(key)) if self.state.outcomes else None

    def holds_authority(self, authority: str | None) -> Hashable:
        return authority is not None and self._ask(_Held(authority))

    def _ask(self, question: Question) -> Hashable:
        answer = self.answers[question] = question(self.state)
        return answer
