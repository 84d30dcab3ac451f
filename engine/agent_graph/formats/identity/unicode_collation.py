"""The Unicode Collation Algorithm (UTS #10), with the weights of ICU 77's root collation.

The weights and the normalisation data are all in our table, since revisions depend on the order,
and must not change with the version of Python or of any library.

A collation element is three characters here: its primary, secondary and tertiary weights, where
NUL is no weight. So `str.translate` weighs a whole text, and a slice takes one level of it.
"""

import re
import unicodedata
from bisect import bisect_right
from functools import lru_cache
from itertools import groupby, pairwise
from pathlib import Path

import orjson

from agent_graph.core.lazy import cached_property

TABLE = Path(__file__).with_name("root_collation.json")
HANGUL = range(0xAC00, 0xD7A4)  # syllables, which decompose by arithmetic that never changes

_DEPENDS = "\U0010ffff"  # in place of weights that depend on the characters before
_MOST_MARKS = 64  # that a contraction may reach across, so that a run of marks takes linear time


class Collator(dict[int, str]):
    """Maps a code point to its collation elements, each looked up when it is first met."""

    def __init__(self) -> None:
        table = orjson.loads(TABLE.read_bytes())
        self._unassigned = "".join(map(chr, table["unassigned"]))
        self._runs = table["starts"], table["lengths"], table["primaries"]
        self._listed: dict[str, list[int]] = table["listed"]
        self._decompositions: dict[str, str] = table["decompositions"]
        self._classes: dict[str, int] = table["classes"]
        contractions = [text for text in self._listed if len(text) > 1]
        self._prefixes = {text[:end] for text in contractions for end in range(1, len(text))}
        # One part of a contraction is enough to notice it. Those that start with a noncharacter
        # end in common characters, such as "4", which would put most text on the slow path.
        rare = (text[0] if text[0] in "\ufdd0\ufdd1" else text[1:] for text in contractions)
        self._joining = {*self._classes, *"".join(rare)}
        self._primaries = _Primaries(self)
        self._cluster_elements = lru_cache(maxsize=4096)(self._elements)

    def sort_key(self, text: str) -> bytes:
        if _DEPENDS in (elements := text.translate(self)):
            elements = "".join(map(self._cluster_elements, self._cluster.findall(text)))
        levels = elements[::3], elements[1::3], elements[2::3]
        key = "\0".join([level.replace("\0", "") for level in levels])
        return key.encode(errors="surrogatepass")  # UTF-8 sorts as its code points do

    def primary_key(self, text: str) -> bytes:
        if _DEPENDS in (primaries := text.translate(self._primaries)):
            return self.sort_key(text).partition(b"\0")[0]
        return primaries.encode("utf-8", "surrogatepass")

    def __missing__(self, code: int) -> str:
        depends = self._decomposed(chr(code))[0] in self._joining
        self[code] = _DEPENDS if depends else self._elements(chr(code))
        return self[code]

    @cached_property
    def _cluster(self) -> re.Pattern[str]:
        """Text that is weighed as one: a character, its marks, and what it may contract with."""
        marks = set(self._classes)
        leads = {a for text in self._listed for a, b in pairwise(text) if b not in marks}
        marks |= {whole for whole, parts in self._decompositions.items() if parts[0] in marks}
        leads |= {whole for whole, parts in self._decompositions.items() if parts[-1] in leads}
        # A longer cluster is never wrong, and `re` would try the marks past U+FFFF one by one.
        basic = "".join(mark for mark in marks if mark <= "\uffff")
        return re.compile(f"(?s).(?:[{basic}\U00010000-\U0010ffff]|(?<=[{''.join(leads)}]).)*+")

    def _elements(self, text: str) -> str:
        rest, found = self._normalised(text)[::-1], []
        while rest:
            unit = rest.pop()
            found.append(self._weights(self._contracted(unit, rest)))
        return "".join(found)

    def _normalised(self, text: str) -> list[str]:
        """NFD: decomposed, with each run of marks in the order of their combining classes."""
        runs = groupby("".join(map(self._decomposed, text)), self._classes.__contains__)
        return [
            character
            for _, run in runs
            for character in sorted(run, key=lambda each: self._classes.get(each, 0))
        ]

    def _decomposed(self, character: str) -> str:
        if ord(character) in HANGUL:
            return unicodedata.normalize("NFD", character)
        return self._decompositions.get(character, character)

    def _contracted(self, unit: str, rest: list[str]) -> str:
        """The longest contraction that starts with `unit`. It is taken off the reversed `rest`."""
        longer, taken = unit, 0
        while longer in self._prefixes and len(longer) <= len(rest):
            longer += rest[-len(longer)]
            if longer in self._listed:
                unit, taken = longer, len(longer) - 1
        del rest[len(rest) - taken :]
        # A later mark joins too, unless a mark of its own class is left between.
        at, skipped = len(rest) - 1, 0
        end = max(at - _MOST_MARKS, -1)
        while unit in self._prefixes and at > end and (number := self._classes.get(rest[at])):
            if number > skipped and unit + rest[at] in self._listed:
                unit += rest.pop(at)
            else:
                skipped = number
            at -= 1
        return unit

    def _weights(self, unit: str) -> str:
        if unit in self._listed:
            return "".join(map(chr, self._listed[unit]))
        starts, lengths, primaries = self._runs
        run = bisect_right(starts, ord(unit)) - 1
        if (offset := ord(unit) - starts[run]) < lengths[run]:
            return chr(primaries[run] + offset) + self._unassigned[1:]
        return f"{self._unassigned}{unit}\0\0"  # these share a place, and sort by code point


class _Primaries(dict[int, str]):
    """Maps a code point to its primary weights alone."""

    def __init__(self, collator: Collator) -> None:
        self._collator = collator

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._collator[code][::3].replace("\0", ""))
