"""Inputs, parameters and state."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._dtypes import NUMPY_DTYPES, converted, dtype_name
from ._errors import error_here
from ._reading import outline
from ._sizes import SizeLike, dims_document, ranges_in
from ._sources import Declaration
from ._tensor import Tensor
from ._writing import as_json, type_from


def declare(
    section: str, name: str | None, shape: Sequence[SizeLike] | None, value: ArrayLike | None, keys: dict[str, Any]
) -> Tensor:
    """What `keys` leave at None has its default, or follows from the value."""
    if shape is None and value is None:
        raise error_here(f"{name!r} needs a shape or a value")
    dtype = dtype_name(keys["dtype"] if keys["dtype"] is not None else getattr(value, "dtype", None))
    keys = {"shape": np.shape(np.asarray(value)) if shape is None else shape, **keys, "dtype": dtype}
    ranges = ranges_in(keys["shape"])
    written = {key: as_json(item) for key, item in keys.items() if item is not None}
    if dtype == "f32":
        del written["dtype"]
    source = Declaration(name, "array", ranges, section, written)
    label = source.stem if name is None else name
    type = type_from(outline({**dims_document(ranges), section: {label: written}})["types"][label], ranges)
    if value is not None:
        source.value = converted(label, value, NUMPY_DTYPES[type[0]]).copy()
        if source.value.shape != type[1]:
            raise error_here(f"{label!r} has the shape {list(type[1])}, but its value has {list(source.value.shape)}")
    return Tensor(source, type)


def input(name: str, shape: Sequence[SizeLike], dtype: DTypeLike = "f32", *, grad: bool = False) -> Tensor:
    """A tensor that each call is given. With `grad`, training gives its gradient."""
    return declare("inputs", name, shape, None, {"dtype": dtype, "grad": grad or None})


def param(
    name: str,
    shape: Sequence[SizeLike] | None = None,
    dtype: DTypeLike | None = None,
    *,
    value: ArrayLike | None = None,
    init: float | Mapping[str, Any] | None = None,
    grad: bool | None = None,
) -> Tensor:
    """A weight, which starts from `value` or else from `init`, as in a graph file. `grad=False` freezes it."""
    return declare("params", name, shape, value, {"dtype": dtype, "init": init, "grad": grad})


def state(
    name: str,
    shape: Sequence[SizeLike] | None = None,
    dtype: DTypeLike | None = None,
    *,
    value: ArrayLike | None = None,
    init: float | None = None,
) -> Tensor:
    """A tensor that lasts from call to call, and that an entry's `updates` replace."""
    return declare("state", name, shape, value, {"dtype": dtype, "init": init})
