"""`tinygrad-lr check`: judge each file, and print one report or one row for each."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from tinygrad_lr._text import printable
from tinygrad_lr.cli.outputs import check_outputs
from tinygrad_lr.explain.check.process import check_file
from tinygrad_lr.explain.check.report import Report, require_html, save_page


def run_check(options: Namespace) -> int:
    """The status is 3 if any file is wrong, else 1 if any is unchecked, and else 0."""
    files: list[str] = options.files
    if options.report:
        require_html(options.report)
        check_outputs({"--report": options.report}, list(map(Path, files)))
    is_alone = len(files) == 1
    piped = is_alone and sys.stdin is not None and not sys.stdin.isatty()
    width = max(len(printable(file)) for file in files)
    reports: list[Report] = []
    for file in files:
        report = check_file(file, options.arguments, options.timeout, bool(options.report), with_input=piped)
        reports.append(report)
        if options.json:
            print(json.dumps(report.as_json()), flush=True)
        elif is_alone:
            print(report)
        else:
            print(
                f"{printable(file):<{width}}  {report.verdict:<9}  {printable(report.gist)}".rstrip(),
                flush=True,
            )
    if options.report:
        save_page(reports, options.report)
    verdicts = {report.verdict for report in reports}
    return 3 if "wrong" in verdicts else 1 if "unchecked" in verdicts else 0
