"""Timing several ways of doing one job, so that a busy moment on the machine hits them all alike."""

import statistics
import time
from collections.abc import Callable, Mapping

TURN = 0.1  # seconds


def medians(jobs: Mapping[str, Callable[[], object]], turns: int = 9) -> dict[str, float]:
    """The median seconds per call."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(turns):
        for name, job in jobs.items():
            # The last job's threads spin for a while after it ends, and would take a core from this one.
            time.sleep(0.15)
            job()
            calls, end = [], time.perf_counter() + TURN
            while (start := time.perf_counter()) < end:
                job()
                calls.append(time.perf_counter() - start)
            times[name].append(statistics.median(calls))
    return {name: statistics.median(found) for name, found in times.items()}
