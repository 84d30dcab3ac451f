"""JavaScript's two orders for text: `localeCompare` and the default sort.

`localeCompare` is the Unicode Collation Algorithm (UTS #10), with the weights of ICU 77's root
collation. The weights and the normalisation data are all in our table, since revisions depend on
the order, and must not change with the version of Python or of any library.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import groupby, pairwise
from pathlib import Path
from string import ascii_lowercase, digits
from typing import Any, TypeVar

import orjson

from agent_graph.core.lazy import cached_property

Item = TypeVar("Item")

_SYMBOLS = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_ALPHABET = "\0" + _SYMBOLS + digits + ascii_lowercase
_RANKS = bytes(_ALPHABET.find(chr(code).lower()) % 256 for code in range(256))
_IGNORED = bytes([*range(9), *range(14, 32), 127])  # the control characters that are not spaces


def collated(items: Iterable[Item], text: Callable[[Item], str] | None = None) -> list[Item]:
    """Sort by ICU's root collation. Items that collate equal keep their order."""
    items = list(items)
    if len(items) < 2:
        return items
    joined = "".join(map(text, items) if text else items)  # type: ignore[arg-type]
    key: Any = _short_ascii_key if len(joined) < 2048 else _ascii_key
    if not joined.isascii():
        key = _collator().sort_key
    return sorted(items, key=(lambda item: key(text(item))) if text else key)


def sort_key(text: str) -> bytes:
    """Bytes that sort as the text collates. Texts that collate equal have equal keys."""
    return _collator().sort_key(text)


def primary_key(text: str) -> bytes:
    """The first part of the sort key. It is cheaper to make, and ignores accents and case."""
    return _collator().primary_key(text)


def in_code_unit_order(texts: Iterable[str]) -> list[str]:
    ordered = sorted(texts)
    if not "".join(ordered).isascii():
        ordered.sort(key=lambda text: text.encode("utf-16-be", "surrogatepass"))
    return ordered


def _ascii_key(text: str) -> bytes:
    # Case only breaks ties, with lower case first: the reverse of ASCII.
    encoded = text.encode().translate(None, _IGNORED)
    return encoded.translate(_RANKS) + b"\0" + encoded.swapcase()


_short_ascii_key = lru_cache(maxsize=1024)(_ascii_key)


@cache
def _collator() -> "Collator":
    return Collator()  # on first use, since it reads a large table


TABLE = Path(__file__).with_name("root_collation.json")
HANGUL = range(0xAC00, 0xD7A4)  # syllables, which decompose by arithmetic that never changes

_DEPENDS = "\U0010ffff"  # stands for weights that depend on the characters before
_MOST_MARKS = 64  # that a contraction may skip, so that a run of marks takes linear time


class Collator(dict[int, str]):
    """Maps a code point to its collation elements, each looked up when it is first met.

    An element is three characters here: its primary, secondary and tertiary weights, where NUL is
    no weight. So `str.translate` weighs a whole text, and a slice takes one level of it.
    """

    def __init__(self) -> None:
        table = orjson.loads(TABLE.read_bytes())
        self._unassigned = "".join(map(chr, table["unassigned"]))
        self._runs = table["starts"], table["lengths"], table["primaries"]
        self._listed: dict[str, list[int]] = table["listed"]
        self._decompositions: dict[str, str] = table["decompositions"]
        self._classes: dict[str, int] = table["classes"]
        contractions = [text for text in self._listed if len(text) > 1]
        self._prefixes = {text[:end] for text in contractions for end in range(1, len(text))}
        # To notice a contraction, it is enough to watch for one of its parts. Those that start with
        # a noncharacter end in common characters such as "4", so their start is watched for.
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
        return f"{self._unassigned}{unit}\0\0"  # unassigned characters sort by code point


class _Primaries(dict[int, str]):
    """Maps a code point to its primary weights alone."""

    def __init__(self, collator: Collator) -> None:
        self._collator = collator

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._collator[code][::3].replace("\0", ""))
