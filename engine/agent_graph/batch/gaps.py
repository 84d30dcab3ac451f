"""Text with gaps in it, made by running the real code on markers in place of values."""

import os
import re
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

_MARKER = os.urandom(12).hex()
_IN_TEXT = re.compile(f"{_MARKER}([0-9]+);")
_AS_JSON_VALUE = re.compile(f'"{_MARKER}([0-9]+);"')


class Gapped(NamedTuple):
    """`pick(values + fixed)` gives the text's pieces, with each marker's value in its gap."""

    pick: Callable[[list[str]], Sequence[str]]
    fixed: list[str]


def marker(position: int) -> str:
    return f"{_MARKER}{position};"


def gapped(text: str, *, with_quotes: bool = False) -> Gapped:
    """`with_quotes` is for gaps that take a whole JSON value."""
    pieces = (_AS_JSON_VALUE if with_quotes else _IN_TEXT).split(text)
    fixed = pieces[::2]
    positions = [int(piece) if at % 2 else at // 2 - len(fixed) for at, piece in enumerate(pieces)]
    return Gapped(itemgetter(*positions) if len(positions) > 1 else lambda _: fixed, fixed)
