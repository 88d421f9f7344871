"""ATen's products, windows, norms, attention and recurrent layers."""

import math
from collections.abc import Sequence
from typing import Any

from .. import ops
from .._tensor import Tensor
from .table import TRANSLATIONS, Out, as_tensor, dropped, from_the_start, moved, require, shaped, translates, typed

TRANSLATIONS.update(
    addmm=lambda out, c, a, b, beta=1, alpha=1: ops.gemm(a, b, c if beta else None, alpha=alpha, beta=beta),
    _softmax=lambda out, x, dim, half_to_float: ops.softmax(x, axis=dim),
    _log_softmax=lambda out, x, dim, half_to_float: ops.log_softmax(x, axis=dim),
)


@translates("matmul mm bmm")
def _matmul(out: Out, a: Tensor, b: Tensor) -> Tensor:
    has_integers = a.dtype[0] in "iu"
    return ops.matmul(a, b, dtype=out.dtype if has_integers else None)


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


@translates("linear")
def _linear(out: Out | None, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return _affine(x @ (ops.transpose(weight) if weight.ndim == 2 else weight), None, bias)


@translates("embedding")
def _embedding(
    out: Out, table: Tensor, indices: Tensor, padding_idx: int = -1, by_frequency: bool = False, sparse: bool = False
) -> Tensor:
    require(not by_frequency, "scale_grad_by_freq")
    rows = ops.gather(table, from_the_start(indices))
    return rows if padding_idx < 0 else ops.where(indices[..., None] == padding_idx, ops.stop_gradient(rows), rows)


@translates("convolution")
def _convolution(
    out: Out, x: Tensor, weight: Tensor, bias: Tensor | None, stride: list[int], padding: list[int],
    dilation: list[int], transposed: bool, output_padding: list[int], groups: int,
) -> Tensor:  # fmt: skip
    def brief(sizes: list[int]) -> Any:
        return sizes[0] if len(set(sizes)) == 1 else sizes

    window = {"stride": brief(stride), "padding": brief(padding), "dilation": brief(dilation), "groups": groups}
    if transposed:
        return ops.conv_transpose(x, weight, bias, **window, output_padding=brief(output_padding))
    return ops.conv(x, weight, bias, **window)


def _pooled(pool: Any, fill: float, out: Out, x: Tensor, size: list[int], stride: Any, padding: Any) -> Tensor:
    """The padding after each axis is whatever gives the result's size, which also covers `ceil_mode`."""
    size, stride, padding = (list(given) * (2 // len(given)) for given in (size, stride or size, padding))
    x = shaped(x, [1] * (4 - x.ndim) + list(x.shape))
    ends = [(n - 1) * s + k - 2 * p - m for n, s, k, p, m in zip(out.shape[-2:], stride, size, padding, x.shape[2:])]
    more = [max(end, 0) if isinstance(end, int) else 0 for end in ends]
    x = ops.pad(x, [0] * 4, [0, 0, *more], value=fill) if any(more) else x
    return shaped(pool(x, size, stride=stride, padding=padding), out.shape)


@translates("max_pool2d_with_indices")
def _max_pool(
    out: Out,
    x: Tensor,
    size: list[int],
    stride: Any = (),
    padding: Any = (0,),
    dilation: Any = (1,),
    ceil: bool = False,
) -> tuple[Tensor, None]:
    require(set(dilation) == {1}, "pools with dilation")
    return _pooled(ops.max_pool, -math.inf, out, x, size, stride, padding), None


@translates("avg_pool2d")
def _avg_pool(
    out: Out, x: Tensor, size: list[int], stride: Any = (), padding: Any = (0,), ceil: bool = False,
    count_include_pad: bool = True, divisor_override: int | None = None,
) -> Tensor:  # fmt: skip
    require(divisor_override is None and not (ceil and count_include_pad and any(padding)), "this form of avg_pool2d")
    mean = _pooled(ops.avg_pool, 0, out, x, size, stride, padding)
    if not ceil and (count_include_pad or not any(padding)):
        return mean
    ones, plane = ops.full([1, 1, *x.shape[-2:]], 1, dtype=x.dtype), Out(x.dtype, out.shape[-2:], x.dtype)
    return mean / _pooled(ops.avg_pool, 0, plane, ones, size, stride, padding)


@translates("layer_norm")
def _layer_norm(
    out: Out, x: Tensor, shape: list[int], weight: Any = None, bias: Any = None, eps: float = 1e-5, cudnn: bool = True
) -> Tensor:
    if len(shape) == 1 and (weight is not None or bias is None):
        return ops.layer_norm(x, weight, bias, eps=eps)
    rows = shaped(x, [*x.shape[: -len(shape)], math.prod(shape)])
    return _affine(shaped(ops.layer_norm(rows, eps=eps), x.shape), weight, bias)


def _by_channel(line: Tensor | None, x: Tensor) -> Any:
    return None if line is None else shaped(line, [line.shape[0], *[1] * (x.ndim - 2)])


@translates("group_norm")
def _group_norm(
    out: Out, x: Tensor, groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5, cudnn: bool = True
) -> Tensor:
    rows = x.reshape(x.shape[0], groups, math.prod(x.shape[1:]) // groups)
    return _affine(ops.layer_norm(rows, eps=eps).reshape(x.shape), _by_channel(weight, x), _by_channel(bias, x))


def _normalised(x: Tensor, weight: Any, bias: Any, mean: Tensor, variance: Tensor, eps: float) -> Tensor:
    scale = _affine(ops.rsqrt(variance + eps), weight, None)
    return _affine(x - _by_channel(mean, x), _by_channel(scale, x), _by_channel(bias, x))


def _moments(x: Tensor) -> tuple[Tensor, Tensor]:
    others = [0, *range(2, x.ndim)]
    mean = ops.mean(x, axes=others)
    return mean, ops.mean(ops.square(x - _by_channel(mean, x)), axes=others)


@translates("_native_batch_norm_legit_no_training")
def _frozen_batch_norm(
    out: Out, x: Tensor, weight: Any, bias: Any, mean: Tensor, variance: Tensor, momentum: float, eps: float
) -> tuple[Any, ...]:
    return _normalised(x, weight, bias, mean, variance, eps), None, None


@translates("_native_batch_norm_legit")
def _batch_norm_without_statistics(
    out: Out, x: Tensor, weight: Any, bias: Any, training: bool, momentum: float, eps: float
) -> tuple[Any, ...]:
    return _normalised(x, weight, bias, *_moments(x), eps), None, None


@translates("_native_batch_norm_legit_functional")
def _batch_norm(
    out: Out, x: Tensor, weight: Any, bias: Any, running_mean: Tensor, running_var: Tensor, train: bool,
    momentum: float, eps: float,
) -> tuple[Any, ...]:  # fmt: skip
    """Spells out what the op `batch_norm` does, since that op would declare parameters of its own."""
    training = ops.training() if train else ops.full([], 0, dtype="bool")
    mean, variance = _moments(x)
    samples = as_tensor(math.prod([x.shape[0], *x.shape[2:]]), x.dtype)
    unbiased = variance * (samples / ops.maximum(samples - 1, 1))
    is_counted = training & (ops.sum(typed(~(unbiased < math.inf), "i32")) == 0)
    tracked = [
        ops.where(is_counted, running * (1 - momentum) + seen * momentum, running)
        for running, seen in [(running_mean, mean), (running_var, unbiased)]
    ]
    used = ops.where(training, mean, running_mean), ops.where(training, variance, running_var)
    return _normalised(x, weight, bias, *used, eps), None, None, *tracked


@translates("scaled_dot_product_attention")
def _attention(
    out: Out, q: Tensor, k: Tensor, v: Tensor, attn_mask: Tensor | None = None, dropout_p: float = 0,
    is_causal: bool = False, scale: float | None = None, enable_gqa: bool = False,
) -> Tensor:  # fmt: skip
    if enable_gqa:
        k, v = (
            ops.broadcast(x[..., None, :, :], [*x.shape[:-2], q.shape[-3] // x.shape[-3], *x.shape[-2:]]).reshape(
                *x.shape[:-3], q.shape[-3], *x.shape[-2:]
            )
            for x in (k, v)
        )
    depth = q.shape[-1]
    scores = q @ ops.transpose(k) * (ops.rsqrt(as_tensor(depth, q.dtype)) if scale is None else scale)
    if is_causal:
        attn_mask = ops.arange(k.shape[-2], dtype="i32")[None] <= ops.arange(q.shape[-2], dtype="i32")[:, None]
    if attn_mask is not None and attn_mask.dtype != "bool":
        scores, attn_mask = scores + attn_mask, None
    return dropped(ops.softmax(scores, attn_mask), dropout_p) @ v


def _recurrent(
    cell: Any, x: Tensor, starts: Sequence[Tensor], params: Sequence[Any], has_biases: bool, layers: int,
    dropout: float, train: bool, bidirectional: bool, batch_first: bool,
) -> tuple[Tensor, ...]:  # fmt: skip
    """`cell` takes the input's share of the gates, the hidden state's, and the carries."""
    directions, width = 1 + bidirectional, 4 if has_biases else 2
    require(len(params) == layers * directions * width, "recurrent layers with a projection")
    x = x if batch_first else moved(x, 0, 1)
    ends = []
    for layer in range(layers):
        x = dropped(x, dropout) if layer > 0 and train else x
        halves = []
        for k in range(layer * directions, (layer + 1) * directions):
            w_in, w_hidden, b_in, b_hidden = (*params[k * width : (k + 1) * width], None, None)[:4]

            def step(*values: Tensor, weights: Any = (w_hidden, b_hidden)) -> tuple[Tensor, ...]:
                *carries, gates = values
                nexts = cell(gates, _linear(None, carries[0], *weights), *carries)
                return *nexts, nexts[0]

            arguments = *(start[k] for start in starts), _linear(None, x, w_in, b_in)
            *last, steps = ops.scan(*arguments, function=step, carries=len(starts), reverse=k % directions == 1)
            ends.append(last)
            halves.append(steps)
        x = ops.concat(*halves) if bidirectional else halves[0]
    return x if batch_first else moved(x, 1, 0), *(ops.concat(*(y[None] for y in end), axis=0) for end in zip(*ends))


def _parts(gates: Tensor, count: int) -> list[Tensor]:
    size = gates.shape[-1] // count
    return [gates[:, k * size : (k + 1) * size] for k in range(count)]


def _lstm_cell(from_input: Tensor, from_hidden: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, ...]:
    enter, forget, candidate, leave = _parts(from_input + from_hidden, 4)
    c = ops.sigmoid(forget) * c + ops.sigmoid(enter) * ops.tanh(candidate)
    return ops.sigmoid(leave) * ops.tanh(c), c


def _gru_cell(from_input: Tensor, from_hidden: Tensor, h: Tensor) -> tuple[Tensor, ...]:
    x, y = _parts(from_input, 3), _parts(from_hidden, 3)
    candidate = ops.tanh(x[2] + ops.sigmoid(x[0] + y[0]) * y[2])
    return (candidate + ops.sigmoid(x[1] + y[1]) * (h - candidate),)


_CELLS = {
    "lstm": _lstm_cell,
    "gru": _gru_cell,
    "rnn_tanh": lambda from_input, from_hidden, h: (ops.tanh(from_input + from_hidden),),
    "rnn_relu": lambda from_input, from_hidden, h: (ops.relu(from_input + from_hidden),),
}
TRANSLATIONS["recurrent"] = lambda out, cell, *arguments: _recurrent(_CELLS[cell], *arguments)
