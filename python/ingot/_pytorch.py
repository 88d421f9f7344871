"""To and from PyTorch, which is imported only by these two calls."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._errors import Error
from ._graph import Graph
from ._model import Model
from ._sizes import SizeLike

if TYPE_CHECKING:
    import torch


def from_torch(
    module: torch.nn.Module,
    example_inputs: torch.Tensor | Sequence[Any] | Mapping[str, Any],
    *,
    loss: Callable[..., torch.Tensor] | None = None,
    example_targets: Mapping[str, torch.Tensor] | None = None,
    dynamic: Mapping[str, Mapping[int, SizeLike]] | None = None,
    max_batch: int | None = None,
    name: str = "net",
    check: bool = True,
) -> Graph:
    """The graph that trains as the module does in its present mode, and that infers as it does after `eval()`.

    The loss is `loss(module(*inputs), *targets)`. `dynamic` names the axes that vary, as in `{"x": {0: "batch"}}`. By
    default that is the first axis of all inputs and targets, if they agree on its size. Unless `check` is off, the graph
    is compiled and run on the examples, and an Error is raised if its outputs or gradients are not PyTorch's.
    """
    from ._torch.checking import check_against_pytorch
    from ._torch.exporting import Exported, Task
    from ._torch.translating import translate

    exported = Exported(Task(module, example_inputs, loss, example_targets or {}), dynamic, max_batch)
    graph = translate(exported, name)
    if check:
        check_against_pytorch(exported, name)
    return graph


def to_torch(model: Model, module: torch.nn.Module) -> None:
    """Copies a model's parameters and state into the module that its graph came from. A failure changes nothing."""
    import torch

    own = dict(module.named_parameters(remove_duplicate=False)) | dict(module.named_buffers(remove_duplicate=False))
    values = {**model.params, **model.state}
    for name, value in values.items():
        if name not in own and (name in model.grads or name in model.state):
            raise Error(f"the module has no parameter or buffer {name!r}")
        if name in own and tuple(own[name].shape) != value.shape:
            raise Error(f"{name!r} is {list(own[name].shape)} in the module, but {list(value.shape)} in the model")
    with torch.no_grad():
        for name in values.keys() & own.keys():
            own[name].copy_(torch.tensor(values[name]))
