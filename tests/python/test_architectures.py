"""Whole architectures against PyTorch. They take minutes to export: see `make architectures`."""

import os
from pathlib import Path

import pytest
import torch
from architectures import ARCHITECTURES, randomise
from exporting import assert_same, export
from torch.export import Dim
from torch.utils._pytree import tree_leaves, tree_map_only

import wick

pytestmark = pytest.mark.architectures

FORMS = [
    pytest.param(name, decompose, id=name + "-decomposed" * decompose)
    for name, architecture in ARCHITECTURES.items()
    for decompose in sorted({False, architecture.decompose})
]


def varying_dimensions(calls):
    def varying(name):
        shapes = [call[name].shape for call in calls]
        return {
            d: Dim.DYNAMIC for d, sizes in enumerate(zip(*shapes, strict=True)) if len({*sizes}) > 1
        }

    return {name: varying(name) or None for name in calls[0]}


@torch.no_grad()
def prepare(architecture, decompose, archive, record):
    model = randomise(architecture.build())
    calls = [architecture.inputs(*sizes) for sizes in architecture.sizes]
    results = [tree_leaves(model(**call)) for call in calls]
    dims = varying_dimensions(calls)
    export(archive, model, kwargs=calls[0], decompose=decompose, dynamic_shapes=dims)
    torch.save(list(zip(calls, results, strict=True)), record)


@pytest.mark.parametrize(("name", "decompose"), FORMS)
def test_architecture(name, decompose, request, tmp_path):
    folder = Path(os.environ.get("WICK_TEST_ARCHIVES", tmp_path))
    folder.mkdir(parents=True, exist_ok=True)
    archive = folder / f"{request.node.callspec.id}.pt2"
    record = archive.with_suffix(".pt")
    if not record.exists():
        prepare(ARCHITECTURES[name], decompose, archive, record)

    model = wick.load(archive, os.environ.get("WICK_TEST_DEVICE", "cpu"))
    for call, results in torch.load(record):
        on_host = tree_map_only(wick.Tensor, lambda x: x.to("cpu"), tree_leaves(model(**call)))
        for got, want in zip(on_host, results, strict=True):
            if torch.is_tensor(want) and want.is_floating_point() and want.numel():
                scale = want.nan_to_num(0, 0, 0).abs().max().item()
                assert_same(got, want, rtol=2e-4, atol=2e-5 * scale)
            else:
                assert_same(got, want)
