"""What every peer offers, and how one is timed."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Timing:
    min_us: float
    median_us: float


@dataclass
class Peer:
    # Does the row's work. It gives the output, or in training the gradients by their parameters' names.
    step: Callable[[], Any]
    calls_in_step: int = 1  # a native peer loops by itself, since a call from Python would dwarf its work
    first_result: Callable[[], Any] | None = None  # if `step` does not give it

    def result(self) -> Any:
        return (self.first_result or self.step)()

    def time(self, seconds: float) -> Timing:
        def mean_us(steps: int) -> float:
            start = time.perf_counter()
            for _ in range(steps):
                self.step()
            return (time.perf_counter() - start) * 1e6 / steps

        # As in `ingot bench`, a sample lasts about 20 µs or one step, whichever is longer.
        end = time.perf_counter() + seconds
        samples = [mean_us(1)]
        while time.perf_counter() < end or len(samples) < 2:
            samples.append(mean_us(1 + int(20 / samples[-1])))
        return Timing(min(samples) / self.calls_in_step, statistics.median(samples) / self.calls_in_step)
