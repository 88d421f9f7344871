#!/usr/bin/env python3
"""Compiles many graphs with two builds of `ingot`, and shows how the generated C++ differs.

It takes every graph and ONNX model among the tests, samples and workloads, those in any further folders, and
random graphs. A refusal is compared too. The exit status is 1 if anything differs.
"""

from __future__ import annotations

import argparse
import difflib
import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
OWN_FOLDERS = [ROOT / "tests", ROOT / "samples", ROOT / "bench"]
VARIANTS: list[list[str]] = [[], ["-O0"], ["--inference-only", "--portable"]]
# A case's flags.txt is for `ingot run`. These of its flags, each with a value, apply to `compile` as well.
MODEL_FLAGS = {"--dim", "--max-batch", "--loss", "--freeze", "--train", "-I", "-D"}


class Outcome(NamedTuple):
    lines: list[str]  # the messages, and then each file
    refused: bool
    seconds: float


class Comparison(NamedTuple):
    title: str
    old: Outcome
    new: Outcome


def graphs_in(folder: Path) -> list[Path]:
    graphs = [path for path in folder.rglob("*.json") if b'"nodes"' in path.read_bytes()]
    return sorted([*graphs, *folder.rglob("*.onnx")])


def random_graphs(hunt: Path, count: int, folder: Path) -> list[Path]:
    paths = [folder / f"random_{seed}.json" for seed in range(count)]
    for seed, path in enumerate(paths):
        path.write_bytes(subprocess.check_output([hunt, "show", str(seed)]))
    return paths


def model_flags(graph: Path) -> list[str]:
    file = graph.with_name("flags.txt")
    words = shlex.split(file.read_text()) if file.exists() else []
    return [word for flag, value in zip(words, words[1:]) if flag in MODEL_FLAGS for word in (flag, value)]


def compile_graph(ingot: Path, graph: Path, flags: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as output:
        start = time.perf_counter()
        call = subprocess.run(
            [ingot, "compile", graph.name, "-o", output, *flags], cwd=graph.parent, capture_output=True, check=False
        )
        seconds = time.perf_counter() - start
        text = call.stderr + b"".join(path.read_bytes() for path in sorted(Path(output).iterdir()))
    lines = [f"exit status {call.returncode}", *text.decode(errors="replace").splitlines()]
    return Outcome(lines, call.returncode != 0, seconds)


def compare(old: Path, new: Path, graph: Path, variant: list[str]) -> Comparison:
    flags = model_flags(graph) + variant
    title = shlex.join([str(graph), *flags])
    return Comparison(title, compile_graph(old, graph, flags), compile_graph(new, graph, flags))


def show_difference(comparison: Comparison, most_lines: int) -> None:
    lines = list(difflib.unified_diff(comparison.old.lines, comparison.new.lines, lineterm="", n=1))[2:]
    print(f"=== {comparison.title}", *lines[:most_lines], sep="\n")
    if len(lines) > most_lines:
        print(f"... and {len(lines) - most_lines} more lines")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="the ingot program from before a change")
    parser.add_argument("new", type=Path, help="the one from after it")
    parser.add_argument("folders", type=Path, nargs="*", help="further folders of graphs and models")
    parser.add_argument("--random", type=int, default=300, metavar="COUNT", help="random graphs (default 300)")
    parser.add_argument("--hunt", type=Path, help="the program that makes them (default: beside NEW)")
    parser.add_argument("--lines", type=int, default=40, help="the most to show of one difference (default 40)")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    old, new = options.old.resolve(), options.new.resolve()
    compilations = refused = different = 0
    old_seconds = new_seconds = 0.0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        graphs = [graph for folder in OWN_FOLDERS + options.folders for graph in graphs_in(folder)]
        graphs += random_graphs(options.hunt or new.with_name("hunt"), options.random, Path(scratch))
        jobs = [(old, new, graph, variant) for graph in graphs for variant in VARIANTS]
        for comparison in pool.map(lambda job: compare(*job), jobs):
            compilations += 1
            refused += comparison.old.refused and comparison.new.refused
            old_seconds += comparison.old.seconds
            new_seconds += comparison.new.seconds
            if comparison.old.lines != comparison.new.lines:
                different += 1
                show_difference(comparison, options.lines)
    print(f"{different} of {compilations} compilations of {len(graphs)} graphs differ; both builds refuse {refused}.")
    print(f"The old build took {old_seconds:.1f} s, and the new one {new_seconds:.1f} s.")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
