"""ATen's sources and elementwise ops. PyTorch promotes dtypes, where Ingot needs casts."""

from collections.abc import Callable
from typing import Any

from .. import ops
from .._tensor import Tensor
from .table import TRANSLATIONS, Out, as_tensor, dropped, spread, translates, typed, without_randomness

_SAME_NAME = """acos acosh asin asinh atan atan2 atanh ceil cos cosh erf exp exp2 expm1 floor log log1p log2 maximum
    minimum neg reciprocal relu rsqrt sigmoid sign silu sin sinh sqrt tan tanh trunc"""
_OTHER_NAME = {"fmod": "rem", "logical_and": "and_", "logical_or": "or_", "logical_not": "not_", "logical_xor": "ne"}


def _operands(dtype: str, *given: Any) -> list[Any]:
    if not any(isinstance(x, Tensor) for x in given):
        return [as_tensor(x, dtype) for x in given]
    return [typed(x, dtype) for x in given]


def _in_result_dtype(op: str) -> Callable[..., Tensor]:
    return lambda out, *given: getattr(ops, op)(*_operands(out.dtype, *given))


def _comparison(op: str) -> Callable[..., Tensor]:
    is_ordered = op not in ("eq", "ne")
    return lambda out, *given: getattr(ops, op)(
        *_operands("u8" if is_ordered and out.shared_dtype == "bool" else out.shared_dtype, *given)
    )


def _on_bits(for_bools: str, for_integers: str) -> Callable[..., Tensor]:
    return lambda out, *given: _in_result_dtype(for_bools if out.dtype == "bool" else for_integers)(out, *given)


TRANSLATIONS.update({name: _in_result_dtype(name) for name in _SAME_NAME.split()})
TRANSLATIONS.update({name: _in_result_dtype(op) for name, op in _OTHER_NAME.items()})
TRANSLATIONS.update({name: _comparison(name) for name in "eq ne lt le gt ge".split()})
TRANSLATIONS.update(
    bitwise_and=_on_bits("and_", "bit_and"),
    bitwise_or=_on_bits("or_", "bit_or"),
    bitwise_xor=_on_bits("ne", "bit_xor"),
    bitwise_not=lambda out, x: ~x if out.dtype == "bool" else -x - 1,
    mul=_on_bits("and_", "mul"),
    abs=lambda out, x: abs(x),
    stop_gradient=lambda out, x: ops.stop_gradient(x),
    leaky_relu=lambda out, x, negative_slope=0.01: ops.leaky_relu(x, slope=negative_slope),
    gelu=lambda out, x, approximate="none": ops.gelu_tanh(x) if approximate == "tanh" else ops.gelu(x),
    where=lambda out, condition, a, b: ops.where(condition, *_operands(out.dtype, a, b)),
)


@translates("add")
def _add(out: Out, a: Any, b: Any, alpha: float = 1) -> Tensor:
    a, b = _operands(out.dtype, a, b)
    return a | b if out.dtype == "bool" else ops.add(a, b if alpha == 1 else b * alpha)


@translates("sub")
def _sub(out: Out, a: Any, b: Any, alpha: float = 1) -> Tensor:
    a, b = _operands(out.dtype, a, b)
    return ops.sub(a, b if alpha == 1 else b * alpha)


@translates("remainder")
def _remainder(out: Out, a: Any, b: Any) -> Tensor:
    a, b = as_tensor(a, out.dtype), as_tensor(b, out.dtype)
    rest = ops.rem(a, b)
    return ops.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)


@translates("div")
def _div(out: Out, a: Any, b: Any, rounding_mode: str | None = None) -> Tensor:
    a, b = _operands(out.dtype, a, b)
    if rounding_mode == "floor":
        return ops.round(ops.div(a - _remainder(out, a, b), b))
    return ops.div(a, b) if rounding_mode is None else ops.trunc(ops.div(a, b))


@translates("pow")
def _pow(out: Out, a: Any, b: Any) -> Tensor:
    a, b = _operands(out.dtype, a, b)
    if isinstance(a, Tensor) and not isinstance(b, Tensor) and b in (2, 3):
        return ops.square(a) if b == 2 else ops.square(a) * a
    return ops.pow(a, b)


@translates("round")
def _round(out: Out, x: Tensor, decimals: int = 0) -> Tensor:
    return ops.round(x) if decimals == 0 else ops.round(x * 10.0**decimals) / 10.0**decimals


@translates("clamp")
def _clamp(out: Out, x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    # PyTorch passes the gradient on at the bounds themselves, and Ingot's own `clamp` does not.
    x = typed(x, out.dtype)
    for bound, is_beyond in (min, ops.lt), (max, ops.gt):
        x = x if bound is None else ops.where(is_beyond(x, typed(bound, out.dtype)), typed(bound, out.dtype), x)
    return x


@translates("hardtanh")
def _hardtanh(out: Out, x: Tensor, min_val: float = -1, max_val: float = 1) -> Tensor:
    return ops.clamp(x, min_val, max_val)


@translates("softplus")
def _softplus(out: Out, x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    scaled = x if beta == 1 else x * beta
    smooth = ops.softplus(scaled) if beta == 1 else ops.softplus(scaled) / beta
    return smooth if threshold >= 20 else ops.where(scaled > threshold, x, smooth)  # f32 cannot tell them apart there


@translates("_to_copy clone alias lift_fresh_copy")
def _converted(out: Out, x: Tensor, **placement: Any) -> Tensor:
    return typed(x, out.dtype)


@translates("copy fill")
def _copy(out: Out, old: Tensor, new: Any, non_blocking: bool = False) -> Tensor:
    return spread(as_tensor(new, out.dtype), out.shape)


@translates("full full_like")
def _full(out: Out, like: Any, value: Any, **placement: Any) -> Tensor:
    return ops.full(out.shape, int(value) if isinstance(value, bool) else value, dtype=out.dtype)


@translates("scalar_tensor")
def _scalar(out: Out, value: Any, **placement: Any) -> Tensor:
    return as_tensor(value, out.dtype)


@translates("empty empty_strided empty_permuted")
def _empty(out: Out, *sizes: Any, **placement: Any) -> Tensor:
    return ops.full(out.shape, 0, dtype=out.dtype)


@translates("arange")
def _arange(out: Out, *bounds: Any, **placement: Any) -> Tensor:
    start, stop, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    return ops.arange(stop, start=start, step=step, dtype=out.dtype)


@translates("dropout")
def _dropout(out: Out, x: Tensor, p: float, train: bool) -> Tensor:
    return dropped(x, p) if train else x


@translates("native_dropout")
def _dropout_with_mask(out: Out, x: Tensor, p: float, train: bool | None) -> tuple[Tensor, None]:
    return _dropout(out, x, p, train is not False), None


@translates("rand rand_like")
def _rand(out: Out, *like: Any, **placement: Any) -> Tensor:
    if without_randomness.get():
        return ops.full(out.shape, 0.5, dtype=out.dtype)
    return ops.rand(out.shape, dtype=out.dtype)


@translates("randn randn_like")
def _randn(out: Out, *like: Any, **placement: Any) -> Tensor:
    if without_randomness.get():
        return ops.full(out.shape, 0, dtype=out.dtype)
    return ops.randn(out.shape, dtype=out.dtype)


@translates("bernoulli")
def _bernoulli(out: Out, x: Tensor, p: Any = None, generator: None = None) -> Tensor:
    chance = spread(as_tensor(x if p is None else p, "f32"), out.shape)
    drawn = ops.stop_gradient(chance) if without_randomness.get() else ops.rand(out.shape) < chance
    return typed(drawn, out.dtype)
