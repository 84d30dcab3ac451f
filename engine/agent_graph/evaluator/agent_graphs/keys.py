"""State keys: `main/quality>checks/lint` is the node `lint` of `checks`, called by `quality`."""


def key_prefix(call_path: tuple[str, ...], graph: str) -> str:
    """What comes before a node's id in its state key."""
    return ">".join((*call_path, f"{graph}/"))


def frame_prefix(caller_key: str | None, graph: str) -> str:
    """The same, from the state key of the calling node. The top frame has none."""
    return key_prefix((caller_key,) if caller_key else (), graph)
