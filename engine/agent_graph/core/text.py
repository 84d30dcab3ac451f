"""Writing for people: counts and lists in sentences, and users' text kept as text."""

import re
from collections.abc import Iterable
from html import escape

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Control characters are spelt out: XML refuses them, and a terminal obeys them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def xml_text(text: object) -> str:
    """Safe in an element and in a quoted attribute, of XML and of HTML."""
    return escape(printable(str(text)))


def one_line(text: str) -> str:
    return " ".join(text.split())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(count: int, base: int) -> str:
    """A share that is neither none nor all is never rounded to 0% or 100%."""
    text = f"{count / base:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < count < base else text


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


def listed(texts: Iterable[str]) -> str:
    """`a, b and c`. A long list is cut to its first three, and a count of the rest."""
    if len(items := list(texts)) > 4:
        items = [*items[:3], f"{len(items) - 3:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def place_of(line: int, file: str | None) -> str:
    return f"line {line}, in {file}" if file else f"line {line}"
