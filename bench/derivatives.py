"""Jacobians beside JAX, and a loss on spectrograms beside PyTorch, in turn on one thread."""

import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.compare.process import confine_peers

confine_peers(avx2="--avx2" in sys.argv)

import jax  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402

import ingot  # noqa: E402
from ingot import ops  # noqa: E402

Calls = dict[str, Callable[[], Any]]
RESOLUTIONS = (512, 1024, 2048)  # each with a Hann window, and a hop of a quarter
CLIPS = (8, 16384)


def race(row: str, own: Callable[[], Any], peers: Calls) -> None:
    """Each call gives the same array. The peer's figure is that of its fastest form."""
    calls = {"Ingot": own, **peers}
    for call in peers.values():
        expected = np.asarray(call())
        np.testing.assert_allclose(own(), expected, atol=2e-3 * np.abs(expected).max())
    counts = {name: max(1, timeit.Timer(call).autorange()[0] // 8) for name, call in calls.items()}
    best = dict.fromkeys(calls, np.inf)
    for _ in range(30):
        for name, call in calls.items():
            best[name] = min(best[name], timeit.timeit(call, number=counts[name]) / counts[name] * 1e6)
    peer = min(peers, key=best.__getitem__)
    print(f"| {row} | {best['Ingot']:.0f} | {best[peer]:.0f} ({peer}) | {best[peer] / best['Ingot']:.2f}× |")


def dynamics() -> None:
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    model = ingot.compile(Path(__file__).parent / "workloads/dynamics.json")
    weights = {name: jax.numpy.asarray(value) for name, value in model.params.items()}
    x = np.random.default_rng(0).normal(size=(20, 16))
    on_device = jax.numpy.asarray(x)

    def net(p: Any, x: Any) -> Any:
        a = jax.numpy.tanh(p["a.weight"] @ x + p["a.bias"])
        return p["y.weight"] @ jax.numpy.tanh(p["b.weight"] @ a + p["b.bias"]) + p["y.bias"]

    def cost(p: Any, x: Any) -> Any:
        return (net(p, x) ** 2).sum()

    def batched(function: Any) -> Callable[[], Any]:
        compiled = jax.jit(jax.vmap(function, (None, 0))).lower(weights, on_device).compile()
        return lambda: compiled(weights, on_device).block_until_ready()

    modes = {"JAX, jacfwd": jax.jacfwd, "JAX, jacrev": jax.jacrev}
    race("Jacobian", lambda: model.infer(x=x)["J"], {name: batched(mode(net, 1)) for name, mode in modes.items()})
    second = model.entries["second"]
    hessians = {name: batched(mode(jax.grad(cost, 1), 1)) for name, mode in modes.items()}
    race("Hessian", lambda: second.infer(x=x)["H"], hessians)


def spectral_loss() -> None:
    """Parallel WaveGAN's: spectral convergence, and the distance between logarithms of magnitudes."""

    def noise(seed: int) -> Any:
        return np.random.default_rng(seed).standard_normal(CLIPS, np.float32)

    def magnitudes(x: Any, size: int) -> Any:
        hops = ops.reshape(x, [CLIPS[0], -1, size // 4])
        frames = ops.concat(*(hops[:, i : hops.shape[1] - 3 + i] for i in range(4)))
        z = ops.rfft(frames * ops.constant(torch.hann_window(size).tolist()))
        return ops.sqrt(ops.maximum(ops.real(z) ** 2 + ops.imag(z) ** 2, 1e-7))

    def torch_magnitudes(x: Any, window: Any) -> Any:
        z = torch.stft(x, len(window), len(window) // 4, window=window, center=False, return_complex=True)
        return (z.real**2 + z.imag**2).clamp(min=1e-7).sqrt()

    clip, target = ingot.param("clip", value=noise(1)), ingot.input("target", CLIPS)
    pairs = [(magnitudes(clip, size), magnitudes(target, size)) for size in RESOLUTIONS]
    terms = [ops.norm(b - a) / ops.norm(b) + ops.mean(abs(ops.log(b) - ops.log(a))) for a, b in pairs]
    model = ingot.compile(ingot.Graph(loss=sum(terms[1:], terms[0])))
    wanted = noise(2)
    x, y = torch.tensor(model.params["clip"], requires_grad=True), torch.tensor(wanted)
    windows = [torch.hann_window(size) for size in RESOLUTIONS]

    def own() -> Any:
        model.zero_grads()
        model.forward_backward(target=wanted)
        return model.grads["clip"]

    def torch_loss() -> Any:
        pairs = [(torch_magnitudes(x, window), torch_magnitudes(y, window)) for window in windows]
        return sum((b - a).norm() / b.norm() + (b.log() - a.log()).abs().mean() for a, b in pairs)

    race("STFT loss and its gradient", own, {"PyTorch": lambda: torch.autograd.grad(torch_loss(), x)[0]})


if __name__ == "__main__":
    print("| Best times, µs | Ingot | Peer | Lead |\n|---|--:|--:|--:|")
    dynamics()
    spectral_loss()
