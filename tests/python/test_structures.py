"""What a call takes and returns beyond plain containers: classes, odd keys, and their samples."""

import collections
import copy
import dataclasses
import enum
import json
import math
import pickle
import sys

import pytest
import safetensors.torch
import torch
import transformers
from exporting import (
    GRAPH,
    assert_same,
    command,
    edit_json,
    export,
    program,
    python,
    read_entries,
    refused,
    write_entries,
)
from test_formats import SAMPLES, saved
from torch import nn, randn
from torch.utils import _pytree as pytree
from transformers.integrations import executorch

import wick


def register(kind, attributes, context_of, make):
    def flatten(item):
        return [getattr(item, name) for name in attributes], context_of(item)

    def with_keys(item):
        keyed = [(pytree.GetAttrKey(name), getattr(item, name)) for name in attributes]
        return keyed, context_of(item)

    name = f"structures.{kind.__name__}"
    pytree.register_pytree_node(
        kind, flatten, make, serialized_type_name=name, flatten_with_keys_fn=with_keys
    )


class Memory:
    """Its context names its items. It also holds things that export never sees."""

    def __init__(self, keys, values):
        self.notes = {"self": self, "raw": b"\0", "tags": {1}, "seed": 2**70, "kind": torch.half}
        self.values, self.keys = values, keys


class Scaled:
    """Its context is a number, and its items are not in the order of its attributes."""

    def __init__(self, low, high, scale=2.0):
        self._low, self._high, self.scale = low, high, scale

    def double(self):
        self.scale *= 2


register(Memory, ["keys", "values"], lambda _: ["keys", "values"], lambda xs, _: Memory(*xs))
register(Scaled, ["_high", "_low"], lambda x: x.scale, lambda xs, k: Scaled(*reversed(xs), k))


@dataclasses.dataclass(slots=True)
class Slotted:
    x: torch.Tensor
    mask: torch.Tensor | None = None
    times: int = 2


@dataclasses.dataclass(slots=True, frozen=True)
class Frozen:
    x: torch.Tensor
    mask: torch.Tensor | None
    y: torch.Tensor


Span = collections.namedtuple("Span", "start stop")
pytree._register_namedtuple(Span, serialized_type_name="structures.Span")
for _kind in (Slotted, Frozen):
    torch.export.register_dataclass(_kind, serialized_type_name=f"structures.{_kind.__name__}")


class Colour(enum.Enum):
    RED = 1
    BLUE = "b"


class Level(enum.IntEnum):
    LOW = 7


def spread(self, pair):
    return Scaled(pair._low - 1, (pair._high - pair._low) * pair.scale, pair.scale)


def assert_same_leaves(got, want):
    assert_same(pytree.tree_leaves(got), pytree.tree_leaves(want))


# Registered classes


def test_an_instance_goes_in_and_its_result_goes_in_again(load):
    net = program(lambda self, x, past: Memory(past.keys + x, past.values - past.keys))
    x, past = randn(3), Memory(randn(3), randn(3))
    model, want = load(net, x, past), net(x, past)
    got = model(x, past)
    assert_same([got.keys, got["values"], got[0]], [want.keys, want.values, want.keys])
    assert_same_leaves(model(x, got), net(x, want))
    assert_same_leaves(model(x, {"values": past.values, "keys": past.keys}), want)


def test_a_class_whose_context_names_nothing(load):
    pair = Scaled(randn(3), randn(3))
    model, want = load(program(spread), pair), spread(None, pair)
    got = model(pair)
    assert_same([*got, got._low], [want._high, want._low, want._low])
    assert_same_leaves(model(got), spread(None, want))
    assert_same_leaves(model((pair._high, pair._low)), want)
    rebuilt = got._to_torch()
    assert (type(rebuilt), rebuilt.scale) == (Scaled, 2.0)
    with pytest.raises(AttributeError, match="_to_torch"):
        got.double()


