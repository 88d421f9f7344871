"""`from_torch` checks outputs and gradients itself, so a translation that it accepts is right on the examples."""

import numpy as np
import pytest

import ingot

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


class Forms(nn.Module):
    """Applies each of several functions or modules to a learned multiple of its input."""

    def __init__(self, *forms):
        super().__init__()
        self.forms, self.parts = forms, nn.ModuleList(form for form in forms if isinstance(form, nn.Module))
        self.gain = nn.Parameter(torch.tensor(1.25))

    def forward(self, x):
        return [form(x * self.gain) for form in self.forms]


def total(outputs):
    return sum(x.sin().sum() for x in torch.utils._pytree.tree_leaves(outputs) if x.is_floating_point())


def translated(x, *forms, **options):
    return ingot.from_torch(Forms(*forms), x, loss=total, **options)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assigned(x):
    y = x.clone()
    y[:, 1] = 2
    y[:, :, ::2] *= 3
    y[:, torch.tensor([2, 0])] = x[:, :2]
    y[x > 1] = 0
    return y


def without_grad(x):
    with torch.no_grad():
        scale = x.abs().amax()
    return x / scale


def test_elementwise_ops_indexing_and_reductions():
    picks = torch.tensor([2, -1, 0])
    graph = translated(
        torch.randn(2, 3, 4).round(decimals=1).requires_grad_(),
        lambda x: F.elu(x) + F.mish(x) + F.hardswish(x) + F.gelu(x, approximate="tanh") + F.softplus(x, 2) + F.relu6(x),
        lambda x: x.clamp(-0.5, 0.5) + x % 0.7 + x.div(0.3, rounding_mode="floor") + (x > 0) * 2 + x.long() // 2 + 2**x,
        lambda x: x.masked_fill(torch.ones(3, 4).triu(1).bool(), -torch.inf).softmax(-1),
        lambda x: torch.cat([x[:, picks, picks], x.flip(1)[..., 0], x.gather(2, picks.abs().expand(2, 1, 3))[:, 0]]),
        lambda x: torch.stack(x.chunk(2, -1), 1).repeat(1, 2, 1, 1).roll(1, -1),
        lambda x: F.pad(x, (2, -1), value=3).sum(-1) + F.pad(x, (1, 2), "reflect").mean(-1),
        lambda x: x.var(1) + x.max(1).values + x.logsumexp(1) + x.norm(dim=1) + x.argmin(1) + F.normalize(x).amin(1),
        lambda x: x.scatter_add(2, picks.abs().expand(1, 2, 3) // 2, x[:1, :2, :3]),
        lambda x: torch.einsum("bij,bkj->bik", x, x),
        lambda x: x * x.detach(),
        assigned,
        without_grad,
        dynamic={},
    )
    assert '"grad": true' in graph.to_json()


def test_sorting_transforms_and_linear_algebra():
    def definite(x):
        return x @ x.mT + torch.eye(3)

    translated(
        torch.randn(2, 3, 6),
        lambda x: x.cumsum(1),
        lambda x: x.sort(1, descending=True).values * x,
        lambda x: x.topk(2).values + x.topk(2, largest=False).values,
        lambda x: torch.fft.irfft(torch.fft.rfft(x, norm="ortho") ** 2),
        lambda x: torch.fft.ifft(torch.fft.rfft2(x), dim=1).abs(),
        lambda x: torch.linalg.solve(definite(x), x),
        lambda x: torch.linalg.solve(definite(x), x[..., 0]),
        lambda x: torch.linalg.solve(definite(x).sum(0, keepdim=True), x.sum(0)) * x,
        lambda x: torch.linalg.cholesky(definite(x)),
        lambda x: torch.linalg.det(x[..., :3]),
        lambda x: torch.atan2(x, x.flip(1)) + x.asinh(),
        nn.ConvTranspose1d(3, 2, 3, stride=2),
    )


def test_layers_on_pictures():
    graph = translated(
        torch.randn(2, 4, 7, 7),
        nn.Conv2d(4, 6, (3, 2), padding="same", groups=2), nn.GroupNorm(2, 4), nn.InstanceNorm2d(4, affine=True),
        nn.BatchNorm2d(4).eval(), nn.LayerNorm([7, 7]), nn.RMSNorm(7), nn.MaxPool2d(2, ceil_mode=True), nn.PReLU(4),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False), nn.Upsample(scale_factor=2, mode="bilinear"), nn.Dropout2d(),
    )  # fmt: skip
    assert "parts.3.running_mean" in graph.weights


