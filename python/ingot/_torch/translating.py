"""From exported programs to a Graph."""

import functools
import math
import operator
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.utils import _pytree as pytree

from .. import ops
from .._declarations import input, param, state
from .._errors import Error
from .._graph import Graph
from .._nodes import tensor_of
from .._sizes import Size
from .._sources import next_serial
from .._tensor import Tensor
from .._writing import reached
from . import algorithms, elementwise, layers, layout  # noqa: F401 - they fill the table
from .exporting import PREFIX, Exported
from .table import TRANSLATIONS, Out, require

_DTYPES = {
    torch.float32: "f32", torch.float64: "f64", torch.int8: "i8", torch.uint8: "u8", torch.int16: "i16",
    torch.int32: "i32", torch.int64: "i64", torch.bool: "bool", torch.complex64: "c64", torch.complex128: "c128",
}  # fmt: skip


def _dtype_of(dtype: torch.dtype) -> str:
    if dtype not in _DTYPES:
        raise Error(f"Ingot does not compute in {dtype}; convert the module with float()")
    return _DTYPES[dtype]


def _mutated_buffers(program: torch.export.ExportedProgram) -> list[str]:
    return list(program.graph_signature.buffers_to_mutate.values())


def _checks_matrices(node: torch.fx.Node) -> bool:
    """PyTorch raises an error for a singular matrix, where Ingot gives values that are not finite."""
    return torch.ops.aten._linalg_check_errors.default in (node.target, *node.args[1:2])


class _Declarations:
    """The inputs, parameters and buffers that both programs read. A tied tensor goes by its first name."""

    def __init__(self, exported: Exported) -> None:
        task = exported.task
        self.inputs = [
            input(name, [exported.axes[name].get(axis, size) for axis, size in enumerate(x.shape)], _dtype_of(x.dtype),
                  grad=x.requires_grad and task.loss is not None)
            for name, x in task.examples.items()
        ]  # fmt: skip
        self._by_name = dict(task.named_parameters(remove_duplicate=False))
        self._by_name |= dict(task.named_buffers(remove_duplicate=False))
        changed = {
            id(self._by_name[x]) for x in _mutated_buffers(exported.training) + _mutated_buffers(exported.inference)
        }
        self._tensors: dict[int, Tensor] = {}
        for name, x in self._by_name.items():
            if id(x) not in self._tensors:
                _dtype_of(x.dtype)
                name, value = name.removeprefix(PREFIX), x.numpy(force=True)
                self._tensors[id(x)] = (
                    state(name, value=value)
                    if id(x) in changed
                    else param(name, value=value, grad=None if x.requires_grad else False)
                )

    def __getitem__(self, name: str) -> Tensor:
        return self._tensors[id(self._by_name[name])]


class _Translator(torch.fx.Interpreter):
    """Runs a program on Ingot's tensors."""

    def __init__(self, program: torch.export.ExportedProgram, declarations: _Declarations) -> None:
        super().__init__(program.graph_module)
        self.extra_traceback = False
        self._sizes: dict[Any, Size] = {}
        given = iter(declarations.inputs)
        arguments: list[Any] = []
        for spec, node in zip(program.graph_signature.input_specs, program.graph.find_nodes(op="placeholder")):
            if spec.kind == InputKind.USER_INPUT:
                arguments.append(next(given))
                for traced, size in zip(node.meta["val"].shape, arguments[-1].shape):
                    self._sizes |= {traced.node.expr: size} if isinstance(size, Size) else {}
            elif spec.kind == InputKind.CONSTANT_TENSOR:
                arguments.append(tensor_of(program.constants[spec.target].numpy(force=True)))
            else:  # a token only puts effects in order
                arguments.append(() if spec.kind == InputKind.TOKEN else declarations[spec.target])

        results = list(zip(program.graph_signature.output_specs, self.run(*arguments, enable_io_processing=False)))
        self.updates = {declarations[spec.target]: x for spec, x in results if spec.kind == OutputKind.BUFFER_MUTATION}
        returned = [x for spec, x in results if spec.kind == OutputKind.USER_OUTPUT]
        self.outputs, self.losses = pytree.tree_unflatten(returned, program.call_spec.out_spec)

    def _size(self, expression: Any) -> Any:
        if expression.is_Integer or expression.is_Symbol:
            return int(expression) if expression.is_Integer else self._known(expression)
        parts, kind = [self._size(part) for part in expression.args], type(expression).__name__
        if kind in ("Add", "Mul"):
            return sum(parts) if kind == "Add" else math.prod(parts)
        if kind in ("Pow", "PowByNatural") and isinstance(parts[1], int) and parts[1] >= 0:
            return math.prod([parts[0]] * parts[1])
        require(kind in ("FloorDiv", "CleanDiv", "Mod", "PythonMod"), f"sizes such as {expression}")
        return parts[0] // parts[1] if kind.endswith("Div") else parts[0] - parts[0] // parts[1] * parts[1]

    def _known(self, symbol: Any) -> Size:
        require(symbol in self._sizes, "sizes that depend on the data")
        return self._sizes[symbol]

    def _out(self, node: torch.fx.Node) -> Out:
        result = pytree.tree_leaves(node.meta["val"])[0]
        shape = [size if isinstance(size, int) else self._size(size.node.expr) for size in result.shape]
        operands = [x.meta["val"] if isinstance(x, torch.fx.Node) else x for x in node.args[:2]]
        operands = [1 if isinstance(x, torch.SymInt) else x for x in operands]
        promotes = len(operands) == 2 and all(isinstance(x, torch.Tensor | int | float) for x in operands)
        return Out(
            _dtype_of(result.dtype), shape, _dtype_of(torch.result_type(*operands) if promotes else result.dtype)
        )

    def _translated(self, node: torch.fx.Node) -> Any:
        value = node.meta.get("val")
        arguments, named = self.fetch_args_kwargs_from_env(node)
        if isinstance(value, torch.SymInt):
            return self._size(value.node.expr)
        if _checks_matrices(node):
            return ((),)
        if node.target is operator.getitem:
            is_wanted = not all(map(_checks_matrices, node.users))
            require(arguments[0][arguments[1]] is not None or not is_wanted, "this result of the op")
            return arguments[0][arguments[1]]
        if value is None or isinstance(value, torch.SymBool):  # an assertion, or its condition
            return None
        if not isinstance(value, torch.Tensor | list | tuple):  # arithmetic in floats on a size
            numbers = [ops.full([], x, dtype="f64") if isinstance(x, Size) else x for x in arguments]
            return numbers[0] if node.target is torch.sym_float else node.target(*numbers)
        translation = TRANSLATIONS.get(getattr(node.target, "overloadpacket", node.target).__name__)
        if translation is None:
            raise Error("Ingot lacks this op")
        out = self._out(node)
        result = translation(out, *arguments, **named)
        first = result if isinstance(result, Tensor) else result[0]
        if (first.dtype, first.shape) != (out.dtype, tuple(out.shape)):
            raise Error(f"its translation gives {first!r}, where PyTorch has {out.dtype}{out.shape}")
        return result

    def run_node(self, node: torch.fx.Node) -> Any:
        if node.op != "call_function":
            return super().run_node(node)
        first = next_serial()
        try:
            result = self._translated(node)
        except Error as fault:
            lines = (node.meta.get("stack_trace") or "").rstrip()
            raise Error(f"cannot translate {node.target}: {fault}\n{lines}".rstrip()) from None
        path = list(node.meta.get("nn_module_stack", {"": ("", None)}).values())[-1][0].removeprefix(PREFIX[:-1])
        made = [x for x in pytree.tree_leaves(result) if isinstance(x, Tensor)]
        for source in reached(made, lambda source: source.serial > first)[0] if path else ():
            source.stem = f"{path.lstrip('.')}.{source.stem}"
        return result


