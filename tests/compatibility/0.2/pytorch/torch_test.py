"""From PyTorch and back: docs/python.md. PyTorch itself gives the answers."""

import copy

import pytest

import ingot
from support import is_near

torch = pytest.importorskip("torch")


def test_step_as_in_pytorch():
    torch.manual_seed(0)
    module = torch.nn.Linear(3, 2)
    x, target = torch.randn(2, 4, 3), torch.randn(2, 4, 2)
    axes = {0: "batch", 1: ingot.dim("time", max=6)}
    graph = ingot.from_torch(
        module,
        example_inputs=x,
        loss=torch.nn.functional.mse_loss,
        example_targets={"target": target},
        dynamic={"input": axes, "target": axes},
        max_batch=3,
        name="line",
        check=True,
    )
    model = ingot.compile(graph)
    x, target = torch.randn(3, 5, 3), torch.randn(3, 5, 2)
    assert is_near(model.infer(input=x.numpy())["output"], module(x).detach().numpy())

    model.forward_backward(input=x.numpy(), target=target.numpy())
    model.optimiser(ingot.Sgd(0.5)).step()
    trained = copy.deepcopy(module)
    ingot.to_torch(model, trained)
    torch.nn.functional.mse_loss(module(x), target).backward()
    torch.optim.SGD(module.parameters(), 0.5).step()
    assert all(
        is_near(value.numpy(), module.state_dict()[name].numpy()) for name, value in trained.state_dict().items()
    )
