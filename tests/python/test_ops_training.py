"""Losses, and the gradients that Core ATen has operators for."""

import pytest
import torch
from against_torch import assert_agrees, assert_refused, call, each, flags, randint, randn

X, Y, Z = randn(4, 5), randn(4, 5), randn(4, 5)
CLASSES, WEIGHT = torch.tensor([0, 3, 1, 3]), randn(5).abs()
SIGNS = flags(4).float() * 2 - 1
LOG_PROBS = randn(7, 3, 4).log_softmax(2)
LABELS = torch.tensor([[1, 1, 2], [3, 2, 0], [2, 2, 2]])


@each(
    call("mse_loss", X, Y),
    call("l1_loss", X, Y, 0),
    call("smooth_l1_loss", X, Y, 2, 0.5),
    call("huber_loss", X, Y, 1, 0.5),
    call("soft_margin_loss", X, Y.sign()),
    call("binary_cross_entropy", X.sigmoid().round(), Y.sigmoid(), WEIGHT),
    call("binary_cross_entropy_with_logits", X * 50, Y.sigmoid(), WEIGHT, WEIGHT, 0),
    call("kl_div", X, Y.relu(), 2),
    call("poisson_nll_loss", X, Y.exp(), True, True, 1e-8, 1),
    call("hinge_embedding_loss", X[:, 0], SIGNS),
    call("margin_ranking_loss", X[:, 0], Y[:, 0], SIGNS, 0.3),
    call("cosine_embedding_loss", X, Y, SIGNS, -0.2, 0),
    call("triplet_margin_loss", X, Y, Z, swap=True),
    call("nll_loss_forward", X, CLASSES, WEIGHT, 1, 1),
    call("nll_loss_nd", randn(2, 5, 3), randint(0, 5, 2, 3), None, 0),
    call("cross_entropy_loss", X, CLASSES, WEIGHT, 1, 3, 0.1),
    call("cross_entropy_loss", X, Y.softmax(1), WEIGHT, 1, -100, 0.1),
    call("multi_margin_loss", X, CLASSES, 2, 0.5, WEIGHT, 0),
    call("multilabel_margin_loss", X, randint(-1, 5, 4, 5)),
    call("ctc_loss.IntList", LOG_PROBS, LABELS, [7, 5, 4], [3, 0, 3], 0, 1, True),
    call("ctc_loss.IntList", LOG_PROBS, LABELS.flatten()[:5], [7, 5, 4], [2, 2, 1], 0, 0),
)
def test_losses(call):
    assert_agrees(call)


IMAGE = randn(2, 4, 7, 6)
aten = torch.ops.aten


@pytest.mark.parametrize("transposed", [False, True])
def test_convolution_gradients(transposed):
    weight = randn(4, 2, 3, 2)
    options = [2, 3], [1, 0], [1, 2], transposed, [int(transposed), 0], 2
    gradient = randn(*aten.convolution(IMAGE, weight, None, *options).shape)
    assert_agrees(call("convolution_backward", gradient, IMAGE, weight, [4], *options, [True] * 3))


POOLED, WINNERS = aten.max_pool2d_with_indices(IMAGE, 3, 2)
LAYER_STATISTICS = aten.native_layer_norm(X, [5], None, None, 1e-5)[1:]
GROUP_STATISTICS = aten.native_group_norm(IMAGE, None, None, 2, 4, 42, 2, 1e-5)[1:]


@each(
    call("max_pool2d_with_indices_backward", POOLED, IMAGE, [3], [2], [0], [1], False, WINNERS),
    call("avg_pool2d_backward", randn(2, 4, 4, 4), IMAGE, [3], [2], [1], True, False, None),
    call("_adaptive_avg_pool2d_backward", POOLED, IMAGE),
    call("embedding_dense_backward", X, CLASSES, 6, 1, True),
    call("native_layer_norm_backward", Y, X, [5], *LAYER_STATISTICS, WEIGHT, WEIGHT, [True] * 3),
    call(
        "native_group_norm_backward",
        IMAGE.cos(),
        IMAGE,
        *GROUP_STATISTICS,
        SIGNS,
        2,
        4,
        42,
        2,
        [True] * 3,
    ),
    call("_softmax_backward_data", Y, X.softmax(1), 1, torch.float32),
    call("unfold_backward", randn(1, 4, 5), [3, 11], 1, 5, 2),
)
def test_gradients(call):
    assert_agrees(call)


@each(
    call("nll_loss", X, CLASSES + 2),
    call("cross_entropy_loss", X, CLASSES[1:]),
    call("binary_cross_entropy", X, Y.sigmoid()),
    call("huber_loss", X, Y, 1, 0.0),
    call("ctc_loss.IntList", LOG_PROBS, LABELS, [8, 5, 4], [3, 0, 3]),
)
def test_refused(call):
    assert_refused(call)
