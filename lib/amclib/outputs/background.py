"""Keeping a slow disk or a slow reader away from the stream."""

import threading
from collections import deque
from collections.abc import Callable

_IDLE_SECONDS, _PATIENCE_SECONDS = 1.0, 0.2


class Background:
    """Runs jobs in order on a thread. When their sizes fill `room`, a `live` one refuses more, and another waits.

    A job's exception is raised by the next `run` or `drain`.
    """

    def __init__(self, live: bool, room: int) -> None:
        self._live, self._room = live, room
        self._jobs: deque[tuple[Callable[[], None], int]] = deque()
        self._size, self._has_thread, self._hurried = 0, False, False
        self._changed = threading.Condition()
        self._failure: Exception | None = None

    def run(self, job: Callable[[], None], size: int) -> bool:
        """Whether the job was accepted."""

        def has_room() -> bool:
            return not self._jobs or self._size + size <= self._room

        with self._changed:
            self._raise_failure()
            if not self._live:
                self._changed.wait_for(lambda: has_room() or self._hurried)
            if not has_room():
                return False
            self._jobs.append((job, size))
            self._size += size
            self._changed.notify_all()
            if not self._has_thread:
                self._has_thread = True
                threading.Thread(target=self._work, name="amc-output", daemon=True).start()
        return True

    def hurry(self) -> None:
        """From now on, wait for no job that is stuck."""
        with self._changed:
            self._hurried = True
            self._changed.notify_all()

    def drain(self) -> None:
        with self._changed:
            while self._jobs and (self._changed.wait(_PATIENCE_SECONDS) or not self._hurried):
                pass
            self._raise_failure()

    def _raise_failure(self) -> None:
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._changed.wait_for(lambda: self._jobs, _IDLE_SECONDS):
                    self._has_thread = False
                    return
            try:
                self._jobs[0][0]()
            except Exception as error:
                self._failure = self._failure or error
            with self._changed:
                self._size -= self._jobs.popleft()[1]
                self._changed.notify_all()
