"""Choosing a format."""

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.program.interface import Program
from agent_graph.explanation.drawing.dot import dot
from agent_graph.explanation.drawing.mermaid import mermaid
from agent_graph.explanation.drawing.picture import Marks, Picture
from agent_graph.explanation.drawing.svg import Svg, require_drawable


def draw(program: Program, marks: Marks, format: str, *, whole: bool = False) -> str:
    outline = program.outline if whole else program.outline.from_entry()
    match format:
        case "mermaid":
            return mermaid(Picture(program.graph, outline, marks))
        case "dot":
            return dot(Picture(program.graph, outline, marks))
        case "svg":
            require_drawable(outline, program.graph)
            return str(Svg(Picture(program.graph, outline, marks)))
    raise AgentGraphError("option-invalid", f'a picture is mermaid, dot or svg, not "{format}"')
