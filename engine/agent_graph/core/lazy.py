"""Attributes that are computed on first use."""

import functools
from typing import TYPE_CHECKING, TypeVar

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):
    """The standard one, without Python 3.11's lock, which a forked child could wait on for ever."""

    if not TYPE_CHECKING:  # a type checker goes by the standard one's overloads

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value
