"""The reference page, from the public docstrings: python -m tests.support.reference"""

import ast
import inspect
import textwrap
import typing
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path

import agent_graph
from agent_graph.api.changes import Changes

PAGE = Path(__file__).parents[2] / "docs/reference.md"
_INTRODUCTION = """# Reference

Every name in `agent_graph.__all__`. [Library](library.md) shows how they go together.
This page is written from the docstrings, by `python -m tests.support.reference`."""


def page():
    public = {name: getattr(agent_graph, name) for name in sorted(agent_graph.__all__)}
    functions = {name: each for name, each in public.items() if inspect.isfunction(each)}
    words = {name: found for name, each in public.items() if (found := _words(each))}
    classes = [name for name in public if name not in {*functions, *words, "Json"}]
    rows = (f"| `{name}` | {', '.join(f'`{w}`' for w in each)} |" for name, each in words.items())
    parts = [
        _INTRODUCTION,
        "## Functions",
        "\n".join(_member(name, each) for name, each in functions.items()),
        "## Classes",
        *(part for name in classes for part in _class(name, public[name])),
        "## Words",
        "Each is an enumeration of text, or a `Literal`. `Json` is any JSON value.",
        "\n".join(["| type | values |", "|---|---|", *rows]),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _words(value):
    if inspect.isclass(value) and issubclass(value, Enum):
        return [each.value for each in value]
    return typing.get_args(value) if typing.get_origin(value) is typing.Literal else None


def _class(name, kind):
    yield from (f"### {name}", _docstring(kind))
    shown = (
        [each.name for each in fields(kind) if each.name[0] != "_"] if is_dataclass(kind) else []
    )
    yield shown and f"Fields: {', '.join(f'`{each}`' for each in shown)}."
    members = {
        member: getattr(value, "fget", None) or getattr(value, "__func__", value)
        for owner in (kind, *(each for each in kind.__bases__ if each is Changes))
        for member, value in vars(owner).items()
        if member[0] != "_" and (member != "to_dict" or name in ("Record", "AgentGraphError"))
    }
    result = "RunSnapshot" if name == "StoredRun" else "Run"
    yield "\n".join(
        _member(*each, result) for each in members.items() if inspect.isfunction(each[1])
    )


def _member(name, function, result=None):
    """From the source, since a signature's text differs between versions of Python."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    given = definition.args
    given.args = [each for each in given.args if each.arg not in ("self", "cls")]
    for each in filter(None, [*given.args, *given.kwonlyargs, given.vararg, given.kwarg]):
        each.annotation = None
    is_property = any(ast.unparse(each) == "property" for each in definition.decorator_list)
    call = name if is_property else f"{name}({ast.unparse(given)})"
    returned = ast.unparse(definition.returns).strip("'").replace("agent_graph.", "")
    returned = result if returned == "Result" else returned
    return f"- `{call} -> {returned}`: {' '.join(_docstring(function).split())}"


def _docstring(value):
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(value))).body
    text = ast.get_docstring(definition)
    assert text, f"{value.__qualname__} has no docstring"
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
