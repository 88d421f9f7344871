"""Checks and times one build of a real model at many sizes, beside builds for one size and beside the peers.

    python -m bench.onnx_sizes export FOLDER
    python -m bench.onnx_sizes check FOLDER [--ingot PATH]
    python -m bench.onnx_sizes time FOLDER [--ingot PATH] [--only NAME ...]

It needs the Python that `bench/run` makes, in build/peers.
"""

from __future__ import annotations

import argparse
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import openvino
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file

from bench.models.export import Arrays, normal, timm_resnet18
from bench.models.peers import ort_session

Timer = Callable[[], float]  # takes one turn, and gives its best time in milliseconds

TOLERANCE = 1e-4  # of the largest element
TURNS = 6
TURN_SECONDS = 0.5
RANGES = {
    "minilm": "--dim batch_size=1 --dim sequence_length=1:512",
    "resnet18": "--dim height=32:640 --dim width=32:640",
    "distilgpt2": "--dim batch_size=1 --dim sequence_length=1:128 --dim past_sequence_length=0:896"
    " --state past_key_values.*=present.*",
    "silero_vad": "--dim batch=1 --dim input.1=576 --state state=stateN --set sr=16000",
}


def export(folder: Path) -> None:
    from optimum.exporters.onnx import main_export

    for name in RANGES:
        (folder / name).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "minilm/model.onnx")
    torch.onnx.export(
        timm_resnet18(), (torch.randn(1, 3, 224, 224),), folder / "resnet18/model.onnx", input_names=["x"],
        dynamic_axes={"x": {2: "height", 3: "width"}}, dynamo=False,
    )  # fmt: skip
    main_export("distilbert/distilgpt2", folder / "distilgpt2", task="text-generation-with-past", do_validation=False)
    silero = importlib.metadata.distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    shutil.copyfile(str(silero), folder / "silero_vad/model.onnx")


def sentence(tokens: int) -> Arrays:
    ids = np.random.default_rng(0).integers(1000, 30000, (1, tokens))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def prompt(ids: list[int], past: int) -> Arrays:
    end = past + len(ids)
    return {
        "input_ids": np.array([ids]),
        "attention_mask": np.ones((1, end), np.int64),
        "position_ids": np.arange(past, end)[None],
    }


def cache(past: int) -> Arrays:
    return {f"past_key_values.{i}.{kind}": normal(1, 12, past, 64) for i in range(6) for kind in ("key", "value")}


@dataclass
class Model:
    ingot: Path
    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "model.onnx"

    def command(self, action: str, data: Arrays, flags: str | None = None) -> list[str]:
        file = self.folder / "data.safetensors"
        save_file(data, file)
        words = (RANGES[self.folder.name] if flags is None else flags).split()
        return [str(self.ingot), action, str(self.path), *words, "--data", str(file)]

    def run(self, data: Arrays) -> Arrays:
        results = self.folder / "results.safetensors"
        subprocess.run([*self.command("run", data), "-o", str(results)], check=True)
        return dict(load_file(results))


def next_state(results: Arrays) -> Arrays:
    return {name.removeprefix("next."): x for name, x in results.items() if name.startswith("next.")}


def error_of(actual: Any, expected: Any) -> float:
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def output_errors(model: Model, feeds: list[Arrays]) -> Iterator[float]:
    reference = ort_session(model.path)
    for feed in feeds:
        yield error_of(model.run(feed)[reference.get_outputs()[0].name], reference.run(None, feed)[0])


def generation_errors(model: Model, count: int = 16) -> Iterator[float]:
    """Greedy generation, in which each side goes on from its own cache. Another token is an infinite error."""
    reference = ort_session(model.path)
    ids, past, ours, theirs = [464, 3139, 286, 4881, 318], 0, cache(0), cache(0)
    for _ in range(count):
        results = model.run(prompt(ids, past) | ours)
        logits, *present = reference.run(None, prompt(ids, past) | theirs)
        ours, theirs, past = next_state(results), dict(zip(theirs, present)), past + len(ids)
        ids = [int(logits[0, -1].argmax())]
        yield error_of(results["logits"], logits) if results["logits"][0, -1].argmax() == ids[0] else np.inf


