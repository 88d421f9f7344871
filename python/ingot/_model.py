"""A compiled graph with its weights and state."""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _descriptor
from ._entries import CompiledEntry
from ._errors import Error
from ._memory import Arrays, Memory
from ._optimisers import Optimiser

FilePath = str | os.PathLike[str]


class Model(CompiledEntry):
    """What `ingot.compile` gives. A model is its own default entry, and has the other entries in `entries`."""

    def __init__(self, memory: Memory, write_source: Callable[[FilePath], None]) -> None:
        model = memory.model
        entries = {entry.name: entry for entry in model.entries[: model.entry_count]}
        self._write_source = write_source
        self.name: str = model.name.decode()
        self.params = Arrays(memory, memory.params, model.params, "parameter")
        self.grads = Arrays(memory, memory.grads, model.grads, "gradient")
        self.state = Arrays(memory, memory.state, model.state, "state")
        self.entries = {name: CompiledEntry(memory, entry) for name, entry in entries.items() if name}
        super().__init__(memory, entries.get("", _descriptor.Entry()))

    @property
    def seed(self) -> int:
        """The seed of the next call's random ops. Each call adds 1."""
        return self._memory.seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self._memory.seed = int(seed)

    def reset_state(self) -> None:
        """Gives all state its `init`, except learned state such as running statistics, which is part of the weights."""
        memory = self._memory
        with memory.lock:
            learned = {x.name: self.state[x.name].copy() for x in self._learned_state()}
            if memory.model.reset_state:
                memory.model.reset_state(memory.state.address).require()
            for name, value in learned.items():
                self.state[name] = value

    def copy_state(self) -> bytes:
        """All state with its sizes, for `restore_state` of a model of the same build, as to fork a stream."""
        with self._memory.lock:
            return self._memory.state.bytes.tobytes()

    def restore_state(self, copy: bytes) -> None:
        with self._memory.lock:
            state = self._memory.state.bytes
            if len(copy) != state.size:
                raise Error(f"this model's state has {state.size} bytes, but the copy has {len(copy)}")
            state.data[:] = copy

    def _learned_state(self) -> list[_descriptor.Tensor]:
        return [x for x in self._memory.model.state.all() if x.flags & _descriptor.LEARNED]

    def _transfer(self, function: Any, path: FilePath, with_state: bool, *more: object) -> None:
        memory = self._memory
        if b"\0" in os.fsencode(path):
            raise Error(f"the path {path!r} holds a zero byte")
        state = memory.state.address if with_state else None
        with memory.lock:
            function(os.fsencode(path), memory.params.address, state, *more).require()

    def save_weights(self, path: FilePath, with_state: bool = False) -> None:
        """Writes the parameters as safetensors, with the state if that is asked for or some of it is learned."""
        self._transfer(self._memory.model.files.contents.save_weights, path, with_state or bool(self._learned_state()))

    def load_weights(self, path: FilePath, with_state: bool = False) -> None:
        """Reads safetensors, an index of shards or a checkpoint. A failure changes nothing."""
        with self._memory.lock:
            self._memory.snapshot = None
            self._transfer(
                self._memory.model.files.contents.load_weights, path, with_state or bool(self._learned_state())
            )

    def _checkpoint(
        self, function: str, path: FilePath, optimisers: tuple[Optimiser, ...], counters: dict[str, int]
    ) -> dict[str, int]:
        if not self._memory.model.training:
            raise Error("a model that cannot be trained has no checkpoints; use save_weights and load_weights")
        if not all(isinstance(x, Optimiser) and x._memory is self._memory for x in optimisers):
            raise Error("a checkpoint takes only this model's optimisers")
        values = {name: ctypes.c_int64(value) for name, value in counters.items()}
        listed = [_descriptor.Counter(name.encode(), ctypes.pointer(value)) for name, value in values.items()]
        progress = _descriptor.Progress(
            (ctypes.c_void_p * len(optimisers))(*[x._handle for x in optimisers]),
            len(optimisers),
            (_descriptor.Counter * len(listed))(*listed),
            len(listed),
        )
        self._transfer(getattr(self._memory.model.training.contents, function), path, True, progress)
        return {name: value.value for name, value in values.items()}

    def save_checkpoint(self, path: FilePath, /, *optimisers: Optimiser, **counters: int) -> None:
        """Writes the parameters, the state, the optimisers and any counters, such as `epoch=3`."""
        self._checkpoint("save_checkpoint", path, optimisers, counters)

    def load_checkpoint(self, path: FilePath, /, *optimisers: Optimiser, **counters: int) -> dict[str, int]:
        """Takes the arguments that it was saved with, and gives the counters' values. A failure changes nothing."""
        with self._memory.lock:
            self._memory.snapshot = None
            return self._checkpoint("load_checkpoint", path, optimisers, counters)

    def write_cpp(self, folder: FilePath) -> None:
        """Writes what `ingot compile` does, and the present weights as NAME.safetensors."""
        self._write_source(folder)
        self.save_weights(Path(folder, self.name.replace("/", "_") + ".safetensors"))
