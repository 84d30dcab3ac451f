"""Writing the page. The opening answer is plain HTML, and the rest is data for the script."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from importlib.resources import files

from agent_graph.core.serialisation import Json
from agent_graph.core.text import printable, xml_text
from agent_graph.evaluator.outline import Outline
from agent_graph.evaluator.program import Program
from agent_graph.explanation.drawing.picture import UNMARKED, Markings, Picture, caption, label
from agent_graph.explanation.drawing.svg import Svg, wrapped
from agent_graph.explanation.explainer import Explainer
from agent_graph.explanation.page.scenes import Panel, Scene, SceneMaker, address
from agent_graph.formats.files.json_text import compact_json


def page_html(
    program: Program, scenes: Sequence[Scene], shown: Scene, notice: str = "", index: str = ""
) -> str:
    """`notice` is HTML about the page as a whole, and `index` a list of links to the scenes."""
    packer = _Packer(outline := program.outline.from_entry())
    data = {
        "opening": scenes.index(shown),
        "addresses": list(map(address, outline.nodes)),
        "scenes": list(map(packer.scene, scenes)),
        "shared": list(packer.shared),
    }
    picture = Picture(program.graph, outline, shown.marks)
    links = {node.id: address(key) for key, node in picture.nodes.items()}
    template, theme, style, script = (
        files(__package__).joinpath(name).read_text()
        for name in ("page.html", "theme.css", "page.css", "page.js")
    )
    return template.format(
        graph=xml_text(program.graph),
        provider=xml_text(program.provider),
        entry=xml_text(program.entry),
        about=xml_text(shown.about),
        headline=shown.panels[None].headline,
        notice=notice,
        panel="".join([*shown.preface, *shown.panels[None].pieces]),
        picture=Svg(picture, links, packer.texts),
        index=index,
        data=compact_json(data).replace("<", "\\u003c"),
        style=theme + style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


class _Packer:
    """Packs scenes for the script. A repeated value is in `shared` once, and is cited by position.

    `texts` are all the captions and labels that the scenes have, by a node's or an edge's id.
    """

    def __init__(self, outline: Outline) -> None:
        self.shared: dict[Hashable, int] = {}
        self.texts: dict[str | int, set[str]] = defaultdict(set)
        self._outline = outline
        self._nodes = {key: at for at, key in enumerate(outline.nodes)}
        self._edges = {edge.key: at for at, edge in enumerate(outline.edges)}
        self._node_mark = cache(self._share_node_mark)
        self._plain_labels = self._labels(Markings())

    def scene(self, scene: Scene) -> dict[str, Json]:
        marks = scene.marks
        node_marks = (self._node_mark(key, marks.nodes.get(key, UNMARKED)) for key in self._nodes)
        return {
            "address": scene.address,
            "title": printable(scene.title),
            "about": printable(scene.about),
            "nodes": self._share(tuple(node_marks)),
            "taken": self._share(tuple(sorted(map(self._edges.__getitem__, marks.taken)))),
            "labels": self._labels(marks) if marks.counts else self._plain_labels,
            "changed": [self._nodes[key] for key in scene.changed],
            "preface": list(map(self._share, scene.preface)),
            "isExample": scene.is_example,
            "gap": self._share(scene.gap),
            "panels": {
                str(self._nodes.get(key)) if key else "answer": self._panel(panel)
                for key, panel in scene.panels.items()
            },
        }

    def _share(self, value: Hashable) -> int:
        return self.shared.setdefault(value, len(self.shared))

    def _share_node_mark(self, key: str, mark: tuple[str, str]) -> int:
        tone, words = mark
        self.texts[f"n{self._nodes[key]}"].add(text := caption(self._outline.nodes[key], words))
        return self._share((tone, wrapped(text)))

    def _labels(self, marks: Markings) -> int:
        labels = [label(edge, marks) for edge in self._outline.edges]
        for at, text in enumerate(labels):
            self.texts[at].add(text)
        return self._share(tuple(map(wrapped, labels)))

    def _panel(self, panel: Panel) -> int:
        subject = self._nodes.get(panel.subject or "")
        return self._share((panel.headline, subject, tuple(map(self._share, panel.pieces))))


def state_page(explainer: Explainer, key: str | None, *, unfold: bool) -> str:
    scene = SceneMaker(explainer.program, unfold=unfold).of_state(explainer, key)
    return page_html(explainer.program, [scene], scene)
