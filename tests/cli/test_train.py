import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from PIL import Image
from sklearn import linear_model, metrics
from sklearn.model_selection import train_test_split

import tinygrad_lr as tl
from tinygrad_lr.cli.scores import Scores
from tinygrad_lr.data.datasets import Rows

TERMS = ["intercept", "income", "age", "home=rent", "home=shared"]


def design(loans):
    X = np.column_stack([loans.income, loans.age, loans.home == "rent", loans.home == "shared"])
    return X, (loans.repaid == "Yes").to_numpy(int)


def column(result, key):
    return np.array([term[key] for term in result["coefficients"].values()])


@pytest.mark.parametrize("scale", ["none", "standard", "minmax", "global-minmax"])
def test_the_fit_is_that_of_statsmodels_in_the_files_own_units(cli, loans, scale):
    X, y = design(loans)
    expected = sm.Logit(y, sm.add_constant(X)).fit(disp=0)
    result = cli.train("loans.csv", "--test-size", 0, "--scale", scale)
    assert list(result["coefficients"]) == TERMS
    np.testing.assert_allclose(column(result, "estimate"), expected.params, rtol=1e-6)
    np.testing.assert_allclose(column(result, "std_err"), expected.bse, rtol=1e-6)
    assert result["deviance"] == pytest.approx(-2 * expected.llf)
    assert (result["rows_used"], result["test_accuracy"]) == (300, None)
    assert result["baseline_accuracy"] == pytest.approx(1 - y.mean())


def test_the_split_and_the_scores_are_those_of_scikit_learn(cli, loans):
    X_train, X_test, y_train, y_test = train_test_split(*design(loans), test_size=0.3, random_state=7)
    A = sm.Logit(y_train, sm.add_constant(X_train)).fit(disp=0).predict(sm.add_constant(X_test))
    result = cli.train("loans.csv", "--test-size", 0.3, "--seed", 7)
    assert result["test_accuracy"] == pytest.approx(metrics.accuracy_score(y_test, A > 0.5))
    assert result["baseline_accuracy"] == pytest.approx(1 - y_test.mean())
    assert result["test_log_loss"] == pytest.approx(metrics.log_loss(y_test, A))
    assert result["test_auc"] == pytest.approx(metrics.roc_auc_score(y_test, A))
    assert result["confusion_matrix"] == metrics.confusion_matrix(y_test, A > 0.5).tolist()


def test_scores_with_ties_saturation_or_one_class():
    model = tl.LogisticRegression().fit([[0], [0], [1], [1]], [0, 1, 0, 1])
    model.coef_[:], model.intercept_[:] = 1, 0  # the logits are X itself
    scores = Scores.measure(model, Rows(np.array([[-800.0], [0], [0], [-800]]), np.array([0, 0, 1, 1])), 0)
    assert (scores.auc, scores.accuracy, scores.recall) == (0.5, 0.5, 0)
    assert scores.log_loss == pytest.approx((800 + 2 * np.log(2)) / 4)
    one_class = Scores.measure(model, Rows(np.ones((2, 1)), np.array([1, 1])), majority=0)
    assert one_class.baseline == 0
    assert np.isnan([one_class.auc, scores.precision]).all()


@pytest.mark.parametrize("threshold", [0.5, 0.2])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_precision_and_recall_follow_the_threshold_and_the_weights(cli, loans, threshold, class_weight):
    X_train, X_test, y_train, y_test = train_test_split(*design(loans), test_size=0.2, random_state=0)
    peer = linear_model.LogisticRegression(
        C=1e12, solver="newton-cholesky", class_weight=class_weight, tol=1e-10
    )
    answers = peer.fit(X_train, y_train).predict_proba(X_test)[:, 1] > threshold
    weights = ["--class-weight", class_weight] if class_weight else []
    result = cli.train("loans.csv", "--threshold", threshold, *weights)
    np.testing.assert_allclose(column(result, "estimate")[1:], peer.coef_[0], rtol=1e-5)
    assert result["confusion_matrix"] == metrics.confusion_matrix(y_test, answers).tolist()
    assert result["test_precision"] == pytest.approx(metrics.precision_score(y_test, answers))
    assert result["test_recall"] == pytest.approx(metrics.recall_score(y_test, answers))
    text = cli.run("train", "loans.csv", "--threshold", threshold, *weights)
    assert f"It finds {np.sum(answers & y_test)} of the {y_test.sum()} test rows that are 'Yes'" in text


@pytest.mark.parametrize("options", [[], ["--scale", "standard"], ["--solver", "gd"]])
def test_one_huge_cell_is_named_by_its_row_in_the_file(cli, loans, options):
    row = np.flatnonzero(loans.repaid == "No")[40]  # against the trend, so that it cannot just be certain
    loans.loc[[1, row], "income"] = [np.nan, 1e20]
    loans.to_csv("loans.csv", index=False)
    error = cli.error("train", "loans.csv", "--test-size", 0, *options)
    assert f"row {row + 2}, column 'income' holds '1e+20'" in error


def test_a_first_level_that_separates_is_named(cli, loans):
    loans.assign(repaid=loans.repaid.where(loans.home != "own", "No")).to_csv("loans.csv", index=False)
    (warning,) = cli.train("loans.csv")["warnings"]
    assert "home=own" in warning
    assert "home=rent" not in warning


