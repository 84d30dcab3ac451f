"""Proving properties over every state, or finding a state that breaks one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from agent_graph.analysis.properties import Property
from agent_graph.evaluator.program.projection import Projection
from agent_graph.explanation.explainer import Explainer
from agent_graph.formats.files.json_text import described
from agent_graph.records.state import State
from agent_graph.records.verification import PropertyResult, VerifyReport
from agent_graph.search import goals
from agent_graph.search.budget import Budget
from agent_graph.search.conditions import Conditions
from agent_graph.search.finder import Answer, StateFinder, finder_of
from agent_graph_rulesets.checks import ABSENT, find


def verify(properties: list[Property], budget: Budget) -> VerifyReport:
    results = tuple(_result(each, budget, is_last=each is properties[-1]) for each in properties)
    is_proved = all(each.result == "proved" for each in results)
    return VerifyReport("passed" if is_proved else "failed", results)


def _result(claim: Property, budget: Budget, *, is_last: bool) -> PropertyResult:
    program, conditions, written = claim.program, claim.conditions, claim.goals
    # What only this property reads gets unknowns of its own, so that it sways no other's state.
    reads_more = conditions.checks or conditions.authorities
    finder = StateFinder(program, checks=conditions.checks) if reads_more else finder_of(program)
    seek = partial(finder.find, budget=budget, is_one_of_many=not is_last)
    place = str(claim.place), program.graph, program.entry, Path(claim.place.document.name)
    proved = PropertyResult(claim.name, "proved", *place)
    if "possible" in written:
        search = seek(written["possible"])
        if search.answer is Answer.FOUND:
            return replace(proved, state=search.state)
        if search.answer is Answer.IMPOSSIBLE:
            return replace(proved, result="violated", reason="no state meets the condition")
        return _unknown(proved)
    search = seek(
        written.get("never") or goals.every(written["when"], goals.negated(written["then"]))
    )
    if search.answer is Answer.FOUND:
        return _refuted(proved, claim, search.state)
    if search.answer is Answer.UNKNOWN:
        return _unknown(proved)
    premise = seek(written["when"]).answer if "when" in written else Answer.FOUND
    if premise is Answer.IMPOSSIBLE:
        return replace(proved, result="vacuous", reason='no state meets "when", so it says nothing')
    return proved if premise is Answer.FOUND else _unknown(proved)


def _unknown(result: PropertyResult) -> PropertyResult:
    return replace(result, result="unknown", reason="the search ran out of budget")


def _refuted(result: PropertyResult, claim: Property, state: State) -> PropertyResult:
    explainer, nodes = Explainer(Projection(claim.program), state), claim.program.outline.nodes
    reached = (key for key in claim.conditions.keys if explainer.trace.outcome(key))
    subject = next((key for key in reached if nodes[key].role != "end"), None)
    explanation = str(explainer.explain(subject, with_remedy=False))
    reason = "; ".join(dict.fromkeys(_observations(claim.conditions, explainer, state)))
    reason = reason or f"the status is {explainer.evaluation.status_code}"
    return replace(result, result="violated", state=state, reason=reason, explanation=explanation)


def _observations(conditions: Conditions, explainer: Explainer, state: State) -> Iterator[str]:
    """How each thing that the property names stands in the state."""
    offers = {each.key: f"offered ({each.availability})" for each in explainer.ranked}
    for key in conditions.keys:
        yield f"{key} is {offers.get(key) or explainer.trace.outcome(key) or 'not reached'}"
    for check in conditions.checks:
        found = find(state.facts, check.segments)
        yield f"{check.definition.path} is {'absent' if found is ABSENT else described(found)}"
    for authority in conditions.authorities:
        yield f"authority {authority} is {'held' if authority in state.authorities else 'not held'}"
