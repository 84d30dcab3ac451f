"""A frame as the whole evaluation sees it: only some states enter it."""

from collections.abc import Iterator

from agent_graph.core.keys import frame_prefix
from agent_graph.evaluator.agent_graphs.compiler import CompiledNode
from agent_graph.evaluator.agent_graphs.flow import Flow, Frame
from agent_graph.evaluator.session.sets import EVERY, StateSet
from agent_graph.evaluator.session.trace import EdgeKey
from agent_graph_rulesets.language import Outcome


class Scope:
    """A frame, with the states that enter it.

    In the `running` states it is entered, and no frame from the top down to it has ended.
    """

    __slots__ = ("_apart", "_below", "_children", "call_path", "entered", "frame", "running")

    def __init__(
        self, frame: Frame, entered: StateSet, running: StateSet, call_path: tuple[str, ...] = ()
    ) -> None:
        self.frame = frame
        self.entered = entered
        self.running = running
        self.call_path = call_path
        # With no cache, each question about a deep node would encode every call above it again.
        self._children: dict[CompiledNode, Scope] = {}
        self._below: dict[str, Scope | None] = {}
        self._apart: dict[str, Scope] = {}

    @classmethod
    def of(cls, flow: Flow, entry: str) -> "Scope":
        """Run the flow, and give its top frame."""
        top = flow.compiled.top
        frame = Frame(flow, top, entry, frame_prefix(None, top.definition.id))
        return cls(frame, EVERY, frame.result.keeps_candidates)

    def child(self, caller: CompiledNode) -> "Scope":
        if caller not in self._children:
            frame, calling = self.frame.children[caller], self.frame.calling(caller)
            running = self.running & calling & frame.result.keeps_candidates
            path = *self.call_path, f"{self.frame.graph.definition.id}/{caller.definition.id}"
            self._children[caller] = Scope(frame, self.entered & calling, running, path)
        return self._children[caller]

    def walk(self) -> list["Scope"]:
        """This scope and every scope below it."""
        for scope in (scopes := [self]):
            scopes += map(scope.child, scope.frame.children)
        return scopes

    def reached_by_key(self) -> dict[str, StateSet]:
        """The nodes here and below that some state reaches, with those states."""
        return {
            scope.frame.key(node): reaching
            for scope in self.walk()
            for node, states in scope.frame.reached.items()
            if (reaching := states & scope.entered)
        }

    def outcomes_by_key(self) -> Iterator[tuple[str, Outcome, StateSet]]:
        """Each node here and below, an outcome of it, and the states in which it ends so."""
        for scope in self.walk():
            for node, (reached, by_outcome) in scope.frame.outcomes.items():
                key, reached = scope.frame.key(node), reached & scope.entered
                yield from ((key, outcome, reached & part) for outcome, part in by_outcome.items())

    def taken_by_key(self) -> Iterator[tuple[EdgeKey, StateSet]]:
        """Each edge here and below, and the states in which it let the work through."""
        for scope in self.walk():
            for node, (reached, _) in scope.frame.outcomes.items():
                for edge in node.leaving:
                    key = scope.frame.key(node), edge.definition.index
                    yield key, reached & scope.entered & scope.frame.taking(edge)

    def locate(self, key: str) -> "tuple[Scope, CompiledNode] | None":
        """The scope and node for a key that starts here. None if no state enters that frame."""
        call, _, last = key.rpartition(">")
        if call and call not in self._below:
            found = self.locate(call)
            is_entered = found and found[1] in found[0].frame.children
            self._below[call] = found[0].child(found[1]) if found and is_entered else None
        scope = self._below[call] if call else self
        return (scope, scope.frame.graph.node(last)) if scope else None

    def apart(self, call: str) -> "Scope":
        """The frame of the call with this key, as if it were the top one."""
        if call not in self._apart:
            above, _, last = call.rpartition(">")
            parent = self.apart(above) if above else self
            caller, flow = parent.frame.graph.node(last), parent.frame.flow
            assert caller.definition.calls
            graph, entry = caller.definition.calls
            prefix = frame_prefix(parent.frame.key(caller), graph)
            if not (frame := parent.frame.children.get(caller)):
                frame = Frame(flow, flow.compiled.graphs[graph], entry, prefix)
            self._apart[call] = Scope(frame, EVERY, frame.result.keeps_candidates)
        return self._apart[call]
