"""Attributes that are computed on first use."""

import functools
from contextlib import nullcontext
from typing import Any, TypeVar

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):
    """The standard one, without Python 3.11's lock, which a forked child could wait on for ever."""

    def __set_name__(self, owner: type[Any], name: str) -> None:
        super().__set_name__(owner, name)
        self.lock = nullcontext()
