"""Times attention, and the encoder of examples/embed_nested, on sequences of unequal lengths."""

import sys
from pathlib import Path

import timing
import torch
import torch.nn.functional as F

import wick

sys.path.append(str(Path(__file__).parents[1] / "examples/embed_nested"))
import embed

LENGTHS = [512, 256, *[128] * 2, *[64] * 4, *[32] * 8]
ROUNDS = 7


def report(title: str, times: dict[str, float]) -> None:
    figures = (f"{name} {ms:.3g} ms ({ms / times['wick']:.2f})" for name, ms in times.items())
    print(f"{title}: {', '.join(figures)}")


def attention(causal: bool) -> None:
    rows = [[torch.randn(length, 8, 64) for length in LENGTHS] for _ in "qkv"]
    offsets = wick.nested(rows[0]).offsets()
    nested = [wick.nested(torch.cat(each), offsets).transpose(1, 2) for each in rows]
    alone = [[x.transpose(0, 1)[None] for x in each] for each in zip(*rows, strict=True)]
    padded = [torch.nn.utils.rnn.pad_sequence(each, True).transpose(1, 2) for each in rows]
    mask = (torch.arange(max(LENGTHS)) < torch.tensor(LENGTHS)[:, None])[:, None, None]
    calls = {
        "PyTorch padded": lambda: F.scaled_dot_product_attention(
            *padded, None if causal else mask, is_causal=causal
        ),
        "PyTorch in a loop": lambda: [
            F.scaled_dot_product_attention(*each, is_causal=causal) for each in alone
        ],
        "wick": lambda: wick.scaled_dot_product_attention(*nested, is_causal=causal),
    }
    for got, wanted in zip(calls["wick"](), calls["PyTorch in a loop"](), strict=True):
        torch.testing.assert_close(torch.from_dlpack(got), wanted[0])
    report("causal attention" if causal else "attention", timing.milliseconds(calls, ROUNDS))


def encoder() -> None:
    sentences = [torch.randint(1000, 20000, (length,)).tolist() for length in LENGTHS]
    mine, theirs = embed.load_encoder(), embed.load_reference()
    calls = {
        "PyTorch padded": lambda: embed.embed_padded(theirs, sentences),
        "wick": lambda: mine(sentences),
    }
    torch.testing.assert_close(torch.from_dlpack(calls["wick"]()), calls["PyTorch padded"]())
    report("MiniLM", timing.milliseconds(calls, rounds=3))


if __name__ == "__main__":
    timing.keep_freed_memory()
    attention(causal=False)
    attention(causal=True)
    encoder()
