"""Jobs on a Ray cluster. Ray itself reruns those of a worker that dies."""

import logging
from concurrent.futures import Future

import ray

from host.errors import SwarmlocError
from training.workers import Failed, Job, Result, run_job


class RayPool:
    def __init__(self, address: str) -> None:
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise SwarmlocError(f'No Ray cluster answers at "{address}": {error}') from None
        self._run = ray.remote(num_cpus=1)(run_job)

    def submit(self, job: Job) -> Future[Result | Failed]:
        outcome: Future[Result | Failed] = Future()

        def settle(done: Future[Result | Failed]) -> None:
            error = done.exception()
            outcome.set_result(Failed(f"{type(error).__name__} on the cluster") if error else done.result())

        self._run.remote(job).future().add_done_callback(settle)
        return outcome

    def close(self) -> None:
        ray.shutdown()
