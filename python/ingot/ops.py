"""A function for each op. `name` names the node, and so the parameters that it declares."""

# Written by `ingot ops --python` from the op table in ir/ops. Change the table, and run that again.
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from ._dtypes import dtype_name
from ._nodes import apply, unless
from ._sizes import SizeLike
from ._tensor import Operand, Tensor


def constant(value: ArrayLike, *, dtype: DTypeLike = "f32", name: str | None = None) -> Tensor:
    """A number, or nested lists of numbers."""
    return apply("constant", [], {"value": value, "dtype": unless(dtype_name(dtype), "f32")}, name)


def full(shape: Sequence[SizeLike], value: float | SizeLike, *, dtype: DTypeLike = "f32", name: str | None = None) -> Tensor:
    """`value` in every element."""
    return apply("full", [], {"shape": shape, "value": value, "dtype": unless(dtype_name(dtype), "f32")}, name)


def arange(stop: float | SizeLike, *, start: float | SizeLike = 0, step: float | SizeLike = 1, dtype: DTypeLike = "f32", name: str | None = None) -> Tensor:
    """From `start` up to, but without, `stop`."""
    return apply("arange", [], {"start": unless(start, 0), "stop": stop, "step": unless(step, 1), "dtype": unless(dtype_name(dtype), "f32")}, name)


def rand(shape: Sequence[SizeLike], *, dtype: DTypeLike = "f32", name: str | None = None) -> Tensor:
    """Uniform random numbers in [0, 1)."""
    return apply("rand", [], {"shape": shape, "dtype": unless(dtype_name(dtype), "f32")}, name)


def randn(shape: Sequence[SizeLike], *, mean: float | SizeLike = 0, std: float | SizeLike = 1, dtype: DTypeLike = "f32", name: str | None = None) -> Tensor:
    """Normal random numbers."""
    return apply("randn", [], {"shape": shape, "mean": unless(mean, 0), "std": unless(std, 1), "dtype": unless(dtype_name(dtype), "f32")}, name)


def training(*, name: str | None = None) -> Tensor:
    """A bool scalar: false in `infer`, else true."""
    return apply("training", [], {}, name)


def identity(x: Operand, *, name: str | None = None) -> Tensor:
    """x."""
    return apply("identity", [x], {}, name)


def neg(x: Operand, *, name: str | None = None) -> Tensor:
    """−x."""
    return apply("neg", [x], {}, name)


def abs(x: Operand, *, name: str | None = None) -> Tensor:
    """The magnitude of x."""
    return apply("abs", [x], {}, name)


def sign(x: Operand, *, name: str | None = None) -> Tensor:
    """−1, 0 or 1."""
    return apply("sign", [x], {}, name)


def square(x: Operand, *, name: str | None = None) -> Tensor:
    """x²."""
    return apply("square", [x], {}, name)


def reciprocal(x: Operand, *, name: str | None = None) -> Tensor:
    """1/x."""
    return apply("reciprocal", [x], {}, name)


def sqrt(x: Operand, *, name: str | None = None) -> Tensor:
    """√x."""
    return apply("sqrt", [x], {}, name)


def rsqrt(x: Operand, *, name: str | None = None) -> Tensor:
    """1/√x."""
    return apply("rsqrt", [x], {}, name)


def exp(x: Operand, *, name: str | None = None) -> Tensor:
    """eˣ."""
    return apply("exp", [x], {}, name)


def exp2(x: Operand, *, name: str | None = None) -> Tensor:
    """2ˣ."""
    return apply("exp2", [x], {}, name)


def expm1(x: Operand, *, name: str | None = None) -> Tensor:
    """eˣ − 1, accurate near 0."""
    return apply("expm1", [x], {}, name)


def log(x: Operand, *, name: str | None = None) -> Tensor:
    """The natural logarithm."""
    return apply("log", [x], {}, name)


