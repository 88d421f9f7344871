"""Each op with each of its attributes, through the builder. The graphs in ../ops are what 0.2 saved from these."""

import numpy as np
from safetensors.numpy import load_file

import ingot
from ingot import ops
from support import FOLDER

DATA = load_file(FOLDER / "ops/data.safetensors")


def given(names):
    return [ingot.input(name, DATA[name].shape, DATA[name].dtype) for name in names.split()]


def elementwise():
    x, y, z, unit, i, j, p, q, packed = given("x y z unit i j p q packed")
    of_any = """identity neg abs sign square reciprocal exp exp2 expm1 sin cos tan sinh cosh tanh atan asinh erf floor
        ceil trunc round relu crelu screlu sqrrelu sigmoid silu softplus gelu gelu_tanh"""
    results = {name: getattr(ops, name)(x) for name in of_any.split()}
    results |= {name: getattr(ops, name)(unit) for name in "sqrt rsqrt log log2 log1p asin acos atanh".split()}
    results |= {name: getattr(ops, name)(x, y) for name in "add sub mul div rem maximum minimum atan2".split()}
    of_integers = "shift_left shift_right bit_and bit_or bit_xor eq ne lt le gt ge"
    results |= {name: getattr(ops, name)(i, j) for name in of_integers.split()}
    return results | {
        "acosh": ops.acosh(unit + 1),
        "abs_pow": ops.abs_pow(x, 1.5),
        "cast": ops.cast(x * 100, "i8"),
        "nibbles": ops.nibbles(packed),
        "leaky_relu": ops.leaky_relu(x, slope=0.2),
        "integer_div": ops.div(i, j),
        "pow": ops.pow(unit, x),
        "fma": ops.fma(x, y, z),
        "clamp": ops.clamp(x, -0.5, unit),
        "linear_combination": ops.linear_combination(x, y, z, weights=[2, -1, 0.5]),
        "and": ops.and_(p, q),
        "or": ops.or_(p, q),
        "not": ops.not_(p),
        "where": ops.where(p, x, y),
    }


def layout():
    x, y, cube, rows, picks, slots, bucket, patch = given("x y cube rows picks slots bucket patch")
    return {
        "constant": ops.constant([[1, 2], [3, 4]], dtype="i16"),
        "full": ops.full([2, 1], 7, dtype="u8"),
        "arange": ops.arange(9, start=2, step=3, dtype="i64"),
        "reshape": ops.reshape(x, [-1, 2]),
        "transpose": ops.transpose(cube, perm=[1, 2, 0]),
        "broadcast": ops.broadcast(bucket, [2, 3], dims=[0]),
        "slice": ops.slice(cube, axis=1, start=2, stop=0, step=-1),
        "concat": ops.concat(x, y, axis=0),
        "pad": ops.pad(x, [1, 0], [0, 2], value=9),
        "tile": ops.tile(picks, [2, 3]),
        "gather": ops.gather(x, rows, axis=1),
        "take_along_axis": ops.take_along_axis(patch, picks, axis=0),
        "scatter_add": ops.scatter_add(x, rows, patch, axis=1),
        "scatter": ops.scatter(x, rows, patch, axis=1),
        "multi_hot": ops.multi_hot(slots, size=4, dtype="i32"),
        "multi_hot_values": ops.multi_hot(slots, patch, size=4),
        "select": ops.select(x, bucket, 2),
        "pairwise_mul": ops.pairwise_mul(x),
    }


def reductions():
    x, cube = given("x cube")
    names = "sum mean max min sum_squares norm logsumexp".split()
    results = {name: getattr(ops, name)(cube, axes=[0, -1], keepdims=True) for name in names}
    results |= {"whole_" + name: getattr(ops, name)(x) for name in names}
    values, indices = ops.top_k(cube, 2, axis=1)
    return results | {
        "argmax": ops.argmax(cube, axis=1),
        "cumsum": ops.cumsum(cube, axis=1),
        "sort": ops.sort(cube, axis=1, descending=True),
        "argsort": ops.argsort(cube, axis=1, descending=True),
        "top_values": values,
        "top_indices": indices,
    }


def algebra():
    x, y, cube, patch, matrix, packed = given("x y cube patch matrix packed")
    wave = ops.complex(x, y)
    return {
        "matmul": ops.matmul(cube, ops.transpose(x)),
        "integer_matmul": ops.matmul(packed, packed, dtype="i32"),
        "gemm": ops.gemm(patch, ops.transpose(x), 1, alpha=2, beta=0.5, transpose_a=True, transpose_b=True),
        "einsum": ops.einsum(cube, x, equation="bik,bk->ib"),
        "solve": ops.solve(matrix, ops.transpose(patch)),
        "cholesky": ops.cholesky(matrix),
        "det": ops.det(matrix),
        "complex": wave,
        "real": ops.real(wave),
        "imag": ops.imag(wave),
        "conj": ops.conj(wave),
        "fft": ops.fft(wave),
        "ifft": ops.ifft(wave),
        "rfft": ops.rfft(x),
        "irfft": ops.irfft(wave, 5),
    }


