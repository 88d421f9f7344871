"""Checks Ingot and the peers on a real model, and has them take turns on the same cores."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import load_file

from bench.compare.ingot import Ingot
from bench.models.peers import Run, ncnn_peer, openvino_peer, ort_peer, ort_session, torch_training

Timer = Callable[[float], float]  # takes a turn of so many seconds, and gives its best time in milliseconds

BEYOND_NCNN = {"convnext_tiny"}  # its converter leaves a Gather, which it cannot load


@dataclass
class Times:
    ingot: dict[str, float]  # by build
    peers: dict[str, float]

    @property
    def lead(self) -> float:
        return min(self.peers.values()) / self.ingot["Ingot"]


def best_milliseconds(run: Run, seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def distance(got: Any, want: Any) -> float:
    """Over the norm of what is wanted, which is a tensor, or tensors by name."""
    if isinstance(want, dict):
        got, want = (np.concatenate([np.ravel(tensors[name]) for name in want]) for tensors in (got, want))
    return float(np.linalg.norm(np.ravel(got) - np.ravel(want)) / np.linalg.norm(want))


class Race:
    def __init__(self, folder: Path) -> None:
        self.model, inputs = folder / "model.onnx", folder / "data.safetensors"
        self.data = load_file(inputs)
        self.job: list[object] = [self.model, "--data", inputs]
        self.trains, self.is_quantised = folder.name.endswith("training"), folder.name.endswith("int8")
        # Rounding flips some of a net's ReLUs, which moves its gradients, and quantising magnifies it.
        self.tolerance = 0.3 if self.is_quantised else 1e-2 if self.trains else 1e-3
        if self.trains:
            self.job += ["--loss", "cross_entropy", "--mode", "fused", "--max-batch", len(self.data["target"])]
            self.want = torch_training(self.data, 1, torch.contiguous_format)()
            return
        reference = ort_session(self.model, rewrites=False)
        self.output, self.want = reference.get_outputs()[0].name, reference.run(None, self.data)[0]
        axes = (pair for port in reference.get_inputs() for pair in zip(port.shape, self.data[port.name].shape))
        self.job += [f"--dim={axis}={size}" for axis, size in dict(axes).items() if isinstance(axis, str)]

    def check(self, name: str, got: Any) -> float:
        if not (error := distance(got, self.want)) <= self.tolerance:
            raise RuntimeError(f"{name} is off by {error:.2g} on {self.model}")
        return error

    def error_of(self, ingot: Ingot, threads: int) -> float:
        ingot.run(self.job, path := ingot.folder / "results.safetensors", threads)
        results = load_file(path)
        return self.check("Ingot", results if self.trains else results[self.output])

    def peers(self, threads: int) -> dict[str, list[Run]]:
        """Each with its ways to run the model, of which the fastest counts."""
        if self.trains:
            layouts = (torch.contiguous_format, torch.channels_last)
            return {"PyTorch": [torch_training(self.data, threads, layout) for layout in layouts]}
        makers = {"ONNX Runtime": ort_peer, "OpenVINO": openvino_peer}
        if "image" in self.data and not self.is_quantised and self.model.parent.name not in BEYOND_NCNN:
            makers["ncnn"] = ncnn_peer
        return {name: [make(self.model, self.data, threads)] for name, make in makers.items()}

    def times(self, builds: dict[str, Ingot], threads: int, rounds: int, seconds: float) -> Times:
        os.sched_setaffinity(0, builds["Ingot"].cpus[-threads:])

        def turn(ingot: Ingot, seconds: float) -> float:
            return float(ingot.bench(self.job, seconds, threads)["min_us"]) / 1e3

        timers: list[tuple[str, Timer]] = [(name, partial(turn, ingot)) for name, ingot in builds.items()]
        for name, ways in self.peers(threads).items():
            for run in ways:
                self.check(name, run())
                timers.append((name, partial(best_milliseconds, run)))
        best: dict[str, float] = {}
        for name, timer in timers * rounds:
            best[name] = min(timer(seconds), best.get(name, np.inf))
        return Times({name: best.pop(name) for name in builds}, best)
