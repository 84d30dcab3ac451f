"""The one module that talks to durable-rules.

Its C core is safe only when used narrowly: each rule matches one event, one event is in flight at
a time, no fact is stored, and there is one session id. `ruleset` keeps to the rest of its limits.
"""

import json
import weakref
from typing import Any

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.session.ruleset import Reading, Ruleset
from agent_graph_rulesets.language import DecisionTable, Rule

try:
    from agent_graph.evaluator.session.vendor import durable_rules_engine as engine
except ImportError as error:
    raise AgentGraphError(
        "rule-engine-missing",
        f"durable-rules cannot be imported ({error}). It is compiled when agent-graph-rules is"
        " built, so install that again with this Python",
    ) from error


_MATCHED = 0
_SESSION_ID = "0"


class Session:
    """A ruleset, loaded into durable-rules. Threads may share it, and so may a forked child."""

    def __init__(self, ruleset: Ruleset) -> None:
        self.ruleset = ruleset
        self._idle: list[_Core] = []

    def fire(self, table: DecisionTable[Any], reading: Reading) -> Rule[Any] | None:
        """Assert the reading as an event, and give the rule that fired."""
        # A core is taken out for one firing, so no lock is needed. A core that an interrupt or a
        # fork catches in mid-firing is wedged, and is never put back.
        try:
            core = self._idle.pop()
        except IndexError:
            core = _Core(self.ruleset)
        rule = None
        code, offset = engine.assert_event(core.handle, self.ruleset.event(table, reading))
        if code == _MATCHED:
            rule = self.ruleset.fired_rule(engine.start_action_for_state(core.handle, offset)[1])
            core.has_fired[0] = True
            while engine.complete_and_start_action(core.handle, offset):
                pass
        self._idle.append(core)
        return rule


class _Core:
    """Owns the C memory of one loaded ruleset."""

    def __init__(self, ruleset: Ruleset) -> None:
        self.handle = engine.create_ruleset("agent-graph", json.dumps(ruleset.to_dict()))
        self.has_fired = [False]
        weakref.finalize(self, _release, self.handle, self.has_fired).atexit = False


def _release(handle: int, has_fired: list[bool]) -> None:
    if has_fired[0]:  # before a firing, deleting crashes; after one, not deleting leaks
        engine.delete_state(handle, _SESSION_ID)
    engine.delete_ruleset(handle)
