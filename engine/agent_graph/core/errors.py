"""Every failure that a user can cause is an `AgentGraphError`."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from agent_graph.core.serialisation import Json, Record

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Diagnostic(Record):
    """One fault. In a file, `detail` has its `line`, `column`, `excerpt` and `underline`."""

    code: str
    severity: Severity
    message: str
    path: str | None = None
    detail: Mapping[str, Json] | None = None

    @property
    def place(self) -> str | None:
        """`file:line:column`, or as much of it as is known."""
        if self.path and self.detail and "line" in self.detail:
            return f"{self.path}:{self.detail['line']}:{self.detail['column']}"
        return self.path

    @property
    def suggestion(self) -> str | None:
        """The name that was probably meant."""
        return (self.detail or {}).get("suggestion")

    def __str__(self) -> str:
        text = f"{self.place}: {self.message}" if self.place else self.message
        return text + did_you_mean(self.suggestion)


class AgentGraphError(Exception):
    """A failure that a user can cause. `code` is stable, for programs; `message` is for people."""

    def __init__(self, code: str, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.diagnostics = tuple(diagnostics)

    @classmethod
    def of(cls, *faults: Diagnostic, code: str | None = None) -> "AgentGraphError":
        """The error for these faults, named after the first unless a code is given."""
        more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
        return cls(code or faults[0].code, f"{faults[0]}{more}", faults)

    def at(self, place: str) -> "AgentGraphError":
        """The same error, with a place before its message."""
        return AgentGraphError(self.code, f"{place}: {self.message}")

    def to_dict(self) -> dict[str, Json]:
        """The `agent-graph.error.v1` envelope."""
        diagnostics = [diagnostic.to_dict() for diagnostic in self.diagnostics]
        error = {"code": self.code, "message": self.message, "diagnostics": diagnostics}
        return {"schema": "agent-graph.error.v1", "state": "error", "error": error}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.message, self.diagnostics)


def faults_of(error: AgentGraphError) -> tuple[Diagnostic, ...]:
    return error.diagnostics or (Diagnostic(error.code, "error", error.message),)


class Faults:
    """Gathers the faults of one stage, so that they are reported together."""

    _MOST_SUGGESTIONS = 25  # a suggestion reads every name, so many would be quadratic

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], Diagnostic] = {}

    def add(self, fault: Diagnostic) -> None:
        self._found.setdefault((fault.code, str(fault)), fault)

    def nearest(self, name: str, names: Iterable[str]) -> str | None:
        return nearest(name, names) if len(self._found) < self._MOST_SUGGESTIONS else None

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """Catch an error of the block, add its faults, and carry on."""
        try:
            yield
        except AgentGraphError as error:
            for fault in faults_of(error):
                self.add(fault)

    def raise_any(self, code: str | None = None) -> None:
        if self._found:
            raise AgentGraphError.of(*self._found.values(), code=code)


@contextmanager
def os_errors(code: str, attempt: str) -> Iterator[None]:
    """Turn the system's refusal of `attempt`, such as "read x.yaml", into our error."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AgentGraphError(code, f"cannot {attempt}: {error.strerror or error}") from error
    except ValueError as error:  # a path with a NUL, or one that the locale cannot encode
        raise AgentGraphError(code, f"cannot {attempt}: {error}") from error


def nearest(name: str, names: Iterable[str]) -> str | None:
    """The name that was most likely meant, if any is close."""
    from difflib import get_close_matches

    matches = get_close_matches(name[:400], list(islice(names, 10_000)), n=1)
    return matches[0] if matches else None


def did_you_mean(suggestion: str | None) -> str:
    return f'; did you mean "{suggestion}"?' if suggestion else ""


def unknown_name(code: str, message: str, name: str, names: Iterable[str]) -> AgentGraphError:
    return AgentGraphError(code, message + did_you_mean(nearest(name, names)))


def texts_in(noun: str, **argument: Iterable[str]) -> list[str]:
    """A caller's list of text. A single text stands for a list of one."""
    require_type(Iterable, noun, **argument)
    ((name, given),) = argument.items()
    for text in (texts := [given] if isinstance(given, str) else list(given)):
        require_type(str, noun, **{name: text})
    return texts


def require_type(wanted: Any, noun: str, **arguments: object) -> None:
    """Refuse a caller's argument of the wrong type, before it fails obscurely further down."""
    for name, value in arguments.items():
        if not isinstance(value, wanted):
            message = f"{name} must be {noun}, not {type(value).__name__}"
            raise AgentGraphError("argument-invalid", message)
