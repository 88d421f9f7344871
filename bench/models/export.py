"""Real models as people bring them: each is written to a folder, as model.onnx with data.safetensors beside it."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file

# timm imports torchvision, whose wheel cannot load its own ops into conda-forge's PyTorch. None of them is used here.
torch.library.define("torchvision::nms", "(Tensor boxes, Tensor scores, float threshold) -> Tensor")

Arrays = dict[str, Any]
Writer = Callable[[Path], Arrays]  # writes the model, and gives its inputs


class Call(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs: Any) -> Any:
        return self.call(self.model, *inputs)


def normal(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def token_ids(count: int) -> Any:
    return np.random.default_rng(0).integers(1000, 30000, (1, count))


def exported(model: torch.nn.Module, path: Path, **inputs: Any) -> Arrays:
    arguments = tuple(map(torch.from_numpy, inputs.values()))
    torch.onnx.export(model.eval(), arguments, path, input_names=list(inputs), verbose=False)
    return inputs


def vision(name: str, pretrained: bool = False) -> Writer:
    def write(path: Path) -> Arrays:
        import timm

        model = timm.create_model(name, pretrained=pretrained)
        if not pretrained:  # Real statistics, so that the output depends on the input.
            for layer in model.modules():
                if isinstance(layer, torch.nn.BatchNorm2d):
                    layer.momentum = None
            with torch.no_grad():
                model.train()(torch.randn(4, 3, 224, 224))
        return exported(model, path, image=normal(1, 3, 224, 224))

    return write


def timm_resnet18() -> Any:
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True).eval()


def resnet18_training(path: Path) -> Arrays:
    """Without folding, the exporter keeps each parameter and its name."""
    pictures = normal(8, 3, 224, 224)
    torch.onnx.export(
        timm_resnet18(), (torch.from_numpy(pictures),), path, input_names=["pictures"], dynamo=False,
        do_constant_folding=False, dynamic_axes={"pictures": {0: "batch"}},
    )  # fmt: skip
    return {"pictures": pictures, "target": np.arange(8) * 100}


def denoiser(path: Path) -> Arrays:
    """Nothing but 3 × 3 convolutions, on a large picture."""
    widths = [3, *[64] * 5, 3]
    layers = [torch.nn.Conv2d(inputs, outputs, 3, padding=1) for inputs, outputs in pairwise(widths)]
    with_activations = [step for layer in layers for step in (layer, torch.nn.ReLU())]
    return exported(torch.nn.Sequential(*with_activations[:-1]), path, image=normal(1, 3, 256, 256))


def minilm(file: str, tokens: int) -> Writer:
    def write(path: Path) -> Arrays:
        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), path)
        ids = token_ids(tokens)
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}

    return write


def resnet18_int8(path: Path) -> Arrays:
    from onnxruntime import quantization

    inputs = vision("resnet18.a1_in1k", pretrained=True)(path)
    model = onnx.load(path)
    del model.graph.value_info[:]
    samples = iter([inputs, {"image": -inputs["image"]}])

    class Samples(quantization.CalibrationDataReader):
        def get_next(self) -> Arrays | None:
            return next(samples, None)

    quantization.quantize_static(model, path, Samples(), per_channel=True, activation_type=quantization.QuantType.QUInt8)
    return inputs


def distilgpt2(path: Path) -> Arrays:
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    return exported(Call(model, lambda m, ids: m(input_ids=ids, use_cache=False).logits), path, input_ids=token_ids(64))


def whisper_encoder(path: Path) -> Arrays:
    from transformers import WhisperModel

    model = WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    return exported(Call(model, lambda m, mel: m(mel).last_hidden_state), path, mel=0.4 * normal(1, 80, 3000))


def piper_vocoder(path: Path) -> Arrays:
    """The half of a Piper voice that makes sound, for one second of it."""
    model = onnx.load(hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"))
    graph = model.graph
    cut = next(node.input[0] for node in graph.node if node.name.startswith("/dec/conv_pre"))
    needed = {"output"}
    nodes: list[Any] = []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            node.input[:] = ["z" if name == cut else name for name in node.input]
            needed.update(node.input)
            nodes.insert(0, node)
    tensor = onnx.helper.make_tensor_value_info
    part = onnx.helper.make_graph(nodes, "vocoder", [tensor("z", 1, [1, 192, 86])], [tensor("output", 1, [1, 1, 1, 22016])],
                                  [weight for weight in graph.initializer if weight.name in needed])  # fmt: skip
    onnx.save(onnx.helper.make_model(part, opset_imports=model.opset_import, ir_version=model.ir_version), path)
    return {"z": normal(1, 192, 86)}


MODELS: dict[str, Writer] = {
    "resnet18": vision("resnet18.a1_in1k", pretrained=True),
    "resnet50": vision("resnet50.a1_in1k", pretrained=True),
    "mobilenetv2": vision("mobilenetv2_100"),
    "efficientnet_b0": vision("efficientnet_b0"),
    "convnext_tiny": vision("convnext_tiny"),
    "denoiser": denoiser,
    "minilm_128": minilm("model.onnx", 128),
    "distilgpt2_64": distilgpt2,
    "whisper_encoder": whisper_encoder,
    "piper_vocoder": piper_vocoder,
    "minilm_128_int8": minilm("model_quantized.onnx", 128),
    "resnet18_int8": resnet18_int8,
    "resnet18_training": resnet18_training,
}


def model_folder(name: str, parent: Path) -> Path:
    """Writes the model, unless it is there."""
    data = parent / name / "data.safetensors"
    if not data.exists():
        data.parent.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(0)
        save_file(MODELS[name](data.with_name("model.onnx")), data)
    return data.parent
