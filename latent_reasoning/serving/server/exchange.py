"""One request, from its jobs to its response: the bridge between the event loop and the worker's thread."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from latent_reasoning.runtime.failures import exhaustion
from latent_reasoning.serving.server.jobs import Abandoned, Job, Update
from latent_reasoning.serving.server.replies import Refusal, Reply, event
from latent_reasoning.serving.server.worker import Closed, QueueFull, Worker

CLIENT_LEFT = 499  # as nginx logs it
WATCHERS: set[asyncio.Task] = set()  # the loop holds its tasks only weakly


class Exchange:
    def __init__(self, worker: Worker, jobs: list[Job], reply: Reply) -> None:
        self.worker, self.jobs, self.reply, self.body = worker, jobs, reply, jobs[0].body
        self.loop = asyncio.get_running_loop()
        self.events: asyncio.Queue[Update | Exception] = asyncio.Queue()
        for number, job in enumerate(jobs):
            job.report = partial(self._report, number * self.body.n)

    async def respond(self, request: Request) -> Response:
        try:
            self.worker.submit(self.jobs)
        except QueueFull as error:
            raise Refusal(429, str(error), code="queue_full") from None
        except ValueError as error:
            raise Refusal(400, str(error)) from None
        WATCHERS.add(watcher := asyncio.create_task(self._watch_client(request)))
        watcher.add_done_callback(WATCHERS.discard)
        first = await self._next_chunk()  # until then, a failure can still have its own status
        if self.body.stream:
            return StreamingResponse(self._stream(first), 200, {"Cache-Control": "no-cache"}, "text/event-stream")
        while not self.reply.is_whole:
            await self._next_chunk()
        return JSONResponse(self.reply.whole())

    async def _stream(self, first: dict[str, Any]) -> AsyncIterator[str]:
        yield "".join(map(event, [*self.reply.opening_chunks(), first]))
        try:
            while not self.reply.is_whole:
                yield event(await self._next_chunk())
        except Refusal as refusal:
            yield event(refusal.body)
            return
        if self.body.stream_options.include_usage:
            yield event(self.reply.usage_chunk())
        yield "data: [DONE]\n\n"

    async def _next_chunk(self) -> dict[str, Any]:
        update = await self.events.get()
        if isinstance(update, Update):
            return self.reply.add(update)
        if isinstance(update, Abandoned):
            raise Refusal(CLIENT_LEFT, "The client has left.")
        if isinstance(update, Closed):
            raise Refusal(503, "The server is shutting down.")
        if isinstance(update, ValueError):
            raise Refusal(400, str(update))
        raise Refusal(500, exhaustion(update) or f"The model failed with {type(update).__name__}: see the log.")

    async def _watch_client(self, request: Request) -> None:
        """ASGI reports a disconnect also once the response has been sent, so this always ends."""
        try:
            while (await request.receive())["type"] != "http.disconnect":
                pass
        finally:
            self.worker.abandon(self.jobs)
            self.events.put_nowait(Abandoned())

    def _report(self, first_index: int, update: Update | Exception) -> None:
        if isinstance(update, Update):
            update = replace(update, index=first_index + update.index)
        with suppress(RuntimeError):  # the loop has closed, at shutdown
            self.loop.call_soon_threadsafe(self.events.put_nowait, update)