def layers():
    x, y, unit, p, cube, labels, image, taps, shift, gain = given("x y unit p cube labels image taps shift gain")
    byte_image, byte_taps = ops.cast(image * 50, "i8"), ops.cast(taps * 50, "i8")
    window = {"stride": [2, 1], "padding": [1, 0], "dilation": [1, 2], "groups": 2}
    return {
        "dense": ops.dense(x, 3, name="fc"),
        "shared_dense": ops.dense(y, 3, bias=False, init=0.5, share="tied", name="plain"),
        "conv": ops.conv(image, taps, shift, **window),
        "integer_conv": ops.conv(byte_image, byte_taps, groups=2, dtype="i32"),
        "conv_transpose": ops.conv_transpose(image, taps, shift, output_padding=[1, 0], **window),
        "integer_conv_transpose": ops.conv_transpose(byte_image, byte_taps, dtype="i32"),
        "max_pool": ops.max_pool(image, [3, 2], stride=[1, 2], padding=1),
        "avg_pool": ops.avg_pool(image, [3, 2], stride=[1, 2], padding=1),
        "softmax": ops.softmax(x, p, axis=0),
        "log_softmax": ops.log_softmax(x, p, axis=0),
        "layer_norm": ops.layer_norm(x, gain, shift, axis=0, eps=0.1),
        "rms_norm": ops.rms_norm(x, gain, shift, axis=0, eps=0.1),
        "batch_norm": ops.batch_norm(cube, eps=0.1, momentum=0.3, share="bn", name="normalised"),
        "causal_attention": ops.attention(cube, ops.sin(cube), ops.cos(cube), causal=True),
        "masked_attention": ops.attention(x, y, unit, ops.slice(p, stop=2)),
        "squared_error": ops.squared_error(x, y),
        "power_error": ops.power_error(x, y, 2.5),
        "cross_entropy": ops.cross_entropy(x, labels, ignore=3),
        "soft_cross_entropy": ops.cross_entropy(x, unit),
        "training": ops.training(),
    }


def derivatives():
    x, y = given("x y")
    mixed = ops.sin(x) * ops.cumsum(x)
    stopped, clamped, rounded = ops.stop_gradient(x), ops.clamp_pass_through(x, -1, 0.5), ops.fake_quantize(x, 4)
    return {
        "grad": ops.grad(mixed, x),
        "jvp": ops.jvp(mixed, x, y),
        "vjp": ops.vjp(mixed, x, y),
        "jacobian": ops.jacobian(mixed, x, shared=1),
        "hessian": ops.hessian(mixed, x, shared=1),
        "stop_gradient": ops.grad(stopped * x, x),
        "clamp_pass_through": ops.grad(clamped * x, x),
        "fake_quantize": ops.grad(rounded * x, x),
    }


def control():
    x, y, z, patch, matrix, gain = given("x y z patch matrix gain")

    def scaled(value):
        return value * ingot.param("factor", [], init=1)

    def step(total, product, a, b):
        return scaled(total) + a, product * b, total - product

    def grow(value, count):
        return scaled(value), count + 1, ops.max(value) < 10

    total, product, trail = ops.scan(
        x[0], y[0], y, z, function=step, carries=2, sequences=2, axis=0, reverse=True, share="loop"
    )
    grown, count, _ = ops.while_(
        gain, ops.constant(0, dtype="i32"), function=grow, max_steps=9, carries=2, share="growth"
    )
    return {
        "call": ops.call(x, function=scaled, share="block"),
        "scan_total": total,
        "scan_product": product,
        "scan_trail": trail,
        "scan_steps": ops.scan(x, function=lambda value: [ops.sin(value)], steps=3)[0],
        "then": ops.if_(ops.det(matrix) > 0, patch, then=scaled, else_=ops.neg, share="branch"),
        "else": ops.if_(ops.det(matrix) < 0, patch, then=scaled, else_=ops.neg, share="branch"),
        "while_value": grown,
        "while_count": count,
    }


def random():
    return {
        "rand": ops.rand([4000], dtype="f64", name="rand"),
        "randn": ops.randn([4000], mean=3, std=2, dtype=np.float64, name="randn"),
        "dropout": ops.dropout(ops.full([4000], 3), 0.25, name="dropout"),
    }


def graph_of(group):
    """The loss is there so that it can be run as in training too."""
    results = globals()[group]()
    loss = {"layers": "dense", "random": "dropout"}.get(group)
    return ingot.Graph(results, loss and ops.sum(results[loss]), name=group)
