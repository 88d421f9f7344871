"""Turns Python functions into those of a graph, by calling them once on stand-ins for their arguments."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._errors import error_here
from ._sizes import joined
from ._sources import Declaration, Function, Source, Type, next_serial
from ._tensor import Tensor
from ._writing import Scope, reached


def _types_inside(op: str, arguments: Sequence[Tensor], attributes: Mapping[str, Any]) -> list[Type]:
    types = [(x.dtype, x.shape) for x in arguments]
    if op == "if":
        return types[1:]
    if op == "scan":
        first, axis = attributes.get("carries", 1), attributes.get("axis", 1)
        for i in range(first, min(first + attributes.get("sequences", 0 if "steps" in attributes else 1), len(types))):
            dtype, shape = types[i]
            if not -len(shape) <= axis < len(shape):
                raise error_here(f"scan steps along axis {axis}, which {arguments[i]!r} lacks")
            types[i] = dtype, tuple(size for k, size in enumerate(shape) if k != axis % len(shape))
    return types


class _Trace:
    def __init__(self, function: Callable[..., Any], types: list[Type], arguments: Sequence[Tensor]) -> None:
        self._name = getattr(function, "__name__", type(function).__name__).strip("<>")
        names = [*inspect.signature(function).parameters, *["x"] * len(types)]
        ranges = joined(x._source.ranges for x in arguments)
        self._stand_ins = [Tensor(Source(None, name, ranges), type) for name, type in zip(names, types)]
        first = next_serial()
        returned = function(*self._stand_ins)
        self._returns_list = isinstance(returned, tuple | list)
        self._results = list(returned) if self._returns_list else [returned]
        if not self._results or not all(isinstance(x, Tensor) for x in self._results):
            raise error_here(f"{self._name} must return a tensor or a tuple of them, but it gave {returned!r}")

        def is_inside(source: Source) -> bool:
            return source.serial > first and not (isinstance(source, Declaration) and source.section != "params")

        self._sources, outside = reached(self._results, is_inside)
        self.captures = [x for x in outside if x not in set(self._stand_ins)]

    def function(self, captures: list[Tensor]) -> Function:
        scope = Scope(self._sources, self._stand_ins + captures)
        results: list[str] = []
        for x in self._results:
            # The caller reads each result as NAME.result, which must be no parameter's name and no other result's.
            is_apart = scope.own_name(x) in results or x._member or isinstance(x._source, Declaration)
            results.append((scope.export_apart if is_apart else scope.export)(x, "result"))
        body = {"args": scope.arguments(), **scope.sections(), "result": results if self._returns_list else results[0]}
        return Function(self._name, body, scope.weights(), scope.includes, scope.ranges)


def trace_functions(op: str, arguments: list[Tensor], attributes: dict[str, Any]) -> list[Tensor]:
    """Replaces the callables among the attributes. Gives what they read from around them, as further arguments."""
    types = _types_inside(op, arguments, attributes)
    traces = {key: _Trace(value, types, arguments) for key, value in attributes.items() if callable(value)}
    captures = list(dict.fromkeys(x for trace in traces.values() for x in trace.captures))
    attributes.update({key: trace.function(captures) for key, trace in traces.items()})
    return captures
