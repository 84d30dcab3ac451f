"""Reading lines of JSON with the kernel, straight into masks and revisions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent_graph.core import limits
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.masks import FactPath, MaskReader, members
from agent_graph.evaluator.program.projection import Projection
from agent_graph.formats.identity.canonical import KERNEL_COLLATION, canonical_json, kernel_input
from agent_graph.kernel import native
from agent_graph.records.state import State
from agent_graph_rulesets.checks import Operator
from agent_graph_rulesets.words import Outcome

_OUTCOMES = tuple(map(Outcome, native.OUTCOME_WORDS))


class Scan(NamedTuple):
    """What the kernel read. It has left the rows that are not `understood` to Python.

    A label is a row's `id` and `kept`, as JSON members that each start with a comma. Only Runs have
    `workspaces`, and only those that have stepped have `versions`: that of the Graph of their last
    step, or "". `stray_keys` are outcome keys that name no node, and the `straying` rows have one.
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
        self, projection: Projection, checks: Iterable[CompiledCheck], authorities: Iterable[str]
    ) -> None:
        program = projection.program
        self._around_identity = projection.around_identity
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
            self._around_identity,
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
        """The masks have every state, even those for which the kernel gives no revision."""
        parts = (
            {"facts": s.facts, "outcomes": s.outcomes, "authorities": s.authorities} for s in states
        )
        scan = self.scan(b"\n".join(map(kernel_input, parts)))
        for row, state in members(~scan.understood % (1 << len(states)), enumerate(states)):
            scan.masks.add(row, state)
        return scan

    def _slot_of(self, check: CompiledCheck) -> int:
        """The slot of the rows in which the check gives another result than for an absent fact."""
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
