"""The workloads in PyTorch, each in the fastest form that was found."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.compare.problem import Arrays, Problem

Sparse = Callable[[Tensor, Tensor], Tensor]
FEATURES, SLOTS, BUCKETS = 768, 32, 8

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "gelu": F.gelu,
    "silu": F.silu,
    "crelu": lambda x: F.hardtanh(x, 0.0, 1.0),
    "screlu": lambda x: (clamped := F.hardtanh(x, 0.0, 1.0)) * clamped,
}


# embedding_bag in both directions, which beats its own backward pass, CSR and a dense product.
@torch.library.custom_op("peers::sum_rows", mutates_args=())
def sum_rows(table: Tensor, slots: Tensor) -> Tensor:
    used = slots >= 0
    counts = used.sum(1)
    return F.embedding_bag(slots[used], table.detach(), counts.cumsum(0) - counts, mode="sum")


@torch.library.custom_op("peers::table_gradient", mutates_args=())
def table_gradient(grad: Tensor, slots: Tensor) -> Tensor:
    ends = torch.bincount(slots.view(-1) + 1, minlength=FEATURES + 1).cumsum(0)
    rows = slots.view(-1).argsort(stable=True)[ends[0] :] >> (SLOTS.bit_length() - 1)
    return F.embedding_bag(rows, grad.contiguous(), ends[:-1] - ends[0], mode="sum")


sum_rows.register_fake(lambda table, slots: table.new_empty(len(slots), table.shape[1]))
table_gradient.register_fake(lambda grad, slots: grad.new_empty(FEATURES, grad.shape[1]))
sum_rows.register_autograd(
    lambda ctx, grad: (table_gradient(grad, *ctx.saved_tensors), None),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(inputs[1]),
)


def exportable_sum_rows(table: Tensor, slots: Tensor) -> Tensor:
    return F.pad(table, (0, 0, 0, 1))[slots.long()].sum(1)


def linear(p: Arrays, name: str, x: Tensor) -> Tensor:
    return torch.addmm(p[name + ".bias"], x, p[name + ".weight"])


def stack(p: Arrays, x: Tensor, layers: list[str], activation: str) -> Tensor:
    for name in layers[:-1]:
        x = ACTIVATIONS[activation](linear(p, name, x))
    return linear(p, layers[-1], x)


def cnn(p: Arrays, x: Tensor) -> Tensor:
    for stage in "12":
        x = F.max_pool2d(F.conv2d(x, p["w" + stage], p["b" + stage], padding=1).relu(), 2)
    return linear(p, "logits", x.flatten(1))


def transformer(p: Arrays, tokens: Tensor) -> Tensor:
    def norm(name: str, x: Tensor) -> Tensor:
        return F.layer_norm(x, (64,), p[name + ".weight"], p[name + ".bias"])

    x = (F.embedding(tokens, p["embedding"]) + p["position"]).view(-1, 64)
    for block in ("block1.", "block2."):
        qkv = linear(p, block + "qkv", norm(block + "ln1", x)).view(-1, 64, 3, 4, 16)
        q, k, v = qkv.permute(2, 0, 3, 1, 4)
        heads = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + linear(p, block + "proj", heads.transpose(1, 2).reshape(-1, 64))
        x = x + linear(p, block + "down", F.gelu(linear(p, block + "up", norm(block + "ln2", x))))
    return linear(p, "logits", norm("ln", x))


def lstm(p: Arrays, clip: Tensor) -> Tensor:
    weights = [p[f"cell.{layer}.weight"].T.contiguous() for layer in ("ih", "hh")]
    biases = [p[f"cell.{layer}.bias"] for layer in ("ih", "hh")]
    zeros = clip.new_zeros(1, len(clip), weights[1].shape[1])
    # What nn.LSTM calls, for one layer with biases, in one direction, with the batch first.
    hidden = torch.lstm(
        clip, (zeros, zeros), weights + biases, True, 1, 0.0, torch.is_grad_enabled(), False, True
    )
    return hidden[0] @ p["cell.y.weight"] + p["cell.y.bias"]


def nnue(p: Arrays, d: Arrays, layers: list[str], activation: str, sparse: Sparse) -> Tensor:
    def routed(name: str, x: Tensor) -> Tensor:
        x = linear(p, name, x).view(len(x), BUCKETS, -1)
        return x.gather(1, d["bucket"].long().view(-1, 1, 1).expand(-1, 1, x.shape[2]))[:, 0]

    def activate(x: Tensor) -> Tensor:
        if activation == "pairwise_mul":
            return torch.mul(*ACTIVATIONS["crelu"](x).chunk(2, 1))
        return ACTIVATIONS[activation](x)

    x = torch.cat([activate(sparse(p["table"], d[side]) + p["table_bias"]) for side in ("stm", "ntm")], 1)
    for name in layers[:-1]:
        x = ACTIVATIONS["screlu"](routed(name, x))
    return routed(layers[-1], x)


def make_model(problem: Problem, p: Arrays, sparse: Sparse = sum_rows) -> Callable[[Arrays], Any]:
    """From the inputs to the output."""
    match problem.row.workload:
        case "cnn":
            return lambda d: cnn(p, d["image"])
        case "transformer":
            return lambda d: transformer(p, d["tokens"])
        case "lstm":
            return lambda d: lstm(p, d["clip"])
    layers, activation, x = problem.layers, problem.activation, next(iter(problem.inputs))
    if problem.row.needs_chess:
        return lambda d: nnue(p, d, layers, activation, sparse)
    return lambda d: stack(p, d[x], layers, activation)
