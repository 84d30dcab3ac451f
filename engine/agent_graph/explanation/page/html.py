"""Writing the page. The opening answer is plain HTML, and the rest is data for the script."""

import base64
import hashlib
from collections.abc import Hashable
from importlib.resources import files

from agent_graph.core.serialisation import Json
from agent_graph.core.text import printable, xml_text
from agent_graph.evaluator.program.interface import Program
from agent_graph.explanation.drawing.picture import Picture
from agent_graph.explanation.drawing.svg import Svg, wrapped
from agent_graph.explanation.page.panels import Panel, address
from agent_graph.explanation.page.scenes import Scene
from agent_graph.formats.files.json_text import json_bytes

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'">
<title>{graph}: {about}</title>
<style>{style}</style>
</head>
<body>
<header>
<h1 aria-live="polite">{headline}</h1>
<p><b>{graph}</b> of {provider}, from the entry {entry}: <span id="about">{about}</span></p>
<nav id="scenes" hidden><button id="earlier" aria-label="Previous">&larr;</button>
<select aria-label="What is shown"></select>
<button id="later" aria-label="Next">&rarr;</button>
</nav>
</header>
<main>
<figure>
<div id="tools" hidden><button id="back">Back to the answer</button><button id="fit">Fit</button>
<button id="out" aria-label="Zoom out">&minus;</button>
<button id="in" aria-label="Zoom in">+</button>
</div>
<div id="view">{picture}</div>
</figure>
<section id="panel">{panel}</section>
</main>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"""


def page_html(program: Program, scenes: list[Scene], opening: Scene) -> str:
    pictures = [Picture(program, scene.marks) for scene in scenes]
    shown = pictures[scenes.index(opening)]
    links = {node.id: address(key) for key, node in shown.nodes.items()}
    style, script = (files(__package__).joinpath(f"page.{x}").read_text() for x in ("css", "js"))
    data = {"opening": scenes.index(opening), **_data(scenes, pictures)}
    return _PAGE.format(
        graph=xml_text(program.graph),
        provider=xml_text(program.provider),
        entry=xml_text(program.entry),
        about=xml_text(opening.about),
        headline=opening.panels[None].headline,
        panel="".join(opening.panels[None].pieces),
        picture=Svg(shown, pictures, links),
        data=json_bytes(data).decode().replace("<", "\\u003c"),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _data(scenes: list[Scene], pictures: list[Picture]) -> dict[str, Json]:
    """What comes many times is in `shared` once, and is given elsewhere by its position there."""
    shared: dict[Hashable, int] = {}
    positions = {key: at for at, key in enumerate(pictures[0].nodes)}

    def share(value: Hashable) -> int:
        return shared.setdefault(value, len(shared))

    def packed(panel: Panel) -> int:
        subject = positions[panel.subject] if panel.subject else None
        return share((panel.headline, subject, tuple(map(share, panel.pieces))))

    packed_scenes = [
        {
            "address": scene.address,
            "title": printable(scene.title),
            "about": scene.about,
            "nodes": share(
                tuple(share((n.tone, wrapped(n.caption))) for n in picture.nodes.values())
            ),
            "edges": share(tuple(share((e.taken, wrapped(e.label))) for e in picture.edges)),
            "panels": {
                str(positions[k]) if k else "answer": packed(p) for k, p in scene.panels.items()
            },
        }
        for scene, picture in zip(scenes, pictures, strict=True)
    ]
    return {
        "addresses": list(map(address, positions)),
        "scenes": packed_scenes,
        "shared": list(shared),
    }
