"""Structured events, sent through structlog to the standard logger `agent_graph`.

The application decides where they go. Facts may be secret, so no event carries a fact's value.
"""

import logging

_logger = logging.getLogger("agent_graph")
_logger.addHandler(logging.NullHandler())


def warn(event: str, **fields: object) -> None:
    _log(logging.WARNING, event, **fields)


def inform(event: str, **fields: object) -> None:
    _log(logging.INFO, event, **fields)


def _log(level: int, event: str, **fields: object) -> None:
    if _logger.isEnabledFor(level):
        import structlog  # slower to import than a whole evaluation is to run

        processors = [structlog.stdlib.render_to_log_kwargs]
        structlog.stdlib.BoundLogger(_logger, processors, {}).log(level, event, **fields)
