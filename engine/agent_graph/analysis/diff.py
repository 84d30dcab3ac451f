"""What another version of a Provider would do differently: in any state, or in given ones."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from agent_graph.analysis.behaviour import Observer
from agent_graph.analysis.equivalence import Witnesses
from agent_graph.batch.reading import Labelled
from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.records.diff import Behaviour, Difference, DiffReport
from agent_graph.records.state import State
from agent_graph.search.budget import Budget

_MOST_CELLS = 1_000_000  # states times nodes, that are decided at once


class Comparison:
    """`write` gets a JSON line for each state that changes."""

    def __init__(
        self, before: AgentGraphProgram, after: AgentGraphProgram, write: Callable[[bytes], object]
    ) -> None:
        if before.entry not in before.entries and after.entry not in after.entries:
            message = f'neither version of {before.graph} has the entry "{before.entry}"'
            raise AgentGraphError("entry-missing", f"{message}; it has {', '.join(before.entries)}")
        self._before, self._after, self._write = Observer(before), Observer(after), write

    def of_given_states(self, states: Iterable[Labelled]) -> DiffReport:
        if not (report := self._replay(iter(states))).states:
            raise AgentGraphError("input-empty", "there is no state to compare the versions on")
        return report

    def of_all_states(self, budget: Budget) -> DiffReport:
        witnesses = Witnesses(self._before, self._after, budget)
        states = enumerate(witnesses.states, 1)
        return replace(
            self._replay(({"line": at, "state": state.to_dict()}, state) for at, state in states),
            exhaustive=True,
            equivalent=False if witnesses.states else witnesses.is_complete or None,
            complete=witnesses.is_complete,
        )

    def _replay(self, states: Iterator[Labelled]) -> DiffReport:
        before, after = self._before, self._after
        at_once = min(2048, 1 + _MOST_CELLS // max(before.program.size, after.program.size))
        counts = Counter[tuple[Behaviour, Behaviour]]()
        examples: dict[tuple[Behaviour, Behaviour], State] = {}
        total = 0
        while chunk := list(islice(states, at_once)):
            total += len(chunk)
            behaviours = (
                map(each.behaviour, each.program.decide_many(state for _, state in chunk))
                for each in (before, after)
            )
            for (label, state), old, new in zip(chunk, *behaviours, strict=True):
                if old != new:
                    counts[old, new] += 1
                    examples.setdefault((old, new), state)
                    line = {**label, "before": old.to_dict(), "after": new.to_dict()}
                    self._write(json_bytes(line) + b"\n")
        changes = tuple(
            Difference(*kind, count, examples[kind]) for kind, count in counts.most_common()
        )
        files = before.scripts_and_skills().items() ^ after.scripts_and_skills().items()
        return DiffReport(total, counts.total(), changes, tuple(sorted(dict(files))))
