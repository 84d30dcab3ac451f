"""The base of every result: a frozen dataclass that has a JSON form."""

from collections.abc import Mapping
from dataclasses import fields
from enum import Enum
from functools import cache
from pathlib import PurePath
from typing import Any, ClassVar

Json = Any

INTERNAL = {"json": False}
"""Field metadata: the field is left out of the JSON form."""
NULLABLE = {"nullable": True}
"""Field metadata: None is written as null, where otherwise it is left out."""


class Record:
    """The base of every result: it is frozen, and has a JSON form."""

    __slots__ = ()
    SCHEMA: ClassVar[str | None] = None

    def to_dict(self) -> dict[str, Json]:
        """The JSON form, as the command line prints it."""
        result: dict[str, Json] = {"schema": self.SCHEMA} if self.SCHEMA else {}
        for attribute, key, nullable in json_fields(type(self)):  # type: ignore[arg-type]
            value = getattr(self, attribute)
            if value is not None or nullable:
                result[key] = _to_json(value)
        return result


@cache
def json_fields(record_type: Any) -> list[tuple[str, str, bool]]:
    """For each field that is written: its attribute, its key, and whether None is written."""
    return [
        (field.name, camel_case(field.name), field.metadata.get("nullable", False))
        for field in fields(record_type)
        if field.metadata.get("json", True)
    ]


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def _to_json(value: object) -> Json:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str | int):
        return value
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, tuple | list):
        return [_to_json(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _to_json(item) for key, item in value.items()}
    return str(value) if isinstance(value, PurePath) else value


def without_empty(members: Mapping[str, Json]) -> dict[str, Json]:
    """The members that hold something: neither None nor an empty text, list or map."""
    return {name: value for name, value in members.items() if value}


def without_none(members: Mapping[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in members.items() if value is not None}


def fields_in(record_type: Any, written: Mapping[str, Json]) -> dict[str, Json]:
    """The arguments for a record's constructor, taken from its JSON form."""
    return {attribute: written.get(key) for attribute, key, _ in json_fields(record_type)}
