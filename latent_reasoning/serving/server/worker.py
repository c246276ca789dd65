"""The one loop that runs the model. Like jobs share a batch, and batches take turns between the model's steps."""

import logging
import threading
from time import perf_counter

from greenlet import greenlet

from latent_reasoning.modeling.core.portable import evaluating
from latent_reasoning.serving.server.jobs import Abandoned, Job, Responder

GATHER_SECONDS = 0.01  # how long an idle worker waits for more jobs
MAX_WAIT = 64  # in rounds, of one step for each running batch

logger = logging.getLogger(__name__)


class QueueFull(Exception):
    pass


class Closed(Exception):
    pass


class Batch(greenlet):
    """One call of the model, which can pause. A thread in its place would start a second team of OpenMP threads."""

    def __init__(self, responder: Responder, jobs: list[Job], seconds: float) -> None:
        super().__init__(lambda: self._answer(jobs))
        self.responder, self.jobs, self.seconds = responder, jobs, seconds

    def _answer(self, jobs: list[Job]) -> None:
        """After a failure each job runs again alone, so that only the one at fault fails."""
        if not (jobs := [job for job in jobs if not job.is_over]):
            return
        try:
            return self.responder.answer(jobs, lambda: self._pause(jobs))
        except Abandoned:
            return
        except Exception as error:
            logger.error("A batch of %d failed.", len(jobs), exc_info=True)
            if len(jobs) == 1:
                return jobs[0].report(error.with_traceback(None))
        for job in jobs:  # outside the `except`, whose traceback holds the failed batch's memory
            self._answer([job])

    def _pause(self, jobs: list[Job]) -> None:
        self.parent.switch()
        if all(job.is_over for job in jobs):
            raise Abandoned


class Worker:
    """Each running batch gets an equal share of the time. `max_batch_size` counts choices; a larger job runs alone."""

    def __init__(
        self, responder: Responder, max_batch_size: int, max_queue: int, max_running: int, max_work: int
    ) -> None:
        self.responder, self.max_batch_size, self.max_queue = responder, max_batch_size, max_queue
        self.max_running, self.max_work = max_running, max_work
        self.waiting: list[Job] = []
        self._batches: list[Batch] = []
        self._seconds = 0.0  # what the batch that ran last had had before that step; a new one starts level with it
        self._changed = threading.Condition()
        self._is_closed = False

    @property
    def running(self) -> list[Job]:
        return [job for batch in self._batches for job in batch.jobs]

    def run(self) -> None:
        """Until `close`. The modes are set here, or the first call to end would undo them for the paused ones."""
        with self.responder.grad_mode(), evaluating(self.responder.model):
            while self._batches or not self._is_closed:
                self._start_batch()
                if self._batches:
                    self._step(min(self._batches, key=lambda batch: batch.seconds))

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
        if (work := sum(job.work * job.body.n for job in jobs)) > self.max_work:
            raise ValueError(
                f"This request may take {work} steps of the model over all its choices, past this server's limit of "
                f"{self.max_work} (`--max_work`). Ask for fewer choices, steps or tokens."
            )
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

    def _step(self, batch: Batch) -> None:
        self._seconds, began = batch.seconds, perf_counter()
        batch.switch()
        batch.seconds += perf_counter() - began
        self._batches = [other for other in self._batches if not other.dead]
        for job in self.waiting:
            job.rounds_waited += 1 / max(len(self._batches), 1)

    def _start_batch(self) -> None:
        with self._changed:
            if not self._batches:
                self._changed.wait_for(lambda: self.waiting or self._is_closed)
                while _rows(self.waiting) < self.max_batch_size and self._changed.wait(GATHER_SECONDS):
                    pass
            if len(self._batches) < self.max_running and (first := next(filter(self._is_due, self.waiting), None)):
                jobs = [first]
                for job in self.waiting:
                    if job is not first and self._can_share([*jobs, job]):
                        jobs.append(job)
                self._batches = [*self._batches, Batch(self.responder, jobs, self._seconds)]
                self.waiting = [job for job in self.waiting if job not in jobs]

    def _is_due(self, job: Job) -> bool:
        """A new batch slows the others. So a job lets like ones gather, until they are as many as those that run.

        It waits no longer than it may take itself. A request has one batch at a time.
        """
        if any(other.body is job.body for other in self.running):
            return False
        running = sum(job.is_like(other) and not other.is_over for other in self.running)
        return job.rounds_waited >= min(job.steps, MAX_WAIT) or running <= sum(map(job.is_like, self.waiting))

    def _can_share(self, jobs: list[Job]) -> bool:
        return jobs[0].is_like(jobs[-1]) and _rows(jobs) <= self.max_batch_size and self.responder.fit_together(jobs)


def _rows(jobs: list[Job]) -> int:
    return sum(job.body.n for job in jobs)
