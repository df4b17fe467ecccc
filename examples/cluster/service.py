"""An HTTP service that embeds texts. Requests that arrive while the model is busy run together.

curl localhost:8000/embed --json '{"text": "A candle burns."}'
"""

import argparse
import asyncio
import contextlib
from collections.abc import AsyncIterator

import numpy as np
import uvicorn
from embedder import Embedder
from fastapi import Body, FastAPI, HTTPException
from fastapi.responses import JSONResponse

MOST_CHARACTERS = 10_000
MOST_WAITING = 256


def create_app(embed: Embedder) -> FastAPI:
    waiting: asyncio.Queue[tuple[str, asyncio.Future[tuple[np.ndarray, int]]]]
    waiting = asyncio.Queue(MOST_WAITING)

    async def answer_in_batches() -> None:
        while True:
            batch = [await waiting.get(), *(waiting.get_nowait() for _ in range(waiting.qsize()))]
            texts, futures = zip(*batch, strict=True)
            try:
                # A call releases the GIL, so requests keep arriving meanwhile.
                vectors = await asyncio.to_thread(embed, texts)
            except Exception as error:
                for future in futures:
                    future.set_exception(error)
            else:
                for future, vector in zip(futures, vectors, strict=True):
                    future.set_result((vector, len(batch)))

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(answer_in_batches())
        yield
        task.cancel()

    app = FastAPI(lifespan=lifespan)

    @app.post("/embed")
    async def embed_one(text: str = Body(embed=True, max_length=MOST_CHARACTERS)) -> JSONResponse:
        if waiting.full():
            raise HTTPException(503, "too many requests are waiting")
        future = asyncio.get_running_loop().create_future()
        waiting.put_nowait((text, future))
        vector, batch = await asyncio.shield(future)
        return JSONResponse({"vector": vector.tolist(), "batch": batch})

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a .wick file")
    parser.add_argument("--port", type=int, default=8000)
    args = parser.parse_args()
    uvicorn.run(create_app(Embedder(args.model)), port=args.port, access_log=False)
