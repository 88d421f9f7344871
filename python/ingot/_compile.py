"""From a graph or a file to a Model, by way of the `ingot` program."""

import functools
import importlib.metadata
import os
import subprocess
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import safetensors

from . import _descriptor
from ._errors import Error
from ._graph import Graph
from ._memory import Memory
from ._model import FilePath, Model


@functools.cache
def _installed_program() -> str:
    try:
        files = importlib.metadata.files("ingot") or []
    except importlib.metadata.PackageNotFoundError:
        raise Error("this package was not installed by pip, so name the program in INGOT_EXECUTABLE") from None
    return str(next(file for file in files if file.match("bin/ingot")).locate())


def _run(command: str, graph: Graph | Path, arguments: Sequence[str]) -> str:
    program = os.environ.get("INGOT_EXECUTABLE") or _installed_program()
    with tempfile.TemporaryDirectory() as folder:
        file = graph if isinstance(graph, Path) else Path(folder, "graph.json")
        if isinstance(graph, Graph):
            file.write_text(graph.to_json(), encoding="utf-8")
        finished = subprocess.run([program, command, file, *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    remarks = finished.stderr.decode(errors="replace").rstrip()
    if finished.returncode != 0:
        raise Error(remarks or f"{program} ended with the status {finished.returncode}")
    if remarks:
        warnings.warn(remarks, stacklevel=3)
    return os.fsdecode(finished.stdout.removesuffix(b"\n"))


def _copy_weights(file: Path, memory: Memory) -> None:
    """The file has the declared dtypes and shapes, apart from state that fills only the first rows of the batch."""
    model = memory.model
    groups = (memory.params, model.params), (memory.state, model.state)
    starts = {tensor.name: block.bytes[tensor.offset :] for block, tensors in groups for tensor in tensors.all()}
    for name, stored in safetensors.deserialize(file.read_bytes()):
        starts[name][: len(stored["data"])] = np.frombuffer(stored["data"], np.uint8)


def compile(
    graph: Graph | FilePath,
    *,
    threads: int = 1,
    seed: int = 0,
    dims: Mapping[str, int | tuple[int, int]] | None = None,
    weights: str | None = None,
    inference_only: bool = False,
    options: Sequence[str] = (),
) -> Model:
    """Builds a Graph, a JSON file or an ONNX file, unless the cache has that already.

    The model starts with the graph's own weights, and otherwise from `seed`. `dims` fixes sizes or sets their ranges,
    `weights` is an encoding such as "i8", and `options` are further command-line options.
    """
    if threads < 1:
        raise Error(f"threads must be at least 1, but it is {threads}")
    source: Graph | Path = graph if isinstance(graph, Graph) else Path(graph).absolute()
    arguments = list(options)
    if weights:
        arguments += ["--weights", weights]
    if inference_only:
        arguments.append("--inference-only")
    for name, size in (dims or {}).items():
        arguments += ["--dim", f"{name}={size[0]}:{size[1]}" if isinstance(size, tuple | list) else f"{name}={size}"]

    def write_source(folder: FilePath) -> None:
        _run("compile", source, [*arguments, "-o", os.path.abspath(folder)])

    with tempfile.TemporaryDirectory() as folder:
        own_weights = Path(folder, "weights.safetensors")
        library = _run("build", source, [*arguments, "--save-weights", str(own_weights)])
        memory = Memory(_descriptor.load(library), seed, threads)
        if own_weights.exists():
            _copy_weights(own_weights, memory)
    model = Model(memory, write_source)
    for name, value in graph.weights.items() if isinstance(graph, Graph) else ():
        (model.params if name in model.params else model.state)[name] = value
    return model
