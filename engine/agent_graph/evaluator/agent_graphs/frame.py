"""One frame of an evaluation: the agenda of what changed, and so must be put to the rules.

Nothing is decided here. The frame tells the rules what the state says and what they concluded
before, counts for them, and notes what they conclude.
"""

from heapq import heapify, heappop, heappush

from agent_graph.core.errors import Diagnostic
from agent_graph.evaluator.agent_graphs.compiler import Compiled, WiredEdge, WiredGraph, WiredNode
from agent_graph.evaluator.agent_graphs.keys import key_prefix
from agent_graph.evaluator.agent_graphs.questions import Consultation, requirement
from agent_graph.evaluator.agent_graphs.recorder import Recorder
from agent_graph.evaluator.program.decision import Candidate, Decision
from agent_graph_rulesets.joins import Arrival
from agent_graph_rulesets.words import Availability, Outcome, Status


class Frame:
    def __init__(
        self,
        compiled: Compiled,
        graph: WiredGraph,
        inputs: Consultation,
        call_path: tuple[str, ...] = (),
        recorder: Recorder | None = None,
    ) -> None:
        self._compiled = compiled
        self._graph = graph
        self._inputs = inputs
        self._call_path = call_path
        self._prefix = key_prefix(call_path, graph.definition.id)
        self._recorder = recorder
        self._outcomes: dict[WiredNode, Outcome | None] = {}  # every reached node
        self._unsettled: list[WiredNode] = []
        self._changed: list[WiredNode] = []  # their ordinary edges are due
        self._due_repeats: set[int] = set()
        self._open_edges: dict[WiredNode, set[WiredEdge]] = {}  # by target
        self._children: list[Decision] = []
        self._diagnostics: list[Diagnostic] = []

    def run(self, entry: str) -> Decision:
        if start := self._graph.definition.entrypoints.get(entry):
            self._reach(self._graph.nodes[start])
        while self._unsettled or self._due_repeats:
            reached, self._unsettled = self._unsettled, []
            for wired in reached:
                if self._outcomes[wired] is None:
                    self._settle(wired)
            if self._due_repeats:
                self._repeat()
            self._join()
        return self._conclude(entry)

    def _reach(self, wired: WiredNode) -> None:
        if wired not in self._outcomes:
            self._outcomes[wired] = None
            self._unsettled.append(wired)

    def _change(self, wired: WiredNode, outcome: Outcome) -> None:
        self._outcomes[wired] = outcome
        self._changed.append(wired)
        for repeat in wired.repeats:
            self._due_repeats.add(repeat.edge.index)

    def _settle(self, wired: WiredNode) -> None:
        inputs, key = self._inputs, self._prefix + wired.node.id
        unmet = inputs.first_failing(wired.requires) if wired.requires else None
        if wired.node.calls is None:
            satisfied = bool(wired.satisfied_by) and not inputs.first_failing(wired.satisfied_by)
            rule = wired.settle((not unmet, satisfied, inputs.recorded(key)))
        elif unmet:
            rule = wired.settle((False, None, None))
        else:
            child = self._call(wired, *wired.node.calls)
            rule = wired.settle((True, child.status, child.outcome))
        if rule.then.diagnostic and unmet:
            message = f"{key} is blocked until {requirement(unmet)}"
            path = self._graph.definition.document.name
            self._diagnostics.append(Diagnostic(rule.then.diagnostic, "error", message, path))
        if self._recorder:
            self._recorder.settled(wired, rule)
        self._change(wired, rule.then.outcome)

    def _call(self, caller: WiredNode, graph: str, entry: str) -> Decision:
        callee = self._compiled.graphs[graph]
        call_path = (*self._call_path, f"{self._graph.definition.id}/{caller.node.id}")
        recorder = self._recorder and self._recorder.child(caller, callee)
        child = Frame(self._compiled, callee, self._inputs, call_path, recorder).run(entry)
        if child.status is not Status.COMPLETE:
            self._children.append(child)
        return child

    def _repeat(self) -> None:
        """In the order written. An edge that a later one makes due waits for the next round."""
        queue, self._due_repeats = list(self._due_repeats), set()
        heapify(queue)
        last = -1
        while queue:
            if (index := heappop(queue)) == last:
                continue
            last, repeat = index, self._graph.edges[index]
            if self._matches(repeat) and self._rearm(repeat):
                for later in repeat.target.repeats:
                    if later.edge.index > index:
                        self._due_repeats.remove(later.edge.index)
                        heappush(queue, later.edge.index)

    def _rearm(self, repeat: WiredEdge) -> bool:
        """Whether the target's outcome changed."""
        target = repeat.target
        rule = self._compiled.repeat((not self._inputs.first_failing(target.requires),))
        self._reach(target)
        changed = rule.then.outcome not in (None, self._outcomes[target])
        if self._recorder:
            self._recorder.repeated(repeat, rule, changed=changed)
        if changed and rule.then.outcome:
            self._change(target, rule.then.outcome)
        return changed

    def _join(self) -> None:
        targets: dict[int, WiredNode] = {}
        for source in dict.fromkeys(self._changed):
            for edge in source.outgoing:
                targets[edge.target.node.index] = edge.target
                open_edges = self._open_edges.setdefault(edge.target, set())
                (open_edges.add if self._matches(edge) else open_edges.discard)(edge)
        self._changed.clear()
        for index in sorted(targets):
            if (target := targets[index]) not in self._outcomes:
                count = len(self._open_edges[target])
                rule = target.join((count > 0, count < len(target.incoming)))
                if self._recorder:
                    self._recorder.joined(target, rule, self._open_edges[target])
                if rule.then is Arrival.REACHED:
                    self._reach(target)

    def _matches(self, edge: WiredEdge) -> bool:
        rule = edge.match((self._outcomes[edge.source],))
        if self._recorder:
            self._recorder.matched(edge, rule)
        return rule.then.outcome is not None

    def _conclude(self, entry: str) -> Decision:
        candidates = [each for wired in self._outcomes if (each := self._offer(wired))]
        for child in self._children:
            candidates += child.candidates
            self._diagnostics += child.diagnostics
        endings = sorted(
            {end for wired, end in self._outcomes.items() if end and wired.node.terminal_outcome}
        )
        immediate = any(each.availability is Availability.IMMEDIATE for each in candidates)
        counts = bool(self._outcomes), bool(endings), len(endings) > 1
        rule = self._compiled.verdict(
            (*counts, immediate, bool(candidates), bool(self._diagnostics))
        )
        verdict, definition = rule.then, self._graph.definition
        fields = {
            "graph": definition.id,
            "entry": entry,
            "entries": ", ".join(definition.entrypoints),
            "endings": ", ".join(endings),
        }
        if verdict.diagnostic:
            about_terminals = (definition.document.name, {"outcomes": endings}) if endings else ()
            message = rule.because.format_map(fields)
            self._diagnostics.append(
                Diagnostic(verdict.diagnostic, "error", message, *about_terminals)
            )
        if self._recorder:
            self._recorder.concluded(rule, fields, candidates)
        return Decision(
            verdict.status,
            endings[0] if verdict.status is Status.COMPLETE else None,
            tuple(candidates) if verdict.keeps_candidates else (),
            tuple(self._diagnostics),
        )

    def _offer(self, wired: WiredNode) -> Candidate | None:
        if not wired.offer:
            return None
        node = wired.node
        held = self._inputs.holds_authority(node.gate.delegated_by) if node.gate else False
        rule = wired.offer((self._outcomes[wired], held))
        if self._recorder:
            self._recorder.offered(wired, rule)
        if not rule.then.availability:
            return None
        return Candidate(
            key=self._prefix + node.id,
            graph=self._graph.definition.id,
            node=node.id,
            call_path=self._call_path,
            availability=rule.then.availability,
            resolution=rule.then.resolution,
            priority=node.priority,
            reason_code=node.reason_code or "",
            label=node.description or node.id,
            hint=wired.hint,
        )
