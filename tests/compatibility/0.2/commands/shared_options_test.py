"""The options that several commands share, with each command that takes them."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from support import CUSTOM, FOLDER, MODEL, NET, STORED, TABLE, TOTAL, ingot, ingot_json, is_near, needs_custom_ops, run

# They cut the model before its head, and leave `body` as the one parameter.
FOR_ONNX = ["--dim", "frames=1:3", "--max-batch", 5, "--state", "h=h_next", "--set", "gain=2", "--output", "scaled",
            "--loss", "mse", "--freeze", "*", "--train", "body"]  # fmt: skip
FOR_CUSTOM = ["-I", FOLDER / "graphs/include", "-D", "OFFSET=10", "--stream", "time", "--weights", "bf16"]
FOR_PASSES = ["-O0", "--disable-pass", "tile-batch", "--print-passes"]


def described(built):
    return json.loads(subprocess.check_output([os.environ["DESCRIBE"], built.stdout.strip()]))


def check_cut_model(*words):
    save_file({"x": np.float32([[[1, 2], [3, 5]]]), "target": np.float32([[49, 70]])}, "data.safetensors")
    results = run(*words, "--interpret", "--mode", "fused", "--data", "data.safetensors")
    assert results.keys() == {"scaled", "loss", "grad.body", "next.h"}
    assert is_near(results["scaled"], [[50, 72]]) and is_near(results["next.h"], [[25, 36]])
    assert is_near(results["loss"], 2.5) and is_near(results["grad.body"], [[8, 16], [14, 28]])


def test_onnx_run_and_import():
    check_cut_model(MODEL, *FOR_ONNX)
    ingot("import", MODEL, "-o", "cut.json", *FOR_ONNX)
    check_cut_model("cut.json")
    check_cut_model(STORED / "imported.json")
    ingot("run", MODEL, "--interpret", *FOR_ONNX, "--dim", "frames=3", "--data", "data.safetensors", status=1)


def test_onnx_check_explain_and_opt():
    text = ingot("check", MODEL, *FOR_ONNX).stdout
    assert "f32[batch,frames,2]" in text and "scaled" in text and "target" in text and "gain" not in text
    assert "forward_backward" in ingot_json("explain", MODEL, *FOR_ONNX)["functions"]
    text = ingot("opt", MODEL, *FOR_ONNX, "--training").stdout
    assert "target" in text and "body" in text and "head" not in text


def test_onnx_compile():
    ingot("compile", MODEL, "-o", ".", *FOR_ONNX, "--name", "cut", "--save-weights", "cut.safetensors")
    header = Path("cut_c.h").read_text()
    assert re.search(r"CUT_MAX_BATCH\W+5\b", header) and re.search(r"CUT_MAX_FRAMES\W+3\b", header)
    assert all(name in header for name in ("CUT_SCALED_SIZE", "cut_state", "cut_grads")) and "gain" not in header
    assert is_near(load_file("cut.safetensors")["body"], [[1, 2], [3, 4]])


def test_onnx_build():
    built = ingot("build", MODEL, *FOR_ONNX, "--save-weights", "own.safetensors")
    assert described(built) == {"inputs": ["x", "target"], "outputs": ["scaled", "loss"], "grads": ["body"],
                                "state": ["h"], "maxima": [5, 3], "trains": 1, "streams": 0}  # fmt: skip
    assert built.stdout.startswith(os.environ.get("INGOT_CACHE_DIR", "/"))
    assert is_near(load_file("own.safetensors")["body"], [[1, 2], [3, 4]])


def test_onnx_bench():
    timed = ingot_json("bench", MODEL, *FOR_ONNX, "--mode", "fused", "--at", "frames=2", "--seconds", 0.001)
    assert (timed["mode"], timed["batch"], timed["dims"]) == ("fused", 5, {"frames": 2})


def test_onnx_cross_entropy():
    data = {"x": np.float32([[[1, 0]]]), "h": np.float32([[0, 0]]), "gain": np.array(1, np.float32)}
    save_file(data | {"target": np.int64([1])}, "data.safetensors")
    results = run(MODEL, "--interpret", "--loss", "cross_entropy", "--mode", "train", "--data", "data.safetensors")
    assert is_near(results["y"], [[-1, 0.5]]) and is_near(results["loss"], np.log1p(np.exp(-1.5)))


def test_import_streams():
    ingot("import", MODEL, "-o", "live.json", "--stream", "frames", "--output", "totals")
    np.save("x.npy", np.float32([[[1, 2], [3, 5]]]))
    assert is_near(run("live.json", "--interpret", "--data", "x.npy", "--block", 1)["totals"], [[[1, 2], [4, 7]]])


@needs_custom_ops
def test_headers_and_streams():
    np.save("x.npy", np.float32([1, -2, 2, 0, 0]))  # which is longer than one call can take
    assert is_near(run(CUSTOM, *FOR_CUSTOM, "--interpret", "--data", "x.npy")["y"], [12, 21, 47, 57, 67])
    assert "state" in ingot("check", CUSTOM, *FOR_CUSTOM).stdout
    assert "state" in ingot("opt", CUSTOM, *FOR_CUSTOM).stdout
    assert ingot_json("explain", CUSTOM, *FOR_CUSTOM)["functions"]["infer"]["kernels"] > 0
    ingot("compile", CUSTOM, *FOR_CUSTOM, "-o", ".", "--depfile", "rule.d")
    assert "floor.hpp" in Path("rule.d").read_text() and "custom_state" in Path("custom_c.h").read_text()
    ingot("check", CUSTOM, *FOR_CUSTOM[:2], status=1)
    ingot("check", CUSTOM, *FOR_CUSTOM[2:], status=1)


@needs_custom_ops
def test_headers_and_passes_in_builds():
    built = ingot("build", CUSTOM, *FOR_CUSTOM, *FOR_PASSES, "--inference-only")
    assert described(built)["streams"] == 1 and "gain" in built.stderr
    timed = ingot("bench", CUSTOM, *FOR_CUSTOM, *FOR_PASSES, "--seconds", 0.001, "--json")
    assert json.loads(timed.stdout)["dims"]["time"] == 4 and "gain" in timed.stderr


def test_passes():
    def source(*words):
        assert "table" in ingot("compile", NET, "-o", ".", "--print-passes", *words).stderr
        return Path("shared_net.cpp").read_text()

    assert len({source(), source("-O0"), source("--disable-pass", "fuse-kernels")}) == 3
    plain = ingot_json("explain", NET)
    assert plain["passes"]["fuse-kernels"] > 0
    for words in ["-O0"], ["--disable-pass", "fuse-kernels"]:
        done = ingot("explain", NET, *words, "--print-passes", "--json")
        assert json.loads(done.stdout)["passes"]["fuse-kernels"] == 0 and "line.w" in done.stderr


@pytest.mark.parametrize("encoding, bits", [("f16", 16), ("bf16", 16), ("i8", 9), ("i4", 5)])
def test_narrow_weights(encoding, bits):
    narrowed = ingot_json("explain", TABLE, "--dim", "rows=128", "--weights", encoding)["narrowed"]
    assert [(item["name"], item["bytes"], item["encoded_bytes"]) for item in narrowed] == [
        ("table", 32768, 1024 * bits)
    ]


def test_narrow_weights_elsewhere():
    def outcomes(*words):
        ingot("compile", TABLE, "-o", ".", *words)
        return ingot("check", TABLE, *words).stdout, ingot("opt", TABLE, *words).stdout, Path("table.cpp").read_text()

    assert all(plain != narrow for plain, narrow in zip(outcomes(), outcomes("--weights", "i8")))


def test_stream_key():
    np.save("x.npy", np.float32([1, 2, 3, 4, 5, 6]))
    assert is_near(run(TOTAL, "--interpret", "--data", "x.npy", "--block", 2)["y"], [1, 3, 6, 10, 15, 21])
    ingot("run", TOTAL, "--interpret", "--data", "x.npy", "--block", 5, status=1)
