"""The operators around a network: images and boxes, experts, graphs, sampling and lists."""

import json
import warnings

import pytest
import scipy.stats
import torch
import torch.nn.functional as F
import torchvision
from against_torch import assert_agrees, assert_values_agree, call, each, randint, randn, to_wick
from exporting import assert_same, both_forms, command, export, program, python
from torch._higher_order_ops import scan, while_loop
from torch.export import Dim
from torch.export.pt2_archive._package import package_pt2
from torch.utils._pytree import tree_map
from transformers.integrations import moe  # noqa: F401 (It defines grouped_mm_fallback.)

import wick


def assert_like_torch(space, name, *args, **tolerances):
    got = getattr(getattr(wick.ops, space), name)(*tree_map(to_wick, args))
    assert_same(got, getattr(getattr(torch.ops, space), name)(*args), **tolerances)


def boxes(count, side=40):
    """Some are empty, and some reach past the image."""
    corners = torch.rand(count, 2) * side - 4
    return torch.cat([corners, corners + torch.rand(count, 2) * side / 2 + 0.1], 1)


def regions(count):
    return torch.cat([torch.randint(2, (count, 1)), boxes(count)], 1)


@pytest.mark.parametrize("count", [0, 1, 500])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_suppression(count, dtype):
    scores = torch.randint(50, (count,)).to(dtype)
    assert_like_torch("torchvision", "nms", boxes(count).to(dtype), scores, 0.3)


@pytest.mark.parametrize("count", [0, 40])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("roi_align", (-1, False)),
        ("roi_align", (0, True)),
        ("roi_align", (2, True)),
        ("roi_pool", ()),
        ("ps_roi_align", (-1,)),
        ("ps_roi_align", (3,)),
        ("ps_roi_pool", ()),
    ],
)
def test_regions(name, options, count):
    image = torch.randn(2, 12, 17, 20)
    assert_like_torch("torchvision", name, image, regions(count), 0.5, 3, 2, *options)


@pytest.mark.parametrize("use_mask", [False, True])
def test_deformable_convolution(use_mask):
    x, weight, bias = torch.randn(2, 6, 9, 8), torch.randn(4, 3, 3, 2), torch.randn(4)
    offset, mask = torch.randn(2, 36, 5, 6) * 2, torch.rand(2, 18, 5, 6)
    options = 2, 1, 1, 0, 1, 2, 2, 3, use_mask
    assert_like_torch("torchvision", "deform_conv2d", x, weight, offset, mask, bias, *options)


@pytest.mark.parametrize("name", ["roi_align", "roi_pool"])
def test_gradients_of_regions(name):
    image, where = torch.randn(2, 3, 17, 20), regions(9)
    options = (0.5, 3, 2, 2, True) if name == "roi_align" else (0.5, 3, 2)

    def loss(space, x, where):
        pooled = getattr(space, name)(x, where, *options)
        return (pooled if name == "roi_align" else pooled[0]).square().sum()

    got = wick.grad(lambda x: loss(wick.ops.torchvision, x, to_wick(where)))(to_wick(image))
    loss(torch.ops.torchvision, image.requires_grad_(), where).backward()
    assert_same(got, image.grad)


def test_detections_of_any_number(load):
    def forward(self, image, found, scores):
        kept = found[torchvision.ops.nms(found, scores, 0.4)]
        return kept, torchvision.ops.roi_align(image, F.pad(kept, (1, 0)), 2, 0.5)

    module, sizes = program(forward), (None, {0: Dim("n")}, {0: Dim("n")})
    model = load(module, torch.randn(1, 3, 20, 20), boxes(9), torch.rand(9), dynamic_shapes=sizes)
    for count in 5, 60:
        inputs = torch.randn(1, 3, 20, 20), boxes(count), torch.rand(count)
        assert_same(model(*inputs), module(*inputs))


