"""Exports all-MiniLM-L6-v2 with its pooling, and its tokenizer inside the archive."""

import argparse
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

CHECKPOINT = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(CHECKPOINT, use_cache=False)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((states * mask[..., None]).sum(1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    tokenizer = AutoTokenizer.from_pretrained(CHECKPOINT)
    batch = tokenizer(["A candle burns.", "Fire!"], padding=True, return_tensors="pt")
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    program = torch.export.export(
        Encoder().eval(), (batch.input_ids, batch.attention_mask), dynamic_shapes=(sizes, sizes)
    )
    folder.mkdir(parents=True, exist_ok=True)
    extra_files = {"tokenizer.json": tokenizer.backend_tokenizer.to_str()}
    torch.export.save(program, folder / "model.pt2", extra_files=extra_files)
