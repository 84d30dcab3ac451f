"""Choosing a format."""

from agent_graph.core.errors import AgentGraphError
from agent_graph.explanation.drawing.dot import dot
from agent_graph.explanation.drawing.mermaid import mermaid
from agent_graph.explanation.drawing.picture import Picture
from agent_graph.explanation.drawing.svg import svg


def draw(picture: Picture, format: str) -> str:
    match format:
        case "mermaid":
            return mermaid(picture)
        case "dot":
            return dot(picture)
        case "svg":
            return svg(picture)
    raise AgentGraphError("option-invalid", f'a picture is mermaid, dot or svg, not "{format}"')
