"""Conditions: the small language in which people write goals, for `verify` and `batch --where`."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NoReturn, cast

from agent_graph.core.errors import nearest
from agent_graph.core.serialisation import Json
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.agent_graphs.scope import Scope
from agent_graph.evaluator.session.sets import StateSet
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.marks import Pointer
from agent_graph.records.definitions import FactCheck
from agent_graph.runs.milestones import Done, Milestone, Past, Tried
from agent_graph.search import goals
from agent_graph.search.goals import Goal
from agent_graph_rulesets.language import Outcome, Status

if TYPE_CHECKING:
    from agent_graph.providers.json_schemas.facts import FactsSchema


class Conditions:
    """Reads the conditions of a document that fits its schema, and notes what they name.

    A condition that could never hold merely because of how it is worded is refused. With `facts`,
    so is a fact check that the schema of the facts rules out. The goals serve every entry of the
    Graph.
    """

    def __init__(
        self, program: AgentGraphProgram, document: Document, facts: "FactsSchema | None" = None
    ) -> None:
        self._facts = facts
        self._program = program
        self._document = document
        self.keys: list[str] = []
        self.checks: list[CompiledCheck] = []
        self.authorities: list[str] = []
        self.milestones: list[Milestone] = []

    def goal(self, condition: Json, at: Pointer) -> Goal:
        parts = (self._goals(name, value, (*at, name)) for name, value in condition.items())
        return goals.every(*chain.from_iterable(parts))

    def offered_again(self, keys: str | list[str], at: Pointer) -> Goal:
        """One of the nodes is offered, though it has been stepped or its lease has ended."""
        again = []
        for index, key in enumerate(as_list(keys)):
            tried = Tried(self._stepped(key, at if isinstance(keys, str) else (*at, index)))
            again.append(goals.every(self._milestone(tried), goals.offered(key)))
        return goals.some(*again)

    def _goals(self, name: str, value: Json, at: Pointer) -> Iterator[Goal]:
        match name:
            case "offered":
                yield goals.some(*map(goals.offered, self._offerable(value, at)))
            case "immediate":
                yield goals.some(*map(goals.immediate, self._offerable(value, at)))
            case "reached":
                yield goals.reached(self._key(value, at))
            case "outcome":
                for key, words in value.items():
                    known = self._key(key, (*at, key), on_key=True)
                    yield goals.ends_as(known, *map(Outcome, as_list(words)))
            case "status":
                yield goals.status_is(*map(Status, as_list(value)))
            case "fact":
                yield goals.passing(self._check(FactCheck.from_dict(value), at))
            case "authority":
                yield goals.holding(self._authority(value, at))
            case "done":
                yield from self._done(value, None, at)
            case "doneSince":
                for since, keys in value.items():
                    stepped = self._stepped(since, (*at, since), on_key=True)
                    yield from self._done(keys, stepped, (*at, since))
            case "all" | "any":
                each = [self.goal(item, (*at, index)) for index, item in enumerate(value)]
                yield goals.every(*each) if name == "all" else goals.some(*each)
            case "not":
                yield goals.negated(self.goal(value, at))
            case _:  # ignoring a part would prove the wrong thing
                raise NotImplementedError(name)

    def _key(self, key: str, at: Pointer, *, on_key: bool = False) -> str:
        outline = self._program.outline
        if key not in outline.nodes:
            message = f'no node of {self._program.graph} has the key "{key}"'
            self._refuse("node-missing", message, at, outline.nearest_key(key), on_key=on_key)
        self.keys.append(key)
        return key

    def _offerable(self, key: str, at: Pointer) -> list[str]:
        """The node itself or, for a Subgraph call, the actions and Gates inside it."""
        outline = self._program.outline
        if (node := outline.nodes[self._key(key, at)]).is_offerable:
            return [key]
        if not (inside := [each for each in outline.offerable if each.startswith(f"{key}>")]):
            what = "is a terminal" if node.role == "end" else "calls a Graph with no action or Gate"
            message = f"{key} {what}, so it is never offered; ask whether it is reached"
            self._refuse("condition-invalid", message, at)
        return inside

    def _done(self, keys: str | list[str], since: str | None, at: Pointer) -> Iterator[Goal]:
        for index, key in enumerate(as_list(keys)):
            place = at if isinstance(keys, str) else (*at, index)
            yield self._milestone(Done(self._stepped(key, place), since))

    def _milestone(self, milestone: Milestone) -> Goal:
        self.milestones.append(milestone)
        return partial(_has_passed, milestone)

    def _stepped(self, key: str, at: Pointer, on_key: bool = False) -> str:
        node = self._program.outline.nodes[self._key(key, at, on_key=on_key)]
        if not node.is_offerable:
            message = f"{key} is a {node.kind}, and only an action or a Gate takes steps"
            self._refuse("condition-invalid", message, at, on_key=on_key)
        return key

    def _check(self, written: FactCheck, at: Pointer) -> CompiledCheck:
        if self._facts and (objection := self._facts.objection(written)):
            code, field, message, meant = objection
            self._refuse(code, message, (*at, field), meant)
        self.checks.append(check := CompiledCheck(written))
        return check

    def _authority(self, name: str, at: Pointer) -> str:
        if name not in (known := self._program.definitions.authorities):
            message = f'no Gate has the authority "{name}"'
            self._refuse("condition-invalid", message, at, nearest(name, known))
        self.authorities.append(name)
        return name

    def _refuse(
        self, code: str, message: str, at: Pointer, meant: str | None = None, on_key: bool = False
    ) -> NoReturn:
        raise self._document.error(code, message, at, on_key=on_key, suggestion=meant)


def _has_passed(milestone: Milestone, scope: Scope) -> StateSet:
    """The cast is safe: the schemas allow `done` only where the flow reads a Run, or all Runs."""
    return cast(Past, scope.frame.flow.states).has(milestone)


def as_list(words: str | list[str]) -> list[str]:
    return [words] if isinstance(words, str) else words
