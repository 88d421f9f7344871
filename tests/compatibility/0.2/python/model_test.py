"""Running and training: docs/python.md. The numbers are those of the programs in C++ and C."""

import functools
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import ingot
from support import MODEL, NET, STORED, TABLE, is_near

POINTS = {"x": np.load(STORED / "x.npy"), "target": np.load(STORED / "target.npy")}
compiled = functools.cache(lambda: ingot.compile(NET, threads=2, seed=3))


@pytest.fixture
def model():
    compiled().reset_state()
    compiled().load_weights(STORED / "weights.safetensors")
    compiled().zero_grads()
    return compiled()


def test_infer(model):
    assert isinstance(model, ingot.Model) and isinstance(model.entries["board"], ingot.CompiledEntry)
    model.seed, y = 8, np.empty([2, 1], np.float32)
    first = model.infer({"x": POINTS["x"]}, {"y": y})
    assert is_near(y, [[0], [1]]) and is_near(first["norm"], [[0, 0], [1, 0.75]]) and model.seed == 9
    model.seed, model.params["line.b"] = 8, [10]
    second = model.infer(x=[[1.0, 2.0]])
    assert is_near(second["y"], [[10]]) and second["noise"] == first["noise"]
    assert model.state["calls"].tolist() == [3, 30]
    assert model.entries["board"].infer(features=[[0, 1]])["sums"].tolist() == [[20, 30, 40, 50]]
    with pytest.raises(ingot.Error):
        model.infer(x=np.zeros([5, 2], np.float32))


def test_streams(model):
    def play(*signal):
        return model.entries["live"].infer(signal=np.float32(signal))["echo"].tolist()

    assert play(1, 2, 3) == [1, 3, 106]
    copy = model.copy_state()
    assert play(4) == [210]
    model.restore_state(copy)
    model.save_weights("all.safetensors", with_state=True)
    assert play(5) == [211]
    model.reset_state()
    assert play(4) == [4]
    model.load_weights("all.safetensors", with_state=True)
    assert play(6) == [212]


def test_settings(model):
    results = model.forward_backward(**POINTS)
    assert is_near(results["loss"], 2.5) and is_near(results["grad.x"], [[-2, 1], [4, -2]])
    assert is_near(model.grads["line.w"], [[5], [8]])
    settings = [
        ingot.Setting("line.b", learning_rate_scale=2),
        ingot.Setting("line.w", weight_decay=0, min=-1.2, max=1.5, sparse=True),
    ]
    optimiser = model.optimiser(ingot.Sgd(lambda steps: 0.1 + steps, 5), settings=settings, max_grad_norm=90**0.5 / 2)
    optimiser.step()
    assert isinstance(optimiser, ingot.Optimiser) and is_near(optimiser.grad_norm, 90**0.5)
    assert is_near(model.params["line.w"], [[1.5], [-1.2]]) and is_near(model.params["line.b"], [-0.1])

    optimiser = model.optimiser(ingot.Sgd(), settings=[ingot.Setting("line.w", frozen=True)])
    optimiser.learning_rate = 1
    optimiser.step()
    assert is_near(model.params["line.w"], [[1.5], [-1.2]]) and is_near(model.params["line.b"], [-1.1])


def test_resume(model):
    moments, shrink = {"weight_decay": 0.1, "beta1": 0.8, "beta2": 0.9, "epsilon": 0.01}, model.entries["shrink"]
    optimisers = [
        model.optimiser(ingot.Sgd(learning_rate=0.01, weight_decay=0.1, momentum=0.5, nesterov=True)),
        model.optimiser(ingot.AdamW(0.02, **moments), name="second"),
        model.optimiser(ingot.RAdam(0.03, **moments, decoupled_weight_decay=True), name="third"),
        shrink.optimiser(ingot.Ranger(0.04, **moments, lookahead_period=2, lookahead_rate=0.4), name="fourth"),
    ]
    assert model.load_checkpoint(STORED / "checkpoint.safetensors", *optimisers, round=0) == {"round": 3}
    model.save_checkpoint("again.safetensors", *optimisers, round=3)
    model.load_weights(STORED / "shards.index.json")
    model.load_checkpoint("again.safetensors", *optimisers, round=0)
    for _ in range(3):
        for optimiser, entry, inputs in zip(optimisers, [model] * 3 + [shrink], [POINTS] * 3 + [{"x": POINTS["x"]}]):
            entry.zero_grads()
            entry.forward_backward(inputs)
            optimiser.step()
    assert is_near(model.params["line.w"], [[1.685655], [-1.158745]]) and optimisers[3].steps == 6
    assert is_near(model.params["table"][2, 3], 4.618682)


def test_write_cpp(model):
    model.params["line.b"] = [4]
    model.write_cpp("generated")
    assert "namespace shared_net" in Path("generated/shared_net.hpp").read_text()
    assert load_file("generated/shared_net.safetensors")["line.b"] == 4


def test_options_of_compile():
    model = ingot.compile(TABLE, dims={"rows": 128}, weights="f16", inference_only=True, options=["--dim", "batch=1:3"])
    assert model.params["table"].shape == (128, 64)
    assert model.infer(word=[0, 1, 127])["row"][2, 0] == np.float32(np.float16(0.1))
    with pytest.raises(ingot.Error):
        model.zero_grads()


def test_onnx():
    # As in commands/shared_options_test.py, so that one build serves both.
    options = "--max-batch 5 --state h=h_next --set gain=2 --output scaled --loss mse --freeze * --train body"
    model = ingot.compile(MODEL, dims={"frames": (1, 3)}, options=options.split())
    assert is_near(model.infer(x=POINTS["x"][None])["scaled"], [[50, 72]]) and list(model.grads) == ["body"]
