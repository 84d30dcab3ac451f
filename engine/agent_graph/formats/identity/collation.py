"""JavaScript's two orders for text: `localeCompare` and the default sort."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from string import ascii_lowercase, digits
from typing import Any, TypeVar

Item = TypeVar("Item")

_SYMBOLS = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_ALPHABET = "\0" + _SYMBOLS + digits + ascii_lowercase
_RANKS = bytes(_ALPHABET.find(chr(code).lower()) % 256 for code in range(256))
_EMOJI = re.compile("[\U0001f300-\U0001faff]")
_NEWEST_KNOWN_EMOJI = "\U0001f9e6"


def collated(items: Iterable[Item], text: Callable[[Item], str] | None = None) -> list[Item]:
    """Sort by ICU's root collation. Items that collate equal keep their order."""
    items = list(items)
    if len(items) < 2:
        return items
    joined = "".join(map(text, items) if text else items)  # type: ignore[arg-type]
    key: Any = _unicode_key
    if joined.isascii() and joined.isprintable():
        key = _short_ascii_key if len(joined) < 2048 else _ascii_key
    return sorted(items, key=(lambda item: key(text(item))) if text else key)


def in_code_unit_order(texts: Iterable[str]) -> list[str]:
    ordered = sorted(texts)
    if not "".join(ordered).isascii():
        ordered.sort(key=lambda text: text.encode("utf-16-be", "surrogatepass"))
    return ordered


def _ascii_key(text: str) -> bytes:
    # Case only breaks ties, with lower case first: the reverse of ASCII.
    encoded = text.encode()
    return encoded.translate(_RANKS) + b"\0" + encoded.swapcase()


_short_ascii_key = lru_cache(maxsize=1024)(_ascii_key)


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
