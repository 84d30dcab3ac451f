"""Deciding one property over the Runs from one entry."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from agent_graph.analysis.properties import Property
from agent_graph.evaluator.session.sets import StateSet
from agent_graph.runs.moves import RunState
from agent_graph.search import goals
from agent_graph.search.goals import Goal
from agent_graph.search.runs.explorer import Explorer, RunModel
from agent_graph.search.runs.paths import RunPath, lasso, row_of_steps, shortest_path
from agent_graph.search.runs.replay import ReplayedRun, UnconfirmedError, replayed


@dataclass(frozen=True)
class Verdict:
    """`find` gives a counterexample or, for `possible`, a witness. It is None if there is none."""

    find: Callable[[], ReplayedRun] | None = None
    unmet: str | None = None  # the premise that no point meets: `assume` or `when`
    longest: int | None = 0  # None if steps can go on for ever


def verdict_on(model: RunModel, prop: Property) -> Verdict:
    explorer = model.explorer(prop.conditions.milestones)
    wanted = prop.goals
    top = model.space.top
    if not explorer.start:
        return Verdict(unmet="assume")
    if "mostSteps" in prop.written:
        return _on_steps(model, int(prop.written["mostSteps"]))
    if "alwaysPossible" in wanted:
        return _on_traps(model, explorer, wanted["alwaysPossible"](top))
    if "when" not in wanted:
        goal = wanted.get("never") or wanted["possible"]
    elif explorer.reachable & wanted["when"](top):
        goal = goals.every(wanted["when"], goals.negated(wanted["then"]))
    else:
        return Verdict(unmet="when")
    if explorer.reachable & goal(top):
        return Verdict(partial(_run_meeting, model, explorer, goal))
    return Verdict()


def _run_meeting(model: RunModel, explorer: Explorer, goal: Goal) -> ReplayedRun:
    found = _confirmed(model, explorer, partial(shortest_path, target=goal(model.space.top)))
    if not goal(model.space.program.run(RunState(found.playing))):
        raise UnconfirmedError
    return found


def _on_traps(model: RunModel, explorer: Explorer, target: StateSet) -> Verdict:
    """A trap has no way out even by doubtful moves. A proof needs a way by sure ones."""
    reachable = explorer.reachable
    if traps := reachable & ~explorer.able_to_reach(target, reachable):
        return Verdict(partial(_confirmed, model, explorer, partial(shortest_path, target=traps)))
    sure = model.explorer(explorer.milestones, if_sure=True)
    if sure is not explorer and reachable & ~sure.able_to_reach(target, reachable):
        raise UnconfirmedError
    return Verdict()


def _on_steps(model: RunModel, most: int) -> Verdict:
    longest = (explorer := model.explorer()).longest_row
    if longest is not None and longest <= most:
        return Verdict(longest=longest)

    def find() -> ReplayedRun:
        found = _confirmed(model, explorer, partial(row_of_steps, steps=most + 1))
        return found if longest else found._replace(lasso=_confirmed(model, explorer, lasso))

    return Verdict(find, longest=longest)


def _confirmed(
    model: RunModel, explorer: Explorer, path_in: Callable[[Explorer], RunPath | None]
) -> ReplayedRun:
    """The best path on a real Run or, if that needs a doubtful move in vain, the best sure one."""
    try:
        return replayed(explorer, path_in(explorer))
    except UnconfirmedError:
        sure = model.explorer(explorer.milestones, if_sure=True)
        return replayed(sure, path_in(sure))
