"""The commands' options. A bad value is refused here, before any file is read."""

import argparse
import csv
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from tinygrad_lr.data.scaling import METHODS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tinygrad-lr: error: {message}; see {self.prog} --help\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="tinygrad-lr", description="Logistic regression on a tiny autodiff engine.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, description: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=description, description=description)

    demo = command("demo", "Train on the bundled table, and show the engine at work.")
    demo.add_argument(
        "--out",
        type=Path,
        default=Path("tinygrad-lr-demo"),
        metavar="FOLDER",
        help="where to write the graph and the stepper (default: %(default)s)",
    )
    _add_check_options(command("check", "Run a NumPy program that learns, and say which line is wrong."))
    _add_train_options(command("train", "Fit a model to a table or to a folder of images."))
    _add_predict_options(command("predict", "Score a table or images with a saved model."))
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """What follows `--` in a check is for the learner's program."""
    end = argv.index("--") if "--" in argv and argv[0] == "check" else len(argv)
    return make_parser().parse_args(argv[:end], argparse.Namespace(arguments=argv[end + 1 :]))


def _add_check_options(check: argparse.ArgumentParser) -> None:
    check.usage = "%(prog)s FILE... [--report PAGE.html] [--json] [--timeout SECONDS] [-- ARGUMENTS]"
    check.epilog = "ARGUMENTS go to the program. It really runs, so check only code that you would run."
    add = check.add_argument
    add("files", nargs="+", metavar="FILE", help="a script or a notebook, unchanged")
    add("--report", type=Path, metavar="PAGE.html", help="write one offline page with the findings")
    add("--json", action="store_true", help="print one line of JSON for each file")
    add(
        "--timeout",
        type=_number(float, "a number of seconds above 0", lambda seconds: 0 < seconds < math.inf),
        default=60,
        metavar="SECONDS",
        help="the longest that one file may take (default: %(default)s)",
    )


def _add_train_options(train: argparse.ArgumentParser) -> None:
    train.add_argument(
        "data",
        type=Path,
        metavar="FILE_OR_IMAGE_FOLDER",
        help="a table, such as a CSV or xlsx file, or a folder with a subfolder of images for each class",
    )
    add = train.add_argument_group("rows and columns").add_argument
    add("--target", metavar="COLUMN", help="the label (default: the last column)")
    add("--positive", metavar="LABEL", help="class 1, against all the rest (default: the later of two)")
    add("--features", type=_names, action="extend", metavar="A,B", help="use just these columns")
    add("--exclude", type=_names, action="extend", metavar="A,B", help="leave these columns out")
    add(
        "--categorical",
        type=_names,
        action="extend",
        metavar="A,B",
        help="read these columns as categories; on the label, take every value as a class",
    )
    add(
        "--missing",
        choices=["drop", "fill"],
        help="drop incomplete rows (the default, if most remain), or fill in the median or commonest level",
    )
    add(
        "--test-size",
        type=_number(float, "a share from 0 up to but not 1, such as 0.2", lambda share: 0 <= share < 1),
        default=0.2,
        metavar="SHARE",
        help="the share of rows kept for testing; 0 fits them all (default: %(default)s)",
    )
    add(
        "--seed",
        type=_number(int, "a whole number from 0 to 4294967295", lambda seed: 0 <= seed < 2**32),
        default=0,
        metavar="N",
        help="picks the test rows (default: %(default)s)",
    )
    _add_reading_options(train)

    add = train.add_argument_group("fitting").add_argument
    add("--solver", choices=["newton", "gd"], default="newton", help="default: %(default)s")
    add(
        "--l2",
        type=_number(float, "a number, 0 or more", lambda l2: 0 <= l2 < math.inf),
        metavar="X",
        help="the penalty on the scaled columns' weights (default: none, unless no finite fit exists)",
    )
    add(
        "--steps",
        type=_number(int, "a whole number, 1 or more", lambda steps: steps > 0),
        metavar="N",
        help="the steps of gd (default: 2000), or the most that newton may take",
    )
    add(
        "--learning-rate",
        type=_number(float, "a number above 0", lambda rate: 0 < rate < math.inf),
        metavar="X",
        help="the step size of gd (default: 0.5)",
    )
    add("--scale", choices=METHODS, help="default: standard for gd on a table, and otherwise none")
    add("--class-weight", choices=["balanced"], help="make each class count equally, however rare it is")
    _add_threshold(add, default="0.5")

    add = train.add_argument_group("output").add_argument
    add("--save", type=Path, metavar="MODEL.json", help="save the model, for predict")
    add("--report", type=Path, metavar="REPORT.html", help="write one offline page of results and plots")
    add("--json", action="store_true", help="print the results as one JSON object")


def _add_predict_options(predict: argparse.ArgumentParser) -> None:
    add = predict.add_argument
    add("model", type=Path, metavar="MODEL.json", help="a model from train --save")
    add("data", type=Path, metavar="FILE_OR_IMAGE_FOLDER", help="a table, an image or a folder of images")
    add("--out", type=Path, metavar="FILE.csv", help="where to write (default: standard output)")
    _add_threshold(add, default="the one that train was given")
    _add_reading_options(predict)


def _add_threshold(add: Callable[..., argparse.Action], default: str) -> None:
    add(
        "--threshold",
        type=_number(float, "a probability between 0 and 1, such as 0.2", lambda share: 0 < share < 1),
        metavar="P",
        help=f"answer class 1 where its probability is above this (default: {default})",
    )


def _add_reading_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("reading a table").add_argument
    add("--decimal", choices=["point", "comma"], help="the decimal mark (default: as the file shows)")
    add("--sheet", metavar="NAME", help="the sheet of an xlsx file (default: the first with a table)")


def _names(text: str) -> list[str]:
    """Column names are given as one row of CSV, so a name with a comma goes in quotation marks."""
    row = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    names = [name for name in row if name.strip()]
    if not names:
        raise argparse.ArgumentTypeError("expected column names, parted by commas")
    return names


def _number(
    kind: type[int | float], wanted: str, is_valid: Callable[[float], bool]
) -> Callable[[str], float]:
    def convert(text: str) -> float:
        try:
            if is_valid(number := kind(text)):
                return number
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {wanted}, got {text!r}")

    return convert
