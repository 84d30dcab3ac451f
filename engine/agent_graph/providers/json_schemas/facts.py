"""Holding facts, and the checks that read them, to the schema of the facts."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from itertools import chain, islice
from typing import Any, Literal, NamedTuple

import jsonschema_rs

from agent_graph.core.errors import AgentGraphError, Diagnostic, nearest
from agent_graph.core.lazy import cached_property
from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import compact_json, described
from agent_graph.formats.identity.canonical import digest
from agent_graph.formats.schemas.validation import TYPE_NOUNS
from agent_graph.providers.json_schemas.fact_paths import Paths, Shape, admits, listed_values
from agent_graph.providers.json_schemas.normal_form import DEFINITIONS, normal_form, place_of
from agent_graph.providers.json_schemas.partial_facts import for_partial_facts
from agent_graph.providers.json_schemas.subschemas import for_validator, types_of, unusable
from agent_graph.records.definitions import FactCheck
from agent_graph.records.state import LAPS
from agent_graph_rulesets.checks import Operator

_MOST_MISFITS = 20
_TYPES = "object", "array", "string", "number", "integer", "boolean", "null"
_NOUNS = {**TYPE_NOUNS, "object": "a map", "array": "a list", "null": "null"}
_BOUNDS = (
    "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf",
    "minLength", "maxLength", "pattern", "maxItems",
)  # fmt: skip
_SPELLINGS = {
    **dict.fromkeys(("true", "yes", "on"), True),
    **dict.fromkeys(("false", "no", "off"), False),
}


class Objection(NamedTuple):
    """What is wrong with one `field` of a fact check."""

    code: Literal["fact-undeclared", "fact-check-impossible"]
    field: str
    message: str
    suggestion: str | None = None


class FactsSchema:
    """The schema of the facts, compiled. `name` is its path in the Provider."""

    def __init__(self, name: str, document: Document) -> None:
        self.name = name
        self.document = document
        if not isinstance(document.value, dict | bool):
            raise unusable(document, f"it must be a map, not {described(document.value)}", ())
        self._form = normal_form(document)
        definitions = self._form.definitions
        try:
            whole = {"$ref": f"{DEFINITIONS}0", "$defs": definitions}
            jsonschema_rs.Draft202012Validator(whole, offline=True)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            _, part, *rest = getattr(error, "instance_path", None) or ("$defs", "0")
            problem = getattr(error, "message", str(error))
            # The message of jsonschema-rs does not list the choices.
            if "type" in rest[-2:] and "'anyOf'" in problem:
                problem = f"a type is one of {', '.join(_TYPES)}"
            place = (*place_of(self._form.origins[part], document), *rest)
            raise unusable(document, problem, place) from error
        relaxed = for_partial_facts(definitions)
        self._validator = jsonschema_rs.Draft202012Validator(relaxed, offline=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.document)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FactsSchema):
            return NotImplemented
        # Python's own comparison would take `const: 1` for `const: true`.
        return digest(self._form.definitions) == digest(other._form.definitions)

    def require_fit(self, facts: Mapping[str, Json]) -> None:
        """Raise `facts-invalid`, with a diagnostic for each fact that does not fit."""
        # A Run keeps its count of laps itself, so no schema has to declare it.
        given = {name: value for name, value in facts.items() if name != LAPS}
        try:
            if self._validator.is_valid(given):
                return
        except ValueError:
            pass  # some fact has no Rust form, so the check is made on a copy
        errors = self._validator.iter_errors(for_validator(given))
        causes = islice(chain.from_iterable(map(_causes, errors)), _MOST_MISFITS)
        if faults := list(map(self._misfit, causes)):
            raise AgentGraphError.of(*faults)

    def allows(self, path: str, value: Json) -> bool:
        """Whether this value fits at this path, if it is the only fact."""
        facts = reduce(lambda inner, name: {name: inner}, reversed(path.split(".")), value)
        return self._validator.is_valid(for_validator(facts))

    def fitting(self, path: str, preferred: Iterable[Json]) -> Iterator[Json]:
        """Distinct values that it `allows` at the path: the `preferred` ones, then any others."""
        from agent_graph.providers.json_schemas.fact_values import guesses

        shapes = reduce(self._paths.below, path.split("."), self._paths.root)
        values = chain(preferred, guesses(shapes))
        distinct = {compact_json(value): value for value in values}
        return (value for value in distinct.values() if self.allows(path, value))

    @cached_property
    def ties_facts_together(self) -> bool:
        """Whether facts that it `allows` one by one may fail to fit together."""
        from agent_graph.providers.json_schemas.fact_values import ties_facts_together

        return ties_facts_together(self._form.definitions)

    def objection(self, check: FactCheck) -> Objection | None:
        """Why no valid facts can pass a check, or None if some can.

        Unlike `require_fit`, it takes a map that lists its `properties` to have no others.
        """
        shapes, segments = self._paths.root, check.path.split(".")
        if segments[0] == LAPS:
            return None
        for at, segment in enumerate(segments):
            if not (below := self._paths.below(shapes, segment)):
                return self._undeclared(segments, at, shapes)
            shapes = below
        if check.operator is Operator.EXISTS or admits(shapes, for_validator(check.expected)):
            return None
        message = (
            f"{check.path} is never {described(check.expected)}:"
            f" {self.name} makes it {_wording(shapes)}"
        )
        if meant := _value_meant(shapes, check.expected):
            message += f"; write {check.operator}: {meant}"
        return Objection("fact-check-impossible", check.operator.value, message)

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self._form.definitions)

    def _undeclared(self, segments: list[str], at: int, parent: list[Shape]) -> Objection:
        message = f"{self.name} does not declare the fact {'.'.join(segments)}"
        names, holder = self._paths.names(parent), ".".join(segments[:at]) or "the top level"
        if meant := nearest(segments[at], names):
            meant = ".".join([*segments[:at], meant, *segments[at + 1 :]])
        elif names:
            message += f": {holder} has {listed(names)}"
        elif parent:
            message += f": {holder} is {_wording(parent)}"
        return Objection("fact-undeclared", "path", message, meant)

    def _misfit(self, error: jsonschema_rs.ValidationError) -> Diagnostic:
        unexpected = getattr(error.kind, "unexpected", None)
        steps = [*error.instance_path, *(unexpected[:1] if isinstance(unexpected, list) else ())]
        path, problem = ".".join(map(str, steps)), error.message[:300]
        shapes = reduce(self._paths.below, map(str, error.instance_path), self._paths.root)
        if shapes and not admits(shapes, error.instance):
            problem = f"it must be {_wording(shapes)}, not {described(error.instance)}"
        subject = f"the fact {path} does" if path else "the facts do"
        message = f"{subject} not fit {self.name}: {problem}"
        return Diagnostic("facts-invalid", "error", message, detail={"fact": path})


def _causes(error: jsonschema_rs.ValidationError) -> Iterator[jsonschema_rs.ValidationError]:
    """The error or, if the value fits no alternative, the faults of the nearest alternative."""
    if not (alternatives := getattr(error.kind, "context", None)):
        yield error
        return

    def distance(faults: list[jsonschema_rs.ValidationError]) -> tuple[int, int, int]:
        wrong_tags = sum(fault.schema_path[-1:] == ["const"] for fault in faults)
        depth = max((len(fault.instance_path) for fault in faults), default=0)
        return -min(depth, len(error.instance_path) + 1), wrong_tags, len(faults)

    for fault in min(alternatives, key=distance):
        yield from _causes(fault)


def _wording(shapes: list[Shape]) -> str:
    """What the shapes allow, such as `true or false or null`."""
    words: list[str] = []
    for shape in shapes:
        if values := listed_values(shape):
            words += (compact_json(value) for value in values)
            continue
        types = next(filter(None, map(types_of, shape)), ())
        bounds = (f"{k} {part[k]}" for part in shape for k in _BOUNDS if k in part)
        within = f" ({text})" if (text := ", ".join(bounds)) else ""
        words += [_NOUNS[each] + within for each in types] or [f"a map or a list{within}"]
    words = list(dict.fromkeys(words))
    return " or ".join(words if len(words) <= 8 else [*words[:7], f"one of {len(words) - 7} more"])


def _value_meant(shapes: list[Shape], wrong: Json) -> str | None:
    """What was probably meant, as JSON: the value in another type, or a similar listed text."""
    guesses: list[Json] = [compact_json(wrong)]
    if isinstance(wrong, str):
        texts = (each for shape in shapes for each in listed_values(shape) if isinstance(each, str))
        number = int(wrong) if wrong.isascii() and wrong.isdigit() and len(wrong) < 16 else None
        guesses = [_SPELLINGS.get(wrong.lower()), number, nearest(wrong, texts)]
    fitting = (each for each in guesses if each is not None and admits(shapes, each))
    return next((compact_json(each) for each in fitting), None)
