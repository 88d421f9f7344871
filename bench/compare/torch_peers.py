"""PyTorch as it is, through torch.compile, and exported to ONNX Runtime."""

import ctypes
import functools
import logging
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import onnxruntime
import torch
import torch.nn.functional as F
from torch._inductor.cpu_vec_isa import pick_vec_isa

from bench.compare.peer import Peer
from bench.compare.problem import Arrays, Problem
from bench.compare.torch_models import exportable_sum_rows, make_model

CHUNK_ROWS = 1024  # adding up gradients over chunks that fit the cache is faster than one large batch


@functools.cache
def require_vectorised_inductor() -> None:
    """conda-forge's PyTorch keeps SLEEF apart, and unless it is loaded, Inductor emits scalar code."""
    for sleef in Path(sys.prefix).glob("lib/libsleef.so"):
        ctypes.CDLL(str(sleef), ctypes.RTLD_GLOBAL)
        os.environ["LD_PRELOAD"] = str(sleef)  # Inductor probes the instruction set in a child process
    if not pick_vec_isa():
        raise RuntimeError("Inductor found no vector instructions, so its times would be unfair")


def tensors(problem: Problem) -> tuple[Arrays, Arrays]:
    def param(array: Any) -> Any:
        x = torch.tensor(array)
        x = x.to(memory_format=torch.channels_last) if x.dim() == 4 else x
        return torch.nn.Parameter(x, requires_grad=problem.row.trains)

    inputs = {name: torch.tensor(x) for name, x in problem.inputs.items()}
    inputs |= {name: inputs[name].long() for name in ("label", "next") if name in inputs}
    return {name: param(x) for name, x in problem.params.items()}, inputs


def torch_peer(problem: Problem, compiled: bool) -> Peer:
    params, inputs = tensors(problem)
    model, target, squashes = make_model(problem, params), problem.target, problem.row.needs_chess

    def loss(d: Arrays) -> Any:
        if not d[target].is_floating_point():
            return F.cross_entropy(model(d), d[target].view(-1))
        return F.mse_loss(model(d).sigmoid() if squashes else model(d), d[target])

    torch.set_grad_enabled(problem.row.trains)
    run = loss if problem.row.trains else model
    if compiled:
        require_vectorised_inductor()
        torch.compiler.reset()
        options = {"cpp_wrapper": True, "cpp.threads": 1}
        torch._inductor.config.freezing = not problem.row.trains
        run = torch.compile(run, dynamic=False, fullgraph=True, options=options)
    if not problem.row.trains:
        return Peer(lambda: run(inputs))

    chunks = [dict(zip(inputs, chunk)) for chunk in zip(*(x.split(CHUNK_ROWS) for x in inputs.values()))]
    shares = [torch.tensor(len(chunk[target]) / problem.row.batch) for chunk in chunks]

    def train() -> Arrays:
        for param in params.values():
            param.grad = None
        for chunk, share in zip(chunks, shares):
            run(chunk).backward(share)
        return {name: param.grad for name, param in params.items()}

    return Peer(train)


def onnx_runtime_peer(problem: Problem) -> Peer:
    params, inputs = tensors(problem)
    model = make_model(problem, params, exportable_sum_rows)

    class Exported(torch.nn.Module):
        def forward(self, d: Arrays) -> Any:
            return model(d)

    # The exporter warns of its own insides, and of optional packages.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        module = Exported().eval()
        exported = torch.onnx.export(
            module, (), kwargs={"d": inputs}, input_names=list(inputs), verbose=False
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        exported.model_proto.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    output = session.run(None, problem.inputs)[0]
    binding = session.io_binding()
    for name, x in problem.inputs.items():
        binding.bind_cpu_input(name, x)
    binding.bind_ortvalue_output(
        session.get_outputs()[0].name, onnxruntime.OrtValue.ortvalue_from_numpy(output)
    )
    return Peer(lambda: session.run_with_iobinding(binding) or output)
