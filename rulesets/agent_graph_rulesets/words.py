"""The words in which rules conclude."""

from enum import StrEnum


class Outcome(StrEnum):
    """What has become of a node."""

    COMPLETED = "completed"
    PARTIAL = "partial"
    FAILED = "failed"
    UNVERIFIED = "unverified"
    SKIPPED = "skipped"
    PENDING = "pending"
    BLOCKED = "blocked"
    WAITING_USER = "waiting-user"


class Status(StrEnum):
    """Where a whole Graph stands."""

    ACTIONABLE = "actionable"
    WAITING_USER = "waiting-user"
    BLOCKED = "blocked"
    COMPLETE = "complete"
    ERROR = "error"


class Availability(StrEnum):
    """Whether the host may take a Route without asking anyone."""

    IMMEDIATE = "immediate"
    REQUIRES_USER = "requires-user"


class Resolution(StrEnum):
    """Who decides a Gate."""

    USER = "user"
    SESSION_AUTHORITY = "session-authority"
