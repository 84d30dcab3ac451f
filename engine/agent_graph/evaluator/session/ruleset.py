"""A ruleset as durable-rules takes it, and as people read it.

The engine confuses `1`, `true` and `"1"`, and mismatches long strings, so it is given only small
integers under a few fixed names. A table's number is split into base-16 digits, because sibling
tests are scanned in turn and too many of them hang the engine.
"""

import json
import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from agent_graph.core.limits import Limit
from agent_graph.core.serialisation import Json
from agent_graph_rulesets.language import DecisionTable, Rule

Reading = tuple[Hashable, ...]
"""The value of each of a table's terms, in their order."""

_RULES = Limit("rules in one ruleset", 4096)
_RULES_OF_A_TABLE = Limit("rules for one table", 100)
_DIGITS = 3  # enough for 4,096 tables, each of which has a rule


class Ruleset:
    """The rules of some tables, numbered."""

    def __init__(self, tables: Iterable[DecisionTable[Any]]) -> None:
        self.tables = {table: list(table.rules()) for table in dict.fromkeys(tables)}
        self._numbers = {table: number for number, table in enumerate(self.tables)}
        self.rules: list[Rule[Any]] = [rule for rules in self.tables.values() for rule in rules]
        longest = max(map(len, self.tables.values()))
        for limit, count in ((_RULES, len(self.rules)), (_RULES_OF_A_TABLE, longest)):
            if count > limit.most:
                raise limit.exceeded("the compiled Graph")

    def to_dict(self) -> dict[str, Json]:
        """What `create_ruleset` is given. Of the rules that match, the lowest `pri` fires."""
        encoded: dict[str, Json] = {}
        for table, rules in self.tables.items():
            for priority, rule in enumerate(rules):
                wanted = {condition.term: condition.value for condition in rule.when}
                tests = self._table_digits(table) | {
                    f"t{position}": term.values.index(wanted[term])
                    for position, term in enumerate(table.terms)
                    if term in wanted
                }
                match = {"$and": [{name: value} for name, value in tests.items()]}
                encoded[f"r{len(encoded)}"] = {"pri": priority, "all": [{"m": match}]}
        return encoded

    def event(self, table: DecisionTable[Any], reading: Reading) -> str:
        values = {
            f"t{position}": term.values.index(value)
            for position, (term, value) in enumerate(zip(table.terms, reading, strict=True))
        }
        return json.dumps(self._table_digits(table) | values, separators=(",", ":"))

    def fired_rule(self, firing: str) -> Rule[Any]:
        (name,) = json.loads(firing)
        return self.rules[int(name[1:])]

    def _table_digits(self, table: DecisionTable[Any]) -> dict[str, int]:
        return {f"s{place}": self._numbers[table] >> 4 * place & 15 for place in range(_DIGITS)}


class RuleListing:
    """The rules that a Graph compiles to. `str` lists them by table, in the order tried."""

    def __init__(self, ruleset: Ruleset) -> None:
        self._ruleset = ruleset

    def to_dict(self) -> dict[str, Json]:
        """The JSON that durable-rules is given."""
        return self._ruleset.to_dict()

    def __len__(self) -> int:
        return len(self._ruleset.rules)

    def __str__(self) -> str:
        return "\n".join(self._lines()).strip()

    def _lines(self) -> Iterator[str]:
        for table, rules in self._ruleset.tables.items():
            yield f"\n{table.family}: {table}"
            for rule in rules:
                when = "when " + " and ".join(map(str, rule.when)) if rule.when else "otherwise"
                yield f"  {rule.name}: {when} -> {rule.then}"
                yield "      " + re.sub(r"\{(\w+)\}", r"<\1>", rule.because)
