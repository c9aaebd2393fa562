import base64
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.explain.page.driving import program
from tinygrad_lr.data.cells import is_number


class Page(HTMLParser):
    """The report's visible text, its tags, the addresses that it names, and the text in each plot."""

    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.addresses, self.plots = "", [], [], {}
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.append(tag)
        self.addresses += [given[key] for key in ("src", "srcset", "href") if key in given]
        if tag == "img":
            svg = ElementTree.fromstring(base64.b64decode(given["src"].partition(",")[2]))
            self.plots[given["alt"]] = " ".join(svg.itertext())

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.text += data


def test_the_page_has_the_figures_the_plots_and_the_stepper_and_needs_no_network(cli, loans):
    result = cli.train("loans.csv", "--report", "report.html")
    page = Page("report.html")
    for figure in ("test_accuracy", "baseline_accuracy"):
        assert f"{100 * result[figure]:.4f} %" in page.text
    for part in (f"{result['test_auc']:.4f}", "predicted Yes", "home=rent", "'id' (an id)"):
        assert part in page.text
    assert list(page.plots)[:4] == ["Cost by step", "Probabilities", "ROC curve", "Largest effects"]
    assert f"AUC {result['test_auc']:.3f}" in page.plots["ROC curve"]
    assert "script" in page.tags
    assert all(address.startswith(("data:", "#")) for address in page.addresses)


@pytest.mark.parametrize("name", ["<blink>", "</script><blink>", "$\\a$ &amp;"])
def test_names_and_labels_stay_text(cli, loans, name):
    table = loans.assign(repaid=np.where(loans.repaid == "Yes", f"{name}1", f"{name}0"))
    table[["income", "age", "repaid"]].rename(columns={"age": name}).to_csv("named.csv", index=False)
    cli.train("named.csv", "--report", "report.html")
    page = Page("report.html")
    assert "blink" not in page.tags
    assert f"predicted {name}1" in page.text
    for part in (name, f"{name}1"):
        assert part in page.plots["Decision line"]


def test_images_show_their_weights_on_a_small_page(cli, pictures):
    cli.train(pictures, "--report", "report.html")
    assert "Weights" in Page("report.html").plots
    assert Path("report.html").stat().st_size < 1_000_000


def test_a_warning_comes_before_the_scores_and_one_test_row_has_no_roc_curve(cli):
    pd.DataFrame({"dose": [-3, -2, -1, 1, 2], "y": [0, 0, 0, 1, 1]}).to_csv("t.csv", index=False)
    (warning,) = cli.train("t.csv", "--report", "report.html")["warnings"]
    page = Page("report.html")
    assert page.text.index(warning) < page.text.index("Accuracy")
    assert "ROC curve" not in page.plots


LONG_NAMES = [
    *(f"How satisfied were you with the {kind} service on your last visit?" for kind in ("dental", "mental")),
    *(f"客户在过去十二个月内{kind}类业务的平均月收入（人民币元）统计口径" for kind in "甲乙"),
    'C:\\data\\"it\'s"',
]


def squeezed(text):
    return "".join(text.split())


def write_survey(classes):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.normal(size=(40 * len(classes), 5)) * [1, 10, 1e5, 1e6, 1e-4], columns=LONG_NAMES
    )
    table.assign(y=classes * 40).to_csv("survey.csv", index=False)


def test_long_names_are_shown_whole_and_as_typed(cli):
    write_survey(["a\\b", 'say "it\'s"'])
    text = cli.run("train", "survey.csv", "--report", "report.html")
    page = Page("report.html")
    for name in LONG_NAMES:
        assert squeezed(name) in squeezed(page.plots["Largest effects"])
        assert page.text.count(name) == 2  # among the coefficients, and above the stepper
    for shown in (text, page.text):
        assert "class 0 is 'a\\b'" in shown
        assert "a\\\\b" not in shown
        assert "it\\'s" not in shown


def test_many_classes_get_a_curve_and_a_table_each(cli, loans):
    result = cli.train("loans.csv", "--target", "home", "--exclude", "repaid", "--report", "report.html")
    page = Page("report.html")
    assert f"mean AUC {result['test_auc']:.3f}" in page.plots["ROC curve"]
    for label in result["classes"]:
        assert label in page.plots["ROC curve"]
        assert label in page.plots["Decision line"]
    assert "shared against own" in page.text


@pytest.mark.parametrize("classes", [["no", "yes"], [f"Iris-versicolor-{letter}" for letter in "abcdefghij"]])
def test_it_prints_whole_and_dark_on_white_from_a_light_and_a_dark_browser(cli, browser, classes):
    write_survey(classes)
    text = cli.run("train", "survey.csv", "--report", "report.html")
    pictures = []
    for scheme in ("light", "dark"):
        page = browser.new_page(color_scheme=scheme)
        page.goto(Path("report.html").resolve().as_uri())
        page.pdf(path=f"{scheme}.pdf", format="A4")
        page.close()
        subprocess.run([program("pdftoppm"), "-r", "40", "-gray", f"{scheme}.pdf", scheme], check=True)
        pictures.append([np.asarray(Image.open(path)) for path in sorted(Path().glob(f"{scheme}-*.pgm"))])
    np.testing.assert_array_equal(*pictures)
    assert all(np.median(sheet) == 255 and sheet.min() < 100 for sheet in pictures[1])

    subprocess.run([program("pdftotext"), "-layout", "dark.pdf"], check=True)
    printed = Path("dark.txt").read_text("utf-8")
    numbers = [word for word in text.split() if is_number(word) and not word.endswith((".", ","))]
    assert len(numbers) > 50
    assert set(numbers) <= set(printed.split())
    for label in ("odds ratio", "true positive rate", "change in log-odds"):
        assert squeezed(label) in squeezed(printed)
