"""Ops of our own, which carry through PyTorch's export what it would lose."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch


@torch.library.custom_op("ingot::stop_gradient", mutates_args=())
def _stop_gradient(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


_stop_gradient.register_fake(torch.empty_like)


def keep_cuts_in_gradients(program: torch.export.ExportedProgram) -> None:
    """Decomposing drops `detach` and `no_grad`, as they change no value. So each becomes an op of our own."""
    for part in program.graph_module.modules():
        for node in list(part.graph.nodes) if isinstance(part, torch.fx.GraphModule) else ():
            if node.target is torch.ops.aten.detach.default:
                node.target = torch.ops.ingot.stop_gradient.default
            elif node.target is torch.ops.higher_order.wrap_with_set_grad_enabled and not node.args[0]:
                for result in list(node.users):
                    with part.graph.inserting_after(result):
                        cut = part.graph.call_function(torch.ops.ingot.stop_gradient.default, (result,))
                    cut.meta = dict(result.meta)
                    result.replace_all_uses_with(cut, lambda user, cut=cut: user is not cut)
        if isinstance(part, torch.fx.GraphModule):
            part.recompile()


@torch.library.custom_op("ingot::recurrent", mutates_args=())
def _recurrent(
    cell: str, x: torch.Tensor, starts: list[torch.Tensor], params: list[torch.Tensor], has_biases: bool, layers: int,
    dropout: float, train: bool, bidirectional: bool, batch_first: bool,
) -> list[torch.Tensor]:  # fmt: skip
    options = has_biases, layers, dropout, train, bidirectional, batch_first
    return list(getattr(torch, cell)(x, starts if cell == "lstm" else starts[0], params, *options))


@_recurrent.register_fake
def _recurrent_shapes(cell: str, x: torch.Tensor, starts: list[torch.Tensor], *options: Any) -> list[torch.Tensor]:
    *_, bidirectional, _ = options
    steps = x.new_empty(*x.shape[:2], starts[0].shape[-1] * (1 + bidirectional))
    return [steps, *(start.new_empty(start.shape) for start in starts)]


class WholeRecurrences(torch.overrides.TorchFunctionMode):
    """PyTorch finds the shapes of a recurrent layer by unrolling it, which would fix the length of its sequence."""

    _cells = {getattr(torch, name): name for name in ("lstm", "gru", "rnn_tanh", "rnn_relu")}

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        # The overload for packed sequences has the parameters, not a flag, in the fourth place.
        if func not in self._cells or kwargs or not isinstance(args[3], bool):
            return func(*args, **(kwargs or {}))
        x, starts, params, *options = args
        starts = [starts] if isinstance(starts, torch.Tensor) else starts
        return tuple(_recurrent(self._cells[func], x, list(starts), list(params), *options))
