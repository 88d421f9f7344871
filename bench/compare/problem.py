"""A row's graph and its tensors, which Ingot and every peer get alike."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from bench.compare.ingot import Ingot
from bench.compare.rows import ROOT, Row

Json = dict[str, Any]
Arrays = dict[str, Any]  # of NumPy, PyTorch or JAX

# The number of classes or tokens behind each integer input.
CLASSES = {"label": 10, "tokens": 128, "next": 128}
TARGETS = ("target", "label", "next")


@dataclass
class Problem:
    row: Row
    graph: Json
    graph_file: Path
    data_file: Path
    params: Arrays  # in the peers' layout
    inputs: Arrays  # with the state, and without the target unless the row trains

    @property
    def layers(self) -> list[str]:
        return dense_nodes(self.graph)

    @property
    def activation(self) -> str:
        nodes = self.graph["nodes"]
        return str((nodes["ours"] if self.row.needs_chess else nodes[self.layers[1]]["args"][0])["op"])

    @property
    def target(self) -> str:
        return next(name for name in TARGETS if name in self.graph["inputs"])


def swap_layout(name: str, x: Any) -> Any:
    """Between `dense`'s weights, [outputs, inputs], and the transpose, with which the peers are faster."""
    return np.ascontiguousarray(x.T) if name.endswith(".weight") else x


def dense_nodes(graph: Json) -> list[str]:
    return [name for name, node in graph["nodes"].items() if node["op"] == "dense"]


def restack(graph: Json, row: Row) -> None:
    """Rebuilds a stack of dense layers."""
    nodes = graph["nodes"]
    *hidden, last = dense_nodes(graph)
    widths = [row.width or nodes[name]["size"] for name in hidden]
    widths = (widths + widths[-1:] * row.depth)[: row.depth or len(widths)]
    activation = row.activation or nodes[last]["args"][0]["op"]
    x, stack = nodes[hidden[0]]["args"][0], {}
    for number, width in enumerate(widths, 1):
        stack[f"fc{number}"] = {"op": "dense", "args": [x], "size": width}
        x = {"op": activation, "args": [f"fc{number}"]}
    graph["nodes"] = stack | {last: nodes[last] | {"args": [x]}, "loss": nodes["loss"]}


def retype(part: Any, dtype: str) -> None:
    """Gives the dtype to every declaration and source that would default to f32."""
    if isinstance(part, dict):
        if part.get("op") in ("full", "multi_hot") or ("shape" in part and "op" not in part):
            part.setdefault("dtype", dtype)
        part = list(part.values())
    for child in part if isinstance(part, list) else ():
        retype(child, dtype)


def make_graph(row: Row) -> Json:
    graph: Json = json.loads((ROOT / "bench/workloads" / f"{row.workload}.json").read_text())
    graph["max_batch"] = max(graph["max_batch"], row.batch)
    if row.needs_chess:
        for param in graph["params"].values():
            param["shape"][-1] = row.width or param["shape"][-1]
        for side in (graph["nodes"]["ours"], graph["nodes"]["theirs"]):
            side["op"] = row.activation or side["op"]
    elif row.width or row.depth or row.activation:
        restack(graph, row)
    if row.dtype:
        retype(graph, row.dtype)
    return graph


def read_bulletformat(file: Path) -> Arrays:
    record = [("occupied", "u1", 8), ("pieces", "u1", 16), ("score", "<i2"), ("rest", "u1", 6)]
    boards = np.fromfile(file, record)
    occupied = np.unpackbits(boards["occupied"], axis=1, bitorder="little")
    square = np.argsort(1 - occupied, axis=1, kind="stable")[:, :32]
    nibbles = np.stack([boards["pieces"] & 15, boards["pieces"] >> 4], 2).reshape(-1, 32).astype(int)
    theirs, piece, count = nibbles >> 3, nibbles & 7, occupied.sum(1).astype(np.int32)
    used = np.arange(32) < count[:, None]
    return {
        "stm": np.where(used, 384 * theirs + 64 * piece + square, -1).astype(np.int32),
        "ntm": np.where(used, 384 * (1 - theirs) + 64 * piece + (square ^ 56), -1).astype(np.int32),
        "bucket": (count - 2) // 4,
        "target": 1 / (1 + np.exp(boards["score"][:, None] / -400)),
    }


def chess_inputs(file: Path, row: Row, rng: Any) -> Arrays:
    positions = load_file(file) if file.suffix == ".safetensors" else read_bulletformat(file)
    picked = np.arange(row.batch) % len(positions["bucket"])
    if row.order:
        rng.shuffle(picked)
    return {name: positions[name][picked] for name in ("stm", "ntm", "bucket", "target")}


def random_inputs(graph: Json, row: Row, rng: Any) -> Arrays:
    inputs = {}
    for name, declared in (graph["inputs"] | graph.get("state", {})).items():
        shape = [row.batch if size == "batch" else size for size in declared["shape"]]
        is_index = name in CLASSES
        inputs[name] = (
            rng.integers(CLASSES[name], size=shape, dtype=np.int32) if is_index else rng.normal(size=shape)
        )
    if row.workload != "lstm":
        return inputs
    return {
        name: inputs[name] for name in (("sample", "h", "c") if row.mode == "step" else ("clip", "target"))
    }


def random_param(name: str, shape: list[int], rng: Any) -> Any:
    if len(shape) > 1:
        return rng.normal(0, math.prod(shape[1:]) ** -0.5, shape)
    return rng.normal(1 if name.endswith(".weight") else 0, 0.1, shape)


def make_problem(row: Row, ingot: Ingot, chess: Path, folder: Path) -> Problem:
    graph, rng = make_graph(row), np.random.default_rng(0)
    graph_file, data_file = folder / f"{row.name}.json", folder / "data.safetensors"
    graph_file.write_text(json.dumps(graph, indent=2))

    def typed(arrays: Arrays) -> Arrays:
        real = np.float64 if row.dtype else np.float32
        return {name: x.astype(real) if x.dtype.kind == "f" else x for name, x in arrays.items()}

    params = typed({name: random_param(name, shape, rng) for name, shape in ingot.params(graph_file).items()})
    inputs = typed(chess_inputs(chess, row, rng) if row.needs_chess else random_inputs(graph, row, rng))
    inputs = {name: x for name, x in inputs.items() if row.trains or name not in TARGETS}
    save_file(params | inputs, data_file)
    return Problem(
        row, graph, graph_file, data_file, {k: swap_layout(k, x) for k, x in params.items()}, inputs
    )
