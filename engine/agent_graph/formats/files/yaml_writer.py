"""Block-style YAML 1.2, as the `yaml` package of npm writes it when it folds no line.

A bundle's digest covers its rewritten manifest, so the choice of quotes must match to the byte.
PyYAML's emitter chooses otherwise, and by the rules of YAML 1.1.
"""

import json
import re
from collections.abc import Iterator

from agent_graph.core.serialisation import Json
from agent_graph.formats.files.yaml_reader import resolve_plain
from agent_graph.formats.identity.canonical import number_text

_NEEDS_DOUBLE_QUOTES = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NOT_PLAIN = re.compile(
    r"""^[\n\t ,\[\]{}#&*!|>'"%@`]|^[?-]\Z|^[?-][ \t]|[\n:][ \t]|[ \t]\n|[\n\t ]#|[\n\t :]\Z"""
)
_NOT_FINITE = {"nan": ".nan", "inf": ".inf", "-inf": "-.inf"}
_SHORT_ESCAPES = {"0000": r"\0", "0007": r"\a", "000b": r"\v", "001b": r"\e"}
_ESCAPE = re.compile(r"\\u[0-9a-f]{4}| (?=\\n)|(?:\\n)+|\\.|[\ud800-\udfff]")


def yaml_text(value: Json) -> str:
    return "".join(line + "\n" for line in _block(value, ""))


def _block(value: Json, indent: str) -> Iterator[str]:
    inner = indent + "  "
    if isinstance(value, dict):
        for key, item in value.items():
            name = _string(key, inner, is_key=True)
            if isinstance(item, dict | list) and item:
                yield f"{indent}{name}:"
                yield from _block(item, inner)
            else:
                yield f"{indent}{name}: {_inline(item, inner)}"
        return
    for item in value:
        if isinstance(item, dict | list) and item:
            first, *rest = _block(item, inner)
            yield from (f"{indent}- {first.removeprefix(inner)}", *rest)
        else:
            yield f"{indent}- {_inline(item, inner)}"


def _inline(value: Json, indent: str) -> str:
    if isinstance(value, str):
        return _string(str(value), indent, is_key=False)
    if isinstance(value, float):
        return _NOT_FINITE.get(str(value)) or number_text(value)
    return json.dumps(value)


def _string(text: str, indent: str, *, is_key: bool) -> str:
    if _NEEDS_DOUBLE_QUOTES.search(text):
        return _double_quoted(text, indent, is_key)
    if "\n" in text and not is_key and not re.search(r"\n[\t ]+\Z", text):
        return _literal(text, indent)
    is_marker = is_key and indent == "  " and re.match(r"%|---|\.\.\.", text)
    is_misread = is_marker or _NOT_PLAIN.search(text) or resolve_plain(text) is not text
    if not (is_misread or "\n" in text):
        return text
    if '"' in text and "'" not in text and "\n" not in text:
        return f"'{text}'"
    return _double_quoted(text, indent, is_key)


def _literal(text: str, indent: str) -> str:
    body = text.rstrip("\n\t ")
    end = text[len(body) :]
    chomping = "-"  # strip; "+" keeps every final line break, and "" keeps just one
    if "\n" in end:
        chomping = "" if body and end.index("\n") == len(end) - 1 else "+"
    leading = body[: len(body) - len(body.lstrip("\n "))]
    lines = text.removesuffix("\n").split("\n")
    # An empty line is indented only if it comes first.
    shown = "\n".join(indent + line if line or not at else "" for at, line in enumerate(lines))
    return f"|{'2' if ' ' in leading else ''}{chomping}\n{shown}"


def _double_quoted(text: str, indent: str, is_key: bool) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    breaks_lines = not is_key and len(quoted.encode("utf-16-be", "surrogatepass")) >= 2 * 40

    def rewrite(found: re.Match[str]) -> str:
        escape = found[0]
        if escape.startswith(r"\u"):
            return _SHORT_ESCAPES.get(escape[2:], rf"\x{escape[4:]}")
        if escape.startswith(r"\n"):
            after = quoted[found.end()]
            kept = r"\n" if after == '"' else ""  # a final line break stays an escape
            if not breaks_lines or escape == kept:
                return escape
            breaks = "\n" * (escape.removesuffix(kept).count("n") + 1)
            return breaks + indent + ("\\" if after == " " else kept)
        if escape.startswith("\\"):
            return escape
        return "\\ " if escape == " " else rf"\u{ord(escape):04x}"

    return _ESCAPE.sub(rewrite, quoted)
