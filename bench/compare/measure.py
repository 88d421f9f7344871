"""One row: checks that all agree, and then times them in turns."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from bench.compare import eigen_peer
from bench.compare.ingot import Ingot
from bench.compare.jax_peer import jax_peer
from bench.compare.peer import Peer, Timing
from bench.compare.problem import Arrays, Problem, swap_layout
from bench.compare.torch_peers import onnx_runtime_peer, torch_peer

# Of a tensor's norm. In f32, rounding puts a few activations on the other side of a kink.
TOLERANCE = {np.dtype("float32"): 1e-3, np.dtype("float64"): 1e-9}


@dataclass
class Measurement:
    ingot: dict[str, Timing]  # "one" and "two" threads; in training also "separate", for forward and backward
    peers: dict[str, Timing]

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda name: self.peers[name].min_us)


def make_peers(problem: Problem, ingot: Ingot, avx2: bool) -> dict[str, Peer]:
    row, peers = problem.row, {}
    if row.name in eigen_peer.MODELS:
        peers["Eigen"] = eigen_peer.eigen_peer(problem, ingot.folder / "libeigen_peer.so")
    if row.mode == "step":  # a call from Python takes many times as long as the step
        return peers
    peers["PyTorch"] = torch_peer(problem, compiled=False)
    peers["JAX"] = jax_peer(problem)
    if row.workload == "lstm":  # neither torch.compile nor the exporter traces nn.LSTM
        return peers
    if not row.trains and not avx2 and not row.dtype:  # it cannot be held to AVX2, and lacks kernels for f64
        peers["ONNX Runtime"] = onnx_runtime_peer(problem)
    return peers | {"torch.compile": torch_peer(problem, compiled=True)}


def ingot_jobs(problem: Problem) -> dict[str, tuple[list[object], int]]:
    """The words for `ingot run` and `ingot bench`, and the number of threads."""
    job: list[object] = [problem.graph_file, "--data", problem.data_file]
    if problem.row.mode == "step":
        job += ["--entry", "step"]
    if not problem.row.trains:
        return {"one": (job, 1), "two": (job, 2)}
    fused = [*job, "--mode", "fused"]
    return {"one": (fused, 1), "two": (fused, 2), "separate": ([*job, "--mode", "train"], 1)}


def ingot_result(problem: Problem, ingot: Ingot, job: list[object], threads: int) -> Arrays:
    file = problem.data_file.with_name("results.safetensors")
    ingot.run(job, file, threads)
    results = load_file(file)
    if problem.row.trains:
        return {name: swap_layout(name, results["grad." + name]) for name in problem.params}
    entry = problem.graph["entries"]["step"] if problem.row.mode == "step" else problem.graph
    return {"output": results[entry["outputs"][0]]}


def require_agreement(ours: Arrays, theirs: Any, who: str) -> None:
    for name, x in ours.items():
        expected = np.asarray(theirs[name] if isinstance(theirs, dict) else theirs).reshape(x.shape)
        error = np.linalg.norm(x - expected) / np.linalg.norm(expected)
        if not error <= TOLERANCE[x.dtype]:
            raise RuntimeError(f"{who} differ in '{name}' by {error:.2g} of its norm")


def measure(problem: Problem, ingot: Ingot, avx2: bool, rounds: int, seconds: float) -> Measurement:
    jobs, peers = ingot_jobs(problem), make_peers(problem, ingot, avx2)
    expected = {name: peer.result() for name, peer in peers.items()}
    for way, (job, threads) in jobs.items():
        result = ingot_result(problem, ingot, job, threads)
        for name in peers:
            require_agreement(result, expected[name], f"Ingot ({way}) and {name}")

    def time_ingot(job: list[object], threads: int) -> Timing:
        report = ingot.bench(job, seconds, threads)
        return Timing(report["min_us"], report["median_us"])

    timers: dict[str, Callable[[], Timing]] = {way: partial(time_ingot, *job) for way, job in jobs.items()}
    timers |= {name: partial(peer.time, seconds) for name, peer in peers.items()}
    turns = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]

    def overall(name: str) -> Timing:
        return Timing(min(t[name].min_us for t in turns), statistics.median(t[name].median_us for t in turns))

    return Measurement({way: overall(way) for way in jobs}, {name: overall(name) for name in peers})
