"""Ids made from names."""

import re

from agent_graph.core.errors import AgentGraphError, require_type


def slug(name: str) -> str:
    require_type(str, "text", id=name)
    made = re.sub(r"\.{2,}", "-", re.sub(r"[^a-z0-9._-]+", "-", name.lower())).strip("._-")
    if not made:
        raise AgentGraphError("id-invalid", f'"{name}" has no letter or digit to make an id from')
    return made
