"""Draws a box around each thing in a photograph, without PyTorch."""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import wick

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="as export.py wrote it")
parser.add_argument("photograph", type=Path)
parser.add_argument("output", type=Path)
parser.add_argument("--least-score", type=float, default=0.9)
args = parser.parse_args()

model = wick.load(args.folder / "model.pt2")
names = json.loads(model.extra_files()["names"])
picture = ImageOps.exif_transpose(Image.open(args.photograph)).convert("RGB")
found = model(np.asarray(picture))

pen = ImageDraw.Draw(picture)
for score, label, box in zip(*(x.numpy() for x in found.values()), strict=True):
    if score >= args.least_score:
        name, corners = names[str(label)], (box * np.tile(picture.size, 2)).tolist()
        pen.rectangle(corners, outline="red", width=3)
        pen.text(corners[:2], f" {name} {score:.2f}", fill="yellow", font_size=18)
        print(json.dumps({"name": name, "score": float(score), "box": corners}))
picture.save(args.output)
