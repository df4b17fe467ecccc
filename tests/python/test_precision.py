"""What a reduced precision does to results and to memory, and the passes for decoding."""

import re

import pytest
import torch
import torch.nn.functional as F
import transformers as hf
from exporting import assert_same, command, export, program
from torch import nn, randn
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

import wick

ERRORS = {"bfloat16": 0.005, "int8": 0.02, "int4": 0.1}
DYNAMIC = torch.export.Dim.DYNAMIC
SIZES = {"float32": 4, "int32": 4, "bfloat16": 2, "int8": 1, "uint8": 1, "int64": 8}


@pytest.fixture(autouse=True)
def _without_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.pt2"


def error(got, want):
    return ((torch.from_dlpack(got).double() - want).norm() / want.double().norm()).item()


def steps(path, *options):
    listing = command("inspect", path, "--kernels", *options).stdout
    return [line for line in listing.splitlines() if line.startswith("launch")]


def constant_bytes(lines):
    arrays = set(re.findall(r"constant(\d+):(\w+)\[(\d+)\]", "".join(lines)))
    return sum(SIZES[dtype] * int(count) for _, dtype, count in arrays)


LAYERS = {
    "linear": lambda: (nn.Linear(200, 100), randn(3, 7, 200)),
    "deep": lambda: (nn.Linear(9000, 48), randn(9, 9000)),
    "conv1d": lambda: (nn.Conv1d(40, 24, 5, padding=2, dilation=2), randn(2, 40, 30)),
    "conv2d": lambda: (nn.Conv2d(64, 40, 3, 2, padding=1), randn(17, 64, 4, 4)),
    "embedding": lambda: (nn.Embedding(1100, 48), torch.randint(1100, (3, 5))),
}


@pytest.mark.parametrize("name", LAYERS)
def test_each_kind_of_layer_with_any_batch(path, name):
    layer, x = LAYERS[name]()
    export(path, layer, x, dynamic_shapes=({0: DYNAMIC},))
    for precision, bound in ERRORS.items():
        model = wick.load(path, precision=precision)
        for batch in x, x[:1]:
            assert 1e-4 < error(model(batch), layer(batch)) < bound, precision


@pytest.mark.parametrize(("precision", "each"), [("bfloat16", 2), ("int8", 1.04), ("int4", 0.57)])
def test_weights_shrink(path, precision, each):
    export(path, nn.Linear(256, 192, bias=False), randn(5, 256))
    assert constant_bytes(steps(path, "--precision", precision)) <= each * 256 * 192


def test_a_models_own_integer_weights_keep_their_size(path):
    def forward(self, ids):
        weight = self.weight.float() * self.scale
        return F.linear(F.embedding(ids, weight), weight)

    weight = nn.Buffer(torch.randint(-127, 128, (192, 256), dtype=torch.int8))
    module = program(forward, weight=weight, scale=nn.Buffer(torch.rand(192, 1) / 100))
    ids = torch.randint(192, (9,))
    assert_same(wick.load(export(path, module, ids))(ids), module(ids), rtol=1e-4, atol=1e-4)
    # One copy is packed for the product.
    assert constant_bytes(steps(path)) < 2.1 * weight.numel()


@pytest.mark.parametrize("precision", ERRORS)
def test_a_row_spoils_no_other(path, precision):
    layer, x = nn.Linear(96, 64, bias=False), randn(7, 96)
    x[0], x[1, 5], x[2, 70], x[3], x[4] = 0, torch.nan, torch.inf, x[3] * 1e30, x[4] * 1e-30
    got = torch.from_dlpack(wick.load(export(path, layer, x), precision=precision)(x))
    assert not got[0].any()
    assert got[1].isnan().all()
    assert not got[2].isfinite().any()
    for row in range(3, 7):
        assert error(got[row], layer(x)[row]) < 1.3 * ERRORS[precision]


def test_a_large_channel_spoils_only_its_group(path):
    layer, x = nn.Linear(1024, 64), randn(5, 1024)
    x[:, 3], layer.weight[:, 3] = 1000, 0
    model = wick.load(export(path, layer, x), precision="int8")
    assert error(model(x), layer(x)) < 1.2 * (63 / 1024) ** 0.5


def test_a_layer_that_would_be_slower_stays(path):
    layer, x = nn.Sequential(nn.Linear(8, 64), nn.Linear(64, 8)), randn(5, 8)
    assert_same(wick.load(export(path, layer, x), precision="int8")(x), layer(x))


def test_a_product_of_weights_is_not_rounded(path):
    weights = {name: nn.Parameter(randn(128, 128)) for name in "ab"}
    module, x = program(lambda self, x: x + self.a @ self.b, **weights), randn(128, 128)
    got = wick.load(export(path, module, x), precision="int8")(x)
    assert error(got, module(x)) < 1e-6


