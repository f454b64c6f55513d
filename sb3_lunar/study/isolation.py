"""Calls in child processes, so that a crash costs one call, and no two share a random state.

Unlike a ``ProcessPoolExecutor``'s workers, these can die one by one, can be started inside a Dask worker, and end when
their parent is killed. They are reused, because importing torch takes seconds.
"""

import functools
import os
import pickle
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO, Any


class ProcessDiedError(RuntimeError):
    pass


class Processes:
    """Called from any number of threads, it runs each call in a process that is idle, or in a new one."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen] = []
        self._all: list[subprocess.Popen] = []
        self._lock, self._is_closed = threading.Lock(), False

    def call(self, pickled_function: bytes) -> Any:
        """The function is given an empty folder to work in."""
        process: Any = self._take()
        try:
            pickle.dump(pickled_function, process.stdin)
            process.stdin.flush()
            result = pickle.load(process.stdout)
        except EOFError, OSError, ValueError, pickle.UnpicklingError:
            status = process.wait()
            cause = f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
            raise ProcessDiedError(f"Its process {cause}") from None
        self._idle.append(process)
        return result

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for process in self._all:
            with suppress(OSError):
                process.stdin.close()  # type: ignore[union-attr]
        for process in self._all:
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()

    def _take(self) -> subprocess.Popen:
        with self._lock:
            if self._is_closed:
                raise ProcessDiedError("The study has stopped")
            while self._idle:
                if (process := self._idle.pop()).poll() is None:
                    return process
            environment = {
                **os.environ,
                **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
                **dict.fromkeys(("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"), "dummy"),
                "PYTHONPATH": os.pathsep.join(sys.path),
            }
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
            self._all.append(subprocess.Popen([sys.executable, "-m", __name__], env=environment, **pipes))
            return self._all[-1]

    def __reduce__(self) -> tuple:
        """Sent to a Dask worker, it becomes that worker's own."""
        return _of_this_process, ()


@functools.cache
def _of_this_process() -> Processes:
    return Processes()


def _serve() -> None:
    # The zoo would take Ctrl-C for the end of training, and save a half-trained model as if it were whole.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    scratch = tempfile.mkdtemp(prefix="sb3-lunar-")
    threading.Thread(target=_listen, args=(requests, calls, scratch), daemon=True).start()
    try:
        while True:
            function = pickle.loads(calls.get())
            with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
                result = function(Path(folder))
            pickle.dump(result, replies)
            replies.flush()
    except BaseException:
        traceback.print_exc()
        _leave(scratch, 1)


def _listen(requests: IO[bytes], calls: queue.SimpleQueue, scratch: str) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            calls.put(pickle.load(requests))
    _leave(scratch, 0)


def _leave(scratch: str, status: int) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(status)


if __name__ == "__main__":
    _serve()
