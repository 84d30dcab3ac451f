"""A state: what a host knows when it asks what may happen next."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from agent_graph.core import limits
from agent_graph.core.errors import AgentGraphError, unknown_name
from agent_graph.core.serialisation import Json, Record, without_none
from agent_graph.formats.files.json_text import described, require_object
from agent_graph.formats.identity.canonical import kernel_input
from agent_graph.formats.identity.collation import in_code_unit_order
from agent_graph.kernel import native
from agent_graph_rulesets.language import Outcome

RUN_SCHEMA = "agent-graph.run.v1"
STATE_KEYS = frozenset(("id", "facts", "outcomes", "authorities"))
LAPS = "_laps"
"""The fact that counts laps and resets, so that no revision comes round again."""

_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_assign = object.__setattr__


@dataclass(frozen=True, init=False, slots=True)
class State(Record):
    """Observed facts, recorded outcomes and delegated authorities.

    An outcome may be given as its word, or as the record that a Run stores; only the word is kept.
    The facts are not copied, and are never changed.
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
        _assign(self, "outcomes", {} if outcomes is None else _outcome_words(outcomes))
        _assign(self, "authorities", () if authorities == () else _authority_names(authorities))

    @classmethod
    def from_dict(cls, value: Mapping[str, Json]) -> "State":
        """Read what `to_dict` wrote. It may also have an `id`, or be a whole Run.

        A part that is null is absent, and so is an outcome that is null.
        """
        written = value if type(value) is dict else require_object("a state", value)
        if not STATE_KEYS.issuperset(written):
            if not is_run(written):
                raise unknown_part(written)
            checked_run(written)
        facts, outcomes = _map_in(written, "facts"), _map_in(written, "outcomes")
        if outcomes and None in outcomes.values():
            outcomes = without_none(outcomes)
        authorities = written.get("authorities")
        return cls(facts, outcomes, () if authorities is None else authorities)

    def extended(
        self,
        facts: Mapping[str, Json] | None = None,
        outcomes: Mapping[str, Json] | None = None,
        authorities: Iterable[str] = (),
    ) -> "State":
        """A copy. These facts and outcomes replace its own by key, and authorities are added."""
        extra = State(facts, outcomes, authorities)
        return State(
            {**self.facts, **extra.facts},
            {**self.outcomes, **extra.outcomes},
            self.authorities + extra.authorities,
        )


StateLike = State | Mapping[str, Json]


def state_of_parts(
    facts: Mapping[str, Json], outcomes: Mapping[str, Outcome], authorities: tuple[str, ...]
) -> State:
    """A state of parts that come from other states, and so need no checking or copying."""
    state = object.__new__(State)
    _assign(state, "facts", facts)
    _assign(state, "outcomes", outcomes)
    _assign(state, "authorities", authorities)
    return state


def as_state(given: StateLike) -> State:
    return given if isinstance(given, State) else State.from_dict(given)


def is_run(written: Mapping[str, Json]) -> bool:
    """Whether it is meant as a Run, valid or not."""
    return written.get("schema") == RUN_SCHEMA or ("events" in written and "provider" in written)


def unknown_part(written: Mapping[str, Json], advice: str = "") -> AgentGraphError:
    key = next(str(key) for key in written if key not in STATE_KEYS)
    message = f'"{key}" is not a part of a state{advice}'
    return unknown_name("state-invalid", message, key, STATE_KEYS)


def checked_run(written: Mapping[str, Json]) -> Mapping[str, Json]:
    """The same value, if it fits the schema of a Run.

    Cerberus takes 50 µs an event, so it checks only a Run that the kernel has not found valid.
    """
    plain = dict(written) if isinstance(written, Mapping) else written
    if not native.is_run(kernel_input(plain), limits.NESTING.most):
        from agent_graph.formats.files.document import Document
        from agent_graph.formats.schemas.exchange import RUN
        from agent_graph.formats.schemas.validation import check_schema

        check_schema(Document.given("the Run", written), RUN)
    return written


def _map_in(written: Mapping[str, Json], part: str) -> Mapping[str, Json] | None:
    given = written.get(part)
    if type(given) is dict or given is None or isinstance(given, Mapping):
        return given
    raise AgentGraphError("state-invalid", f"{part} must be a JSON object, not {described(given)}")


def outcome_word(key: str, given: Json) -> Outcome:
    word = given.get("outcome") if isinstance(given, dict) else given
    if isinstance(word, str) and word in _OUTCOMES:
        return _OUTCOMES[word]
    message = f"the outcome of {key} is {described(word)}, not one of {', '.join(_OUTCOMES)}"
    raise unknown_name("outcome-invalid", message, str(word), _OUTCOMES)


def _object(part: str, given: Json) -> dict[str, Json]:
    return {} if given is None else require_object(part, given)


def _outcome_words(outcomes: Json) -> dict[str, Outcome]:
    given = outcomes if type(outcomes) is dict else _object("outcomes", outcomes)
    try:
        return {key: _OUTCOMES[word] for key, word in given.items()}
    except (KeyError, TypeError):  # some outcome is a record, or is not valid
        return {key: outcome_word(key, each) for key, each in given.items()}


def _authority_names(authorities: Json) -> tuple[str, ...]:
    if type(authorities) is list or not isinstance(authorities, str | Mapping):
        try:
            return tuple(in_code_unit_order(set(authorities)))
        except TypeError:
            pass
    raise AgentGraphError("state-invalid", "authorities must be a list of text")


def run_mismatch(part: str, found: Json, wanted: str) -> AgentGraphError:
    message = f'this Run is of the {part} "{found}", not "{wanted}"'
    return AgentGraphError(f"run-{part}-mismatch", message)
