"""Fact checks: what a path finds, and what each operator asks of it."""

import math
import re
from collections.abc import Callable, Hashable, Iterable
from enum import Enum, StrEnum
from typing import Any, Final, NamedTuple

_INDEX = re.compile("0|[1-9][0-9]{0,17}")


class Operator(StrEnum):
    """The field of a fact check that holds its expected value."""

    EXISTS = "exists"
    EQUALS = "equals"


class Predicate(NamedTuple):
    """The meaning of a fact check, for evaluation, explanations and the search.

    `wording` and `demand` follow the path in a sentence: "x is {expected}", "x must be {expected}".
    For a fact, the search tries only absence, a map, and the `examples` of the checks on its path.
    So those values must give every combination of results that the checks can have.
    """

    holds: Callable[[Any], bool]
    wording: str
    demand: str
    examples: tuple[Any, ...]


def predicate(operator: Operator, expected: Any) -> Predicate:
    match operator:
        case Operator.EXISTS if expected:
            return Predicate(lambda found: found is not ABSENT, "exists", "exist", ())
        case Operator.EXISTS:
            return Predicate(lambda found: found is ABSENT, "is absent", "be absent", ())
        case Operator.EQUALS:
            return Predicate(_equal_to(expected), "is {expected}", "be {expected}", (expected,))


def _equal_to(expected: Any) -> Callable[[Any], bool]:
    if expected is None or isinstance(expected, bool):
        return lambda found: found is expected
    identity = json_identity(expected)
    return lambda found: json_identity(found) == identity


class _Absent(Enum):
    ABSENT = "absent"


ABSENT: Final = _Absent.ABSENT
"""What a fact path finds when nothing is there. A null is a value, and is not absent."""


def find(facts: Any, segments: Iterable[str]) -> Any:
    """The value at a path, or `ABSENT`."""
    for segment in segments:
        if isinstance(facts, dict):
            facts = facts.get(segment, ABSENT)
        elif isinstance(facts, list | tuple) and (index := array_index(segment)) is not None:
            facts = facts[index] if index < len(facts) else ABSENT
        else:
            return ABSENT
    return facts


def array_index(segment: str) -> int | None:
    return int(segment) if _INDEX.fullmatch(segment) else None


def json_identity(value: Any) -> Hashable:
    """A key that is equal just when two scalars are equal in JSON: `1.0` is `1`, `true` is not."""
    if value is None or isinstance(value, (bool, str)):
        return value
    return ("number", as_double(value)) if isinstance(value, (int, float)) else ABSENT


def as_double(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
