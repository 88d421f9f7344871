"""From a module and its loss to programs of ATen ops, one for training and one for inference."""

import contextlib
import inspect
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from .._errors import Error
from .._memory import unknown
from .._sizes import Size, SizeLike, dim
from .stand_ins import WholeRecurrences, keep_cuts_in_gradients
from .table import TRANSLATIONS

PREFIX = "module."  # of the module's own names within a Task
_DEFAULT_MAX_BATCH = 256


def _name_of(path: Sequence[Any], fallback: str) -> str:
    keys = [str(getattr(key, "key", getattr(key, "name", getattr(key, "idx", "")))) for key in path]
    return ".".join(keys if keys and not keys[0].isdigit() else [fallback, *keys])


def _named_tensors(tree: Any, fallback: str) -> dict[str, torch.Tensor]:
    leaves = pytree.tree_flatten_with_path(tree)[0]
    return {_name_of(path, fallback): x for path, x in leaves if isinstance(x, torch.Tensor)}


class Task(torch.nn.Module):
    """A module and its loss as one function, from a list of tensors to the named outputs and any loss."""

    def __init__(
        self, module: torch.nn.Module, inputs: Any, loss: Callable[..., Any] | None, targets: Mapping[str, Any]
    ) -> None:
        super().__init__()
        self.module, self.loss = module, loss
        self._signature = inspect.signature(module.forward)
        if isinstance(inputs, Mapping):
            arguments = self._signature.bind(**inputs).arguments
        else:
            arguments = self._signature.bind(*([inputs] if isinstance(inputs, torch.Tensor) else inputs)).arguments
        self._leaves, self._structure = pytree.tree_flatten([dict(arguments), list(targets.values())])
        self.examples = _named_tensors(dict(arguments), "input")
        if shared := self.examples.keys() & targets.keys():
            raise Error(f"{shared.pop()!r} names both an input and a target; rename the target")
        if targets and loss is None:
            raise Error("example_targets are for a loss, but there is none")
        self.examples |= _named_tensors(dict(targets), "target")

    def forward(self, tensors: Sequence[torch.Tensor]) -> tuple[dict[str, torch.Tensor], list[torch.Tensor]]:
        given = iter(tensors)
        leaves = [next(given) if isinstance(leaf, torch.Tensor) else leaf for leaf in self._leaves]
        arguments, targets = pytree.tree_unflatten(leaves, self._structure)
        call = inspect.BoundArguments(self._signature, arguments)
        returned = self.module(*call.args, **call.kwargs)
        loss = [] if self.loss is None else [self.loss(returned, *targets)]
        # A module that computes its own loss would otherwise need its labels for inference too.
        outputs = {name: x for name, x in _named_tensors(returned, "output").items() if not any(x is y for y in loss)}
        return outputs, loss


@contextlib.contextmanager
def in_eval_mode(module: torch.nn.Module) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    try:
        module.eval()
        yield
    finally:
        for part, mode in modes:
            part.training = mode


def _decompositions() -> dict[Any, Callable[..., Any]]:
    """Whatever has no translation is taken apart into PyTorch's core ops, or further."""
    aten = torch.ops.aten
    beyond_core = [aten.upsample_nearest2d, aten.upsample_bilinear2d, aten.reflection_pad1d,
                   aten.reflection_pad2d, aten.replication_pad1d, aten.replication_pad2d, aten.elu, aten.log10,
                   aten._adaptive_avg_pool2d, aten.isinf, aten.isnan, aten._weight_norm_interface]  # fmt: skip
    table = {**torch._decomp.get_decompositions(beyond_core), **torch.export.default_decompositions().materialize()}
    return {op: rule for op, rule in table.items() if op.overloadpacket.__name__ not in TRANSLATIONS}


class Exported:
    def __init__(self, task: Task, dynamic: Mapping[str, Mapping[int, SizeLike]] | None, max_batch: int | None) -> None:
        self.task = task
        self.axes = self._varying_axes(dynamic, max_batch)
        self.training = self._export(guessed=dynamic is None)
        with in_eval_mode(task):
            self.inference = self._export(guessed=dynamic is None)

    def _varying_axes(
        self, dynamic: Mapping[str, Mapping[int, SizeLike]] | None, max_batch: int | None
    ) -> dict[str, dict[int, Size]]:
        examples = self.task.examples
        if dynamic is None:
            with_rows = {name: len(x) for name, x in examples.items() if x.ndim > 0}
            dynamic = {name: {0: "batch"} for name in with_rows} if len(set(with_rows.values())) == 1 else {}
        batch = dim("batch", max_batch or max([_DEFAULT_MAX_BATCH, *(len(x) for x in examples.values() if x.ndim)]))
        axes: dict[str, dict[int, Size]] = {name: {} for name in examples}
        for name, sizes in dynamic.items():
            if name not in examples:
                raise Error("in `dynamic`, " + unknown("input or target", name, examples))
            for axis, given in sizes.items():
                size = batch if isinstance(given, str) and given == "batch" else given
                if not isinstance(size, Size) or size.text not in size.ranges:
                    raise Error(f'in `dynamic`, {given!r} must be "batch" or come from ingot.dim')
                axes[name][range(examples[name].ndim)[axis]] = size
        return axes

    def _export(self, guessed: bool) -> torch.export.ExportedProgram:
        symbols: dict[str, Any] = {}
        examples, shapes = [], []
        for name, example in self.task.examples.items():
            example = example.detach().clone(memory_format=torch.contiguous_format)
            for axis, size in self.axes[name].items():
                least, most = size.ranges[size.text]
                symbols.setdefault(size.text, torch.export.Dim(f"size{len(symbols)}", min=least, max=most))
                if example.shape[axis] == 1:  # PyTorch would take that for a constant
                    example = torch.cat([example, example], axis)
            examples.append(example)
            shapes.append({axis: symbols[size.text] for axis, size in self.axes[name].items()})
        try:
            with torch.enable_grad(), warnings.catch_warnings(action="ignore", category=FutureWarning):
                with WholeRecurrences():
                    program = torch.export.export(self.task, (examples,), dynamic_shapes=(shapes,), strict=False)
                keep_cuts_in_gradients(program)
                return program.run_decompositions(_decompositions())
        except Exception as fault:
            message = str(fault)
            for name, symbol in symbols.items():
                message = re.sub(rf"\b{symbol.__name__}\b", name, message)
            if guessed and symbols:
                message += "\nnote: the first axes were taken for a batch; `dynamic={}` fixes all sizes"
            elif re.search(r"guard .* != 1\b", message):
                message += "\nnote: PyTorch cannot let a size shrink to 1, as after a stride; raise the dim's `min`"
            raise Error(f"PyTorch cannot export the module: {message}") from fault
