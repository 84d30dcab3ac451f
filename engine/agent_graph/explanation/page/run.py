"""The page of a Run: every event, what it changed, and where the Run stood after it."""

from collections.abc import Iterator, Sequence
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
from agent_graph.explanation.page.events import EventStory
from agent_graph.explanation.page.html import page_html, state_page
from agent_graph.explanation.page.scenes import Panel, Scene, SceneMaker
from agent_graph.records.state import State
from agent_graph.runs.account import past_of
from agent_graph.runs.log import RunLog, history_of, memory_of, state_of
from agent_graph.runs.memory import STARTED, Event
from agent_graph_rulesets.language import STUCK, Outcome, Status
from agent_graph_rulesets.ranking import rank

_MOST_PANELS, _MOST_PANELS_UNFOLDED = 600, 2_500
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
    headline: str | None = None,
    explainer: Explainer | None = None,
) -> str:
    """A Run's page. It opens `at` an event or at the last, and always shows the `headline`.

    Give the `explainer` of that event's state, if there is one, to share its remedies.
    """
    past, opening = history_of(run), len(run.events) - 1
    if at is not None:
        past.state_at(at)  # refuses an event that is missing, or whose state is unknown
        opening = [event["sequence"] for event in run.events].index(at)
    if not run.events:
        return state_page(explainer or Explainer(program, state_of(run)), node, unfold=unfold)
    maker = SceneMaker(program, unfold=unfold)
    moments = list(_moments(program, list(past.backwards())[::-1]))
    stuck = len(list(takewhile(_is_stuck, reversed(moments))))
    steps = zip(moments, [None, *moments], strict=False)
    scenes = [_scene_without_reasons(maker, moment, before) for moment, before in steps]

    # The reasons are by far the dearest part of a scene, so only some events get them.
    wanted = [opening, len(moments) - stuck] if stuck else [opening]
    wanted += sorted(range(len(moments)), key=lambda each: abs(each - opening))
    room = (_MOST_PANELS_UNFOLDED if unfold else _MOST_PANELS) // len(maker.outline.nodes)
    for each in list(dict.fromkeys(wanted))[: max(room, 2)]:
        if state := moments[each].state:
            own = explainer if explainer and each == opening else Explainer(program, state)
            panels = _reasons(maker, own, run, moments[each], node, each == opening or unfold)
            scenes[each] = scenes[each]._replace(panels=panels)

    notices = [f"<b>{xml_text(headline)}</b>"] if headline else []
    notice = "<br>".join([*notices, *_notices(moments, stuck)])
    return page_html(program, scenes, scenes[opening], notice, "".join(_index(program, moments)))


def _moments(
    program: AgentGraphProgram, states: Sequence[tuple[Event, State | None]]
) -> Iterator[_Moment]:
    snapshots = iter(snapshots_of(program, [state for _, state in states if state]))
    first_event, first_state = states[0]
    before = State() if first_state and first_event["type"] == STARTED else None
    for event, state in states:
        snapshot = next(snapshots) if state else None
        ranked = snapshot.decision.candidates if snapshot else []
        if state and len(ranked) > 1:
            ranked = [each for _, each in rank(ranked, revision_of(program, state), len(ranked))]
        yield _Moment(EventStory(program.graph, event, before, state), state, snapshot, ranked)
        before = state


def _is_stuck(moment: _Moment) -> bool:
    return bool(moment.snapshot and moment.snapshot.decision.status in STUCK)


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
        gap = (
            "The page has no room for the reasons at this event."
            f" To get them, give explain --at {story.number}."
        )
    else:
        answer, subject = f"The state after event {story.number} is not known", None
        marks, about, gap = Markings(), _UNKNOWN, "The Run's events do not tell this state."
    return Scene(
        f"{about} after event {story.number}",
        marks,
        {None: Panel(xml_text(answer), subject, [f'<p class="remedy">{gap}</p>'])},
        address=f"event={story.number}",
        title=f"{story.number}. {story.title}",
        preface=list(story.html(changed)),
        changed=[key for key, _, _ in changed],
        gap=gap,
    )


def _reasons(
    maker: SceneMaker,
    explainer: Explainer,
    run: RunLog,
    moment: _Moment,
    node: str | None,
    searches: bool,
) -> dict[str | None, Panel]:
    """The panels of one moment. Unless it `searches`, nodes get no remedies."""
    program, state = explainer.program, moment.state
    assert isinstance(program, AgentGraphProgram) and state
    message = f"To get a remedy here, give explain --at {moment.story.number} and --node."
    unsearched = None if searches else Advice(no_remedy_message=message)
    panels = maker.of_state(explainer, node, unsearched=unsearched).panels
    subject = node or (moment.ranked[0].key if moment.ranked else None)
    sentences = past_of(subject, program, memory_of(run, moment.story.number), state)
    past = (f"<p>{xml_text(sentence)}</p>" for sentence in sentences)
    answer = panels[None]._replace(pieces=[*past, *panels[None].pieces])
    return {**panels, subject: answer, None: answer}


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


def _notices(moments: list[_Moment], stuck: int) -> Iterator[str]:
    """What is said of the Run as a whole. The last `stuck` events left it stuck."""
    unknown = sum(not moment.state for moment in moments)
    if stuck:
        story = moments[-stuck].story
        since = f'<a href="#event={story.number}">Stuck since event {story.number}</a>'
        or_before = ", or before" if unknown and unknown + stuck == len(moments) else ""
        yield f"<b>{since}{or_before}</b> ({xml_text(story.title)})."
    if unknown:
        yield (
            f"The states before event {moments[unknown].story.number} are not known."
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
        text = f"<span>{story.number}.</span> {xml_text(story.title)}"
        yield f'<li><a href="#event={story.number}">{text}{status}</a>'
    yield "</ol></nav>"
