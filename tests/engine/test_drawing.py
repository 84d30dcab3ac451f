"""Pictures. That Graphviz, Mermaid and a browser accept them is tested in tests/browser."""

import re
from itertools import combinations
from xml.etree import ElementTree

import pytest

from agent_graph import State
from tests.support.awkward import TEXTS, awkward_execution
from tests.support.providers import action, call, graph, refused, terminal, write_provider
from tests.support.random_graphs import random_graphs, state_keys

SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("format", ["mermaid", "dot", "svg"])
def test_a_state_is_marked_in_words(report, format):
    picture = report.draw(State({"report": {"digest": "d"}}), format=format)
    assert all(
        words in picture for words in ("completed", "NEXT", "waits for a user", "not reached")
    )
    assert "not reached" not in report.draw(format=format)


def test_text_stays_text_in_svg_and_html(tmp_path):
    flow = awkward_execution(tmp_path)
    shown = {
        text.text for text in ElementTree.fromstring(flow.draw(format="svg")).iter(f"{SVG}text")
    }
    assert shown >= set(TEXTS)
    assert flow.explain_html().count("<script>") == 1


def boxes_in(group, x=0.0, y=0.0):
    """Each node's left, top, right and bottom, with those of the nodes inside it."""
    boxes = []
    for child in group.findall(f"{SVG}g"):
        dx, dy = map(float, child.get("transform")[len("translate(") : -1].split())
        if child.get("class") == "label":
            continue
        if not child.get("class"):  # a Subgraph's nodes follow the node that calls it
            boxes[-1][1].extend(boxes_in(child, x + dx, y + dy))
            continue
        shape = child.find("*[@class='shape']")
        if shape.tag == f"{SVG}rect":
            left, height = float(shape.get("x")), float(shape.get("height"))
        else:  # a Gate's outline starts at the middle of its left side
            left, middle = map(float, re.match(r"M(\S+) ([0-9.]+)", shape.get("d")).groups())
            height = 2 * middle
        boxes.append(((x + dx + left, y + dy, x + dx - left, y + dy + height), []))
    return boxes


def count_apart(boxes):
    """The number of nodes, having checked that siblings are apart and inside their caller."""
    for (one, _), (other, _) in combinations(boxes, 2):
        assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]
    for (left, top, right, bottom), inside in boxes:
        for box, _ in inside:
            assert left <= box[0] and top <= box[1] and box[2] <= right and box[3] <= bottom
    return sum(1 + count_apart(inside) for _, inside in boxes)


@pytest.mark.parametrize("seed", range(40))
def test_every_node_is_drawn_and_none_overlaps_another(provider, seed):
    graphs = random_graphs(seed)
    top = ElementTree.fromstring(
        provider(*graphs.values()).graph("main").draw(format="svg", whole=True)
    )
    assert count_apart(boxes_in(top.find(f"{SVG}g"))) == len(list(state_keys(graphs)))


def test_a_standalone_picture_has_plain_colours(report):
    picture = report.draw(State(), format="svg")
    assert "var(" not in picture and "<style" not in picture
    assert {
        shape.get("fill")
        for shape in ElementTree.fromstring(picture).iter()
        if shape.get("class") == "shape"
    } == {"#dfebff", "#ffffff"}


@pytest.mark.parametrize(
    ("name", "start"), [("a.SVG", "<svg"), ("a.dot", "digraph"), ("a.mmd", "flowchart")]
)
def test_the_format_goes_by_the_extension(weekly, command, name, start):
    assert command("draw", "report", "--output", name).out == f"wrote {name}\n"
    assert (weekly / name).read_text().startswith(start)


def test_the_page_goes_to_a_file_or_to_stdout(weekly, command):
    assert command("explain", "report", "--html", "a.html").out.endswith("wrote a.html\n")
    assert command("explain", "report", "--html", "-").out == (weekly / "a.html").read_text()


@pytest.mark.parametrize("format", ["mermaid", "dot", "svg"])
def test_an_entry_draws_only_what_it_can_reach(tmp_path, command, format):
    child = graph([action("early"), action("inner"), terminal("out")], id="child", late="inner")
    nodes = [action("first"), call("second", "child", entry="late"), terminal()]
    manifest = write_provider(tmp_path, graph(nodes, late="second"), child)

    def drawn(*options):
        picture = command("-m", manifest, "draw", "main", "--as", format, *options).out
        return [name for name in ("first", "second", "early", "inner") if name in picture]

    assert drawn() == ["first", "second", "early", "inner"]
    assert drawn("--entry", "late") == ["second", "inner"]
    assert drawn("--entry", "default") == drawn("--facts", "{}") == ["first", "second", "inner"]


def test_mermaid_that_is_too_long_is_refused_with_advice(provider):
    nodes = [action(f"{'long-name-' * 12}{at}") for at in range(400)]
    main = provider(graph([*nodes, terminal()])).graph("main")
    with refused("limit-exceeded") as caught:
        main.draw()
    assert "50,000 characters" in caught.value.message and "svg" in caught.value.message
    assert main.draw(format="svg").startswith("<svg")
