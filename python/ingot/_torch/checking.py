"""Runs a translated graph and its module on the examples, and compares their outputs and gradients."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .._compile import compile
from .._dtypes import Array
from .._errors import Error
from .exporting import PREFIX, Exported, Task, in_eval_mode
from .table import without_randomness
from .translating import translate

_TOLERANCE = 1e-3  # of a tensor's norm
_NUDGE = 1e-6  # a few roundings of f32


class _WithoutRandomness(TorchDispatchMode):
    """Gives each random value's mean instead, which makes dropout the identity."""

    def __torch_dispatch__(self, op: Any, types: Any, arguments: Any = (), named: Any = None) -> Any:
        name = op.overloadpacket.__name__.removesuffix("_like")
        if name == "dropout":
            return arguments[0].clone()
        result = op(*arguments, **(named or {}))
        if name == "bernoulli_":
            return result.copy_(torch.as_tensor(arguments[1] if len(arguments) > 1 else 0.5, dtype=result.dtype))
        if name == "bernoulli":
            return result.copy_(torch.as_tensor(arguments[-1], dtype=result.dtype))
        return result.fill_({"rand": 0.5, "randn": 0}[name]) if name in ("rand", "randn") else result


def _run_pytorch(task: Task, nudge: float) -> dict[str, Array]:
    """Runs the task on copies, so the module's gradients and statistics stay as they are."""
    noise = torch.Generator().manual_seed(0)

    def copied(x: torch.Tensor) -> torch.Tensor:
        copy = x.detach().clone()
        if x.is_floating_point():
            copy *= 1 + nudge * torch.randn(x.shape, generator=noise)
        return copy.requires_grad_(x.requires_grad)

    def run() -> tuple[Any, dict[str, torch.Tensor]]:
        weights = {name: copied(x) for name, x in [*task.named_parameters(), *task.named_buffers()]}
        inputs = {name: copied(x) for name, x in task.examples.items()}
        with torch.enable_grad(), torch.random.fork_rng([]), _WithoutRandomness():
            results = torch.func.functional_call(task, weights, (list(inputs.values()),))
        return results, {name.removeprefix(PREFIX): x for name, x in weights.items()} | inputs

    with in_eval_mode(task):
        found = {f"the output {name!r}": x for name, x in run()[0][0].items()}
    if task.loss is not None:
        (_, [loss]), leaves = run()
        loss.backward()
        found["the loss"] = loss
        found |= {f"the gradient of {name!r}": x.grad for name, x in leaves.items() if x.grad is not None}
    return {what: x.numpy(force=True) for what, x in found.items()}


def _run_ingot(exported: Exported, name: str) -> dict[str, Array]:
    token = without_randomness.set(True)
    try:
        graph = translate(exported, name)
    finally:
        without_randomness.reset(token)
    model = compile(graph)
    inputs = {key: x.numpy(force=True) for key, x in exported.task.examples.items() if key in graph.input_names}
    start = {key: x.copy() for key, x in model.state.items()}
    outputs = model.infer(inputs)
    found = {f"the output {key!r}": x for key, x in outputs.items()}
    if exported.task.loss is not None:
        for key, x in start.items():
            model.state[key] = x
        results = model.forward_backward(inputs)
        found["the loss"] = results[str(graph.loss_name)]
        gradients = {key.removeprefix("grad."): x for key, x in results.items() if key.startswith("grad.")}
        found |= {f"the gradient of {key!r}": x for key, x in (dict(model.grads) | gradients).items()}
    return found


def _distance(a: Array, b: Array) -> float:
    """Equal infinities and NaNs count as no distance, and unequal ones as an infinite one."""
    wide = np.result_type(a, np.float64)
    with np.errstate(invalid="ignore"):
        gaps = np.where((a == b) | ((a != a) & (b != b)), 0, np.abs(a.astype(wide) - b.astype(wide)))
    return float(np.linalg.norm(np.nan_to_num(gaps, nan=np.inf, posinf=np.inf)))


def _size(x: Array) -> float:
    return float(np.linalg.norm(np.abs(np.where(np.isfinite(x), x, 0) * np.float64(1))))


def _is_gradient(what: str) -> bool:
    return what.startswith("the gradient")


def _misfits(ours: Mapping[str, Array], theirs: Mapping[str, Array], slack: Callable[[str], float]) -> Iterator[str]:
    # Some gradients, such as that of a bias before a norm, are zero but for rounding.
    largest_gradient = max((_size(x) for what, x in theirs.items() if _is_gradient(what)), default=0)
    for what in {**theirs, **ours}:
        zeros = np.zeros_like(ours[what] if what in ours else theirs[what])
        a, b = ours.get(what, zeros), theirs.get(what, zeros)
        floor = _NUDGE * (largest_gradient if _is_gradient(what) else 1)
        if not _distance(a, b) <= _TOLERANCE * _size(b) + floor + slack(what):
            yield f"{what} is off by {_distance(a, b):.3g}, where its norm is {_size(b):.3g}"


def check_against_pytorch(exported: Exported, name: str) -> None:
    ours, theirs = _run_ingot(exported, name), _run_pytorch(exported.task, 0)
    if not any(_misfits(ours, theirs, lambda what: 0)):
        return
    # Where rounding moves PyTorch's own results, as at a kink or in the statistics of a tiny batch, ours may move too.
    nudged = _run_pytorch(exported.task, _NUDGE)
    misfits = list(
        _misfits(ours, theirs, lambda what: 4 * _distance(nudged[what], theirs[what]) if what in theirs else 0)
    )
    if misfits:
        raise Error(
            "the graph differs from the module on the examples:\n  "
            + "\n  ".join(misfits[:10])
            + "\nnote: exporting loses an autograd.Function's backward, and hooks on gradients"
        )
