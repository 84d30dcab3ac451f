"""Mermaid in Mermaid, and DOT in Graphviz."""

import os
import subprocess
from itertools import combinations, islice
from xml.etree import ElementTree

import pytest
from playwright.sync_api import Error

from agent_graph import State
from tests.support.awkward import TEXTS, awkward_execution, awkward_provider
from tests.support.providers import action, edge, graph, refused, terminal

pytestmark = pytest.mark.browser

CASES = [(awkward_provider, ["end", "a/b.c", "subgraph", "class"]), (awkward_execution, TEXTS)]


@pytest.mark.parametrize(("make", "texts"), CASES)
def test_mermaid_draws_the_mermaid(page, tmp_path, make, texts):
    page.set_content("<body></body>")
    page.add_script_tag(path=os.environ["MERMAID_JS"])
    draw = "async (text) => { document.body.innerHTML = (await mermaid.render('p', text)).svg }"
    page.evaluate(draw, make(tmp_path).draw(State()))
    names = {label.splitlines()[0] for label in page.locator(".node .nodeLabel").all_inner_texts()}
    assert names >= set(texts)


@pytest.mark.parametrize(("make", "texts"), CASES)
def test_graphviz_draws_the_dot(tmp_path, make, texts):
    source = make(tmp_path).draw(State(), format="dot").encode()
    done = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True)
    assert done.stderr == b""
    assert {element.text for element in ElementTree.fromstring(done.stdout).iter()} >= set(texts)


@pytest.mark.parametrize("edges", [500, 501])
def test_a_picture_is_refused_only_where_mermaid_would_refuse_it(page, provider, edges):
    ways = [edge(f"n{a}", f"n{b}") for a, b in islice(combinations(range(40), 2), edges - 1)]
    nodes = [*(action(f"n{at}") for at in range(40)), terminal()]
    main = provider(graph(nodes, [*ways, edge("n39", "done")])).graph("main")
    if edges > 500:
        with refused("limit-exceeded") as caught:
            main.draw()
        assert "svg" in caught.value.message
        return
    page.set_content("<body></body>")
    page.add_script_tag(path=os.environ["MERMAID_JS"])
    text = main.draw()
    assert page.evaluate("(text) => mermaid.parse(text)", text)
    with pytest.raises(Error, match="Edge limit exceeded"):
        page.evaluate("(text) => mermaid.parse(text)", text + "  n0 --> n1\n")
