"""A frame as the whole evaluation sees it: only some states enter it."""

from typing import NamedTuple

from agent_graph.evaluator.agent_graphs.compiler import CompiledNode
from agent_graph.evaluator.agent_graphs.flow import Flow, Frame
from agent_graph.evaluator.agent_graphs.keys import frame_prefix
from agent_graph.evaluator.session.sets import EVERY, StateSet


class Scope(NamedTuple):
    """In the `running` states, it is entered and no frame from the top down to it has ended."""

    frame: Frame
    entered: StateSet
    running: StateSet
    call_path: tuple[str, ...]

    @classmethod
    def of(cls, flow: Flow, entry: str) -> "Scope":
        """Run the flow, and give its top frame."""
        top = flow.compiled.top
        frame = Frame(flow, top, entry, frame_prefix(None, top.definition.id))
        return cls(frame, EVERY, frame.result.keeps_candidates, ())

    def child(self, caller: CompiledNode) -> "Scope":
        frame, calling = self.frame.children[caller], self.frame.calling(caller)
        running = self.running & calling & frame.result.keeps_candidates
        call = f"{self.frame.graph.definition.id}/{caller.definition.id}"
        return Scope(frame, self.entered & calling, running, (*self.call_path, call))

    def walk(self) -> list["Scope"]:
        """This one and all below it."""
        for scope in (scopes := [self]):
            scopes += map(scope.child, scope.frame.children)
        return scopes

    def locate(self, key: str) -> "tuple[Scope, CompiledNode] | None":
        """The node with a state key that starts at this frame, unless no state enters its frame."""
        call, _, rest = key.partition(">")
        graph = self.frame.graph
        node = graph.nodes[call.removeprefix(f"{graph.definition.id}/")]
        if not rest:
            return self, node
        return self.child(node).locate(rest) if node in self.frame.children else None
