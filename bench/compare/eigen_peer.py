"""The hand-written models in bench/eigen_peer.cpp."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np

from bench.compare.peer import Peer
from bench.compare.problem import Problem

# For each row: its layers, its state, its input and the size of its output.
MODELS = {
    "tiny-infer-1": (("fc1", "fc2", "y"), (), "x", 4),
    "lstm-step-1": (("cell.ih", "cell.hh", "cell.y"), ("h", "c"), "sample", 1),
}


def eigen_peer(problem: Problem, library_file: Path) -> Peer:
    layers, state, input_name, outputs = MODELS[problem.row.name]
    arrays = [problem.params[f"{layer}.{part}"] for layer in layers for part in ("weight", "bias")]
    numbers = np.concatenate([x.ravel() for x in arrays + [problem.inputs[name] for name in state]])
    library = ctypes.CDLL(str(library_file))
    load, run = (library[f"{problem.row.workload}_{verb}"] for verb in ("load", "run"))
    output = np.empty(outputs, np.float32)
    x, y = problem.inputs[input_name].ctypes, output.ctypes

    def first_result() -> Any:
        load(numbers.ctypes)
        run(x, y, 1)
        return output

    calls = 2000
    return Peer(lambda: run(x, y, calls), calls, first_result)
