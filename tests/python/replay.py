"""A dispatch mode that makes each of PyTorch's ATen calls on wick too, and compares the two."""

import contextlib
import itertools

import torch
from against_torch import copied, to_wick
from torch.testing._comparison import default_tolerances
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride
from torch.testing._internal.opinfo.core import DecorateInfo
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

import wick

# The database also loosens tolerances for other devices, and for derivatives. Those do not count.
OTHER_TESTS = {
    *("TestConsistency", "test_numpy_ref_mps", "TestDTensorOps"),
    *("TestOperators", "TestCompositeCompliance", "TestEagerFusionOpInfo"),
}

# Where several answers are right, the one result that they share. The tests of each family check
# the defining property of the others.
SHARED_RESULT = {
    **dict.fromkeys(["svd", "linalg_svd"], 1),
    **dict.fromkeys(["topk", "kthvalue", "mode", "median", "nanmedian", "linalg_eigh"], 0),
    **dict.fromkeys(["embedding_bag", "_embedding_bag"], 0),
}

# These may refuse a call for the values of its tensors, which the meta device does not have.
CHECKS_VALUES = "index", "gather", "scatter", "take", "put", "multinomial", "loss", "linalg"


class Disagreement(BaseException):
    """No Exception, so that nothing on the way up takes it for PyTorch's own refusal."""


def resolved(value):
    """Without the lazy forms that only PyTorch has."""
    if not torch.is_tensor(value):
        return value
    if value.layout != torch.strided:
        raise wick.UnsupportedError(f"{value.layout} tensors")
    if value._is_zerotensor():
        return torch.zeros(value.shape, dtype=value.dtype)
    return value.resolve_conj().resolve_neg()


def widened(value):
    dtype = value.dtype if torch.is_tensor(value) else value
    if not isinstance(dtype, torch.dtype) or not (dtype.is_floating_point or dtype.is_complex):
        return value
    wide = torch.promote_types(dtype, torch.float64)
    return value.to(wide) if torch.is_tensor(value) else wide


def on_pytorch(operator, args, kwargs):
    """A mode runs with conjugation switched off, which PyTorch's own composites rely on."""
    with contextlib.ExitStack() as stack:
        for key in (torch.DispatchKey.Conjugate, torch.DispatchKey.Negative):
            stack.enter_context(torch._C._SetExcludeDispatchKeyGuard(key, False))
        if operator.overloadpacket in (torch.ops.aten.sort, torch.ops.aten.argsort):
            # wick's sort is always stable, which is one of the right answers.
            names = [argument.name for argument in operator._schema.arguments]
            kwargs = {**dict(zip(names[1:], args[1:], strict=False)), **kwargs, "stable": True}
            return operator.overloadpacket(args[0], **kwargs)
        return operator(*args, **kwargs)


def memory_order(tensor):
    dims = [dim for dim, size in enumerate(tensor.shape) if size > 1 and all(tensor.shape)]
    return sorted(dims, key=lambda dim: -tensor.stride()[dim])


def assert_same_layout(mine, theirs):
    assert tuple(mine.shape) == tuple(theirs.shape), f"sizes {mine.shape}, not {theirs.shape}"
    assert mine.dtype == to_wick(theirs.dtype), f"{mine.dtype}, not {theirs.dtype}"
    assert memory_order(mine) == memory_order(theirs), f"strides are not {theirs.stride()}"


def decorators_on_cpu(entry, dtype):
    for each in entry.decorators:
        if not isinstance(each, DecorateInfo):
            yield each
        elif not {each.cls_name, each.test_name} & OTHER_TESTS and each.is_active(
            each.cls_name, each.test_name, "cpu", dtype, {}
        ):
            yield from each.decorators


def overrides(entry, dtype):
    """The relative and absolute tolerances that PyTorch's own tests allow the entry."""
    for decorator in decorators_on_cpu(entry, dtype):
        if isinstance(decorator, precisionOverride) and dtype in decorator.d:
            yield 0, decorator.d[dtype]
        elif isinstance(decorator, toleranceOverride) and dtype in decorator.d:
            yield decorator.d[dtype].rtol, decorator.d[dtype].atol


