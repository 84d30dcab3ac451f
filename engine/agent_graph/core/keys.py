"""State keys: `main/quality>checks/lint` is the node `lint` of `checks`, called by `quality`."""


def frame_prefix(caller_key: str | None, graph: str) -> str:
    """What comes before a node's id in its state key. The top frame has no calling node."""
    return f"{caller_key}>{graph}/" if caller_key else f"{graph}/"
