"""Pictures of a Graph, and of a state in it, as Mermaid, DOT or SVG."""
