"""PyYAML's parser events, with its errors as ours."""

from collections.abc import Callable, Iterator
from typing import Any

import yaml

from agent_graph.formats.files.marks import Mark, TextError, mark_at_offset

TOO_DEEP = "exceeded maximum nesting depth"
ONLY_LIBYAML_REFUSES = (
    "found invalid Unicode character escape code",  # a surrogate pair, as JSON writes an emoji
    "found a tab character where an indentation space is expected",  # a block that starts with one
)
# The fault is where the key or the quote starts, which may be many lines before.
_NOTICED_LATE = ("could not find expected ':'", "found unexpected end of stream")

# PyYAML breaks lines at these, as YAML 1.1 does, so it is shown private characters in their place.
_OLD_BREAKS, _STAND_INS = "\x85\u2028\u2029", "\ufdd0\ufdd1\ufdd2"


def libyaml_events(text: str) -> Iterator[Any]:
    return _events(text, yaml.CBaseLoader)


def python_events(text: str) -> Iterator[Any]:
    """Many times slower, so only for valid YAML that libyaml refuses."""
    for event in _events(text, yaml.BaseLoader):
        if type(event) is yaml.ScalarEvent:
            units = event.value.encode("utf-16-be", "surrogatepass")
            event.value = units.decode("utf-16-be", "surrogatepass")
        yield event


def _events(text: str, loader: Callable[[bytes], Any]) -> Iterator[Any]:
    has_old_breaks = any(character in text for character in _OLD_BREAKS)
    shown = text.translate(str.maketrans(_OLD_BREAKS, _STAND_INS)) if has_old_breaks else text
    encoded, restore = (
        shown.encode("utf-8", "surrogatepass"),
        str.maketrans(_STAND_INS, _OLD_BREAKS),
    )
    try:
        parser = loader(encoded)
        while (event := parser.get_event()) is not None:
            if has_old_breaks and type(event) is yaml.ScalarEvent:
                event.value = event.value.translate(restore)
            yield event
    except yaml.MarkedYAMLError as error:
        where = error.context_mark if error.problem in _NOTICED_LATE else error.problem_mark
        mark = Mark(where.line + 1, where.column + 1) if where else Mark(1, 1)
        raise TextError(" ".join(filter(None, (error.problem, error.context))), mark) from error
    except yaml.reader.ReaderError as error:
        offset = len(encoded[: error.position].decode(errors="ignore"))
        raise TextError(str(error.reason), mark_at_offset(text, offset)) from error
    except (ValueError, OverflowError) as error:
        raise TextError("an escape or a tag names no character", Mark(1, 1)) from error
