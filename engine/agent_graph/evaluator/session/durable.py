"""The one module that talks to durable-rules.

Its C core is safe only when used narrowly: each rule matches one event, one event is in flight at
a time, no fact is stored, and there is one session id. `encoding` keeps to the rest of its limits.
"""

import json
import threading
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from agent_graph.core.errors import AgentGraphError
from agent_graph.evaluator.session.encoding import Readings, Ruleset
from agent_graph_rulesets.language import DecisionTable, Rule

try:
    import durable_rules_engine as engine
except ImportError as error:
    raise AgentGraphError(
        "rule-engine-missing",
        f"durable-rules cannot be imported ({error}). It is built from C; on Python 3.13 and later,"
        " build it again with: CPPFLAGS=-DPyEval_CallObject=PyObject_CallObject"
        " pip install --force-reinstall --no-cache-dir durable-rules",
    ) from error

Conclusion = TypeVar("Conclusion")
Decider = Callable[[Readings], Rule[Conclusion]]
"""Asserts an event for one table, and gives the rule that fired."""

_MATCHED = 0
_SESSION_ID = "0"


class NoRuleFiredError(LookupError):
    """A defect in a ruleset: every table must have a rule for every reading."""


class Session:
    """A ruleset, loaded into durable-rules. Threads may share it."""

    def __init__(self, ruleset: Ruleset) -> None:
        self.ruleset = ruleset
        self._lock = threading.Lock()
        self._core: _Core | None = None
        self._fired_rules: dict[str, Rule[Any]] = {}
        self._deciders: dict[DecisionTable[Any], Decider[Any]] = {}

    def decider(self, table: DecisionTable[Conclusion]) -> Decider[Conclusion]:
        if table not in self._deciders:
            events: dict[Readings, str] = {}

            def decide(readings: Readings) -> Rule[Conclusion]:
                if (event := events.get(readings)) is None:
                    event = events[readings] = self.ruleset.event(table, readings)
                if (firing := self._fire(event)) is None:
                    raise NoRuleFiredError(f"no rule decides {table} on {readings}")
                if (rule := self._fired_rules.get(firing)) is None:
                    rule = self._fired_rules[firing] = self.ruleset.fired_rule(firing)
                return rule

            self._deciders[table] = decide
        return self._deciders[table]

    def _fire(self, event: str) -> str | None:
        with self._lock:
            # An interrupt in mid-firing wedges the core, so it is put back only once that is over.
            core, self._core = self._core or _Core(self.ruleset), None
            code, offset = engine.assert_event(core.handle, event)
            firing: str | None = None
            if code == _MATCHED:
                firing = engine.start_action_for_state(core.handle, offset)[1]
                core.has_fired[0] = True
                while engine.complete_and_start_action(core.handle, offset):
                    pass
            self._core = core
            return firing


class _Core:
    """Owns the C memory of one loaded ruleset."""

    def __init__(self, ruleset: Ruleset) -> None:
        self.handle = engine.create_ruleset("agent-graph", json.dumps(ruleset.to_dict()))
        self.has_fired = [False]
        weakref.finalize(self, _release, self.handle, self.has_fired).atexit = False


def _release(handle: int, has_fired: list[bool]) -> None:
    if has_fired[0]:  # deleting a state crashes before a firing, and leaving it leaks after one
        engine.delete_state(handle, _SESSION_ID)
    engine.delete_ruleset(handle)
