"""Why a text cannot be parsed, and what to write. A parser says only what it expected."""

import re

from agent_graph.formats.files.marks import (
    FALSE_SPACES,
    Mark,
    TextError,
    false_space,
    mark_at_offset,
    split_lines,
)

_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
_STRUCTURAL_SPACE = re.compile(rf"[ -]*+(?:[^\s:]++:)?([{''.join(FALSE_SPACES)}])")
_UNFENCE = "this line is a Markdown fence; remove both fences, and any text outside them"

# Each pattern is matched at the place where the parser stopped.
_JSON_CAUSES = {
    r"//|/\*|#": "JSON has no comments; remove this one, or write YAML",
    r"['\u2018\u2019\u201c\u201d]": 'text needs straight double quotes, as in "name"',
    r"(?:True|False|None|undefined)\b": "write true, false or null, in lower case",
    r"[\uff0c\uff1a]": "this punctuation is full-width; write an ASCII comma or colon",
    r"\Z": "the text ends too soon; close each bracket, or see whether it was cut short",
}
# By the start of the parser's message.
_JSON_PROBLEMS = {
    "expecting property name": 'a key needs double quotes, as in {"name": 1}',
    "expecting ',' delimiter": 'a comma is missing before this, or a quote in text needs to be \\"',
    "invalid \\": "a backslash starts an escape; write \\\\ for the character itself",
    "invalid control character": "text cannot hold a line break or a tab; write \\n or \\t",
    "extra data": "more follows the first value; put several in a list",
}
_YAML_PROBLEMS = {
    "found unknown escape": "a backslash in double quotes starts an escape; use single quotes",
    "did not find expected hex": "a backslash in double quotes starts an escape; use single quotes",
    "found character that cannot": "a value that starts with this character needs quotes",
    "found unexpected ':'": "put this text in quotes or, if it is a key, a space after its colon",
    "did not find expected node content": "a value is missing here, or needs quotes",
    "found unexpected end of stream": "a quote is opened and never closed",
}


def json_cause(text: str, offset: int, problem: str) -> TextError:
    """A JSON parser's error at an offset, reworded as its likely cause."""
    mark = mark_at_offset(text, offset)
    before = text[:offset].rstrip()
    if not text.strip():
        return TextError("it is empty; write {} for an object with nothing in it", Mark(1, 1))
    if fence := _FENCE.search(text):
        return TextError(_UNFENCE, mark_at_offset(text, fence.start()))
    if text[offset : offset + 1] in FALSE_SPACES:
        return TextError(false_space(text[offset]), mark)
    # From Python 3.13 the parser stops at the comma, and before that after it.
    comma = len(before) - 1 if before.endswith(",") else offset
    if re.compile(r",\s*[\]}]").match(text, comma):
        advice = "JSON allows no comma after the last item; remove it"
        return TextError(advice, mark_at_offset(text, comma))
    for pattern, advice in _JSON_CAUSES.items():
        if re.compile(pattern).match(text, offset):
            return TextError(advice, mark)
    return TextError(_reworded(problem, _JSON_PROBLEMS), mark)


def yaml_cause(text: str, error: TextError) -> TextError:
    """A YAML parser's error, reworded as its likely cause and moved to where that is."""
    lines, mark = split_lines(text), error.mark
    line = lines[mark.line - 1] if mark.line <= len(lines) else ""
    # A fence may read as text, so that the parser stops only after it.
    for number, earlier in enumerate(lines[: mark.line], 1):
        if earlier.startswith(("```", "~~~")) or (number == mark.line and _FENCE.match(line)):
            return TextError(_UNFENCE, Mark(number, 1))
    indentation = line[: len(line) - len(line.lstrip(" \t-"))]
    if "\t" in indentation and ("a tab" in error.problem or mark.column <= len(indentation)):
        advice = "this line is indented with a tab; write spaces"
        if not line.strip():
            advice = "this blank line holds a tab; remove it"
        return TextError(advice, Mark(mark.line, indentation.index("\t") + 1))
    # A line that is misread as text is refused only at the next one.
    for number in range(min(mark.line, len(lines)), max(mark.line - 2, 0), -1):
        if found := _STRUCTURAL_SPACE.match(lines[number - 1]):
            return TextError(false_space(found[1]), Mark(number, found.start(1) + 1))
    if error.problem.startswith(("mapping values are not allowed", "could not find expected ':'")):
        return TextError(_colon_cause(line, mark), mark)
    return TextError(_reworded(error.problem, _YAML_PROBLEMS), mark)


def _colon_cause(line: str, mark: Mark) -> str:
    if not line.startswith(":", mark.column - 1):
        return 'a key needs an ASCII colon and a space after it, as in "name: value"'
    if ": " in line[: mark.column]:
        return "a colon inside a value starts a new map; put the whole value in quotes"
    return (
        "this colon is inside a value that starts on an earlier line;"
        " put that value in quotes or, if this is a key, line it up with the others"
    )


def _reworded(problem: str, known: dict[str, str]) -> str:
    return next((known[start] for start in known if problem.startswith(start)), problem)
