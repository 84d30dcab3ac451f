"""A module for each command or group of commands. Each has `declare`."""

from importlib import import_module
from types import ModuleType

_MODULES = (
    *("evaluate", "route", "batch", "explain", "draw", "rules"),
    *("inspect", "test", "verify", "check", "diff", "build"),
    *("resource", "code", "schema", "run", "mcp", "authoring"),
)
_DECLARED_BY = {"validate": "inspect", "init": "authoring", "import": "authoring"}
"""The commands that are declared by a module of another name."""


def modules_for(command: str | None) -> list[ModuleType]:
    """The module that declares a command. With no such command, all are needed, to list them."""
    name = _DECLARED_BY.get(command or "", command)
    names = [name] if name in _MODULES and command != "authoring" else _MODULES
    return [import_module(f"{__name__}.{each}") for each in names]
