"""The result of a frame: what it offers, how it ended, and its status."""

from collections.abc import Mapping

from agent_graph.evaluator.agent_graphs.compiler import CompiledNode
from agent_graph.evaluator.agent_graphs.reader import StateReader
from agent_graph.evaluator.session.decider import Decider
from agent_graph.evaluator.session.sets import (
    EVERY,
    NONE,
    Partition,
    StateSet,
    at_least,
    every_if,
    flag,
    grouped,
    where,
)
from agent_graph_rulesets.language import Availability, Outcome, Rule, Status
from agent_graph_rulesets.offers import Offer
from agent_graph_rulesets.verdicts import Verdict

NodeOutcomes = tuple[StateSet, Partition[Outcome]]
"""Some states, and a node's outcome in each of them. The partition may cover other states too."""


class FrameResult:
    """What a frame offers, how it ended, and its status.

    `calls` has each child frame's result, with the states that enter it. The `faulty` states have a
    diagnostic.
    """

    def __init__(
        self,
        verdict: Decider[Verdict],
        reader: StateReader,
        nodes: Mapping[CompiledNode, NodeOutcomes],
        calls: list[tuple[StateSet, "FrameResult"]],
        faulty: StateSet,
    ) -> None:
        self.offers: dict[CompiledNode, Partition[Rule[Offer]]] = {}
        offered = immediate = ended = NONE
        endings: list[tuple[Outcome, StateSet]] = []
        for node, (states, outcomes) in nodes.items():
            if node.offer and outcomes:
                authority = node.definition.gate and node.definition.gate.delegated_by
                held = reader.holding(authority) if authority else NONE
                self.offers[node] = node.offer.split(states, outcomes, flag(held))
                for rule, part in self.offers[node].items():
                    if rule.then.availability:
                        offered |= part
                    if rule.then.availability is Availability.IMMEDIATE:
                        immediate |= part
            elif node.definition.terminal_outcome:
                ended |= states
                endings += [(outcome, states & part) for outcome, part in outcomes.items()]
        for states, child in calls:
            offered |= states & child._offered
            immediate |= states & child._immediate
            faulty |= states & child.unfinished & child._diagnosed

        self.endings = grouped(endings)  # they overlap where terminals disagree
        ambiguous = at_least(2, self.endings.values())
        course = flag(every_if(nodes)), flag(ended), flag(ambiguous)
        self.verdicts = verdict.split(EVERY, *course, flag(immediate), flag(offered), flag(faulty))
        self.status = grouped([(rule.then.status, part) for rule, part in self.verdicts.items()])
        complete = self.status.get(Status.COMPLETE, NONE)
        self.unfinished: StateSet = ~complete
        self.outcome: Partition[Outcome | None] = grouped(
            [(None, self.unfinished), *((each, complete & s) for each, s in self.endings.items())]
        )
        # The rules are asked as if there were a candidate, so that this formula need not mention
        # every node.
        supposing = verdict.split(EVERY, *course, flag(EVERY), flag(EVERY), flag(NONE))
        self.keeps_candidates = where(supposing, lambda rule: rule.then.keeps_candidates)
        self._offered: StateSet = offered & self.keeps_candidates
        self._immediate: StateSet = immediate & self.keeps_candidates
        self._diagnosed: StateSet = faulty | where(self.verdicts, lambda rule: rule.then.diagnostic)
