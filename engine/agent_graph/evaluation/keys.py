"""State keys: `main/quality>checks/lint` is the node `lint` of `checks`, called by `quality`."""


def key_prefix(call_path: tuple[str, ...], graph: str) -> str:
    """What comes before a node's id in its state key."""
    return ">".join((*call_path, f"{graph}/"))


def callee_prefix(caller_key: str, graph: str) -> str:
    return key_prefix((caller_key,), graph)
