"""Archives of models that were quantised before their export."""

import copy
import io
import json
import re

import pytest
import torch
from exporting import (
    GRAPH,
    assert_same,
    both_forms,
    command,
    edit_json,
    export,
    program,
    read_entries,
    refused,
    write_entries,
)
from torch import nn
from torch.testing._internal.two_tensor import TwoTensor
from torchao import quantization as ao
from torchao.prototype.quantization.int4.inference_workflow import PrototypeInt4WeightOnlyConfig
from torchao.quantization import pt2e
from torchao.quantization.pt2e import quantize_pt2e
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86

import wick

BATCH = ({0: torch.export.Dim.DYNAMIC},)
WEIGHTS = "data/weights/model_weights_config.json"


@pytest.fixture(autouse=True)
def _without_gradients():
    with torch.no_grad():
        yield


def graph_mode(**options):
    def recipe(module, x):
        quantizer = x86.X86InductorQuantizer()
        quantizer.set_global(x86.get_default_x86_inductor_quantization_config(**options))
        graph = torch.export.export(copy.deepcopy(module), (x,), dynamic_shapes=BATCH).module()
        prepared = quantize_pt2e.prepare_pt2e(graph, quantizer)
        prepared(x)
        return quantize_pt2e.convert_pt2e(prepared)

    return recipe


def in_place(config):
    def recipe(module, _=None):
        module = copy.deepcopy(module).requires_grad_(False)
        ao.quantize_(module, config, lambda layer, _: type(layer) in (nn.Linear, nn.Embedding))
        return module

    return recipe


RECIPES = {
    "static": graph_mode(),
    "dynamic": graph_mode(is_dynamic=True),
    "int8-weights": in_place(ao.Int8WeightOnlyConfig()),
    "int8-activations": in_place(ao.Int8DynamicActivationInt8WeightConfig()),
    "int4-weights": in_place(ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32))),
    "int8-and-int4": in_place(
        ao.Int8DynamicActivationIntxWeightConfig(torch.int4, ao.PerGroup(32))
    ),
    "float8-weights": in_place(ao.Float8WeightOnlyConfig()),
}


def perceptron():
    return nn.Sequential(nn.Linear(64, 96), nn.GELU(), nn.Linear(96, 37)).eval()


def assert_near(got, quantized, plain):
    """The bounds are shares of the change that quantising makes. Most results agree closely, but a
    value on the edge between two levels may go to either, and moves all that depends on it."""
    got = torch.from_dlpack(got)
    assert (got.dtype, got.shape) == (quantized.dtype, quantized.shape)
    error, change = (got - quantized).float().abs(), (plain - quantized).float().abs()
    assert error.median() < 0.01 * change.median()
    assert error.norm() < 0.2 * change.norm()


def check_recipe(path, recipe, module, x, other, decompose=False):
    quantized = recipe(module, x)
    model = wick.load(export(path, quantized, x, decompose=decompose, dynamic_shapes=BATCH))
    for given in (x, other):
        assert_near(model(given), quantized(given), module(given))
    return model


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pt2"


@both_forms
@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_with_any_batch(path, name, decompose):
    x = torch.randn(19, 64)
    check_recipe(path, RECIPES[name], perceptron(), x, x[:3], decompose)


@pytest.mark.parametrize("name", ["static", "int8-and-int4"])
def test_a_transformer_layer(path, name):
    layer = nn.TransformerEncoderLayer(64, 4, 96, batch_first=True).eval()
    x = torch.randn(3, 7, 64)
    torch.backends.mha.set_fastpath_enabled(False)  # It would take the weights as they are.
    try:
        check_recipe(path, RECIPES[name], layer, x, x[:2])
    finally:
        torch.backends.mha.set_fastpath_enabled(True)


def test_a_static_network_stays_in_bytes(path):
    layers = [nn.Conv2d(8, 32, 1), nn.Conv2d(32, 32, 3, padding=1, groups=32), nn.Conv2d(32, 8, 3)]
    net = nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU())))[:-1].eval()
    x = torch.randn(2, 8, 9, 9)
    check_recipe(path, RECIPES["static"], net, x, torch.randn(3, 8, 9, 9))
    listing = command("inspect", path, "--kernels").stdout
    written = re.findall(r"^launch .*\): \w+:(\w+)\[", listing, re.MULTILINE)
    # The input is quantised, and the result is turned to its exported layout.
    assert ["int" in dtype for dtype in written] == [True, True, True, False, False]


