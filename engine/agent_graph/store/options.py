"""Checking what a caller gives to the commands over many Runs."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import get_args

from agent_graph.core import durations
from agent_graph.core.errors import AgentGraphError, require_type, texts_in, unknown_name
from agent_graph.records.run import RunStage
from agent_graph.store.databases.database import Database, storable
from agent_graph.store.keeping.times import milliseconds

_MOST_CHOICES = 200


def choices(**argument: Iterable[str]) -> list[str]:
    """The values of a filter, such as handlers."""
    given = list(dict.fromkeys(map(storable, texts_in("a list of text", **argument))))
    if len(given) > _MOST_CHOICES:
        message = f"{min(argument)} takes at most {_MOST_CHOICES} values, not {len(given):,}"
        raise AgentGraphError("option-invalid", message)
    return given


def stages(given: Iterable[str]) -> list[str]:
    known = get_args(RunStage)
    for status in (statuses := choices(status=given)):
        if status not in known:
            raise unknown_name(
                "option-invalid", f"a status is one of {', '.join(known)}", status, known
            )
    return statuses


def within(least: float, most: float, kind: object = int | float, **argument: float) -> None:
    require_type(kind, "a number", **argument)
    ((name, value),) = argument.items()
    if not least <= value <= most:
        message = f"{name} is from {least:,} to {most:,}, not {value}"
        raise AgentGraphError("option-invalid", message)


def moment(database: Database, **argument: datetime | str) -> int:
    """A time, a date, or a duration with its unit, which means so long ago. UTC is the default."""
    require_type(datetime | str, "a datetime or text", **argument)
    ((name, given),) = argument.items()
    if isinstance(given, str) and re.fullmatch(durations.PATTERN, given) and given[-1].isalpha():
        ((now,),) = database.query("SELECT {now}")
        return int(now - 1000 * durations.seconds_in(given))
    try:
        time = datetime.fromisoformat(given.strip().upper()) if isinstance(given, str) else given
        # As elsewhere in Python, a datetime with no zone is local.
        is_bare_text = isinstance(given, str) and not time.tzinfo
        return milliseconds(time.replace(tzinfo=UTC) if is_bare_text else time.astimezone(UTC))
    except (ValueError, OverflowError):
        message = (
            f"{name} is a date such as 2026-01-31, a time such as 2026-01-31T09:30Z, or an age"
            f' such as 30d, not "{given}"'
        )
        raise AgentGraphError("option-invalid", message) from None
