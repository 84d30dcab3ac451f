"""Small random Graphs, and one state of every kind that they can tell apart."""

from itertools import product

from tests.support.random_graphs import VALUES, random_graphs, state_keys

LISTED_OUTCOMES = ["completed", "failed"]
# With no record a node is pending, and "skipped" stands for the outcomes that no edge lists.
_RECORDS = [None, *LISTED_OUTCOMES, "skipped"]
_MOST_RECORDABLE = 4


def small_graphs(seed):
    """Most have a repeat edge, and those of odd seeds call a Subgraph."""
    for attempt in range(1000 * seed, 1000 * seed + 1000):
        graphs = random_graphs(attempt, 4, paths=["a"], outcomes=LISTED_OUTCOMES)
        calls = any(">" in key for key in state_keys(graphs))
        if 3 <= len(list(recordable_keys(graphs))) <= _MOST_RECORDABLE and calls == seed % 2:
            return graphs
    raise LookupError(seed)


def recordable_keys(graphs, name="main", prefix=""):
    for node in graphs[name]["nodes"]:
        key = f"{prefix}{name}/{node['id']}"
        if node["kind"] == "subgraph":
            yield from recordable_keys(graphs, node["graph"], f"{key}>")
        elif node["kind"] != "terminal":
            yield key


def every_state(graphs):
    keys = list(recordable_keys(graphs))
    facts = [{}, *({"a": value} for value in (*VALUES, "other"))]
    for given, words, held in product(facts, product(_RECORDS, repeat=len(keys)), [[], ["ship"]]):
        outcomes = {key: word for key, word in zip(keys, words, strict=True) if word}
        yield {"facts": given, "outcomes": outcomes, "authorities": held}
