"""`train` and `predict` with three or more classes, beside statsmodels and scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from PIL import Image
from sklearn import datasets, linear_model, metrics
from sklearn.model_selection import train_test_split

import tinygrad_lr as tl


def probabilities(rows, classes):
    return np.array([[float(row[f"probability_{label}"] or "nan") for label in classes] for row in rows])


def test_the_fit_is_that_of_statsmodels(cli, loans):
    X = np.column_stack([np.ones(300), loans.income, loans.age, loans.repaid == "Yes"])
    expected = sm.MNLogit(pd.Categorical(loans.home).codes, X).fit(disp=0)
    result = cli.train("loans.csv", "--target", "home", "--test-size", 0, "--save", "model.json")
    assert result["classes"] == ["own", "rent", "shared"]
    assert list(result["coefficients"]) == ["rent", "shared"]
    for key, values in (("estimate", expected.params), ("std_err", expected.bse)):
        found = [[term[key] for term in terms.values()] for terms in result["coefficients"].values()]
        np.testing.assert_allclose(found, values.T, rtol=1e-6)
    assert result["deviance"] == pytest.approx(-2 * expected.llf)

    rows = cli.predict("model.json", "loans.csv")
    np.testing.assert_allclose(probabilities(rows, result["classes"]), expected.predict(X), rtol=1e-6)
    assert [row["prediction"] for row in rows] == tl.load("model.json").predict(loans).tolist()


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits])
def test_the_usual_tables_fit_with_no_options_and_score_as_in_scikit_learn(cli, load):
    table = load(as_frame=True).frame
    table.to_csv("table.csv", index=False)
    result = cli.train("table.csv", "--save", "model.json")
    _, test = train_test_split(table, test_size=0.2, random_state=0)
    test.to_csv("test.csv", index=False)
    A = probabilities(cli.predict("model.json", "test.csv"), result["classes"])
    y, answers = test.target, A.argmax(axis=1)
    assert result["test_accuracy"] == pytest.approx(metrics.accuracy_score(y, answers))
    assert result["test_accuracy"] > 0.95
    assert result["confusion_matrix"] == metrics.confusion_matrix(y, answers).tolist()
    assert result["test_log_loss"] == pytest.approx(metrics.log_loss(y, A))
    assert result["test_auc"] == pytest.approx(metrics.roc_auc_score(y, A, multi_class="ovr"))
    assert result["test_precision"] == pytest.approx(metrics.precision_score(y, answers, average="macro"))
    assert result["test_recall"] == pytest.approx(metrics.recall_score(y, answers, average="macro"))
    recalls = [scores["recall"] for scores in result["by_class"].values()]
    assert recalls == pytest.approx(metrics.recall_score(y, answers, average=None))


def test_a_penalty_gives_scikit_learns_probabilities(cli):
    table = datasets.load_wine(as_frame=True).frame
    table.to_csv("wine.csv", index=False)
    cli.train("wine.csv", "--l2", 2, "--test-size", 0, "--class-weight", "balanced", "--save", "model.json")
    X, y = table.iloc[:, :-1], table.target
    peer = linear_model.LogisticRegression(
        C=0.5, solver="newton-cholesky", class_weight="balanced", tol=1e-10
    )
    found = probabilities(cli.predict("model.json", "wine.csv"), range(3))
    np.testing.assert_allclose(found, peer.fit(X, y).predict_proba(X), atol=1e-6)


def test_one_class_against_the_rest(cli, loans):
    loans.assign(home=loans.home == "rent").to_csv("rents.csv", index=False)
    expected = cli.train("rents.csv", "--target", "home")
    result = cli.train("loans.csv", "--target", "home", "--positive", "rent", "--save", "model.json")
    assert (result["classes"], result["coefficients"]) == (["not rent", "rent"], expected["coefficients"])
    assert {row["prediction"] for row in cli.predict("model.json", "loans.csv")} == {"not rent", "rent"}


def test_a_row_that_cannot_be_scored_is_blank_in_every_class(cli, loans):
    cli.train("loans.csv", "--target", "home", "--exclude", "repaid", "--save", "model.json")
    Path("new.csv").write_text("income,age\n50000,\n50000,30\n")
    blank, scored = cli.predict("model.json", "new.csv")
    assert list(blank.values()) == ["", "", "", "", "missing value in 'age'"]
    assert probabilities([scored], ["own", "rent", "shared"]).sum() == pytest.approx(1)
    assert "is for two classes" in cli.error("predict", "model.json", "new.csv", "--threshold", 0.3)


def test_the_text_has_every_class(cli, loans):
    result, text = (
        cli.train("loans.csv", "--target", "home"),
        cli.run("train", "loans.csv", "--target", "home"),
    )
    lines = [line.split() for line in text.splitlines()]
    for label, counts in zip(result["classes"], result["confusion_matrix"], strict=True):
        assert [label, *map(str, counts)] in lines
    assert "its 3 classes are 'own', 'rent', 'shared'" in text


def test_three_folders_of_images(cli, pictures):
    (pictures / "red").mkdir()
    for index in range(8):
        Image.new("RGB", (8, 9), (200 + index, 10, 10)).save(pictures / "red" / f"{index}.png")
        if index == 1:
            assert "'red' has only 2 images" in cli.error("train", pictures)
    result = cli.train(pictures, "--save", "model.json")
    assert (result["classes"], result["test_accuracy"]) == (["day", "night", "red"], 1)
    assert all(row["file"].startswith(row["prediction"]) for row in cli.predict("model.json", pictures))
    assert cli.train(pictures, "--positive", "red")["classes"] == ["not red", "red"]
    (pictures / "red").rename(pictures / "test")
    assert "parts of a split" in cli.error("train", pictures)
