"""A class submits `logreg` within one minute, over loopback: python -m benchmarks.service

The first round times upload to report. The second kills the server half-way, and counts what was lost.
"""

import argparse
import asyncio
import contextlib
import csv
import io
import re
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from benchmarks.classes import Sample, generate_class
from tests.server.process import ServeProcess

COURSE = Path(__file__).parent.parent
TARGET_SECONDS = 2.0


@dataclass
class Client:
    http: httpx.AsyncClient
    base_path: str
    cookie: str
    csrf: str = ""

    @classmethod
    async def sign_in(cls, http: httpx.AsyncClient, link: str) -> Client:
        response = await http.get(link)
        http.cookies.clear()
        client = cls(http, response.headers["location"], response.headers["set-cookie"].partition(";")[0])
        client.csrf = re.findall(r'name="csrf" value="(\w+)"', (await client.get("")).text)[0]
        return client

    async def get(self, path: str) -> httpx.Response:
        return await self._send("GET", path, {}, None)

    async def post(
        self, path: str, form: dict[str, str], file: tuple[str, bytes] | None = None
    ) -> httpx.Response:
        return await self._send("POST", path, {"csrf": self.csrf, **form}, file)

    async def _send(
        self, method: str, path: str, form: dict[str, str], file: tuple[str, bytes] | None
    ) -> httpx.Response:
        """Retry while the server is down, as a student would."""
        url, files = (
            path if path.startswith("/") else self.base_path + path,
            {"files": file} if file else None,
        )
        for _ in range(240):
            with contextlib.suppress(httpx.TransportError):
                return await self.http.request(
                    method, url, data=form, files=files, headers={"Cookie": self.cookie}
                )
            await asyncio.sleep(0.5)
        raise SystemExit("The server did not restart.")

    async def get_csv_rows(self, path: str) -> dict[str, dict[str, str]]:
        return {row["student"]: row for row in csv.DictReader(io.StringIO((await self.get(path)).text))}


async def submit_sample(student: Client, sample: Sample, delay: float) -> tuple[float, float | None]:
    """Return when the upload was acknowledged, and the seconds to its report; None if it was lost."""
    await asyncio.sleep(delay)
    start = time.monotonic()
    upload = await student.post(
        "a/logreg/attempts", {"key": sample.student}, (sample.file_name, sample.content)
    )
    acknowledged, attempt = time.monotonic(), upload.headers["location"].partition("?")[0]
    poll_interval, page = 0.08, await student.get(attempt)
    while "data-watch" in page.text:  # The same requests as the page's script makes.
        await asyncio.sleep(poll_interval)
        poll_interval = min(poll_interval * 1.4, 4)
        if (await student.get(f"{attempt}/state")).text != "waiting":
            page = await student.get(attempt)
    return acknowledged, time.monotonic() - start if page.is_success else None


async def restart_server(server: ServeProcess, delay: float) -> None:
    await asyncio.sleep(delay)
    server.kill()
    await asyncio.to_thread(server.start)


def get_tree_cpu_seconds(pid: int) -> float:
    """Return the CPU time of the process `pid` and its descendants."""
    total = 0.0
    for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


async def run_round(server: ServeProcess, samples: list[Sample], seconds: float, kill: bool) -> bool:
    limits = httpx.Limits(max_connections=None, keepalive_expiry=2)
    async with httpx.AsyncClient(base_url=server.url, timeout=120, limits=limits) as http:
        owner = await Client.sign_in(http, server.link)
        roster = "\n".join(["id", *(sample.student for sample in samples)]).encode()
        await owner.post("people/roster", {}, ("roster.csv", roster))
        await owner.post("a/logreg/open", {"open": "yes"})
        while (await owner.get("a/logreg/handout/state")).text == "waiting":  # Building it is not timed.
            await asyncio.sleep(0.5)
        links = await owner.get_csv_rows("people/links.csv")
        students = [await Client.sign_in(http, links[sample.student]["link"]) for sample in samples]

        psutil.cpu_percent()
        start, cpu = time.monotonic(), get_tree_cpu_seconds(server.pid)
        restart_task = asyncio.create_task(restart_server(server, seconds / 2) if kill else asyncio.sleep(0))
        delays = [seconds * index / len(samples) for index in range(len(samples))]
        outcomes = await asyncio.gather(*map(submit_sample, students, samples, delays, strict=True))
        await restart_task
        busy_percent, cpu = psutil.cpu_percent(), get_tree_cpu_seconds(server.pid) - cpu
        grades = await owner.get_csv_rows("a/logreg/grades.csv")
        pages = [(await student.get("a/logreg")).text for student in students]

    latencies = [latency for _, latency in outcomes if latency is not None]
    attempt_counts = [len(re.findall(r">Attempt&nbsp;\d+<", page)) for page in pages]
    marks = [grades[sample.student] for sample in samples]
    faults = {
        "lost": max(len(samples) - len(latencies), attempt_counts.count(0)),
        "counted twice": sum(count > 1 for count in attempt_counts),
        "without a mark": sum(mark["status"] != "graded" for mark in marks),
        "marked against the truth": sum(
            (mark["score"] == mark["max_score"]) == bool(sample.faulty_questions)
            for mark, sample in zip(marks, samples, strict=True)
        ),
    }
    p95_latency = statistics.quantiles(latencies, n=20, method="inclusive")[-1]
    print(f"{'With' if kill else 'Without'} a kill:")
    print(
        f"  {len(samples)} acknowledged in {max(acknowledged for acknowledged, _ in outcomes) - start:.1f} s"
    )
    print("  " + ", ".join(f"{count} {fault}" for fault, count in faults.items()))
    median, maximum = statistics.median(latencies), max(latencies)
    print(f"  to the report: median {median:.2f} s, 95% {p95_latency:.2f} s, most {maximum:.2f} s")
    if not kill:
        print(f"  CPU of the service with its judges: {1000 * cpu / len(samples):.0f} ms a submission")
    print(
        f"  machine: {psutil.cpu_count()} cores, {busy_percent:.0f}% busy, load {psutil.getloadavg()[0]:.1f}"
    )
    return not any(faults.values()) and (kill or p95_latency <= TARGET_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=58, help="over which the uploads are spread")
    options = parser.parse_args()
    samples, passed = generate_class("logreg", options.size, seed=1), True
    with tempfile.TemporaryDirectory() as state:  # Shared, so that the handout is built once.
        for kill in (False, True):
            database = f"sqlite:///{state}/{'second' if kill else 'first'}.db"
            server = ServeProcess("--course", str(COURSE), "--state", state, database_url=database)
            with contextlib.closing(server):
                passed &= asyncio.run(run_round(server, samples, options.seconds, kill))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
