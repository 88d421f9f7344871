"""What the entries and optimisers of one model share: its parameters, gradients, state and snapshot."""

import ctypes
import difflib
import threading
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from . import _descriptor
from ._dtypes import Array, converted
from ._errors import Error


class Block:
    """Zeroed memory at the alignment that generated code needs. The system gives it pages as they are touched."""

    def __init__(self, size: int) -> None:
        padded = np.zeros(size + _descriptor.ALIGNMENT, np.uint8)
        skipped = -padded.ctypes.data % _descriptor.ALIGNMENT
        self.bytes = padded[skipped : skipped + size]
        self.address: int = padded.ctypes.data + skipped


class Memory:
    def __init__(self, model: _descriptor.Model, seed: int, threads: int) -> None:
        self.model = model
        self.seed = seed
        self.threads = threads
        self.params, self.grads = Block(model.params_bytes), Block(model.grads_bytes)
        self.state = Block(model.state_bytes)
        self.lock = threading.RLock()  # held by whatever writes any of those
        # None once the parameters change. Each snapshot is a new block, as calls may still be reading the last one.
        self.snapshot: Block | None = None
        model.init_params(self.params.address, seed).require()
        if model.reset_state:
            model.reset_state(self.state.address).require()

    def prepare(self) -> Block:
        with self.lock:
            if self.snapshot is None:
                snapshot = Block(self.model.prepared_bytes)
                self.model.prepare(self.params.address, snapshot.address).require()
                self.snapshot = snapshot
            return self.snapshot

    def dims_in_state(self) -> dict[str, Array]:
        """For each dim whose value the state holds, a view of that one element."""
        size = ctypes.sizeof(ctypes.c_ssize_t)
        return {
            dim.name.decode(): self.state.bytes[dim.offset_in_state :][:size].view(np.intp)
            for dim in self.model.dims[: self.model.dim_count]
            if dim.offset_in_state >= 0
        }

    def view(self, block: Block, tensor: _descriptor.Tensor) -> Array:
        """State that grows is seen at its present size, and with all rows of the batch."""
        shape = tensor.largest_shape[: tensor.rank]
        whole: Array = np.ndarray(shape, tensor.dtype, block.bytes, tensor.offset)
        if tensor.flags & _descriptor.MARKS_ROWS:  # the view may be used to write to any row, at any time
            block.bytes[tensor.offset + whole.nbytes] = 1
        if not tensor.shape_at:
            return whole
        held = self.dims_in_state()
        dims = [held.get(dim.name.decode(), [dim.max])[0] for dim in self.model.dims[: self.model.dim_count]]
        present = (ctypes.c_ssize_t * tensor.rank)()
        tensor.shape_at((ctypes.c_ssize_t * len(dims))(*dims), present)
        return whole[tuple(map(slice, present))]


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    names = list(known)
    near = difflib.get_close_matches(str(name), names, n=1)
    listed = ", ".join(map(repr, names[:20])) + ", …" * (len(names) > 20)
    return f"there is no {kind} {name!r}; " + (f"did you mean {near[0]!r}?" if near else f"it has {listed or 'none'}")


class Arrays(Mapping[str, Array]):
    """Views of a model's memory, by name. Assigning to a name copies a value in."""

    def __init__(self, memory: Memory, block: Block, tensors: _descriptor.Tensors, kind: str) -> None:
        self._memory, self._block, self._kind = memory, block, kind
        self._tensors = {tensor.name: tensor for tensor in tensors.all()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def _writable(self, name: str) -> Array:
        if name not in self._tensors:
            raise KeyError(unknown(self._kind, name, self))
        return self._memory.view(self._block, self._tensors[name])

    def __getitem__(self, name: str) -> Array:
        view = self._writable(name)
        # A write through a view of a parameter would go unseen, and leave inference with the old snapshot.
        view.flags.writeable = self._block is not self._memory.params
        return view

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        with self._memory.lock:
            view = self._writable(name)
            array = converted(name, value, view.dtype)
            if array.shape not in (view.shape, ()):
                raise Error(f"{name!r} must have the shape {list(view.shape)}, but it has {list(array.shape)}")
            view[...] = array
            if self._block is self._memory.params:
                self._memory.snapshot = None
