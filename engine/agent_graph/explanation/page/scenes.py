"""Scenes: what a page shows at one time. A Run's history has many, and so has a batch."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from agent_graph.evaluator.program.interface import Program
from agent_graph.evaluator.program.projection import Projection
from agent_graph.explanation.drawing.picture import Marks
from agent_graph.explanation.drawing.svg import require_drawable
from agent_graph.explanation.explainer import Explainer
from agent_graph.explanation.narrator import Advice
from agent_graph.explanation.page.panels import Panel, panel_of
from agent_graph.records.evaluation import Evaluation
from agent_graph.records.state import State

_MOST_REMEDIES = 200  # each is a search
_TOO_LARGE = Advice(
    no_remedy_message=f"The page has no remedies for a Graph of over {_MOST_REMEDIES} nodes."
    " To get this node's, give its key to explain --node."
)


class Scene(NamedTuple):
    """`panels` are by state key, and the answer is under None. `address` is such as `event=3`.

    `preface` is HTML that goes before every panel, and `gap` is said for a node that has no panel.
    """

    about: str
    marks: Marks
    panels: dict[str | None, Panel]
    address: str = ""
    title: str = ""
    preface: Sequence[str] = ()
    changed: Collection[str] = ()
    gap: str = ""


class SceneMaker:
    """`outline` is the part of the Graph that the page draws."""

    def __init__(self, program: Program, *, unfold: bool = False) -> None:
        self.program, self.outline = program, program.outline.from_entry()
        require_drawable(self.outline, program.graph)
        self._projection = Projection(program)
        self._unfold = unfold

    def of_state(
        self,
        state: State,
        key: str | None = None,
        *,
        with_nodes: bool = True,
        unsearched: Advice | None = None,
    ) -> Scene:
        """The answer is about `key`. Given `unsearched`, only the answer has a remedy."""
        explainer = Explainer(self._projection, state)
        answer = panel_of(explainer.narrator(key), unfold=self._unfold)
        if len(self.outline.nodes) > _MOST_REMEDIES:
            unsearched = unsearched or _TOO_LARGE
        panels: dict[str | None, Panel] = {None: answer, key: answer}
        for each in self.outline.nodes if with_nodes else ():
            if each != key:
                panels[each] = panel_of(explainer.narrator(each, unsearched), unfold=self._unfold)
        return Scene(_about(explainer.evaluation), explainer.marks, panels)


def _about(evaluation: Evaluation) -> str:
    ending = f" as {evaluation.outcome}" if evaluation.outcome else ""
    return f"{evaluation.status_code}{ending}, at revision {evaluation.revision[7:19]}"
