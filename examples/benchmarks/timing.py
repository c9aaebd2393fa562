"""Timing several ways of doing one job, so that a busy moment on the machine hits them all alike."""

import statistics
import time
from collections.abc import Callable, Mapping


def medians(
    jobs: Mapping[str, Callable[[], object]], turns: int = 9, is_small: bool = False
) -> dict[str, float]:
    """The median seconds per call. Small jobs start no threads, so they can take many more, shorter turns."""
    turns, turn = (turns * 40, 0.003) if is_small else (turns, 0.05)
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(turns):
        for name, job in jobs.items():
            # The last job's threads spin for a while after it ends, and would take a core from this one.
            time.sleep(0 if is_small else 0.15)
            job()
            calls, end = [], time.perf_counter() + turn
            while (start := time.perf_counter()) < end:
                job()
                calls.append(time.perf_counter() - start)
            times[name].append(statistics.median(calls))
    return {name: statistics.median(found) for name, found in times.items()}
