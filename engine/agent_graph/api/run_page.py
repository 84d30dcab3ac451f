"""A Run's history, as a page."""

from agent_graph.core.text import one_line
from agent_graph.evaluator.program.interface import Program
from agent_graph.evaluator.program.projection import Projection
from agent_graph.records.state import State
from agent_graph.runs.history import History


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
