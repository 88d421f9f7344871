"""ATen's views, indexing and reductions."""

import itertools
import math
import sys
from collections.abc import Sequence
from typing import Any

from .. import ops
from .._tensor import Tensor
from .table import TRANSLATIONS, Out, as_tensor, from_the_start, moved, require, shaped, spread, translates, typed

TRANSLATIONS.update(
    dict.fromkeys(["view", "_unsafe_view", "squeeze", "unsqueeze"], lambda out, x, *rest: shaped(x, out.shape)),
    expand=lambda out, x, size, implicit=False: spread(x, out.shape),
    permute=lambda out, x, dims: ops.transpose(x, perm=dims),
    select=lambda out, x, dim, index: x[(*[slice(None)] * (dim % x.ndim), index)],
    index_select=lambda out, x, dim, index: shaped(ops.gather(x, from_the_start(index), axis=dim), out.shape),
    repeat=lambda out, x, repeats: ops.tile(shaped(x, [1] * (len(repeats) - x.ndim) + list(x.shape)), repeats),
)


@translates("slice")
def _slice(out: Out | None, x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Tensor:
    start, end = None if start == 0 else start, None if end == sys.maxsize else end
    return x[(*[slice(None)] * (dim % x.ndim), slice(start, end, None if step == 1 else step))]


@translates("split_with_sizes")
def _split(out: Out, x: Tensor, sizes: Sequence[Any], dim: int = 0) -> list[Tensor]:
    return [_slice(None, x, dim, *ends) for ends in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


@translates("cat")
def _cat(out: Out, tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return ops.concat(*[typed(x, out.dtype) for x in tensors if x.ndim == len(out.shape)], axis=dim)


@translates("flip")
def _flip(out: Out, x: Tensor, dims: Sequence[int]) -> Tensor:
    for axis in dims:
        x = ops.slice(x, axis=axis, step=-1)
    return x


@translates("constant_pad_nd")
def _pad(out: Out, x: Tensor, pad: Sequence[Any], value: float = 0) -> Tensor:
    amounts = [*pad, *[0] * (2 * x.ndim - len(pad))]
    for k, amount in enumerate(amounts):
        if isinstance(amount, int) and amount < 0:
            x, amounts[k] = _slice(None, x, -1 - k // 2, *((None, amount) if k % 2 else (-amount, None))), 0
    return ops.pad(x, amounts[-2::-2], amounts[::-2], value=value + 0)


def _positions(size: Any) -> Tensor:
    return ops.arange(size, dtype="i64")


@translates("slice_scatter")
def _slice_scatter(
    out: Out, x: Tensor, part: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Tensor:
    part = typed(part, x.dtype)
    if step != 1:
        return ops.scatter(x, _slice(None, _positions(x.shape[dim]), 0, start, end, step), part, axis=dim)
    before = _slice(None, x, dim, None, start or 0)
    return ops.concat(before, part, _slice(None, x, dim, before.shape[dim] + part.shape[dim]), axis=dim)


@translates("select_scatter")
def _select_scatter(out: Out, x: Tensor, part: Tensor, dim: int, index: int) -> Tensor:
    return _slice_scatter(out, x, part.reshape(*x.shape[:dim], 1, *x.shape[dim:][1:]), dim, index)


def _as_one_index(x: Tensor, indices: Sequence[Tensor | None]) -> tuple[Tensor, Tensor, int]:
    """Merges the indexed axes into the first. Also gives the place of the indices' own axes in NumPy's result."""
    picks = {axis: index for axis, index in enumerate(indices) if index is not None}
    require(all(index.dtype != "bool" for index in picks.values()), "indexing by a mask, whose size depends on data")
    axes = list(picks)
    place = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    if len(axes) == 1:
        return moved(x, axes[0], 0), picks[axes[0]], place
    flat: Any = 0
    for axis, index in picks.items():  # a gather checks each index, and counts negative ones from the end
        flat = flat * x.shape[axis] + ops.gather(_positions(x.shape[axis]), index)
    others = [axis for axis in range(x.ndim) if axis not in picks]
    merged = [math.prod([x.shape[axis] for axis in axes]), *(x.shape[axis] for axis in others)]
    return ops.transpose(x, perm=axes + others).reshape(merged), flat, place


@translates("index _unsafe_index")
def _index(out: Out, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    rows, index, place = _as_one_index(x, indices)
    return ops.gather(moved(rows, 0, place), index, axis=place)


@translates("index_put")
def _index_put(out: Out, x: Tensor, indices: Sequence[Any], values: Tensor, accumulate: bool = False) -> Tensor:
    picks = {axis: index for axis, index in enumerate(indices) if index is not None}
    require(len(picks) == 1, "assignment through several tensors of indices")
    [(axis, index)] = picks.items()
    values = typed(values, x.dtype)
    if index.dtype == "bool":
        require(values.ndim == 0, "assignment of several values through a mask")
        mask = index.reshape(*index.shape, *[1] * (x.ndim - axis - index.ndim))
        return ops.where(mask, x + values if accumulate else values, x)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    updates = shaped(spread(values, [*before, *index.shape, *after]), [*before, math.prod(index.shape), *after])
    return (ops.scatter_add if accumulate else ops.scatter)(x, index.reshape(-1), updates, axis=axis)


def _cut_to(x: Tensor, index: Tensor, except_axis: int | None = None) -> Tensor:
    for axis in range(x.ndim):
        if axis != except_axis and x.shape[axis] != index.shape[axis]:
            x = ops.slice(x, axis=axis, stop=index.shape[axis])
    return x


@translates("gather")
def _gather(out: Out, x: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Tensor:
    return ops.take_along_axis(_cut_to(x, index, dim % x.ndim), from_the_start(index), axis=dim)


def _scatter_with(scatter: Any, x: Tensor, dim: int, index: Tensor, source: Any) -> Tensor:
    places = _gather(Out("i64", [], ""), _positions(math.prod(x.shape)).reshape(x.shape), dim, index)
    updates = _cut_to(source, index).reshape(-1) if isinstance(source, Tensor) else as_tensor(source, x.dtype)
    return scatter(x.reshape(-1), places.reshape(-1), updates).reshape(x.shape)


TRANSLATIONS.update(
    scatter=lambda out, *arguments: _scatter_with(ops.scatter, *arguments),
    scatter_add=lambda out, *arguments: _scatter_with(ops.scatter_add, *arguments),
)


def _reduced(op: Any, out: Out, x: Tensor, dim: Any = None) -> Tensor:
    axes = [dim] if isinstance(dim, int) else dim or None
    return shaped(op(x, axes=axes if x.ndim else None), out.shape)


@translates("sum")
def _sum(out: Out, x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    return _reduced(ops.sum, out, typed(x, out.dtype), dim)


@translates("mean")
def _mean(out: Out, x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    return _reduced(ops.mean, out, typed(x, out.dtype), dim)


@translates("any")
def _any(out: Out, x: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
    return typed(_reduced(ops.sum, out, typed(typed(x, "bool"), "i32"), dim) > 0, out.dtype)


@translates("var")
def _var(out: Out, x: Tensor, dim: Any = None, correction: Any = None, keepdim: bool = False) -> Tensor:
    correction = 1 if correction is None else correction + 0
    centred = x - ops.mean(x, axes=dim or None, keepdims=True)
    count = as_tensor(math.prod([x.shape[axis] for axis in dim or range(x.ndim)]), x.dtype)
    return _reduced(ops.sum_squares, out, centred, dim) / (count - correction)


@translates("var_mean")
def _var_mean(out: Out, x: Tensor, dim: Any = None, **options: Any) -> tuple[Tensor, Tensor]:
    return _var(out, x, dim, **options), _mean(out, x, dim)


@translates("linalg_vector_norm")
def _norm(out: Out, x: Tensor, ord: float = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    if ord == 2:
        return _reduced(ops.norm, out, typed(x, out.dtype), dim)
    require(ord in (1, math.inf), f"the norm of order {ord}")
    return _reduced(ops.sum if ord == 1 else ops.max, out, abs(typed(x, out.dtype)), dim)


def _place_of_best(x: Tensor, dim: int | None, largest: bool) -> Tensor:
    x = x.reshape(-1) if dim is None else x
    return ops.argmax(x if largest else -x if x.dtype[0] == "f" else -1 - typed(x, "i64"), axis=dim or 0)


def _extremum(largest: bool, out: Out, x: Tensor, dim: Any = None, keepdim: bool = False) -> Any:
    if isinstance(dim, Tensor):
        return (ops.maximum if largest else ops.minimum)(typed(x, out.dtype), typed(dim, out.dtype))
    if dim is None:
        return _reduced(ops.max if largest else ops.min, out, x)
    # Along an axis, PyTorch gives all of the gradient to the first of equal elements.
    place = _place_of_best(x, dim, largest)
    values = ops.take_along_axis(x, place.reshape(*x.shape[:dim], 1, *x.shape[dim:][1:]), axis=dim)
    return shaped(values, out.shape), shaped(place, out.shape)


TRANSLATIONS.update(
    amax=lambda out, x, dim=None, keepdim=False: _reduced(ops.max, out, x, dim),
    amin=lambda out, x, dim=None, keepdim=False: _reduced(ops.min, out, x, dim),
    logsumexp=lambda out, x, dim, keepdim=False: _reduced(ops.logsumexp, out, typed(x, out.dtype), dim),
    argmax=lambda out, x, dim=None, keepdim=False: shaped(_place_of_best(x, dim, True), out.shape),
    argmin=lambda out, x, dim=None, keepdim=False: shaped(_place_of_best(x, dim, False), out.shape),
    max=lambda *arguments, **named: _extremum(True, *arguments, **named),
    min=lambda *arguments, **named: _extremum(False, *arguments, **named),
)
