"""Exports DETR with what surrounds it: from the bytes of a picture of any size to boxes in it."""

import argparse
import json
from pathlib import Path

import torch
import torch.nn.functional as F
from transformers import DetrForObjectDetection

CHECKPOINT = "facebook/detr-resnet-50"
#: Pictures are stretched to this, so that the network has one shape. Boxes are relative to it.
SIZE = (800, 800)


class Detector(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = DetrForObjectDetection.from_pretrained(CHECKPOINT).eval()
        self.mean = torch.nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.spread = torch.nn.Buffer(torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, picture: torch.Tensor) -> dict[str, torch.Tensor]:
        """Takes uint8 [height, width, 3]. A box is its left, top, right and bottom, from 0 to 1."""
        pixels = F.interpolate(picture[None].movedim(3, 1), SIZE, mode="bilinear", antialias=True)
        found = self.network((pixels / 255 - self.mean) / self.spread)
        scores, labels = found.logits[0].softmax(1)[:, :-1].max(1)
        centres, sides = found.pred_boxes[0].split(2, 1)
        boxes = torch.cat([centres - sides / 2, centres + sides / 2], 1)
        return {"scores": scores, "labels": labels, "boxes": boxes}


@torch.no_grad()
def export(detector: Detector, path: Path) -> None:
    any_size = dict.fromkeys([0, 1], torch.export.Dim.DYNAMIC)
    picture = torch.zeros(480, 640, 3, dtype=torch.uint8)
    program = torch.export.export(detector, (picture,), dynamic_shapes=[any_size])
    names = json.dumps(detector.network.config.id2label)
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.export.save(program, path, extra_files={"names": names})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    export(Detector(), parser.parse_args().folder / "model.pt2")
