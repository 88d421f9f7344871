"""ATen's running sums, sorting, Fourier transforms and linear algebra."""

from collections.abc import Sequence
from typing import Any

from .. import ops
from .._tensor import Tensor
from .table import Out, moved, require, translates, typed


@translates("cumsum")
def _cumsum(out: Out, x: Tensor, dim: int, dtype: Any = None) -> Tensor:
    return ops.cumsum(typed(x, out.dtype), axis=dim)


@translates("sort")
def _sort(out: Out, x: Tensor, dim: int = -1, descending: bool = False, stable: Any = None) -> tuple[Tensor, Tensor]:
    places = ops.argsort(x, axis=dim, descending=descending)
    return ops.take_along_axis(x, places, axis=dim), places


@translates("topk")
def _top_k(out: Out, x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    if largest:
        return ops.top_k(x, k, axis=dim)
    return tuple(ops.slice(part, axis=dim, stop=k) for part in _sort(out, x, dim))


def _along(transform: Any, x: Tensor, axis: int) -> Tensor:
    return moved(transform(moved(x, axis % x.ndim, x.ndim - 1)), x.ndim - 1, axis % x.ndim)


def _scaled(y: Tensor, size: Any, normalization: int, is_inverse: bool) -> Tensor:
    """ATen divides by nothing, the root of the size or the size, and Ingot's inverses by the size."""
    factor = float(size) ** (is_inverse - normalization / 2)
    return y if factor == 1 else y * factor


@translates("_fft_c2c")
def _fft(out: Out, x: Tensor, dim: Sequence[int], normalization: int, forward: bool) -> Tensor:
    for axis in dim:
        x = _scaled(_along(ops.fft if forward else ops.ifft, x, axis), x.shape[axis], normalization, not forward)
    return x


@translates("_fft_r2c")
def _real_fft(out: Out, x: Tensor, dim: Sequence[int], normalization: int, onesided: bool) -> Tensor:
    z = _scaled(_along(ops.rfft if onesided else ops.fft, x, dim[-1]), x.shape[dim[-1]], normalization, False)
    return _fft(out, z, dim[:-1], normalization, True)


@translates("_fft_c2r")
def _inverse_real_fft(out: Out, z: Tensor, dim: Sequence[int], normalization: int, last_dim_size: int) -> Tensor:
    x = _along(lambda rows: ops.irfft(rows, last_dim_size), _fft(out, z, dim[:-1], normalization, False), dim[-1])
    return _scaled(x, last_dim_size, normalization, True)


@translates("linalg_cholesky_ex")
def _cholesky(out: Out, a: Tensor, upper: bool = False, check_errors: bool = False) -> tuple[Tensor, None]:
    lower = ops.cholesky(a)
    return moved(lower, a.ndim - 1, a.ndim - 2) if upper else lower, None


@translates("_linalg_solve_ex")
def _solve(out: Out, a: Tensor, b: Tensor, left: bool = True, check_errors: bool = False) -> tuple[Any, ...]:
    require(left, "a solve from the right")
    are_vectors = b.ndim == 1 or b.shape == a.shape[:-1]  # which is PyTorch's rule
    return ops.solve(a, b[..., None])[..., 0] if are_vectors else ops.solve(a, b), None, None, None


@translates("_linalg_det")
def _det(out: Out, a: Tensor) -> tuple[Any, ...]:
    return ops.det(a), None, None