def test_recurrent_layers_stay_loops():
    layers = nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True), nn.GRU(3, 4, batch_first=True, bias=False)
    assert translated(torch.randn(2, 5, 3), *layers).to_json().count('"scan"') == 5


def test_recurrent_layers_take_any_length():
    net = Forms(nn.GRU(3, 4, batch_first=True), nn.LSTM(3, 4, batch_first=True), nn.RNN(3, 2, batch_first=True))
    graph = ingot.from_torch(net, torch.randn(2, 5, 3), dynamic={"x": {1: ingot.dim("time", max=64)}}, check=False)
    model = ingot.compile(graph, inference_only=True)
    for length in (1, 11):
        x = torch.randn(2, length, 3)
        outputs = model.infer(x=x.numpy())
        for layer, (steps, _) in enumerate(net(x)):
            np.testing.assert_allclose(outputs[f"output.{layer}.0"], steps.detach(), atol=1e-5)


def test_a_stride_that_leaves_one_position_gets_advice():
    with pytest.raises(ingot.Error, match=r"(?s)values of time .*raise the dim's `min`"):
        net = Forms(lambda x: F.pad(x, (2, 0)), nn.Conv1d(4, 4, 2, stride=2))
        ingot.from_torch(net, torch.randn(1, 4, 8), dynamic={"x": {2: ingot.dim("time", max=64, min=2)}})


def test_negative_labels_and_tokens_are_refused():
    net = nn.Embedding(5, 3)
    good = torch.tensor([0, 2])
    model = ingot.compile(ingot.from_torch(net, good, loss=F.cross_entropy, example_targets={"y": good}, check=False))
    model.forward_backward(input=good.numpy(), y=np.array([0, -100]))
    for tokens, labels in ([0, -1], [0, 2]), ([0, 2], [0, -1]):
        with pytest.raises(ingot.Error, match="out of range"):
            model.forward_backward(input=np.array(tokens), y=np.array(labels))


class Noisy(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("average", torch.zeros(()))

    def forward(self, x):
        if self.training:
            self.average.lerp_(x.detach().mean(), 0.5)
            x = x + torch.randn_like(x)
        return x - self.average


def test_only_training_drops_and_takes_its_own_branches():
    module, x = Forms(nn.Dropout(0.25), Noisy()), np.full((4, 1000), 0.8, np.float32)
    model = ingot.compile(ingot.from_torch(module, torch.tensor(x), loss=total))
    assert module.training and module.parts[1].average == 0 and module.gain.grad is None
    trained = model.forward_backward(x=x)
    assert 0.2 < np.mean(trained["output.0"] == 0) < 0.3 and 0.9 < trained["output.1"].std() < 1.1
    inferred = model.infer(x=x)
    assert np.allclose(inferred["output.0"], 1) and np.allclose(inferred["output.1"], 0.5)


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda context, x: x * 1)
    backward = staticmethod(lambda context, gradient: -gradient)


def test_a_gradient_that_differs_is_refused():
    with pytest.raises(ingot.Error, match="the gradient of 'gain' is off"):
        translated(torch.randn(2, 3), Reversed.apply)


@pytest.mark.parametrize(
    "form, message",
    [
        (torch.lgamma, "aten.lgamma.*lacks this op"),
        (lambda x: x.reshape(6), r"dynamic=\{\}"),
        (lambda x: x.half(), "float16"),
    ],
)
def test_what_cannot_be_translated_is_named(form, message):
    with pytest.raises(ingot.Error, match=message):
        translated(torch.randn(2, 3), form)
