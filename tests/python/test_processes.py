"""Past one process: DistributedDataParallel, and models that are pickled to workers."""

import multiprocessing
import pickle

import torch
import torch.distributed as dist
from exporting import assert_same, program
from torch import nn


def network_and_batch():
    torch.manual_seed(0)
    layers = (
        nn.Linear(16, 600),
        nn.GELU(),
        nn.Linear(600, 600),
        nn.LayerNorm(600),
        nn.Linear(600, 4),
    )
    return nn.Sequential(*layers), torch.randn(8, 16)


def train_half(rank, folder):
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    module, x = network_and_batch()
    # Small buckets make PyTorch split the graph between them.
    parallel = nn.parallel.DistributedDataParallel(module, bucket_cap_mb=1)
    model = torch.compile(parallel, backend="wick", options={"strict": True})
    for _ in range(2):
        module.zero_grad()
        model(x.chunk(2)[rank]).square().mean().backward()
    torch.save([each.grad for each in module.parameters()], folder / f"{rank}.pt")
    dist.destroy_process_group()


def test_two_processes_have_the_gradients_of_one(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_half, (tmp_path,), nprocs=2)
    module, x = network_and_batch()
    module(x).square().mean().backward()
    for rank in range(2):
        got = torch.load(tmp_path / f"{rank}.pt")
        torch.testing.assert_close(got, [each.grad for each in module.parameters()])


def test_a_model_goes_to_workers(load, tmp_path):
    module, batches = nn.Linear(3, 2), torch.randn(4, 5, 3)
    model = load(module, batches[0])
    for archive in tmp_path.iterdir():
        archive.unlink()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_same(pool.map(model, batches.numpy()), list(module(batches)))


def test_a_pickle_has_the_state_and_the_new_parameters(load):
    module = program(
        lambda self, x: self.total.add_(x * self.scale) + 0,
        total=nn.Buffer(torch.zeros(2)),
        scale=nn.Parameter(torch.ones(2), requires_grad=False),
    )
    model = load(module, torch.ones(2)).with_parameters({"scale": torch.tensor([2.0, 3.0])})
    model(torch.ones(2))
    twin = pickle.loads(pickle.dumps(model))
    assert twin(torch.ones(2)).tolist() == [4, 6]
    assert model.state()["total"].tolist() == [2, 3]
