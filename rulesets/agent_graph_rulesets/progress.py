"""What counts as work, and as done, for the conditions `done` and `doneSince`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from agent_graph_rulesets.language import Rule, Term

stepped = Term("stepped")
completed = Term("completed")  # it is stepped as completed
proved = Term("proved")  # the change makes its satisfiedBy hold
first_value = Term("first-value")  # its digest gets a value, and the Run remembers none
had_value = Term("had-value")  # the Run remembers a value of its digest
redone = Term("redone")  # its step, or another value of its digest, starts a lap


@dataclass(frozen=True)
class DoneTable:
    family: ClassVar[str] = "done"
    terms: ClassVar[tuple[Term, ...]] = (completed, proved)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("reported", [completed.is_(True)], True, because="its step says so")
        yield Rule("proved", [proved.is_(True)], True, because="the facts now show it")
        yield Rule("not-done", [], False, because="nothing shows it")


@dataclass(frozen=True)
class WorkTable:
    """Whether a node works in a change, so that what was done before is about older work."""

    family: ClassVar[str] = "work"
    terms: ClassVar[tuple[Term, ...]] = (redone, first_value, had_value, stepped, proved)

    def rules(self) -> Iterator[Rule[bool]]:
        yield Rule("redone", [redone.is_(True)], True, because="a lap begins")
        yield Rule("first-value", [first_value.is_(True)], True, because="its digest has come")
        yield Rule("same-digest", [had_value.is_(True)], False, because="the work is the same")
        yield Rule("stepped", [stepped.is_(True)], True, because="it was tried")
        yield Rule("proved", [proved.is_(True)], True, because="its evidence has come")
        yield Rule("idle", [], False, because="the change is not about it")
