"""Keeping users' text as text, in what we write."""

import re
from html import escape

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Control characters are spelt out: XML refuses them, and a terminal obeys them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def xml_text(text: object) -> str:
    """Safe in an element and in a quoted attribute, of XML and of HTML."""
    return escape(printable(str(text)))
