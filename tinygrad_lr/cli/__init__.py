"""The `tinygrad-lr` command: `check`, `demo`, `train` and `predict`."""

import gc
import io
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from tinygrad_lr.cli.arguments import parse


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Bad input ends in one line on standard error."""
    options = parse(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Not every console can show every name, but a CSV must keep them all, wherever it is sent.
        encoding = "utf-8" if options.command == "predict" else None
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        if argv is None and options.command in ("train", "predict"):  # the process is ours alone
            _tune_process(f"tinygrad_lr.cli.{options.command}")
        status = _run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`; keep Python from complaining when it flushes on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError, ArithmeticError, MemoryError, ModuleNotFoundError) as error:
        print(f"tinygrad-lr: error: {' '.join(_explain(error).splitlines())}", file=sys.stderr)
        return 1
    return status


def _tune_process(module: str) -> None:
    """Load a command's module, and spare the command two costs that come to a fifth of its time."""
    # The garbage collector would go through pandas's many objects again and again, and once more at exit.
    gc.disable()
    import_module(module)
    gc.freeze()
    gc.enable()
    # Once Linux's allocator has freed a block this large, it reuses smaller ones in place of fresh pages.
    bytes(32_000_000)


def _run(options: Namespace) -> int:
    # Each command loads only what it needs: `demo` must work without pandas.
    if options.command == "check":
        from tinygrad_lr.cli.check import run_check

        return run_check(options)
    if options.command == "demo":
        from tinygrad_lr.cli.demo import run_demo

        run_demo(options.out)
    elif options.command == "train":
        from tinygrad_lr.cli.train import run_train

        run_train(options)
    else:
        from tinygrad_lr.cli.predict import run_predict

        run_predict(options)
    return 0


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "the data is too large for this computer's memory; use fewer rows or columns"
    if isinstance(error, OSError) and error.filename:
        return f"cannot use {error.filename}: {error.strerror}; check the name and its permissions"
    return str(error)
