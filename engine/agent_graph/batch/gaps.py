"""Text with gaps in it, made by running the real code on markers in place of values."""

import os
import re
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

_MARKER = os.urandom(12).hex()
_IN_TEXT = re.compile(f"{_MARKER}([0-9]+);")
_AS_JSON_VALUE = re.compile(f'"{_MARKER}([0-9]+);"')


class Gapped(NamedTuple):
    """`text % pick(values)` puts into each gap the value at its marker's position."""

    text: str
    pick: Callable[[Sequence[str]], Any]


def marker(position: int) -> str:
    return f"{_MARKER}{position};"


def gapped(text: str, *, with_quotes: bool = False) -> Gapped:
    """`with_quotes` is for gaps that take a whole JSON value."""
    pattern = _AS_JSON_VALUE if with_quotes else _IN_TEXT
    positions = list(map(int, pattern.findall(text)))
    pick = itemgetter(*positions) if positions else lambda _: ()
    return Gapped(pattern.sub("%s", text.replace("%", "%%")), pick)