def test_another_context_is_refused(load):
    x = randn(3)
    model = load(program(spread), Scaled(x, x + 1))
    assert_same_leaves(model(Scaled(x, x + 1, 2)), spread(None, Scaled(x, x + 1)))
    other = load(program(spread), Scaled(x, x + 1, 3.0))(Scaled(x, x, 3.0))
    for wrong in (Scaled(x, x, 3.0), other, pickle.loads(pickle.dumps(other))):
        with refused("input 'pair': expected a structures.Scaled with the context \"2.0\""):
            model(wrong)


def test_a_class_that_is_not_registered_is_refused(load):
    with refused("must be registered with torch.utils._pytree"):
        load(program(spread), Scaled(randn(3), randn(3)))(object())


def test_nothing_that_an_archive_names_is_imported(tmp_path):
    def name_a_module(document):
        factory = {"default_factory_module": "this", "default_factory_name": "s"}
        member = {"__enum__": True, "fqn": "this:Zen", "name": "A"}
        leaf = {"type": None, "context": None, "children_spec": []}
        children = [
            {"type": "builtins.dict", "context": json.dumps([member])},
            {"type": "collections.defaultdict", "context": factory | {"dict_context": []}},
            {"type": "this.Zen", "context": "null"},
        ]
        children = [child | {"children_spec": [leaf]} for child in children]
        spec = {"type": "builtins.tuple", "context": "null", "children_spec": children}
        signature = document["graph_module"]["module_call_graph"][0]["signature"]
        signature["out_spec"] = json.dumps([1, spec])

    path = export(tmp_path / "model.pt2", program(lambda self, x: (x, x + 1, x + 2)), randn(2))
    result = wick.load(edit_json(path, GRAPH, name_a_module))(randn(2))
    assert list(result[0]) == ["Zen.A"]
    assert not any(hasattr(each, "other") for each in result)
    assert "this" not in sys.modules


def test_a_cache_of_transformers(tmp_path):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=20, num_hidden_layers=2, **sizes)
    net, ids = transformers.LlamaForCausalLM(config).eval(), torch.arange(4)[None]
    with torch.no_grad():
        cache = net(ids, use_cache=True).past_key_values
        inputs = {"input_ids": ids[:, :1], "past_key_values": cache, "use_cache": True}
        want = net(**copy.deepcopy(inputs))
        executorch.register_dynamic_cache_export_support()
        path = export(tmp_path / "model.pt2", net, kwargs=inputs)
    model = wick.load(path)
    got = pickle.loads(pickle.dumps(model(**inputs)))
    assert_same_leaves(got, want)
    assert_same(got["past_key_values"].key_cache[1], got.past_key_values.layers[1].keys)
    assert got._to_torch().past_key_values.get_seq_length() == 5
    assert_same_leaves(model(**model.sample_inputs()[1]), want)

    pytree._deregister_pytree_node(transformers.DynamicCache)
    assert_same(model(**inputs).logits, want.logits)


def test_classes_need_no_pytorch(tmp_path):
    net = program(lambda self, past: {Colour.RED: Slotted(past.keys - past.values)})
    path = export(tmp_path / "model.pt2", net, Memory(torch.ones(1), torch.zeros(1)))
    script = """
        import pickle, sys, wick
        model = wick.load(sys.argv[1])
        result = pickle.loads(pickle.dumps(model(*model.sample_inputs()[0])))["Colour.RED"]
        print(result.x.item(), result.mask, "torch" in sys.modules)
    """
    assert python(script, path).split() == ["1.0", "None", "False"]


# Named results


