"""Answering many questions with few searches.

A state that gets far is one small change away from meeting most goals on its way. All those
neighbours go through the flow at once, a bit for each. A goal on a side branch gets a guess of its
own. Only what is still open is searched for.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, islice
from typing import NamedTuple

from agent_graph.core.limits import Budget
from agent_graph.evaluator.agent_graphs.compiler import CompiledCheck
from agent_graph.evaluator.agent_graphs.masks import MaskReader
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.evaluator.session.sets import EVERY, NONE, Partition, StateSet, grouped, union
from agent_graph.records.state import State
from agent_graph.search.finder import Search, SearchResult, finder_of
from agent_graph.search.goals import Goal
from agent_graph.search.guesses import Guesser, Nudge
from agent_graph_rulesets.checks import ABSENT
from agent_graph_rulesets.language import Outcome

_MOST_CELLS = 100_000_000  # neighbours times nodes
_MOST_GUESSED_CELLS = 250_000  # whole states times nodes
_SAMPLE = 16


class Question(NamedTuple):
    """A goal, with a hint: it may be met by the `nudge`, in a state that reaches the `node`."""

    goal: Goal
    nudge: Nudge = Nudge()
    node: str | None = None


def survey(
    program: AgentGraphProgram, questions: Sequence[Question], budget: Budget
) -> list[Search]:
    """An answer to each question. An answer that a guess found carries no state.

    The last question is searched for first, since its state gets furthest and answers the most.
    """
    finder, unanswered = finder_of(program), dict(enumerate(questions))
    answers: dict[int, Search] = {}

    def answer(met: list[int]) -> int:
        for at in met:
            answers[at] = Search(SearchResult.FOUND)
            del unanswered[at]
        return len(met)

    def answer_near(state: State) -> int:
        return answer(_met_nearby(program, state, list(unanswered.items()), budget))

    def answer_directly(asked: list[int]) -> int:
        guessed = {at: unanswered[at] for at in asked if at in unanswered}
        return answer([at for at, _ in met_by_guesses(program, guessed, directly, guessing)])

    guesser, guessing = Guesser(program), budget.half()
    directly = partial(straight_to, program, guesser)
    answer_near(guesser.all_going_well().state())
    placed = [at for at, question in unanswered.items() if question.node]
    # If the sample fails, most are probably impossible.
    if answer_directly(placed[:: 1 + len(placed) // _SAMPLE]):
        answer_directly(placed)
    backoff = wait = 0
    while unanswered:
        at, question = unanswered.popitem()
        search = answers[at] = finder.find(question.goal, budget, is_one_of_many=bool(unanswered))
        if search.seen and (wait := wait - 1) < 0:
            # Exponential backoff, for a Graph whose branches have little in common.
            wait = backoff = 0 if answer_near(search.state) > 3 else 2 * backoff + 1
    return [answers[at] for at in range(len(questions))]


def straight_to(program: AgentGraphProgram, guesser: Guesser, question: Question) -> State:
    """A guess that does only what leads to the question's node."""
    assert question.node
    ready = program.compiled_node(question.node).requires
    return guesser.reaching(question.node).state(question.nudge, ready)


def met_by_guesses(
    program: AgentGraphProgram,
    questions: Mapping[int, Question],
    guess: Callable[[Question], State],
    budget: Budget | None = None,
) -> Iterator[tuple[int, State]]:
    """The numbers of the questions whose guesses meet their goals, with those guesses."""
    waiting = iter(questions)
    while rows := list(islice(waiting, 1 + _MOST_GUESSED_CELLS // program.size)):
        if budget and budget.is_spent:
            return
        states = [guess(questions[at]) for at in rows]
        top = program.run(reader := MaskReader(program.fact_paths, states))
        for at, state in zip(rows, states, strict=True):
            if at in reader.members(questions[at].goal(top), rows):
                yield at, state


def _met_nearby(
    program: AgentGraphProgram, state: State, questions: list[tuple[int, Question]], budget: Budget
) -> list[int]:
    """The numbers of the questions that some nudge of this state answers."""
    met, most = [], 1 + _MOST_CELLS // program.size
    for start in range(0, len(questions), most):
        if budget.is_spent:
            break
        some = questions[start : start + most]
        top = program.run(_Neighbours(state, {question.nudge for _, question in some}))
        met += [at for at, question in some if not budget.is_spent and question.goal(top)]
    return met


class _Neighbours:
    """A state's neighbours as masks: a bit for each nudge, and all higher bits for the state."""

    def __init__(self, state: State, nudges: Iterable[Nudge]) -> None:
        bits = [(nudge, 1 << at) for at, nudge in enumerate(nudges)]
        self._state = state
        self._removed = grouped((nudge.without_fact, bit) for nudge, bit in bits)
        self._granted = grouped((nudge.with_authority, bit) for nudge, bit in bits)
        self._recorded: dict[str | None, list[tuple[Outcome | None, StateSet]]] = {}
        for nudge, bit in bits:
            self._recorded.setdefault(nudge.key, []).append((nudge.outcome, bit))

    def passing(self, check: CompiledCheck) -> StateSet:
        paths = accumulate(check.segments, "{}.{}".format)
        removed = union(self._removed.get(path, NONE) for path in paths)
        as_given = ~removed if check.holds_in(self._state) else NONE
        return as_given | removed if check.holds(ABSENT) else as_given

    def recorded(self, key: str) -> Partition[Outcome | None]:
        changed = self._recorded.get(key, [])
        as_given = ~union(bit for _, bit in changed)
        return grouped([(self._state.outcomes.get(key), as_given), *changed])

    def holding(self, authority: str) -> StateSet:
        return EVERY if authority in self._state.authorities else self._granted.get(authority, NONE)
