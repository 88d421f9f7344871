"""Building graphs: docs/python.md. The interpreter runs them, which needs no C++ compiler."""

import json

import numpy as np
import pytest
from every_op import DATA, given, graph_of
from safetensors.numpy import load_file

import ingot
from ingot import ops
from support import FOLDER, OP_GROUPS, check_ops, check_random_ops, is_near, needs_custom_ops, run


def results_of(graph, *words):
    graph.save("graph.json")
    return run("graph.json", "--interpret", *words)


@pytest.mark.parametrize("group", OP_GROUPS)
def test_ops(group):
    graph_of(group).save("graph.json")
    check_ops("graph.json", group)


def test_random_ops():
    graph_of("random").save("graph.json")
    check_random_ops("graph.json")


@needs_custom_ops
def test_custom_op(tmp_path):
    (tmp_path / "twice.hpp").write_text("inline float twice(float x) { return 2 * x; }")
    y = ops.custom(ops.constant([1, 2]), function="twice", include=tmp_path / "twice.hpp")
    assert is_near(results_of(ingot.Graph({"y": y}))["y"], [2, 4])


def test_tensors_act_as_arrays():
    def expressions(x, y, unit, i, j, rows):
        return [
            -x + 2 * y - abs(x) / unit, 1 - 1 / unit + x**2 + unit**y + 2**x, x @ y.T, (i << j) >> 1,
            (x < y) & (x <= 0) | ~(x > y) & (x >= 0), (i == j) | (i != 0), x.reshape(4, 2), x.astype(np.int32),
            x[1], x[:, ::-2], x[..., None], x[:, rows], x * np.float32([1, 2, 3, 4]),
        ]  # fmt: skip

    names = "x y unit i j rows"
    tensors, arrays = expressions(*given(names)), expressions(*(DATA[name] for name in names.split()))
    graph = ingot.Graph({f"r{n}": tensor for n, tensor in enumerate(tensors)})
    results = results_of(graph, "--data", FOLDER / "ops/data.safetensors")
    for n, (tensor, array) in enumerate(zip(tensors, arrays)):
        assert isinstance(tensor, ingot.Tensor) and tensor.shape == array.shape and is_near(results[f"r{n}"], array), n
    assert tensors[0].dtype == "f32"


def test_declarations_and_entries():
    time = ingot.dim("time", max=4, min=2)
    assert isinstance(time, ingot.Size) and (2 * time + 4) // 2 - time == 2
    x = ingot.input("x", [time], grad=True)
    gain, fixed = ingot.param("gain", value=np.float32(3)), ingot.param("fixed", value=np.float32(1), grad=False)
    count, total = ingot.state("count", [], "i32", init=5), ingot.state("total", value=np.float32(7))
    layer = ops.dense(ops.full([1, 2], 1), 3, name="layer")
    assert layer.declared("weight").shape == (3, 2)
    graph = ingot.Graph(
        [ops.add(x, total, name="moved")],
        ops.sum(x * gain * fixed),
        wrt="gain",
        updates={count: count + 1},
        entries={"live": ingot.Entry({"sums": ops.cumsum(x)}, stream=time)},
        name="built",
        max_batch=3,
    )
    np.save("x.npy", np.float32([1, 2]))
    results = results_of(graph, "--mode", "train", "--data", "x.npy")
    assert is_near(results["moved"], [8, 9]) and results["next.count"] == 6 and "grad.fixed" not in results
    assert is_near(results["grad.gain"], 3) and is_near(results["grad.x"], [3, 3])
    assert load_file("graph.initial.safetensors")["gain"] == 3
    assert json.loads(graph.to_json()).items() >= {"name": "built", "max_batch": 3}.items()

    np.save("x.npy", np.ones(6, np.float32))
    assert results_of(graph, "--entry", "live", "--data", "x.npy")["sums"][-1] == 6
    assert results_of(ingot.Graph({"sums": ops.cumsum(x)}, stream=time), "--data", "x.npy")["sums"][-1] == 6


def test_error():
    with pytest.raises(ingot.Error, match="builder_test.py"):
        ops.add(*given("x i"))
