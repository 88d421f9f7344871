"""Chats with a model of the Llama architecture, which is written once, for whole texts. The compiler streams it.

It needs ingot, tokenizers and huggingface_hub.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import ingot
from ingot import Tensor, ops

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def llama(config: dict[str, Any], context: int) -> ingot.Graph:
    """Its parameters have the names and shapes of the published ones. The entry `reply` gives the last logits."""
    if config["model_type"] != "llama" or any(map(config.get, ("rope_scaling", "attention_bias", "mlp_bias"))):
        raise SystemExit("this takes only Llama models without biases or rope_scaling")
    width, heads, groups = (config["hidden_size"], config["num_attention_heads"], config["num_key_value_heads"])
    head = config.get("head_dim") or width // heads
    tokens = ingot.dim("tokens", max=context)

    def linear(x: Tensor, name: str, size: int) -> Tensor:
        return ops.dense(x, size, bias=False, name=name)

    def norm(x: Tensor, name: str) -> Tensor:
        return ops.rms_norm(x, ingot.param(f"{name}.weight", [width]), eps=config["rms_norm_eps"])

    def split(x: Tensor) -> Tensor:  # into [groups, heads of a group, tokens, head]
        return ops.transpose(x.reshape([tokens, groups, -1, head]), perm=[1, 2, 0, 3])

    speeds = np.float32(config["rope_theta"]) ** -np.arange(0, 1, 2 / head, dtype=np.float32)
    angles = ops.arange(stop=tokens)[:, None] * ops.constant(speeds.tolist())
    cos, sin = ops.cos(angles), ops.sin(angles)

    def turned(x: Tensor) -> Tensor:
        a, b = x[..., : head // 2], x[..., head // 2 :]
        return ops.concat(a * cos - b * sin, b * cos + a * sin)

    table = ingot.param("model.embed_tokens.weight", [config["vocab_size"], width])
    x = table[ingot.input("ids", [tokens], "i32")]
    for layer in (f"model.layers.{i}" for i in range(config["num_hidden_layers"])):
        h = norm(x, f"{layer}.input_layernorm")
        q = turned(split(linear(h, f"{layer}.self_attn.q_proj", heads * head)))
        k = turned(split(linear(h, f"{layer}.self_attn.k_proj", groups * head)))
        v = split(linear(h, f"{layer}.self_attn.v_proj", groups * head))
        mixed = ops.transpose(ops.attention(q, k, v, causal=True), perm=[2, 0, 1, 3])
        x = x + linear(mixed.reshape([tokens, heads * head]), f"{layer}.self_attn.o_proj", width)
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (linear(h, f"{layer}.mlp.{part}_proj", config["intermediate_size"]) for part in ("gate", "up"))
        x = x + linear(ops.silu(gate) * up, f"{layer}.mlp.down_proj", width)
    x = norm(x, "model.norm")
    words = table if config["tie_word_embeddings"] else ingot.param("lm_head.weight", table.shape)
    reply = ingot.Entry({"next": x[-1:] @ words.T}, stream=tokens)
    return ingot.Graph({"logits": x @ words.T}, entries={"reply": reply}, name="llama")


def find_folder(model: str) -> Path:
    return Path(model if Path(model).is_dir() else snapshot_download(model, allow_patterns=["*.json", "*.safetensors"]))


def load(folder: Path, graph: ingot.Graph, weights: str | None = None, threads: int = 1) -> ingot.Model:
    model = ingot.compile(graph, weights=weights, threads=threads)
    index = folder / "model.safetensors.index.json"
    model.load_weights(index if index.exists() else folder / "model.safetensors")
    return model


def continuation(model: ingot.Model, ids: list[int]) -> Iterator[int]:
    """The likeliest token, again and again. The first call takes the whole prompt, and each later one a token."""
    while True:
        ids = [int(model.entries["reply"].infer(ids=np.array(ids, np.int32))["next"].argmax())]
        yield ids[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a folder, or a name on Hugging Face")
    parser.add_argument("--weights", choices=["f16", "bf16", "i8", "i4"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--context", type=int, default=2048, help="the most tokens, the question included")
    parser.add_argument("--save", type=Path, help="also write the graph to this JSON file, for a C++ program")
    options = parser.parse_args()

    folder = find_folder(options.model)
    config = json.loads((folder / "config.json").read_bytes())
    graph = llama(config, options.context)
    if options.save:
        graph.save(options.save)
    model = load(folder, graph, options.weights, options.threads)
    tokenizer, decoder = (Tokenizer.from_file(str(folder / "tokenizer.json")), DecodeStream(skip_special_tokens=True))
    chat = f"<|im_start|>user\n{options.question}<|im_end|>\n<|im_start|>assistant\n"
    prompt = tokenizer.encode(chat if tokenizer.token_to_id("<|im_start|>") is not None else options.question).ids
    if len(prompt) >= options.context:
        raise SystemExit(f"the question has {len(prompt)} tokens; raise --context")
    for _, token in zip(range(options.context - len(prompt)), continuation(model, prompt)):
        if token in np.ravel(config["eos_token_id"]):
            break
        print(decoder.step(tokenizer, token) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main()
