"""Running a program under the watcher, and turning what happened into a report."""

import ast
import inspect
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from traceback import walk_tb

import numpy as np

from ...capture import Source, Stop, Watcher
from ...capture.tape import fewer_collections
from . import crashes
from .analysis import Observer, analyse
from .report import Report

TRAINING_SECONDS = 5
_LONGEST_TAPE = 400_000  # entries; steps that need more could not be analysed in a minute
_FRAMEWORKS = {"torch": "PyTorch", "tensorflow": "TensorFlow", "keras": "Keras", "jax": "JAX"}


def check_call(
    function: Callable[..., object], args: Sequence[object], kwargs: Mapping[str, object]
) -> Report:
    def run(watcher: Watcher) -> None:
        watcher.tape.top.globals = getattr(inspect.unwrap(function), "__globals__", {})
        with _plots_not_shown():
            watcher.call(function, *args, **kwargs)

    report = judge(run, getattr(function, "__qualname__", type(function).__name__))
    if report.sources:
        return replace(report, file=report.sources[0].file)
    reason = f"{report.file} is a library's function, or has no source file; check reads your own NumPy code"
    return Report(report.file, "unchecked", reason)


@fewer_collections()
def judge(
    run: Callable[[Watcher], None],
    file: str,
    latest_stop: float = math.inf,
    after_run: Callable[[], None] = lambda: None,
) -> Report:
    """Call run(watcher), and judge the program that it runs. Training ends by the time `latest_stop`."""
    observer = Observer()
    watcher = observer.watcher = Watcher(observer, _LONGEST_TAPE)
    error: BaseException | None = None
    try:
        # NumPy's warnings would point at the watcher's lines, and the findings say what they mean.
        with _stopping_long_training(watcher, observer, latest_stop), np.errstate(all="ignore"):
            run(watcher)
    except Stop:
        pass
    except SystemExit as ending:
        error = ending if ending.code else None
    except Exception as crash:
        if crashes.is_our_own(crash):
            raise
        error = crash
    stopped = watcher.finish()
    after_run()

    if error is not None and (mismatch := crashes.mismatched_shapes(error, watcher)):
        return Report(file, "wrong", findings=[mismatch], sources=watcher.sources)
    found = analyse(watcher.tape, observer)
    report = Report(
        file,
        found.verdict,
        found.reason,
        found.parameters,
        found.findings,
        found.summary,
        sources=watcher.sources,
    )
    report.analysis = found
    if stopped:
        report.notes.append("The run was stopped while it was training, and the code after that did not run.")
    if error is not None:
        is_aside = _is_after_training(error, observer) and crashes.is_a_librarys(error)
        report = _after_crash(report, error, is_aside)
    framework = _framework_in(watcher.sources)
    if framework and not report.parameters and report.verdict == "unchecked":
        reason = f"the program uses {framework}, and check reads only gradients that are written in NumPy"
        return replace(report, reason=reason, traceback="")
    if watcher.without_source and report.verdict != "unchecked":
        name = getattr(watcher.without_source[0], "__qualname__", "a function")
        reason = f"{name} could not be watched. Put the program in a file, and run tinygrad-lr check FILE"
        return Report(file, "unchecked", reason, sources=watcher.sources)
    return report


def _is_after_training(error: BaseException, observer: Observer) -> bool:
    """Whether the program trained, and the exception came from none of its training loops."""
    sites = [training.epochs.site for training in observer.trainings]
    sites += [call.site for call in observer.tape.calls if call.kind == "library" and call.site]
    places = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
    return bool(sites) and not any(
        file == site.source.name and site.node.lineno <= line <= (site.node.end_lineno or 0)
        for site in sites
        for file, line in places
    )


def _after_crash(report: Report, error: BaseException, is_aside: bool) -> Report:
    """A mistake may be what led to the crash, so it is still reported. One in a plot spoils no training."""
    reason, traceback = crashes.explain(error, report.sources)
    is_harmless = is_aside or crashes.wanted_input(error)
    if report.verdict == "wrong" or (report.verdict == "right" and is_harmless):
        return replace(report, notes=[*report.notes, f"After that, {reason}."], traceback=traceback)
    return replace(report, verdict="unchecked", reason=reason, traceback=traceback)


@contextmanager
def _stopping_long_training(watcher: Watcher, observer: Observer, latest_stop: float) -> Iterator[None]:
    ended = threading.Event()

    def keep_time() -> None:
        while not ended.wait(0.05):
            since = observer.training_since
            if since is not None and time.monotonic() > min(since + TRAINING_SECONDS, latest_stop):
                watcher.stop()

    clock = threading.Thread(target=keep_time, daemon=True)
    clock.start()
    try:
        yield
    finally:
        ended.set()
        clock.join()


@contextmanager
def _plots_not_shown() -> Iterator[None]:
    pyplot = vars(sys.modules["matplotlib.pyplot"]) if "matplotlib.pyplot" in sys.modules else {}
    show = pyplot.get("show")

    def show_nothing(*args: object, **kwargs: object) -> None:
        pass

    pyplot["show"] = show_nothing
    try:
        yield
    finally:
        pyplot["show"] = show


def _framework_in(sources: list[Source]) -> str | None:
    for source in sources:
        for node in ast.walk(ast.parse(source.text)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None) or node.names[0].name
                if name := _FRAMEWORKS.get(module.partition(".")[0]):
                    return name
    return None
