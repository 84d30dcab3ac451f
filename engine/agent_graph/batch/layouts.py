"""Answering a line without parsing it, when it is laid out like earlier ones.

The lines that one program writes mostly differ only in ids, digests, counts and times. A line is
split into such *plain values* and the rest, its *layout*. A plain value is already canonical JSON,
and is neither an outcome word nor anything that a fact check compares with. So lines of one layout
are equally valid, get one Decision, and have the same canonical JSON but for those values.
"""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from agent_graph.batch.gaps import Gapped, gapped, marker
from agent_graph.batch.lines import id_member, parse_line, state_of
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.program.projection import Projection
from agent_graph.formats.identity.canonical import canonical_json
from agent_graph_rulesets.words import Outcome

_TEXT = r'"[^"\\\x00-\x1f\ud800-\udfff]*+"'
# Up to 15 digits, and no less than 0.000001, a number is written back as it was read.
_NUMBER = r"(?=[0-9.]{1,15}+[,}])(?!0\.0{6})(?:0|[1-9][0-9]*+)(?:\.[0-9]*[1-9])?(?=[,}])"
_MOST_COMPARED = 200
_CAPACITY = 12 * 1024 * 1024  # bytes, roughly
_LONGEST_LINE = 64 * 1024

Layout = tuple[str, ...]


class Known(NamedTuple):
    """The gaps of `identity` and `id_member` take the parts of a split line."""

    decision: Decision
    identity: Gapped
    id_member: Gapped


class Layouts:
    def __init__(self, projection: Projection, compared: Collection[Json] | None) -> None:
        self._projection = projection
        self.known: dict[Layout, Known] = {}
        self._sightings: dict[int, int] = {}
        self._size = 0
        words = {canonical_json(each).decode() for each in (*Outcome, *(compared or ()))}
        self._is_on = compared is not None and len(words) <= _MOST_COMPARED
        self.split: Callable[[str], list[str]] = _splitter(words) if self._is_on else lambda _: []
        """A line's parts. The odd ones are its plain values, and the even ones its layout."""

    def notice(self, parts: list[str], decision: Decision) -> None:
        """Take note of a good line. Its layout is learnt only if it comes a second time."""
        if not self._is_on or (size := sum(map(len, parts))) > _LONGEST_LINE:
            return
        if self._size > _CAPACITY:
            self.known.clear()
            self._sightings, self._size = {}, 0
        layout = tuple(parts[::2])
        sightings = self._sightings[hash(layout)] = self._sightings.get(hash(layout), 0) + 1
        if sightings == 1:
            self._size += 500
        elif sightings == 2 and (known := self._learn(parts, decision)):
            self.known[layout] = known
            self._size += 3 * size + 500 * (len(decision.candidates) + len(decision.diagnostics))

    def _learn(self, parts: list[str], decision: Decision) -> Known | None:
        marked = (f'":"{marker(at)}"' if at % 2 else part for at, part in enumerate(parts))
        try:
            value = parse_line("".join(marked))
            state = state_of(value, self._projection.program)
        except AgentGraphError:  # what looked like a value was inside a text, or it is a Run
            return None
        if "schema" in value:
            return None
        identity = self._projection.identity(state).decode()
        return Known(decision, *(gapped(t, with_quotes=True) for t in (identity, id_member(value))))


def _splitter(words: set[str]) -> Callable[[str], list[str]]:
    compared = "|".join(map(re.escape, sorted(words)))
    return re.compile(rf'":(?! ?[tf{{]) ?+(?!(?:{compared})(?![0-9.]))({_TEXT}|{_NUMBER})').split
