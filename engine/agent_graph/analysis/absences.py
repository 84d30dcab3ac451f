"""Things that should be able to happen in a Graph, and that no state brings about."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from agent_graph.analysis.lints import finding_at
from agent_graph.core.limits import Budget
from agent_graph.core.text import listed
from agent_graph.providers.definitions.model import Edge
from agent_graph.records.findings import Finding, FindingCode
from agent_graph.search import goals
from agent_graph.search.finder import SearchResult
from agent_graph.search.goals import Goal
from agent_graph.search.guesses import Nudge
from agent_graph.search.starts import Start
from agent_graph.search.survey import Question
from agent_graph_rulesets.language import Outcome, Status

Expectation = tuple[FindingCode, str]
"""Something that should be possible: the code of the finding if it is not, and the node's key."""


def expectations(start: Start) -> dict[Expectation, Question]:
    """What should be possible from a Start, as questions.

    A node inside a call is asked about only from the top Graph, where the most can hold it back.
    """
    entry_key = start.key(start.graph.definition.entrypoints[start.entry])
    asked: dict[Expectation, Question] = {
        ("entry-never-ends", entry_key): Question(goals.status_is(Status.COMPLETE))
    }
    for key in map(start.key, start.graph.nodes):
        asked["node-unreachable", key] = Question(goals.reached(key), node=key)
    own = (start.key(name) for name, node in start.graph.nodes.items() if node.offer)
    for key in own if start.call else start.program.outline.offerable:
        undone = Nudge.recording(key, start.node(key)[1].definition, None)
        asked["node-never-offered", key] = Question(goals.offered(key), undone, key)
    return asked


class Absences:
    """Finds what one Graph never does, given the `answers` to its expectations from each entry.

    `undecided` gathers the keys about which a search ran out of budget.
    """

    def __init__(
        self, answers: Mapping[Start, Mapping[Expectation, SearchResult]], budget: Budget
    ) -> None:
        self._answers = answers
        self._budget = budget
        self._first = next(iter(answers))
        self._graph = self._first.graph
        self.undecided: dict[str, None] = {}

    def findings(self) -> Iterator[Finding]:
        names = {self._first.key(name): name for name in self._graph.nodes}
        dead = {names[key]: key for key in self._proved_impossible("node-unreachable")}
        for name, key in dead.items():
            message = f"no state reaches {name}: {self._why_unreachable(name, dead)}"
            yield finding_at(self._first, key, "node-unreachable", "error", message)
        yield from self._endless_entries()
        yield from self._endless_repeats()
        for key in self._proved_impossible("node-never-offered"):
            if names.get(key) not in dead and (finding := self._never_offered(key)):
                yield finding

    def _proved_impossible(self, code: FindingCode) -> list[str]:
        """The keys for which the expectation is proved impossible from every entry."""
        first, *others = self._answers.values()
        shared = (each for each in first if all(each in answers for answers in others))
        keys = [key for asked, key in shared if asked == code]
        answers = {key: {each[code, key] for each in (first, *others)} for key in keys}
        return [key for key in keys if self._is_proved_absent(answers[key], key)]

    def _why_unreachable(self, name: str, dead: Collection[str]) -> str:
        incoming = [compiled.definition for compiled in self._graph.nodes[name].incoming]
        if not incoming:
            return "it is no entry's node, and no ordinary edge leads to it"
        if behind := [edge.source for edge in incoming if edge.source in dead]:
            return f"it comes after {behind[0]}, which no state reaches"
        for edge in incoming:
            if len(incoming) == 1 or self._never_matches(edge):
                return f"the edge from {edge.source} can never match"
        sources = listed(dict.fromkeys(edge.source for edge in incoming))
        return f"its edges from {sources} exclude each other; did you mean join: any?"

    def _endless_entries(self) -> Iterator[Finding]:
        definition = self._graph.definition
        for start, answers in self._answers.items():
            key = start.key(name := definition.entrypoints[entry := start.entry])
            if self._is_proved_absent({answers["entry-never-ends", key]}, key):
                source = definition.document.source(("entrypoints", entry))
                message = f"no state is complete from the entry {entry}, which starts at {name}"
                yield Finding("entry-never-ends", "warning", key, message, source, entry=entry)

    def _endless_repeats(self) -> Iterator[Finding]:
        definition = self._graph.definition
        for repeat in (edge for edge in definition.edges if edge.repeats):
            for edge in (each.definition for each in self._graph.nodes[repeat.source].outgoing):
                shared = [outcome for outcome in edge.outcomes if outcome in repeat.outcomes]
                if not (shared and self._never_matches(edge)):
                    continue
                message = (
                    f"when {repeat.source} is {' or '.join(shared)}, it is repeated before its"
                    f" edge to {edge.target} can match, so that edge is never taken"
                )
                about = self._first.key(repeat.source), message
                source = definition.document.source(repeat.pointer)
                finding = Finding("repeat-never-exits", "warning", *about, source)
                if shown := self._with_state(finding, goals.matches(repeat, *shared)):
                    yield shown
                    break

    def _never_offered(self, key: str) -> Finding | None:
        """Why a node is never offered, or None if it is never reached. The first reason counts."""
        name = key.removeprefix(self._first.key(""))
        pending, done = goals.ends_as(key, Outcome.PENDING), goals.ends_as(key, Outcome.COMPLETED)
        for goal, reason in (
            (pending, "it is to be done, the Graph has already ended"),
            (done, "it could start, its satisfiedBy already holds"),
            (goals.reached(key), "it is reached, its requiresFacts fail"),
        ):
            message = f"{name} is never offered: whenever {reason}"
            finding = finding_at(self._first, key, "node-never-offered", "warning", message)
            if (shown := self._with_state(finding, goal)) or key in self.undecided:
                return shown
        return None

    def _with_state(self, finding: Finding, goal: Goal) -> Finding | None:
        """The finding with a state that meets the goal, from the first entry that has one."""
        answers = set()
        for start in self._answers:
            if (search := start.find(goal, self._budget)).seen:
                return replace(finding, state=search.state, entry=start.entry)
            answers.add(search.answer)
        self._is_proved_absent(answers, finding.node)
        return None

    def _never_matches(self, edge: Edge) -> bool:
        answers = {start.find(goals.matches(edge), self._budget).answer for start in self._answers}
        return self._is_proved_absent(answers, self._first.key(edge.source))

    def _is_proved_absent(self, answers: set[SearchResult], key: str) -> bool:
        if SearchResult.FOUND not in answers and SearchResult.UNKNOWN in answers:
            self.undecided[key] = None
        return answers == {SearchResult.IMPOSSIBLE}
