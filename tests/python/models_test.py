import dataclasses
import os
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import ingot
from ingot import ops
from ingot._optimisers import METHODS

X = np.float32([[0, 0], [0, 1], [1, 0], [1, 1]])
LABEL = np.int32([0, 1, 1, 0])


@pytest.fixture
def model():
    x, label = ingot.input("x", ["batch", 2], grad=True), ingot.input("label", ["batch"], "i32")
    hidden = ops.dropout(ops.relu(ops.dense(x, 32, name="hidden")), 0.1)
    logits = ops.dense(hidden, 2, name="logits")
    return ingot.compile(ingot.Graph(logits, ops.mean(ops.cross_entropy(logits, label)), max_batch=100_000), seed=1)


def train(model, optimiser, steps):
    for _ in range(steps):
        model.zero_grads()
        results = model.forward_backward(x=X, label=LABEL)
        optimiser.step()
    return results


def test_training_and_inference_see_the_same_weights(model):
    model.infer(x=X)
    results = train(model, model.optimiser(ingot.AdamW(0.02)), 300)
    assert results["loss"] < 0.2 and results["grad.x"].shape == X.shape
    assert model.infer(x=X, label=LABEL)["logits"].argmax(1).tolist() == LABEL.tolist()

    model.params["logits.weight"] = 0
    model.params["logits.bias"] = [1, 2]
    assert model.infer(x=X[:1])["logits"].tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="read-only"):
        model.params["logits.bias"][0] = 5


def test_each_call_drops_other_elements(model):
    first, second = (model.forward_backward(x=X, label=LABEL)["logits"] for _ in range(2))
    model.seed -= 1
    assert np.array_equal(model.forward_backward(x=X, label=LABEL)["logits"], second)
    assert not np.array_equal(first, second)


def test_arrays_are_not_copied(model):
    x, logits = np.ones((100_000, 2), np.float32), np.empty((100_000, 2), np.float32)
    model.infer(x=X)
    tracemalloc.start()
    assert model.infer({"x": x}, {"logits": logits})["logits"] is logits
    assert tracemalloc.get_traced_memory()[1] < 10_000
    tracemalloc.stop()
    np.testing.assert_allclose(logits[-1], model.infer(x=X)["logits"][3], rtol=1e-5)


