"""A Run's history, evaluated: as a timeline, and as a page."""

from dataclasses import replace
from itertools import takewhile

from agent_graph.api.runs.history import Event, History
from agent_graph.core.text import one_line
from agent_graph.evaluator.program.interface import Program
from agent_graph.evaluator.program.projection import Projection
from agent_graph.records.state import State
from agent_graph.records.timeline import Timeline, TimelineStep
from agent_graph_rulesets.ranking import rank
from agent_graph_rulesets.words import Status


def timeline_of(run_id: str, history: History, projection: Projection) -> Timeline:
    steps = [_step(event, state, projection) for event, state in history.backwards()]
    stuck = list(takewhile(lambda step: step.status_code in (Status.BLOCKED, Status.ERROR), steps))
    return Timeline(run_id, tuple(reversed(steps)), stuck[-1].sequence if stuck else None)


def _step(event: Event, state: State | None, projection: Projection) -> TimelineStep:
    step = TimelineStep(
        event["sequence"],
        event["at"],
        event["type"],
        event.get("node"),
        event.get("outcome"),
        known=state is not None,
    )
    if state is None:
        return step
    revision, decision = projection.revision(state), projection.program.decide(state)
    primary = next((each.key for _, each in rank(decision.candidates, revision, 1)), None)
    return replace(step, status_code=decision.status, primary=primary, revision=revision)


def history_page(
    program: Program,
    history: History,
    opening: State,
    at: int | None,
    node: str | None,
    unfold: bool,
) -> str:
    from agent_graph.explanation.page.html import page_html
    from agent_graph.explanation.page.scenes import SceneMaker

    maker, revision_of = SceneMaker(program, unfold=unfold), Projection(program).revision
    by_revision = {revision_of(opening): (shown := maker.of_state(opening, node))}
    scenes = []
    for event, state in history.backwards():
        if state is None:
            break
        if (revision := revision_of(state)) not in by_revision:
            by_revision[revision] = maker.of_state(state, node)
        number, words = (
            event["sequence"],
            (event.get(each, "") for each in ("type", "node", "outcome")),
        )
        title = f"{number}. {one_line(' '.join(words))}, at {event['at']}"
        scenes.append(by_revision[revision]._replace(address=f"event={number}", title=title))
        if number == at or len(scenes) == 1:
            shown = scenes[-1]
    return page_html(program, scenes[::-1] or [shown], shown)
