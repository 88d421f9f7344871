"""Whole nets, trained for ten steps by PyTorch and by Ingot."""

import copy

import numpy as np
import pytest

import ingot

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional


class TiedLanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(50, 16, padding_idx=0), nn.Embedding(12, 16)
        self.mix, self.head = nn.Linear(16, 48), nn.Linear(16, 50, bias=False)
        self.head.weight = self.words.weight

    def forward(self, ids):
        x = self.words(ids) + self.places(torch.arange(ids.shape[1]))
        q, k, v = self.mix(x).unflatten(-1, (3, 2, 8)).permute(2, 0, 3, 1, 4)
        return self.head(x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))


class Lora(nn.Module):
    def __init__(self):
        super().__init__()
        self.base = nn.Linear(12, 8).requires_grad_(False)
        self.down, self.up = nn.Parameter(torch.randn(2, 12)), nn.Parameter(torch.zeros(8, 2))

    def forward(self, x):
        return self.base(x) + x @ self.down.T @ self.up.T * 0.5


class Residual(nn.Module):
    def __init__(self, before, after, stride):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU(inplace=True),
            nn.Conv2d(after, after, 3, 1, 1, bias=False), nn.BatchNorm2d(after),
        )  # fmt: skip
        skip = [nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after)]
        self.skip = nn.Sequential(*skip * (stride > 1))

    def forward(self, x):
        y = self.body(x)
        y += self.skip(x)
        return y.relu_()


def small_resnet():
    stem = [nn.Conv2d(3, 8, 7, 2, 3, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 5)]
    return nn.Sequential(*stem, Residual(8, 8, 1), Residual(8, 16, 2), *head)


def fine_tune(module, batches, loss, **options):
    """Each batch is an input and a target. Gives the graph and the model, once they have kept pace with PyTorch."""
    x, target = batches[0]
    graph = ingot.from_torch(module, x, loss=loss, example_targets={"target": target}, **options)
    model, twin = ingot.compile(graph), copy.deepcopy(module)
    settings = {"weight_decay": 0.01, "momentum": 0.9}
    ours, theirs = model.optimiser(ingot.Sgd(0.01, **settings)), torch.optim.SGD(twin.parameters(), 0.01, **settings)
    assert len(batches) == 10
    for x, target in batches:
        theirs.zero_grad()
        expected = loss(twin(x), target)
        expected.backward()
        theirs.step()
        model.zero_grads()
        results = model.forward_backward({graph.input_names[0]: x.numpy(), "target": target.numpy()})
        ours.step()
        np.testing.assert_allclose(results["loss"], expected.item(), rtol=1e-3)

    ingot.to_torch(model, module)
    for name, value in twin.state_dict().items():
        if not name.endswith("num_batches_tracked"):
            torch.testing.assert_close(module.state_dict()[name], value, rtol=1e-3, atol=1e-3)
    inferred = model.infer({graph.input_names[0]: x.numpy()})["output"]
    np.testing.assert_allclose(inferred, module.eval()(x).detach(), rtol=1e-3, atol=1e-4)
    return model


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_a_fresh_transformer_encoder():
    # Its layers start out equal, and must still be trained apart.
    module = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True), 2)
    model = fine_tune(
        module, [(torch.randn(2 + i % 3, 9, 16), torch.randn(2 + i % 3, 9, 16)) for i in range(10)], F.mse_loss
    )
    assert set(model.params) == set(module.state_dict())


def test_a_tied_language_model_on_sentences_of_any_length():
    def loss(logits, target):
        return F.cross_entropy(logits.flatten(0, 1), target.flatten(), ignore_index=0)

    axes = {0: "batch", 1: ingot.dim("tokens", max=12)}
    batches = [tuple(torch.randint(0, 6, (2, 3, 1 + (i + 5) % 12))) for i in range(10)]
    model = fine_tune(TiedLanguageModel(), batches, loss, dynamic={"ids": axes, "target": axes})
    assert "words.weight" in model.params and "head.weight" not in model.params


def test_a_lora_layer():
    model = fine_tune(Lora(), [(torch.randn(1 + i, 12), torch.randn(1 + i, 8)) for i in range(10)], F.smooth_l1_loss)
    assert set(model.grads) == {"down", "up"}


def test_a_resnet():
    model = fine_tune(
        small_resnet(), [(torch.randn(4, 3, 32, 32), torch.randint(5, (4,))) for _ in range(10)], F.cross_entropy
    )
    assert "1.running_var" in model.state