def test_arrays_may_be_laid_out_in_any_way(model):
    unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(X.shape)
    for x in np.asfortranarray(X), np.repeat(X, 2, 0)[::2], X.astype(">f4"), unaligned, X.tolist():
        assert np.array_equal(model.infer(x=x)["logits"], model.infer(x=X)["logits"])


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda m: m.infer(x=X.astype(float)), "'x' must hold float32, but it holds float64"),
        (lambda m: m.infer(x=X[:, :1]), r"'x' must have the shape \[batch=4, 2\], but it has \[4, 1\]"),
        (lambda m: m.infer(x=X[0]), r"'x' must have the shape \[batch, 2\], but it has \[2\]"),
        (lambda m: m.infer(x=X[:0]), "the dim 'batch' is from 1 to 100000"),
        (lambda m: m.infer(), "'x' is missing"),
        (lambda m: m.infer(x=X, lable=LABEL), "no input 'lable'; did you mean 'label'"),
        (lambda m: m.infer({"x": X}, {"logit": X}), "no result 'logit'"),
        (lambda m: m.infer({"x": X}, {"logits": np.empty((4, 2))}), "writable, C-contiguous array of float32"),
        (lambda m: m.infer({"x": X}, {"logits": X}), "overlap"),
        (lambda m: m.forward_backward(x=X, label=LABEL[:3]), r"'label' must have the shape \[batch=4\]"),
        (lambda m: m.forward_backward(x=X, label=[0, 1, 0.5, 0]), "'label' must hold int32"),
        (lambda m: m.forward_backward(x=X, label=LABEL + 1), "out of range"),
        (lambda m: m.optimiser(ingot.AdamW(beta1=2)), "beta1"),
        (lambda m: m.optimiser(ingot.Sgd(), settings=[ingot.Setting("head.*")]), r"head\.\*"),
        (lambda m: m.load_weights("no such file"), "no such file"),
        (lambda m: m.params.__setitem__("logits.bias", [1, 2, 3]), r"must have the shape \[2\]"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(model, call, message):
    with pytest.raises(ingot.Error, match=message):
        call(model)


def test_optimisers_have_the_runtimes_defaults_and_settings(model):
    for number, method in enumerate(METHODS):
        defaults = model._memory.model.training.contents.optimiser_defaults(number)
        assert all(getattr(defaults, key) == value for key, value in dataclasses.asdict(method()).items())

    before = {name: value.copy() for name, value in model.params.items()}
    settings = [ingot.Setting("hidden.*", frozen=True)]
    optimiser = model.optimiser(ingot.Sgd(lambda steps: 0.5 * steps), settings=settings, max_grad_norm=1e-3)
    train(model, optimiser, 2)
    assert np.array_equal(model.params["hidden.bias"], before["hidden.bias"]) and optimiser.steps == 2
    step = -0.5 * model.grads["logits.bias"] * 1e-3 / optimiser.grad_norm
    np.testing.assert_allclose(model.params["logits.bias"] - before["logits.bias"], step, rtol=1e-2)


def test_a_large_table_changes_by_its_touched_rows_and_by_what_python_writes():
    token, table = ingot.input("token", ["batch"], "i32"), ingot.param("table", [16384, 136], init=1)
    rows = ops.gather(table, token, axis=0)
    model = ingot.compile(ingot.Graph(rows, ops.sum(rows)))
    optimiser = model.optimiser(ingot.AdamW(0.25, weight_decay=0), settings=[ingot.Setting("table", sparse=True)])
    for touched in (3, 5, None):
        model.zero_grads()
        if touched is None:
            model.grads["table"][7] = 1
        else:
            model.forward_backward(token=np.int32([touched]))
        optimiser.step()
        assert optimiser.grad_norm == pytest.approx(136**0.5)
    assert np.flatnonzero(model.params["table"][:, 0] != 1).tolist() == [3, 5, 7]
    assert model.params["table"][3, 0] == pytest.approx(0.75, abs=1e-5)
    model.zero_grads()
    assert not model.grads["table"].any()


def test_a_checkpoint_resumes_bit_for_bit(model, tmp_path):
    optimiser = model.optimiser(ingot.Ranger(0.01))
    train(model, optimiser, 4)
    model.save_checkpoint(tmp_path / "run.safetensors", optimiser, seed=model.seed)
    first = train(model, optimiser, 9)["logits"]
    model.seed = model.load_checkpoint(tmp_path / "run.safetensors", optimiser, seed=0)["seed"]
    assert optimiser.steps == 4
    assert np.array_equal(train(model, optimiser, 9)["logits"], first)


def test_threads_share_a_model_and_hold_no_lock_of_pythons(model):
    batches = [np.full((50_000, 2), i, np.float32) for i in range(8)]
    expected = [model.infer(x=x)["logits"] for x in batches]
    with ThreadPoolExecutor(4) as pool:
        assert all(map(np.array_equal, pool.map(lambda x: model.infer(x=x)["logits"], batches), expected))

    # With so long a turn, the main thread can run only while the other has let go of the GIL.
    interval, seen = sys.getswitchinterval(), []
    start, inputs, out = threading.Event(), {"x": batches[0]}, {"logits": expected[0]}

    def call_until_seen():
        start.wait()
        for _ in range(1000):
            if seen:
                return seen.append("in time")
            model.infer(inputs, out)

    thread = threading.Thread(target=call_until_seen)
    sys.setswitchinterval(100)
    try:
        thread.start()
        start.set()
        time.sleep(0.001)
        seen.append("main")
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert seen == ["main", "in time"]


def test_state_grows_in_a_named_entry():
    new = ingot.input("new", [ingot.dim("tokens", 3, min=0)], "i64")
    seen = ingot.state("seen", [ingot.dim("past", 4, min=0)], "i64")
    whole = ops.concat(seen, new)
    model = ingot.compile(ingot.Graph(entries={"feed": ingot.Entry({"whole": whole}, updates={seen: whole})}))
    feed = model.entries["feed"].infer
    assert [feed(new=new)["whole"].tolist() for new in ([1, 2], [], [3])] == [[1, 2], [1, 2], [1, 2, 3]]
    with pytest.raises(ingot.Error, match="past"):
        feed(new=[4, 5])
    assert model.state["seen"].tolist() == [1, 2, 3]
    model.reset_state()
    assert feed(new=[7])["whole"].tolist() == [7]
    with pytest.raises(ingot.Error, match="default entry"):
        model.infer(new=[1])
    with pytest.raises(ingot.Error, match="no loss"):
        model.entries["feed"].zero_grads()


def test_an_onnx_model_comes_with_its_weights():
    case = Path(__file__).parents[1] / "cases/onnx/unmarked_parameters_named"
    data, expected = (safetensors.numpy.load_file(case / name) for name in ("data.safetensors", "infer.safetensors"))
    results = ingot.compile(case / "model.onnx").infer(x=data["x"])
    assert results
    for name, value in results.items():
        np.testing.assert_allclose(value, expected[name], rtol=1e-4, atol=1e-5)


def test_the_cpp_that_it_writes_gives_the_same_answers(model, tmp_path):
    train(model, model.optimiser(ingot.AdamW(0.02)), 10)
    model.write_cpp(tmp_path)
    (tmp_path / "main.cpp").write_text("""
        #include <cstdio>
        #include "ingot/load_prepared.hpp"
        #include "net.hpp"
        int main() {
          std::shared_ptr<const net::Prepared> prepared;
          ingot::load_prepared("net.safetensors", prepared).or_exit();
          net::Workspace workspace{{.batch = 1}};
          float x[] = {0, 1}, logits[2];
          net::infer(*prepared, {.x = x}, {.logits = logits}, workspace).or_exit();
          std::printf("%.9g %.9g", logits[0], logits[1]);
        }""")
    prefix = Path(os.environ["INGOT_EXECUTABLE"]).parents[1]
    files = next(prefix.glob("lib*/**/libingot_files.a"))
    subprocess.run(
        ["c++", "-std=c++20", "-O1", "-I", prefix / "include", "main.cpp", "net.cpp", files], cwd=tmp_path, check=True
    )
    printed = subprocess.run(["./a.out"], cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    np.testing.assert_allclose(np.float32(printed.split()), model.infer(x=X[1:2])["logits"][0], rtol=1e-5)
