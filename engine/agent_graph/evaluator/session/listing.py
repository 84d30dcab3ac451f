"""A compiled ruleset, for people to read."""

import re
from collections.abc import Iterator

from agent_graph.core.serialisation import Json
from agent_graph.evaluator.session.encoding import Ruleset


class RuleListing:
    """`str` gives the rules of each table in the order in which they are tried."""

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
