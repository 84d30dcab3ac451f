"""Answering a line without parsing it, when it is laid out like earlier ones.

The lines that one program writes may differ only in ids, digests, counts and times. A line is split
into such *plain values* and the rest, its *layout*. A plain value is already canonical JSON, and is
neither an outcome word nor anything that a fact check compares with. So lines of one layout are
equally valid, get one Decision, and have the same canonical JSON but for those values.
"""

import re
from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

from agent_graph.batch.input.chunks import Chunk
from agent_graph.batch.lines import id_member, parse_line, state_of
from agent_graph.batch.templates import MARK
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.program.decision import Decision
from agent_graph.evaluator.program.projection import Projection
from agent_graph.formats.identity.canonical import canonical_json
from agent_graph.records.state import State
from agent_graph_rulesets.words import Outcome

_TEXT = rb'"[^"\\\x00-\x1f]*+"'
# Up to 15 digits, and no less than 0.0001, every writer of JSON spells a number as it was read.
_NUMBER = rb"(?=[0-9.]{1,15}+[,}])(?!0\.0{4})(?:0|[1-9][0-9]*+)(?:\.[0-9]*[1-9])?(?=[,}])"
_GAP = re.compile(b'"%b([0-9]+)"' % MARK.encode())
_MOST_COMPARED = 200
_CAPACITY = 12 * 1024 * 1024  # bytes, roughly
_LONGEST_LINE = 64 * 1024
_TRIAL_LINES, _RESTING_LINES = 1024, 32 * 1024

Parts = list[bytes]
"""A split line. The odd parts are its plain values, and the even ones its layout."""
Filler = tuple[bytes, Callable[[Parts], Any]]
"""A `%` template, and what picks its values out of a line's parts."""


class Known(NamedTuple):
    """`alike` is a state that the rules cannot tell from those of the layout, for counting."""

    decision: Decision
    identity: Filler
    id_member: Filler
    alike: State | None


class Layouts:
    """Splitting costs time, so it pauses while most lines have a layout of their own."""

    def __init__(
        self, projection: Projection, compared: list[Json] | None, *, keeps_states: bool
    ) -> None:
        self._keeps_states = keeps_states
        self._projection = projection
        self.known: dict[tuple[bytes, ...], Known] = {}
        self._sightings: dict[int, int] = {}
        self._size = self._tried = self._new = self._resting = 0
        words = {canonical_json(each) for each in (*Outcome, *(compared or ()))}
        self._splitter = None
        if compared is not None and len(words) <= _MOST_COMPARED:
            plain = b"|".join(map(re.escape, sorted(words))), _TEXT, _NUMBER
            self._splitter = re.compile(rb'":(?! ?[tf{]) ?+(?!(?:%b)(?![0-9.]))(%b|%b)' % plain)

    def splitter(self, chunk: Chunk, lines: int) -> Callable[[bytes], Parts] | None:
        """What splits the lines of this chunk, if they are to be split."""
        if self._tried >= _TRIAL_LINES:
            self._resting = _RESTING_LINES if 3 * self._new > 2 * self._tried else 0
            self._tried = self._new = 0
        self._resting -= lines
        if self._resting > 0 or not self._splitter or not _is_utf8(chunk.lines):
            return None
        self._tried += lines
        return self._splitter.split

    def notice(self, parts: Parts, decision: Decision) -> None:
        """Take note of a good line. Its layout is learnt only if it comes a second time."""
        if self._size > _CAPACITY:
            self.known.clear()
            self._sightings, self._size = {}, 0
        layout, size = tuple(parts[::2]), sum(map(len, parts))
        sightings = self._sightings[hash(layout)] = self._sightings.get(hash(layout), 0) + 1
        if sightings == 2 and size <= _LONGEST_LINE and (known := self._learn(parts, decision)):
            self.known[layout] = known
            self._size += 3 * size + 500 * (
                1 + len(decision.candidates) + len(decision.diagnostics)
            )
        elif layout not in self.known:
            self._size += 500 * (sightings == 1)
            self._new += 1

    def _learn(self, parts: Parts, decision: Decision) -> Known | None:
        marked = (f'":"{MARK}{at}"'.encode() if at % 2 else part for at, part in enumerate(parts))
        try:
            value = parse_line(b"".join(marked))
            identity = self._projection.identity(state := state_of(value, self._projection.program))
        except AgentGraphError:  # what looked like a value was inside a text, or it is a Run
            return None
        if "schema" in value:
            return None
        alike = state if self._keeps_states else None
        return Known(decision, _filler(identity), _filler(id_member(value)), alike)


def _filler(text: bytes) -> Filler:
    positions = [int(each) for each in _GAP.findall(text)]
    pick = itemgetter(*positions) if positions else lambda _: ()
    return _GAP.sub(b"%b", text.replace(b"%", b"%%")), pick


def _is_utf8(text: bytes) -> bool:
    return text.isascii() or text.decode(errors="replace").encode() == text
