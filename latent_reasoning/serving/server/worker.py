"""The one loop that runs the model. It takes the oldest job, and the waiting ones that can share its batch."""

import logging
import threading

from latent_reasoning.serving.server.jobs import Abandoned, Job, Responder

GATHER_SECONDS = 0.01  # a request that just misses a batch waits for all of it, so a batch waits for stragglers

logger = logging.getLogger(__name__)


class QueueFull(Exception):
    pass


class Closed(Exception):
    pass


class Worker:
    """`max_batch_size` counts choices, and a job that has more runs alone."""

    def __init__(self, responder: Responder, max_batch_size: int, max_queue: int) -> None:
        self.responder, self.max_batch_size, self.max_queue = responder, max_batch_size, max_queue
        self.waiting: list[Job] = []
        self.running: list[Job] = []
        self._changed = threading.Condition()
        self._is_closed = False

    def run(self) -> None:
        """Until `close`."""
        while not self._is_closed:
            self._take_batch()
            self._answer(self.running)
            self.running = []

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            for job in (jobs := [*self.waiting, *self.running]):
                if not job.is_over:
                    job.report(Closed())
            self.abandon(jobs)
            self._changed.notify()

    def submit(self, jobs: list[Job]) -> None:
        """Takes all of one request's jobs, or none."""
        with self._changed:
            if self._is_closed:
                return jobs[0].report(Closed())
            if len(self.waiting) >= self.max_queue:
                raise QueueFull(f"The queue is full: {len(self.waiting)} prompts are waiting. Try again shortly.")
            self.waiting += jobs
            self._changed.notify()

    def abandon(self, jobs: list[Job]) -> None:
        with self._changed:
            for job in jobs:
                job.is_abandoned = True
            self.waiting = [job for job in self.waiting if not job.is_abandoned]

    def _take_batch(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.waiting or self._is_closed)
            while _rows(self.waiting) < self.max_batch_size and self._changed.wait(GATHER_SECONDS):
                pass
            batch = self.waiting[:1]
            for job in self.waiting[1:]:
                is_alike = (job.options, job.body.n) == (batch[0].options, batch[0].body.n)
                joined = [*batch, job]
                if is_alike and _rows(joined) <= self.max_batch_size and self.responder.fit_together(joined):
                    batch = joined
            self.running, self.waiting = batch, [job for job in self.waiting if job not in batch]

    def _answer(self, jobs: list[Job]) -> None:
        """After a failure each job runs again alone, so that only the one at fault fails."""
        if not (jobs := [job for job in jobs if not job.is_over]):
            return
        try:
            return self.responder.answer(jobs)
        except Abandoned:
            return
        except Exception as error:
            logger.error("A batch of %d failed.", len(jobs), exc_info=True)
            if len(jobs) == 1:
                return jobs[0].report(error.with_traceback(None))
        for job in jobs:  # outside the `except`, whose traceback holds the failed batch's memory
            self._answer([job])


def _rows(jobs: list[Job]) -> int:
    return sum(job.body.n for job in jobs)
