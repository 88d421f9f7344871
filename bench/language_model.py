"""SmolLM2-135M as samples/llama streams it: its tokens beside transformers', and its times beside llama.cpp's.

Beside the other peers, it needs llama-cpp-python, gguf and diskcache. PyPI builds the first for the machine.
"""

import ctypes
import itertools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.compare.process import confine_peers

confine_peers(avx2=False)
sys.modules["torchvision"] = None  # type: ignore[assignment]  # transformers would load it, and PyPI's does not fit

import gguf  # noqa: E402
import llama_cpp  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402
import transformers  # noqa: E402
from safetensors.torch import load_file  # noqa: E402

import ingot  # noqa: E402
from samples.llama import llama  # noqa: E402

PROMPT, STEPS, SCORED, ROUNDS = 128, 32, 1024, 5
PEER_TYPES = {"f16": "F16", "i8": "Q8_0", "i4": "Q4_0"}
TEXT = Path("/usr/share/common-licenses/GPL-3")

Feed = Callable[[list[int]], object]


def write_gguf(folder: Path, config: dict[str, Any], kind: Any, path: Path) -> None:
    """For timing only: the rows of the queries and keys keep their order, so llama.cpp's text would be wrong."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(2048)
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("no_vocab")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        stored = kind if tensor.dim() == 2 else gguf.GGMLQuantizationType.F32
        numbers = gguf.quantize(tensor.float().numpy(), stored)
        writer.add_tensor(names.get_name(name, [".weight"]), numbers, raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def peer_stream(path: Path) -> Callable[[], Feed]:
    options = llama_cpp.llama_context_default_params()
    options.n_threads = options.n_threads_batch = 1
    loading = llama_cpp.llama_model_default_params()
    # Its integer kernels for AMX crash on this model.
    loading.use_extra_bufts = not (b"AMX_INT8 = 1" in llama_cpp.llama_print_system_info() and "Q" in path.name)
    model = llama_cpp.llama_model_load_from_file(bytes(path), loading)
    context = llama_cpp.llama_init_from_model(model, options)

    def feed(ids: list[int]) -> None:
        tokens = (ctypes.c_int32 * len(ids))(*ids)
        if llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(tokens, len(ids))):
            raise RuntimeError("llama_decode failed")

    def start() -> Feed:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(context), True)
        return feed

    return start


def own_stream(model: ingot.Model) -> Callable[[], Feed]:
    def start() -> Feed:
        model.reset_state()
        return lambda ids: model.entries["reply"].infer(ids=np.array(ids, np.int32))

    return start


def best_milliseconds(streams: list[Callable[[], Feed]], ids: list[int]) -> list[list[float]]:
    """For each stream, that of the prompt and that of one token after it."""
    best = [[np.inf, np.inf] for _ in streams]
    for _, (times, start) in itertools.product(range(ROUNDS), zip(best, streams)):
        feed = start()
        for block in [ids[:PROMPT], *([token] for token in ids[PROMPT : PROMPT + STEPS])]:
            before = time.perf_counter()
            feed(block)
            times[len(block) == 1] = min(times[len(block) == 1], 1e3 * (time.perf_counter() - before))
    return best


def perplexity(model: ingot.Model, ids: list[int]) -> float:
    logits = torch.from_numpy(model.infer(ids=np.array(ids[:SCORED], np.int32))["logits"])
    return float(torch.nn.functional.cross_entropy(logits, torch.tensor(ids[1 : SCORED + 1])).exp())


def check_tokens(folder: Path, model: ingot.Model, prompt: list[int]) -> None:
    reference = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    expected = reference.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=2 * STEPS)[0, len(prompt) :]
    if list(itertools.islice(llama.continuation(model, prompt), len(expected))) != expected.tolist():
        raise SystemExit("the greedy tokens differ from those of transformers")
    print(f"The {len(expected)} greedy tokens in f32 are those of transformers.\n")


def main() -> None:
    folder = llama.find_folder(llama.DEFAULT_MODEL)
    config = json.loads((folder / "config.json").read_bytes())
    ids = transformers.AutoTokenizer.from_pretrained(folder)(TEXT.read_text()[:10_000]).input_ids
    graph = llama.llama(config, SCORED)
    for weights in sys.argv[1:] or ["f32", *PEER_TYPES]:
        model = llama.load(folder, graph, None if weights == "f32" else weights)
        streams = [own_stream(model)]
        if weights == "f32":
            check_tokens(folder, model, ids[:PROMPT])
            print(
                "| Weights | Perplexity | Prompt, ms | llama.cpp | Token, ms | llama.cpp |\n|---|--:|--:|--:|--:|--:|"
            )
        else:
            file = Path(__file__).parents[1] / "build/bench" / f"{PEER_TYPES[weights]}.gguf"
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                write_gguf(folder, config, gguf.GGMLQuantizationType[PEER_TYPES[weights]], file)
            streams.append(peer_stream(file))
        own, *peer = best_milliseconds(streams, ids)
        cells = [(f"{own[i]:.1f}", f"{peer[0][i]:.1f}" if peer else "") for i in (0, 1)]
        print(f"| `{weights}` | {perplexity(model, ids):.2f} | {' | '.join(itertools.chain(*cells))} |", flush=True)


if __name__ == "__main__":
    main()
