"""Our order of keys against ICU's own, which is JavaScript's."""

import json
import random
import re
import sys
from itertools import pairwise
from unicodedata import normalize

import pytest

from agent_graph.formats.identity.collation import TABLE, sort_key

pytest.importorskip("icu", reason="its wheels are for Linux")
from tests.support.collation_table import collator, contractions, table_text


def assert_ordered_as_by_icu(texts):
    key = collator().getSortKey
    rows = sorted((key(text), sort_key(text), text) for text in texts)
    wrong = [
        ascii((a[2], b[2]))
        for a, b in pairwise(rows)
        if a[1] > b[1] or (a[0] == b[0]) != (a[1] == b[1])
    ]
    assert wrong[:10] == []


def awkward_texts(count, seed=0):
    """Contractions, broken up and joined by marks, beside characters of every other sort."""
    table, rng = json.loads(TABLE.read_text()), random.Random(seed)
    # ICU marks where each script starts with two noncharacters, which no text has.
    joined = [text for text in contractions() if text[0] not in "\ufdd0\ufdd1"]
    marks, listed = list(table["classes"]), [text for text in table["listed"] if len(text) == 1]
    # Most contractions are of a Thai or a similar vowel and a consonant; the others are harder.
    with_marks = [text for text in joined if set(text) & set(marks) or "l" in text.lower()]
    sorts = [joined, with_marks, with_marks, marks, listed]
    sorts += [list(table["decompositions"]), "aAlL \0\u034f\u00b7中가각\ufffe\uffff\U0010ffff"]
    # The differences that docs/compatibility.md states.
    astral, any_mark = "".join(mark for mark in marks if mark > "\uffff"), "".join(marks)
    stated = re.compile(f"[{astral}][{any_mark}]|[{any_mark}][{astral}]|\u0f71[{any_mark}]{{2}}")
    for _ in range(count // 20):
        pieces = [rng.choice(rng.choice(sorts)) for _ in range(3)]
        pieces += "".join(pieces)
        texts = ("".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in range(20))
        yield from (text for text in texts if not stated.search(normalize("NFD", text)))


def test_marks_and_contractions():
    assert_ordered_as_by_icu(awkward_texts(20_000))


@pytest.mark.slow
def test_every_code_point_and_many_more_texts():
    assert_ordered_as_by_icu([*map(chr, range(sys.maxunicode + 1)), *awkward_texts(300_000, 1)])


@pytest.mark.slow
def test_the_table_is_what_icu_says():
    assert TABLE.read_text() == table_text()
