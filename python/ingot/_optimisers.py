"""The runtime's optimisers. docs/training.md describes their methods and settings."""

import ctypes
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _descriptor
from ._errors import Error
from ._memory import Memory

LearningRate = float | Callable[[int], float]
"""A number, or a function of the number of steps taken."""


@dataclass(frozen=True)
class Sgd:
    learning_rate: LearningRate = 1e-3
    weight_decay: float = 0
    momentum: float = 0
    nesterov: bool = False


@dataclass(frozen=True)
class AdamW:
    learning_rate: LearningRate = 1e-3
    weight_decay: float = 1e-2
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8


@dataclass(frozen=True)
class RAdam:
    learning_rate: LearningRate = 1e-3
    weight_decay: float = 0
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    decoupled_weight_decay: bool = False


@dataclass(frozen=True)
class Ranger:
    learning_rate: LearningRate = 1e-3
    weight_decay: float = 0
    beta1: float = 0.95
    beta2: float = 0.999
    epsilon: float = 1e-5
    lookahead_period: int = 6
    lookahead_rate: float = 0.5


Method = Sgd | AdamW | RAdam | Ranger
METHODS = (Sgd, AdamW, RAdam, Ranger)  # in the order of their numbers in ingot/model.h


@dataclass(frozen=True)
class Setting:
    """For the parameters whose names match the pattern, in which * is any text."""

    pattern: str
    learning_rate_scale: float | None = None
    weight_decay: float | None = None
    min: float | None = None
    max: float | None = None
    frozen: bool | None = None
    sparse: bool | None = None

    def _for_c(self) -> _descriptor.ParameterSetting:
        types: dict[str, Any] = {"frozen": ctypes.c_bool, "sparse": ctypes.c_bool}
        given = {
            key: ctypes.pointer(types.get(key, ctypes.c_double)(value))
            for key, value in vars(self).items()
            if key != "pattern" and value is not None
        }
        return _descriptor.ParameterSetting(self.pattern.encode(), **given)


class Optimiser:
    """What a model's or an entry's `optimiser` gives. Its `learning_rate` may be replaced at any time."""

    def __init__(
        self,
        memory: Memory,
        entry: _descriptor.Entry,
        method: Method,
        settings: Sequence[Setting],
        max_grad_norm: float | None,
        name: str,
    ) -> None:
        if type(method) not in METHODS:
            raise Error(f"the method must be one such as ingot.AdamW(1e-3), not {method!r}")
        if max_grad_norm is not None and not max_grad_norm > 0:
            raise Error(f"max_grad_norm must be above 0, but it is {max_grad_norm}")
        self._memory, self._training = memory, memory.model.training.contents
        self.learning_rate = method.learning_rate
        options = _descriptor.OptimiserOptions(
            METHODS.index(type(method)),
            **vars(method) | {"learning_rate": self._rate_after(0)},
            max_grad_norm=max_grad_norm or 0,
            threads=memory.threads,
            name=name.encode(),
            settings=(_descriptor.ParameterSetting * len(settings))(*[setting._for_c() for setting in settings]),
            setting_count=len(settings),
        )
        self._handle = ctypes.c_void_p()
        objects = ctypes.addressof(memory.model), ctypes.addressof(entry), memory.params.address, memory.grads.address
        self._training.make_optimiser(*objects, options, self._handle).require()
        weakref.finalize(self, self._training.free_optimiser, self._handle).atexit = False

    def _rate_after(self, steps: int) -> float:
        return self.learning_rate(steps) if callable(self.learning_rate) else self.learning_rate

    def step(self) -> None:
        """Updates the parameters. If a gradient is not finite, it raises an Error and changes nothing."""
        with self._memory.lock:
            self._training.set_learning_rate(self._handle, self._rate_after(self.steps)).require()
            self._memory.snapshot = None
            self._training.step(self._handle).require()

    @property
    def steps(self) -> int:
        """The number of successful steps."""
        return int(self._training.steps_taken(self._handle))

    @property
    def grad_norm(self) -> float:
        """What the last step saw, before clipping."""
        return float(self._training.grad_norm(self._handle))
