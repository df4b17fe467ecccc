"""The sentence encoder all-MiniLM-L6-v2 in wick's own operators, on a batch with no padding."""

from collections.abc import Sequence
from pathlib import Path

import wick
from wick import Tensor

CHECKPOINT = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, EPSILON = 6, 12, 1e-12


class Encoder:
    def __init__(self, weights: str | Path) -> None:
        self.weights = wick.load_safetensors(weights)
        self.compiled = wick.compile(self.embed)

    def __call__(self, sentences: Sequence[Sequence[int]]) -> Tensor:
        """One vector of length 1 for each list of tokens."""
        tokens = wick.nested([wick.tensor(sentence) for sentence in sentences])
        positions = wick.tensor([i for sentence in sentences for i in range(len(sentence))])
        return self.compiled(tokens, wick.nested(positions, tokens.offsets()))

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        x = wick.embedding(self.weights["embeddings.word_embeddings.weight"], tokens)
        x = x + self.weights["embeddings.token_type_embeddings.weight"][0]
        x = x + wick.embedding(self.weights["embeddings.position_embeddings.weight"], positions)
        x = self.norm("embeddings", x)
        for layer in range(LAYERS):
            x = self.block(f"encoder.layer.{layer}", x)
        pooled = x.mean(1)
        return pooled / pooled.norm(dim=-1, keepdim=True)

    def block(self, name: str, x: Tensor) -> Tensor:
        """`x` is [batch, ragged, features]."""
        q, k, v = (
            self.linear(f"{name}.attention.self.{role}", x)
            .unflatten(-1, (HEADS, -1))
            .transpose(1, 2)
            for role in ("query", "key", "value")
        )
        attended = wick.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        x = self.add_and_norm(f"{name}.attention.output", x, attended)
        hidden = wick.gelu(self.linear(f"{name}.intermediate.dense", x))
        return self.add_and_norm(f"{name}.output", x, hidden)

    def add_and_norm(self, name: str, residual: Tensor, x: Tensor) -> Tensor:
        return self.norm(name, residual + self.linear(f"{name}.dense", x))

    def linear(self, name: str, x: Tensor) -> Tensor:
        return wick.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return wick.layer_norm(x, weight.shape, weight, bias, EPSILON)
