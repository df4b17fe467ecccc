"""The fused kernel against PyTorch, and against the plain definition in wick's own operators."""

import math

import pytest
import torch
import torch.nn.functional as F
from against_torch import flags, randn

import wick

attention = wick.scaled_dot_product_attention


def plain(q, k, v, attn_mask=None, is_causal=False, scale=None, enable_gqa=False):
    q, k, v = (wick.from_dlpack(x).double() for x in (q, k, v))
    if enable_gqa:
        k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q @ k.mT * (scale or q.shape[-1] ** -0.5)
    if is_causal:
        attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if attn_mask is not None:
        is_flags = attn_mask.dtype == torch.bool
        scores = wick.where(attn_mask, scores, -math.inf) if is_flags else scores + attn_mask
    return torch.from_dlpack(wick.ops.aten._safe_softmax.default(scores, -1) @ v)


def with_hidden_rows(queries, keys):
    mask = flags(2, 1, queries, keys)
    mask[:, :, ::2] = False
    return mask


OPTIONS = {
    "scale": lambda *_: {"scale": 0.3},
    "causal": lambda *_: {"is_causal": True},
    "mask of keys": lambda queries, keys, dtype: {"attn_mask": flags(2, 1, 1, keys)},
    "hidden rows": lambda queries, keys, dtype: {"attn_mask": with_hidden_rows(queries, keys)},
    "bias": lambda queries, keys, dtype: {"attn_mask": randn(4, queries, keys, dtype=dtype)},
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", OPTIONS)
def test_fused_and_plain_agree_with_pytorch(name, dtype):
    for queries, keys, depth, features in [(2, 150, 5, 3), (37, 20, 33, 70), (45, 290, 33, 70)]:
        q = randn(2, queries, 4, depth, dtype=dtype).transpose(1, 2)
        k, v = (randn(2, keys, 2, size, dtype=dtype).transpose(1, 2) for size in (depth, features))
        options = {**OPTIONS[name](queries, keys, dtype), "enable_gqa": True}
        exact = plain(q, k, v, **options)
        torch.testing.assert_close(
            torch.from_dlpack(attention(q, k, v, **options)), exact.to(dtype)
        )
        if name == "bias":
            options["attn_mask"] = options["attn_mask"].double()
        wanted = F.scaled_dot_product_attention(q.double(), k.double(), v.double(), **options)
        torch.testing.assert_close(exact, wanted)


@pytest.mark.parametrize("queries", [2, 50])
def test_dropout_drops_weights_after_the_softmax(queries):
    q, k, values = randn(3, queries, 8), randn(3, 200, 8), torch.eye(200).expand(3, 200, 200)
    wick.manual_seed(1)
    weights = torch.from_dlpack(attention(q, k, values, dropout_p=0.25))
    wick.manual_seed(1)
    kept = torch.from_dlpack(wick.dropout(wick.ones(3, queries, 200), 0.25, True))
    torch.testing.assert_close(weights, plain(q, k, values).float() * kept)
    assert (kept == 0).float().mean().item() == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (torch.float32, {"dropout_p": 0.1}),
        (torch.float64, {"is_causal": True}),
        (torch.bfloat16, {"attn_mask": torch.ones(1, 1, 1, 2048, dtype=torch.bool)}),
    ],
)
def test_strided_inputs_take_linear_memory(dtype, options):
    qkv = randn(1, 2048, 3, 2, 16, dtype=dtype)
    before = wick.stats()["bytes_allocated"]
    attention(*qkv.permute(2, 0, 3, 1, 4).unbind(), **options)
    assert wick.stats()["bytes_allocated"] - before < 4 * qkv.nbytes
