"""The peers on an ONNX model, each at its best, and in f32 unless the model is quantised."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ncnn
import numpy as np
import onnxruntime
import openvino
import pnnx
import torch

from bench.models.export import Arrays, timm_resnet18

Run = Callable[[], Any]  # gives the model's first output or, in training, its gradients by name


def ort_session(model: Path, threads: int = 1, rewrites: bool = True) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    if not rewrites:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


def ort_peer(model: Path, data: Arrays, threads: int) -> Run:
    session = ort_session(model, threads)
    return lambda: session.run(None, data)[0]


def openvino_peer(model: Path, data: Arrays, threads: int) -> Run:
    core = openvino.Core()
    graph = core.read_model(model)
    graph.reshape({name: list(array.shape) for name, array in data.items()})
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    return lambda: request.infer(data, share_inputs=True, share_outputs=True)[0]


def ncnn_peer(model: Path, data: Arrays, threads: int) -> Run:
    """For float nets on one image."""
    if not (param := model.with_name("model.ncnn.param")).exists():
        converter = Path(pnnx.__file__).with_name("pnnx")
        subprocess.run([converter, model.name, "fp16=0"], cwd=model.parent, capture_output=True, check=True)
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_fp16_storage = net.opt.use_fp16_packed = net.opt.use_fp16_arithmetic = net.opt.use_bf16_storage = False
    if net.load_param(str(param)) or net.load_model(str(param.with_suffix(".bin"))):
        raise RuntimeError(f"ncnn cannot load {param}")
    image = ncnn.Mat(data["image"][0]).clone()

    def run() -> Any:
        with net.create_extractor() as extractor:
            extractor.input("in0", image)
            return np.array(extractor.extract("out0")[1])

    return run


def torch_training(data: Arrays, threads: int, layout: torch.memory_format) -> Run:
    torch.set_num_threads(threads)
    model = timm_resnet18().to(memory_format=layout)
    pictures = torch.from_numpy(data["pictures"]).contiguous(memory_format=layout)

    def run() -> Any:
        model.zero_grad()
        torch.nn.functional.cross_entropy(model(pictures), torch.from_numpy(data["target"])).backward()
        return {f"grad.{name}": parameter.grad.numpy() for name, parameter in model.named_parameters()}

    return run
