"""Warning of recorded outcomes that name no node, and so are ignored."""

import logging
from collections.abc import Iterable

from agent_graph.core.logs import log
from agent_graph.evaluator.program.interface import Program

_MOST_WARNINGS = 100


class StrayKeys:
    """Each key is reported once."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._reported: set[str] = set()

    def notice(self, keys: Iterable[str]) -> None:
        for key in keys:
            if len(self._reported) >= _MOST_WARNINGS:
                return
            if key not in self._program.outline.nodes and key not in self._reported:
                self._reported.add(key)
                meant = self._program.outline.nearest_key(key)
                log(logging.WARNING, "outcome key names no node", key=key, nearest=meant)
