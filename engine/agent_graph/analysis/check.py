"""Finding the flaws of a valid Graph: what should be possible and is not, and the reverse."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from typing import get_args

from agent_graph.analysis.absences import Absences, Expectation, expectations
from agent_graph.analysis.lints import Lint, finding_at, lints, ruled_out_checks, shared_facts
from agent_graph.analysis.run_lints import (
    attempts_in_queues,
    outliving_evidence,
    repeated_effects,
    unbounded_loops,
)
from agent_graph.core.errors import Severity
from agent_graph.core.limits import Budget
from agent_graph.providers.definitions.model import Definitions
from agent_graph.records.findings import CheckReport, Finding
from agent_graph.records.state import State
from agent_graph.search.finder import Search, SearchResult
from agent_graph.search.guesses import Guesser
from agent_graph.search.starts import Start, starts_of, survey_all
from agent_graph.search.survey import Question, met_by_guesses, straight_to

# A state for every finding is quadratic in the size of the Graph. So past this many findings times
# nodes, only the first findings of each code get a state. The command prints no others anyway.
_MOST_CELLS = 250_000
_ALWAYS_WITH_STATES = 20
_MOST_NODES_SEARCHED = 200  # up to this size, searching for a small state is cheap


def check_definitions(
    definitions: Definitions, graph: str | None, budget: Budget, allowed: Iterable[str] = ()
) -> list[Finding]:
    """The findings, most severe first. No state is made for a finding that is `allowed`."""
    checker = _Checker(starts_of(definitions, definitions.selected(graph)), budget)
    kept = CheckReport(tuple(checker.findings())).allowing(*allowed).findings
    severities = get_args(Severity)
    return sorted(checker.with_states(kept), key=lambda each: severities.index(each.severity))


class _Checker:
    def __init__(self, starts: list[Start], budget: Budget) -> None:
        self._budget = budget
        self._starts = starts
        self._undecided: dict[str, Start] = {}
        self._lacking_state: dict[tuple[str, str], tuple[Start, Lint]] = {}  # by code and key
        expected = [(start, *each) for start in starts for each in expectations(start).items()]
        linted = [(start, lint) for start in starts for lint in lints(start)]
        for start in (each for each in starts if not each.call):
            linted += (
                (start, lint) for lint in (*unbounded_loops(start), *repeated_effects(start))
            )
        # One survey, since a state that is found for one question answers many of either kind.
        asked = [(start, question) for start, _, question in expected]
        searches = survey_all(asked + [(start, lint.question) for start, lint in linted], budget)
        self._expectations = defaultdict[Start, dict[Expectation, SearchResult]](dict)
        self._lints = defaultdict[Start, list[tuple[Lint, Search]]](list)
        for (start, expectation, _), search in zip(expected, searches, strict=False):
            self._expectations[start][expectation] = search.answer
        for (start, lint), search in zip(linted, searches[len(expected) :], strict=True):
            self._lints[start].append((lint, search))

    def findings(self) -> list[Finding]:
        graphs = groupby(self._starts, lambda start: start.graph.definition)
        findings = [each for _, starts in graphs for each in self._of_graph(list(starts))]
        # A node that its own Graph never offers is not reported again for each call of that Graph.
        own = {each.node for each in findings if each.code == "node-never-offered"}
        return [
            each
            for each in (*findings, *self._incomplete())
            if not (each.code == "node-never-offered" and _key_in_callee(each.node) in own)
        ]

    def with_states(self, findings: Sequence[Finding]) -> list[Finding]:
        counts, wanted = Counter[str](), dict[Start, dict[int, Lint]]()
        for at, finding in enumerate(findings):
            counts[finding.code] += 1
            if asked := self._lacking_state.get((finding.code, finding.node)):
                start, lint = asked
                most = max(_ALWAYS_WITH_STATES, _MOST_CELLS // start.outer.size)
                if counts[finding.code] <= most:
                    wanted.setdefault(start, {})[at] = lint
        states: dict[int, State] = {}
        for start, asked_there in wanted.items():
            states |= self._states(start, asked_there)
        return [replace(each, state=states.get(at, each.state)) for at, each in enumerate(findings)]

    def _incomplete(self) -> Iterator[Finding]:
        for key, start in self._undecided.items():
            message = f"a search about {key} ran out of budget, so a finding may be missing"
            yield finding_at(start, key, "analysis-incomplete", "info", message)

    def _of_graph(self, starts: list[Start]) -> Iterator[Finding]:
        yield from ruled_out_checks(starts[0].outer.definitions, starts[0].graph.definition)
        absences = Absences({start: self._expectations[start] for start in starts}, self._budget)
        yield from absences.findings()
        self._undecided |= dict.fromkeys(absences.undecided, starts[0])
        confirmed: dict[tuple[str, str], Finding] = {}
        for start in starts:
            for lint, search in self._lints[start]:
                finding = self._finding_of(start, lint, search)
                if finding and (identity := (finding.code, finding.node)) not in confirmed:
                    confirmed[identity] = finding
                    if finding.state is None:
                        self._lacking_state[identity] = start, lint
        yield from confirmed.values()
        if uncalled := next((start for start in starts if not start.call), None):
            yield from shared_facts(uncalled)
            yield from attempts_in_queues(uncalled)
            yield from outliving_evidence(uncalled, self._budget)

    def _finding_of(self, start: Start, lint: Lint, search: Search) -> Finding | None:
        if search.answer is SearchResult.FOUND and not search.seen:
            if not lint.describe:
                return replace(lint.finding, entry=start.entry)
            search = start.find(lint.question.goal, self._budget)
        if search.answer is SearchResult.UNKNOWN:
            self._undecided[lint.finding.node] = start
        if not search.seen:
            return None
        finding = lint.describe(search.state) if lint.describe else lint.finding
        return replace(finding, state=search.state, entry=start.entry)

    def _states(self, start: Start, wanted: dict[int, Lint]) -> dict[int, State]:
        """A state for each finding. Guesses come first: they are quicker, and use no budget."""
        program, states = start.program, dict[int, State]()
        guesser = Guesser(program)

        def still_open() -> dict[int, Question]:
            return {at: lint.question for at, lint in wanted.items() if at not in states}

        def search(most: int | None = None) -> None:
            for at, question in islice(still_open().items(), most):
                if (found := start.find(question.goal, self._budget)).seen:
                    states[at] = found.state

        states.update(met_by_guesses(program, still_open(), partial(straight_to, program, guesser)))
        search(_ALWAYS_WITH_STATES if program.size <= _MOST_NODES_SEARCHED else 0)
        all_done = guesser.all_going_well()
        states.update(met_by_guesses(program, still_open(), lambda q: all_done.state(q.nudge)))
        search()
        return states


def _key_in_callee(key: str) -> str | None:
    return key.rpartition(">")[2] if ">" in key else None
