"""What a call from Python costs beyond the generated code, which here is a few nanoseconds of it."""

import timeit
from collections.abc import Callable

import numpy as np

import ingot
from ingot import ops


def report(what: str, call: Callable[[], object]) -> None:
    print(f"{what:34} {min(timeit.repeat(call, number=20_000, repeat=15)) / 20_000 * 1e6:.2f} µs")


def main() -> None:
    y = ops.dense(ingot.input("x", ["batch", 4]), 2, name="y")
    model = ingot.compile(ingot.Graph(y, ops.mean((y - ingot.input("target", ["batch", 2])) ** 2)))
    x, target = np.ones((1, 4), np.float32), np.ones((1, 2), np.float32)
    inputs, out = {"x": x}, {"y": target.copy()}
    optimiser = model.optimiser(ingot.Sgd(0))
    report("infer", lambda: model.infer(x=x))
    report("infer, into an array", lambda: model.infer(inputs, out))
    report("forward_backward", lambda: model.forward_backward(x=x, target=target))
    report("zero_grads", model.zero_grads)
    report("step", optimiser.step)


if __name__ == "__main__":
    main()
