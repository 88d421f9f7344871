"""Writes the cases of ONNX Runtime's own ops, with its results as the answers: record_onnx.py

It needs numpy, onnx, onnxruntime and safetensors. A case has several small nodes, so that few programs are built.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from safetensors.numpy import save_file

random = np.random.default_rng(0)


class Case:
    def __init__(self):
        self.nodes, self.weights, self.data, self.outputs = [], [], {}, []

    def input(self, array):
        self.data[name := f"x{len(self.data)}"] = array
        return name

    def operand(self, given):
        if isinstance(given, str):
            return given
        self.weights.append(numpy_helper.from_array(np.asarray(given), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def node(self, op, *operands, results=(0,), **attributes):
        """Operands are names, or arrays that become weights. `results` has the positions of the outputs."""
        names = [f"{op}_{len(self.nodes)}_{at}" if at in results else "" for at in range(max(results) + 1)]
        domain = "" if onnx.defs.has(op) and op not in ("Attention", "Gelu") else "com.microsoft"
        self.nodes.append(helper.make_node(op, [self.operand(x) for x in operands], names, domain=domain, **attributes))
        self.outputs += filter(None, names)
        return names

    def write(self, folder):
        def port(name, array):
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)

        def model(outputs):
            graph = helper.make_graph(self.nodes, "case", [port(*x) for x in self.data.items()], outputs, self.weights)
            opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
            return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(model(map(helper.make_empty_tensor_value_info, self.outputs)), options)
        answers = dict(zip(self.outputs, session.run(None, self.data)))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.onnx").write_bytes(model([port(*x) for x in answers.items()]))
        save_file(self.data, folder / "data.safetensors")
        save_file(answers, folder / "infer.safetensors")


def normal(*shape):
    return random.standard_normal(shape, np.float32)


def scales(*shape):
    return random.uniform(0.01, 0.03, shape).astype(np.float32)


def whole(dtype, low, high, *shape):
    return random.integers(low, high, shape).astype(dtype)


def u8(*shape):
    return whole(np.uint8, 0, 256, *shape)


def i8(*shape):
    """Of seven bits, so that ONNX Runtime's sums saturate on no CPU."""
    return whole(np.int8, -64, 64, *shape)


def encoding(scale, zero):
    return np.float32(scale), np.uint8(zero)


def quantised_products(c):
    rows, picture, x, y = c.input(u8(3, 24)), c.input(u8(2, 4, 6, 5)), encoding(0.0213, 117), encoding(0.171, 131)
    c.node("QLinearMatMul", rows, *x, i8(24, 35), scales(35), np.zeros(35, np.int8), *y)
    c.node("QLinearMatMul", rows, *x, whole(np.uint8, 0, 128, 24, 7), *encoding(0.0119, 61), *y)
    bias = whole(np.int32, -999, 999, 6)
    c.node("QLinearConv", picture, *x, i8(6, 4, 3, 3), scales(6), np.zeros(6, np.int8), *y, bias, pads=[1, 0, 1, 2])
    c.node("QLinearConv", picture, *x, i8(6, 2, 2, 2), scales(), np.int8(3), *y, group=2, strides=[2, 1])
    c.node("QGemm", rows, *x, i8(6, 24), scales(6), np.zeros(6, np.int8), bias, *y, transB=1)
    c.node("QGemm", rows, *x, i8(3, 6), scales(), np.int8(-2), bias, transA=1, alpha=0.5)
    c.node("MatMulIntegerToFloat", rows, i8(24, 33), x[0], scales(33), x[1], i8(33), normal(33))
    c.node("DynamicQuantizeMatMul", c.input(normal(2, 3, 24)), i8(24, 33), scales(), np.int8(5), normal(33))


