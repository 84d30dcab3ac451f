"""JavaScript's two orders for text: `localeCompare` and the default sort."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from string import ascii_lowercase, digits
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from agent_graph.formats.identity.unicode_collation import Collator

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
    """For any text. Keys compare as their texts collate, and are equal if those collate equal."""
    return _collator().sort_key(text)


def primary_key(text: str) -> bytes:
    """The start of the sort key, which is cheaper. It is blind to accents and case."""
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
    from agent_graph.formats.identity.unicode_collation import Collator  # it reads a large table

    return Collator()
