"""--on-new: running a user's command for each new emitter."""

import shutil
import subprocess
import threading
from functools import partial

from amclib.errors import InputError
from amclib.outputs.losses import Losses
from amclib.runtime.job_queue import JobQueue

_BACKLOG, HEAD_START_SECONDS, TIMEOUT_SECONDS = 1000, 0.5, 60.0


class OnNew:
    """Each run starts when the one before has ended or had its head start, so a slow command delays nothing else."""

    def __init__(self, words: list[str]) -> None:
        if not (words and shutil.which(words[0])):
            raise InputError(f"--on-new: {''.join(words[:1])!r} is not a program that can be run")
        self._words, self.queue, self.losses = words, JobQueue(True, _BACKLOG), Losses("--on-new")

    def __call__(self, event: str, emitter: str) -> None:
        if event == "new" and not self.queue.offer(partial(self._start, emitter)):
            self.losses.add(1, "events", "the command is too slow")

    def _start(self, emitter: str) -> None:
        (thread := threading.Thread(target=self._run, args=[emitter], daemon=True)).start()
        thread.join(HEAD_START_SECONDS)

    def _run(self, emitter: str) -> None:
        try:
            subprocess.run(self._words, input=emitter + "\n", text=True, timeout=TIMEOUT_SECONDS, check=True)
        except (OSError, subprocess.SubprocessError) as error:
            self.losses.add(1, "events", str(error).rstrip("."))