def stream_errors(model: Model, count: int = 16) -> Iterator[float]:
    """A gliding tone with overtones, in chunks, each after the last 64 samples of the one before."""
    reference = ort_session(model.path)
    seconds = np.arange(512 * count + 64) / 16000
    sound = sum(np.sin(2 * np.pi * k * (120 + 60 * seconds) * seconds) / (4 * k) for k in range(1, 20))
    ours: Arrays = {}
    theirs = np.zeros((2, 1, 128), np.float32)
    for start in range(0, 512 * count, 512):
        chunk = {"input": np.asarray(sound, np.float32)[None, start : start + 576]}
        results = model.run(chunk | ours)
        speech, theirs = reference.run(None, chunk | {"state": theirs, "sr": np.array(16000)})
        ours = next_state(results)
        yield max(error_of(results["output"], speech), error_of(ours["state"], theirs))


def check(ingot: Path, folder: Path) -> bool:
    pictures = [{"x": normal(1, 3, *size)} for size in [(32, 32), (224, 224), (97, 640)]]
    errors = {
        "minilm": output_errors(Model(ingot, folder / "minilm"), [sentence(n) for n in (1, 12, 129, 512)]),
        "resnet18": output_errors(Model(ingot, folder / "resnet18"), pictures),
        "distilgpt2": generation_errors(Model(ingot, folder / "distilgpt2")),
        "silero_vad": stream_errors(Model(ingot, folder / "silero_vad")),
    }
    passed = True
    for name, each in errors.items():
        worst = float(np.max(list(each)))
        print(f"{name}: error {worst:.1e} of the largest element", flush=True)
        passed &= worst <= TOLERANCE
    return passed


@dataclass
class Row:
    model: str
    label: str
    data: Arrays
    fixed: str | None = None  # the flags of a build for this size alone
    peer_data: Arrays = field(default_factory=dict)


def rows() -> Iterator[Row]:
    for n in (4, 12, 128, 512):
        yield Row("minilm", f"{n} tokens", sentence(n), f"--dim batch_size=1 --dim sequence_length={n}")
    yield Row("resnet18", "224 × 224", {"x": normal(1, 3, 224, 224)}, "--dim height=224 --dim width=224")
    for tokens, past in ((32, 0), (1, 32), (1, 512)):
        yield Row("distilgpt2", f"{tokens} after {past} tokens", prompt(list(range(tokens)), past) | cache(past))
    chunk = {"input": normal(1, 576), "state": normal(2, 1, 128)}
    yield Row("silero_vad", "512 samples", chunk, peer_data={"sr": np.array(16000)})


def ingot_timer(model: Model, data: Arrays, flags: str | None = None) -> Timer:
    command = [*model.command("bench", data, flags), "--json", "--seconds", str(TURN_SECONDS)]
    return lambda: float(json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["min_us"]) / 1e3


def peer_timer(call: Callable[[], object]) -> Timer:
    def turn() -> float:
        times: list[float] = []
        while len(times) < 2 or sum(times) < TURN_SECONDS:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return 1e3 * min(times)

    return turn


def openvino_timer(path: Path, feed: Arrays) -> Timer:
    core = openvino.Core()
    graph = core.read_model(path)
    graph.reshape({name: list(x.shape) for name, x in feed.items()})
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    return peer_timer(lambda: request.infer(feed, share_inputs=True, share_outputs=True))


def race(model: Model, row: Row) -> None:
    reference, feed = ort_session(model.path), row.data | row.peer_data
    timers = {"Ingot": ingot_timer(model, row.data), "ONNX Runtime": peer_timer(lambda: reference.run(None, feed))}
    if row.fixed:
        timers |= {"fixed": ingot_timer(model, row.data, row.fixed), "OpenVINO": openvino_timer(model.path, feed)}
    turns = [{name: timer() for name, timer in timers.items()} for _ in range(TURNS)]
    times = ", ".join(f"{name} {min(turn[name] for turn in turns):.4g}" for name in timers)
    print(f"{row.model}, {row.label}: {times} ms", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["export", "check", "time"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ingot", type=Path, default=Path(__file__).parents[1] / "build/release/bin/ingot")
    parser.add_argument("--only", nargs="+", choices=list(RANGES), default=list(RANGES))
    args = parser.parse_args()
    if args.action == "export":
        export(args.folder)
    elif args.action == "check":
        return 0 if check(args.ingot, args.folder) else 1
    else:
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        for row in rows():
            if row.model in args.only:
                race(Model(args.ingot, args.folder / row.model), row)
    return 0


if __name__ == "__main__":
    sys.exit(main())
