"""What a tensor can be the value of."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ._dtypes import Array
from ._errors import users_line
from ._sizes import Ranges

if TYPE_CHECKING:
    from ._tensor import Tensor

Type = tuple[str, tuple[Any, ...]]  # a dtype, and a shape of ints and Sizes

next_serial = itertools.count().__next__


@dataclass(eq=False)
class Source:
    name: str | None
    stem: str  # where a name is needed and it has none, one is made from this
    ranges: Ranges
    serial: int = field(default_factory=next_serial, init=False)  # rises in the order of making
    place: str = field(default_factory=users_line, init=False)


@dataclass(eq=False)
class Declaration(Source):
    section: str  # "inputs", "params" or "state"
    keys: dict[str, Any]
    value: Array | None = None


@dataclass(eq=False)
class Function:
    name: str
    body: dict[str, Any]  # as in a graph file, but with a Function wherever one is named
    weights: dict[str, Array]
    includes: list[str]
    ranges: Ranges


@dataclass(eq=False)
class Node(Source):
    op: str
    arguments: list[Tensor | float]
    attributes: dict[str, Any]
    includes: list[str]
    needs_name: bool  # it declares parameters, or has several results
    declared: dict[str, Type] = field(default_factory=dict)

    def functions(self) -> dict[str, Function]:
        return {key: value for key, value in self.attributes.items() if isinstance(value, Function)}
