"""Many states as bit masks, read in Python by `MaskReader` or in the kernel by `Scanner`.

A mask is an integer with a bit for each row, and the first row has the lowest. In the flow, the
last row's bit is the sign (two's complement), so the set of all the states is -1, and `~` is exact.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeVar

from agent_graph.core import limits
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.program import Program
from agent_graph.evaluator.projection import identity_template
from agent_graph.evaluator.session.sets import Partition, StateSet, grouped, union
from agent_graph.formats.identity.canonical import KERNEL_COLLATION, canonical_json, kernel_input
from agent_graph.kernel import native
from agent_graph.records.state import State
from agent_graph_rulesets.checks import ABSENT, Operator, find
from agent_graph_rulesets.language import Outcome

Item = TypeVar("Item")

_DIGIT_VALUES = bytes.maketrans(b"01", bytes([0, 1]))


class FactPath:
    """A node in the trie of the paths that a Graph checks."""

    def __init__(self, checks: Iterable[CompiledCheck] = ()) -> None:
        self.checks: list[CompiledCheck] = []
        self.children: dict[str, FactPath] = {}
        for check in checks:
            path = self
            for segment in check.segments:
                path = path.children.get(segment) or path.children.setdefault(segment, FactPath())
            path.checks.append(check)


class MaskReader:
    """Reads states in Python. In a batch, the kernel fills in the same masks for most rows.

    `unlike_absent` has the rows in which a check gives another result than for an absent fact.
    """

    def __init__(self, paths: FactPath, states: Iterable[State] = (), *, count: int = 0) -> None:
        self.count = count
        self.unlike_absent = defaultdict[CompiledCheck, int](int)
        self.outcomes = defaultdict[str, dict[Outcome, int]](dict)
        self.authorities = defaultdict[str, int](int)
        self._paths = paths
        for state in states:
            self.add(self.count, state)
            self.count += 1

    def add(self, row: int, state: State) -> None:
        bit = 1 << row
        self._add_fact(self._paths, state.facts, bit)
        for key, outcome in state.outcomes.items():
            self.outcomes[key][outcome] = self.outcomes[key].get(outcome, 0) | bit
        for authority in state.authorities:
            self.authorities[authority] |= bit

    def _add_fact(self, path: FactPath, value: Json, bit: int) -> None:
        for check in path.checks:
            if check.holds(value) != check.holds(ABSENT):
                self.unlike_absent[check] |= bit
        for segment in value if isinstance(value, dict) else path.children:
            child = path.children.get(segment)
            if child and (item := find(value, [segment])) is not ABSENT:
                self._add_fact(child, item, bit)

    def passing(self, check: CompiledCheck) -> StateSet:
        unlike_absent = self._signed(self.unlike_absent.get(check, 0))
        return ~unlike_absent if check.holds(ABSENT) else unlike_absent

    def recorded(self, key: str) -> Partition[Outcome | None]:
        rows = self.outcomes.get(key, {})
        parts = {outcome: self._signed(rows[outcome]) for outcome in sorted(rows)}
        return grouped([(None, ~union(parts.values())), *parts.items()])

    def holding(self, authority: str) -> StateSet:
        return self._signed(self.authorities.get(authority, 0))

    def members(self, states: Any, items: list[Item]) -> Iterator[Item]:
        """Given one item for each row, the items whose rows are in the set."""
        return members(states % (1 << self.count), items)

    def _signed(self, rows: int) -> int:
        return rows - (1 << self.count) if rows and rows.bit_length() == self.count else rows


def members(rows: int, items: Iterable[Item]) -> Iterator[Item]:
    """Given one item for each row, the items whose rows are in an unsigned mask."""
    return compress(items, row_flags(rows))


def row_flags(rows: int) -> bytes:
    """A byte of 0 or 1 for each row of an unsigned mask, up to the last that is in it."""
    return f"{rows:b}"[::-1].encode().translate(_DIGIT_VALUES)


def first_row(rows: int) -> int:
    """The lowest row of a mask, which must not be empty."""
    return (rows & -rows).bit_length() - 1


_OUTCOMES = tuple(map(Outcome, native.OUTCOME_WORDS))


class Scan(NamedTuple):
    """What the kernel read. The rows that are not `understood` are left for Python to read.

    A label is a row's `id` and `kept`, as JSON members that each start with a comma. `workspaces`
    has the rows that are Runs. `versions` has the Runs that have stepped, each with the version of
    its last step's Graph, or "" if its events do not say. `stray_keys` are outcome keys that name
    no node, and the `straying` rows have such a key.
    """

    masks: MaskReader
    understood: int
    straying: int
    labels: list[bytes]
    revisions: list[bytes]
    workspaces: dict[int, str]
    versions: dict[int, str]
    stray_keys: dict[str, object]


class Scanner:
    """Numbers the checks, authorities and outcomes for the kernel, which gives a mask for each."""

    def __init__(
        self, program: Program, checks: Iterable[CompiledCheck], authorities: Iterable[str]
    ) -> None:
        self._identity_template = identity_template(program.entry, program.graph, program.digest)
        self._run_of = tuple(map(_utf8, (program.provider, program.graph, program.entry)))
        self._paths = FactPath(checks := list(checks))
        self._slots: dict[tuple[int, bytes], int] = {}
        self._checks = defaultdict[int, list[CompiledCheck]](list)
        for check in checks:
            self._checks[self._slot_of(check)].append(check)
        self._authorities = {self._slot(native.AUTHORITIES, _utf8(a)): a for a in authorities}
        self._keys = list(program.outline.nodes)
        self._first_outcome = native.FIRST_FREE_SLOT + len(self._slots)
        end = self._first_outcome + len(self._keys) * len(_OUTCOMES)
        starts = range(self._first_outcome, end, len(_OUTCOMES))
        for key, slot in zip(self._keys, starts, strict=True):
            self._slots[native.OUTCOMES, _utf8(key)] = slot
        self._trie = native.trie(tuple((*branch, s) for branch, s in self._slots.items()), end)

    def scan(
        self,
        lines: bytes,
        keep: Iterable[str] = (),
        drop_nulls: bool = False,
        rows_are_facts: bool = False,
    ) -> Scan:
        by_slot, labels, *by_row = native.read(
            lines,
            self._trie,
            KERNEL_COLLATION,
            limits.NESTING.most,
            self._identity_template,
            self._run_of,
            tuple(map(_utf8, keep)),
            drop_nulls,
            rows_are_facts,
        )
        masks = MaskReader(self._paths, count=len(labels))
        for slot, mask in by_slot.items():
            rows = int.from_bytes(mask, "little")
            if slot >= self._first_outcome:
                node, word = divmod(slot - self._first_outcome, len(_OUTCOMES))
                masks.outcomes[self._keys[node]][_OUTCOMES[word]] = rows
            elif slot in self._authorities:
                masks.authorities[self._authorities[slot]] = rows
            for check in self._checks.get(slot, ()):
                masks.unlike_absent[check] = rows
        understood, straying = (
            int.from_bytes(by_slot.get(slot, b""), "little")
            for slot in (native.UNDERSTOOD, native.STRAYING)
        )
        return Scan._make([masks, understood, straying, labels, *by_row])

    def scan_states(self, states: Sequence[State]) -> Scan:
        """Scan states. One that the kernel leaves is still in the masks, but has no revision."""
        parts = (
            {"facts": s.facts, "outcomes": s.outcomes, "authorities": s.authorities} for s in states
        )
        scan = self.scan(b"\n".join(map(kernel_input, parts)))
        for row, state in members(~scan.understood % (1 << len(states)), enumerate(states)):
            scan.masks.add(row, state)
        return scan

    def _slot_of(self, check: CompiledCheck) -> int:
        """The slot of the rows in which the check's result differs from an absent fact's."""
        slot = native.FACTS
        for segment in check.segments:
            slot = self._slot(slot, _utf8(segment))
        match check.definition.operator:
            case Operator.EXISTS:
                return slot
            case Operator.EQUALS:
                text = canonical_json(check.definition.expected)
                is_infinite = text == b"null" and check.definition.expected is not None
                return self._slot(~slot, b"" if is_infinite else text)

    def _slot(self, parent: int, text: bytes) -> int:
        return self._slots.setdefault((parent, text), native.FIRST_FREE_SLOT + len(self._slots))


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
