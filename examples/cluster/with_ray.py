"""Embeds a table of texts with Ray Data: on the cluster at RAY_ADDRESS, or else on this machine."""

import argparse
import os
from pathlib import Path
from typing import Any

import ray
from embedder import Embedder


class AddVectors:
    """Ray makes one in each worker, and again in a worker that it has had to restart."""

    def __init__(self, path: str) -> None:
        self.embed = Embedder(path)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        return batch | {"vector": self.embed(batch["text"])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a .wick file, at a path that every worker can read")
    parser.add_argument("source", help="Parquet files with a column `text`")
    parser.add_argument("destination", help="a folder for the same rows, with a column `vector`")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cpus", type=int, default=1, help="for each worker, and so its threads")
    args = parser.parse_args()

    # Reading and writing need a CPU too, and would wait for ever if the workers had them all.
    cpus = None if "RAY_ADDRESS" in os.environ else args.workers * args.cpus + 1
    modules = [str(Path(__file__).parent / "embedder.py")]
    ray.init(num_cpus=cpus, include_dashboard=False, runtime_env={"py_modules": modules})
    ray.data.read_parquet(args.source).map_batches(
        AddVectors,
        fn_constructor_args=[args.model],
        batch_size=128,
        num_cpus=args.cpus,
        compute=ray.data.ActorPoolStrategy(size=args.workers),
    ).write_parquet(args.destination)