def quantised_maps(c):
    a, b = (c.input(u8(2, 3, 4, 5)), *encoding(0.02137, 117)), (c.input(u8(2, 3, 4, 5)), *encoding(0.03719, 90))
    y = encoding(0.04331, 101)
    c.node("QLinearAdd", *a, *b, *y)
    c.node("QLinearAdd", *a, u8(5), *b[1:], *y)
    c.node("QLinearMul", *a, *b, *y)
    c.node("QLinearLeakyRelu", *a, *y, alpha=0.2)
    c.node("QLinearSigmoid", *a, *encoding(1 / 256, 0))
    c.node("QLinearSoftmax", *a, *encoding(1 / 256, 0), axis=-1, opset=13)
    c.node("QLinearConcat", *y, *a, *b, axis=1)
    c.node("QLinearWhere", c.input(normal(2, 3, 4, 5) > 0), *a, *b, *y)
    c.node("QLinearAveragePool", *a, *y, kernel_shape=[3, 3], pads=[1, 1, 1, 1], strides=[2, 2])
    c.node("QLinearAveragePool", *a, *y, kernel_shape=[2, 2], channels_last=1)
    c.node("QLinearGlobalAveragePool", *a, *y, channels_last=0)
    c.node("QLinearGlobalAveragePool", *a, *y, channels_last=1)


def blocks(c):
    x = c.input(normal(3, 40))
    for bits, zeros in ((4, u8(6 * 2)), (4, ""), (8, u8(6 * 3))):
        c.node("MatMulNBits", x, u8(6, 3, 2 * bits), scales(6 * 3), zeros, "", normal(6), K=40, N=6, bits=bits, block_size=16)
    rows = c.input(whole(np.int64, 0, 5, 2, 3))
    c.node("GatherBlockQuantized", u8(5, 16), rows, scales(5, 2), block_size=16, bits=4)
    c.node("GatherBlockQuantized", u8(5, 32), rows, scales(5, 2), u8(5, 2), block_size=16, bits=8)


def fused_layers(c):
    x, skip = c.input(normal(2, 5, 8)), c.input(normal(2, 5, 8))
    c.node("SkipLayerNormalization", x, skip, normal(8), normal(8), normal(8), results=(0, 3), epsilon=0.01)
    c.node("SkipLayerNormalization", x, skip, normal(8))
    for op, bias in (("BiasGelu", [normal(8)]), ("FastGelu", [normal(8)]), ("FastGelu", []), ("Gelu", []), ("QuickGelu", [])):
        c.node(op, x, *bias)
    ids, segments = c.input(whole(np.int32, 0, 7, 2, 5)), c.input(whole(np.int32, 0, 2, 2, 5))
    mask = c.input(np.int32([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]]))
    tables, norm = (normal(7, 8), normal(9, 8)), (normal(8), normal(8))
    c.node("EmbedLayerNormalization", ids, segments, *tables, normal(2, 8), *norm, mask, results=(0, 1, 2))
    c.node("EmbedLayerNormalization", ids, "", *tables, "", *norm, "", segments, results=(0, 1))


def fused_attention(c):
    x, memory = c.input(normal(2, 5, 8)), c.input(normal(2, 3, 8))
    lengths, flags = c.input(np.int32([3, 5])), c.input(np.int32([[1, 0, 1, 1, 0], [0, 1, 1, 1, 1]]))
    projections = 0.4 * normal(8, 24), normal(24)
    c.node("Attention", x, *projections, lengths, num_heads=2)
    c.node("Attention", x, 0.4 * normal(8, 20), normal(20), flags, "", normal(1, 2, 5, 5), num_heads=2, qkv_hidden_sizes=[8, 8, 4])
    c.node("Attention", x, *projections, "", c.input(normal(2, 2, 2, 3, 4)), results=(0, 1), num_heads=2, unidirectional=1)
    pairs = c.input(whole(np.int32, 0, 2, 2, 5, 3))
    c.node("MultiHeadAttention", x, memory, memory, normal(24), pairs, num_heads=2, scale=0.3, mask_filter_value=-3.0)
    past = c.input(normal(2, 2, 3, 4)), c.input(normal(2, 2, 3, 4))
    c.node("MultiHeadAttention", x, x, x, "", "", "", *past, results=(0, 1, 2), num_heads=2, unidirectional=1)
    c.node("MultiHeadAttention", x, *past, normal(24), num_heads=2)


if __name__ == "__main__":
    for build in (quantised_products, quantised_maps, blocks, fused_layers, fused_attention):
        build(case := Case())
        case.write(Path(__file__).with_name("onnx_runtime") / build.__name__)
