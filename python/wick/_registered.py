"""Objects of the classes that the caller has registered with PyTorch's pytrees.

PyTorch is used only if the caller has imported it. A name from an archive is only ever looked up
among those classes.
"""

import dataclasses
import json
import sys
from collections.abc import Mapping
from typing import Any

from wick import _enums
from wick._core import Error, Tensor

# The class's registered name, its context as an archive holds that, and its items.
Parts = tuple[str, Any, list[Any]]

_UNNAMED = "NO_SERIALIZED_TYPE_NAME_FOUND"


def _pytree() -> Any:
    return sys.modules.get("torch.utils._pytree")


def _lists_only_fields(value: Any, context: str) -> bool:
    """Whether the context says no more than the object's own keys or fields do."""
    if isinstance(value, Mapping):
        return all(isinstance(key, str) for key in value) and context == json.dumps(list(value))
    if not dataclasses.is_dataclass(value):
        return False
    names = [field.name for field in dataclasses.fields(value)]
    absent = [name for name in names if getattr(value, name, None) is None]
    return context == json.dumps([[name for name in names if name not in absent], absent])


def _parts_of_cache(cache: Any) -> Parts | None:
    """transformers registers `DynamicCache` only in a process that exports."""
    name = f"{type(cache).__module__}.{type(cache).__qualname__}"
    if name != "transformers.cache_utils.DynamicCache":
        return None
    if hasattr(cache, "layers"):
        layers = [layer for layer in cache.layers if layer.keys is not None]
        items = [[layer.keys for layer in layers], [layer.values for layer in layers]]
    else:
        items = [cache.key_cache, cache.value_cache]
    return name, json.dumps(["key_cache", "value_cache"]), items


def take_apart(value: Any) -> Parts | None:
    """None if the object is to be taken as the plain container that it is, or refused."""
    kind, pytree = type(value), _pytree()
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        context = getattr(kind, "_saved_context", None)
        return None if context is None else (value._class_name, json.loads(context), list(value))
    saved = pytree and pytree.SUPPORTED_SERIALIZED_TYPES.get(kind)
    if not saved or saved.serialized_type_name == _UNNAMED or kind.__module__ == "collections":
        return _parts_of_cache(value)

    items, context = pytree.SUPPORTED_NODES[kind].flatten_fn(value)
    try:
        dumpable = saved.to_dumpable_context(context) if saved.to_dumpable_context else context
        text = json.dumps(dumpable, cls=getattr(pytree, "EnumEncoder", None))
    except TypeError as error:
        raise Error(f"expected a {kind.__name__} whose context can be saved: {error}") from None
    if _lists_only_fields(value, text):
        return None
    context = json.loads(text) if saved.to_dumpable_context else text
    return saved.serialized_type_name, context, list(items)


def class_named(name: str) -> Any:
    """None unless it is registered. Python's own containers are left out, since PyTorch imports
    what the context of one of them names."""
    pytree = _pytree()
    if pytree is None or name == _UNNAMED or name.startswith(("builtins.", "collections.")):
        return None
    return pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE.get(name)


def put_together(name: str, saved_context: str | None, items: list[Any]) -> Any:
    """An instance of the class of this name, with torch tensors in it."""
    kind, pytree = class_named(name), _pytree()
    if kind is None or (saved_context is None and not issubclass(kind, tuple)):
        raise Error(f"expected a class to be registered with torch.utils._pytree as {name!r:.200}")

    def is_record(item: Any) -> bool:
        return hasattr(type(item), "_saved_context")

    def converted(item: Any) -> Any:
        if isinstance(item, Tensor):
            return sys.modules["torch"].from_dlpack(item.cpu())
        return item._to_torch() if is_record(item) else item

    items = pytree.tree_map(converted, items, is_leaf=is_record)
    if saved_context is None:
        return kind(*items)
    dumpable = json.loads(saved_context)
    restore = pytree.SUPPORTED_SERIALIZED_TYPES[kind].from_dumpable_context
    context = restore(dumpable) if restore else json.loads(dumpable, object_hook=_enums.from_json)
    return pytree.SUPPORTED_NODES[kind].unflatten_fn(items, context)
