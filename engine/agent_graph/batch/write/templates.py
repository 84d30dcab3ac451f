"""Templates: bytes with gaps, which the kernel fills in for each row."""

import os
import re
from enum import StrEnum
from typing import Any

from agent_graph.core.serialisation import Record
from agent_graph.evaluator.program.projection import truncation
from agent_graph.formats.files.json_text import json_bytes

_MARK = os.urandom(12).hex()  # no user's text has it


class Gap(StrEnum):
    """What the kernel fills in, by the letter that kernel/write.c knows. A digit is a column."""

    REVISION = "0"
    REFUSAL = "1"
    LABEL = "2"
    WORKSPACE = "3"
    EXPLANATION = "4"
    LINE = "L"
    ROUTE_ID = "I"
    ROUTE = "R"
    PRIMARY = "P"
    ALTERNATIVES = "A"
    COUNT_OF_ALTERNATIVES = "C"
    NOTES = "N"

    def __bytes__(self) -> bytes:
        return b"\xff" + self.encode()

    @property
    def mark(self) -> Any:
        """What stands for it in a record."""
        return _MARK + self


_WHOLE_VALUES = Gap.PRIMARY + Gap.ALTERNATIVES + Gap.COUNT_OF_ALTERNATIVES + Gap.NOTES
_MARKED = re.compile(f'"{_MARK}([{_WHOLE_VALUES}])"|{_MARK}(.)'.encode())
TRUNCATION = truncation(Gap.COUNT_OF_ALTERNATIVES.mark)


def template_of(record: Record) -> bytes:
    """The record has the `mark` of a gap in place of each thing that varies."""
    return _MARKED.sub(b"\xff\\1\\2", json_bytes(record.to_dict()))
