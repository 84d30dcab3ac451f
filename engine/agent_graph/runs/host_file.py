"""The file in which a host keeps what it observes: what has changed in it, and what a Run takes."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from agent_graph.core.errors import AgentGraphError, Diagnostic
from agent_graph.core.serialisation import Json
from agent_graph.runs.commands import Facts, Observe
from agent_graph.runs.deltas import (
    fingerprint,
    has_value,
    is_same,
    leaves,
    merge_patched,
    patch_between,
    prefixes,
    value_at,
    with_value,
    without,
)
from agent_graph.runs.graph import RunGraph
from agent_graph.runs.head import Head
from agent_graph.runs.nodes import RunNode, downstream_of
from agent_graph_rulesets.checks import find

_Keys = tuple[str, ...]  # of one innermost fact, from the top


def acceptable_part(
    head: Head, graph: RunGraph, seen: Facts, attempt: Callable[[Observe], object]
) -> tuple[Observe | None, list[Diagnostic]]:
    """As much of the file's news as the Run accepts, and why it does not accept the rest.

    `attempt` raises the refusal of a command. What is left out is still news at the next call.
    """
    patch, fingerprints = _changes(head.observed, seen)
    taken: list[_Keys] = []
    refused: dict[_Keys, AgentGraphError] = {}

    def command(facts: Sequence[_Keys]) -> Observe:
        part = _without_returning_items(head, _part(patch, facts))
        return Observe(part, fingerprints=_part(fingerprints, facts))

    def take(facts: Sequence[_Keys]) -> None:
        """Take these facts too or else, by halves, all that are accepted."""
        try:
            attempt(command([*taken, *facts]))
            taken.extend(facts)
        except AgentGraphError as error:
            if len(facts) == 1:
                refused[facts[0]] = error
            else:
                take(facts[: len(facts) // 2])
                take(facts[len(facts) // 2 :])

    if news := [keys for keys, _ in leaves(fingerprints)]:
        take(news)
    # What came with a digest that must wait is about that new work, and not the Run's present work.
    if waiting := _evidence_resting_on(graph, refused):
        kept = [keys for keys in taken if not _is_among(keys, waiting)]
        refused |= dict.fromkeys(set(taken) - set(kept), next(iter(refused.values())))
        taken.clear()
        if kept:
            take(kept)
    return command(taken) if taken else None, [_notice(*each) for each in sorted(refused.items())]


def returning_evidence(head: Head, node: RunNode, seen: Facts) -> Facts:
    """A patch with the node's evidence that was set aside, and that the host's file still shows."""
    facts = head.state.facts
    for path in node.evidence:
        if path in head.set_aside and value_at(seen, path) is not None and has_value(seen, path):
            facts = with_value(facts, path.split("."), value_at(seen, path))
    return dict(patch_between(head.state.facts, facts))


def _changes(taken: Facts, seen: Facts) -> tuple[dict[str, Json], dict[str, Json]]:
    """Two merge patches from the last observations to the new: of values, and of fingerprints."""
    patch: dict[str, Json] = {key: None for key in taken if seen.get(key) is None}
    fingerprints = dict(patch)
    for key, value in seen.items():
        if isinstance(value, dict):
            was_map = isinstance(taken.get(key), dict)
            inner = _changes(taken[key] if was_map else {}, value)
            if inner[1] or not was_map:
                patch[key], fingerprints[key] = inner
        elif value is not None and taken.get(key) != (digest := fingerprint(value)):
            patch[key] = value
            fingerprints[key] = digest
    return patch, fingerprints


def _part(patch: Facts, facts: Iterable[_Keys]) -> dict[str, Json]:
    part: dict[str, Json] = {}
    for *way, last in facts:
        holder = reduce(lambda inner, key: inner.setdefault(key, {}), way, part)
        holder[last] = find(patch, [*way, last])
    return part


def _without_returning_items(head: Head, patch: Facts) -> Facts:
    """A patch replaces an array as a whole. That must not bring back an item that was set aside."""
    returning = [
        path
        for path, value in head.set_aside.items()
        if any(isinstance(value_at(patch, above), list) for above in prefixes(path)[1:])
        if is_same(value_at(patch, path), value)
    ]
    if not returning:
        return patch
    facts = without(merge_patched(head.state.facts, patch), returning)
    return dict(patch_between(head.state.facts, facts))


def _evidence_resting_on(graph: RunGraph, facts: Iterable[_Keys]) -> list[str]:
    """The evidence downstream of any digest among the facts. A rollback's must still come in."""
    digests = graph.nodes_by_digest_path.items()
    makers = (
        n for path, nodes in digests if any(_is_among(k, [path]) for k in facts) for n in nodes
    )
    return [
        path for node in downstream_of(makers) if not node.is_external for path in node.evidence
    ]


def _is_among(keys: _Keys, paths: Iterable[str]) -> bool:
    """Whether the fact is at one of the paths, inside one or around one."""
    fact = ".".join(keys)
    return any(fact in prefixes(path) or path in prefixes(fact) for path in paths)


def _notice(keys: _Keys, error: AgentGraphError) -> Diagnostic:
    fact = ".".join(keys)
    message = f"the host's {fact} is not applied: {error.message}"
    return Diagnostic(error.code, "warning", message, detail={"fact": fact})
