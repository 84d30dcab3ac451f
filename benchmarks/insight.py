"""What explanations and generated tests cost."""

from itertools import count

import agent_graph
from benchmarks.providers import chain_state, write_chain
from benchmarks.timing import AGENT_GRAPH, Row, best_times, process


def insight(bench):
    for workload in bench.main, bench.lanes:
        graph = workload.load(cache=False)
        states = [agent_graph.State.from_dict(state) for state in workload.states(40)]
        yield _explanations(workload.name, graph, states, _hardest_node(workload, graph))
    chain = agent_graph.load(write_chain(bench.scratch, 1_000)).graph("main", cache=False)
    stuck = agent_graph.State(**chain_state(1_000, stuck_at=500))
    yield _explanations("a chain of 1,000 stuck halfway", chain, [stuck], "main/n999")
    yield _generation(bench)


def _hardest_node(workload, graph):
    """The one whose remedy, from the empty state, has the most changes."""
    nodes = agent_graph.load(workload.manifest).graphs()[graph.id].nodes
    keys = [f"{graph.id}/{node}" for node in nodes]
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
    ratio = f"{explanation / evaluation:.1f} of an uncached evaluation"
    return Row(f"{name}: explain, with the longest remedy", measured, ratio, "20 at most")


def _generation(bench):
    command, folders = (
        [AGENT_GRAPH, "-m", bench.main.manifest],
        (bench.scratch / f"g{n}" for n in count()),
    )

    def generate():
        folder = next(folders)
        process([*command, "test", folder, "--generate", folder])()

    validate, generating = best_times(process([*command, "validate"]), generate, rounds=5)
    ratio = f"{generating / validate:.1f} of validate"
    return Row(
        f"{bench.main.name}: test --generate from no tests, whole process",
        f"{generating:.2f} s",
        ratio,
        "10 at most",
    )
