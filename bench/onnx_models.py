"""Exports real models to ONNX, then checks and times Ingot on them beside ONNX Runtime.

    python bench/onnx_models.py export FOLDER
    python bench/onnx_models.py check FOLDER [--ingot PATH] [--only NAME ...]
    python bench/onnx_models.py time FOLDER [--ingot PATH] [--only NAME ...]

It needs torch, onnx, onnxscript, onnxruntime, safetensors and huggingface_hub.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path

import onnxruntime
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

Tensors = dict[str, Tensor]

TOLERANCE = 1e-4  # of the largest element
TOKENS = 128
GRADIENT_IMAGE = (2, 3, 64, 64)


def download(repository: str, file: str) -> str:
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(repository, file))


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.relu = nn.ReLU()
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend([nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)])

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu(y + self.downsample(x))


def resnet18() -> nn.Module:
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        relu=nn.ReLU(),
        maxpool=nn.MaxPool2d(3, 2, 1),
    )
    for number, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        layers[f"layer{number}"] = nn.Sequential(ResidualBlock(inputs, outputs), ResidualBlock(outputs, outputs))
    layers.update(pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(512, 1000))
    model = nn.Sequential(layers)
    model.load_state_dict(load_file(download("timm/resnet18.a1_in1k", "model.safetensors")))
    return model.eval()


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(64, 128, num_layers=2, batch_first=True)
        self.head = nn.Linear(128, 10)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0])


@dataclass
class Model:
    name: str
    inputs: Tensors  # a batch of two
    flags: tuple[str, ...] = ()


def models() -> list[Model]:
    torch.manual_seed(0)
    sentences = {
        "input_ids": torch.randint(1000, 30000, (2, TOKENS)),
        "attention_mask": (torch.arange(TOKENS) < torch.tensor([[TOKENS], [TOKENS // 2]])).long(),
        "token_type_ids": torch.zeros(2, TOKENS, dtype=torch.long),
    }
    return [
        Model("resnet18", {"x": torch.randn(2, 3, 224, 224)}),
        Model("minilm", sentences, ("--dim", f"sequence_length={TOKENS}")),
        Model("lstm", {"x": torch.randn(2, 32, 64)}),
    ]


def export_traced(model: nn.Module, x: Tensor, path: Path) -> None:
    """The TorchScript exporter, which keeps an LSTM whole and, without folding, each parameter's name."""
    torch.onnx.export(
        model, (x,), path, input_names=["x"], output_names=["y"], dynamic_axes={"x": {0: "batch"}},
        dynamo=False, do_constant_folding=False,
    )  # fmt: skip


