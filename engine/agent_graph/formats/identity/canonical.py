"""JSON as `JSON.stringify` writes it, and SHA-256 digests, which are written `sha256:<hex>`.

The kernel writes nearly every value. The plain writer here does the rest, such as lone surrogates
and subclasses of `dict`, and refuses what is not JSON.
"""

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from hashlib import file_digest, sha256
from pathlib import Path

import orjson

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError
from agent_graph.core.inputs import note_input
from agent_graph.core.serialisation import Json
from agent_graph.formats.identity.collation import collated, primary_key, sort_key
from agent_graph.kernel import native
from agent_graph_rulesets.checks import as_double
from agent_graph_rulesets.language import Outcome

_ARRAY_INDEX = re.compile(r"0|[1-9][0-9]{0,9}")
_LAST_ARRAY_INDEX = 2**32 - 2
_SURROGATE = re.compile("[\ud800-\udfff]")
_DEEPEST = limits.NESTING.most


class _SortKeys(dict[str, bytes]):
    """A cache of sort keys, which the kernel reads at the speed of a plain dict."""

    def __init__(self, key_of: Callable[[str], bytes]) -> None:
        self._key_of = key_of

    def __missing__(self, text: str) -> bytes:
        key = self._key_of(text)
        if len(self) >= 8192:
            self.clear()
        if len(text) < 200:
            self[text] = key
        return key


def _ascii_ranks() -> bytes:
    """Each byte's place in the collation, ignoring case; 0 if it is not printable ASCII."""
    order = "".join(collated({chr(code).lower() for code in range(32, 127)}))
    return bytes(order.find(chr(code).lower()) + 1 for code in range(128)).ljust(256, b"\0")


KERNEL_COLLATION = _ascii_ranks(), _SortKeys(primary_key), _SortKeys(sort_key)


def canonical_json(value: Json) -> bytes:
    """JSON with its keys in collation order: the text that digests are made from."""
    text = kernel_input(value)
    return native.canonical(text, KERNEL_COLLATION, _DEEPEST) or plain_canonical_json(value)


def kernel_input(value: Json) -> bytes:
    """The value as JSON text for the kernel, or nothing if orjson would not write it faithfully."""
    if native.is_plain(value, _DEEPEST, Outcome):
        try:
            return orjson.dumps(value)
        except TypeError:  # a lone surrogate, or an integer past 64 bits
            pass
    return b""


def plain_canonical_json(value: Json) -> bytes:
    return _written(value, collated, 0).encode()


def stringify(value: Json) -> str:
    """JSON with its keys in JavaScript's order: array indexes first, and the rest as written."""
    return _written(value, list, 0)


def number_text(number: Json) -> str:
    double = as_double(number)
    if not math.isfinite(double):
        return "null"
    if double == 0:
        return "0"
    shortest = repr(double)
    if "e" not in shortest:
        return shortest.removesuffix(".0")
    if 1e-6 <= abs(double) < 1e21:
        return format(Decimal(shortest), "f")
    mantissa, exponent = shortest.split("e")
    return f"{mantissa}e{int(exponent):+d}"


def _written(value: Json, order: Callable[[Json], list[str]], depth: int) -> str:
    if isinstance(value, str):
        return _quoted(value)
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int | float):
        return number_text(value)
    if not isinstance(value, dict | list | tuple):
        raise AgentGraphError("state-invalid", f"a {type(value).__name__} is not a JSON value")
    if depth >= _DEEPEST:
        raise limits.NESTING.exceeded("a JSON value")
    if not isinstance(value, dict):
        return "[" + ",".join([_written(item, order, depth + 1) for item in value]) + "]"
    if not all(isinstance(key, str) for key in value):
        raise AgentGraphError("state-invalid", "the keys of a JSON object must be text")
    keys = _indexes_first(order(value))
    members = [f"{_quoted(key)}:{_written(value[key], order, depth + 1)}" for key in keys]
    return "{" + ",".join(members) + "}"


def _indexes_first(keys: list[str]) -> list[str]:
    numerals = (key for key in keys if key.isdigit() and _ARRAY_INDEX.fullmatch(key))
    indexes = {key for key in numerals if int(key) <= _LAST_ARRAY_INDEX}
    return sorted(indexes, key=int) + [key for key in keys if key not in indexes]


def _quoted(text: str) -> str:
    if text.isascii() or not _SURROGATE.search(text):
        return orjson.dumps(text).decode()
    paired = text.encode("utf-16-be", "surrogatepass").decode("utf-16-be", "surrogatepass")
    quoted = json.dumps(paired, ensure_ascii=False)
    return _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", quoted)


DIGEST_PATTERN = "sha256:[0-9a-f]{64}"


def digest_of_bytes(content: bytes) -> str:
    return "sha256:" + sha256(content).hexdigest()


def digest_of_file(path: Path) -> str:
    with open(path, "rb") as file:
        note_input(file)
        return "sha256:" + file_digest(file, "sha256").hexdigest()


def digest(value: Json) -> str:
    return "sha256:" + native.sha256(canonical_json(value)).hex()


def check_revision(revision: str) -> None:
    if not (isinstance(revision, str) and re.fullmatch(DIGEST_PATTERN, revision)):
        message = f'a revision is "sha256:" and 64 hex digits, not "{revision}"'
        raise AgentGraphError("revision-invalid", message)
