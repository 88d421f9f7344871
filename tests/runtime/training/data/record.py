"""Records what PyTorch and NumPy give, for the tests beside this folder.

Needs torch, numpy and safetensors. It leaves checkpoint_v1.safetensors alone: Ingot 0.1
wrote that file, and every later release must open it.
"""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn, optim
from torch.optim import lr_scheduler

HERE = Path(__file__).parent
STEPS = 100


def real(tensor):
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def start():
    torch.manual_seed(1)
    return {
        "fc.weight": torch.randn(5, 7),
        "fc.bias": torch.randn(5, dtype=torch.float64),
        "filter": torch.randn(3, dtype=torch.complex64),
        "phase": torch.randn(2, dtype=torch.complex128),
    }


def set_gradient(param, step):
    """The same as `set_gradients` in model.hpp."""
    param.grad = torch.zeros_like(param)
    weights = real(param).flatten()
    index = torch.arange(len(weights))
    noise = ((7 * index + 13 * step + index * step) % 23 - 11).to(weights.dtype)
    real(param.grad).view(-1).copy_(weights / 2 + noise / 8)


def train(optimiser, params, after_step=None, max_norm=None):
    for step in range(STEPS):
        for param in params.values():
            set_gradient(param, step)
        if max_norm:
            trained = [p for group in optimiser.param_groups for p in group["params"]]
            nn.utils.clip_grad_norm_(trained, max_norm)
        optimiser.step()
        if after_step:
            after_step(step + 1)
    return params


def plain(method, **settings):
    params = start()
    return train(method(params.values(), lr=0.02, **settings), params)


def ranger():
    """PyTorch has no Ranger, so this is its RAdam under the Lookahead paper's rule."""
    params, slow = start(), start()

    def look_ahead(steps):
        if steps % 6 == 0:
            for name, param in params.items():
                slow[name] += 0.5 * (param - slow[name])
                param.copy_(slow[name])

    radam = optim.RAdam(
        params.values(),
        lr=0.02,
        betas=(0.95, 0.999),
        eps=1e-5,
        weight_decay=0.1,
        decoupled_weight_decay=True,
    )
    return train(radam, params, look_ahead)


def with_settings():
    params = start()
    groups = [
        {"params": [params["fc.weight"], params["phase"]]},
        {"params": [params["fc.bias"]], "lr": 0.06, "weight_decay": 0},
    ]
    adam = optim.AdamW(groups, lr=0.02, weight_decay=0.1)
    cosine = lr_scheduler.CosineAnnealingLR(adam, STEPS)

    def after_step(_):
        params["fc.weight"].clamp_(-0.25, 0.5)
        cosine.step()

    return train(adam, params, after_step, max_norm=5.5)


def rates(make_scheduler):
    sgd = optim.SGD([torch.zeros(1)], lr=0.1)
    scheduler = make_scheduler(sgd)
    values = []
    for _ in range(STEPS):
        values.append(scheduler.get_last_lr()[0])
        sgd.step()
        scheduler.step()
    return torch.tensor(values, dtype=torch.float64)


def record_optimisers():
    runs = {
        "start": start(),
        "sgd": plain(optim.SGD),
        "momentum": plain(optim.SGD, momentum=0.9, weight_decay=0.1),
        "nesterov": plain(optim.SGD, momentum=0.9, nesterov=True),
        "adamw": plain(optim.AdamW),
        "adamw_tuned": plain(optim.AdamW, weight_decay=0.3, betas=(0.8, 0.9), eps=0.1),
        "radam": plain(optim.RAdam, weight_decay=0.1),
        "radam_decoupled": plain(
            optim.RAdam, weight_decay=0.1, eps=0.1, decoupled_weight_decay=True
        ),
        "ranger": ranger(),
        "settings": with_settings(),
    }
    tensors = {}
    for run, params in runs.items():
        tensors[f"{run}/table"] = torch.arange(4, dtype=torch.int32)
        tensors.update({f"{run}/{name}": real(p) for name, p in params.items()})
    save_file(tensors, HERE / "optimisers.safetensors")


def record_schedules():
    def warm_up(sgd):
        ramp = lr_scheduler.LinearLR(sgd, 1 / 10, 1, 9)
        return lr_scheduler.ChainedScheduler([ramp, lr_scheduler.StepLR(sgd, 30, 0.5)])

    schedules = {
        "step": rates(lambda sgd: lr_scheduler.StepLR(sgd, 30, 0.5)),
        "linear": rates(lambda sgd: lr_scheduler.LinearLR(sgd, 1, 0.1, 80)),
        "cosine": rates(lambda sgd: lr_scheduler.CosineAnnealingLR(sgd, STEPS, 0.01)),
        "warm_up": rates(warm_up),
    }
    save_file(schedules, HERE / "schedules.safetensors")


def record_state_dicts():
    net = nn.ModuleDict({"fc": nn.Linear(2, 3), "norm": nn.BatchNorm1d(3)})
    with torch.no_grad():
        net.fc.weight.copy_(torch.arange(6).reshape(3, 2) / 4 - 1)
        net.fc.bias.fill_(0.5)
        net.norm.running_mean.copy_(torch.tensor([1, -2, 3]))
    for dtype in ["float16", "bfloat16", "float32", "float64"]:
        state = net.to(getattr(torch, dtype)).state_dict()
        save_file(state, HERE / f"state_dict_{dtype}.safetensors", {"format": "pt"})


def record_arrays():
    counting = np.arange(24).reshape(2, 3, 4)
    np.save(HERE / "rows.npy", counting.astype("<f4"))
    np.save(HERE / "columns_big_endian.npy", np.asfortranarray(counting.astype(">f8")))
    pairs = counting.reshape(2, 6, 2)
    numbers = (pairs[..., 0] + 1j * pairs[..., 1]).astype(">c8")
    np.save(HERE / "complex.npy", np.asfortranarray(numbers))


if __name__ == "__main__":
    record_optimisers()
    record_schedules()
    record_state_dicts()
    record_arrays()
