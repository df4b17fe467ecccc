"""Exports the image classifier ResNet-50."""

import argparse
from pathlib import Path

from matplotlib.cbook import get_sample_data
from PIL import Image
from saving import save
from transformers import AutoModelForImageClassification, ConvNextImageProcessorPil

CHECKPOINT = "microsoft/resnet-50"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--image", help="the default is the portrait of Grace Hopper in Matplotlib")
args = parser.parse_args()

model = AutoModelForImageClassification.from_pretrained(CHECKPOINT).eval()
image = Image.open(args.image or get_sample_data("grace_hopper.jpg")).convert("RGB")
inputs = ConvNextImageProcessorPil.from_pretrained(CHECKPOINT)(image, return_tensors="pt")
best = save(args.folder, model, inputs).logits.argmax().item()
print(f"PyTorch sees class {best}, {model.config.id2label[best]}")
