"""The workloads in JAX, each in the fastest form that was found."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental.sparse import BCSR

from bench.compare.peer import Peer
from bench.compare.problem import Arrays, Problem


def crelu(x: Array) -> Array:
    return jnp.where(x > 0, jnp.where(x < 1, x, 1), 0)


ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": jax.nn.relu,
    "tanh": jnp.tanh,
    "sigmoid": jax.nn.sigmoid,
    "gelu": lambda x: x * 0.5 * (1 + jax.lax.erf(x * 0.5**0.5)),
    "silu": jax.nn.silu,
    "crelu": crelu,
    "screlu": lambda x: crelu(x) ** 2,
    "pairwise_mul": lambda x: jnp.multiply(*jnp.split(crelu(x), 2, 1)),
}


def linear(p: Arrays, name: str, x: Array) -> Array:
    return x @ p[name + ".weight"] + p[name + ".bias"]


def stack(p: Arrays, x: Array, layers: list[str], activation: str) -> Array:
    for name in layers[:-1]:
        x = ACTIVATIONS[activation](linear(p, name, x))
    return linear(p, layers[-1], x)


def cnn(p: Arrays, image: Array) -> Array:
    x = image.transpose(0, 2, 3, 1)
    for stage in "12":
        x = jax.lax.conv_general_dilated(
            x, p["w" + stage], (1, 1), "SAME", None, None, ("NHWC", "OIHW", "NHWC")
        )
        n, h, w, _ = x.shape
        x = jax.nn.relu(x + p["b" + stage]).reshape(n, h // 2, 2, w // 2, 2, -1).max((2, 4))
    return linear(p, "logits", x.transpose(0, 3, 1, 2).reshape(len(x), -1))


def transformer(p: Arrays, tokens: Array) -> Array:
    def norm(name: str, x: Array) -> Array:
        return jax.nn.standardize(x, epsilon=1e-5) * p[name + ".weight"] + p[name + ".bias"]

    x = (p["embedding"][tokens] + p["position"]).reshape(-1, 64)
    for block in ("block1.", "block2."):
        qkv = linear(p, block + "qkv", norm(block + "ln1", x)).reshape(-1, 64, 3, 4, 16)
        q, k, v = qkv.transpose(2, 0, 3, 1, 4)
        heads = jax.nn.softmax(jnp.where(jnp.tri(64, dtype=bool), q @ k.mT / 4, -jnp.inf)) @ v
        x = x + linear(p, block + "proj", heads.swapaxes(1, 2).reshape(-1, 64))
        x = x + linear(
            p, block + "down", ACTIVATIONS["gelu"](linear(p, block + "up", norm(block + "ln2", x)))
        )
    return linear(p, "logits", norm("ln", x))


def lstm(p: Arrays, clip: Array) -> Array:
    def cell(carry: tuple[Array, Array], x: Array) -> tuple[tuple[Array, Array], Array]:
        h, c = carry
        i, f, g, o = jnp.split(linear(p, "cell.ih", x) + linear(p, "cell.hh", h), 4, 1)
        c = jax.nn.sigmoid(f) * c + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    zeros = jnp.zeros((len(clip), len(p["cell.hh.weight"])), clip.dtype)
    return linear(p, "cell.y", jax.lax.scan(cell, (zeros, zeros), clip.swapaxes(0, 1))[1]).swapaxes(0, 1)


def nnue(p: Arrays, d: Arrays, layers: list[str], activation: str) -> Array:
    def sum_rows(slots: Array) -> Array:
        table, (rows, width) = p["table"], slots.shape
        used, columns = (slots >= 0).astype(table.dtype).ravel(), jnp.maximum(slots, 0).ravel()
        return (
            BCSR((used, columns, width * jnp.arange(rows + 1, dtype=slots.dtype)), shape=(rows, len(table)))
            @ table
        )

    def routed(name: str, x: Array) -> Array:
        return jnp.take_along_axis(linear(p, name, x).reshape(len(x), 8, -1), d["bucket"][:, None, None], 1)[
            :, 0
        ]

    x = jnp.hstack([ACTIVATIONS[activation](sum_rows(d[side]) + p["table_bias"]) for side in ("stm", "ntm")])
    for name in layers[:-1]:
        x = ACTIVATIONS["screlu"](routed(name, x))
    return routed(layers[-1], x)


def predict(problem: Problem, p: Arrays, d: Arrays) -> Array:
    match problem.row.workload:
        case "cnn":
            return cnn(p, d["image"])
        case "transformer":
            return transformer(p, d["tokens"])
        case "lstm":
            return lstm(p, d["clip"])
        case "nnue" | "nnue_deep":
            return nnue(p, d, problem.layers, problem.activation)
    return stack(p, d[next(iter(problem.inputs))], problem.layers, problem.activation)


def gradients(problem: Problem, p: Arrays, d: Arrays) -> Any:
    def loss(p: Arrays, d: Arrays) -> Array:
        output, target = predict(problem, p, d), d[problem.target]
        if target.dtype == jnp.int32:
            return -jnp.take_along_axis(jax.nn.log_softmax(output), target.reshape(-1, 1), 1).mean()
        return jnp.mean(((jax.nn.sigmoid(output) if problem.row.needs_chess else output) - target) ** 2)

    # Adding up gradients over chunks that fit the cache is faster than one large batch.
    count, rest = divmod(problem.row.batch, 64 if problem.row.workload == "nnue" else 512)
    if count < 2 or rest:
        return jax.grad(loss)(p, d)

    def add(total: Arrays, chunk: Arrays) -> tuple[Arrays, None]:
        return jax.tree.map(jnp.add, total, jax.grad(lambda p: loss(p, chunk) / count)(p)), None

    chunks = {name: x.reshape(count, -1, *x.shape[1:]) for name, x in d.items()}
    return jax.lax.scan(add, jax.tree.map(jnp.zeros_like, p), chunks)[0]


def jax_peer(problem: Problem) -> Peer:
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    jax.config.update("jax_enable_x64", problem.row.dtype == "f64")
    params, inputs = jax.device_put((problem.params, problem.inputs))
    if problem.row.trains:
        train = jax.jit(lambda p, d: gradients(problem, p, d))
        return Peer(lambda: jax.block_until_ready(train(params, inputs)))
    infer = jax.jit(lambda d: predict(problem, params, d))  # the weights are constants, as for ONNX Runtime
    return Peer(lambda: infer(inputs).block_until_ready())
