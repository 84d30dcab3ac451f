"""Times as the tables hold them: milliseconds since 1970."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

from agent_graph.runs.codec import time_of, timestamp

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


@lru_cache(maxsize=16)  # a change asks about the same few again and again
def milliseconds(time: datetime | str) -> int:
    """It rounds up, so that what is due by the tables is due by the rules."""
    return -((_EPOCH - (time_of(time.upper()) if isinstance(time, str) else time)) // _MILLISECOND)


def time_at(count: int) -> datetime:
    return _EPOCH + count * _MILLISECOND


def time_text(count: int) -> str:
    return timestamp(time_at(count))
