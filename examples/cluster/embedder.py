"""Texts to vectors, from a compiled file. It is all that a worker needs, and imports no PyTorch."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from tokenizers import Tokenizer

import wick

MOST_TOKENS = 256
BATCH_TOKENS = 1024
MOST_PADDING = 1.15


def batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """The positions of texts that are about as long as each other, longest first."""
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        longest = lengths[batch[0]] if batch else 0
        if longest > MOST_PADDING * lengths[position] or longest * len(batch) >= BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


class Embedder:
    def __init__(self, path: str) -> None:
        # The file is mapped, so the workers on one machine share its weights.
        model = wick.load_compiled(path, memory_limit=200_000_000)
        self.model: Callable[..., Any] = model
        self.tokenizer = Tokenizer.from_str(model.extra_files()["tokenizer.json"])
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MOST_TOKENS)

    def __call__(self, texts: Sequence[str]) -> list[np.ndarray]:
        rows = [self.tokenizer.encode(text).ids for text in texts]
        vectors = {}
        for batch in batches([len(row) for row in rows]):
            ids, mask = np.zeros((2, len(batch), len(rows[batch[0]])), np.int64)
            for i, row in enumerate(rows[position] for position in batch):
                ids[i, : len(row)], mask[i, : len(row)] = row, 1
            vectors.update(zip(batch, np.asarray(self.model(ids, mask)), strict=True))
        return [vectors[position] for position in range(len(rows))]
