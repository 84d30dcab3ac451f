"""Asks ICU for the weights of its root collation, and writes them as the table that we ship.

`python -m tests.support.collation_table` writes it again. Another ICU would change revisions.
"""

import ctypes
import json
from pathlib import Path

import icu

from agent_graph.formats.identity.collation import HANGUL, TABLE

COMMON = 0x0500  # ICU's secondary and tertiary weight of a plain letter


def collator():
    """What JavaScript's `localeCompare` uses in an English locale."""
    root = icu.Collator.createInstance(icu.Locale.getRoot())
    root.setAttribute(icu.UCollAttribute.NORMALIZATION_MODE, icu.UCollAttributeValue.ON)
    return root


def contractions():
    """PyICU has no call for these, so the library that it bundles is asked."""
    [path] = Path(icu.__file__).parents[1].glob("pyicu_wheels.libs/libicui18n*")
    library, status = ctypes.CDLL(str(path)), ctypes.byref(ctypes.c_int())

    def call(name, *arguments, gives=ctypes.c_int):
        function = getattr(library, f"{name}_{icu.ICU_VERSION.partition('.')[0]}")
        function.restype = gives
        return function(*arguments)

    root = ctypes.c_void_p(call("ucol_open", b"", status, gives=ctypes.c_void_p))
    found = ctypes.c_void_p(call("uset_openEmpty", gives=ctypes.c_void_p))
    call("ucol_getContractionsAndExpansions", root, found, None, True, status)
    text, ends = ctypes.create_string_buffer(64), [ctypes.byref(ctypes.c_int()) for _ in "ab"]
    for item in range(call("uset_getItemCount", found)):
        length = call("uset_getItem", found, item, *ends, text, 32, status)
        yield text.raw[: 2 * length].decode("utf-16-le")


def elements(root, text):
    """ICU gives each element in two halves, and leaves out a second half that is empty."""
    found = []
    for half in root.createCollationElementIterator(text):
        primary, secondary, tertiary = half >> 16 & 0xFFFF, half >> 8 & 0xFF, half & 0x3F
        if half & 0xC0 == 0xC0:
            found[-1] = tuple(map(sum, zip(found[-1], (primary, secondary, tertiary), strict=True)))
        elif half:
            found.append((primary << 16, secondary << 8, tertiary << 8))
    return found


def table():
    root, nfd = collator(), icu.Normalizer2.getNFDInstance().normalize
    assigned = [*icu.UnicodeSet("[[:^Cn:]-[:Cs:]-[:Co:]]"), "\ufffe", "\uffff"]
    characters = sorted(each for each in assigned if ord(each) not in HANGUL)
    texts = [*characters, *contractions()]
    weighed = {text: elements(root, text) for text in texts if nfd(text) == text}
    [unassigned] = elements(root, "\u0378")
    every = [unassigned, (0, 0, 0), *(each for found in weighed.values() for each in found)]
    ranks = [{w: n for n, w in enumerate(sorted(set(level)))} for level in zip(*every, strict=True)]
    runs, listed = [], {}
    for text, found in weighed.items():
        if len(text) > 1 or len(found) != 1 or found[0][1:] != (COMMON, COMMON):
            listed[text] = [rank[w] for each in found for rank, w in zip(ranks, each, strict=True)]
            continue
        code, primary = ord(text), ranks[0][found[0][0]]
        if runs and code - runs[-1][0] == runs[-1][1] == primary - runs[-1][2]:
            runs[-1][1] += 1
        else:
            runs.append([code, 1, primary])
    classes = {each: icu.Char.getCombiningClass(each) for each in characters if nfd(each) == each}
    return {
        "source": f"ICU {icu.ICU_VERSION}, Unicode {icu.UNICODE_VERSION}; see LICENSE-Unicode",
        "unassigned": [rank[w] for rank, w in zip(ranks, unassigned, strict=True)],
        **dict(zip(("starts", "lengths", "primaries"), zip(*runs, strict=True), strict=True)),
        "listed": listed,
        "decompositions": {each: nfd(each) for each in characters if nfd(each) != each},
        "classes": {each: number for each, number in classes.items() if number},
    }


def table_text():
    compact = json.JSONEncoder(separators=(",", ":")).encode
    return "{\n" + ",\n".join(f'"{key}":{compact(v)}' for key, v in table().items()) + "\n}\n"


if __name__ == "__main__":
    TABLE.write_text(table_text())
