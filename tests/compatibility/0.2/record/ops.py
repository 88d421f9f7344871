"""How ../ops/data.safetensors and the answers beside it were made: by NumPy and PyTorch, without Ingot."""

import json
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.numpy import save_file

OPS = Path(__file__).parent.parent / "ops"
rng = np.random.default_rng(2)


def drawn(*shape, low=-2, high=2):
    return rng.uniform(low, high, shape).round(3).astype(np.float32)


data = {name: drawn(2, 4) for name in "xyz"} | {
    "unit": drawn(2, 4, low=0.1, high=0.9),
    "cube": drawn(2, 3, 4),
    "patch": drawn(2, 3),
    "image": drawn(1, 2, 3, 4),
    "taps": drawn(2, 1, 2, 2),
    "matrix": np.float32([[4, 1, 0.5], [1, 3, -1], [0.5, -1, 2]]),
    "gain": np.float32([1.5, -0.5]),
    "shift": np.float32([0.25, -1]),
    "i": np.int32([[-7, 2, 9, 0], [100, -1, 3, 4]]),
    "j": np.int32([[2, 2, 4, 1], [3, 5, 1, 7]]),
    "p": np.bool_([[1, 0, 1, 1], [1, 1, 0, 1]]),
    "q": np.bool_([[1, 0, 0, 1], [0, 1, 1, 0]]),
    "packed": np.int8([[0x17, -0x62], [127, -128]]),
    "rows": np.int64([3, 0, -1]),
    "picks": np.int64([[1, 0, 1]]),
    "slots": np.int32([[2, -1, 2], [0, 3, 1]]),
    "bucket": np.int32([1, 0]),
    "labels": np.int64([1, 3]),
    "fc.weight": drawn(3, 4),
    "fc.bias": drawn(3),
    "tied.weight": drawn(3, 4),
    "bn.weight": drawn(3),
    "bn.bias": drawn(3),
    "bn.running_mean": drawn(3),
    "bn.running_var": drawn(3, low=0.5),
}
data |= {f"{name}.factor": np.array(value, np.float32) for name, value in
         {"block": 3, "loop": 0.5, "growth": 2, "branch.then": 4}.items()}  # fmt: skip
t = {name: torch.tensor(value) for name, value in data.items()}
x, y, z, unit, cube, patch, i, j, p, q = (t[name] for name in "x y z unit cube patch i j p q".split())


def elementwise():
    same = (
        "neg abs sign square reciprocal exp exp2 expm1 sin cos tan sinh cosh tanh atan asinh erf floor ceil trunc round"
    )
    results = {name: getattr(torch, name)(x) for name in same.split()}
    results |= {name: getattr(F, name)(x) for name in "relu sigmoid silu softplus gelu".split()}
    results |= {name: getattr(torch, name)(unit) for name in "sqrt rsqrt log log2 log1p asin acos atanh".split()}
    results |= {name: getattr(torch, name)(x, y) for name in "add sub mul div maximum minimum atan2".split()}
    results |= {name: getattr(torch, name)(i, j) for name in "eq ne lt le gt ge".split()}
    return results | {
        "identity": x,
        "crelu": x.clamp(0, 1),
        "screlu": x.clamp(0, 1) ** 2,
        "sqrrelu": x.relu() ** 2,
        "gelu_tanh": F.gelu(x, approximate="tanh"),
        "rem": x.fmod(y),
        "shift_left": i << j,
        "shift_right": i >> j,
        "bit_and": i & j,
        "bit_or": i | j,
        "bit_xor": i ^ j,
        "acosh": (unit + 1).acosh(),
        "abs_pow": x.abs() ** 1.5,
        "cast": (x * 100).clamp(-128, 127).char(),
        "nibbles": torch.stack([t["packed"] << 4 >> 4, t["packed"] >> 4], -1).flatten(1),
        "leaky_relu": F.leaky_relu(x, 0.2),
        "integer_div": i.div(j, rounding_mode="trunc"),
        "pow": unit**x,
        "fma": x * y + z,
        "clamp": x.clamp(min=-0.5).minimum(unit),
        "linear_combination": 2 * x - y + 0.5 * z,
        "and": p & q,
        "or": p | q,
        "not": ~p,
        "where": x.where(p, y),
    }


def layout():
    scattered = x.numpy().copy()
    scattered[:, data["rows"]] = data["patch"]
    hot = F.one_hot(t["slots"].long() + 1, 5)[..., 1:]
    return {
        "constant": np.int16([[1, 2], [3, 4]]),
        "full": np.full([2, 1], 7, np.uint8),
        "arange": torch.arange(2, 9, 3),
        "reshape": x.reshape(-1, 2),
        "transpose": cube.permute(1, 2, 0),
        "broadcast": t["bucket"][:, None].expand(2, 3),
        "slice": data["cube"][:, 2:0:-1],
        "concat": torch.cat([x, y]),
        "pad": F.pad(x, [0, 2, 1, 0], value=9),
        "tile": np.tile(data["picks"], [2, 3]),
        "gather": np.take(data["x"], data["rows"], 1),
        "take_along_axis": np.take_along_axis(data["patch"], data["picks"], 0),
        "scatter_add": x.index_add(1, t["rows"] % 4, patch),
        "scatter": scattered,
        "multi_hot": hot.sum(1).int(),
        "multi_hot_values": (hot * patch[..., None]).sum(1),
        "select": x.reshape(2, 2, 2)[[0, 1], t["bucket"]],
        "pairwise_mul": x[:, :2] * x[:, 2:],
    }