def test_the_layer_after_an_images_first_stays(path):
    layers, x = [nn.Conv2d(3, 64, 3), nn.ReLU(), nn.Conv2d(64, 64, 1)], randn(1, 3, 8, 8)
    two, three = nn.Sequential(*layers), nn.Sequential(*layers, nn.Conv2d(64, 64, 1))
    assert_same(wick.load(export(path, two, x), precision="int8")(x), two(x))
    assert 1e-4 < error(wick.load(export(path, three, x), precision="int8")(x), three(x)) < 0.02


@pytest.mark.parametrize("rows", [1, 50])
def test_results_do_not_depend_on_the_threads(path, rows):
    x = randn(rows, 320)
    export(path, nn.Linear(320, 1000), x)
    one, many = (wick.load(path, precision="int8", threads=count)(x) for count in (1, 7))
    assert_same(many, torch.from_dlpack(one), rtol=0, atol=0)


def test_only_the_rows_that_are_read_are_multiplied(path):
    def forward(self, x):
        return torch.tanh(self.head(x) / 3)[:, -1]

    module, x = program(forward, head=nn.Linear(16, 77)), randn(1, 5, 16)
    model = wick.load(export(path, module, x, dynamic_shapes=({1: DYNAMIC},)))
    for given in x, randn(1, 40, 16):
        assert_same(model(given), module(given), check_stride=True)
    assert [re.findall(r"\w+:float32\[(.*?)\]", line)[0] for line in steps(path)] == ["77"]


def test_rows_that_are_read_twice_are_multiplied_once(path):
    def forward(self, x):
        y = self.head(x)
        return y[1] * y[3]

    module, x = program(forward, head=nn.Linear(16, 77)), randn(5, 16)
    assert_same(wick.load(export(path, module, x))(x), module(x))
    assert sum("(linear)" in line for line in steps(path)) == 1


def test_the_products_of_one_row_become_one(path):
    def forward(self, x):
        return self.a(x), F.silu(self.b(x)) * self.c(x)

    module = program(forward, a=nn.Linear(128, 66), b=nn.Linear(128, 70), c=nn.Linear(128, 70))
    x = randn(1, 128)
    assert_same(wick.load(export(path, module, x))(x), module(x))
    assert sum(bool(re.search(r"constant\d+:float32\[\d{4,}\]", s)) for s in steps(path)) == 1
    # A weight that is kept in float32 is not merged with those that are reduced.
    kept, reduced = wick.load(path, precision="int8", keep_float32="a.*")(x)
    assert_same(kept, module(x)[0])
    assert 1e-4 < error(reduced, module(x)[1]) < 0.03


@pytest.mark.parametrize("queries", [1, 20])
def test_attention_over_a_partly_filled_cache(path, queries):
    def forward(self, q, k, v, filled):
        mask = torch.arange(300) < filled[:, None, None, None] - torch.arange(queries)[:, None]
        return F.scaled_dot_product_attention(q, k, v, mask)

    module = program(forward)
    q, k, v = randn(4, 2, queries, 8), randn(4, 2, 300, 8), randn(4, 2, 300, 8)
    filled = torch.tensor([0, 3, 140, 300])
    model = wick.load(export(path, module, q, k, v, filled))
    assert_same(model(q, k, v, filled), module(q, k, v, filled))


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    net = hf.LlamaForCausalLM(hf.LlamaConfig(vocab_size=16400, **sizes, **heads)).eval()
    net.generation_config = hf.GenerationConfig(use_cache=True, cache_implementation="static")
    ids, length = torch.randint(16400, (1, 12)), torch.export.Dim("length", min=1, max=63)
    with torch.no_grad():
        path = export(
            tmp_path_factory.mktemp("decoder") / "model.pt2",
            TorchExportableModuleWithStaticCache(net, batch_size=1, max_cache_len=64),
            kwargs={"input_ids": ids[:, :3].clone(), "cache_position": torch.arange(3)},
            dynamic_shapes={"input_ids": {1: length}, "cache_position": {0: length}},
        )
        return path, ids, net(ids).logits


@pytest.mark.parametrize(("precision", "bound"), [(None, 1e-5), ("int8", 0.02), ("int4", 0.2)])
def test_a_prompt_and_then_steps(decoder, precision, bound):
    path, ids, want = decoder
    model = wick.load(path, precision=precision)
    for start, end in (0, 9), (9, 10), (10, 12):
        got = model(input_ids=ids[:, start:end], cache_position=torch.arange(start, end))
        assert error(got, want[:, start:end]) < bound
