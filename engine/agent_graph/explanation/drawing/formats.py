"""Choosing a format."""

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.program.interface import Program
from agent_graph.explanation.drawing.dot import dot
from agent_graph.explanation.drawing.mermaid import mermaid
from agent_graph.explanation.drawing.picture import Marks, Picture
from agent_graph.explanation.drawing.svg import Svg, require_drawable


def draw(program: Program, marks: Marks, format: str) -> str:
    match format:
        case "mermaid":
            return mermaid(Picture(program, marks))
        case "dot":
            return dot(Picture(program, marks))
        case "svg":
            require_drawable(program.outline, program.graph)
            return str(Svg(Picture(program, marks)))
    raise AgentGraphError("option-invalid", f'a picture is mermaid, dot or svg, not "{format}"')
