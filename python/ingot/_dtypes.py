"""Ingot's dtypes, and NumPy's for them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import Error, error_here

Array = NDArray[Any]

# In the order of their numbers in ingot/model.h. NumPy has no bf16, so an array of those holds their bits.
NUMPY_DTYPES = {
    name: np.dtype(numpy_name)
    for name, numpy_name in [
        ("f32", "float32"), ("f64", "float64"), ("i8", "int8"), ("u8", "uint8"), ("i16", "int16"), ("i32", "int32"),
        ("i64", "int64"), ("bool", "bool"), ("c64", "complex64"), ("c128", "complex128"), ("f16", "float16"),
        ("bf16", "uint16"),
    ]
}  # fmt: skip
_NAMES = {dtype.name: name for name, dtype in NUMPY_DTYPES.items() if name != "bf16"} | {"bfloat16": "bf16"}


def dtype_name(dtype: DTypeLike | None) -> str | None:
    """A string is left to the reader, since "i8" and "f16" mean other types to NumPy."""
    if dtype is None or isinstance(dtype, str):
        return dtype
    if np.dtype(dtype).name not in _NAMES:
        raise error_here(f"Ingot has no dtype for {np.dtype(dtype)}; use one of {', '.join(NUMPY_DTYPES)}")
    return _NAMES[np.dtype(dtype).name]


def _has_kind_for(array: Array, dtype: np.dtype[Any]) -> bool:
    if dtype.kind in "iu" and array.dtype.kind in "iu":
        return bool(np.array_equal(array.astype(dtype), array))
    return array.size == 0 or np.can_cast(array.dtype, dtype, "same_kind")


def converted(name: str, value: ArrayLike, dtype: np.dtype[Any]) -> Array:
    """The value as a dense array. Floats may be rounded, but no integer may change."""
    array = np.asarray(value)
    if not _has_kind_for(array, dtype):
        raise Error(f"{name!r} must hold {dtype}, which these values of {array.dtype} do not fit")
    return np.require(array, dtype, ["C", "A"])


def as_input(name: str, value: ArrayLike, dtype: np.dtype[Any]) -> Array:
    """As `converted`, but an array must have the dtype already: converting it in each call would cost time unseen."""
    given = np.asarray(value).dtype.newbyteorder("=") if hasattr(value, "dtype") else dtype
    if given != dtype:
        raise Error(f"{name!r} must hold {dtype}, but it holds {given}; convert it with astype")
    return converted(name, value, dtype)
