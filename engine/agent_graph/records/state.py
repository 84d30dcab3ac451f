"""A state: what a host knows when it asks what may happen next."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from agent_graph.core.errors import AgentGraphError, unknown_name
from agent_graph.core.serialisation import Json, Record
from agent_graph.formats.files.json_text import described
from agent_graph.formats.identity.collation import in_code_unit_order
from agent_graph_rulesets.words import Outcome

_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_assign = object.__setattr__


@dataclass(frozen=True, init=False, slots=True)
class State(Record):
    """Observed facts, recorded outcomes and delegated authorities.

    An outcome may be given as its word or as a Run's record of it; only the word is kept. The
    facts are not copied, and are never changed.
    """

    facts: Mapping[str, Json]
    outcomes: Mapping[str, Outcome]
    authorities: tuple[str, ...]

    def __init__(
        self,
        facts: Mapping[str, Json] | None = None,
        outcomes: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
    ) -> None:
        _assign(self, "facts", facts if type(facts) is dict else _object("facts", facts))
        _assign(self, "outcomes", {} if outcomes is None else _words(outcomes))
        _assign(self, "authorities", () if authorities == () else _names(authorities))


def outcome_word(key: str, given: Json) -> Outcome:
    word = given.get("outcome") if isinstance(given, dict) else given
    if isinstance(word, str) and word in _OUTCOMES:
        return _OUTCOMES[word]
    message = f"the outcome of {key} is {described(word)}, not one of {', '.join(_OUTCOMES)}"
    raise unknown_name("outcome-invalid", message, str(word), _OUTCOMES)


def require_object(part: str, given: Json) -> dict[str, Json]:
    if not isinstance(given, Mapping):
        message = f"{part} must be a JSON object, not {described(given)}"
        raise AgentGraphError("json-object-required", message)
    return dict(given)


def _object(part: str, given: Json) -> dict[str, Json]:
    return {} if given is None else require_object(part, given)


def _words(outcomes: Json) -> dict[str, Outcome]:
    return {key: outcome_word(key, given) for key, given in _object("outcomes", outcomes).items()}


def _names(authorities: Json) -> tuple[str, ...]:
    if isinstance(authorities, Iterable) and not isinstance(authorities, str | dict):
        names = tuple(authorities)
        if all(isinstance(name, str) for name in names):
            return names if len(names) < 2 else tuple(in_code_unit_order(set(names)))
    raise AgentGraphError("state-invalid", "authorities must be a list of text")