def test_convolutions(path):
    net = nn.Sequential(
        nn.Conv2d(3, 8, 3, stride=2, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.Conv2d(8, 8, 3, padding=1, groups=8),
        nn.MaxPool2d(2),
    ).eval()
    x = torch.randn(3, 3, 17, 15)
    check_recipe(path, RECIPES["static"], net, x, x[:2])


@both_forms
@pytest.mark.parametrize("name", ["int8-weights", "int4-weights", "float8-weights"])
def test_embeddings(load, name, decompose):
    table = RECIPES[name](nn.Sequential(nn.Embedding(50, 64)))
    ids = torch.randint(50, (3, 4))
    assert_same(load(table, ids, decompose=decompose)(ids), table(ids), rtol=0, atol=0)


def test_an_embedding_inside_a_region_without_gradients(load):
    table = RECIPES["int8-weights"](nn.Sequential(nn.Embedding(50, 64)))
    module = program(torch.no_grad()(lambda self, ids: self.table(ids)), table=table)
    ids = torch.randint(50, (3,))
    with torch.enable_grad():
        assert_same(load(module, ids)(ids), table(ids))


@both_forms
@pytest.mark.parametrize("name", ["int8-activations", "int8-and-int4", "float8-weights"])
def test_a_model_in_bfloat16(path, name, decompose):
    x = torch.randn(19, 64).bfloat16()
    layer = nn.Sequential(nn.Linear(64, 96, bias=False)).bfloat16()
    check_recipe(path, RECIPES[name], layer, x, x[:3], decompose)


def test_activations_are_quantised_in_their_own_dtype_under_autocast(load):
    layer = RECIPES["int8-activations"](nn.Sequential(nn.Linear(64, 96, bias=False)))
    forward = torch.autocast("cpu", torch.bfloat16)(lambda self, x: self.layer(x))
    x, module = torch.randn(19, 64).bfloat16(), program(forward, layer=layer)
    assert_same(load(module, x)(x), module(x), rtol=0, atol=0)


@both_forms
def test_fake_quantisation_with_its_observer(load, decompose):
    x = torch.randn(5, 8)
    module = nn.Sequential(pt2e.FusedMovingAvgObsFakeQuantize())
    module(x)
    model = load(module, x, decompose=decompose)
    for given in (x, x * 9):
        assert_same(model(given), module(given))
    assert_same(model.state()["0.scale"], module[0].scale)


@pytest.mark.parametrize(
    ("name", "inner"),
    [
        ("int8-weights", {"qdata": "int8", "scale": "float32"}),
        ("int4-weights", {"qdata": "int8", "scale": "float32", "zero_point": "int8"}),
        ("float8-weights", {"qdata": "uint8", "scale": "float32"}),
    ],
)
def test_the_tensors_inside_a_subclass_are_parameters(load, name, inner):
    x = torch.randn(2, 64)
    layer = RECIPES[name](nn.Sequential(nn.Linear(64, 8, bias=False)))
    model = load(layer, x)
    assert {key: value.dtype for key, value in model.parameters().items()} == {
        f"0.weight.{attribute}": getattr(wick, dtype) for attribute, dtype in inner.items()
    }
    doubled = model.with_parameters({"0.weight.scale": layer[0].weight.scale * 2})
    assert_same(doubled(x), layer(x) * 2)


def test_subclasses_among_pickled_weights(path):
    """The layout of PyTorch 2.8."""
    x = torch.randn(2, 64)
    net = RECIPES["float8-weights"](perceptron())
    entries = read_entries(export(path, net, x))
    del entries[WEIGHTS]
    torch.save(net.state_dict(), saved := io.BytesIO())
    write_entries(path, entries | {"data/weights/model.pt": saved.getvalue()})
    assert_same(wick.load(path)(x), net(x))


def nested_pairs():
    pair = TwoTensor(torch.randn(3), TwoTensor(torch.randn(3), torch.randn(3)))
    return nn.Parameter(pair, requires_grad=False)


def test_any_wrapper_subclass_can_be_taken_apart(load):
    x = torch.randn(3)
    module = program(lambda self, x: x * self.w.a + self.w.b.b, w=nested_pairs())
    model = load(module, x)
    assert set(model.parameters()) == {"w.a", "w.b.b"}
    assert_same(model(x), module(x))


def test_an_operator_on_a_whole_subclass_is_named(load):
    module = program(lambda self, x: (x * self.w).a, w=nested_pairs())
    with pytest.raises(wick.UnsupportedError, match=r"mul\.Tensor on the tensor subclass .*TwoT"):
        load(module, torch.randn(3))


def test_a_missing_inner_tensor_is_named(path):
    def misspell(document):
        document["graph_module"]["graph"]["nodes"][0]["inputs"][1]["arg"]["as_string"] = "dtype"

    export(path, RECIPES["int8-weights"](perceptron()), torch.randn(2, 64))
    with refused("weight '0.weight': has no inner tensor named 'dtype'"):
        wick.load(edit_json(path, GRAPH, misspell))


def test_weights_that_are_packed_for_one_processor_are_refused(load):
    recipe = in_place(PrototypeInt4WeightOnlyConfig(group_size=32))
    layer = recipe(nn.Sequential(nn.Linear(128, 64)).bfloat16())
    message = r"(?s)aten\._weight_int4pack_mm_for_cpu.*packed for one instruction set"
    with pytest.raises(wick.UnsupportedError, match=message):
        load(layer, torch.randn(2, 128).bfloat16())


def damage(path, weight):
    data = bytearray(path.read_bytes())
    data[data.index(weight.numpy().tobytes())] ^= 1
    path.write_bytes(data)


def test_only_the_weights_in_use_are_checksummed(path):
    x, net = torch.randn(2, 64), perceptron()
    quantized = RECIPES["static"](net, x)
    export(path, quantized, x)
    assert "0.weight" in json.loads(read_entries(path)[WEIGHTS])["config"]
    damage(path, net[0].weight)
    assert_near(wick.load(path)(x), quantized(x), net(x))
    damage(path, quantized._frozen_param0)
    with pytest.raises(wick.Error, match=r"weight '_frozen_param0': .* is damaged"):
        wick.load(path)


@pytest.mark.filterwarnings("ignore:No complete tensor")
def test_a_storage_is_checksummed_if_any_of_its_weights_is_used(path):
    both = torch.randn(2, 8)
    weights = {"unused": nn.Buffer(both[0]), "used": nn.Buffer(both[1])}
    export(path, program(lambda self, x: x + self.used, **weights), torch.randn(8))
    damage(path, both[1])
    with pytest.raises(wick.Error, match=r"weight 'used': .* is damaged"):
        wick.load(path)


def test_a_damaged_inner_tensor_is_named(path):
    net = RECIPES["int8-weights"](perceptron())
    damage(export(path, net, torch.randn(2, 64)), net[2].weight.qdata)
    with pytest.raises(wick.Error, match=r"weight '2\.weight\.qdata': .* is damaged"):
        wick.load(path)


# float8

E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2


@both_forms
def test_float8_is_moved_and_converted(load, decompose):
    def forward(self, x, rows):
        picked = torch.cat([self.table[rows], self.table.t()[:, :2].t()]).bfloat16()
        reread = self.table.view(torch.uint8).view(E4M3).float()
        return picked, reread, x.to(E4M3).to(E5M2).double(), x.type_as(self.table).view(torch.int8)

    inputs = torch.randn(4, 6) * 9, torch.tensor([3, 0])
    module = program(forward, table=nn.Buffer(torch.randn(5, 6).to(E5M2)))
    assert_same(load(module, *inputs, decompose=decompose)(*inputs), module(*inputs))


@both_forms
def test_float8_with_scales(load, decompose):
    def forward(self, x):
        affine, decomposed = torch.ops.torchao, torch.ops.quantized_decomposed
        scale = affine.choose_scale_float8(x, [1, 6], E5M2)
        bits = affine.quantize_affine_float8_non_decomposed(x, scale, E5M2)
        levels = decomposed.quantize_per_tensor(x, 0.01, 0, -448, 448, E4M3)
        return (
            affine.dequantize_affine_float8_non_decomposed(bits, scale, torch.bfloat16),
            decomposed.dequantize_per_tensor(levels, 0.01, 0, -448, 448, E4M3),
        )

    x, module = torch.randn(4, 6), program(forward)
    assert_same(load(module, x, decompose=decompose)(x), module(x), rtol=0, atol=0)


def test_float8_passes_into_a_branch(load):
    def forward(self, x):
        return torch.cond(x.sum() > 0, lambda w: w.float(), lambda w: -w.float(), (self.w,))

    x, module = torch.randn(3), program(forward, w=nn.Buffer(torch.randn(3).to(E4M3)))
    model = load(module, x)
    assert_same((model(x), model(-x)), (module(x), module(-x)))


@pytest.mark.parametrize(
    ("forward", "dtype", "message"),
    [
        (lambda _, x: x.to(E4M3).abs().float(), torch.float32, "aten.abs.default on float8_e4m3fn"),
        (lambda _, x: x.to(E5M2), torch.float32, "a result of dtype float8_e5m2"),
        (lambda _, x: x.float(), E5M2, "float8_e5m2 is supported only inside a model"),
        (lambda _, x: x.to(torch.float8_e5m2fnuz).float(), torch.float32, "dtype float8_e5m2fnuz"),
    ],
    ids=["arithmetic", "result", "input", "format"],
)
def test_other_uses_of_float8_are_named(load, forward, dtype, message):
    with pytest.raises(wick.UnsupportedError, match=message):
        load(program(forward), torch.ones(3).to(dtype))
