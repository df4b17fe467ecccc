"""Writes a model's archive beside some inputs and PyTorch's outputs for them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file


@torch.no_grad()
def save(
    folder: Path,
    model: torch.nn.Module,
    inputs: Mapping[str, torch.Tensor],
    dynamic_shapes: Any = None,
) -> Any:
    """Returns PyTorch's outputs."""
    outputs = model(**inputs)
    folder.mkdir(parents=True, exist_ok=True)
    for name, tensors in [("inputs", inputs), ("expected", outputs)]:
        packed = {key: tensor.contiguous() for key, tensor in tensors.items()}
        save_file(packed, folder / f"{name}.safetensors")
    program = torch.export.export(model, (), dict(inputs), dynamic_shapes=dynamic_shapes)
    torch.export.save(program, folder / "model.pt2")
    return outputs
