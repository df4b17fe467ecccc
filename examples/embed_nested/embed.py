"""Embeds sentences of unequal lengths as one nested batch, and checks them against PyTorch."""

import argparse
import sys
from collections.abc import Sequence

import torch
from huggingface_hub import hf_hub_download
from minilm import CHECKPOINT, Encoder
from transformers import AutoModel, AutoTokenizer

SENTENCES = [
    "A candle burns on the table.",
    "There is a small flame on the desk.",
    "The train to Lisbon leaves at ten past nine, from the last platform.",
    "Fire!",
]
TOLERANCE = 1e-5


def load_encoder() -> Encoder:
    return Encoder(hf_hub_download(CHECKPOINT, "model.safetensors"))


def load_reference() -> torch.nn.Module:
    return AutoModel.from_pretrained(CHECKPOINT, add_pooling_layer=False).eval()


@torch.no_grad()
def embed_padded(model: torch.nn.Module, sentences: Sequence[Sequence[int]]) -> torch.Tensor:
    rows = [torch.tensor(sentence) for sentence in sentences]
    tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    mask = torch.arange(tokens.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
    states = model(input_ids=tokens, attention_mask=mask).last_hidden_state
    return torch.nn.functional.normalize((states * mask[..., None]).sum(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    texts = parser.parse_args().sentences
    sentences = AutoTokenizer.from_pretrained(CHECKPOINT)(texts, truncation=True).input_ids

    embeddings = load_encoder()(sentences)
    for text, likeness in zip(texts, embeddings @ embeddings[0], strict=True):
        print(f"{likeness:5.2f}  {text}")

    error = (torch.from_dlpack(embeddings) - embed_padded(load_reference(), sentences)).abs().max()
    print(f"largest difference from PyTorch on the padded batch: {error:.1e}")
    sys.exit(0 if error < TOLERANCE else f"expected it to be under {TOLERANCE}")


if __name__ == "__main__":
    main()