def test_a_programs_own_definition_takes_the_place_of_wicks():
    script = """
    import wick
    schema = "torchvision::nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
    wick.define_operator(schema, lambda boxes, scores, threshold: scores * 2)
    print(wick.ops.torchvision.nms(wick.ones(1, 4), wick.ones(1), 0.5).tolist())
    """
    assert python(script) == "[2.0]\n"


@pytest.mark.parametrize("size", [(8, 11), (45, 30), (21, 64), (2, 3)])
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_bytes_are_resized_with_pytorchs_rounding(mode, antialias, channels_last, size):
    image = torch.randint(256, (2, 3, 21, 30), dtype=torch.uint8)
    image = image.contiguous(memory_format=torch.channels_last) if channels_last else image
    name = f"_upsample_{mode}2d_aa" if antialias else f"upsample_{mode}2d"
    for align_corners in False, True:
        assert_agrees(call(name, image, list(size), align_corners))


@pytest.mark.parametrize("counts", [[0, 1, 0, 2, 0], [40, 0, 3, 17, 16], [200, 1, 0, 90, 33]])
def test_experts(counts):
    x, weights = torch.randn(sum(counts) + 2, 24), torch.randn(5, 20, 24).mT
    ends = torch.tensor(counts).cumsum(0).int()
    assert_like_torch("transformers", "grouped_mm_fallback", x, weights, ends)


def test_experts_for_any_number_of_rows(load):
    module = program(lambda self, x, ends: torch._grouped_mm(x, self.experts.mT, ends))
    module.experts = torch.nn.Buffer(torch.randn(4, 16, 32).bfloat16())
    example = torch.ones(9, 32).bfloat16(), torch.tensor([1, 2, 3, 9]).int()
    model = load(module, *example, dynamic_shapes=({0: Dim.AUTO}, None))
    for ends in [0, 0, 1, 3], [20, 20, 57, 60]:
        inputs = torch.randn(ends[-1], 32).bfloat16(), torch.tensor(ends).int()
        assert_same(model(*inputs), module(*inputs))


ENDS = torch.tensor([4, 4, 12]).int()
LISTS = [randn(3), randn(2, 2)], [randn(3), randn(2, 2)], [randn(3), randn(2, 2)]


@each(
    call("_grouped_mm", randn(3, 4, 8), randn(3, 8, 4)),
    call("_grouped_mm", randn(3, 4, 8), randn(8, 12), ENDS),
    call("_grouped_mm", randn(4, 12), randn(12, 8), ENDS),
    call("_foreach_norm.Scalar", LISTS[0], 1),
    call("_foreach_addcmul.Tensor", *LISTS, torch.tensor([2.0, 3.0])),
    call("_foreach_pow.ScalarAndTensor", 2, LISTS[0]),
    call("unflatten_dense_tensors", randn(7), LISTS[0]),
)
def test_values(call):
    assert_values_agree(call)


FOREACH = [name[5:] for name in wick.ops.names() if name.startswith("aten._foreach_")]


@pytest.mark.parametrize("name", [n for n in FOREACH if "mm" not in n and "AndTensor" not in n])
def test_foreach(name):
    function, overload = name.split(".")
    schema = getattr(getattr(torch.ops.aten, function), overload)._schema
    given = {
        "List[Tensor]": lambda: [torch.rand(3), torch.rand(2, 2)],
        "List[number]": lambda: [0.5, 2],
        "number": lambda: 0.75,
        "Tensor": lambda: torch.rand(2) if "addc" in name else torch.rand(()),
    }
    arguments = [given[str(a.type)]() for a in schema.arguments if not a.has_default_value()]
    assert_values_agree(call(name, *arguments))


