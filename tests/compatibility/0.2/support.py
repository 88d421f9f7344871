"""What the tests in Python share: the stored files, the `ingot` program, and comparing with answers."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

FOLDER = Path(__file__).parent
STORED = FOLDER / "stored"
NET, TABLE, CUSTOM, TOTAL = (FOLDER / f"graphs/{name}.json" for name in ("net", "table", "custom", "total"))
MODEL = STORED / "model.onnx"
OP_GROUPS = ["elementwise", "layout", "reductions", "algebra", "layers", "derivatives", "control"]

needs_custom_ops = pytest.mark.skipif(os.environ.get("HAS_CUSTOM_OPS") == "0", reason="Ingot was built without Clang")
calls = []
"""Each successful command, with any JSON that it printed."""


def ingot(*words, status=0):
    words = [str(word) for word in words]
    done = subprocess.run([os.environ["INGOT_EXECUTABLE"], *words], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    if status == 0:
        calls.append({"words": words, "json": json.loads(done.stdout) if "--json" in words else None})
    return done


def ingot_json(*words):
    return json.loads(ingot(*words, "--json").stdout)


def run(*words):
    """The results of `ingot run`."""
    ingot("run", *words, "-o", "results.safetensors")
    return load_file("results.safetensors")


def is_near(values, wanted):
    return np.shape(values) == np.shape(wanted) and np.allclose(values, wanted, rtol=1e-4, atol=1e-4)


def check_ops(graph, answers, *words):
    results = run(graph, "--interpret", "--data", FOLDER / "ops/data.safetensors", *words)
    answers = json.loads((FOLDER / f"ops/{answers}.answers.json").read_text())
    for name, (dtype, values) in answers.items():
        wanted = np.array(values, dtype)
        assert results[name].dtype == wanted.dtype, name
        assert (is_near if wanted.dtype.kind == "f" else np.array_equal)(results[name], wanted), name


def check_random_ops(graph):
    drawn = run(graph, "--interpret", "--mode", "train", "--seed", 5)
    rand, randn, dropout = drawn["rand"], drawn["randn"], drawn["dropout"]
    assert rand.dtype == randn.dtype == np.float64 and 0 <= rand.min() < 0.01 and 0.99 < rand.max() < 1
    assert abs(rand.mean() - 0.5) < 0.02 and abs(randn.mean() - 3) < 0.15 and abs(randn.std() - 2) < 0.1
    assert is_near(np.unique(dropout), [0, 4]) and abs(np.mean(dropout == 0) - 0.25) < 0.03
    # Nothing else draws these numbers, so they are 0.2's own.
    assert is_near(rand[:2], [0.145873, 0.036799]) and is_near(randn[:2], [1.413756, 1.696157])
    assert np.flatnonzero(dropout == 0)[:4].tolist() == [1, 3, 4, 5]
    inferred = run(graph, "--interpret", "--seed", 6)
    assert (inferred["dropout"] == 3).all() and not is_near(inferred["rand"], rand)
