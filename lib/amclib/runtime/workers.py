"""Jobs that run on threads and deliver their results in order."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from threadpoolctl import threadpool_limits

from amclib.threads import use_one_torch_thread

T = TypeVar("T")
_deadline = math.inf


def wind_up(seconds: float) -> None:
    """For a process that the user has interrupted: no job of any `Workers` starts later than this from now."""
    global _deadline
    _deadline = time.monotonic() + seconds


def _unless_too_late(job: Callable[[], T]) -> T | None:
    return job() if time.monotonic() < _deadline else None


class Workers(Generic[T]):
    """At most `backlog` jobs wait or run at once. A job's exception is raised by the next `submit` or `drain`."""

    def __init__(self, deliver: Callable[[T], None], threads: int, backlog: int) -> None:
        threadpool_limits(1, "blas")  # after each small product, numpy's threads would spin on the other cores
        self._deliver, self._backlog = deliver, backlog
        self._pool = ThreadPoolExecutor(threads, "amc", use_one_torch_thread)
        self._pending: deque[Future[T | None]] = deque()
        self._changed = threading.Condition()
        self._failure: Exception | None = None
        self._has_filled = False

    @property
    def full(self) -> bool:
        """It stays so until half the jobs are done. Each gap in a stream costs work, so a few long ones are best."""
        self._has_filled = not self._has_room() or (self._has_filled and self.half_full)
        return self._has_filled

    @property
    def half_full(self) -> bool:
        return 2 * len(self._pending) > self._backlog

    def submit(self, job: Callable[[], T]) -> None:
        """Waits while the backlog is full."""
        with self._changed:
            self._changed.wait_for(self._has_room)
            self._raise_failure()
            future = self._pool.submit(_unless_too_late, job)
            self._pending.append(future)
        future.add_done_callback(self._deliver_finished)

    def drain(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._pending)
            self._raise_failure()

    def _has_room(self) -> bool:
        return len(self._pending) < self._backlog

    def _raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def _deliver_finished(self, _future: Future[T | None]) -> None:
        with self._changed:
            while self._pending and self._pending[0].done():
                try:
                    if (result := self._pending[0].result()) is not None:
                        self._deliver(result)
                except Exception as error:
                    self._failure = self._failure or error
                self._pending.popleft()
            self._changed.notify_all()
