"""What another version of a Provider would do differently: in any state, or in given ones."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from agent_graph.analysis.causes import CauseSearch
from agent_graph.analysis.versions import Edit, Observer, Versions
from agent_graph.batch.lines import Labelled
from agent_graph.core.errors import AgentGraphError, unknown_name
from agent_graph.core.limits import Budget
from agent_graph.core.serialisation import Json
from agent_graph.core.text import listed
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.formats.files.json_text import json_bytes
from agent_graph.providers.definitions.model import Definitions, GraphEntry
from agent_graph.records.diff import Behaviour, Difference, DiffReport
from agent_graph.records.state import State
from agent_graph.search.starts import callers_first

_MOST_CELLS = 1_000_000  # states times nodes, that are decided at once

Write = Callable[[bytes], object]
"""A function that is given a JSON line for each state that changes."""


def compare_providers(
    versions: Versions, graph: str | None, entry: str | None, budget: Budget, write: Write
) -> DiffReport:
    """Compare two versions on every state. By default it covers every Graph and every entry."""
    both = versions.before, versions.after
    graphs = [each for version in both for each in callers_first(version, version.graphs.values())]
    if graph is not None and not (graphs := [each for each in graphs if each.id == graph]):
        versions.before.graph(graph)  # raises graph-missing
    selections = [(each.id, name) for each in graphs for name in each.entrypoints]
    if not (pairs := {each: each for each in selections if entry in (None, each[1])}):
        raise _entry_missing(graph or "any Graph", str(entry), [name for _, name in selections])
    return _search(versions, pairs, budget, write)


class Comparison:
    """A comparison of two Graphs, each at one entry."""

    def __init__(self, before: AgentGraphProgram, after: AgentGraphProgram, write: Write) -> None:
        if before.entry not in before.entries and after.entry not in after.entries:
            raise _entry_missing(before.graph, before.entry, [*before.entries, *after.entries])
        self._before, self._after, self._write = Observer(before), Observer(after), write
        self._versions = Versions(before.definitions, after.definitions)
        self._pairs = {(before.graph, before.entry): (after.graph, after.entry)}

    def of_all_states(self, budget: Budget) -> DiffReport:
        return _search(self._versions, self._pairs, budget, self._write)

    def of_given_states(self, states: Iterable[Labelled]) -> DiffReport:
        counts = Counter[tuple[Behaviour, Behaviour]]()
        examples: dict[tuple[Behaviour, Behaviour], State] = {}
        total = 0
        for (label, state), old, new in self._replayed(iter(states)):
            total += 1
            if old != new:
                counts[old, new] += 1
                examples.setdefault((old, new), state)
                self._write(_line(label, old, new))
        if not total:
            raise AgentGraphError("input-empty", "there is no state to compare the versions on")
        graph, entry = self._after.program.graph, self._after.program.entry
        changes = tuple(
            Difference(*kind, count, examples[kind], graph, entry)
            for kind, count in counts.most_common()
        )
        written = _static_differences(self._versions, self._pairs)
        return replace(written, states=total, changed=counts.total(), changes=changes)

    def _replayed(
        self, states: Iterator[Labelled]
    ) -> Iterator[tuple[Labelled, Behaviour, Behaviour]]:
        both = self._before, self._after
        at_once = min(2048, 1 + _MOST_CELLS // max(each.program.size for each in both))
        while chunk := list(islice(states, at_once)):
            given = [state for _, state in chunk]
            old, new = (
                [each.behaviour(decision) for _, decision in each.program.decide_many(given)]
                for each in both
            )
            yield from zip(chunk, old, new, strict=True)


def _search(
    versions: Versions, pairs: dict[GraphEntry, GraphEntry], budget: Budget, write: Write
) -> DiffReport:
    """Search all states. A cause is shown once, from the first entry where it has an effect."""
    changes, shown, is_complete = list[Difference](), set[Edit](), not budget.is_spent
    for earlier, later in pairs.items():
        if not (_has(versions.before, earlier) and _has(versions.after, later)):
            continue
        edits, identical = versions.edits(earlier, later)
        if identical or (edits and shown.issuperset(edits)):
            continue
        if budget.is_spent:
            is_complete = False
            break
        before = Observer(AgentGraphProgram(versions.before, *earlier))
        after = Observer(AgentGraphProgram(versions.after, *later))
        search = CauseSearch(before, after, edits, shown, budget)
        for state, old, new, cause in search.witnesses(is_last=earlier == next(reversed(pairs))):
            changes.append(Difference(old, new, 1, state, *later, cause))
            label = {"line": len(changes), "graph": later[0], "entry": later[1]}
            write(_line({**label, "state": state.to_dict()}, old, new))
        is_complete &= search.is_complete
    written = _static_differences(versions, pairs)
    differ = changes or written.entries_added or written.entries_removed or written.policy_changed
    return replace(
        written,
        states=len(changes),
        changed=len(changes),
        changes=tuple(changes),
        exhaustive=True,
        equivalent=False if differ else is_complete or None,
        complete=is_complete,
    )


def _static_differences(versions: Versions, pairs: Mapping[GraphEntry, GraphEntry]) -> DiffReport:
    """The differences that need no state to be seen."""
    before, after = versions.before, versions.after
    entries: dict[tuple[bool, bool], list[dict[str, str]]] = {}
    for earlier, later in pairs.items():
        presence = _has(before, earlier), _has(after, later)
        graph, entry = later if presence[1] else earlier
        entries.setdefault(presence, []).append({"graph": graph, "entry": entry})
    old, new = _scripts_and_skills(before, pairs.keys()), _scripts_and_skills(after, pairs.values())
    return DiffReport(
        states=0,
        changed=0,
        changes=(),
        changed_files=tuple(sorted(dict(old.items() ^ new.items()))),
        entries=tuple(entries.get((True, True), ())),
        entries_added=tuple(entries.get((False, True), ())),
        entries_removed=tuple(entries.get((True, False), ())),
        policy_changed=before.policy != after.policy,
    )


def _scripts_and_skills(
    definitions: Definitions, selections: Iterable[GraphEntry]
) -> dict[str, str]:
    """The digest of each such file that the Graphs bring in."""
    used: set[str] = set()
    for graph in filter(None, (definitions.graphs.get(name) for name, _ in selections)):
        if graph.path not in used:
            used |= definitions.files_of(graph)
    paths = [
        path
        for action in definitions.actions.values()
        if action.path in used
        for path in action.files - {action.path, action.input_schema, action.output_schema}
    ]
    skills = (each for each in definitions.resources.values() if each.kind == "skill")
    paths += (each.content for each in skills if each.content and each.path in used)
    return {path: definitions.digests[path] for path in paths}


def _has(definitions: Definitions, selection: GraphEntry) -> bool:
    graph = definitions.graphs.get(selection[0])
    return graph is not None and selection[1] in graph.entrypoints


def _line(label: Mapping[str, Json], before: Behaviour, after: Behaviour) -> bytes:
    return json_bytes({**label, "before": before.to_dict(), "after": after.to_dict()}) + b"\n"


def _entry_missing(graph: str, entry: str, known: list[str]) -> AgentGraphError:
    known = list(dict.fromkeys(known))
    message = f'neither version of {graph} has the entry "{entry}"; there is {listed(known)}'
    return unknown_name("entry-missing", message, entry, known)
