"""Every overload by its ATen name, as in `wick.ops.aten.add.Tensor(t, u, alpha=2)`."""

import types as _types

from wick import _core


class _MissingOperatorError(_core.UnsupportedError, AttributeError):
    """An AttributeError too, so that `hasattr` answers."""


class _Namespace(_types.SimpleNamespace):
    def __getattr__(self, name: str) -> _core.Overloads:
        raise _MissingOperatorError(f"wick has no operator aten.{name:.200}")


def _refuse_overload(self: _core.Overloads, overload: str) -> None:
    raise _MissingOperatorError(f"wick has no overload {overload:.200} beside\n{self!r}")


setattr(_core.Overloads, "__getattr__", _refuse_overload)  # noqa: B010

aten = _Namespace(**_core.overloads_in("aten"))


def __getattr__(space: str) -> _types.SimpleNamespace:
    """The operators of another namespace, such as `torchao` or one of `define_operator`'s."""
    if operators := _core.overloads_in(space):
        return _types.SimpleNamespace(**operators)
    raise AttributeError(f"wick has no operators in the namespace {space!r:.200}")


def names() -> list[str]:
    """The name of each overload, such as "aten.add.Tensor", in order."""
    return [operator.name for operator in _core.all_operators()]
