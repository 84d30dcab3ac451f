"""Proving properties over every state, or finding a state that breaks one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

from agent_graph.analysis.properties import Property
from agent_graph.core.limits import Budget
from agent_graph.evaluator.agent_graphs.program import AgentGraphProgram
from agent_graph.explanation.explainer import Explainer
from agent_graph.formats.files.json_text import described
from agent_graph.records.state import State
from agent_graph.records.verification import PropertyResult, VerifyReport
from agent_graph.search import goals
from agent_graph.search.conditions import Conditions
from agent_graph.search.finder import Search, SearchResult, StateFinder, finder_of
from agent_graph.search.goals import Goal
from agent_graph_rulesets.checks import ABSENT, find


def verify(properties: list[Property], budget: Budget) -> VerifyReport:
    results: list[PropertyResult] = []
    for _, group in groupby(properties, lambda each: each.place.document.name):
        of_file = list(group)
        if of_file[0].host:
            from agent_graph.analysis.verify_runs import verify_runs

            is_last = of_file[-1] is properties[-1]
            results += verify_runs(of_file, budget if is_last else budget.half())
        else:
            results += (_result(each, budget, is_last=each is properties[-1]) for each in of_file)
    is_proved = all(each.result == "proved" for each in results)
    return VerifyReport("passed" if is_proved else "failed", tuple(results))


class _StateSearch:
    """Searches the states that meet a property's assumption, from each entry that it covers."""

    def __init__(self, prop: Property, budget: Budget, *, is_last: bool) -> None:
        self._property, self._budget, self._is_last = prop, budget, is_last
        self._finder = cache(self._new_finder)

    def seek(self, *wanted: Goal) -> tuple[Search, AgentGraphProgram]:
        """A state from the first entry that has one. It is impossible only if no entry has one."""
        assumed = self._property.goals.get("assume", goals.every())
        goal, answer = goals.every(assumed, *wanted), SearchResult.IMPOSSIBLE
        for program in (programs := self._property.programs):
            is_last = self._is_last and program is programs[-1]
            search = self._finder(program).find(goal, self._budget, is_one_of_many=not is_last)
            if search.answer is SearchResult.FOUND:
                return search, program
            if search.answer is SearchResult.UNKNOWN:
                answer = SearchResult.UNKNOWN
        return Search(answer), programs[0]

    def _new_finder(self, program: AgentGraphProgram) -> StateFinder:
        # Facts that only this property reads get unknowns of their own, so that they do not alter
        # another property's counterexample.
        conditions = self._property.conditions
        reads_more = conditions.checks or conditions.authorities
        return StateFinder(program, checks=conditions.checks) if reads_more else finder_of(program)


def _result(prop: Property, budget: Budget, *, is_last: bool) -> PropertyResult:
    seek = _StateSearch(prop, budget, is_last=is_last).seek
    written = prop.goals
    proved = prop.result()
    if "when" in written:
        search, program = seek(written["when"], goals.negated(written["then"]))
    else:
        search, program = seek(written.get("never") or written["possible"])
    if search.answer is SearchResult.FOUND:
        found = replace(proved, state=search.state, entry=program.entry)
        return found if "possible" in written else _refuted(found, prop, program, search.state)
    if search.answer is SearchResult.UNKNOWN:
        return _unknown(proved)
    for field in filter(written.__contains__, ("assume", "when")):
        if (answer := seek(written[field])[0].answer) is SearchResult.UNKNOWN:
            return _unknown(proved)
        if answer is SearchResult.IMPOSSIBLE:
            reason = f'no state meets "{field}", so the property says nothing'
            return replace(proved, result="vacuous", reason=reason)
    if "possible" in written:
        return replace(proved, result="violated", reason="no state meets the condition")
    return proved


def _unknown(result: PropertyResult) -> PropertyResult:
    return replace(result, result="unknown", reason="the search ran out of budget")


def _refuted(
    result: PropertyResult, prop: Property, program: AgentGraphProgram, state: State
) -> PropertyResult:
    explainer, nodes = Explainer(program, state), program.outline.nodes
    reached = (key for key in prop.conditions.keys if explainer.trace.outcome(key))
    subject = next((key for key in reached if nodes[key].role != "end"), None)
    explanation = str(explainer.explain(subject, with_remedy=False))
    reason = "; ".join(dict.fromkeys(_observations(prop.conditions, explainer, state)))
    reason = reason or f"the status is {explainer.evaluation.status_code}"
    return replace(result, result="violated", reason=reason, explanation=explanation)


def _observations(conditions: Conditions, explainer: Explainer, state: State) -> Iterator[str]:
    """How each thing that the property names stands in the state."""
    offers = {each.key: f"offered ({each.availability})" for each in explainer.ranked}
    for key in conditions.keys:
        if inside := next((each for each in offers if each.startswith(f"{key}>")), None):
            key = inside
        yield f"{key} is {offers.get(key) or explainer.trace.outcome(key) or 'not reached'}"
    for check in conditions.checks:
        found = find(state.facts, check.segments)
        yield f"{check.definition.path} is {'absent' if found is ABSENT else described(found)}"
    for authority in conditions.authorities:
        yield f"authority {authority} is {'held' if authority in state.authorities else 'not held'}"
