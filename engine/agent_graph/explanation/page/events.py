"""One event of a Run, in words: what was done, by whom, and what it changed."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from agent_graph.core.keys import short_name
from agent_graph.core.text import counted, listed, one_line, shortened, xml_text
from agent_graph.explanation.page.facts import ShownFacts
from agent_graph.explanation.page.scenes import markup, node_link
from agent_graph.records.state import LAPS, State
from agent_graph.runs.memory import (
    CLAIMED,
    GAVE_UP,
    MIGRATED,
    RECORDED,
    RESET,
    STARTED,
    STEPPED,
    Event,
    detail_of,
)

Kind = TypeVar("Kind")

_MOST_ROWS, _LONGEST_TITLE = 50, 70
_TITLES = {
    STARTED: "started",
    STEPPED: "{node} {outcome}",
    GAVE_UP: "gave up on {node}, as {outcome}",
    MIGRATED: "moved to a changed Graph",
    "run.checkpointed": "checkpoint",
    "run.resumed": "resumed from a checkpoint",
    CLAIMED: "{node} claimed",
    RECORDED: "{node} recorded as {outcome}",
    RESET: "{node} reset",
}


class EventNames:
    """What the page calls each event, given its number.

    A Run's events go by those numbers, as `--at` takes them. If the page `counts_steps`, only the
    steps have numbers, as in the story that `verify` prints.
    """

    def __init__(self, events: Sequence[Event], *, counts_steps: bool) -> None:
        self.counts_steps = counts_steps
        self._steps_so_far: dict[int, int] = {}
        self._steps: set[int] = set()
        for event in events if counts_steps else ():
            if event["type"] == STEPPED:
                self._steps.add(event["sequence"])
            self._steps_so_far[event["sequence"]] = len(self._steps)

    def name(self, number: int) -> str:
        if not self.counts_steps:
            return f"event {number}"
        step = self._steps_so_far[number]
        if number in self._steps:
            return f"step {step}"
        if number == 1:
            return "the start"
        return f"a move after step {step}" if step else "a move before step 1"

    def label(self, number: int) -> str:
        """What goes before its title in a list."""
        if not self.counts_steps:
            return f"{number}."
        return f"{self._steps_so_far[number]}." if number in self._steps else ""

    def address(self, number: int) -> str:
        return f"step={self._steps_so_far[number]}" if number in self._steps else f"event={number}"


class EventStory:
    """One event, in words. `before` and `after` are the states around it, if they are known."""

    def __init__(
        self,
        graph: str,
        names: EventNames,
        shown: ShownFacts,
        event: Event,
        before: State | None,
        after: State | None,
    ) -> None:
        self._graph, self._event, self._before, self._after = graph, event, before, after
        self.number: int = event["sequence"]
        self.name = names.name(self.number)
        self.label = names.label(self.number)
        self.address = names.address(self.number)
        self._is_in_a_file = not names.counts_steps
        self._shown = shown
        self._set_aside = self._detail("setAside", dict)
        self._cleared = self._detail("cleared", list)
        changes, hidden = shown.changes(before.facts, after.facts) if before and after else ([], [])
        self._facts = [change for change in changes if not self._is_changed_by_lap(change.path)]
        self._hidden = sum(not self._is_changed_by_lap(path) for path in hidden)

    def how_to_get(self, what: str) -> str:
        """The start of a sentence on the command that explains the state after this event."""
        if self._is_in_a_file:
            return f"To get {what}, give explain --at {self.number}"
        return f"To get {what}, make these moves on a Run, and give it to explain with --state"

    @property
    def starts_a_lap(self) -> bool:
        return bool(self._detail("lap", int) or self._cleared)

    @property
    def lap_reasons(self) -> list[str]:
        reasons = dict.fromkeys(map(str, self._detail("stale", dict).values()))
        return list(reasons) or [self.title]

    @property
    def title(self) -> str:
        """A change of facts or authorities is titled by its values, so that titles differ."""
        event, kind = self._event, self._event["type"]
        if kind in _TITLES:
            node, outcome = self._name(event.get("node", "")), event.get("outcome", "")
            text = _TITLES[kind].format(node=node, outcome=outcome)
        elif self._facts:
            path, _, new = self._facts[0]
            text = f"{path} removed" if new is None else f"{path} = {new}"
            more = f", and {len(self._facts) - 1:,} more" if self._facts[1:] else ""
            text = shortened(text, _LONGEST_TITLE) + more
        elif changes := [f"{name} {word}" for name, word in self._authority_changes()]:
            text = listed(changes)
        elif self._hidden:
            text = f"{counted(self._hidden, 'unchecked fact')} changed"
        elif self._before:
            text = f"{kind}, with no change"
        else:
            keys = filter(self._shown.has, map(str, self._detail("keys", list)))
            given = [*keys, *self._detail("authorities", list)]
            text = f"{kind} {listed(map(str, given))}"
        by = self._detail("by", str)
        return one_line(f"{text}, by {by}" if by else text)

    def html(self, nodes: list[tuple[str, str, str]]) -> Iterator[str]:
        """`nodes` has the key, the old outcome and the new outcome of each node that changed."""
        yield f'<div class="event"><h2>{self.name.capitalize()}</h2>'
        yield f'<p><b>{xml_text(self.title)}</b></p><p class="source">{xml_text(self._about())}</p>'
        facts = [_change(xml_text(path), _code(old), _code(new)) for path, old, new in self._facts]
        yield from _list("Facts", facts)
        if self._hidden:
            yield (
                f'<p class="source">Left out: {counted(self._hidden, "fact")} that the Graph does'
                " not check. <code>explain --all-facts</code> shows every fact.</p>"
            )
        yield from _list("Recorded outcomes", list(self._outcome_changes()))
        yield from _list("Authorities", [xml_text(" ".join(c)) for c in self._authority_changes()])
        yield from _list("Set aside, for a new lap", list(self._lap()))
        yield from _list("Nodes that changed", [_change(self._link(k), a, b) for k, a, b in nodes])
        if self._after and not self._before:
            yield "<p>The earlier state is not known, so this may not be all that changed.</p>"
        yield "</div>"

    def _about(self) -> str:
        event, node = self._event, self._event.get("node")
        attempts = self._detail("attempts", dict) or {node: self._detail("attempt", int)}
        notes = [
            f"attempt {count}" + ("" if key == node else f" of {self._name(key)}")
            for key, count in attempts.items()
            if count
        ]
        if expiry := self._detail("expiresAt", str):
            notes.append(f"held until {expiry}")
        holder = event if event["type"] == RECORDED else detail_of(event)
        if "detail" in holder:
            text = self._shown.host_detail(holder["detail"])
            notes.append(f"with the detail {text}" if text else "with a detail, which is left out")
        return ", ".join([f"{event['type']} at {event['at']}", *notes])

    def _outcome_changes(self) -> Iterator[str]:
        if self._before and self._after:
            old, new = self._before.outcomes, self._after.outcomes
            for key in {**old, **new} if old != new else ():
                if old.get(key) != new.get(key) and (key in new or key not in self._cleared):
                    yield _change(self._link(key), old.get(key, "none"), new.get(key, "none"))

    def _authority_changes(self) -> Iterator[tuple[str, str]]:
        if self._before and self._after:
            old, new = self._before.authorities, self._after.authorities
            yield from ((name, "granted") for name in new if name not in old)
            yield from ((name, "withdrawn") for name in old if name not in new)

    def _lap(self) -> Iterator[str]:
        recorded = self._before.outcomes if self._before else {}
        for key in map(str, self._cleared):
            was = f", which was {recorded[key]}" if key in recorded else ""
            yield f"the outcome of {self._link(key)}{was}"
        for path, value in self._set_aside.items():
            text = self._shown.value(path, value)
            yield xml_text(path) + (f", which was {_code(text)}" if text else "")

    def _is_changed_by_lap(self, path: str) -> bool:
        is_set_aside = any(f"{path}.".startswith(f"{each}.") for each in self._set_aside)
        return is_set_aside or (path == LAPS and self.starts_a_lap)

    def _detail(self, name: str, kind: type[Kind]) -> Kind:
        """A field of the detail. It is empty if absent, or if another tool gave it another type."""
        value = None if self._event["type"] == RECORDED else detail_of(self._event).get(name)
        return value if isinstance(value, kind) else kind()

    def _name(self, key: str) -> str:
        return short_name(key, self._graph)

    def _link(self, key: str) -> str:
        return markup(node_link(key, self._name(key)))


def _code(text: str | None) -> str:
    return "absent" if text is None else f"<code>{xml_text(text)}</code>"


def _change(subject: str, old: str, new: str) -> str:
    return f"{subject}: {old} &rarr; {new}"


def _list(heading: str, items: list[str]) -> Iterator[str]:
    if len(items) > _MOST_ROWS:
        items = [*items[:_MOST_ROWS], f"and {len(items) - _MOST_ROWS:,} more"]
    if items:
        yield f"<h3>{heading}</h3><ul><li>{'<li>'.join(items)}</ul>"
