"""Embeds a table of texts with Dask: on the cluster at DASK_SCHEDULER_ADDRESS, or else here."""

import argparse
from pathlib import Path

import dask.config
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.distributed import Client, Worker, WorkerPlugin, get_worker


class Model(WorkerPlugin):
    """Dask sets it up in each worker, and again in one that it has had to restart."""

    name = "model"

    def __init__(self, path: str) -> None:
        self.path = path

    def setup(self, worker: Worker) -> None:
        from embedder import Embedder

        self.embed = Embedder(self.path)


def add_vectors(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(vector=get_worker().plugins["model"].embed(rows.text))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a .wick file, at a path that every worker can read")
    parser.add_argument("source", help="Parquet files with a column `text`")
    parser.add_argument("destination", help="a folder for the same rows, with a column `vector`")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()

    is_local = dask.config.get("scheduler-address", None) is None
    local = {"n_workers": args.workers, "dashboard_address": None} if is_local else {}
    with Client(**local) as client:
        client.upload_file(str(Path(__file__).parent / "embedder.py"))
        client.register_plugin(Model(args.model))
        table = dd.read_parquet(args.source)
        # Dask can guess no type from a column of objects, so the schema gives this one's.
        meta = {**table.dtypes, "vector": "string"}
        table.map_partitions(add_vectors, meta=meta).to_parquet(
            args.destination, write_index=False, schema={"vector": pa.list_(pa.float32())}
        )
