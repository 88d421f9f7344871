"""A value in a graph that is being built, with NumPy's operators and slicing."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

from ._errors import error_here
from ._sizes import Size, SizeLike
from ._sources import Node, Source, Type


def _op(name: str) -> Callable[..., Tensor]:
    from . import ops  # whose functions take and give tensors

    return getattr(ops, name)


def _binary(name: str) -> Callable[[Tensor, Operand], Tensor]:
    return lambda self, other: _op(name)(self, other)


def _reflected(name: str) -> Callable[[Tensor, Operand], Tensor]:
    return lambda self, other: _op(name)(other, self)


class Tensor:
    """It has a `dtype`, such as "f32", and a `shape` of ints and Sizes. It holds no numbers."""

    __array_ufunc__ = None  # so that `array + tensor` is left to the tensor

    def __init__(self, source: Source, type: Type, member: str = "") -> None:
        self.dtype, self.shape = type
        self._source = source
        self._member = member  # this tensor's name is the source's plus this, such as ".values"

    def __repr__(self) -> str:
        name = f"{self._source.name or self._source.stem}{self._member}"
        return f"<{name}: {self.dtype}[{', '.join(map(str, self.shape))}]>"

    def __bool__(self) -> bool:
        raise error_here("a tensor has no value while its graph is built; choose with ops.where")

    def __hash__(self) -> int:
        return id(self)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> Tensor:
        """The tensor with its axes reversed."""
        return _op("transpose")(self, perm=list(reversed(range(self.ndim))))

    def reshape(self, *shape: SizeLike | Sequence[SizeLike]) -> Tensor:
        is_listed = len(shape) == 1 and isinstance(shape[0], list | tuple)
        return _op("reshape")(self, shape[0] if is_listed else shape)

    def astype(self, dtype: DTypeLike) -> Tensor:
        return _op("cast")(self, dtype)

    def declared(self, name: str) -> Tensor:
        """A parameter or state of the node that gave this tensor, such as the "weight" of a `dense`."""
        types = self._source.declared if isinstance(self._source, Node) else {}
        if name not in types:
            raise error_here(f"{self!r} declares no {name!r}; it has {list(types)}")
        return Tensor(self._source, types[name], "." + name)

    def __iter__(self) -> Iterator[Tensor]:
        if not self.shape or not isinstance(self.shape[0], int):
            raise error_here(f"{self!r} has no fixed first axis to iterate over; step along it with ops.scan")
        return (self[i] for i in range(self.shape[0]))

    def __getitem__(self, key: Any) -> Tensor:
        items = list(key) if isinstance(key, tuple) else [key]
        basic = [item is None or item is ... or isinstance(item, slice) for item in items]
        picks = [item for item, is_basic in zip(items, basic) if not is_basic]
        if len(picks) > 1 and not all(isinstance(pick, numbers.Integral | Size) for pick in picks):
            raise error_here("a tensor of indices can stand only beside slices; index in two steps")
        spare = self.ndim - sum(item is not None and item is not ... for item in items)
        if spare < 0 or sum(item is ... for item in items) > 1:
            raise error_here(f"too many indices for {self!r}")
        result, axis = self, 0
        for item in items:
            rank = result.ndim
            result = result if item is ... else result._indexed(axis, item)
            axis += spare if item is ... else result.ndim - rank + (item is not None)
        return result

    def _indexed(self, axis: int, item: Any) -> Tensor:
        before, after = self.shape[:axis], self.shape[axis + 1 :]
        if item is None:
            return self.reshape(*before, 1, *self.shape[axis:])
        if isinstance(item, slice):
            if all(bound is None for bound in (item.start, item.stop, item.step)):
                return self
            step = 1 if item.step is None else item.step
            return _op("slice")(self, axis=axis, start=item.start, stop=item.stop, step=step)
        if isinstance(item, bool) or not isinstance(item, numbers.Integral | Size):
            return _op("gather")(self, item, axis=axis)
        line = _op("slice")(self, axis=axis, start=item, stop=None if item == -1 else item + 1)
        if line.shape[axis] != 1:
            raise error_here(f"the index {item} is outside axis {axis} of {self!r}")
        return line.reshape(*before, *after)

    def __neg__(self) -> Tensor:
        return _op("neg")(self)

    def __abs__(self) -> Tensor:
        return _op("abs")(self)

    def __invert__(self) -> Tensor:
        return _op("not_")(self)

    def __pow__(self, power: Operand) -> Tensor:
        return _op("square")(self) if isinstance(power, int) and power == 2 else _op("pow")(self, power)

    def __truediv__(self, other: Operand) -> Tensor:
        return self._without_truncation(_op("div")(self, other))

    def __rtruediv__(self, other: Operand) -> Tensor:
        return self._without_truncation(_op("div")(other, self))

    def _without_truncation(self, quotient: Tensor) -> Tensor:
        if quotient.dtype[0] in "iu":
            raise error_here(f"{self!r} holds integers: convert them for /, or call ops.div, which truncates")
        return quotient

    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("sub"), _reflected("sub")
    __mul__, __rmul__ = _binary("mul"), _reflected("mul")
    __matmul__, __rmatmul__ = _binary("matmul"), _reflected("matmul")
    __and__, __rand__ = _binary("and_"), _reflected("and_")
    __or__, __ror__ = _binary("or_"), _reflected("or_")
    __rpow__ = _reflected("pow")
    __lshift__, __rshift__ = _binary("shift_left"), _binary("shift_right")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __eq__: Any = _binary("eq")
    __ne__: Any = _binary("ne")


Operand: TypeAlias = Tensor | Size | ArrayLike
