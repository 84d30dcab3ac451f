"""Choosing a format."""

from agent_graph.drawing.dot import dot
from agent_graph.drawing.mermaid import mermaid
from agent_graph.drawing.picture import Picture
from agent_graph.drawing.svg import svg
from agent_graph.errors import AgentGraphError


def draw(picture: Picture, format: str) -> str:
    match format:
        case "mermaid":
            return mermaid(picture)
        case "dot":
            return dot(picture)
        case "svg":
            return svg(picture)
    raise AgentGraphError("option-invalid", f'a picture is mermaid, dot or svg, not "{format}"')
