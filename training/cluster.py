"""Jobs on a Ray cluster. Ray itself reruns those of a worker that dies."""

import logging
import os
import socket
from concurrent.futures import Future
from urllib.parse import urlsplit

import ray

from host.errors import SwarmlocError
from training.workers import Failed, Job, Result, run_job

_ANSWER_S = 5


class RayPool:
    def __init__(self, address: str) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            _knock(address)
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, ValueError) as error:
            advice = "Start one with `ray start --head`, and give its HOST:PORT."
            raise SwarmlocError(f'No Ray cluster answers at "{address}" ({error}). {advice}') from None
        self._run = ray.remote(num_cpus=1)(run_job)

    def submit(self, job: Job) -> Future[Result | Failed]:
        outcome: Future[Result | Failed] = Future()

        def settle(done: Future[Result | Failed]) -> None:
            if error := done.exception():
                # A remote traceback ends with its cause, such as a node that lacks Swarmloc.
                cause = str(error).strip().rpartition("\n")[2]
                outcome.set_result(Failed(f"{type(error).__name__} on the cluster: {cause}"))
            else:
                outcome.set_result(done.result())

        self._run.remote(job).future().add_done_callback(settle)
        return outcome

    def close(self) -> None:
        ray.shutdown()


def _knock(address: str) -> None:
    """Ray would try a mistyped address for minutes, and fill the terminal meanwhile."""
    place = urlsplit(address if "://" in address else f"//{address}")
    if place.port is not None:
        socket.create_connection((place.hostname, place.port), _ANSWER_S).close()
