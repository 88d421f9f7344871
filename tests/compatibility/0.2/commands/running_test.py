"""The options of `run` and `bench`, with the keys of their JSON."""

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from support import NET, STORED, TABLE, ingot, ingot_json, is_near, run

POINTS = ["--data", f"x={STORED}/x.npy", STORED / "target.npy"]


def test_infer():
    ingot("run", NET, "--interpret", *POINTS, "--output", "out.safetensors")
    results = load_file("out.safetensors")
    assert is_near(results["y"], [[0], [1]]) and is_near(results["norm"], [[0, 0], [1, 0.75]])
    assert results["next.calls"].tolist() == [2, 20]
    assert "[2, 20]" in ingot("run", NET, "--interpret", *POINTS).stdout


@pytest.mark.parametrize("mode", ["train", "fused"])
def test_train(mode):
    results = run(NET, "--interpret", "--mode", mode, *POINTS, STORED / "shards.index.json")
    assert is_near(results["loss"], 2.5) and is_near(results["grad.line.w"], [[5], [8]])
    assert is_near(results["grad.x"], [[-2, 1], [4, -2]]) and is_near(results["next.norm.running_mean"], [1.1, 2.15])


def test_checkpoint_as_data():
    np.save("new.npy", np.int64([9]))
    results = run(NET, "--interpret", "--entry", "remember", "--data", STORED / "checkpoint.safetensors", "new.npy")
    assert results["all"].tolist() == [7, 8, 9]


def test_generated_code(monkeypatch):
    np.save("features.npy", np.int32([[0, 1], [2, -1]]))
    words = ["-O0", "--disable-pass", "tile-batch", "--threads", 2]
    done = ingot(
        "run", NET, "--entry", "board", "--data", "features.npy", *words, "--print-passes", "-o", "out.safetensors"
    )
    assert load_file("out.safetensors")["sums"].tolist() == [[20, 30, 40, 50], [40, 45, 50, 55]]
    assert "table" in done.stderr

    for variable, value in ("INGOT_EMULATOR", "false"), ("CXX", "false"), ("INGOT_CXXFLAGS", "-fno-such-option"):
        with monkeypatch.context() as patch:
            patch.setenv(variable, value)
            ingot("run", NET, "--entry", "board", "--data", "features.npy", *words, status=1)


def test_compare():
    table = np.linspace(-1, 2, 4096, dtype=np.float32).reshape(64, 64) ** 3
    save_file({"table": table, "word": np.int32([5, 60])}, "data.safetensors")
    compared = ingot_json("run", TABLE, "--interpret", "--weights", "f16", "--compare", "--data", "data.safetensors")
    plain = table[[5, 60]].astype(np.float64)
    narrow = plain.astype(np.float16).astype(np.float64)

    def cosine(a, b):
        return np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)

    wanted = {
        "max_abs_error": abs(narrow - plain).max(),
        "relative_error": np.linalg.norm(narrow - plain) / np.linalg.norm(plain),
        "cosine": cosine(plain, narrow),
        "min_row_cosine": min(map(cosine, plain, narrow)),
        "same_argmax": 1,
        "equal": np.mean(plain == narrow),
        "not_finite": 0,
    }
    assert {key: compared["outputs"]["row"][key] for key in wanted} == pytest.approx(wanted, rel=1e-9)
    assert compared["options"] == "--weights f16"


def test_bench():
    words = ["bench", NET, "--entry", "board", "--incremental", "--seconds", 0.02, "--profile"]
    timed = ingot_json(*words, "--batch", 3, "--threads", 2, "--seed", 4)
    assert (timed["mode"], timed["batch"], timed["threads"]) == ("incremental", 3, 2) and timed["calls"] > 0
    assert 0 < timed["min_us"] <= timed["median_us"] and 0 < timed["p999_us"] <= timed["max_us"]
    assert any("sums" in node for kernel in timed["kernels"] for node in kernel["nodes"])
    for kernel in timed["kernels"]:
        assert kernel["function"].startswith("infer") and kernel["kernel"]
        assert 0 <= kernel["share"] <= 1 and kernel["flops"] >= 0 and kernel["gflops"] >= 0
        assert kernel["us"] == pytest.approx(kernel["share"] * timed["min_us"], rel=0.01, abs=0.001)

    np.save("features.npy", np.int32([[0, 1], [1, 2]]))
    assert ingot_json(*words, "--data", "features.npy")["batch"] == 1
    np.save("features.npy", np.int32([[3, 3]]))
    ingot(*words, "--data", "features.npy", status=1)
