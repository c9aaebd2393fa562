import base64
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest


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
