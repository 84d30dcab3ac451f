"""What explanations and generated tests cost."""

from itertools import count

import agent_graph
from benchmarks.timing import AGENT_GRAPH, Row, best_times, process
from benchmarks.workloads import chain_state, write_chain


def insight(work):
    graph = agent_graph.load(work.manifest).graph(work.graph, work.entry, cache=False)
    states = [agent_graph.State(**{k: v for k, v in s.items() if k != "id"}) for s in work.samples]
    yield _explanations("each sample state", graph, states, _hardest_node(work, graph))
    chain = agent_graph.load(write_chain(work.scratch, 1_000)).graph("main", cache=False)
    stuck = agent_graph.State(**chain_state(1_000, stuck_at=500))
    yield _explanations("a chain of 1,000 stuck halfway", chain, [stuck], "main/n999")
    yield _generation(work)


def _hardest_node(work, graph):
    """The one whose remedy, from the empty state, has the most changes."""
    graphs = agent_graph.load(work.manifest).inspect().graphs
    keys = [f"{graph.id}/{node.id}" for g in graphs if g.id == graph.id for node in g.nodes]
    remedies = {key: graph.explain(node=key).remedy for key in keys}
    return max(keys, key=lambda key: len(remedies[key].changes) if remedies[key] else -1)


def _explanations(name, graph, states, key):
    def explain():
        return [str(graph.explain(state, key)) for state in states]

    (first,) = best_times(explain, rounds=1)
    evaluation, explanation = best_times(
        lambda: list(graph.evaluate_many(states)), explain, rounds=7
    )
    measured = f"{explanation / len(states) * 1000:.1f} ms"
    if len(states) == 1:
        measured += f" ({first * 1000:.0f} ms the first time)"
    ratio = f"{explanation / evaluation:.1f} of an evaluation without the trie"
    return Row(f"explain the last node with its remedy, {name}", measured, ratio, "20 at most")


def _generation(work):
    command, folders = [AGENT_GRAPH, "-m", work.manifest], (work.scratch / f"g{n}" for n in count())

    def generate():
        folder = next(folders)
        process([*command, "test", folder, "--generate", folder])()

    validate, generating = best_times(process([*command, "validate"]), generate, rounds=5)
    ratio = f"{generating / validate:.1f} of validate"
    return Row(
        "test --generate from no tests, whole process", f"{generating:.2f} s", ratio, "10 at most"
    )
