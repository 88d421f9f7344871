#!/usr/bin/env python3
"""Times `ingot compile` on long and on wide graphs, at two sizes.

    bench/scaling.py INGOT [NODES [SHAPE...]]

Prints the processor time for a tenth of NODES and for NODES (default 100,000), and the peak memory of the latter.
Each is the median of three turns.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def node(op: str, *args: Any, **attributes: Any) -> Json:
    return {"op": op, "args": args, **attributes}


def chain(size: int) -> Json:
    """Elementwise ops, each on the one before."""
    steps: list[tuple[Any, ...]] = [("tanh",), ("mul", "w"), ("add", 0.5), ("relu",), ("sub", "x")]
    nodes = {"n0": node("neg", "x")}
    for i in range(1, size):
        op, *others = steps[i % len(steps)]
        nodes[f"n{i}"] = node(op, f"n{i - 1}", *others)
    return {"nodes": nodes, "outputs": [f"n{size - 1}"]}


def layers(size: int) -> Json:
    """Products and activations in turn."""
    nodes = {"n0": node("neg", "x")}
    for i in range(1, size):
        nodes[f"n{i}"] = node("matmul", f"n{i - 1}", "m") if i % 2 else node("tanh", f"n{i - 1}")
    return {"nodes": nodes, "outputs": [f"n{size - 1}"]}


def branches(size: int) -> Json:
    """Nodes that all read the input, and meet in one concat."""
    nodes = {f"n{i}": node("mul", "x", i + 2) for i in range(size)}
    return {"nodes": nodes | {"y": node("concat", *nodes)}, "outputs": ["y"]}


def outputs(size: int) -> Json:
    """Nodes that each have their own parameter and output."""
    nodes = {f"n{i}": node("add", "x", f"p{i}") for i in range(size)}
    return {"params": {f"p{i}": {"shape": [8]} for i in range(size)}, "nodes": nodes, "outputs": list(nodes)}


def graph(shape: str, size: int) -> Json:
    made = {"chain": chain, "layers": layers, "branches": branches, "outputs": outputs}[shape.removesuffix("+loss")](size)
    if shape.endswith("+loss"):
        made["nodes"]["loss"] = node("mean", made["outputs"][0])
        made["loss"] = "loss"
    params = {"w": {"shape": [8]}, "m": {"shape": [8, 8]}}
    return {"version": 1, "inputs": {"x": {"shape": ["batch", 8], "grad": True}}, "params": params} | made


def cost(ingot: str, made: Json) -> tuple[float, int]:
    """Seconds and MiB."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "graph.json")
        file.write_text(json.dumps(made))
        _, status, usage = os.wait4(subprocess.Popen([ingot, "compile", file, "-o", folder]).pid, 0)
    if status != 0:
        sys.exit("ingot failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def main(ingot: str, nodes: str = "100000", *shapes: str) -> None:
    size = int(nodes)
    print(f"| Graph | {size // 10:,} nodes | {size:,} nodes | Ratio | Memory |\n|---|---|---|---|---|")
    for shape in shapes or ("chain", "layers", "branches", "outputs", "chain+loss", "layers+loss"):
        turns = [(cost(ingot, graph(shape, size // 10))[0], *cost(ingot, graph(shape, size))) for _ in range(3)]
        small, large, memory = map(statistics.median, zip(*turns))
        print(f"| {shape} | {small:.2f} s | {large:.1f} s | {large / small:.1f} | {memory} MiB |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
