"""Graphs that are hard on the C++ compiler's warnings, or on the stack."""

from typing import Any

Json = dict[str, Any]


def op(name: str, *args: Any, **attributes: Any) -> Json:
    return {"op": name, "args": list(args), **attributes}


def tensor(*shape: int | str, dtype: str = "f32") -> Json:
    return {"shape": list(shape), "dtype": dtype}


def graph(inputs: Json, params: Json, nodes: Json, **more: Any) -> Json:
    return {"version": 1, "inputs": inputs, "params": params, "nodes": nodes, "outputs": ["y"], **more}


def pointwise_conv(channels: int, length: int) -> Json:
    """A product of one row, whose panels leave no tail."""
    params = {"w": tensor(1, channels, 1), "b": tensor(1)}
    return graph({"x": tensor(1, channels, length)}, params, {"y": op("conv", "x", "w", "b")})


def weighted_slots(slots: int) -> Json:
    inputs = {"i": tensor("batch", slots, dtype="i32"), "v": tensor("batch", slots)}
    return graph(inputs, {"w": tensor(100, 16)}, {"y": op("matmul", op("multi_hot", "i", "v", size=100), "w")})


def channel_softmax(channels: int, values: int) -> Json:
    """One kernel down the columns, which keeps that many exponentials from one sweep to the next."""
    nodes: Json = {"s0": op("softmax", "x", axis=1)}
    for i in range(1, values):
        nodes[f"s{i}"] = op("softmax", f"s{i - 1}", axis=1)
    nodes["y"] = nodes.pop(f"s{values - 1}")
    return graph({"x": tensor("batch", channels, 8, 8)}, {}, nodes)


def softmax_beside_product() -> Json:
    """A kernel with a full cache that is small enough to inline, and a product with partial sums."""
    nodes = {
        "s": op("softmax", op("softmax", "x", axis=0), axis=0),
        "y": op("matmul", op("reshape", "s", shape=[1, 256]), op("matmul", "a", "b")),
    }
    return graph({"x": tensor(128, 2), "a": tensor(256, 9000)}, {"b": tensor(9000, 16)}, nodes)


def deep_row() -> Json:
    """An inlined product of one row, too deep for one block."""
    return graph({"x": tensor(1, 8200), "w": tensor(8200, 1)}, {}, {"y": op("matmul", "x", "w")})


def deep_buckets() -> Json:
    """A sort, and then a product with partial sums."""
    inputs = {"x": tensor("batch", 9000), "bucket": tensor("batch", dtype="i32")}
    nodes = {"y": op("select", op("matmul", "x", "w"), "bucket", buckets=2048)}
    return graph(inputs, {"w": tensor(9000, 2048)}, nodes)


def many_layers(layers: int) -> Json:
    """Hundreds of buffers, and of gradients that threads share."""
    nodes: Json = {"h0": op("relu", "x")}
    for i in range(1, layers + 1):
        nodes[f"h{i}"] = op("matmul", f"h{i - 1}", f"w{i}")
    nodes["y"] = op("sum", f"h{layers}")
    params = {f"w{i}": tensor(8, 8) for i in range(1, layers + 1)}
    return graph({"x": tensor("batch", 8)}, params, nodes, loss="y")


def attention_over_time() -> Json:
    """Products and rows whose extents and strides all vary, forward and backward."""
    nodes = {
        "q": op("dense", "x", size=24),
        "y": op("attention", "q", "x", "x", causal=True),
        "loss": op("mean", op("transpose", "y", perm=[0, 2, 1])),
    }
    return graph({"x": tensor("batch", "time", 24)}, {}, nodes, dims={"time": {"max": 9000}}, loss="loss")


def names_of_the_code() -> Json:
    """Tensors that are named like what a stream, a checked cast and a band loop use."""
    inputs = {"x": tensor("time", 4), "rows": tensor(1, 2048, 32)}
    nodes = {
        "y": op("add", "x", "ranges"),
        "bytes": op("cast", "saturated", dtype="i8"),
        "Axes": op("dense", "rows", size=512),
        "z": op("dense", "Axes", size=64),
    }
    made = graph(inputs, {"ranges": tensor(4), "saturated": tensor(4)}, nodes, dims={"time": {"min": 2, "max": 64}})
    return made | {"outputs": ["y", "bytes", "z"], "entries": {"live": {"outputs": ["y"], "stream": "time"}}}


FOR_EVERY_SET = {
    "attention_over_time": attention_over_time(),
    "pointwise_conv": pointwise_conv(8, 512),
    "longer_conv": pointwise_conv(3, 2048),
    "two_weighted_slots": weighted_slots(2),
    "sixteen_weighted_slots": weighted_slots(16),
    "channel_softmax": channel_softmax(256, 1),
    "four_softmaxes": channel_softmax(64, 4),
    "softmax_beside_product": softmax_beside_product(),
    "deep_row": deep_row(),
    "deep_buckets": deep_buckets(),
}

# These take long to build, and their stack does not depend on the instruction set.
FOR_ONE_SET = {"many_layers": many_layers(300), "names_of_the_code": names_of_the_code()}
