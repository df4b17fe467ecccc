"""`precision` and `keep_float32`: that each interface passes them on, and what keeps them."""

import pickle
import warnings

import pytest
import torch
from exporting import DIGITS, export, program, refused
from torch import nn, randn

import wick

WIDTH = 64


def two_layers():
    """Each output shows the precision of one weight."""
    layers = {"left": nn.Linear(WIDTH, WIDTH), "right": nn.Linear(WIDTH, WIDTH)}
    return program(lambda self, x: (self.left(x), self.right(x)), **layers)


def reduced(got, exact):
    """For each output, whether it differs at all. It may not differ by much."""
    pairs = [(torch.from_dlpack(a), torch.from_dlpack(b)) for a, b in zip(got, exact, strict=True)]
    assert all((a - b).norm() < 0.03 * b.norm() for a, b in pairs)
    return [not torch.equal(a, b) for a, b in pairs]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    file, rows = tmp_path_factory.mktemp("precision") / "model.pt2", torch.export.Dim("rows")
    return export(file, two_layers(), randn(8, WIDTH), dynamic_shapes=({0: rows},))


@pytest.fixture
def x():
    return randn(8, WIDTH)


# Loading


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({"precision": None}, [False, False]),
        ({"precision": "float32", "keep_float32": ["left.*"]}, [False, False]),
        ({"precision": "int8"}, [True, True]),
        ({"precision": "int8", "keep_float32": ["*"]}, [False, False]),
        ({"precision": "int8", "keep_float32": ["left.weight"]}, [False, True]),
        ({"precision": "int8", "keep_float32": "r[a-i]gh?.*"}, [True, False]),
        ({"precision": "int8", "keep_float32": ("left.*", "right.*")}, [False, False]),
    ],
)
def test_the_options_choose_what_is_reduced(path, x, options, want):
    assert reduced(wick.load(path, **options)(x), wick.load(path)(x)) == want


def test_the_precision_follows_the_device_and_applies_to_bytes(path, x):
    model = wick.load(path.read_bytes(), "cpu", "int8", threads=1)
    assert reduced(model(x), wick.load(path)(x)) == [True, True]


def test_mistakes_are_named(path):
    with refused('expected the precision "float32", "bfloat16", "int8" or "int4", but got "i8"'):
        wick.load(path, precision="i8")
    with refused("matches 'right'; a pattern must match a whole name, such as 'right.weight', "):
        wick.load(path, precision="int8", keep_float32=["left.*", "right"])
    with pytest.raises(wick.UnsupportedError, match="int4 is supported only on the cpu, not on op"):
        wick.load(path, "opencl", "int4")


@pytest.mark.parametrize("name", ["left.weight", "right.weight"])
def test_a_tied_weight_is_kept_under_either_name(tmp_path, x, name):
    module = two_layers()
    module.right.weight = module.left.weight
    file = export(tmp_path / "tied.pt2", module, x)
    model = wick.load(file, precision="int8", keep_float32=[name])
    assert reduced(model(x), wick.load(file)(x)) == [False, False]


@pytest.mark.parametrize(("name", "want"), [("left.*", [False, True]), ("right.*", [True, False])])
def test_a_weight_is_kept_inside_a_branch(tmp_path, x, name, want):
    def forward(self, x, choice):
        return torch.cond(choice, self.right, self.left, (self.norm(x),))

    layers = dict(two_layers().named_children())
    module = program(forward, norm=nn.LayerNorm(WIDTH), **layers)
    file = export(tmp_path / "branch.pt2", module, x, torch.tensor(True))

    def both_sides(model):
        return [model(x, torch.tensor(choice)) for choice in (False, True)]

    model = wick.load(file, precision="int8", keep_float32=[name])
    assert reduced(both_sides(model), both_sides(wick.load(file))) == want


# What keeps the options


@pytest.mark.parametrize(
    "derive",
    [
        wick.Model.session,
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: model.with_parameters({n: -w for n, w in model.parameters().items()}),
    ],
    ids=["session", "pickle", "with_parameters"],
)
def test_a_derived_model_has_the_options(path, x, derive):
    model = wick.load(path, precision="int8", keep_float32=["left.*"])
    assert reduced(derive(model)(x), derive(wick.load(path))(x)) == [False, True]


@pytest.mark.parametrize("items", [4, 5])
def test_pickles_of_earlier_versions_open(items):
    model, twin = wick.load(DIGITS), wick.Model.__new__(wick.Model)
    twin.__setstate__((DIGITS.read_bytes(), "cpu", {}, {}, 1)[:items])
    (images,), _ = model.sample_inputs()
    assert twin(images).tolist() == model(images).tolist()


def test_inside_a_trace_the_weights_are_as_exported(path, x):
    def traced(model):
        return wick.compile(lambda x: model(x))(wick.from_dlpack(x))

    assert (
        reduced(traced(wick.load(path, precision="int8")), traced(wick.load(path))) == [False] * 2
    )


# torch.compile


def compiled(module, **options):
    torch._dynamo.reset()
    return torch.compile(module, backend="wick", options=options)


@torch.no_grad()
@pytest.mark.parametrize(
    ("patterns", "want"), [([], [True, True]), ("left.*", [False, True]), (["*"], [False, False])]
)
def test_torch_compile_takes_the_options(x, patterns, want):
    module = two_layers()
    exact = compiled(module, strict=True)(x)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "wick")
        got = compiled(module, precision="int8", keep_float32=patterns)(x)
    assert reduced(got, exact) == want


@torch.no_grad()
def test_torch_compile_names_mistakes(x):
    with pytest.raises(Exception, match=r'expected the precision "float32", .* but got "i8"'):
        compiled(two_layers(), precision="i8")(x)
    with pytest.warns(UserWarning, match=r"matches 'left' in a graph with left\.weight, "):
        compiled(two_layers(), precision="int8", keep_float32=["left"])(x)
    with pytest.warns(UserWarning, match="int8 to a graph that has no parameters or buffers"):
        compiled(lambda x: x @ x.T, precision="int8")(x)


def test_torch_compile_trains_in_float32_and_says_so(x):
    module = two_layers()
    module.left.requires_grad_(False)
    exact = [y.detach() for y in compiled(module)(x)]
    with pytest.warns(UserWarning, match="int8 to a graph that needs gradients"):
        got = [y.detach() for y in compiled(module, precision="int8")(x)]
    assert reduced(got, exact) == [False, False]
    with pytest.raises(Exception, match="int8 to a graph that needs gradients"):
        compiled(module, precision="int8", strict=True)(x)


@torch.no_grad()
def test_torch_compile_says_that_a_changing_weight_is_not_reduced(x):
    module = two_layers()
    model = compiled(module, precision="int8")
    model(x)
    module.left.weight.neg_()
    with pytest.warns(UserWarning, match=r"while they keep changing: left\.weight$"):
        left, right = model(x)
    torch.testing.assert_close(left, module.left(x))
    assert reduced([right], compiled(module)(x)[1:]) == [True]