@each(
    call("pad_sequence", [randn(4, 3), randn(0, 3), randn(6, 3)], True, -1.0),
    call("pad_sequence", [randint(0, 9, 2), randint(0, 9, 5)], False, 7.0, "left"),
    call("vander", randn(4)),
    call("range.step", 1, 4, 0.5),
    call("_masked_softmax", randn(2, 3, 4, 4), torch.eye(2, 4) > 0, 3, 1),
    call("linalg__powsum", randn(3, 4), 3, [1], True),
    call("hash_tensor", randn(3, 4), [1]),
    call("hash_tensor", randint(-9, 9, 3, 4, dtype=torch.int8), keepdim=True),
    call("float_power_.Scalar", randn(4, dtype=torch.float64), 3),
    call("_convolution_mode", randn(1, 2, 6), randn(3, 2, 3), None, [1], "same", [2], 1),
    call("rrelu_with_noise", randn(5), randn(5)),
    call("_logcumsumexp", randn(3, 4), 1),
    call("_upsample_lanczos2d_aa", randn(1, 2, 19, 7), [5, 12], False),
    call("_upsample_lanczos2d_aa", randint(0, 256, 1, 3, 19, 7, dtype=torch.uint8), [5, 12], False),
    call("vander", randint(-3, 4, 5, dtype=torch.int32), 3, True),
    call("special_softmax", randn(3, 4), 0),
    call("special_log_softmax", randn(3, 4), 1, dtype=torch.float64),
    call("special_round", randn(5) * 9, decimals=1),
    call("chain_matmul", [randn(2, 3), randn(3, 4), randn(4, 2)]),
    call("frobenius_norm.dim", randn(2, 3, 4), [0, 2], True),
    call("nuclear_norm", randn(3, 4)),
    call("nuclear_norm.dim", randn(2, 3, 4), [1, 2]),
    call("norm_except_dim", randn(2, 3, 4), 2, 1),
    call("norm_except_dim", randn(5), 1, 0),
    call("conv_tbc", randn(7, 2, 3), randn(3, 3, 4), randn(4), 1),
    call(
        "_convolution",
        randn(1, 2, 5),
        randn(3, 2, 2),
        None,
        [1],
        [0],
        [1],
        False,
        [0],
        1,
        *[False] * 4,
    ),
    call("native_channel_shuffle", randn(1, 6, 2, 2), 3),
    call("_pad_circular", randn(1, 2, 5), [2, 1]),
    call("_add_relu.Tensor", randn(5), randn(5), alpha=2),
    call("_addmm_activation", randn(4), randn(2, 3), randn(3, 4), use_gelu=True),
    call("_euclidean_dist", randn(3, 4), randn(5, 4)),
    call("_is_any_true", randn(3) > 0),
    call("_shape_as_tensor", randn(3, 4)),
    call("_dim_arange", randn(3, 4), 1),
    call("_reshape_copy", randn(3, 4), [2, 6]),
    call("_lazy_clone", randn(3, 4)),
    call("flatten_dense_tensors", LISTS[0]),
)
def test_composites(call):
    assert_agrees(call)


def test_result_type():
    assert wick.ops.aten.result_type(wick.ones(2).int(), 0.5) == wick.float32


@both_forms
@pytest.mark.parametrize("narrow", [torch.uint8, torch.int16])
@pytest.mark.parametrize("wide", [torch.int32, torch.float32, torch.int64])
def test_views_between_widths(load, narrow, wide, decompose):
    def forward(self, x, y):
        joined = (x + 1)[1:, :8].view(wide).clone()
        parts = y.clone()
        parts.view(narrow)[:, 1::3] = 5
        return joined, parts, (y * 2).view(narrow)[:, 1:]

    inputs = torch.randint(100, (3, 16)).to(narrow), (torch.rand(3, 2) * 1e6).to(wide)
    module = program(forward)
    assert_same(
        load(module, *inputs, decompose=decompose)(*inputs), module(*inputs), rtol=0, atol=0
    )


