"""Mermaid in Mermaid, and DOT in Graphviz."""

import os
import subprocess
from xml.etree import ElementTree

import pytest

from agent_graph import State
from tests.support.awkward import TEXTS, awkward_execution, awkward_provider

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
