"""JavaScript's two orders for text: `localeCompare` and the default sort."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from string import ascii_lowercase, digits
from typing import Any, TypeVar

Item = TypeVar("Item")

_SYMBOLS = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_ALPHABET = _SYMBOLS + digits + ascii_lowercase
_RANKS = bytes(_ALPHABET.find(chr(code).lower()) % 256 for code in range(256))
_EMOJI = re.compile("[\U0001f300-\U0001faff]")
_NEWEST_KNOWN_EMOJI = "\U0001f9e6"


def collated(items: Iterable[Item], text: Callable[[Item], str] = str) -> list[Item]:
    """Sort by ICU's root collation. Items that collate equal keep their order."""
    items = list(items)
    if len(items) < 2:
        return items
    joined = "".join(map(text, items))
    key = _ascii_key if joined.isascii() and joined.isprintable() else _unicode_key
    return sorted(items, key=lambda item: key(text(item)))


def in_code_unit_order(texts: Iterable[str]) -> list[str]:
    return sorted(texts, key=lambda text: text.encode("utf-16-be", "surrogatepass"))


def _ascii_key(text: str) -> Any:
    # Case only breaks ties, with lower case first: the reverse of ASCII.
    encoded = text.encode()
    return encoded.translate(_RANKS), encoded.swapcase()


def _unicode_key(text: str) -> Any:
    # Emoji that are newer than the collator's table belong by its newest, not after all text.
    return _collator().sort_key(_EMOJI.sub(_placed, text))


def _placed(emoji: re.Match[str]) -> str:
    is_known = _collator().table.find_prefix([ord(emoji[0])])[1]
    return emoji[0] if is_known else _NEWEST_KNOWN_EMOJI + emoji[0]


@cache
def _collator() -> Any:
    from pyuca.collator import Collator_10_0_0  # reads a large table

    return Collator_10_0_0()