def assert_same_values(mine, theirs, allowed, in_double):
    """An element may also agree with PyTorch's result in double, or be the nearer to it."""
    if not (theirs.is_floating_point() or theirs.is_complex()):
        torch.testing.assert_close(mine, theirs)
        return
    rtol, atol = map(max, zip(default_tolerances(theirs), *allowed, strict=True))
    close = torch.isclose(mine, theirs, rtol, atol, equal_nan=True)
    if close.all():
        return
    exact = in_double()
    close |= torch.isclose(mine, exact.to(mine.dtype), rtol, atol, equal_nan=True)
    close |= theirs.isfinite() & ((mine - exact).abs() <= (theirs - exact).abs())
    assert close.all(), f"{mine[~close][:3]}, not {theirs[~close][:3]} or {exact[~close][:3]}"


class Replay(TorchDispatchMode):
    """The tolerance is the widest of `assert_close`'s and those `allowed`."""

    def __init__(self, allowed=(), device="cpu"):
        super().__init__()
        self.allowed, self.device = allowed, device
        self.calls = self.refusals = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        try:
            result = self.compare(operator, (args, kwargs or {}))
        except (AssertionError, wick.Error) as error:
            raise Disagreement(f"{operator}: {error}") from error
        self.calls += 1
        return result

    def converted(self, arguments):
        """In wick's tensors, which share a storage where PyTorch's do."""
        storages = {}
        return tree_map(lambda value: to_wick(value, self.device, storages), arguments)

    def compare(self, operator, theirs):
        name = operator.overloadpacket.__name__
        on_wick = getattr(
            getattr(getattr(wick.ops, operator.namespace), name), operator._overloadname
        )
        before = tree_map(resolved, theirs)
        mine = self.converted(before)
        before = tree_map(copied, before)

        random_state = torch.get_rng_state()
        try:
            wanted = on_pytorch(operator, *theirs)
        except Exception:
            self.expect_refusal(name, lambda: on_wick(*mine[0], **mine[1]))
            raise
        has_values = self.device != "meta" and torch.equal(random_state, torch.get_rng_state())
        has_values &= "empty" not in name and "resize" not in name

        try:
            got = on_wick(*mine[0], **mine[1])
        except wick.DataDependentError:
            if self.device != "meta" or runs_on_meta(operator, theirs):
                raise
            return wanted

        def in_double(place):
            wide = tree_map(widened, tree_map(copied, before))
            return resolved(tree_leaves((on_pytorch(operator, *wide), wide))[place])

        pairs = list(zip(tree_leaves((got, mine)), tree_leaves((wanted, theirs)), strict=True))
        results = len(tree_leaves(wanted))
        for place in [SHARED_RESULT[name]] if name in SHARED_RESULT else range(len(pairs)):
            a, b = pairs[place]
            if torch.is_tensor(b):
                assert_same_layout(a, b)
                if has_values:
                    a, b = torch.from_dlpack(a), resolved(b)
                    assert_same_values(a, b, self.allowed, lambda place=place: in_double(place))
            elif has_values and place < results:
                assert a == b or (a != a and b != b), f"{a}, not {b}"
        assert_same_aliasing(pairs[:results], pairs[results:])
        return wanted

    def expect_refusal(self, name, call):
        try:
            call()
        except wick.UnsupportedError:
            raise
        except wick.Error:
            pass
        else:
            excused = self.device == "meta" and any(word in name for word in CHECKS_VALUES)
            assert excused, "accepted what PyTorch refuses"
        self.refusals += 1


def assert_same_aliasing(results, arguments):
    for (mine, theirs), (my_arg, their_arg) in itertools.product(results, arguments):
        plain = all(torch.is_tensor(x) and resolved(x) is x for x in (theirs, their_arg))
        if plain and theirs.dtype == their_arg.dtype:
            shared = torch._C._is_alias_of(theirs, their_arg)
            assert mine.is_alias_of(my_arg) == shared, f"PyTorch's result is a view: {shared}"


def runs_on_meta(operator, arguments):
    args, kwargs = tree_map(lambda x: x.to("meta") if torch.is_tensor(x) else x, arguments)
    try:
        operator(*args, **kwargs)
    except Exception:
        return False
    return True
