"""`%%check`, for one cell of a notebook."""

from typing import TYPE_CHECKING

from ...capture import Source
from .judge import judge
from .notebooks import without_magics
from .report import Report

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def register(shell: "InteractiveShell") -> None:
    def check(line: str, cell: str) -> Report:
        """Run the cell, and say which line of it, or of a function from an earlier cell, is wrong."""
        return _check_cell(shell, line, cell)

    shell.register_magic_function(check, "cell")


def _check_cell(shell: "InteractiveShell", line: str, cell: str) -> Report:
    if line.strip():
        raise ValueError(
            f"%%check takes no options, but got {line.strip()!r}; start the code on the next line"
        )
    text = f"%%check\n{cell}"  # so that the line numbers are those on the screen
    python, skipped = without_magics(text)
    source = Source(python, "this cell", shown=text)

    report = judge(lambda watcher: watcher.run(source, shell.user_ns), source.file)
    if skipped[1:]:
        report.notes.append(f"Shell lines and magics were skipped: {', '.join(skipped[1:])}.")
    return report
