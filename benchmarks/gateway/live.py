"""The real gateway process on one core, fed over UDP in real time."""

import math
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.figures import Figure, real_site
from benchmarks.gateway.crowd import Crowd, write_site
from benchmarks.gateway.past import write_past
from benchmarks.gateway.trilateration import as_companion, in_the_plane, trilaterations_a_second
from benchmarks.models import fitted_model
from host.gateway.fusion import CLOSES_AFTER_S
from host.history.database import HISTORY_FILE, HOUR_S
from host.remote.client import GatewayClient
from host.site.schema import load_site

THROUGHPUT_S = 130  # two flushes of history
LATENCY_S = 200
EXPORTING_S = 30


@dataclass(frozen=True)
class Running:
    client: GatewayClient
    process: psutil.Process
    crowd: Crowd
    start_s: float

    def health(self) -> Any:
        return self.client.json("GET", "/api/health")

    def cpu_s(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def peak_mb(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def throughput(tags: int = 10_000) -> Iterator[Figure]:
    with _running(tags) as running:
        idle_cpu_s = running.cpu_s()
        sent, seconds = _send(running, THROUGHPUT_S)
        cpu_s, health = running.cpu_s() - idle_cpu_s, running.health()
        peak_mb, totals = running.peak_mb(), health["totals"]
        stored = sum(cell["seconds"] for cell in running.client.json("GET", "/api/history/heat")["rows"])
    rate = totals["positions"] / cpu_s
    yield Figure("positions a second that reached history", stored / len(seconds), at_least=tags)
    yield Figure("datagrams dropped", sent - totals["messages"], at_most=0)
    lost = tags * len(running.crowd.boards) * THROUGHPUT_S - totals["readings"]
    yield Figure("readings late or dropped", lost, at_most=0)
    yield Figure("peak memory", peak_mb, "MB", at_most=500)
    yield Figure("share of one core in use", 100 * cpu_s / len(seconds), "%", at_most=100)
    yield Figure("share of that time in the CNN", 100 * health["model"]["inference_s"] / cpu_s, "%")
    yield Figure("slowest tick", 1000 * health["tick_delay_s"]["worst"], "ms")
    yield Figure("positions for each second of processor time", rate)
    rival, leanest = (trilaterations_a_second(running.crowd, solve) for solve in (as_companion, in_the_plane))
    yield Figure("the same for Nelder-Mead trilateration alone", rival)
    yield Figure("speed against it", rate / rival, "x", at_least=50)
    yield Figure("speed against one that solves for x and y only", rate / leanest, "x")


def latency(tags: int = 100) -> Iterator[Figure]:
    with ThreadPoolExecutor() as clients, _running(tags) as running:
        delays_ms = clients.submit(_delays_ms, running.client)
        with running.client.request("GET", "/api/stream"):  # a second consumer, which never reads
            _, seconds = _send(running, LATENCY_S)
        peak_mb = running.peak_mb()
    yield Figure("from starting to serving", running.start_s, "s", at_most=2)
    yield Figure("seconds that did not reach the stream", len(seconds) - len(delays_ms.result()), at_most=0)
    for name, share in (("earliest", 0), ("median", 50), ("p99", 99)):
        delay_ms = float(np.percentile(delays_ms.result(), share))
        yield Figure(f"from k + 1 s to a client of the stream, {name}", delay_ms, "ms", at_least=0, at_most=100)
    yield Figure("peak memory", peak_mb, "MB", at_most=150)


def exporting(tags: int = 100) -> Iterator[Figure]:
    """The same, while a client downloads two days of every tag's track as fast as it can."""

    def download(client: GatewayClient) -> None:
        with client.request("GET", "/api/history/track?format=csv&start=0") as response:
            while response.read(1_000_000) and not stop.is_set():
                pass

    stop = threading.Event()
    with ThreadPoolExecutor() as clients, _running(tags, past_hours=48) as running:
        delays_ms, export = clients.submit(_delays_ms, running.client), clients.submit(download, running.client)
        _send(running, EXPORTING_S)
        peak_mb, lasted = running.peak_mb(), not export.done()
        stop.set()
        export.result()
    yield Figure("the export lasted throughout", lasted, at_least=1)
    delay_ms = float(np.percentile(delays_ms.result(), 99))
    yield Figure("from k + 1 s to a client of the stream, p99", delay_ms, "ms", at_most=100)
    yield Figure("peak memory", peak_mb, "MB", at_most=150)


def _delays_ms(client: GatewayClient) -> list[float]:
    ticks = (tick for tick in client.events("/api/stream") if tick and tick["positions"])
    return [1000 * (time.time() - tick["time"] - CLOSES_AFTER_S) for tick in ticks]


@contextmanager
def _running(tags: int, past_hours: int = 0) -> Iterator[Running]:
    model = fitted_model(real_site("tetam"))
    with tempfile.TemporaryDirectory() as folder:
        site_dir = Path(folder)
        write_site(site_dir, model, tags)
        if past_hours:
            start = (int(time.time()) // HOUR_S - past_hours) * HOUR_S
            write_past(site_dir / HISTORY_FILE, load_site(site_dir), start, past_hours)
        crowd, started = Crowd(site_dir), time.perf_counter()
        with gateway_process(site_dir) as (process, client):
            yield Running(client, process, crowd, time.perf_counter() - started)


@contextmanager
def gateway_process(site_dir: Path) -> Iterator[tuple[psutil.Process, GatewayClient]]:
    """On one core, once it serves with the site's model."""
    with subprocess.Popen([sys.executable, "-m", "host.gateway", site_dir], stderr=subprocess.DEVNULL) as process:
        try:
            os.sched_setaffinity(process.pid, {max(os.sched_getaffinity(0))})
            while (client := GatewayClient.of_site(site_dir)) is None:
                if process.poll() is not None:
                    raise RuntimeError("the gateway did not start")
                time.sleep(0.02)
            if not client.json("GET", "/api/health")["model"]["in_use"]:
                raise RuntimeError("the gateway did not take the model")
            yield psutil.Process(process.pid), client
        finally:
            process.terminate()


def _send(running: Running, duration_s: int) -> tuple[int, set[int]]:
    """Boards report in turn, as their clocks are not aligned. Returns the datagrams sent and the seconds they cover."""
    crowd, address = running.crowd, ("127.0.0.1", running.health()["udp_port"])
    first, boards = math.ceil(time.time()) + 1, len(crowd.boards)
    booted, sent, seconds = first - 10, boards, set()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        for board in range(boards):
            udp.sendto(crowd.heartbeat(board, time.time() - booted), address)
        for second in range(duration_s):
            rssi_dbm = crowd.rssi_dbm(second)
            for board in range(boards):
                end = first + second + (board + 0.5) / boards
                messages = crowd.report(board, end - booted, rssi_dbm)
                time.sleep(max(end - time.time(), 0))
                for message in messages:
                    udp.sendto(message, address)
                sent += len(messages)
                seconds.add(math.ceil(end - 0.5))
    time.sleep(max(seconds) + CLOSES_AFTER_S + 1 - time.time())
    return sent, seconds