def reductions():
    functions = {
        "sum": torch.sum,
        "mean": torch.mean,
        "max": torch.amax,
        "min": torch.amin,
        "sum_squares": lambda value, **axes: torch.sum(value**2, **axes),
        "norm": torch.linalg.vector_norm,
        "logsumexp": torch.logsumexp,
    }
    results = {name: function(cube, dim=[0, -1], keepdim=True) for name, function in functions.items()}
    results |= {"whole_" + name: function(x, dim=[0, 1]) for name, function in functions.items()}
    results["sort"], results["argsort"] = cube.sort(1, descending=True)
    results["top_values"], results["top_indices"] = cube.topk(2, 1)
    return results | {"argmax": cube.argmax(1), "cumsum": cube.cumsum(1)}


def algebra():
    wave = torch.complex(x, y)
    return {
        "matmul": cube @ x.T,
        "integer_matmul": t["packed"].int() @ t["packed"].int(),
        "gemm": 2 * patch.T @ x + 0.5,
        "einsum": torch.einsum("bik,bk->ib", cube, x),
        "solve": torch.linalg.solve(t["matrix"], patch.T),
        "cholesky": torch.linalg.cholesky(t["matrix"]),
        "det": t["matrix"].det(),
        "complex": wave,
        "real": x,
        "imag": y,
        "conj": torch.complex(x, -y),
        "fft": torch.fft.fft(wave),
        "ifft": torch.fft.ifft(wave),
        "rfft": torch.fft.rfft(x),
        "irfft": torch.fft.irfft(wave, 5),
    }


def layers(training=False):
    image, taps, gain, shift = t["image"], t["taps"], t["gain"], t["shift"]
    byte_image, byte_taps = (image * 50).trunc(), (taps * 50).trunc()
    window = {"stride": [2, 1], "padding": [1, 0], "dilation": [1, 2], "groups": 2}
    mean, variance = t["bn.running_mean"].clone(), t["bn.running_var"].clone()
    results = {
        "dense": F.linear(x, t["fc.weight"], t["fc.bias"]),
        "shared_dense": F.linear(y, t["tied.weight"]),
        "conv": F.conv2d(image, taps, shift, **window),
        "integer_conv": F.conv2d(byte_image, byte_taps, groups=2).round().int(),
        "conv_transpose": F.conv_transpose2d(image, taps, shift, output_padding=[1, 0], **window),
        "integer_conv_transpose": F.conv_transpose2d(byte_image, byte_taps).round().int(),
        "max_pool": F.max_pool2d(image, [3, 2], [1, 2], 1),
        "avg_pool": F.avg_pool2d(image, [3, 2], [1, 2], 1),
        "softmax": x.where(p, -torch.inf).softmax(0),
        "log_softmax": x.where(p, -torch.inf).log_softmax(0),
        "layer_norm": F.layer_norm(x.T, [2], gain, shift, 0.1).T,
        "rms_norm": (F.rms_norm(x.T, [2], gain, 0.1) + shift).T,
        "batch_norm": F.batch_norm(cube, mean, variance, t["bn.weight"], t["bn.bias"], training, 0.3, 0.1),
        "causal_attention": F.scaled_dot_product_attention(cube, cube.sin(), cube.cos(), is_causal=True),
        "masked_attention": F.scaled_dot_product_attention(x, y, unit, p[:, :2]),
        "squared_error": (x - y) ** 2,
        "power_error": (x - y).abs() ** 2.5,
        "cross_entropy": F.cross_entropy(x, t["labels"], ignore_index=3, reduction="none"),
        "soft_cross_entropy": F.cross_entropy(x, unit, reduction="none"),
        "training": torch.tensor(training),
    }
    if not training:
        return results
    changed = {name: results[name] for name in ("batch_norm", "training")}
    return changed | {
        "next.bn.running_mean": mean,
        "next.bn.running_var": variance,
        "grad.fc.weight": x.sum(0).expand(3, 4),
    }


def derivatives():
    def mixed(value):
        return value.sin() * value.cumsum(-1)

    def total(value):
        return mixed(value).sum()

    return {
        "grad": torch.func.grad(total)(x),
        "jvp": torch.func.jvp(mixed, (x,), (y,))[1],
        "vjp": torch.func.vjp(mixed, x)[1](y)[0],
        "jacobian": torch.vmap(torch.func.jacrev(mixed))(x),
        "hessian": torch.vmap(torch.func.hessian(total))(x),
        "stop_gradient": x,
        "clamp_pass_through": x.clamp(-1, 0.5) + x,
        "fake_quantize": (x * 4).round() / 4 + x,
    }


def control():
    total, product, trail = x[0], y[0], []
    for row in 1, 0:
        trail.insert(0, total - product)
        total, product = total * 0.5 + y[row], product * z[row]
    value, count, goes_on = t["gain"], 0, True
    while goes_on:
        value, count, goes_on = value * 2, count + 1, value.max() < 10
    return {
        "call": x * 3,
        "scan_total": total,
        "scan_product": product,
        "scan_trail": torch.stack(trail),
        "scan_steps": x.sin().sin().sin(),
        "then": patch * 4,
        "else": -patch,
        "while_value": value,
        "while_count": np.int32(count),
    }


def write(file, results):
    lines = []
    for name, value in results.items():
        array = np.asarray(value)
        if array.dtype.kind == "c":
            array = np.stack([array.real, array.imag], -1)
        short = np.vectorize(lambda number: float(f"{number:.6g}"))(array) if array.dtype.kind == "f" else array
        lines.append(f'  "{name}": {json.dumps([array.dtype.name, short.tolist()])}'.replace("-Infinity", '"-inf"'))
    (OPS / f"{file}.answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


save_file(data, OPS / "data.safetensors")
for group in elementwise, layout, reductions, algebra, layers, derivatives, control:
    write(group.__name__, group())
write("layers.train", layers(training=True))
