"""A counterexample in words: its moves as a numbered story, and how a condition then stands."""

from collections.abc import Collection, Iterator, Sequence

from agent_graph.core.keys import short_name
from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.document import Document
from agent_graph.formats.files.json_text import compact_json
from agent_graph.runs import events
from agent_graph.runs.deltas import leaves, value_at
from agent_graph.runs.events import Event
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.log import events_of
from agent_graph.runs.moves import Move, Playing, RunState
from agent_graph.search.conditions import Conditions, as_list
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome


def story_of(program: AgentGraphProgram, moves: Sequence[Move]) -> str:
    """A line for each move and for each giving up. Only the steps are numbered."""
    graph = RunGraph.of(program)
    playing = Playing.start(program)
    lines = []
    number = 0
    width = len(str(sum("step" in move for move in moves))) + 1
    for move in moves:
        known = len(playing.run.events)
        playing = playing.after(move)
        for event in events_of(playing.run)[known:] or events_of(playing.run)[:1]:
            is_step = events.is_step(event.what)
            number += is_step
            text = _happening(graph, event, move, playing) + _aftermath(graph, event)
            lines.append(f"{f'{number}.' if is_step else '':>{width}} {text}")
    return "\n".join(lines) or "The Run has only just started."


def _happening(graph: RunGraph, event: Event, move: Move, after: Playing) -> str:
    name = short_name(getattr(event.what, "node", ""), graph.id)
    match event.what:
        case events.Stepped(key, outcome):
            return f"{name} {outcome}{_oddities(graph, key, outcome, move, after)}"
        case events.Retried(_, outcome):
            return f"{name} failed, and is tried again" if outcome else f"{name} is tried again"
        case events.GaveUp(_, outcome, timed_out=True):
            return f"the deadline of {name} passes, so it is {outcome}"
        case events.GaveUp(_, outcome):
            return f"the Run gives up on {name}, which is {outcome}"
        case events.Claimed():
            return f"a worker claims {name}"
        case events.Released():
            return f"the worker gives {name} back"
        case events.Expired(_, _, outcome):
            return f"the lease on {name} ends" + (f", so it is {outcome}" if outcome else "")
        case events.Authorized(held):
            return f"the host now holds {listed(held or ()) or 'no authority'}"
    edits = list(_edits(move.get("patch") or move.get("facts", {})))
    return f"the host {_in_words(edits) or 'clears the facts'}"


def _oddities(graph: RunGraph, key: str, outcome: Outcome, move: Move, after: Playing) -> str:
    """What sets a step apart from a careful worker's, which brings just its own evidence."""
    node = graph.nodes[key]
    is_completed = outcome is Outcome.COMPLETED
    notes = ["late"] if move.get("late") else []
    if not (is_completed or outcome in node.listed_outcomes):
        notes.append("which no edge lists")
    if is_completed and not all(check.holds_in(after.head.state) for check in node.checks):
        notes.append("without its evidence")
    if edits := list(_edits(move.get("patch", {}), but=node.named_paths if is_completed else ())):
        notes.append(f"with a patch that {_in_words(edits)}")
    return "".join(f", {note}" for note in notes)


def _in_words(edits: list[str]) -> str:
    """Every edit, since any of them may be the one that matters."""
    return " and ".join(filter(None, [", ".join(edits[:-1]), *edits[-1:]]))


def _aftermath(graph: RunGraph, event: Event) -> str:
    if event.aftermath.laps:
        stale = [short_name(key, graph.id) for key in event.aftermath.stale]
        return f": a new lap, which makes {listed(stale)} stale" if stale else ": a new lap"
    set_aside = event.aftermath.set_aside
    return f": the Run sets aside {listed(set_aside)}" if set_aside else ""


def why_violated(written: Json, playing: Playing) -> str:
    """How the conditions of a property stand at the end of its counterexample."""

    def stands(field: str) -> str:
        return how_it_stands(written[field], playing)

    if "when" in written:
        return f"{stands('when')}, but {stands('then')}"
    if "never" in written:
        return stands("never")
    if "atMostOnce" in written:
        tried = (key for key in as_list(written["atMostOnce"]) if key in playing.tried)
        again = how_it_stands({"any": [{"offered": key} for key in tried]}, playing)
        return f"{again} again, though it may have been done"
    return f"{stands('alwaysPossible')}, and no further moves can meet the condition"


def how_it_stands(condition: Json, playing: Playing) -> str:
    """What makes a condition true, or false, at the end of a Run."""
    clauses = _ConditionTeller(playing).clauses(condition)
    return " and ".join(dict.fromkeys(clauses)) or "the Run is under way"


class _ConditionTeller:
    def __init__(self, playing: Playing) -> None:
        self._playing = playing
        self._program = playing.program
        self._top = self._program.run(RunState(playing))
        self._decision, self._trace = self._program.trace(playing.head.state)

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
                found = value_at(self._playing.run.facts, value["path"])
                shown = "absent" if found is ABSENT else compact_json(found)
                return f"{value['path']} is {shown}"
            case "authority":
                return f"authority {value} {is_or_not} held"
            case "done":
                return self._done(value, None)
        ((since, key),) = value.items()
        return self._done(key, since)

    def _done(self, key: str, since: str | None) -> str:
        name = self._name(key)
        done = self._playing.done_at.get(key)
        if not done:
            return f"{name} was never done"
        if since is None:
            return f"{name} has been done"
        text = f"{name} was last done {self._when(done)}"
        worked = self._playing.worked_at.get(since)
        if not worked or worked == done:
            return text
        order = "before" if worked > done else "after"
        if self._when(worked) == self._when(done):
            return f"{name} was last done {order} the last work of {self._name(since)}"
        return f"{text}, {order} {self._name(since)} {self._when(worked)}"

    def _when(self, sequence: int) -> str:
        log = events_of(self._playing.run)[:sequence]
        steps = sum(events.is_step(event.what) for event in log)
        if events.is_step(log[-1].what):
            return f"at step {steps}"
        return f"after step {steps}" if steps else "before any step"

    def _name(self, key: str) -> str:
        return short_name(key, self._program.graph)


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


def _edits(patch: Json, but: Collection[str] = ()) -> Iterator[str]:
    for keys, value in leaves(patch):
        if (path := ".".join(keys)) not in but:
            yield f"removes {path}" if value is None else f"sets {path} to {compact_json(value)}"
