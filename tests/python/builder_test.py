import inspect
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ingot
from ingot import ops


def test_the_ops_are_those_of_the_table():
    written = subprocess.run([os.environ["INGOT_EXECUTABLE"], "ops", "--python"], capture_output=True, check=True)
    assert Path(ops.__file__).read_bytes() == written.stdout, "run: ingot ops --python > python/ingot/ops.py"


def test_shapes_are_known_at_once():
    tokens = ingot.dim("tokens", max=32)
    x = ingot.input("x", ["batch", tokens, 6])
    assert (x @ np.ones((6, 2), np.float32)).shape == ("batch", tokens, 2)
    assert x.reshape(-1, 3).shape == (x.shape[0] * tokens * 2, 3)
    assert ops.concat(x, x[:, :1], axis=1).shape[1] == 1 + tokens
    assert (tokens + 3) - tokens == 3
    assert ops.argmax(x).dtype == "i64" and (x > 0).dtype == "bool" and x.astype(np.float64).dtype == "f64"
    assert ops.dense(x, 4, name="fc").declared("weight").shape == (4, 6)


def test_an_error_names_the_users_line():
    x, y = ingot.input("x", [2, 3]), ingot.input("y", [4])
    with pytest.raises(ingot.Error) as caught:
        line = inspect.currentframe().f_lineno + 1
        x + y
    assert str(caught.value).startswith(f"{__file__}:{line}: ")
    assert "'x' is f32[2,3] and 'y' is f32[4]" in str(caught.value)


def test_a_fault_of_the_whole_graph_names_the_line_of_its_node():
    first = ops.dense(ingot.input("x", [3]), 2, share="fc")
    line = inspect.currentframe().f_lineno + 1
    second = ops.dense(first, 2, share="fc")
    with pytest.raises(ingot.Error, match=f":{line}: .*shared 'fc.weight'"):
        ingot.Graph(second)


@pytest.mark.parametrize(
    "build, message",
    [
        (lambda x: bool(x), "no value"),
        (lambda x: x[3], "outside axis 0"),
        (lambda x: x[0, 0, 0], "too many"),
        (lambda x: x + "y", "must be a tensor"),
        (lambda x: x.astype("i32") / 2, "truncates"),
        (lambda x: x + np.ones(2), "one dtype"),
        (lambda x: ingot.Graph(x + ingot.input("x", [2])), "'x' is in use"),
        (lambda x: ingot.Graph({"x": -x}), "'x' is in use"),
        (lambda x: ingot.Graph(loss=x), "the loss must be one float"),
        (lambda x: ingot.param("w", [3], value=[1.0, 2.0]), r"its value has \[2\]"),
        (lambda x: ingot.input("y", ["tokens"]), "unknown dim"),
        (lambda x: ingot.dim("n", 4) + ingot.dim("n", 5), "two ranges"),
        (lambda x: ops.call(x, function=lambda y: None), "must return a tensor"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(ingot.Error, match=message):
        build(ingot.input("x", [3, 2]))


def test_the_json_is_readable():
    x, label = ingot.input("x", ["batch", 2]), ingot.input("label", ["batch"], "i32")
    logits = ops.dense(ops.relu(ops.dense(x, 16, name="hidden")), 2, name="logits")
    assert (
        ingot.Graph(logits, ops.mean(ops.cross_entropy(logits, label)), name="xor").to_json()
        == """{
  "version": 1,
  "name": "xor",
  "inputs": {
    "x": {"shape": ["batch", 2]},
    "label": {"shape": ["batch"], "dtype": "i32"}
  },
  "nodes": {
    "hidden": {"op": "dense", "args": ["x"], "size": 16},
    "logits": {"op": "dense", "args": [{"op": "relu", "args": ["hidden"]}], "size": 2},
    "loss": {"op": "mean", "args": [{"op": "cross_entropy", "args": ["logits", "label"]}]}
  },
  "outputs": ["logits"],
  "loss": "loss"
}
"""
    )


def test_operators_and_slicing_are_numpys():
    value = np.random.default_rng(0).normal(size=(3, 4, 5)).astype(np.float32)
    picks = np.array([[2, 0], [-1, 1]])
    forms = [
        lambda x: x[1], lambda x: x[-1, ::2], lambda x: x[..., None, 1:-1], lambda x: x[None, :, -2, ::-1],
        lambda x: x[:, picks], lambda x: x.T, lambda x: 1 - x / 2 * -x, lambda x: abs(x) ** 1.5 + x**2 + 2**x,
        lambda x: value[0].T @ x, lambda x: (x > 0) & ~(x >= 1) | (x == x[0]), lambda x: x * [1.0, 2, 3, 4, 5],
        lambda x: x + value, lambda x: x < np.inf, lambda x: list(x)[2],
    ]  # fmt: skip
    x = ingot.input("x", value.shape)
    results = ingot.compile(ingot.Graph({f"y{i}": form(x) for i, form in enumerate(forms)})).infer(x=value)
    for i, form in enumerate(forms):
        np.testing.assert_allclose(results[f"y{i}"], form(value), rtol=1e-5, atol=1e-6)
        assert results[f"y{i}"].shape == form(value).shape


def test_functions_capture_values_and_have_their_own_parameters(tmp_path):
    steps, decay = ingot.input("steps", ["batch", 4, 2]), ingot.param("decay", value=np.float32(0.5))

    def scaled(x):
        return x * ingot.param("gain", value=np.float32([2, 3]))

    def cell(total, step):
        total = total * decay + ops.call(step, function=scaled, name="scale")
        return total, total

    last, totals = ops.scan(ops.full(["batch", 2], 0), steps, function=cell, name="loop")
    graph = ingot.Graph({"last": ops.call(last, function=scaled, name="after"), "totals": totals})
    assert list(json.loads(graph.to_json())["functions"]) == ["scaled", "cell"]

    graph.save(tmp_path / "net.json")
    for source in graph, tmp_path / "net.json":
        model = ingot.compile(source)
        assert set(model.params) == {"decay", "loop.scale.gain", "after.gain"}
        results = model.infer(steps=np.ones((1, 4, 2), np.float32))
        assert results["totals"][0, :, 0].tolist() == [2, 3, 3.5, 3.75]
        assert results["last"].tolist() == [[7.5, 16.875]]


def test_saving_replaces_no_trained_weights_and_no_read_only_file(tmp_path):
    graph = ingot.Graph(ingot.input("x", [1]) * ingot.param("w", value=np.complex64([1j])).astype("f32"))
    (tmp_path / "net.safetensors").write_text("trained")
    graph.save(tmp_path / "net.json")
    assert (tmp_path / "net.safetensors").read_text() == "trained"
    (tmp_path / "net.json").chmod(0o444)
    with pytest.raises(ingot.Error, match="read-only"):
        graph.save(tmp_path / "net.json")
