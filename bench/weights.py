"""Measures how fast large weights are read, and what it takes to start with them.

    python3 bench/weights.py stream [--arch ARCH]  # one row times 256 MiB, beside the memory's bandwidth
    python3 bench/weights.py start MODEL.onnx      # the time and memory of each way to a snapshot
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/bench/weights"
WEIGHT_BYTES = 256 << 20
DEPTH = 8192
TURNS = 4

# The dtype of the codes, their bits, and the weights that share an f16 scale.
FORMS = {
    "f16": ("f16", 16, None),
    "bf16": ("bf16", 16, None),
    "i8, a scale for each column": ("i8", 8, DEPTH),
    "i8, groups of 32": ("i8", 8, 32),
    "i4, groups of 128": ("i8", 4, 128),
    "i4, groups of 32": ("i8", 4, 32),
}


def output_of(*command: str | Path, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout


def built(ingot: Path, target: str, arch: str, model: Path | None = None) -> Path:
    options = [f"-DINGOT_EXECUTABLE={ingot}", f"-DARCH={arch}", f"-DMODEL={model or ''}"]
    output_of("cmake", "-S", ROOT / "bench", "-B", BUILD, "-G", "Ninja", *options)
    output_of("cmake", "--build", BUILD, "--target", target)
    return BUILD / target


def as_f32(name: Any) -> dict[str, Any]:
    return {"op": "cast", "args": [name], "dtype": "f32"}


def product_graph(dtype: str, bits: int, group: int | None) -> tuple[dict[str, Any], int]:
    """A graph that decodes its weights itself, and their bytes with those of the scales."""
    columns, length = WEIGHT_BYTES * 8 // bits // DEPTH, group or DEPTH
    groups = [columns, DEPTH // length]
    params = {"codes": {"shape": [*groups, length // 2 if bits == 4 else length], "dtype": dtype, "init": 3}}
    weights = as_f32({"op": "nibbles", "args": ["codes"]} if bits == 4 else "codes")
    if group:
        params["scales"] = {"shape": [*groups, 1], "dtype": "f16", "init": 0.5}
        weights = {"op": "mul", "args": [weights, as_f32("scales")]}
    matrix = {"op": "transpose", "args": [{"op": "reshape", "args": [weights], "shape": [columns, DEPTH]}]}
    graph = {
        "version": 1,
        "inputs": {"x": {"shape": [1, DEPTH]}},
        "params": params,
        "nodes": {"y": {"op": "matmul", "args": ["x", matrix]}},
        "outputs": ["y"],
    }
    return graph, WEIGHT_BYTES + (2 * groups[0] * groups[1] if group else 0)


def stream(ingot: Path, arch: str) -> None:
    memory_speed = built(ingot, "memory_speed", arch)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    file, environment = BUILD / "product.json", os.environ | {"INGOT_CXXFLAGS": f"-march={arch}"}
    limit, best = 0.0, dict.fromkeys(FORMS, 0.0)
    for _ in range(TURNS):
        for name, form in FORMS.items():
            graph, size = product_graph(*form)
            file.write_text(json.dumps(graph))
            report = json.loads(output_of(ingot, "bench", file, "--json", "--seconds", "0.5", env=environment))
            best[name] = max(best[name], size / report["min_us"] / 1e3)
            limit = max(limit, float(output_of(memory_speed)))
    print(f"One core reads {limit:.1f} GB/s.\n\n| Weights | GB/s | Of that |\n|---|--:|--:|")
    for name, speed in best.items():
        print(f"| {name} | {speed:.1f} | {speed / limit:.0%} |")


def start(ingot: Path, model: Path) -> None:
    program = built(ingot, "start_up", "native", model.resolve())
    os.sync()
    size = (BUILD / "ingot_graphs/model/model.safetensors").stat().st_size / 2**20
    print(f"The weights have {size:.0f} MiB.\n\n| From | Ready, ms | Peak, MiB | Then, MiB |\n|---|--:|--:|--:|")
    for way in ("params", "file", "cache", "embedded"):
        time, peak, then = min([float(word) for word in output_of(program, way).split()] for _ in range(TURNS))
        print(f"| {way} | {time:.1f} | {peak:.0f} | {then:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ingot", type=Path, default=ROOT / "build/release/bin/ingot")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("stream").add_argument("--arch", default="native")
    actions.add_parser("start").add_argument("model", type=Path)
    args = parser.parse_args()
    if args.action == "stream":
        stream(args.ingot.resolve(), args.arch)
    else:
        start(args.ingot.resolve(), args.model)


if __name__ == "__main__":
    main()