def _fingerprints(program: torch.export.ExportedProgram, numbers: dict[Any, int]) -> list[int]:
    """Equal numbers for outputs that are computed alike, apart from the ops whose translations know of the mode."""
    seen: dict[torch.fx.Node, int] = {}
    specs = iter(program.graph_signature.input_specs)
    for node in program.graph.nodes:
        op = getattr(node.target, "overloadpacket", node.target)
        name = getattr(op, "__name__", op)
        arguments = list(torch.fx.node.map_arg(node.args, lambda x: f"%{seen[x]}"))
        if node.op == "placeholder":
            spec = next(specs)
            name = str(program.constants[spec.target].tolist()) if spec.kind == InputKind.CONSTANT_TENSOR else name
        elif node.op == "output":
            break
        elif name in ("dropout", "native_dropout", "clone") or (
            op is operator.getitem and node.args[0].target is torch.ops.aten.native_dropout.default
        ):
            seen[node] = seen[node.args[0]]
            continue
        elif name == "scaled_dot_product_attention":
            arguments = [*arguments, *[None, 0, False][len(arguments) - 3 :]]
            del arguments[4]  # dropout_p
        elif name == "recurrent":
            del arguments[7]  # train
        elif name in ("_native_batch_norm_legit_functional", "_native_batch_norm_legit_no_training"):
            name, arguments = "batch_norm", [*arguments[:5], arguments[-1]]
        key = name, repr(arguments), repr(torch.fx.node.map_arg(node.kwargs, seen.get))
        seen[node] = numbers.setdefault(key, len(numbers))
    results = zip(program.graph_signature.output_specs, program.graph.output_node().args[0])
    return [seen[x] for spec, x in results if spec.kind == OutputKind.USER_OUTPUT]


def _is_one_program(exported: Exported) -> bool:
    """Whether the program exported for training gives inference's results too, once the mode is switched."""
    fingerprints = functools.partial(_fingerprints, numbers={})
    return not _mutated_buffers(exported.inference) and fingerprints(exported.training) == fingerprints(
        exported.inference
    )


def translate(exported: Exported, name: str) -> Graph:
    declarations = _Declarations(exported)
    training = _Translator(exported.training, declarations)
    outputs, inference_updates = training.outputs, {}
    if not _is_one_program(exported):
        inference = _Translator(exported.inference, declarations)
        require(inference.outputs.keys() <= outputs.keys(), "outputs that exist only after eval()")
        outputs = {key: ops.where(ops.training(), outputs[key], x) for key, x in inference.outputs.items()}
        inference_updates = inference.updates
    updates = {
        old: ops.where(ops.training(), training.updates.get(old, old), inference_updates.get(old, old))
        for old in training.updates | inference_updates
    }
    # Files of weights do without these counters too.
    kept = {old: new for old, new in updates.items() if not str(old._source.name).endswith("num_batches_tracked")}
    return Graph(outputs, *training.losses, updates=kept, name=name)
