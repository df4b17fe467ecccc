"""Times the steps of examples/generate against memory's speed, and beside llama.cpp."""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import gguf
import numpy as np
import torch
from engines import THREADS
from transformers import AutoModelForCausalLM

import wick

WICK = Path(__file__).parent.parent / "build" / "wick"
CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS = 64
Type = gguf.GGMLQuantizationType
FORMATS = {"float32": Type.F32, "bfloat16": Type.BF16, "int8": Type.Q8_0, "int4": Type.Q4_0}


def write_gguf(model: torch.nn.Module, kind: Type, path: Path) -> int:
    """Returns the bytes of the weights.

    For timing only: it has no tokenizer, and its rotary heads are not in llama.cpp's order.
    """
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    size = 0
    for name, weight in model.named_parameters():
        own = Type.F32 if weight.dim() == 1 else kind
        if own == Type.Q4_0 and weight.shape[0] == config.vocab_size:
            own = Type.Q8_0  # llama-quantize keeps more bits in the output layer too.
        blocks = gguf.quantize(weight.detach().numpy(), own)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), blocks, raw_dtype=own)
        size += blocks.nbytes
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return size


def wick_rate(model: wick.Model) -> float:
    token, start = 1, time.perf_counter()
    for position in range(STEPS):
        token = int(model(np.array([[token]]), np.array([position])).numpy().argmax())
    return STEPS / (time.perf_counter() - start)


def llama_rate(command: str, path: Path) -> float:
    options = ["-p", "0", "-n", str(STEPS), "-r", "1", "-t", str(THREADS), "-o", "json"]
    return json.loads(subprocess.check_output([command, "-m", path, *options]))[0]["avg_ts"]


def bandwidth() -> float:
    digits = WICK.parent.parent / "examples" / "digits" / "digits.pt2"
    report = subprocess.check_output([WICK, "bench", digits, "--seconds=0", "--profile"], text=True)
    return 1e9 * float(re.findall(r"([\d.]+) GB/s", report)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as examples/generate/export.py wrote it")
    parser.add_argument("--llama-bench", default="llama-bench", help="llama.cpp's command")
    parser.add_argument("--precision", choices=FORMATS, default="float32")
    args = parser.parse_args()
    reference = AutoModelForCausalLM.from_pretrained(CHECKPOINT, dtype=torch.float32)
    model = wick.load(args.folder / "model.pt2", precision=args.precision)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.gguf"
        weights = write_gguf(reference, FORMATS[args.precision], path)
        rounds = [
            (wick_rate(model), bandwidth(), llama_rate(args.llama_bench, path)) for _ in range(7)
        ]
    ours, peaks, theirs = zip(*rounds, strict=True)
    print(f"bandwidth: {min(peaks) / 1e9:.1f} to {max(peaks) / 1e9:.1f} GB/s")
    for name, rates in ("wick", ours), ("llama.cpp", theirs):
        # The bandwidth drifts, so each rate is held to the one measured next to it. Both engines
        # are counted as reading llama.cpp's bytes.
        share = statistics.median(r * weights / p for r, p in zip(rates, peaks, strict=True))
        print(f"{name}: {statistics.median(rates):.1f} tokens/s, {share:.0%} of the bandwidth")


if __name__ == "__main__":
    main()
