"""Scenes: what a page shows at one time. A Run's history has many, and so has a batch."""

from typing import NamedTuple

from agent_graph.evaluator.program.interface import Program
from agent_graph.evaluator.program.projection import Projection
from agent_graph.explanation.drawing.picture import Marks
from agent_graph.explanation.drawing.svg import require_drawable
from agent_graph.explanation.explainer import Explainer
from agent_graph.explanation.page.panels import Panel, panel_of
from agent_graph.records.state import State

_MOST_REMEDIES = 200  # each is a search
_MOST_PANELS = 2_500


class Scene(NamedTuple):
    """`address` is such as `event=3`. `panels` are by state key, and the answer is under None."""

    address: str
    title: str
    about: str
    marks: Marks
    panels: dict[str | None, Panel]


class SceneMaker:
    """Earlier scenes get more detail, until the page has as much as it can hold."""

    def __init__(self, program: Program, *, unfold: bool) -> None:
        require_drawable(program.outline, program.graph)
        self._program, self._unfold = program, unfold
        self._projection = Projection(program)
        self._panels_left = _MOST_PANELS

    def of_state(
        self, state: State, key: str | None = None, address: str = "", title: str = ""
    ) -> Scene:
        explainer, nodes = Explainer(self._projection, state), self._program.outline.nodes
        answer = panel_of(explainer.narrator(key, with_remedy=True), unfold=self._unfold)
        self._panels_left -= len(nodes)
        by_node: dict[str | None, Panel] = {}
        for each in nodes if self._panels_left >= 0 else ():
            lack = (
                f"The page has no remedies for a Graph of over {_MOST_REMEDIES} nodes."
                " To get this node's, give its key to explain --node."
            )
            with_remedy = len(nodes) <= _MOST_REMEDIES or each == key
            narrator = explainer.narrator(each, with_remedy=with_remedy, lack=lack)
            by_node[each] = panel_of(narrator, unfold=self._unfold)
        evaluation = explainer.evaluation
        ending = f" as {evaluation.outcome}" if evaluation.outcome else ""
        about = f"{evaluation.status_code}{ending}, at revision {evaluation.revision[7:19]}"
        return Scene(address, title, about, explainer.marks, {**by_node, None: answer})
