"""Where the files of a batch are scanned: in processes of this machine, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from amclib.errors import InputError, first_line

T = TypeVar("T")
Job = Callable[[], T]
_AHEAD = 16  # jobs for each worker, so that one long file leaves none idle
_GRACE_SECONDS, _CONNECT_SECONDS = 0.5, 5


def on_processes(jobs: Iterable[Job[T]], count: int, crashed: T) -> Iterator[T]:
    """The results in order. `crashed` stands for that of a job which kills its process."""
    waiting = deque(jobs)
    while waiting:
        yield from _until_a_crash(waiting, count)
        if waiting:  # A crash fails every job that is under way. Alone, the first shows whether it was the cause.
            alone = deque([waiting.popleft()])
            yield from list(_until_a_crash(alone, 1)) or [crashed]


def on_cluster(jobs: Iterable[Job[T]], address: str, crashed: T) -> Iterator[T]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError(f"--scheduler needs Dask: {sys.executable} -m pip install distributed") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({first_line(error)})") from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            logging.getLogger("amcapp").warning("the cluster at %s has no workers yet", address)
        waiting = deque(jobs)
        for future in _in_order(waiting, lambda job: client.submit(job, pure=False), _AHEAD * max(threads, 16)):
            try:
                yield future.result()
            except KilledWorker:
                yield crashed


def _in_order(waiting: deque[Job[T]], submit: Callable[[Job[T]], Any], ahead: int) -> Iterator["Future[T]"]:
    """Each job stays in `waiting` until the future after its own is asked for."""
    futures: deque[Future[T]] = deque()
    while waiting:
        while len(futures) < min(ahead, len(waiting)):
            futures.append(submit(waiting[len(futures)]))
        yield futures.popleft()
        waiting.popleft()


def _until_a_crash(waiting: deque[Job[T]], count: int) -> Iterator[T]:
    with _processes(count) as pool:
        try:
            for future in _in_order(waiting, lambda job: pool.submit(_run, job), _AHEAD * count):
                yield future.result()
        except BrokenExecutor:
            return


@contextmanager
def _processes(count: int) -> Iterator[ProcessPoolExecutor]:
    others = set(multiprocessing.active_children())
    # Forking would copy torch's and ZeroMQ's threads in the middle of their work.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        yield pool
    finally:
        workers = set(multiprocessing.active_children()) - others
        for worker in workers:
            worker.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for worker in workers:
            worker.join(max(deadline - time.monotonic(), 0))
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    logging.basicConfig(format="gr-amc: %(message)s")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to all of us, and the command passes it on
    threading.Thread(target=_end_with_the_command, daemon=True).start()


def _end_with_the_command() -> None:
    """After a kill -9 of it, a worker would go on for nobody."""
    if command := multiprocessing.parent_process():
        command.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _run(job: Job[T]) -> T:
    """When the worker is told to end, the job first gets to close its files."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return job()
    except KeyboardInterrupt:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
