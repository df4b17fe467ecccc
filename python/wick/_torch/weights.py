"""Which weights a graph may take as constants, and so pack only once.

A tensor's version misses writes through `.data` or NumPy, so a checksum decides whether it has
changed. A mark on its storage spares most calls that read.
"""

from collections.abc import Mapping
from typing import Any

import torch

from wick import _core
from wick._torch.marks import is_marked, mark

address = torch.Tensor.const_data_ptr


def _mark(x: torch.Tensor) -> bool:
    if is_marked(x):
        return True
    if not mark(x):
        return False
    _core.count_marking()  # It may hide a write from another graph.
    return True


def _version(x: torch.Tensor) -> int:
    return 0 if x.is_inference() else int(x._version)


class Weights:
    """Follows one set of weights, by their positions among a graph's arguments.

    One that changes becomes an ordinary input. It is a constant again after some quiet calls, of
    which it takes more each time, since each switch compiles the graph anew.
    """

    def __init__(self, likely_to_change: Mapping[int, bool]) -> None:
        self.constants: dict[int, _core.Tensor] = {}
        self._varying = {i for i, is_likely in likely_to_change.items() if is_likely}
        self._fresh = set(likely_to_change) - self._varying
        self._versions: dict[int, int] = {}
        self._quiet_calls, self._patience = 0, 8
        self._checksums: dict[int, int] = {}
        self._addresses: list[int] = []
        self._unmarked: list[int] = []
        self._marked: list[int] = []
        self.markings = -1

    def settled_addresses(self) -> list[tuple[int, int]] | None:
        """Each one's position and address, if all are constants that a mark watches."""
        if self._varying or self._fresh or self._unmarked:
            return None
        return list(zip(self.constants, self._addresses, strict=True))

    def update(self, arguments: list[Any]) -> bool:
        """Whether `constants` is now other than it was."""
        watched = list(map(arguments.__getitem__, self.constants))
        if (
            not (self._varying or self._fresh or self._unmarked)
            and self.markings == _core.markings()
            and all(map(is_marked, watched))
            and list(map(address, watched)) == self._addresses
        ):
            return False
        changed = self._changed(arguments)
        self._fresh |= self._settled(arguments)
        if not changed and not self._fresh:
            return False
        self._varying = (self._varying | changed) - self._fresh
        self._patience *= 4 if changed else 1
        self.constants = {i: x for i, x in self.constants.items() if i not in changed}
        for i in self._fresh:
            self.constants[i] = _core.from_dlpack(arguments[i])
            self._checksums[i] = _core.checksum(self.constants[i])
        self._fresh = set()
        self._watch(arguments)
        return True

    def _watch(self, arguments: list[Any]) -> None:
        self._addresses = [address(arguments[i]) for i in self.constants]
        self._marked = [i for i in self.constants if _mark(arguments[i])]
        self._unmarked = list(self.constants.keys() - self._marked)
        self.markings = _core.markings()

    def _changed(self, arguments: list[Any]) -> set[int]:
        addresses = [address(arguments[i]) for i in self.constants]
        moved: set[int] = set()
        if addresses != self._addresses:
            pairs = zip(self.constants, addresses, self._addresses, strict=True)
            moved = {i for i, now, before in pairs if now != before}
        touched = self._marked
        if self.markings == _core.markings():
            touched = [i for i in touched if not is_marked(arguments[i])]
        changed = moved | {
            i
            for i in (*touched, *self._unmarked)
            if i not in moved and _core.checksum(self.constants[i]) != self._checksums[i]
        }
        if touched and not changed:
            self._watch(arguments)
        return changed

    def _settled(self, arguments: list[Any]) -> set[int]:
        if not self._varying:
            return set()
        self._quiet_calls += 1
        if self._quiet_calls < self._patience and self._versions.keys() == self._varying:
            return set()
        before, self._versions = self._versions, {i: _version(arguments[i]) for i in self._varying}
        has_waited, self._quiet_calls = self._quiet_calls >= self._patience, 0
        return {i for i, now in self._versions.items() if has_waited and before.get(i) == now}
