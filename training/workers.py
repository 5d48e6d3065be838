"""Runs jobs on this machine's cores or on a Ray cluster, and stores their results so that a run can resume."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

import joblib
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from host.atomic import replacing
from host.native_log import native_log_hidden

Result = dict[str, NDArray[Any]]
Job = partial[Result]

_MOST_LOCAL_WORKERS = 6  # each holds TensorFlow, at nearly a gigabyte
_TRIES = 3


@dataclass(frozen=True)
class Failed:
    cause: str


@cache
def _load_tensorflow() -> None:
    """One thread a job: sums then fall in the same order, so results do not depend on how many cores there are."""
    os.environ.update(CUDA_VISIBLE_DEVICES="-1", KERAS_BACKEND="tensorflow", NPROC="1")
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    logging.getLogger("absl").setLevel(logging.ERROR)


def run_job(job: Job) -> Result | Failed:
    with native_log_hidden():
        _load_tensorflow()
        try:
            with threadpool_limits(1):
                return job()
        except Exception as error:
            return Failed(f"{type(error).__name__}: {error}".strip().partition("\n")[0])


class Pool(Protocol):
    def submit(self, job: Job) -> Future[Result | Failed]: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self) -> None:
        self._size = min(joblib.cpu_count(), _MOST_LOCAL_WORKERS)
        self._executor = self._start()
        for _ in range(self._size):
            self.submit(partial(dict))  # loads TensorFlow while the caller reads the survey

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


class Workers:
    def __init__(self, pool: Pool, store: Path) -> None:
        self._pool, self._store = pool, store
        # Results of other code must not be resumed.
        here = Path(__file__).parent
        sources = [*sorted(here.rglob("*.py")), here.parent / "host" / "features.py"]
        self._code = joblib.hash([path.read_bytes() for path in sources])

    def run(self, jobs: Sequence[Job], on_done: Callable[[], None] = lambda: None) -> list[Result | Failed]:
        results: dict[int, Result | Failed] = {}
        for index, result in self._as_finished(jobs):
            results[index] = result
            on_done()
        return [results[index] for index in range(len(jobs))]

    def _as_finished(self, jobs: Sequence[Job]) -> Iterator[tuple[int, Result | Failed]]:
        paths = [self._store / f"{joblib.hash((self._code, job.func.__name__, job.args))}.npz" for job in jobs]
        running: dict[Future[Result | Failed], tuple[int, int]] = {}
        for index, path in enumerate(paths):
            if path.exists():
                with np.load(path) as stored:
                    yield index, dict(stored)
            else:
                running[self._pool.submit(jobs[index])] = index, 1
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, tries = running.pop(future)
                try:
                    result = future.result()
                except BrokenProcessPool:
                    if tries < _TRIES:
                        running[self._pool.submit(jobs[index])] = index, tries + 1
                        continue
                    result = Failed("its process died; the machine may be out of memory")
                if not isinstance(result, Failed):
                    with replacing(paths[index]) as file:
                        np.savez(file, allow_pickle=False, **result)
                yield index, result
