"""Giving each file a process of its own, and making sure that it ends."""

import contextlib
import ctypes
import gc
import io
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import psutil

from .report import Report

_START = (
    "import sys; sys.path[0] = sys.argv[1]; import {} as here; del sys.path[0]; here.serve(*sys.argv[2:])"
)
_ADOPT_ORPHANS = 36  # Linux's PR_SET_CHILD_SUBREAPER


def check_file(
    file: str,
    arguments: Sequence[str] = (),
    timeout: float = 60,
    with_page: bool = False,
    with_input: bool = False,
) -> Report:
    """Check a file in a new process. The program's own output is dropped."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "report.json")
        job = json.dumps([file, list(arguments), timeout, with_page])
        home = str(Path(__file__).parents[3])
        child = subprocess.Popen(
            [sys.executable, "-c", _START.format(__name__), home, job, str(answer), str(os.getpid())],
            stdin=None if with_input else subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"MPLBACKEND": "agg", "BROWSER": "true"},
            start_new_session=True,
        )
        try:
            status = child.wait(timeout)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            _end_descendants(child.pid, alive=child.returncode is None)
            child.kill()
            child.wait()
        if answer.exists():
            return Report.from_data(json.loads(answer.read_text("utf-8")))
    if status is None:
        return Report(
            file, "unchecked", f"the program did not end within {timeout:g} s; --timeout gives it longer"
        )
    how = f"the signal {signal.Signals(-status).name}" if status < 0 else f"status {status}"
    return Report(file, "unchecked", f"the program ended Python itself, with {how}")


def _end_descendants(pid: int, alive: bool) -> None:
    """End all that the process started. Once it has died, only its process group shows what that is."""
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process(pid).children(recursive=True) if alive else ():
            with contextlib.suppress(psutil.Error):
                process.kill()
    if os.name == "posix":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def serve(job: str, answer: str, parent: str) -> None:
    """The new process starts here."""
    file, arguments, timeout, with_page = json.loads(job)
    latest_stop = time.monotonic() + timeout / 2  # which leaves time for the analysis
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1)
    threading.Thread(target=_end_with, args=(int(parent),), daemon=True).start()
    own_pid = os.getpid()

    def send(report: Report) -> None:
        if os.getpid() != own_pid:  # a copy that the program forked
            os._exit(0)
        draft = Path(f"{answer}.part")
        draft.write_text(json.dumps(report.as_data()), "utf-8")
        draft.replace(answer)

    def after_run() -> None:
        """Leave an answer, in case time runs out before there is a better one."""
        reason = (
            f"its steps are too long to check within {timeout:g} s; try it on fewer rows, or raise --timeout"
        )
        send(Report(file, "unchecked", reason))
        _flush_open_files()

    try:
        from .program import check_here

        report = check_here(file, arguments, latest_stop, after_run)
    except Exception as error:  # one file must not cost a teacher the others
        reason = f"check itself failed with {error!r}, which is not the program's fault"
        report = Report(file, "unchecked", reason, traceback=traceback.format_exc().strip())
    try:
        send(report)  # the verdict stands even if the pictures fail, or take too long
        if with_page:
            from . import page

            send(replace(report, html=page.section(report)))
    finally:
        _leave()


def _flush_open_files() -> None:
    """Python would do it as it ends, for a file that the program wrote and did not close."""
    for found in gc.get_objects():
        if type(found) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(ValueError, OSError):
                found.flush()


def _end_with(parent: int) -> None:
    """Nobody else would end this process if the command were killed."""
    with contextlib.suppress(psutil.Error):
        command = psutil.Process(parent)
        while command.is_running() and command.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    _leave()


def _leave() -> None:
    """Do not wait for the program's threads or processes."""
    _end_descendants(os.getpid(), alive=True)
    os._exit(0)
