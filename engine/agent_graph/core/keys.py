"""State keys: `main/quality>checks/lint` is the node `lint` of `checks`, called by `quality`."""


def frame_prefix(caller_key: str | None, graph: str) -> str:
    """What comes before a node's id in its state key. The top frame has no `caller_key`."""
    return f"{caller_key}>{graph}/" if caller_key else f"{graph}/"


def short_name(key: str, graph: str) -> str:
    """A state key as sentences give it: without the Graph that it starts at."""
    return key.removeprefix(f"{graph}/")


def is_within(key: str, outer: str) -> bool:
    """Whether the key is `outer`, or names a node inside that call."""
    return key == outer or key.startswith(f"{outer}>")
