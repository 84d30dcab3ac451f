"""One HTML page that needs no network: the picture, beside the reasons for each node."""

import base64
import hashlib
from importlib.resources import files

from agent_graph.core.text import xml_text
from agent_graph.explanation.drawing.picture import Picture
from agent_graph.explanation.drawing.svg import svg
from agent_graph.explanation.explainer import Explainer
from agent_graph.records.story import Story

_MOST_NODES_WITH_REMEDIES = 200  # each is a search

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<header>
<h1>{title}</h1>
<p>Provider <b>{provider}</b>, entry <b>{entry}</b>, revision <code>{revision}</code></p>
</header>
<main>
<figure>{picture}</figure>
<aside>
<p class="hint">Choose a node, by mouse or with Tab and Enter, to see why it is or is not offered.
<button type="button" id="back">Back to the answer</button></p>
<div aria-live="polite">{panels}</div>
</aside>
</main>
<script>{script}</script>
</body>
</html>
"""


def page(explainer: Explainer, key: str | None) -> str:
    answer, evaluation = explainer.explain(key), explainer.evaluation
    picture = Picture(explainer.program, explainer.trace, explainer.ranked)
    drawing = svg(picture, interactive=True)
    with_remedy = len(picture.nodes) <= _MOST_NODES_WITH_REMEDIES
    start = picture.nodes[answer.node].id if answer.node else ""
    panels = [_panel(answer.story(), f'id="answer" data-node="{start}"')]
    for each, node in picture.nodes.items():
        story = explainer.explain(each, with_remedy=with_remedy).story()
        panels.append(_panel(story, f'id="why-{node.id}" data-node="{node.id}" hidden'))
    style, script = (files(__package__).joinpath(f"page.{x}").read_text() for x in ("css", "js"))
    return _PAGE.format(
        title=xml_text(f"{evaluation.graph}: {evaluation.status_code}"),
        provider=xml_text(evaluation.provider),
        entry=xml_text(evaluation.entry),
        revision=evaluation.revision,
        picture=drawing,
        panels="\n".join(panels),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _panel(story: Story, attributes: str) -> str:
    intro = "".join(f"<p>{xml_text(line)}</p>" for line in story.intro)
    rows = "".join(
        f'<tr class="{"routine" if row.routine else "notable"}">'
        f'<th scope="row">{xml_text(row.name)}</th><td class="word">{xml_text(row.word)}</td>'
        f"<td>{'<br>'.join(map(xml_text, row.notes))}</td></tr>"
        for row in story.rows
    )
    closing = xml_text("\n".join(story.closing))
    return (
        f"<section {attributes}><h2>{xml_text(story.headline)}</h2>{intro}<table>{rows}</table>"
        + (f'<p class="closing">{closing}</p>' if closing else "")
        + "</section>"
    )
