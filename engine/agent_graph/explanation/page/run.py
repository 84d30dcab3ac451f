"""The page of a Run: every event, what it changed, and where the Run stood after it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from agent_graph.core.keys import short_name
from agent_graph.core.text import listed, xml_text
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.program import Candidate
from agent_graph.evaluator.projection import revision_of
from agent_graph.explanation.drawing.picture import Markings, Snapshot, snapshots_of, state_marks
from agent_graph.explanation.explainer import Explainer
from agent_graph.explanation.narrator import Advice
from agent_graph.explanation.page.events import EventNames, EventStory
from agent_graph.explanation.page.facts import ShownFacts
from agent_graph.explanation.page.html import page_html, state_page
from agent_graph.explanation.page.scenes import Panel, Scene, SceneMaker
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.records.explanation import DeadEnd
from agent_graph.records.state import State
from agent_graph.records.verification import PropertyResult
from agent_graph.runs.account import past_of
from agent_graph.runs.events import Event, Started
from agent_graph.runs.log import RunLog, events_of, head_of, history_of, state_of
from agent_graph_rulesets.checks import ABSENT, find
from agent_graph_rulesets.language import STUCK, Outcome, Status
from agent_graph_rulesets.ranking import rank

_MOST_PANELS, _MOST_PANELS_UNFOLDED = 600, 2_500
_MOST_CAUSES = 3
_UNKNOWN = "not known"


class _Moment(NamedTuple):
    """An event and, if it is known, where the Run stood just after it."""

    story: EventStory
    state: State | None
    snapshot: Snapshot | None
    ranked: list[Candidate]


def run_page(
    program: AgentGraphProgram,
    run: RunLog,
    at: int | None = None,
    node: str | None = None,
    *,
    unfold: bool = False,
    all_facts: bool = False,
    violated: PropertyResult | None = None,
    explainer: Explainer | None = None,
) -> str:
    """A Run's page. It opens `at` an event or at the last.

    A counterexample has the result that it `violated`, and the numbers are those of its steps.
    Give the `explainer` of that event's state, if there is one, to share its remedies.
    """
    past, opening = history_of(run), len(run.events) - 1
    if at is not None:
        past.state_at(at)  # refuses an event that is missing, or whose state is unknown
        opening = [event.sequence for event in events_of(run)].index(at)
    if not run.events:
        return state_page(explainer or Explainer(program, state_of(run)), node, unfold=unfold)
    maker = SceneMaker(program, unfold=unfold)
    names = EventNames(events_of(run), counts_steps=bool(violated))
    facts = ShownFacts(None if all_facts or violated else program.fact_paths)
    story_of = partial(EventStory, program.graph, names, facts)
    moments = list(_moments(program, list(past.backwards())[::-1], story_of))
    causes = _causes(moments) if _is_stuck(moments[-1]) else {}
    stuck = len(list(takewhile(_is_stuck, reversed(moments))))
    steps = zip(moments, [None, *moments], strict=False)
    scenes = [_scene_without_reasons(maker, moment, before) for moment, before in steps]

    # The reasons are by far the dearest part of a scene, so only some events get them.
    wanted = [opening, *list(causes)[:_MOST_CAUSES], len(moments) - stuck] if stuck else [opening]
    wanted += sorted(range(len(moments)), key=lambda each: abs(each - opening))
    room = (_MOST_PANELS_UNFOLDED if unfold else _MOST_PANELS) // len(maker.outline.nodes)
    for each in list(dict.fromkeys(wanted))[: max(room, 2)]:
        if state := moments[each].state:
            own = explainer if explainer and each == opening else Explainer(program, state)
            searches = (each == opening or unfold) and not violated
            panels = _reasons(maker, own, run, names, moments[each], node, searches)
            scenes[each] = scenes[each]._replace(panels=panels)

    notices = _violation(violated, moments[-1].story) if violated else []
    notice = "<br>".join([*notices, *_notices(program.graph, moments, stuck, causes)])
    return page_html(program, scenes, scenes[opening], notice, "".join(_index(program, moments)))


def _moments(
    program: AgentGraphProgram,
    states: Sequence[tuple[Event, State | None]],
    story_of: Callable[[Event, State | None, State | None], EventStory],
) -> Iterator[_Moment]:
    snapshots = iter(snapshots_of(program, [state for _, state in states if state]))
    first_event, first_state = states[0]
    before = State() if first_state and isinstance(first_event.what, Started) else None
    for event, state in states:
        snapshot = next(snapshots) if state else None
        ranked = snapshot.decision.candidates if snapshot else []
        if state and len(ranked) > 1:
            ranked = [each for _, each in rank(ranked, revision_of(program, state), len(ranked))]
        yield _Moment(story_of(event, before, state), state, snapshot, ranked)
        before = state


def _is_stuck(moment: _Moment) -> bool:
    return bool(moment.snapshot and moment.snapshot.decision.status in STUCK)


def _causes(moments: list[_Moment]) -> dict[int, list[DeadEnd]]:
    """The dead ends at which the Run now stands, by the position of the event that caused each."""
    causes: dict[int, list[DeadEnd]] = {}
    for end in moments[-1].snapshot.dead_ends if moments[-1].snapshot else ():
        causes.setdefault(_cause_of(end, moments), []).append(end)
    return dict(sorted(causes.items()))


def _cause_of(end: DeadEnd, moments: list[_Moment]) -> int:
    """The event that made the dead end or, before it, the one that set what the node then read.

    A licence that lapses at event 2 is the cause, even if the work reaches its node at event 9.
    """

    def has_it(moment: _Moment) -> bool:
        return bool(moment.snapshot and end in moment.snapshot.dead_ends)

    def reading(moment: _Moment) -> tuple[bytes | None, Outcome | None]:
        assert moment.state
        found = find(moment.state.facts, end.fact.split(".")) if end.fact else ABSENT
        is_held_by_fact = end.fact and end.outcome is Outcome.BLOCKED
        recorded = None if is_held_by_fact else moment.state.outcomes.get(end.node)
        return None if found is ABSENT else json_bytes(found), recorded

    made = len(moments) - len(list(takewhile(has_it, reversed(moments))))
    read = reading(moments[made])
    for at in range(made, 0, -1):
        if not moments[at - 1].state:
            break
        if reading(moments[at - 1]) != read:
            return at
    return made


def _scene_without_reasons(maker: SceneMaker, moment: _Moment, before: _Moment | None) -> Scene:
    """What changed, the picture and the answer, but not the reasons."""
    story, snapshot, outline = moment.story, moment.snapshot, maker.outline
    changed = []
    if snapshot and before and before.snapshot:
        old, new = before.snapshot.outcomes, snapshot.outcomes
        keys = [key for key in outline.nodes if old.get(key) != new.get(key)]
        changed = [(key, old.get(key, "not reached"), new.get(key, "not reached")) for key in keys]
    if snapshot:
        answer, subject = _answer(maker.program.graph, moment)
        marks, about = state_marks(outline, snapshot, moment.ranked), snapshot.decision.status.value
        gap = f"The page has no room for the reasons here. {story.how_to_get('them')}."
    else:
        answer, subject = f"The state after {story.name} is not known", None
        marks, about, gap = Markings(), _UNKNOWN, "The Run's events do not tell this state."
    return Scene(
        f"{about} after {story.name}",
        marks,
        {None: Panel(xml_text(answer), subject, [f'<p class="remedy">{gap}</p>'])},
        address=story.address,
        title=f"{story.label} {story.title}".lstrip(),
        preface=list(story.html(changed)),
        changed=[key for key, _, _ in changed],
        gap=gap,
    )


def _reasons(
    maker: SceneMaker,
    explainer: Explainer,
    run: RunLog,
    names: EventNames,
    moment: _Moment,
    node: str | None,
    searches: bool,
) -> dict[str | None, Panel]:
    """The panels of one moment. Unless it `searches`, only dead ends get remedies."""
    program, state = explainer.program, moment.state
    assert isinstance(program, AgentGraphProgram) and state
    message = f"{moment.story.how_to_get('one')} and --node."
    if is_counterexample := names.counts_steps:
        message = "A counterexample is mended in the Graph or its policy, and not in this state."
    unsearched = None if searches else Advice.not_sought(message)
    head = head_of(run, moment.story.number, state)
    tried = {key for key, attempts in head.attempts.items() if attempts}
    panels = maker.of_state(
        explainer, node, unsearched=unsearched, with_remedies=not is_counterexample, tried=tried
    ).panels
    subject = node or (moment.ranked[0].key if moment.ranked else None)
    for key in {subject, *(each.key for each in moment.ranked if each.key in tried)}:
        sentences = past_of(key, program, head, names.name)
        past = (f"<p>{xml_text(sentence)}</p>" for sentence in sentences)
        panels[key] = panels[key]._replace(pieces=[*past, *panels[key].pieces])
    return {**panels, None: panels[subject]}


def _answer(graph: str, moment: _Moment) -> tuple[str, str | None]:
    """Where the Run stood, in a few words, and the node that they are about."""
    if not moment.snapshot:
        return _UNKNOWN, None
    decision, ends = moment.snapshot.decision, [end.node for end in moment.snapshot.dead_ends]
    names = listed(short_name(key, graph) for key in ends)
    if moment.ranked:
        key = moment.ranked[0].key
        verb = "waits for a user" if decision.status is Status.WAITING_USER else "is next"
        stalled = f"; stalled at {names}" if ends else ""
        return f"{short_name(key, graph)} {verb}{stalled}", key
    if decision.status is Status.BLOCKED:
        return f"stuck at {names}", ends[0]
    if decision.status is Status.ERROR:
        return "in error", None
    is_completed = decision.outcome is Outcome.COMPLETED
    return "complete" if is_completed else f"ended as {decision.outcome}", None


def _violation(result: PropertyResult, last: EventStory) -> list[str]:
    where = f'<a href="#{last.address}">{last.name}</a>'
    lines = [f"Why: {result.reason}."]
    if result.needs:
        lines.append(f"This Run needs {listed(result.needs)}.")
    lines += (f"Checked advice: {each}." for each in result.advice or ())
    return [f"<b>Violated at {where}: {xml_text(result.name)}</b>", *map(xml_text, lines)]


def _notices(
    graph: str, moments: list[_Moment], stuck: int, causes: dict[int, list[DeadEnd]]
) -> Iterator[str]:
    """What is said of the Run as a whole. The last `stuck` events left it stuck."""
    unknown = sum(not moment.state for moment in moments)

    def cite(words: str, at: int) -> str:
        story, or_before = moments[at].story, ", or before" if unknown and at == unknown else ""
        link = f'<a href="#{story.address}">{xml_text(words)} {story.name}</a>'
        return f"<b>{link}{or_before}</b> ({xml_text(story.title)})."

    for at, ends in list(causes.items())[:_MOST_CAUSES]:
        nodes = listed(short_name(end.node, graph) for end in ends)
        yield cite(f"Stuck at {nodes} because of", at)
    if rest := [end for ends in list(causes.values())[_MOST_CAUSES:] for end in ends]:
        yield xml_text(f"It is also stuck at {listed(short_name(e.node, graph) for e in rest)}.")
    if stuck and not causes:
        yield cite("In error since", len(moments) - stuck)
    if unknown:
        yield (
            f"The states before {moments[unknown].story.name} are not known."
            " <code>run start --history</code> keeps them all."
        )


def _index(program: AgentGraphProgram, moments: list[_Moment]) -> Iterator[str]:
    """All the events with their status, grouped by lap."""
    laps = 0
    yield '<nav id="index" aria-label="Events"><h2>From the start</h2><ol>'
    for moment in moments:
        story = moment.story
        if story.starts_a_lap:
            laps += 1
            yield f"</ol><h2>Lap {laps}</h2>"
            yield from (f"<p>{xml_text(reason)}</p>" for reason in story.lap_reasons)
            yield "<ol>"
        word = moment.snapshot.decision.status if moment.snapshot else _UNKNOWN
        status = f'<small data-word="{word}">{xml_text(_answer(program.graph, moment)[0])}</small>'
        # The number is text: with <li value>, Chromium takes quadratic time to load the list.
        text = f"<span>{story.label}</span> {xml_text(story.title)}"
        yield f'<li><a href="#{story.address}">{text}{status}</a>'
    yield "</ol></nav>"
