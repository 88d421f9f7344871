"""Makes a node, and asks the reader for its types."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._declarations import declare
from ._dtypes import dtype_name
from ._errors import error_here
from ._reading import outline
from ._sizes import Size, dims_document, joined, ranges_in
from ._sources import Function, Node
from ._tensor import Operand, Tensor
from ._tracing import trace_functions
from ._writing import Names, as_json, node_json, type_from, with_functions

# A larger array becomes a frozen parameter, which keeps it out of the graph's text.
_MOST_CONSTANT_ELEMENTS = 64


def unless(value: Any, default: Any) -> Any:
    """None for an attribute that need not be written."""
    return None if type(value) is type(default) and value == default else value


def tensor_of(array: Any) -> Tensor:
    array = np.asarray(array)
    if array.size > _MOST_CONSTANT_ELEMENTS or array.size == 0 or array.dtype.kind == "c":
        return declare("params", None, None, array, {"dtype": None, "grad": False})
    return apply("constant", [], {"value": array, "dtype": unless(dtype_name(array.dtype), "f32")}, None)


def _argument(x: Any, dtype: str, takes_numbers: bool) -> Tensor | float:
    """Whatever has no dtype of its own takes `dtype`."""
    if isinstance(x, Tensor):
        return x
    x = x.item() if isinstance(x, np.generic) else x
    if isinstance(x, int | float) and not isinstance(x, bool) and takes_numbers and math.isfinite(x):
        return x
    if isinstance(x, Size):
        return apply("full", [], {"shape": [], "value": x, "dtype": dtype}, None)
    array = np.asarray(x)
    if array.dtype.kind not in "biufc":
        raise error_here(f"an argument must be a tensor, a number or an array, not {x!r}")
    if isinstance(x, int | float) and not isinstance(x, bool) or not hasattr(x, "dtype") and array.dtype.kind == "f":
        return apply("constant", [], {"value": array, "dtype": dtype}, None)
    return tensor_of(array)


def _read_types(node: Node) -> tuple[str, dict[str, Any]]:
    """Has the reader build the node alone, with inputs for arguments. Gives its name there, and all types."""
    name = node.stem if node.name is None else node.name
    free = Names([name])
    tensors = dict.fromkeys(x for x in node.arguments if isinstance(x, Tensor))
    labels = {x: free.new((x._source.name or x._source.stem) + x._member.replace(".", "_")) for x in tensors}
    document = {
        **dims_document(node.ranges),
        "includes": node.includes,
        "inputs": {label: {"shape": as_json(x.shape), "dtype": x.dtype} for x, label in labels.items()},
        "nodes": {name: node_json(node, [labels[x] if isinstance(x, Tensor) else x for x in node.arguments])},
    }
    types = outline(with_functions(document))["types"]
    return name, {key: type for key, type in types.items() if key not in labels.values()}


def apply(
    op: str,
    operands: Sequence[Operand | None],
    attributes: dict[str, Any],
    name: str | None,
    *,
    declares: bool = False,
    results: Sequence[str] = (),
    include: str | os.PathLike[str] | None = None,
) -> Any:
    """Gives a Tensor, or a tuple of them where the op has several results."""
    given = list(operands)
    while given and given[-1] is None:
        given.pop()
    attributes = {key: value for key, value in attributes.items() if value is not None}
    expands = any(map(callable, attributes.values()))
    dtype = next((x.dtype for x in given if isinstance(x, Tensor) and x.dtype != "bool"), "f32")
    arguments = [_argument(x, dtype, takes_numbers=not expands) for x in given]
    tensors = [x for x in arguments if isinstance(x, Tensor)]
    if expands:
        captures = trace_functions(op, tensors, attributes)
        arguments, tensors = [*arguments, *captures], tensors + captures
    functions = [value for value in attributes.values() if isinstance(value, Function)]
    ranges = joined(
        [*(x._source.ranges for x in tensors), *map(ranges_in, attributes.values()), *(f.ranges for f in functions)]
    )
    includes = [os.path.abspath(include)] if include else [header for f in functions for header in f.includes]
    if functions and isinstance(functions[0].body["result"], list):
        results = functions[0].body["result"]
    node = Node(name, op, ranges, op, arguments, as_json(attributes), includes, declares or bool(results))

    label, types = _read_types(node)
    members = ["." + result for result in results] or [""]
    values = tuple(Tensor(node, type_from(types.pop(label + member), ranges), member) for member in members)
    prefix = attributes.get("share", label) + "."
    node.declared = {key.removeprefix(prefix): type_from(type, ranges) for key, type in types.items()}
    return values if results else values[0]