def log2(x: Operand, *, name: str | None = None) -> Tensor:
    """The logarithm to base 2."""
    return apply("log2", [x], {}, name)


def log1p(x: Operand, *, name: str | None = None) -> Tensor:
    """log(1 + x), accurate near 0."""
    return apply("log1p", [x], {}, name)


def sin(x: Operand, *, name: str | None = None) -> Tensor:
    """The sine."""
    return apply("sin", [x], {}, name)


def cos(x: Operand, *, name: str | None = None) -> Tensor:
    """The cosine."""
    return apply("cos", [x], {}, name)


def tan(x: Operand, *, name: str | None = None) -> Tensor:
    """The tangent."""
    return apply("tan", [x], {}, name)


def sinh(x: Operand, *, name: str | None = None) -> Tensor:
    """The hyperbolic sine."""
    return apply("sinh", [x], {}, name)


def cosh(x: Operand, *, name: str | None = None) -> Tensor:
    """The hyperbolic cosine."""
    return apply("cosh", [x], {}, name)


def tanh(x: Operand, *, name: str | None = None) -> Tensor:
    """The hyperbolic tangent."""
    return apply("tanh", [x], {}, name)


def asin(x: Operand, *, name: str | None = None) -> Tensor:
    """The inverse sine."""
    return apply("asin", [x], {}, name)


def acos(x: Operand, *, name: str | None = None) -> Tensor:
    """The inverse cosine."""
    return apply("acos", [x], {}, name)


def atan(x: Operand, *, name: str | None = None) -> Tensor:
    """The inverse tangent."""
    return apply("atan", [x], {}, name)


def asinh(x: Operand, *, name: str | None = None) -> Tensor:
    """The inverse hyperbolic sine."""
    return apply("asinh", [x], {}, name)


def acosh(x: Operand, *, name: str | None = None) -> Tensor:
    """The inverse hyperbolic cosine."""
    return apply("acosh", [x], {}, name)


def atanh(x: Operand, *, name: str | None = None) -> Tensor:
    """The inverse hyperbolic tangent."""
    return apply("atanh", [x], {}, name)


def erf(x: Operand, *, name: str | None = None) -> Tensor:
    """The error function."""
    return apply("erf", [x], {}, name)


def floor(x: Operand, *, name: str | None = None) -> Tensor:
    """Rounds down."""
    return apply("floor", [x], {}, name)


def ceil(x: Operand, *, name: str | None = None) -> Tensor:
    """Rounds up."""
    return apply("ceil", [x], {}, name)


def trunc(x: Operand, *, name: str | None = None) -> Tensor:
    """Rounds towards 0."""
    return apply("trunc", [x], {}, name)


def round(x: Operand, *, name: str | None = None) -> Tensor:
    """Rounds to the nearest, and halves to even."""
    return apply("round", [x], {}, name)


def abs_pow(x: Operand, power: float | SizeLike, *, name: str | None = None) -> Tensor:
    """The magnitude of x to the power `power`."""
    return apply("abs_pow", [x], {"power": power}, name)


def cast(x: Operand, dtype: DTypeLike, *, name: str | None = None) -> Tensor:
    """Converts to `dtype`. Floats truncate and saturate into integers; integers wrap."""
    return apply("cast", [x], {"dtype": dtype_name(dtype)}, name)


def nibbles(x: Operand, *, name: str | None = None) -> Tensor:
    """The low and then the high four bits of each byte, along the last axis. Those of `i8` keep their sign."""
    return apply("nibbles", [x], {}, name)


def relu(x: Operand, *, name: str | None = None) -> Tensor:
    """max(x, 0)."""
    return apply("relu", [x], {}, name)


def crelu(x: Operand, *, name: str | None = None) -> Tensor:
    """clamp(x, 0, 1)."""
    return apply("crelu", [x], {}, name)


def screlu(x: Operand, *, name: str | None = None) -> Tensor:
    """clamp(x, 0, 1)²."""
    return apply("screlu", [x], {}, name)