def test_a_named_result_is_also_a_mapping(load):
    result = load(program(lambda self, x: Span(x, x + 1)), randn(2))(torch.zeros(2))
    for each in (result, pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert type(each) is type(result)
        assert {key: x.tolist() for key, x in each.items()} == {"start": [0, 0], "stop": [1, 1]}
    assert result["stop"] is result.stop is result[-1] is result.get("stop") is dict(result)["stop"]
    assert ("stop" in result, "step" in result, result.get("step")) == (True, False, None)
    assert type(result._to_torch()) is Span
    with pytest.raises(KeyError, match="step"):
        result["step"]


def test_an_operators_named_result_pickles():
    result = pickle.loads(pickle.dumps(wick.tensor([1.0, 3.0]).max(0)))
    assert (result.values.item(), result["indices"].item()) == (3, 1)


# Keys

KEYS = [
    [0.1, 0.9, 2.0, math.inf],
    [(1, "a"), (2, (0.5, None))],
    [True, False, None, "None"],
    [Colour.RED, Colour.BLUE, Level.LOW, (Colour.RED,)],
]


@pytest.mark.parametrize("keys", KEYS, ids=str)
def test_keys_of_any_kind(load, keys):
    net = program(lambda self, table: {key: table[key] * i for i, key in enumerate(keys)})
    table = {key: randn(2) for key in keys}
    model, want = load(net, table), net(table)
    got = model(dict(reversed(table.items())))
    assert_same(got, want)
    assert [type(key) for key in got] == [int if key is Level.LOW else type(key) for key in keys]
    assert_same(model.sample_inputs(), ((table,), {}))
    assert_same(model(list(table.values())), want)
    with refused("is missing"):
        model({0.25: randn(2)} | dict(list(table.items())[1:]))


def test_keys_of_a_local_enum_and_of_other_dicts(load):
    class Side(enum.Enum):
        LEFT = 0

    def forward(self, x):
        return collections.OrderedDict({Side.LEFT: x + 1}), collections.defaultdict(int, {0.5: x})

    got = load(program(forward), randn(2))(randn(2))
    assert [list(each) for each in got] == [[Side.LEFT], [0.5]]


# Samples


@pytest.mark.parametrize("protocol", [1, 2, 4, 5])
def test_samples_of_each_protocol(tmp_path, protocol):
    def forward(self, size, span, past, pair, flag, *, table):
        total = span.start - span.stop + past.keys - 2 * past.values + table["a"] * table["b"]
        return (total + spread(self, pair)._high).view(size)

    past, pair = Memory(*randn(2, 4)), Scaled(*randn(2, 4))
    args = torch.Size([2, 2]), Span(*randn(2, 4)), past, pair, True
    kwargs = {"table": {"a": randn(4), "b": 2**40}}
    path, net = tmp_path / "model.pt2", program(forward)
    torch.export.save(torch.export.export(net, args, kwargs), path, pickle_protocol=protocol)
    command("run", path, "-o", tmp_path / "out.safetensors")
    got = safetensors.torch.load_file(tmp_path / "out.safetensors")
    assert_same(got, {"output": net(*args, **kwargs)})
    assert_same_leaves(wick.load(path).sample_inputs(), (args, kwargs))


def test_samples_in_dataclasses_with_slots(load):
    net = program(lambda self, a, b: a.x * a.times + b.x - b.y)
    args = Slotted(randn(2)), Frozen(randn(2), None, randn(2))
    model = load(net, *args)
    samples, _ = model.sample_inputs()
    assert_same(model(*samples), net(*args))
    assert_same([samples[1].y, samples[1].mask], [args[1].y, None])


def test_samples_are_never_guessed(tmp_path):
    path = export(tmp_path / "model.pt2", program(spread), Scaled(randn(2), randn(2)))
    renamed = Scaled(None, None)
    renamed.first, renamed.second = randn(2), randn(2)
    write_entries(path, read_entries(path) | {SAMPLES: saved(((renamed,), {}))})
    with pytest.raises(wick.UnsupportedError, match="which of its tensors"):
        wick.load(path).sample_inputs()


@pytest.mark.parametrize("protocol", [1, 4, 5])
def test_pickled_weights_of_each_protocol(tmp_path, protocol):
    net, x = nn.Linear(3, 2), randn(3)
    path = export(tmp_path / "model.pt2", net, x)
    net.weight.notes = torch.Size([1]), frozenset([1]), bytearray(b"a"), 2**5000, b"b" * 300
    torch.save(net.state_dict(keep_vars=True), tmp_path / "weights", pickle_protocol=protocol)
    entries = {name: data for name, data in read_entries(path).items() if "weights" not in name}
    entries["data/weights/model.pt"] = (tmp_path / "weights").read_bytes()
    assert_same(wick.load(write_entries(path, entries))(x), net(x))