def test_the_tutorials_recipe_step_for_step(cli, loans):
    X, y = design(loans)
    X = X[:, :2]
    low, span = X.min(), np.ptp(X)
    X, _, y, _ = train_test_split((X - low) / span, y, test_size=0.2, random_state=0)
    W, b, costs = np.zeros(2), 0.0, []
    for _ in range(1000):
        A = 1 / (1 + np.exp(-(X @ W + b)))
        costs.append(-np.mean(y * np.log(A) + (1 - y) * np.log(1 - A)))
        W, b = W - 0.003 * (A - y) @ X / len(y), b - 0.003 * np.mean(A - y)

    recipe = "loans.csv --features income,age --solver gd --steps 1000 --learning-rate 0.003"
    options = [*recipe.split(), "--scale", "global-minmax"]
    result = cli.train(*options)
    np.testing.assert_allclose(result["costs"], costs, rtol=1e-10)
    np.testing.assert_allclose(column(result, "estimate"), [b - low * W.sum() / span, *W / span], rtol=1e-8)
    assert column(result, "std_err").tolist() == [None] * 3
    assert "predicts one class only" in result["warnings"][0]
    text = cli.run("train", *options)
    assert "predicts one class only" in text
    assert f"{costs[900]:.6f}" in text


def test_descent_scales_a_table_by_default_and_so_reaches_the_optimum(cli, loans):
    descent, newton = cli.train("loans.csv", "--solver", "gd"), cli.train("loans.csv")
    np.testing.assert_allclose(column(descent, "estimate"), column(newton, "estimate"), rtol=1e-5)
    assert descent["warnings"] == newton["warnings"] == []


def test_the_penalty_acts_on_the_scaled_columns(cli, loans):
    X, y = design(loans)
    expected = linear_model.LogisticRegression(C=1 / 25, tol=1e-10).fit((X - X.mean(0)) / X.std(0), y)
    result = cli.train("loans.csv", "--l2", 25, "--scale", "standard", "--test-size", 0)
    np.testing.assert_allclose(column(result, "estimate")[1:], expected.coef_[0] / X.std(0), rtol=1e-5)


def test_the_text_tells_the_choices_and_the_figures(cli, loans):
    result, text = (
        cli.train("loans.csv", "--positive", "no"),
        cli.run("train", "loans.csv", "--positive", "no"),
    )
    for part in (
        "The label is 'repaid': class 1 is 'No'",
        "'id' (an id)",
        f"{100 * result['test_accuracy']:.4f} %",
        f"{100 * result['baseline_accuracy']:.4f} %",
        f"{result['test_auc']:.4f}",
        "predicted Yes",
        "log-odds of the class 'No'",
        "home=rent",
    ):
        assert part in text
    assert result["coefficients"]["income"]["estimate"] < 0


def test_separation_is_named_once(cli):
    pd.DataFrame({"dose": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}).to_csv("t.csv", index=False)
    (warning,) = cli.train("t.csv", "--test-size", 0)["warnings"]
    assert "separation" in warning.lower()
    assert "dose" in warning
    assert " ".join(cli.run("train", "t.csv", "--test-size", 0).split()).count(warning) == 1


def test_a_folder_of_images_with_odd_ones_and_strays(cli, pictures):
    Image.new("L", (30, 30), 20).save(pictures / "night" / "grey.JPG")
    Image.new("RGBA", (8, 9), (0, 0, 0, 0)).save(pictures / "day" / "clear.png")
    for stray in ("README.txt", "day/Thumbs.db", "day/._00.png", ".DS_Store"):
        (pictures / stray).write_text("not an image")
    result = cli.train(pictures)
    assert (result["rows_used"], result["classes"]) == (32, ["day", "night"])
    assert len(result["coefficients"]) == 1 + 9 * 8 * 3
    assert result["test_accuracy"] == 1
    assert "Skipped 2 stray files" in " ".join(result["notes"])
    assert len(cli.run("train", pictures).splitlines()) < 80


def test_bad_image_folders(cli, pictures):
    assert "--target is for a table" in cli.error("train", pictures, "--target", "y")
    assert "at least two subfolders" in cli.error("train", pictures / "day")
    (pictures / "day" / "03.png").write_bytes((pictures / "day" / "03.png").read_bytes()[:80])
    assert "03.png is corrupt" in cli.error("train", pictures, "--save", "model.json")
    (pictures / "day").rename(pictures / "Train")
    (pictures / "night").rename(pictures / "test")
    assert "parts of a split" in cli.error("train", pictures)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "absent.csv: No such file"),
        ("loans.csv --target repayed", "did you mean 'repaid'"),
        ("loans.csv --target age", "looks like a measurement"),
        ("loans.csv --target home --threshold 0.3", "add --positive"),
        ("loans.csv --threshold 20", "a probability between 0 and 1"),
        ("loans.csv --exclude agee", "did you mean 'age'"),
        ("loans.csv --test-size 20", "--test-size"),
        ("loans.csv --steps 0", "--steps"),
        ("loans.csv --l2 nan", "--l2"),
        ("loans.csv --seed -1", "--seed"),
        ("loans.csv --solver adam", "newton"),
        ("loans.csv --sheet Data", "not an xlsx"),
        ("loans.csv --save ./loans.csv", "would overwrite an input"),
        ("loans.csv --save out --report out", "would overwrite the file of --save"),
        ("loans.csv --save model.json --report absent/report.html", "does not exist"),
        ("loans.csv --report other.CSV", "--report writes a .html file"),
        ("loans.csv --report .", "is a folder"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(cli, loans, arguments, cause):
    assert cause in cli.error("train", *arguments.split())


@pytest.mark.parametrize("command", ["train loans.csv", "predict model.json loans.csv"])
def test_a_missing_extra_is_one_line(cli, loans, command):
    program = (
        "import runpy, sys; sys.modules['pandas'] = None; runpy.run_module('tinygrad_lr', None, '__main__')"
    )
    done = subprocess.run([sys.executable, "-c", program, *command.split()], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert 'pip install ".[data]"' in done.stderr
