"""Runs an exported model, without PyTorch, and compares its outputs with those PyTorch gave."""

import argparse
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

import wick

TOLERANCE = 1e-4

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="as an export script wrote it")
folder = parser.parse_args().folder

model = wick.load(folder / "model.pt2")
outputs = model(**load_file(folder / "inputs.safetensors"))

agree = True
for name, expected in load_file(folder / "expected.safetensors").items():
    output = getattr(outputs, name).numpy()
    error = np.linalg.norm(output - expected) / np.linalg.norm(expected)
    print(f"{name} {output.shape}: relative error {error:.1e} against PyTorch")
    agree &= error < TOLERANCE
sys.exit(0 if agree else f"expected every error to be under {TOLERANCE}")
