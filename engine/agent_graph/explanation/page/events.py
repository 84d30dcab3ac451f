"""One event of a Run, in words: what was done, by whom, and what it changed."""

from collections.abc import Iterator, Sequence

from agent_graph.core.keys import short_name
from agent_graph.core.text import counted, listed, one_line, shortened, xml_text
from agent_graph.explanation.page.facts import ShownFacts
from agent_graph.explanation.page.scenes import markup, node_link
from agent_graph.records.state import LAPS, State
from agent_graph.runs import events
from agent_graph.runs.codec import type_of
from agent_graph.runs.events import Event
from agent_graph_rulesets.checks import ABSENT

_MOST_ROWS, _LONGEST_TITLE = 50, 70
_TITLES: dict[type, str] = {
    events.Started: "started",
    events.Stepped: "{node} {outcome}",
    events.SteppedLate: "{node} reported late as {outcome}",
    events.Retried: "{node} to be tried again",
    events.Cancelled: "cancelled",
    events.GaveUp: "gave up on {node}, as {outcome}",
    events.Migrated: "moved to a changed Graph",
    events.Checkpointed: "checkpoint",
    events.Resumed: "resumed from a checkpoint",
    events.Claimed: "{node} claimed",
    events.Released: "{node} released",
    events.Expired: "the lease on {node} ended",
    events.Recorded: "{node} recorded as {outcome}",
    events.WasReset: "{node} reset",
}


class EventNames:
    """What the page calls each event, given its number.

    A Run's events go by those numbers, as `--at` takes them. If the page `counts_steps`, only the
    steps have numbers, as in the story that `verify` prints.
    """

    def __init__(self, log: Sequence[Event], *, counts_steps: bool) -> None:
        self.counts_steps = counts_steps
        self._steps_so_far: dict[int, int] = {}
        self._steps: set[int] = set()
        for event in log if counts_steps else ():
            if events.is_step(event.what):
                self._steps.add(event.sequence)
            self._steps_so_far[event.sequence] = len(self._steps)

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
        self.number: int = event.sequence
        self.name = names.name(self.number)
        self.label = names.label(self.number)
        self.address = names.address(self.number)
        self._is_in_a_file = not names.counts_steps
        self._shown = shown
        self._set_aside = event.aftermath.set_aside
        self._cleared = event.aftermath.cleared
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
        return bool(self._event.aftermath.lap or self._cleared)

    @property
    def lap_reasons(self) -> list[str]:
        reasons = dict.fromkeys(self._event.aftermath.stale.values())
        return list(reasons) or [self.title]

    @property
    def title(self) -> str:
        """A change of facts or authorities is titled by its values, so that titles differ."""
        what, kind = self._event.what, type_of(self._event.what)
        if isinstance(what, events.Started) and self._facts and not self._is_in_a_file:
            text = f"started, with {self._first_facts()}"
        elif type(what) in _TITLES:
            node, outcome = self._name(getattr(what, "node", "")), getattr(what, "outcome", "")
            text = _TITLES[type(what)].format(node=node, outcome=outcome)
        elif self._facts:
            text = self._first_facts() if self._is_in_a_file else f"the host: {self._first_facts()}"
        elif changes := [f"{name} {word}" for name, word in self._authority_changes()]:
            text = listed(changes)
        elif self._hidden:
            text = f"{counted(self._hidden, 'unchecked fact')} changed"
        elif self._before:
            text = f"{kind}, with no change"
        else:
            keys = filter(self._shown.has, getattr(what, "keys", None) or ())
            given = [*keys, *(getattr(what, "authorities", None) or ())]
            text = f"{kind} {listed(given)}"
        by = self._event.by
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
        yield from _list(f"Set aside{', for a new lap' * self.starts_a_lap}", list(self._lap()))
        yield from _list("Nodes that changed", [_change(self._link(k), a, b) for k, a, b in nodes])
        if self._after and not self._before:
            yield "<p>The earlier state is not known, so this may not be all that changed.</p>"
        yield "</div>"

    def _first_facts(self) -> str:
        path, _, new = self._facts[0]
        text = f"{path} removed" if new is None else f"{path} = {new}"
        more = f", and {len(self._facts) - 1:,} more" if self._facts[1:] else ""
        return shortened(text, _LONGEST_TITLE) + more

    def _about(self) -> str:
        event, what = self._event, self._event.what
        notes = [
            f"attempt {count}"
            + ("" if key == getattr(what, "node", "") else f" of {self._name(key)}")
            for key, count in (event.aftermath.attempts or {}).items()
        ]
        notes += (f"retry {count}" for count in event.aftermath.retries.values() if count)
        if isinstance(what, events.GaveUp) and what.timed_out:
            notes.append("since its deadline had passed")
        if isinstance(what, events.Claimed):
            notes += [f"attempt {what.attempt}", f"held until {what.expires_at}"]
        if (detail := getattr(what, "detail", ABSENT)) is not ABSENT:
            text = self._shown.host_detail(detail)
            notes.append(f"with the detail {text}" if text else "with a detail, which is left out")
        return ", ".join([f"{type_of(what)} at {event.at}", *notes])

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
        for key in self._cleared:
            was = f", which was {recorded[key]}" if key in recorded else ""
            yield f"the outcome of {self._link(key)}{was}"
        for path, value in self._set_aside.items():
            text = self._shown.value(path, value)
            yield xml_text(path) + (f", which was {_code(text)}" if text else "")

    def _is_changed_by_lap(self, path: str) -> bool:
        is_set_aside = any(f"{path}.".startswith(f"{each}.") for each in self._set_aside)
        return is_set_aside or (path == LAPS and self.starts_a_lap)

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
