"""The functions of one entry of a compiled graph."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _calls, _descriptor
from ._dtypes import Array, as_input
from ._errors import Error
from ._memory import Block, Memory, unknown
from ._optimisers import Method, Optimiser, Setting


class _Function:
    """`infer` or `forward_backward`, with the workspaces that no call is using."""

    def __init__(self, memory: Memory, entry: _descriptor.Entry, trains: bool) -> None:
        self._entry = entry
        self._options = _descriptor.WorkspaceOptions(memory.threads)
        self._options.serves = _descriptor.SERVES_FORWARD_BACKWARD if trains else _descriptor.SERVES_INFER
        self.idle: list[tuple[int, Block]] = []

        def slots(tensors: list[_descriptor.Tensor], names: list[str]) -> tuple[Any, ...]:
            return tuple(
                (ctypes.addressof(tensor), name, tensor.dtype, place)
                for place, (tensor, name) in enumerate(zip(tensors, names))
                if trains or tensor.flags & _descriptor.IN_INFER
            )

        outputs, gradients = entry.outputs.all(), entry.input_grads.all()
        input_names = [x.name for x in entry.inputs.all()]
        inputs = slots(entry.inputs.all(), input_names)
        results = slots(outputs + gradients, [x.name for x in outputs] + ["grad." + x.name for x in gradients])
        result_names = [slot[1] for slot in results]

        def check_names(given: dict[str, Any], wanted: dict[str, Any]) -> None:
            for kind, names, known in ("input", given, input_names), ("result", wanted, result_names):
                for name in names:
                    if name not in known:
                        raise Error(unknown(kind, name, known))
            for _, name, _, _ in inputs:
                if name not in given:
                    raise Error(f"the input {name!r} is missing")

        addresses = ctypes.addressof(memory.model), ctypes.addressof(entry)
        self.plan = _calls.plan(*addresses, trains, inputs, results, Error, np.ndarray, np.empty, as_input, check_names)

    def new_workspace(self) -> tuple[int, Block]:
        block = Block(self._entry.workspace_bytes(self._options, None))
        return self._entry.make_workspace(block.address, block.bytes.size, self._options, None), block


class CompiledEntry:
    """A call takes its inputs as a mapping or by keyword, and gives a dict of results.

    It writes results into the arrays of the mapping `out`, and allocates those that `out` lacks.
    """

    def __init__(self, memory: Memory, entry: _descriptor.Entry) -> None:
        self._memory, self._entry = memory, entry
        self._inference = _Function(memory, entry, trains=False) if entry.infer else None
        self._training = _Function(memory, entry, trains=True) if entry.forward_backward else None
        self._has_memory = any(not x.flags & _descriptor.LEARNED for x in memory.model.state.all())

    def _call(self, function: _Function, inputs: Any, out: Any, named: dict[str, Any], prepared: int) -> Any:
        if isinstance(inputs, np.ndarray):
            raise Error("give each input under its name, as in `x=array`")
        memory = self._memory
        try:
            workspace = function.idle.pop()
        except IndexError:
            workspace = function.new_workspace()
        seed = memory.seed
        memory.seed = seed + 1
        try:
            return _calls.call(
                function.plan,
                named if inputs is None else {**inputs, **named},
                {} if out is None else dict(out),
                memory.params.address,
                prepared,
                memory.state.address,
                memory.grads.address,
                workspace[0],
                seed,
            )
        finally:
            function.idle.append(workspace)

    def infer(
        self,
        inputs: Mapping[str, ArrayLike] | None = None,
        out: Mapping[str, Array] | None = None,
        /,
        **named: ArrayLike,
    ) -> dict[str, Array]:
        """The outputs, from the parameters as they are now. Threads run it side by side, unless it changes state."""
        if self._inference is None:
            raise Error("the graph's default entry computes nothing; call one of the model's `entries`")
        snapshot = self._memory.snapshot or self._memory.prepare()
        if not self._has_memory:
            return self._call(self._inference, inputs, out, named, snapshot.address)
        with self._memory.lock:
            return self._call(self._inference, inputs, out, named, snapshot.address)

    def _need_training(self) -> _Function:
        if self._training is None:
            raise Error("this entry cannot be trained: it has no loss, or was compiled with inference_only")
        return self._training

    def forward_backward(
        self,
        inputs: Mapping[str, ArrayLike] | None = None,
        out: Mapping[str, Array] | None = None,
        /,
        **named: ArrayLike,
    ) -> dict[str, Array]:
        """Adds the loss's gradient to the model's. Gives the outputs, the loss and each input's "grad.NAME"."""
        with self._memory.lock:
            return self._call(self._need_training(), inputs, out, named, 0)

    def zero_grads(self) -> None:
        self._need_training()
        with self._memory.lock:
            self._entry.zero_touched_grads(self._memory.grads.address).require()

    def optimiser(
        self,
        method: Method,
        *,
        settings: Sequence[Setting] = (),
        max_grad_norm: float | None = None,
        name: str = "optimiser",
    ) -> Optimiser:
        """An optimiser for the parameters that this entry trains. `name` tells it from others in a checkpoint."""
        self._need_training()
        return Optimiser(self._memory, self._entry, method, settings, max_grad_norm, name)