def sqrrelu(x: Operand, *, name: str | None = None) -> Tensor:
    """max(x, 0)²."""
    return apply("sqrrelu", [x], {}, name)


def sigmoid(x: Operand, *, name: str | None = None) -> Tensor:
    """1/(1 + e⁻ˣ)."""
    return apply("sigmoid", [x], {}, name)


def silu(x: Operand, *, name: str | None = None) -> Tensor:
    """x·sigmoid(x)."""
    return apply("silu", [x], {}, name)


def softplus(x: Operand, *, name: str | None = None) -> Tensor:
    """log(1 + eˣ)."""
    return apply("softplus", [x], {}, name)


def gelu(x: Operand, *, name: str | None = None) -> Tensor:
    """x·Φ(x), by erf."""
    return apply("gelu", [x], {}, name)


def gelu_tanh(x: Operand, *, name: str | None = None) -> Tensor:
    """The tanh approximation of `gelu`."""
    return apply("gelu_tanh", [x], {}, name)


def leaky_relu(x: Operand, *, slope: float | SizeLike = 0.01, name: str | None = None) -> Tensor:
    """x where it is positive, else slope·x."""
    return apply("leaky_relu", [x], {"slope": unless(slope, 0.01)}, name)


def dropout(x: Operand, rate: float | SizeLike, *, name: str | None = None) -> Tensor:
    """Zeroes elements at random and scales the rest by 1/(1 − rate). The identity in `infer`."""
    return apply("dropout", [x], {"rate": rate}, name)


