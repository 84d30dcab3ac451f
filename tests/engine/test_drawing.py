"""Pictures. That Graphviz, Mermaid and a browser accept them is tested in tests/browser."""

from itertools import combinations
from xml.etree import ElementTree

import pytest

from agent_graph import State
from tests.support.awkward import TEXTS, awkward_execution
from tests.support.random_graphs import random_graphs, state_keys

SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("format", ["mermaid", "dot", "svg"])
def test_a_state_is_marked_in_words(report, format):
    picture = report.draw(State({"report": {"digest": "d"}}), format=format)
    assert all(words in picture for words in ("completed", "NEXT, waits for a user", "not reached"))
    assert "not reached" not in report.draw(format=format)


def test_text_stays_text_in_svg_and_html(tmp_path):
    flow = awkward_execution(tmp_path)
    shown = {
        text.text for text in ElementTree.fromstring(flow.draw(format="svg")).iter(f"{SVG}text")
    }
    assert shown >= set(TEXTS)
    assert flow.explain_html().count("<script>") == 1


@pytest.mark.parametrize("seed", range(40))
def test_every_node_is_drawn_and_none_overlaps_another(provider, seed):
    graphs = random_graphs(seed)
    top = ElementTree.fromstring(provider(*graphs.values()).graph("main").draw(format="svg"))
    assert sum("node" in g.get("class", "") for g in top.iter(f"{SVG}g")) == len(
        list(state_keys(graphs))
    )
    boxes = []
    for node in top.findall(f"{SVG}g/{SVG}g[@class]"):
        x, y = map(float, node.get("transform")[len("translate(") : -1].split())
        if (rect := node.find(f"{SVG}rect")) is not None:
            boxes.append(
                (x + float(rect.get("x")), y, float(rect.get("width")), float(rect.get("height")))
            )
    for (x, y, w, h), (x2, y2, w2, h2) in combinations(boxes, 2):
        assert x + w <= x2 or x2 + w2 <= x or y + h <= y2 or y2 + h2 <= y