@pytest.mark.parametrize("layout", ["coo", "csr"])
def test_sparse_matrices(load, layout):
    def forward(self, rows, columns, weights, x):
        if layout == "coo":
            matrix = torch.sparse_coo_tensor(torch.stack([rows, columns]), weights, (5, 4))
            return torch.sparse.mm(matrix, x), matrix.to_dense()
        return torch.sparse.mm(torch.sparse_csr_tensor(rows, columns, weights, (5, 4)), x)

    rows = torch.randint(5, (6,)) if layout == "coo" else torch.tensor([0, 2, 2, 3, 3, 6])
    inputs = rows, torch.tensor([0, 3, 1, 0, 1, 2]), torch.randn(6), torch.randn(4, 3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        want = forward(None, *inputs)
        if layout == "coo":
            return assert_same(load(program(forward), *inputs)(*inputs), want)
    matrix = wick.ops.aten.sparse_csr_tensor(*map(to_wick, inputs[:3]), [5, 4])
    assert_same(wick.mm(matrix, to_wick(inputs[3])), want)
    dense = torch.from_dlpack(matrix.to_dense())
    assert_same(wick.mm(wick.ones(2, 5), matrix), torch.ones(2, 5) @ dense)
    with pytest.raises(wick.UnsupportedError, match="sparse"):
        return matrix.exp()


@pytest.mark.parametrize(
    ("name", "parameters", "distribution"),
    [
        *[("_standard_gamma", [a], scipy.stats.gamma(a)) for a in (0.1, 1.0, 7.5, 1e4)],
        *[("poisson", [rate], scipy.stats.poisson(rate)) for rate in (0.3, 11.0, 40.0, 1e5)],
        *[("binomial", [n, p], scipy.stats.binom(n, p)) for n, p in ((5.0, 0.3), (900.0, 0.8))],
    ],
)
def test_draws_follow_their_distributions(name, parameters, distribution):
    wick.manual_seed(0)
    tensors = [wick.full([20_000], each, dtype=wick.float64) for each in parameters]
    draws = getattr(wick.ops.aten, name)(*tensors).numpy()
    for place in distribution.ppf([0.02, 0.2, 0.5, 0.8, 0.98]):
        assert abs((draws <= place).mean() - distribution.cdf(place)) < 0.015


def test_dirichlet_and_the_slope_of_gamma():
    wick.manual_seed(0)
    draws = wick.ops.aten._sample_dirichlet(wick.tensor([0.5, 2.0, 3.0]).expand(20_000, 3)).numpy()
    assert scipy.stats.kstest(draws[:, 0], scipy.stats.beta(0.5, 5).cdf).pvalue > 1e-3
    shapes = torch.tensor([0.2, 1.0, 3.0, 30.0, 500.0]).repeat(20)
    assert_like_torch(
        "aten", "_standard_gamma_grad", shapes, torch._standard_gamma(shapes), rtol=2e-3, atol=1e-6
    )


def noise_by_scan(self, x):
    return scan(lambda carry, row: (carry.clone(), torch.rand_like(row)), x[0].clone(), x)[1]


def noise_by_while(self, x):
    def body(step, rows):
        return step + 1, torch.cat([rows[1:], torch.rand_like(rows[:1])])

    return while_loop(lambda step, rows: step < 3, body, (torch.tensor(0), x))[1]


def noise_by_vmap(self, x):
    return torch.vmap(torch.rand_like, randomness="different")(x)


@pytest.mark.parametrize("forward", [noise_by_scan, noise_by_while, noise_by_vmap])
def test_each_step_and_each_call_draws_anew(load, forward):
    wick.manual_seed(0)
    model = load(program(forward), torch.zeros(3, 4000))
    rows = torch.cat([torch.from_dlpack(model(torch.zeros(3, 4000))) for _ in range(2)])
    assert (rows.corrcoef() - torch.eye(6)).abs().max() < 0.07
    assert scipy.stats.kstest(rows.flatten(), "uniform").pvalue > 1e-3


def test_a_vmap_may_ask_for_the_same_draws(load):
    forward = lambda self, x: torch.vmap(lambda row: row + torch.rand(50), randomness="same")(x)  # noqa: E731
    first, second = load(program(forward), torch.zeros(2, 50))(torch.zeros(2, 50)).tolist()
    assert first == second
    assert len(set(first)) > 40


@pytest.mark.parametrize("hermitian", [False, True])
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_indefinite_systems(dtype, hermitian):
    """A small diagonal calls for blocks of two rows."""
    a = torch.randn(6, 9, 9, dtype=dtype) * (1 - 0.9 * torch.eye(9))
    a, b = a + (a.mH if hermitian else a.mT), torch.randn(6, 9, 2, dtype=dtype)
    factors = wick.linalg.ldl_factor(a, hermitian=hermitian)
    assert_same(tuple(factors), tuple(torch.linalg.ldl_factor(a, hermitian=hermitian)))
    assert (factors[1].numpy() < 0).any()
    assert_same(wick.linalg.ldl_solve(*factors, b, hermitian=hermitian), torch.linalg.solve(a, b))
    with pytest.raises(wick.Error, match="pivots of an LDL factorisation of 9 rows, but got 10"):
        wick.linalg.ldl_solve(factors[0], torch.full((6, 9), 10, dtype=torch.int32), b)


class Crossing(torch.nn.Module):
    def __init__(self, spelt_out, keeps_keys):
        super().__init__()
        self.spelt_out, self.keeps_keys = spelt_out, keeps_keys
        self.key, self.value = torch.nn.Linear(24, 32), torch.nn.Linear(24, 32)

    def forward(self, query, memory, shown):
        k, v = (f(memory).unflatten(2, (2, 16)).transpose(1, 2) for f in (self.key, self.value))
        if self.spelt_out:
            y = ((query @ k.mT / 4).masked_fill(~shown, -torch.inf)).softmax(-1) @ v
        else:
            y = F.scaled_dot_product_attention(query, k, v, shown)
        return (y, k) if self.keeps_keys else y


@both_forms
@pytest.mark.parametrize("keeps_keys", [False, True])
@pytest.mark.parametrize("spelt_out", [False, True])
def test_few_queries_take_over_the_projections(tmp_path, spelt_out, keeps_keys, decompose):
    def inputs(length):
        shown = torch.rand(3, 1, 1, length) > 0.3
        shown[1] = False
        return torch.randn(3, 2, 2, 16), torch.randn(3, length, 24), shown

    module, length = Crossing(spelt_out, keeps_keys), Dim("length")
    dims = [None, {1: length}, {3: length}]
    path = export(tmp_path / "a.pt2", module, *inputs(50), decompose=decompose, dynamic_shapes=dims)
    steps = json.loads(command("bench", path, "--profile", "--json", "--seconds", 0).stdout)
    one_projection = 2 * 3 * 50 * 24 * 32
    assert (sum(step["flops"] for step in steps["profile"]) > one_projection) == keeps_keys
    model = wick.load(path)
    for each_call in map(inputs, (50, 3, 201)):
        assert_same(model(*each_call), module(*each_call))


def test_programs_pack_equal_weights_once(tmp_path):
    layer, x = torch.nn.Linear(512, 512), torch.randn(64, 512)
    first = program(lambda self, x: self.a(x), a=layer)
    second = program(lambda self, x: self.b(x).relu(), b=layer)
    programs = {
        "first": torch.export.export(first, (x,)),
        "second": torch.export.export(second, (x,)),
    }
    package_pt2(str(tmp_path / "a.pt2"), exported_programs=programs)
    before = wick.stats()["bytes_allocated"]
    both = wick.load_programs(tmp_path / "a.pt2")
    assert 1 <= (wick.stats()["bytes_allocated"] - before) / layer.weight.nbytes < 1.5
    assert_same(both["second"](x), second(x))

    both = wick.load_programs(tmp_path / "a.pt2", precision="int8", keep_float32=["b.*"])
    assert_same(both["second"](x), second(x))
    assert not torch.allclose(torch.from_dlpack(both["first"](x)), first(x), atol=1e-4)
    with pytest.raises(wick.Error, match="no weight to keep in float32 matches 'c"):
        wick.load_programs(tmp_path / "a.pt2", precision="int8", keep_float32=["c.*"])
