"""The page of one state."""

from agent_graph.evaluator.program.interface import Program
from agent_graph.explanation.page.html import page_html
from agent_graph.explanation.page.scenes import SceneMaker
from agent_graph.records.state import State


def state_page(program: Program, state: State, key: str | None, *, unfold: bool) -> str:
    scene = SceneMaker(program, unfold=unfold).of_state(state, key)
    return page_html(program, [scene], scene)