def add(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a + b."""
    return apply("add", [a, b], {}, name)


def sub(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a − b."""
    return apply("sub", [a, b], {}, name)


def mul(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a·b."""
    return apply("mul", [a, b], {}, name)


def div(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a/b. Integers truncate."""
    return apply("div", [a, b], {}, name)


def rem(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """The remainder of a/b, with the sign of a."""
    return apply("rem", [a, b], {}, name)


def pow(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a to the power b, as in C."""
    return apply("pow", [a, b], {}, name)


def maximum(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """The larger of a and b."""
    return apply("maximum", [a, b], {}, name)


def minimum(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """The smaller of a and b."""
    return apply("minimum", [a, b], {}, name)


def shift_left(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """The bits of a, moved b places up."""
    return apply("shift_left", [a, b], {}, name)


def shift_right(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """The bits of a, moved b places down. Signed types keep their sign."""
    return apply("shift_right", [a, b], {}, name)


def bit_and(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """The bits that are set in both."""
    return apply("bit_and", [a, b], {}, name)


def bit_or(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """The bits that are set in either."""
    return apply("bit_or", [a, b], {}, name)


def bit_xor(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """The bits in which they differ."""
    return apply("bit_xor", [a, b], {}, name)


def atan2(y: Operand, x: Operand, *, name: str | None = None) -> Tensor:
    """The angle of the point (x, y), as in C, with zero gradient at the origin."""
    return apply("atan2", [y, x], {}, name)


def fma(a: Operand, b: Operand, c: Operand, *, name: str | None = None) -> Tensor:
    """a·b + c."""
    return apply("fma", [a, b, c], {}, name)


def clamp(x: Operand, low: Operand, high: Operand, *, name: str | None = None) -> Tensor:
    """x within its bounds, and `high` where they cross."""
    return apply("clamp", [x, low, high], {}, name)


def linear_combination(*x: Operand, weights: Sequence[float], name: str | None = None) -> Tensor:
    """The sum of each argument times its weight."""
    return apply("linear_combination", [*x], {"weights": weights}, name)


def eq(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a = b."""
    return apply("eq", [a, b], {}, name)


def ne(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a ≠ b."""
    return apply("ne", [a, b], {}, name)


def lt(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a < b."""
    return apply("lt", [a, b], {}, name)


def le(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a ≤ b."""
    return apply("le", [a, b], {}, name)


def gt(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a > b."""
    return apply("gt", [a, b], {}, name)


def ge(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a ≥ b."""
    return apply("ge", [a, b], {}, name)


def and_(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """True where both are."""
    return apply("and", [a, b], {}, name)


def or_(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """True where either is."""
    return apply("or", [a, b], {}, name)


def not_(x: Operand, *, name: str | None = None) -> Tensor:
    """True where x is false."""
    return apply("not", [x], {}, name)


def where(condition: Operand, a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """a where the condition holds, else b."""
    return apply("where", [condition, a, b], {}, name)


def complex(re: Operand, im: Operand, *, name: str | None = None) -> Tensor:
    """re + i·im."""
    return apply("complex", [re, im], {}, name)


def real(z: Operand, *, name: str | None = None) -> Tensor:
    """The real part."""
    return apply("real", [z], {}, name)


def imag(z: Operand, *, name: str | None = None) -> Tensor:
    """The imaginary part."""
    return apply("imag", [z], {}, name)


def conj(z: Operand, *, name: str | None = None) -> Tensor:
    """The complex conjugate."""
    return apply("conj", [z], {}, name)


def reshape(x: Operand, shape: Sequence[SizeLike], *, name: str | None = None) -> Tensor:
    """The same elements in another shape, in which one size may be -1."""
    return apply("reshape", [x], {"shape": shape}, name)


def transpose(x: Operand, *, perm: Sequence[SizeLike] | None = None, name: str | None = None) -> Tensor:
    """Reorders the axes. Without `perm`, swaps the last two."""
    return apply("transpose", [x], {"perm": perm}, name)


def broadcast(x: Operand, shape: Sequence[SizeLike], *, dims: Sequence[SizeLike] | None = None, name: str | None = None) -> Tensor:
    """Repeats x to fill `shape`. `dims` says where each axis of x goes; by default, to the end."""
    return apply("broadcast", [x], {"shape": shape, "dims": dims}, name)


def slice(x: Operand, *, axis: SizeLike = -1, start: SizeLike | None = None, stop: SizeLike | None = None, step: SizeLike = 1, name: str | None = None) -> Tensor:
    """Part of one axis, as a Python slice."""
    return apply("slice", [x], {"axis": unless(axis, -1), "start": start, "stop": stop, "step": unless(step, 1)}, name)


def concat(*x: Operand, axis: SizeLike = -1, name: str | None = None) -> Tensor:
    """Joins its arguments along one axis."""
    return apply("concat", [*x], {"axis": unless(axis, -1)}, name)


def pad(x: Operand, low: Sequence[SizeLike], high: Sequence[SizeLike], *, value: float | SizeLike = 0, name: str | None = None) -> Tensor:
    """Puts `low` elements before each axis and `high` after it."""
    return apply("pad", [x], {"low": low, "high": high, "value": unless(value, 0)}, name)


def tile(x: Operand, reps: Sequence[SizeLike], *, name: str | None = None) -> Tensor:
    """Repeats each axis `reps` times, as `numpy.tile`."""
    return apply("tile", [x], {"reps": reps}, name)


def gather(x: Operand, indices: Operand, *, axis: SizeLike = 0, name: str | None = None) -> Tensor:
    """Picks along `axis`, as `numpy.take`."""
    return apply("gather", [x, indices], {"axis": unless(axis, 0)}, name)


def take_along_axis(x: Operand, indices: Operand, *, axis: SizeLike = -1, name: str | None = None) -> Tensor:
    """Picks one element along `axis` for each index, as in NumPy."""
    return apply("take_along_axis", [x, indices], {"axis": unless(axis, -1)}, name)


def scatter_add(x: Operand, indices: Operand, updates: Operand, *, axis: SizeLike = 0, name: str | None = None) -> Tensor:
    """x with the updates added at rank-1 indices along `axis`, as `torch.index_add`."""
    return apply("scatter_add", [x, indices, updates], {"axis": unless(axis, 0)}, name)


def scatter(x: Operand, indices: Operand, updates: Operand, *, axis: SizeLike = 0, name: str | None = None) -> Tensor:
    """As `scatter_add`, but the updates replace. Of repeated indices the last wins, and alone gets a gradient."""
    return apply("scatter", [x, indices, updates], {"axis": unless(axis, 0)}, name)


def multi_hot(indices: Operand, values: Operand | None = None, *, size: SizeLike, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """Turns `[…, slots]` into `[…, size]` by adding 1, or the slot's value, at each index. -1 marks an empty slot."""
    return apply("multi_hot", [indices, values], {"size": size, "dtype": dtype_name(dtype)}, name)


def select(x: Operand, bucket: Operand, buckets: SizeLike, *, name: str | None = None) -> Tensor:
    """Cuts each row of `[n, buckets·k]` into equal parts, and keeps the one that its bucket names."""
    return apply("select", [x, bucket], {"buckets": buckets}, name)


def pairwise_mul(x: Operand, *, name: str | None = None) -> Tensor:
    """The first half of the last axis times the second half."""
    return apply("pairwise_mul", [x], {}, name)


def sum(x: Operand, *, axes: Sequence[SizeLike] | None = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The sum over `axes`; by default, over all."""
    return apply("sum", [x], {"axes": axes, "keepdims": unless(keepdims, False)}, name)


def mean(x: Operand, *, axes: Sequence[SizeLike] | None = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The mean over `axes`."""
    return apply("mean", [x], {"axes": axes, "keepdims": unless(keepdims, False)}, name)


def max(x: Operand, *, axes: Sequence[SizeLike] | None = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The largest element over `axes`."""
    return apply("max", [x], {"axes": axes, "keepdims": unless(keepdims, False)}, name)


def min(x: Operand, *, axes: Sequence[SizeLike] | None = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The smallest element over `axes`."""
    return apply("min", [x], {"axes": axes, "keepdims": unless(keepdims, False)}, name)


def sum_squares(x: Operand, *, axes: Sequence[SizeLike] | None = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """The sum of x² over `axes`."""
    return apply("sum_squares", [x], {"axes": axes, "keepdims": unless(keepdims, False)}, name)


def norm(x: Operand, *, axes: Sequence[SizeLike] | None = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """√sum(x²) over `axes`, with zero gradient where it is 0."""
    return apply("norm", [x], {"axes": axes, "keepdims": unless(keepdims, False)}, name)


def logsumexp(x: Operand, *, axes: Sequence[SizeLike] | None = None, keepdims: bool = False, name: str | None = None) -> Tensor:
    """log(sum(eˣ)) over `axes`, without overflow."""
    return apply("logsumexp", [x], {"axes": axes, "keepdims": unless(keepdims, False)}, name)


def argmax(x: Operand, *, axis: SizeLike = -1, name: str | None = None) -> Tensor:
    """The i64 index along `axis` of the first NaN, else of the first largest element."""
    return apply("argmax", [x], {"axis": unless(axis, -1)}, name)


def cumsum(x: Operand, *, axis: SizeLike = -1, name: str | None = None) -> Tensor:
    """The running sums along `axis`."""
    return apply("cumsum", [x], {"axis": unless(axis, -1)}, name)


def sort(x: Operand, *, axis: SizeLike = -1, descending: bool = False, name: str | None = None) -> Tensor:
    """x in order along `axis`. Equal elements keep their order, and NaN is the largest."""
    return apply("sort", [x], {"axis": unless(axis, -1), "descending": unless(descending, False)}, name)


def argsort(x: Operand, *, axis: SizeLike = -1, descending: bool = False, name: str | None = None) -> Tensor:
    """The i64 indices that `sort` takes its elements from."""
    return apply("argsort", [x], {"axis": unless(axis, -1), "descending": unless(descending, False)}, name)


def top_k(x: Operand, k: SizeLike, *, axis: SizeLike = -1, name: str | None = None) -> tuple[Tensor, ...]:
    """`NAME.values` and `NAME.indices`: the first `k` of a descending sort."""
    return apply("top_k", [x], {"k": k, "axis": unless(axis, -1)}, name, results=("values", "indices"))


def matmul(a: Operand, b: Operand, *, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """The matrix product, as NumPy's. Integers are widened to `dtype`, which they must state."""
    return apply("matmul", [a, b], {"dtype": dtype_name(dtype)}, name)


def gemm(a: Operand, b: Operand, c: Operand | None = None, *, alpha: float | SizeLike = 1, beta: float | SizeLike = 1, transpose_a: bool = False, transpose_b: bool = False, name: str | None = None) -> Tensor:
    """alpha·a·b + beta·c."""
    return apply("gemm", [a, b, c], {"alpha": unless(alpha, 1), "beta": unless(beta, 1), "transpose_a": unless(transpose_a, False), "transpose_b": unless(transpose_b, False)}, name)


def einsum(*x: Operand, equation: str, name: str | None = None) -> Tensor:
    """NumPy's, with `->` required. It multiplies two arguments at a time, the smallest product first."""
    return apply("einsum", [*x], {"equation": equation}, name)


def dense(x: Operand, size: SizeLike, *, bias: bool = True, init: float | Mapping[str, Any] | None = None, share: str | None = None, name: str | None = None) -> Tensor:
    """PyTorch's `Linear`. Declares `NAME.weight` `[size, in]` and `NAME.bias` `[size]`. With an `init` for the weight, the bias starts at 0."""
    return apply("dense", [x], {"size": size, "bias": unless(bias, True), "init": init, "share": share}, name, declares=True)


def solve(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """The x with a·x = b, for `[…, n, n]` and `[…, n, k]`, by partial pivoting."""
    return apply("solve", [a, b], {}, name)


def cholesky(a: Operand, *, name: str | None = None) -> Tensor:
    """The lower factor of each (a + aᵀ)/2. It is all NaN where that is not positive definite."""
    return apply("cholesky", [a], {}, name)


def det(a: Operand, *, name: str | None = None) -> Tensor:
    """The determinant of each matrix. Its gradient is not finite where that is 0."""
    return apply("det", [a], {}, name)


def fft(x: Operand, *, name: str | None = None) -> Tensor:
    """The Fourier transform along the last axis, of any fixed length, as NumPy's."""
    return apply("fft", [x], {}, name)


def ifft(x: Operand, *, name: str | None = None) -> Tensor:
    """The inverse of `fft`."""
    return apply("ifft", [x], {}, name)


def rfft(x: Operand, *, name: str | None = None) -> Tensor:
    """The first n/2 + 1 elements of the `fft` of a real x."""
    return apply("rfft", [x], {}, name)


def irfft(x: Operand, size: SizeLike, *, name: str | None = None) -> Tensor:
    """The real signal of `size` elements whose `rfft` is x, cut or padded to fit."""
    return apply("irfft", [x], {"size": size}, name)


def conv(x: Operand, w: Operand, b: Operand | None = None, *, stride: int | Sequence[int] = 1, padding: int | Sequence[int] = 0, dilation: int | Sequence[int] = 1, groups: SizeLike = 1, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """PyTorch's `conv1d`, `conv2d` or `conv3d`. Integers are widened to `dtype`, which they must state and b must have."""
    return apply("conv", [x, w, b], {"stride": unless(stride, 1), "padding": unless(padding, 0), "dilation": unless(dilation, 1), "groups": unless(groups, 1), "dtype": dtype_name(dtype)}, name)


def conv_transpose(x: Operand, w: Operand, b: Operand | None = None, *, stride: int | Sequence[int] = 1, padding: int | Sequence[int] = 0, dilation: int | Sequence[int] = 1, groups: SizeLike = 1, output_padding: int | Sequence[int] = 0, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    """PyTorch's `conv_transpose1d`, `2d` or `3d`. Integers are as for `conv`."""
    return apply("conv_transpose", [x, w, b], {"stride": unless(stride, 1), "padding": unless(padding, 0), "dilation": unless(dilation, 1), "groups": unless(groups, 1), "output_padding": unless(output_padding, 0), "dtype": dtype_name(dtype)}, name)


def max_pool(x: Operand, size: int | Sequence[int], *, stride: int | Sequence[int] | None = None, padding: int | Sequence[int] = 0, name: str | None = None) -> Tensor:
    """The largest element of each window, padded with −inf. The stride is `size` by default."""
    return apply("max_pool", [x], {"size": size, "stride": stride, "padding": unless(padding, 0)}, name)


def avg_pool(x: Operand, size: int | Sequence[int], *, stride: int | Sequence[int] | None = None, padding: int | Sequence[int] = 0, name: str | None = None) -> Tensor:
    """The mean of each window, padded with zeros that count. The stride is `size` by default."""
    return apply("avg_pool", [x], {"size": size, "stride": stride, "padding": unless(padding, 0)}, name)


def softmax(x: Operand, mask: Operand | None = None, *, axis: SizeLike = -1, name: str | None = None) -> Tensor:
    """eˣ/sum(eˣ) along `axis`, over the entries where the mask is true."""
    return apply("softmax", [x, mask], {"axis": unless(axis, -1)}, name)


def log_softmax(x: Operand, mask: Operand | None = None, *, axis: SizeLike = -1, name: str | None = None) -> Tensor:
    """The logarithm of `softmax`."""
    return apply("log_softmax", [x, mask], {"axis": unless(axis, -1)}, name)


def layer_norm(x: Operand, weight: Operand | None = None, bias: Operand | None = None, *, axis: SizeLike = -1, eps: float | SizeLike = 1e-5, name: str | None = None) -> Tensor:
    """x with zero mean and unit variance along `axis`, times the weight, plus the bias."""
    return apply("layer_norm", [x, weight, bias], {"axis": unless(axis, -1), "eps": unless(eps, 1e-5)}, name)


def rms_norm(x: Operand, weight: Operand | None = None, bias: Operand | None = None, *, axis: SizeLike = -1, eps: float | SizeLike = 1e-5, name: str | None = None) -> Tensor:
    """x over its root mean square along `axis`, times the weight, plus the bias."""
    return apply("rms_norm", [x, weight, bias], {"axis": unless(axis, -1), "eps": unless(eps, 1e-5)}, name)


def batch_norm(x: Operand, *, eps: float | SizeLike = 1e-5, momentum: float | SizeLike = 0.1, share: str | None = None, name: str | None = None) -> Tensor:
    """PyTorch's `BatchNorm` over axis 1. Declares `NAME.weight` and `NAME.bias`, and the state `NAME.running_mean` and `NAME.running_var`."""
    return apply("batch_norm", [x], {"eps": unless(eps, 1e-5), "momentum": unless(momentum, 0.1), "share": share}, name, declares=True)


def attention(q: Operand, k: Operand, v: Operand, mask: Operand | None = None, *, causal: bool = False, name: str | None = None) -> Tensor:
    """softmax(q·kᵀ/√d)·v."""
    return apply("attention", [q, k, v, mask], {"causal": unless(causal, False)}, name)


def squared_error(a: Operand, b: Operand, *, name: str | None = None) -> Tensor:
    """(a − b)²."""
    return apply("squared_error", [a, b], {}, name)


def power_error(a: Operand, b: Operand, power: float | SizeLike, *, name: str | None = None) -> Tensor:
    """The magnitude of a − b to the power `power`."""
    return apply("power_error", [a, b], {"power": power}, name)


def cross_entropy(logits: Operand, target: Operand, *, ignore: SizeLike | None = None, name: str | None = None) -> Tensor:
    """Over the last axis, which it removes. The target is integer labels, of which `ignore` gives 0, or weights that broadcast to the logits."""
    return apply("cross_entropy", [logits, target], {"ignore": ignore}, name)


def stop_gradient(x: Operand, *, name: str | None = None) -> Tensor:
    """x, with zero gradient."""
    return apply("stop_gradient", [x], {}, name)


def clamp_pass_through(x: Operand, low: float | SizeLike, high: float | SizeLike, *, name: str | None = None) -> Tensor:
    """clamp(x, low, high), with gradient 1."""
    return apply("clamp_pass_through", [x], {"low": low, "high": high}, name)


def fake_quantize(x: Operand, scale: float | SizeLike, *, name: str | None = None) -> Tensor:
    """round(x·scale)/scale, with gradient 1."""
    return apply("fake_quantize", [x], {"scale": scale}, name)


def grad(y: Operand, x: Operand, *, name: str | None = None) -> Tensor:
    """∂sum(y)/∂x for named values, in the graph as written. It can be differentiated again."""
    return apply("grad", [y, x], {}, name)


def jvp(y: Operand, x: Operand, v: Operand, *, name: str | None = None) -> Tensor:
    """∂y/∂x·v, typed as y."""
    return apply("jvp", [y, x, v], {}, name)


def vjp(y: Operand, x: Operand, u: Operand, *, name: str | None = None) -> Tensor:
    """u·∂y/∂x, typed as x."""
    return apply("vjp", [y, x, u], {}, name)


def jacobian(y: Operand, x: Operand, *, shared: SizeLike | None = None, name: str | None = None) -> Tensor:
    """∂y/∂x, with the axes of y and then those of x. The first `shared` axes of both count independent problems, and are there once: by default 1 if both start with the batch, else 0."""
    return apply("jacobian", [y, x], {"shared": shared}, name)


def hessian(y: Operand, x: Operand, *, shared: SizeLike | None = None, name: str | None = None) -> Tensor:
    """The `jacobian` of `grad(y, x)`."""
    return apply("hessian", [y, x], {"shared": shared}, name)


def call(*x: Operand, function: Callable[..., Any], share: str | None = None, name: str | None = None) -> Any:
    """Expands one of the file's `functions`. Its parameters become `NAME.param`."""
    return apply("call", [*x], {"function": function, "share": share}, name, declares=True)


def scan(*x: Operand, function: Callable[..., Any], carries: SizeLike = 1, sequences: SizeLike | None = None, steps: SizeLike | None = None, axis: SizeLike = 1, reverse: bool = False, share: str | None = None, name: str | None = None) -> Any:
    """A loop along `axis` of its sequences. The arguments are the carries, the sequences and the rest. There is one sequence by default, or none where `steps` is given."""
    return apply("scan", [*x], {"function": function, "carries": unless(carries, 1), "sequences": sequences, "steps": steps, "axis": unless(axis, 1), "reverse": unless(reverse, False), "share": share}, name, declares=True)


def if_(condition: Operand, *x: Operand, then: Callable[..., Any], else_: Callable[..., Any], share: str | None = None, name: str | None = None) -> Any:
    """Calls one of two functions, by a bool scalar. Only that one runs, or can fail."""
    return apply("if", [condition, *x], {"then": then, "else": else_, "share": share}, name, declares=True)


def while_(*x: Operand, function: Callable[..., Any], max_steps: SizeLike, carries: SizeLike = 1, share: str | None = None, name: str | None = None) -> Any:
    """Calls a function on its own first results until its last, a bool scalar, is false."""
    return apply("while", [*x], {"function": function, "max_steps": max_steps, "carries": unless(carries, 1), "share": share}, name, declares=True)


def custom(*x: Operand, function: str, include: str | os.PathLike[str], name: str | None = None) -> Tensor:
    """Applies a scalar C++ function from the file's `includes` to each element."""
    return apply("custom", [*x], {"function": function}, name, include=include)
