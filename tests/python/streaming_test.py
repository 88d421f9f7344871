"""A streaming entry, in blocks of any size, against one call on the whole sequence."""

import itertools
import os
import re
import subprocess

import numpy as np
import pytest
import safetensors.numpy

import ingot
from ingot import ops

LONGEST = 96
CHANNELS = 4


class Causal:
    """Draws layers on [batch, channels, time] in which no position depends on a later one."""

    def __init__(self, seed):
        self.dice = np.random.default_rng(seed)
        self.time = ingot.dim("time", max=LONGEST)
        self.params = 0

    def pick(self, *options):
        return options[self.dice.integers(len(options))]

    def weights(self, *shape):
        self.params += 1
        value = self.dice.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        return ingot.param(f"w{self.params}", value=value.astype(np.float32))

    def padded(self, x, low, value=0.0):
        return ops.pad(x, low=[0, 0, low], high=[0, 0, 0], value=value)

    def conv(self, x):
        taps, dilation, groups = (self.pick(1, 2, 3, 5), self.pick(1, 1, 2, 7, 16), self.pick(1, 2, 4))
        w, reach = (self.weights(CHANNELS, CHANNELS // groups, taps), (taps - 1) * dilation)
        if self.pick(True, False, False):
            return ops.conv(x, w, dilation=dilation, groups=groups, padding=reach)[:, :, : x.shape[2]]
        return ops.conv(self.padded(x, reach, self.pick(0.0, 0.0, 0.5)), w, dilation=dilation, groups=groups)

    def pool(self, x):
        size = self.pick(2, 3, 4)
        padded = ops.sin(self.padded(self.padded(x, 1, -2.0), size - 2))
        return self.pick(ops.max_pool, ops.avg_pool)(padded, size=size, stride=1)

    def shift(self, x):
        first = self.pick(x[:, :, :1], x[:, :, :1] * 0 + self.weights(CHANNELS, 1))
        return ops.concat(first, self.pick(x[:, :, :-1], x[:, :, 1:] - x[:, :, :-1]))

    def down_and_up(self, x):
        stride, taps = self.pick(2, 2, 3), self.pick(1, 2, 3, 4, 6)
        low = ops.conv(self.padded(x, taps - 1), self.weights(CHANNELS, CHANNELS, taps), stride=stride)
        low = self.pick(self.conv, self.running, ops.tanh)(low)
        if self.pick(True, False):
            high = ops.conv_transpose(low, self.weights(CHANNELS, CHANNELS, stride + self.pick(0, 1, 3)), stride=stride)
        else:
            repeated = ops.broadcast(low[..., None], shape=[*low.shape, stride])
            high = ops.reshape(repeated, ["batch", CHANNELS, low.shape[2] * stride])
        return high[:, :, : x.shape[2]]

    def running(self, x):
        return ops.cumsum(x) / (ops.arange(stop=x.shape[2]) + 1)

    def recurrent(self, x):
        w = self.weights(CHANNELS, CHANNELS)

        def cell(h, step):
            h = ops.tanh(h @ w + step)
            return h, h

        start = ops.broadcast(self.pick(self.weights(CHANNELS), ops.constant(0.0)), shape=["batch", CHANNELS])
        return ops.scan(start, x, function=cell, axis=2)[1]

    def positions(self, x):
        table = self.weights(CHANNELS, LONGEST + 2)
        return x + self.pick(table[:, 2 : x.shape[2] + 2], ops.sin(ops.arange(stop=x.shape[2]) * 0.1))

    def merged(self, x):
        rows = ops.reshape(ops.transpose(x, perm=[0, 2, 1]), [-1, CHANNELS]) @ self.weights(CHANNELS, CHANNELS)
        return ops.transpose(ops.reshape(rows, ["batch", x.shape[2], CHANNELS]), perm=[0, 2, 1])

    def attention(self, x):
        rows = ops.transpose(x, perm=[0, 2, 1])
        q, k, v = (rows @ self.weights(CHANNELS, CHANNELS) for _ in range(3))
        places = ops.arange(stop=x.shape[2], dtype="i32")
        ago = ops.reshape(places, [x.shape[2], 1]) - ops.reshape(places, [1, x.shape[2]])
        near = ago < self.pick(1, 2, 5, 20, 500)
        stored = np.triu(np.tril(np.ones((LONGEST, LONGEST))), -self.pick(3, LONGEST))
        scores = q @ ops.transpose(k, perm=[0, 2, 1])
        mixed = self.pick(
            lambda: ops.attention(q, k, v, causal=True),
            lambda: ops.attention(q, k, v, near, causal=True),
            lambda: ops.attention(q, k, v, ops.constant(stored.tolist())[: x.shape[2], : x.shape[2]] != 0),
            lambda: ops.softmax(scores + (1 - (near & (ago >= 0)).astype("f32")) * -1e9) @ v,
            lambda: (ops.tanh(scores) * (near & ~(ago < 0)).astype("f32")) @ v * 0.2,
        )()
        return ops.transpose(mixed, perm=[0, 2, 1])

    def graph(self):
        x = ingot.input("x", ["batch", CHANNELS, self.time])
        layers = [self.conv, self.conv, self.pool, self.shift, self.down_and_up, self.running, self.recurrent]
        layers += [self.positions, self.merged, self.attention, self.attention]
        for _ in range(self.dice.integers(1, 6)):
            y = self.pick(*layers)(x)
            x = self.pick(y, ops.tanh(y), x + y * 0.5)
        return ingot.Graph({"y": x}, entries={"live": ingot.Entry({"y": x}, stream=self.time)}, max_batch=3)


def clip(batch=2, channels=CHANNELS, length=72):
    return np.random.default_rng(0).standard_normal((batch, channels, length), np.float32)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize("seed", range(int(os.environ.get("INGOT_STREAMS", "150"))))
def test_random_graphs_in_the_evaluator(seed, tmp_path):
    Causal(seed).graph().save(tmp_path / "net.json")
    safetensors.numpy.save_file({"x": clip()}, tmp_path / "x.safetensors")

    def run(*options):
        words = ["run", "net.json", "--interpret", "--data", "x.safetensors", "-o", "y.safetensors", *options]
        done = subprocess.run([os.environ["INGOT_EXECUTABLE"], *words], cwd=tmp_path, capture_output=True, text=True)
        if "multiples of" in done.stderr:
            return None
        assert done.returncode == 0, done.stderr
        return safetensors.numpy.load_file(tmp_path / "y.safetensors")["y"]

    whole = run()
    results = [y for block in (1, 5, 6, 36) if (y := run("--entry", "live", "--block", str(block))) is not None]
    assert results
    for y in results:
        assert_close(y, whole)


@pytest.mark.parametrize("seed", range(1000, 1000 + int(os.environ.get("INGOT_COMPILED_STREAMS", "4"))))
def test_random_graphs_in_random_blocks_in_place(seed):
    model = ingot.compile(Causal(seed).graph(), inference_only=True)
    x = clip(batch=1 + seed % 3)
    expected = model.infer(x=x)["y"]
    dice, blocks, done = np.random.default_rng(seed), [], 0
    while done < x.shape[2]:
        block = x[:, :, done : done + dice.choice([0, 1, 2, 3, 4, 6, 12, 19, 36])].copy()
        try:
            model.entries["live"].infer({"x": block}, {"y": block})
        except ingot.Error as error:  # with strides, the block must be a multiple of them
            assert "must be a multiple" in str(error)
            assert block.shape[2] != 36
            continue
        blocks.append(block)
        done += block.shape[2]
    assert_close(np.concatenate(blocks, axis=2), expected)


def test_a_bounded_history_has_no_end_and_loses_a_nan():
    layers = Causal(0)
    x = ingot.input("x", ["batch", 1, layers.time])
    y = ops.conv(layers.padded(x, 40), ops.constant([[[1.0, 0.5, 2.0]]]), dilation=20)
    model = ingot.compile(ingot.Graph({"y": y}, stream=layers.time, max_batch=1))
    model.infer(x=np.full((1, 1, 3), np.nan, np.float32))
    ones = np.ones((1, 1, 40), np.float32)
    assert np.isnan(model.infer(x=ones)["y"]).any()
    assert all(np.isfinite(value).all() for value in model.state.values())
    for _ in range(10):
        assert (model.infer(x=ones)["y"] == 3.5).all()
    model.reset_state()
    assert model.infer(x=ones)["y"][0, 0, [0, 20]].tolist() == [2, 2.5]


def test_a_full_cache_changes_nothing_and_a_saved_state_forks_a_stream(tmp_path):
    time = ingot.dim("time", max=8)
    x = ingot.input("x", [time, 16])
    y = ops.cumsum(ops.attention(x, x, x, causal=True), axis=0)
    model = ingot.compile(ingot.Graph({"y": y}, entries={"live": ingot.Entry({"last": y[-1:]}, stream=time)}))
    live, rows = model.entries["live"], clip(1, 8, 16)[0]
    live.infer(x=rows[:5])
    model.save_weights(tmp_path / "five", with_state=True)
    fork = model.copy_state()
    with pytest.raises(ingot.Error, match="live.past"):
        live.infer(x=rows[:4])
    expected = model.infer(x=rows)["y"][-1:]
    assert_close(live.infer(x=rows[5:])["last"], expected)
    model.load_weights(tmp_path / "five", with_state=True)
    assert_close(live.infer(x=rows[5:])["last"], expected)
    model.restore_state(fork)
    assert_close(live.infer(x=rows[5:])["last"], expected)


@pytest.mark.parametrize("window", [5, 1000])
def test_one_query_at_a_time_over_many_keys(window):
    time = ingot.dim("time", max=300)
    x = ingot.input("x", [2, time, 32])
    places = ops.arange(stop=time, dtype="i32")
    near = places[:, None] - places[None, :] < window
    y = ops.attention(x, ops.sin(x) * 3, x[..., :16], near, causal=True)
    model = ingot.compile(ingot.Graph({"y": y}, entries={"live": ingot.Entry({"y": y}, stream=time)}))
    rows = clip(2, 300, 32)
    steps = [model.entries["live"].infer(x=rows[:, i : i + 1])["y"] for i in range(300)]
    assert_close(np.concatenate(steps, axis=1), model.infer(x=rows)["y"])


def test_a_sliding_window_is_read_where_it_lies(tmp_path):
    time = ingot.dim("time", max=4096)
    x = ingot.input("x", [2, time, 16])
    places = ops.arange(stop=time, dtype="i32")
    near = places[:, None] - places[None, :] < 200
    shared = ops.reshape(ops.broadcast(ops.sin(x)[:, None], shape=[2, 2, time, 16]), shape=[4, time, 16])
    y = ops.attention(ops.concat(x, ops.cos(x), axis=0), shared, shared, near, causal=True)
    graph = ingot.Graph({"y": y}, entries={"live": ingot.Entry({"y": y}, stream=time)})
    model = ingot.compile(graph)
    rows = clip(2, 700, 16)
    cuts = [0, 1, 30, 31, 290, 307, 308, 450, 700]
    blocks = [model.entries["live"].infer(x=rows[:, a:b])["y"] for a, b in itertools.pairwise(cuts)]
    assert_close(np.concatenate(blocks, axis=1), model.infer(x=rows)["y"])

    graph.save(tmp_path / "net.json")
    words = [os.environ["INGOT_EXECUTABLE"], "explain", tmp_path / "net.json", "--entry", "live"]
    kernels = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert "ring_attention" in kernels
    assert not re.findall(r"f32\[[^]]*time\+199", kernels)


def backwards(x):
    return ops.scan(x[:, :, 0], x, function=lambda h, step: (h + step, h), axis=2, reverse=True, name="culprit")[1]


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: ops.tanh(ops.conv(x, ops.constant(np.ones((1, 4, 3)).tolist()), padding=1, name="culprit")),
        lambda x: x - ops.max(x, axes=[2], keepdims=True, name="culprit"),
        lambda x: x - ops.slice(x, start=-1, name="culprit"),
        lambda x: ops.slice(x, step=-1, name="culprit"),
        lambda x: ops.softmax(x, name="culprit"),
        lambda x: ops.sort(x, name="culprit"),
        lambda x: ops.attention(*[ops.transpose(x, perm=[0, 2, 1])] * 3, name="culprit"),
        lambda x: ops.pad(x, low=[0, 0, 0], high=[0, 0, 1], name="culprit"),
        lambda x: ops.softmax(ops.transpose(x, perm=[0, 2, 1]) @ x - 2e4, name="culprit"),
        backwards,
    ],
)
def test_what_looks_ahead_is_refused_by_name(layer):
    time = ingot.dim("time", max=8)
    graph = ingot.Graph(layer(ingot.input("x", ["batch", 4, time])), stream=time)
    with pytest.raises(ingot.Error, match="node 'culprit[^']*': 'time' cannot be streamed"):
        ingot.compile(graph)
