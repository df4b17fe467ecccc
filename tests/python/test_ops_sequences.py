"""Recurrent layers, whole transformer layers and bags of embeddings."""

import pytest
import torch
from against_torch import (
    assert_agrees,
    assert_refused,
    assert_values_agree,
    call,
    each,
    randint,
    randn,
    to_wick,
)
from torch import nn

import wick

X = randn(5, 2, 3)


def weights(layer):
    return [weight.detach() for weight in layer.parameters()]


def layers(name, layer, state):
    options = layer.bias, layer.num_layers, 0.0, False, layer.bidirectional, layer.batch_first
    return call(f"{name}.input", X, state, weights(layer), *options)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@each(
    layers("lstm", nn.LSTM(3, 4, 2, bidirectional=True), [randn(4, 2, 4), randn(4, 2, 4)]),
    layers("lstm", nn.LSTM(3, 4, bias=False, proj_size=2), [randn(1, 2, 2), randn(1, 2, 4)]),
    layers("gru", nn.GRU(3, 4, batch_first=True), randn(1, 5, 4)),
    layers("rnn_relu", nn.RNN(3, 4, 2), randn(2, 2, 4)),
    call("lstm_cell", X[0], [randn(2, 4), randn(2, 4)], *weights(nn.LSTMCell(3, 4))),
    call("gru_cell", X[0], randn(2, 4), *weights(nn.GRUCell(3, 4))),
    call("rnn_tanh_cell", X[0], randn(2, 4), *weights(nn.RNNCell(3, 4, bias=False))),
)
def test_recurrent(call):
    assert_agrees(call)


TOKENS = randn(2, 5, 8)
PADDED = torch.arange(5) >= torch.tensor([[5], [3]])
ENCODER = weights(nn.TransformerEncoderLayer(8, 2, 16))
ATTENTION, FEED_FORWARD, NORMS = ENCODER[:4], ENCODER[4:8], ENCODER[8:]


@each(
    call("_native_multi_head_attention", TOKENS, TOKENS + 1, -TOKENS, 8, 2, *ATTENTION),
    *(
        call(
            "_transformer_encoder_layer_fwd",
            TOKENS,
            8,
            2,
            *ATTENTION,
            first,
            first,
            1e-5,
            *NORMS,
            *FEED_FORWARD,
            mask,
            kind,
        )
        for first, mask, kind in [(False, PADDED, 1), (True, torch.ones(5, 5).triu(1).bool(), 0)]
    ),
)
def test_transformer(call):
    assert_values_agree(call)


TABLE, IDS = randn(7, 5), randint(0, 7, 9)
OFFSETS = torch.tensor([0, 2, 2, 6, 9])


@each(
    call("embedding_bag", TABLE, IDS, OFFSETS, per_sample_weights=randn(9)),
    call("embedding_bag", TABLE, IDS, OFFSETS, mode=2, include_last_offset=True),
    call(
        "embedding_bag.padding_idx", TABLE, IDS, OFFSETS, False, 1, False, None, False, int(IDS[3])
    ),
)
def test_bags(call):
    got, want = call.make(wick.ops.aten, to_wick), call.make(torch.ops.aten, lambda x: x)
    torch.testing.assert_close(torch.from_dlpack(got[0][0]), want[0][0])


@each(
    layers("gru", nn.GRU(3, 4), randn(1, 3, 4)),
    call("gru_cell", X[0], randn(2, 5), *weights(nn.GRUCell(3, 4))),
    call("embedding_bag", TABLE, IDS + 7, OFFSETS),
    call("embedding_bag", TABLE, IDS, OFFSETS + 1),
)
def test_refused(call):
    assert_refused(call)
