"""Puts wick under transformers' `pipeline` and sentence-transformers' `encode`, and checks both."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from transformers import pipeline

import wick

TEXTS = ["What a lovely, steady flame.", "The wick drowned in its wax within a minute.", "Dim."]


def run_on_wick(module: torch.nn.Module, tokenizer: Any, **options: Any) -> None:
    """Replaces the forward pass of a text model from transformers. The code around it stays."""
    module.config.use_cache = False
    example = dict(tokenizer(["one", "two words"], padding=True, return_tensors="pt"))
    sizes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    model = wick.load(
        torch.export.export(
            module.eval(), (), example, dynamic_shapes=dict.fromkeys(example, sizes)
        ),
        **options,
    )

    @functools.wraps(module.forward)  # Both libraries read the signature.
    def forward(**inputs: Any) -> Any:
        return model(**{name: inputs[name] for name in example})._to_torch()

    module.forward = forward


def compare(name: str, call: Callable[[], Any], module: torch.nn.Module, tokenizer: Any) -> None:
    expected = call()
    run_on_wick(module, tokenizer)
    launches = wick.stats()["launches"]
    np.testing.assert_allclose(call(), expected, atol=1e-5)
    assert wick.stats()["launches"] > launches, "wick was not called"
    print(f"{name} on wick agrees with PyTorch")


classify = pipeline(
    model="distilbert/distilbert-base-uncased-finetuned-sst-2-english", task="text-classification"
)
compare(
    "pipeline",
    lambda: [each["score"] for each in classify(TEXTS)],
    classify.model,
    classify.tokenizer,
)
print(*zip(TEXTS, classify(TEXTS), strict=True), sep="\n")

encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
compare("encode", lambda: encoder.encode(TEXTS), encoder[0].auto_model, encoder.tokenizer)
