"""Trains a small network to read distorted digits, and exports it as digits.pt2.

The data is made here: the digits of Pillow's built-in font (Aileron, by Sora Sagano, CC0), each
turned, stretched and warped at random. The archive's sample input is five that it never saw.
"""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw, ImageFont
from torch import nn

SIDE = 16
OVERSAMPLING = 4


def glyph(digit: int) -> torch.Tensor:
    side = SIDE * OVERSAMPLING
    image = Image.new("L", (side, side))
    font = ImageFont.load_default(side)
    ImageDraw.Draw(image).text((side / 2, side / 2), str(digit), 255, font, "mm", stroke_width=1)
    return torch.from_numpy(np.array(image, dtype=np.float32))[None] / 255


def distorted(glyphs: torch.Tensor) -> torch.Tensor:
    count, side = len(glyphs), glyphs.shape[-1]
    placement = torch.eye(2, 3) + torch.randn(count, 2, 3) * torch.tensor([0.1, 0.12, 0.06])
    warp = F.interpolate(0.05 * torch.randn(count, 2, 4, 4), side, mode="bicubic")
    grid = F.affine_grid(placement, glyphs.shape, align_corners=False) + warp.movedim(1, -1)
    return F.avg_pool2d(F.grid_sample(glyphs, grid, align_corners=False), OVERSAMPLING)


class DigitReader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scores = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(16, 32, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(32 * (SIDE // 4) ** 2, 10),
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.scores(images).softmax(-1)


def main() -> None:
    torch.manual_seed(0)
    glyphs = torch.stack([glyph(digit) for digit in range(10)])
    model = DigitReader()
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    for _ in range(300):
        labels = torch.randint(10, (64,))
        optimizer.zero_grad()
        F.cross_entropy(model.scores(distorted(glyphs[labels])), labels).backward()
        optimizer.step()

    model.eval().requires_grad_(False)
    labels = torch.randint(10, (1000,))
    right = model(distorted(glyphs[labels])).argmax(-1) == labels
    print(f"reads {right.sum()} of {len(right)} new digits correctly")

    sample = distorted(glyphs[[3, 1, 4, 9, 5]])
    program = torch.export.export(model, (sample,), dynamic_shapes=[{0: torch.export.Dim("batch")}])
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # It holds the paths of this computer.
    torch.export.save(program, Path(__file__).with_name("digits.pt2"))


if __name__ == "__main__":
    main()
