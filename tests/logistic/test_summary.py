from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tinygrad_lr as tl
from tests.logistic.tables import D_X, D_Y, by_statsmodels, fit_quietly, random_table


def test_every_figure_is_that_of_statsmodels():
    X, y = random_table(2000)
    summary, expected = fit_quietly(X, y).summary(), by_statsmodels(X, y)
    assert_allclose(summary.z_values, expected.tvalues, rtol=1e-6)
    assert_allclose(summary.p_values, expected.pvalues, rtol=1e-4)
    assert_allclose(summary.intervals, expected.conf_int(), rtol=1e-6)
    assert_allclose(summary.odds_ratios, np.exp(expected.params))


def test_the_text_and_the_html_show_the_same_table():
    summary = tl.LogisticRegression().fit(D_X, np.array(["no", "yes"])[D_Y], feature_names=["dose"]).summary()
    row = ["dose", "2.19722", "1.63299", "1.35", "0.1785", "-1.003", "5.398", "9.0000"]
    assert str(summary).splitlines()[2].split() == row
    page = ElementTree.fromstring(summary._repr_html_())
    assert [cell.text for cell in list(page.iter("tr"))[2]] == row
    for shown in (" ".join(str(summary).split()), page.find("p").text):
        assert "class 'yes'. The deviance is 8.9974 on 8 rows." in shown


@pytest.mark.parametrize("settings", [{"solver": "gd"}, {"l2": 0.1}, {"class_weight": "balanced"}])
def test_no_p_values_where_they_would_be_invalid(settings):
    summary = fit_quietly(D_X, D_Y, **settings).summary()
    assert np.isnan([summary.std_errors, summary.p_values, *summary.intervals]).all()
    assert str(summary).splitlines()[0].split() == ["Term", "estimate", "odds", "ratio"]
    assert "no standard errors" in summary.notes[-1]


def test_the_deviance_leaves_out_the_penalty():
    model = fit_quietly(D_X, D_Y, l2=3)
    assert_allclose(model.summary().deviance, -2 * model.predict_log_proba(D_X)[range(8), D_Y].sum())


def test_names_stay_text():
    names = ["</td><script>alert(1)</script>", "a&amp;b\n\x1b[2J"]
    model = tl.LogisticRegression().fit(
        np.hstack([D_X, D_X]), np.array(["<a>", "<b>"])[D_Y], feature_names=names
    )
    html = model.summary()._repr_html_()
    page = ElementTree.fromstring(html.replace("\x1b", ""))
    assert {element.tag for element in page.iter()} == {
        "div",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "p",
    }
    assert names[0] in [cell.text for cell in page.iter("th")]
    assert str(model.summary()).splitlines()[3].startswith(r"a&amp;b\n\x1b[2J ")


def test_a_long_table_shows_its_head_and_keeps_every_term():
    summary = fit_quietly(*random_table(10, 3000)).summary()
    assert len(summary.terms) == len(summary.estimates) == 3001
    assert len(str(summary).splitlines()) < 30
    assert "2,981 more terms" in summary._repr_html_()