def export(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    images, sentences, sequences = models()
    resnet, x = resnet18(), images.inputs["x"]
    # Without optimize=False, PyTorch 2.10 gives one folded bias to two convolutions that read the same value.
    torch.onnx.export(
        resnet, (x,), folder / "resnet18.onnx", input_names=["x"], output_names=["y"],
        dynamic_shapes=({0: torch.export.Dim("batch")},), dynamo=True, optimize=False, verbose=False,
    )  # fmt: skip
    export_traced(resnet, torch.randn(GRADIENT_IMAGE), folder / "resnet18_unfolded.onnx")
    export_traced(Recurrent().eval(), sequences.inputs["x"], folder / "lstm.onnx")
    shutil.copyfile(download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "minilm.onnx")
    for model in (images, sentences, sequences):
        save_file(model.inputs, folder / f"{model.name}.inputs.safetensors")


def session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def children_cpu_seconds() -> float:
    spent = os.times()
    return spent.children_user + spent.children_system


def run(ingot: Path, model: Path, inputs: Tensors, *flags: str) -> tuple[Tensors, float]:
    """The results, and the CPU seconds that importing, building and running took, with nothing cached."""
    data, results = model.with_suffix(".data.safetensors"), model.with_suffix(".results.safetensors")
    save_file(inputs, data)
    command = [str(ingot), "run", str(model), "--max-batch", "2", *flags, "--data", str(data), "-o", str(results)]
    start = children_cpu_seconds()
    with tempfile.TemporaryDirectory() as cache:
        subprocess.run(command, check=True, env=os.environ | {"INGOT_CACHE_DIR": cache})
    return load_file(results), children_cpu_seconds() - start


def report(name: str, actual: Tensors, expected: Tensors, seconds: float) -> bool:
    errors = torch.stack([(actual[key] - x).abs().max() / x.abs().max() for key, x in expected.items()])
    error = float(errors.max())
    print(f"{name}: error {error:.1e} of the largest element; built and run in {seconds:.0f} CPU seconds")
    return error <= TOLERANCE


def check_outputs(ingot: Path, folder: Path, model: Model) -> bool:
    path = folder / f"{model.name}.onnx"
    reference = session(path)
    values = reference.run(None, {name: x.numpy() for name, x in model.inputs.items()})
    expected = {output.name: torch.from_numpy(x) for output, x in zip(reference.get_outputs(), values)}
    actual, seconds = run(ingot, path, model.inputs, *model.flags)
    return report(model.name, actual, expected, seconds)


def images_clear_of_kinks(resnet: nn.Module, candidates: int = 40) -> Tensor:
    """Of some random images, those that keep every ReLU's input furthest from zero.

    Rounding decides whether an input next to zero passes its gradient on. A full-size image has millions
    of inputs, so some always are that near, and PyTorch's own gradients then differ by 4e-3
    between single and double precision.
    """
    distances: list[float] = []
    relus = [layer for layer in resnet.modules() if isinstance(layer, nn.ReLU)]
    hooks = [relu.register_forward_pre_hook(lambda _, x: distances.append(float(x[0].abs().min()))) for relu in relus]

    def clearance(images: Tensor) -> float:
        distances.clear()
        resnet(images)
        return min(distances)

    torch.manual_seed(0)
    with torch.no_grad():
        best = max((torch.randn(GRADIENT_IMAGE) for _ in range(candidates)), key=clearance)
    for hook in hooks:
        hook.remove()
    return best


def check_gradients(ingot: Path, folder: Path) -> bool:
    resnet = resnet18()
    inputs = {"x": images_clear_of_kinks(resnet), "target": torch.tensor([281, 7])}
    nn.functional.cross_entropy(resnet.double()(inputs["x"].double()), inputs["target"]).backward()
    expected = {f"grad.{name}": p.grad for name, p in resnet.named_parameters() if p.grad is not None}
    flags = ("--loss", "cross_entropy", "--mode", "train")
    actual, seconds = run(ingot, folder / "resnet18_unfolded.onnx", inputs, *flags)
    return report(f"resnet18, {len(expected)} gradients", actual, expected, seconds)


def time_both(ingot: Path, folder: Path, model: Model, rounds: int = 3, calls: int = 20) -> None:
    """At batch 1 on one thread. The two take turns, so that both meet the same noise."""
    path = folder / f"{model.name}.onnx"
    reference, feed = session(path), {name: x[:1].numpy() for name, x in model.inputs.items()}
    command = [str(ingot), "bench", str(path), *model.flags, "--max-batch", "1", "--batch", "1", "--json"]
    command += ["--data", str(folder / f"{model.name}.inputs.safetensors")]
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))
        for _ in range(calls):
            start = time.perf_counter()
            reference.run(None, feed)
            theirs.append((time.perf_counter() - start) * 1e6)
    median, least = statistics.median(r["median_us"] for r in ours), min(r["min_us"] for r in ours)
    print(
        f"{model.name}: median (minimum) {median:.0f} ({least:.0f}) us;"
        f" ONNX Runtime {statistics.median(theirs):.0f} ({min(theirs):.0f}) us"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["export", "check", "time"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--ingot", type=Path, default=Path(__file__).parents[1] / "build/release/bin/ingot")
    names = [model.name for model in models()] + ["gradients"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    torch.set_num_threads(1)
    chosen = [model for model in models() if model.name in args.only]
    if args.action == "export":
        export(args.folder)
    elif args.action == "time":
        for model in chosen:
            time_both(args.ingot, args.folder, model)
    else:
        passed = [check_outputs(args.ingot, args.folder, model) for model in chosen]
        if "gradients" in args.only:
            passed.append(check_gradients(args.ingot, args.folder))
        return 0 if all(passed) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
