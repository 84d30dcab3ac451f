"""Rules and events as durable-rules takes them: small integers under a few fixed names.

It confuses `1`, `true` and `"1"`, and mismatches long strings, so no name or value of a user's
goes in. A shape's number is split into base-16 digits, because sibling tests are scanned in turn
and too many of them hang it.
"""

import json
from collections.abc import Hashable, Iterable
from typing import Any

from agent_graph.limits import Limit
from agent_graph.record import Json
from agent_graph_rulesets.language import Rule, Shape

Readings = tuple[Hashable, ...]
"""The value of each of a shape's terms, in their order."""

_RULES = Limit("rules in one ruleset", 4096)
_RULES_OF_A_SHAPE = Limit("rules for one shape", 100)
_DIGITS = 3  # enough for 4,096 shapes, each of which has a rule


class Ruleset:
    """The rules of some shapes, numbered."""

    def __init__(self, shapes: Iterable[Shape[Any]]) -> None:
        self.shapes = {shape: list(shape.rules()) for shape in dict.fromkeys(shapes)}
        self._numbers = {shape: number for number, shape in enumerate(self.shapes)}
        self.rules: list[Rule[Any]] = [rule for rules in self.shapes.values() for rule in rules]
        longest = max(map(len, self.shapes.values()))
        for limit, count in ((_RULES, len(self.rules)), (_RULES_OF_A_SHAPE, longest)):
            if count > limit.most:
                raise limit.exceeded("the compiled Graph")

    def to_dict(self) -> dict[str, Json]:
        """What `create_ruleset` is given. Of the rules that match, the lowest `pri` fires."""
        encoded: dict[str, Json] = {}
        for shape, rules in self.shapes.items():
            for priority, rule in enumerate(rules):
                wanted = {condition.term: condition.value for condition in rule.when}
                tests = self._shape_digits(shape) | {
                    f"t{position}": term.values.index(wanted[term])
                    for position, term in enumerate(shape.terms)
                    if term in wanted
                }
                match = {"$and": [{name: value} for name, value in tests.items()]}
                encoded[f"r{len(encoded)}"] = {"pri": priority, "all": [{"m": match}]}
        return encoded

    def event(self, shape: Shape[Any], readings: Readings) -> str:
        values = {
            f"t{position}": term.values.index(reading)
            for position, (term, reading) in enumerate(zip(shape.terms, readings, strict=True))
        }
        return json.dumps(self._shape_digits(shape) | values, separators=(",", ":"))

    def fired_rule(self, firing: str) -> Rule[Any]:
        (name,) = json.loads(firing)
        return self.rules[int(name[1:])]

    def _shape_digits(self, shape: Shape[Any]) -> dict[str, int]:
        return {f"s{place}": self._numbers[shape] >> 4 * place & 15 for place in range(_DIGITS)}
