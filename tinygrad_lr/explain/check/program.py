"""Checking a script or a notebook in this process, which is given over to it."""

import builtins
import math
import os
import sys
import tokenize
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType

from ...capture import Source, Watcher
from ...capture.functions import is_library
from .judge import judge
from .notebooks import read_cells
from .report import Report


def check_here(
    file: str,
    arguments: Sequence[str] = (),
    latest_stop: float = math.inf,
    after_run: Callable[[], None] = lambda: None,
) -> Report:
    is_notebook = file.lower().endswith(".ipynb")
    try:
        sources, notes = read_cells(file) if is_notebook else ([_read_script(file, file)], [])
    except OSError as error:
        return Report(file, "unchecked", f"cannot read {file}: {error.strerror}")
    except (ValueError, SyntaxError) as error:
        is_text = not isinstance(error, UnicodeError | SyntaxError)
        return Report(file, "unchecked", str(error) if is_text else f"{file} is not Python saved as UTF-8")

    folder = os.path.dirname(os.path.realpath(file))
    main = ModuleType("__main__")
    if is_notebook:  # as in Jupyter
        os.chdir(folder)
        vars(builtins)["display"] = print
    else:
        main.__file__ = os.path.abspath(file)

    def run(watcher: Watcher) -> None:
        finder = _LocalModules(watcher, folder, os.path.dirname(file))
        sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
        sys.path.insert(0, folder)
        sys.argv = [file, *arguments]
        sys.modules["__main__"] = main
        try:
            for source in sources:
                watcher.run(source, vars(main))
        finally:  # what the analysis imports must not come from the learner's folder
            sys.meta_path.remove(finder)
            sys.path[:] = [place for place in sys.path if place != folder]

    report = judge(run, file, latest_stop, after_run)
    report.sources = [*sources, *(source for source in report.sources if source not in sources)]
    report.notes += notes
    return report


def _read_script(path: str, name: str) -> Source:
    with tokenize.open(path) as stream:  # as Python reads it
        text = stream.read()
    if "\0" in text:
        raise UnicodeError
    return Source(text, name)


class _LocalModules:
    """Has the modules that are not installed rewritten as they are imported."""

    def __init__(self, watcher: Watcher, folder: str, folder_as_typed: str) -> None:
        self.watcher = watcher
        self.folder = folder
        self.folder_as_typed = folder_as_typed

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.origin is None or type(spec.loader) is not SourceFileLoader:
            return spec
        if name == "matplotlib":
            spec.loader = _WithoutWindows(name, spec.origin)
        elif not is_library(spec.origin) or os.path.dirname(spec.origin) == self.folder:
            shown = os.path.join(self.folder_as_typed, os.path.relpath(spec.origin, self.folder))
            spec.loader = _Watched(name, spec.origin, self.watcher, os.path.normpath(shown))
        return spec


class _Watched(SourceFileLoader):
    def __init__(self, name: str, path: str, watcher: Watcher, shown: str) -> None:
        super().__init__(name, path)
        self.watcher = watcher
        self.shown = shown

    def get_code(self, name: str) -> CodeType:
        return self.watcher.compile(_read_script(self.path, self.shown))


class _WithoutWindows(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        module.use("agg")
        vars(module)["use"] = lambda *args, **kwargs: None
