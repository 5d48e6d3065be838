"""Runs jobs on this machine's cores or on a Ray cluster, and stores their results so that a run can resume."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import joblib
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from host.files.atomic import replacing
from host.native_log import native_log_hidden

Result = dict[str, NDArray[Any]]
Job = partial[Result]

_MOST_LOCAL_WORKERS = 6  # each holds TensorFlow, at nearly a gigabyte

# With one thread a job, sums fall in the same order, so results do not depend on how many cores there are.
_ONE_THREAD = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "KERAS_BACKEND": "tensorflow",
    "NPROC": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
}


@dataclass(frozen=True)
class Failed:
    cause: str


def run_job(job: Job) -> Result | Failed:
    os.environ.update(_ONE_THREAD)
    logging.getLogger("absl").setLevel(logging.ERROR)
    try:
        with native_log_hidden(), threadpool_limits(1):
            return job()
    except Exception as error:
        return Failed(f"{type(error).__name__}: {error}".strip().partition("\n")[0])


class Pool(Protocol):
    def submit(self, job: Job) -> Future[Result | Failed]: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, size: int | None = None) -> None:
        self._size = size or min(joblib.cpu_count(), _MOST_LOCAL_WORKERS)
        self._executor = self._start()

    def _start(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(self._size, multiprocessing.get_context("spawn"), _end_with_parent)

    def submit(self, job: Job) -> Future[Result | Failed]:
        try:
            return self._executor.submit(run_job, job)
        except BrokenProcessPool:
            self._executor = self._start()
            return self._executor.submit(run_job, job)

    def close(self) -> None:
        # The executor would wait minutes for running jobs, and before Python 3.14 has no public way to end them.
        for process in list(self._executor._processes.values()):
            process.terminate()
        self._executor.shutdown(cancel_futures=True)


def open_pool(cluster: str | None) -> Pool:
    if find_spec("tensorflow") is None:
        raise ModuleNotFoundError(name="tensorflow")
    if cluster is None:
        return LocalPool()
    from training.cluster import RayPool

    return RayPool(cluster)


def _end_with_parent() -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def fitting_code_digest() -> str:
    """Changes whenever the code that a model depends on does."""
    here = Path(__file__).parent
    folders = (here, here / "networks", here / "optimizers")
    sources = [
        *sorted(path for folder in folders for path in folder.glob("*.py")),
        here.parent / "host" / "tracking" / "features.py",
    ]
    return str(joblib.hash([path.read_bytes() for path in sources]))


class Workers:
    def __init__(self, pool: Pool, store: Path) -> None:
        self._pool, self._store = pool, store
        # Results of other code must not be resumed.
        self._code = fitting_code_digest()

    def run(self, jobs: Sequence[Job], on_done: Callable[[], None] = lambda: None) -> list[Result | Failed]:
        results: dict[int, Result | Failed] = {}
        for index, result in self._as_finished(jobs):
            results[index] = result
            on_done()
        return [results[index] for index in range(len(jobs))]

    def _as_finished(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Result | Failed]]:
        paths = [self._store / f"{joblib.hash((self._code, job.func.__name__, job.args))}.npz" for job in jobs]
        running: dict[Future[Result | Failed], int] = {}
        for index, path in enumerate(paths):
            if path.exists():
                with np.load(path) as stored:
                    yield index, dict(stored)
            else:
                running[self._pool.submit(jobs[index])] = index
        cut_short = []
        for future in as_completed(running):
            if isinstance(future.exception(), BrokenProcessPool):
                cut_short.append(running[future])
            else:
                yield running[future], _kept(future.result(), paths[running[future]])
        # One process's death takes all jobs with it. Alone, each shows whether it was the cause.
        for index in cut_short:
            try:
                yield index, _kept(self._pool.submit(jobs[index]).result(), paths[index])
            except BrokenProcessPool:
                yield index, Failed("its process died; the machine may be out of memory")


def _kept(result: Result | Failed, path: Path) -> Result | Failed:
    if not isinstance(result, Failed):
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **result)
    return result
