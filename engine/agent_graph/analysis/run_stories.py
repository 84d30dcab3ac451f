"""A counterexample in words: its moves as a numbered story, and how a condition then stands."""

from collections.abc import Iterator, Sequence

from agent_graph.core.keys import short_name
from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import compact_json
from agent_graph.runs.deltas import value_at
from agent_graph.runs.log import RunLog, state_of
from agent_graph.runs.memory import GAVE_UP, STEPPED, detail_of
from agent_graph.runs.moves import Move, RunState
from agent_graph.search.conditions import Conditions, as_list
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome


def story_of(moves: Sequence[Move], run: RunLog) -> str:
    """A line for each move and for each giving up. Only the steps are numbered."""
    lines, remaining, number = [], iter(moves), 0
    width = len(str(sum("step" in move for move in moves)))
    for event in run.events[1:]:
        name, label = short_name(event.get("node", ""), run.graph), ""
        if event["type"] == GAVE_UP:
            text = f"the Run gives up on {name}, which is {event['outcome']}"
        elif "step" in (move := next(remaining)):
            text, label = f"{name} {event['outcome']}", f"{(number := number + 1)}."
        elif "authorities" in move:
            text = f"the host now holds {listed(move['authorities']) or 'no authority'}"
        else:
            text = f"the host {listed(_edits(move.get('patch') or move['facts'], ''))}"
        if detail_of(event).get("laps"):
            stale = [short_name(key, run.graph) for key in detail_of(event).get("stale", ())]
            text += f": a new lap, which makes {listed(stale) or 'nothing'} stale"
        lines.append(f"{label:>{width + 1}} {text}")
    return "\n".join(lines) or "The Run has only just started."


def why_violated(written: Json, program: AgentGraphProgram, run: RunLog) -> str:
    """How the conditions of a property stand at the end of its counterexample."""

    def stands(field: str) -> str:
        return how_it_stands(written[field], program, run)

    if "when" in written:
        return f"{stands('when')}, but {stands('then')}"
    if "never" in written:
        return stands("never")
    return f"{stands('alwaysPossible')}, and no further moves can meet the condition"


def how_it_stands(condition: Json, program: AgentGraphProgram, run: RunLog) -> str:
    """What makes a condition true, or false, at the end of a Run."""
    clauses = _ConditionTeller(program, run).clauses(condition)
    return " and ".join(dict.fromkeys(clauses)) or "the Run is under way"


class _ConditionTeller:
    def __init__(self, program: AgentGraphProgram, run: RunLog) -> None:
        self._program, self._run = program, run
        self._top = program.run(RunState(run))
        self._decision, self._trace = program.trace(state_of(run))
        self._steps = dict(enumerate((each for each in run.events if each["type"] == STEPPED), 1))

    def clauses(self, condition: Json) -> Iterator[str]:
        match parts := list(_parts(condition)):
            case [{"not": inner}]:
                yield from self.clauses(inner)
                return
            case [{"all": inner} | {"any": inner}]:
                parts = inner
            case [part]:
                yield self._clause(part)
                return
        holds = self._holds(condition)
        for part in parts:
            if self._holds(part) == holds:
                yield from self.clauses(part)

    def _holds(self, condition: Json) -> bool:
        conditions = Conditions(self._program, Document("a condition", condition))
        return bool(conditions.goal(condition, ())(self._top))

    def _clause(self, condition: Json) -> str:
        ((name, value),) = condition.items()
        is_or_not = "is" if self._holds(condition) else "is not"
        match name:
            case "offered" | "reached":
                return f"{self._name(value)} {is_or_not} {name}"
            case "immediate":
                return f"{self._name(value)} {is_or_not} offered with no user needed"
            case "outcome":
                (key,) = value
                return f"{self._name(key)} is {self._trace.outcome(key) or 'not reached'}"
            case "status":
                ending = f" ({self._decision.outcome})" if self._decision.outcome else ""
                return f"the status is {self._decision.status}{ending}"
            case "fact":
                found = value_at(self._run.facts, value["path"])
                shown = "absent" if found is ABSENT else compact_json(found)
                return f"{value['path']} is {shown}"
            case "authority":
                return f"authority {value} {is_or_not} held"
            case "done":
                return self._done(value, None)
        ((since, key),) = value.items()
        return self._done(key, since)

    def _done(self, key: str, since: str | None) -> str:
        def last(node: str | None, *outcomes: str) -> int:
            own = ((n, each) for n, each in self._steps.items() if each["node"] == node)
            return max((n for n, each in own if each["outcome"] in outcomes), default=0)

        name, done, later = self._name(key), last(key, Outcome.COMPLETED), last(since, *Outcome)
        if not done:
            return f"{name} was never done"
        if since is None:
            return f"{name} has been done"
        text = f"{name} was last done at step {done}"
        if later in (0, done):
            return text
        order = "before" if later > done else "after"
        return f"{text}, {order} {self._name(since)} at step {later}"

    def _name(self, key: str) -> str:
        return short_name(key, self._run.graph)


def _parts(condition: Json) -> Iterator[Json]:
    """Split a condition into parts that each ask one thing."""
    for name, value in condition.items():
        match name:
            case "outcome":
                yield from ({name: {key: words}} for key, words in value.items())
            case "done":
                yield from ({name: key} for key in as_list(value))
            case "doneSince":
                yield from ({name: {k: key}} for k, keys in value.items() for key in as_list(keys))
            case _:
                yield {name: value}


def _edits(patch: Json, above: str) -> Iterator[str]:
    for name, value in patch.items():
        if isinstance(value, dict) and value:
            yield from _edits(value, f"{above}{name}.")
        elif value is None:
            yield f"removes {above}{name}"
        else:
            yield f"sets {above}{name} to {compact_json(value)}"
