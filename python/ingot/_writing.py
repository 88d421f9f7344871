"""From tensors to the sections of a graph file."""

import collections
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._dtypes import Array
from ._errors import Error
from ._sizes import Ranges, Size, joined, size_from
from ._sources import Declaration, Function, Node, Source, Type
from ._tensor import Tensor

# These ops take derivatives by one particular value, and not by any equal one, so their arguments must be names.
_OPS_ON_NAMES = {"grad", "jvp", "vjp", "jacobian", "hessian"}
_MOST_INLINE_DEPTH = 2


def as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        # The shortest digits that tell an f32 are fewer than those of the same number as an f64.
        return as_json((value.astype(str).astype(float) if value.dtype == np.float32 else value).tolist())
    if isinstance(value, list | tuple | range):
        return [as_json(item) for item in value]
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    is_spelled = isinstance(value, Size) or (isinstance(value, float) and not math.isfinite(value))
    return str(value) if is_spelled else value


def type_from(written: Sequence[Any], ranges: Ranges) -> Type:
    return written[0], tuple(size_from(size, ranges) for size in written[1])


class Names:
    """Hands out names that are not yet in use."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts: collections.Counter[str] = collections.Counter()

    def __contains__(self, name: str) -> bool:
        return name in self._taken

    def new(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem] + 1}"
        self._taken.add(name)
        return name


def reached(roots: Iterable[Tensor], is_inside: Callable[[Source], bool]) -> tuple[list[Source], list[Tensor]]:
    """The sources behind the roots in the order of their making, and the tensors that those read from outside."""
    inside: set[Source] = set()
    outside: dict[Tensor, None] = {}
    pending = list(roots)
    while pending:
        tensor = pending.pop()
        source = tensor._source
        if not is_inside(source):
            outside[tensor] = None
        elif source not in inside:
            inside.add(source)
            pending += [x for x in source.arguments if isinstance(x, Tensor)] if isinstance(source, Node) else []
    return sorted(inside, key=lambda x: x.serial), sorted(outside, key=lambda x: x._source.serial)


class Scope:
    """The top level of a graph, or the body of a function. A node that is read once and has no name goes inline."""

    def __init__(self, sources: list[Source], arguments: Sequence[Tensor] = ()) -> None:
        self._sources = sources
        self._nodes = [source for source in sources if isinstance(source, Node)]
        self.ranges = joined(source.ranges for source in sources)
        self.includes = list(dict.fromkeys(header for node in self._nodes for header in node.includes))
        self._names = {source: source.name for source in sources if source.name is not None}
        self._refuse_repeated_names()
        self._free = Names(self._names.values())
        self._arguments = {x: self._free.new((x._source.name or x._source.stem) + x._member) for x in arguments}
        self._aliases: dict[str, Tensor] = {}
        self.places: dict[str, str] = {}

    def _refuse_repeated_names(self) -> None:
        owners: dict[str, Source] = {}
        for source, name in self._names.items():
            if owners.setdefault(name, source) is not source:
                raise Error(f"{source.place}: the name {name!r} is in use since {owners[name].place}; rename one")

    def arguments(self) -> list[str]:
        return list(self._arguments.values())

    def own_name(self, tensor: Tensor) -> str | None:
        if tensor in self._arguments:
            return self._arguments[tensor]
        return self._names[tensor._source] + tensor._member if tensor._source in self._names else None

    def export(self, tensor: Tensor, stem: str) -> str:
        """The name by which a result is listed: its own, or else a new one."""
        return self.own_name(tensor) or self.export_apart(tensor, stem)

    def export_as(self, tensor: Tensor, name: str) -> str:
        if self.own_name(tensor) == name or self._aliases.get(name) is tensor:
            return name
        if name in self._free:
            raise Error(f"{tensor._source.place}: the result's name {name!r} is in use for something else")
        return self._give_name(tensor, self._free.new(name))

    def export_apart(self, tensor: Tensor, stem: str) -> str:
        """A new name, even for a tensor that has one."""
        return self._give_name(tensor, self._free.new(stem))

    def _give_name(self, tensor: Tensor, name: str) -> str:
        source = tensor._source
        # Parameters are named after their node, and must not depend on what is done with its value.
        if self.own_name(tensor) is None and isinstance(source, Node) and not source.needs_name:
            self._names[source] = name
        else:
            self._aliases[name] = tensor
        return name

    def _name_the_rest(self) -> None:
        # Only a node with one reader goes inline, so a reader that needs a name counts as two.
        readers = collections.Counter(x._source for x in self._aliases.values() for _ in range(2))
        for node in self._nodes:
            for x in node.arguments:
                if isinstance(x, Tensor):
                    readers[x._source] += 2 if node.op in _OPS_ON_NAMES else 1
        depths: dict[Source, int] = {}
        for source in self._sources:
            if source in self._names:
                continue
            if isinstance(source, Node) and not source.needs_name and readers[source] == 1:
                below = [depths.get(x._source, 0) for x in source.arguments if isinstance(x, Tensor)]
                if max(below, default=0) < _MOST_INLINE_DEPTH:
                    depths[source] = max(below, default=0) + 1
                    continue
            self._names[source] = self._free.new(source.stem)

    def _expression(self, x: Tensor | float) -> Any:
        if not isinstance(x, Tensor):
            return x
        return self.own_name(x) or (self._node(x._source) if isinstance(x._source, Node) else None)

    def _node(self, node: Node) -> dict[str, Any]:
        return node_json(node, [self._expression(x) for x in node.arguments])

    def sections(self) -> dict[str, dict[str, Any]]:
        """The declarations and nodes as JSON. All results must have been exported first."""
        self._name_the_rest()
        sections: dict[str, dict[str, Any]] = {"inputs": {}, "params": {}, "state": {}, "nodes": {}}
        for source in self._sources:
            if source not in self._names:
                continue
            self.places[self._names[source]] = source.place
            if isinstance(source, Declaration):
                sections[source.section][self._names[source]] = source.keys
            elif isinstance(source, Node):
                sections["nodes"][self._names[source]] = self._node(source)
        for name, tensor in self._aliases.items():
            sections["nodes"][name] = {"op": "identity", "args": [self._expression(tensor)]}
        return {key: section for key, section in sections.items() if section}

    def weights(self) -> dict[str, Array]:
        found = {self._names[x]: x.value for x in self._sources if isinstance(x, Declaration) and x.value is not None}
        for node in self._nodes:
            for key, function in node.functions().items():
                branch = f".{key}" if len(node.functions()) > 1 else ""
                prefix = node.attributes.get("share", self._names[node]) + branch
                found |= {f"{prefix}.{name}": value for name, value in function.weights.items()}
        return found


def node_json(node: Node, arguments: list[Any]) -> dict[str, Any]:
    return {"op": node.op} | ({"args": arguments} if arguments else {}) | node.attributes


def with_functions(document: dict[str, Any]) -> dict[str, Any]:
    """Puts a name in the place of each Function, and its body under "functions". Equal ones are there once."""
    bodies: dict[str, Any] = {}
    stems: dict[str, str] = {}
    names = Names()

    def resolved(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: resolved(item) for key, item in value.items()}
        if isinstance(value, list):
            return [resolved(item) for item in value]
        if not isinstance(value, Function):
            return value
        body = resolved(value.body)
        name = next((x for x in bodies if stems[x] == value.name and bodies[x] == body), None) or names.new(value.name)
        bodies[name], stems[name] = body, value.name
        return name

    result = dict(resolved(document))
    nodes = result.pop("nodes", {})
    return result | ({"functions": bodies} if bodies else {}) | ({"nodes": nodes} if nodes else {})
