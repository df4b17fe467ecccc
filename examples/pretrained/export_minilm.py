"""Exports the sentence encoder all-MiniLM-L6-v2, for any batch size and length."""

import argparse
from pathlib import Path

import torch
from saving import save
from transformers import AutoModel, AutoTokenizer

CHECKPOINT = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "A candle burns on the table.",
    "There is a small flame on the desk.",
    "The train to Lisbon leaves at ten past nine, from the last platform.",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
args = parser.parse_args()

model = AutoModel.from_pretrained(CHECKPOINT, use_cache=False).eval()
inputs = AutoTokenizer.from_pretrained(CHECKPOINT)(SENTENCES, padding=True, return_tensors="pt")
sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
save(args.folder, model, inputs, dynamic_shapes=dict.fromkeys(inputs, sizes))
