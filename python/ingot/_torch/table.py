"""The table of translations, and what they share. Each takes its result's type and then its ATen op's arguments."""

import contextvars
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .. import ops
from .._errors import Error
from .._tensor import Tensor

TRANSLATIONS: dict[str, Callable[..., Any]] = {}

# While a graph is checked, each random value is replaced by its mean, here and in PyTorch.
without_randomness = contextvars.ContextVar("without_randomness", default=False)

_Translation = TypeVar("_Translation", bound=Callable[..., Any])


@dataclass
class Out:
    """The type of a result, or of the first of several."""

    dtype: str
    shape: list[Any]
    shared_dtype: str  # to which PyTorch promotes the op's first two arguments


def translates(names: str) -> Callable[[_Translation], _Translation]:
    def register(translation: _Translation) -> _Translation:
        TRANSLATIONS.update(dict.fromkeys(names.split(), translation))
        return translation

    return register


def require(condition: object, what: str) -> None:
    if not condition:
        raise Error(f"Ingot lacks {what}")


def typed(x: Any, dtype: str) -> Any:
    """A tensor or a number, as an operand of that dtype."""
    if isinstance(x, Tensor):
        return x if x.dtype == dtype else x.astype(dtype)
    return bool(x) if dtype == "bool" else int(x) if isinstance(x, bool) else x


def as_tensor(x: Any, dtype: str) -> Tensor:
    return typed(x, dtype) if isinstance(x, Tensor) else ops.full([], int(x) if isinstance(x, bool) else x, dtype=dtype)


def from_the_start(indices: Tensor) -> Tensor:
    """Ingot counts a negative index from the end. Where PyTorch refuses one, it is put beyond every axis instead."""
    return ops.where(indices < 0, as_tensor(2**31 - 1, indices.dtype), indices)


def shaped(x: Tensor, shape: Sequence[Any]) -> Tensor:
    return x if x.shape == tuple(shape) else x.reshape(list(shape))


def spread(x: Tensor, shape: Sequence[Any]) -> Tensor:
    return x if x.shape == tuple(shape) else ops.broadcast(x, shape)


def moved(x: Tensor, axis: int, to: int) -> Tensor:
    order = [k for k in range(x.ndim) if k != axis % x.ndim]
    order.insert(to % x.ndim, axis % x.ndim)
    return x if order == sorted(order) else ops.transpose(x, perm=order)


def dropped(x: Tensor, rate: float) -> Tensor:
    return x if rate == 0 or without_randomness.get() else ops.dropout(x, rate)
