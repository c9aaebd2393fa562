import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tinygrad_lr as tl

VERSION_1 = Path(__file__).with_name("model_version_1.json")


def probabilities(rows):
    return np.array([float(row["probability"] or "nan") for row in rows])


def by_hand(result, table):
    b, income, age, rent, shared = (term["estimate"] for term in result["coefficients"].values())
    Z = (
        b
        + income * table.income
        + age * table.age
        + table.home.map({"own": 0, "rent": rent, "shared": shared})
    )
    return 1 / (1 + np.exp(-Z.to_numpy()))


@pytest.mark.parametrize("options", [[], ["--solver", "gd"], ["--scale", "minmax", "--l2", "3"]])
def test_a_raw_file_in_another_order_and_spelling(cli, loans, options):
    expected = by_hand(cli.train("loans.csv", "--save", "model.json", *options), loans)
    other = loans.assign(home=loans.home.str.upper(), note="x")[["home", "note", "age", "income"]]
    other.to_csv("new.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    rows = cli.predict("model.json", "new.csv")
    np.testing.assert_allclose(probabilities(rows), expected, rtol=1e-9)
    assert [row["prediction"] for row in rows] == np.where(expected > 0.5, "Yes", "No").tolist()
    assert cli.run("predict", "model.json", "new.csv", "--out", "out.csv") == ""
    np.testing.assert_allclose(pd.read_csv("out.csv").probability, expected, rtol=1e-9)


NEW = "income,age,home\n50000,30,boat\n,30,own\n50000,30,own\n,,\n50000,thirty,own\n\n40000,30,rent\n,,\n"


def test_a_row_that_cannot_be_scored_keeps_its_place(cli, loans):
    cli.train("loans.csv", "--save", "model.json")
    Path("new.csv").write_text(NEW)
    rows = cli.predict("model.json", "new.csv")
    assert [row["reason"] for row in rows] == [
        "unseen level 'boat' in 'home'",
        "missing value in 'income'",
        "",
        "missing value in 'income', missing value in 'age', missing value in 'home'",
        "unreadable number 'thirty' in 'age'",
        "",
    ]
    assert all(bool(row["probability"]) == bool(row["prediction"]) != bool(row["reason"]) for row in rows)


def test_a_model_trained_with_fill_fills_from_its_training_rows(cli, loans):
    result = cli.train("loans.csv", "--save", "model.json", "--missing", "fill", "--test-size", 0)
    Path("new.csv").write_text("income,age,home\nNA,30,\n")
    filled = pd.DataFrame({"income": loans.income.median(), "age": 30, "home": loans.home.mode()})
    np.testing.assert_allclose(probabilities(cli.predict("model.json", "new.csv")), by_hand(result, filled))


@pytest.mark.parametrize("count", [1, 300])
def test_files_without_a_header_go_by_position_with_or_without_the_label(cli, loans, count):
    bare = loans[["repaid", "income", "age", "home"]]
    bare.to_csv("bare.csv", header=False, index=False)
    expected = by_hand(cli.train("bare.csv", "--target", "column1", "--save", "model.json"), loans)
    for first in (0, 1):
        bare.iloc[:count, first:].to_csv("new.csv", header=False, index=False)
        np.testing.assert_allclose(probabilities(cli.predict("model.json", "new.csv")), expected[:count])
    bare.iloc[:, 2:].to_csv("new.csv", header=False, index=False)
    assert "has 2 columns" in cli.error("predict", "model.json", "new.csv")
    assert "delete that row" in cli.error("predict", "model.json", "loans.csv")


@pytest.mark.parametrize(
    ("trained_on", "same", "other", "cause"),
    [
        ("{}%", ["40%", "0.4"], "40", "trained on numbers in '%'"),
        ("{}k", ["40k", "40"], "40000", "trained on numbers in 'k'"),
        ("{}", ["40", "$40"], "40%", "take the % off"),
        ("€{}", ["€40", "40"], "$40", "trained on €"),
    ],
)
def test_numbers_in_another_unit_are_refused(cli, loans, trained_on, same, other, cause):
    loans.assign(age=loans.age.map(trained_on.format)).to_csv("loans.csv", index=False, encoding="utf-8")
    cli.train("loans.csv", "--features", "age", "--save", "model.json")
    expected = probabilities(cli.predict("model.json", "loans.csv"))[loans.age == 40][0]
    for cell in same:
        Path("new.csv").write_text(f"age\n{cell}\n", "utf-8")
        np.testing.assert_allclose(probabilities(cli.predict("model.json", "new.csv")), [expected])
    Path("new.csv").write_text(f"age\n{other}\n")
    assert cause in cli.error("predict", "model.json", "new.csv")


def test_a_word_for_a_unit_may_be_left_off_but_not_changed(cli, loans):
    loans.assign(age=loans.age.map("{} years".format)).to_csv("loans.csv", index=False)
    result = cli.train("loans.csv", "--features", "age", "--save", "model.json")
    b, w = (term["estimate"] for term in result["coefficients"].values())
    Path("new.csv").write_text("age\n40 years\n40\n40 months\n")
    expected = 1 / (1 + np.exp(-(b + w * np.array([40, 40, np.nan]))))
    np.testing.assert_allclose(probabilities(cli.predict("model.json", "new.csv")), expected)


def test_a_repeated_header_keeps_its_place(cli):
    Path("new.csv").write_text("group,x\na,0\n" * 2)
    np.testing.assert_allclose(probabilities(cli.predict(VERSION_1, "new.csv")), [1 / 4, np.nan, 1 / 4])


def test_one_column_with_decimal_commas_and_a_gap(cli, loans):
    result = cli.train("loans.csv", "--features", "age", "--save", "model.json")
    b, w = (term["estimate"] for term in result["coefficients"].values())
    Path("new.csv").write_text("age\n30,5\n\n41\n\n")
    expected = 1 / (1 + np.exp(-(b + w * np.array([30.5, np.nan, 41]))))
    np.testing.assert_allclose(probabilities(cli.predict("model.json", "new.csv")), expected)


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (("=1+1", "@SUM(A1)"), {"'=1+1", "'@SUM(A1)"}),
        (("-ve", "+ve"), {"'-ve", "'+ve"}),
        ((-1, 1), {"-1", "1"}),
    ],
)
def test_labels_never_become_formulas(cli, loans, labels, written):
    loans.assign(repaid=np.where(loans.repaid == "Yes", *labels)).to_csv("loans.csv", index=False)
    cli.train("loans.csv", "--save", "model.json")
    assert {row["prediction"] for row in cli.predict("model.json", "loans.csv")} == written


def test_the_csv_is_utf_8_whatever_the_console(cli, loans):
    loans.assign(repaid=np.where(loans.repaid == "Yes", "是", "否")).to_csv("loans.csv", index=False)
    cli.train("loans.csv", "--save", "model.json")
    command = [sys.executable, "-m", "tinygrad_lr", "predict", "model.json", "loans.csv"]
    done = subprocess.run(command, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert set(pd.read_csv(io.BytesIO(done.stdout)).prediction) == {"是", "否"}


def test_images_keep_their_place_and_their_names_stay_text(cli, pictures):
    cli.train(pictures, "--save", "model.json")
    (pictures / "day" / "01.png").write_text("not an image")
    (pictures / "night" / "14.png").rename(pictures / "=1+1.png")
    rows = cli.predict("model.json", pictures)
    assert [(row["file"], row["prediction"]) for row in rows[:3]] == [
        ("'=1+1.png", "night"),
        ("day/00.png", "day"),
        ("day/01.png", ""),
    ]
    assert "corrupt" in rows[2]["reason"]
    assert [row["prediction"] for row in rows[3:]] == ["day"] * 13 + ["night"] * 14
    (alone,) = cli.predict("model.json", pictures / "day" / "00.png")
    assert float(alone["probability"]) == pytest.approx(float(rows[1]["probability"]))
    assert "is one image" in cli.error("train", pictures / "day" / "00.png")
    assert "trained on images" in cli.error("predict", "model.json", "model.json")


@pytest.mark.parametrize("named", [True, False])
def test_a_model_saved_from_python(cli, loans, named):
    X = loans[["age", "income"]]
    given = X if named else X.to_numpy()
    model = tl.LogisticRegression().fit(given, loans.repaid)
    model.save("model.json")
    X.to_csv("new.csv", index=False)
    rows = cli.predict("model.json", "loans.csv" if named else "new.csv")
    np.testing.assert_allclose(probabilities(rows), model.predict_proba(given)[:, 1])
    assert [row["prediction"] for row in rows] == model.predict(given).tolist()


@pytest.mark.parametrize(("labels", "positive"), [(("Yes", "No"), "No"), ((1, 0), 0), ((2, -1), 2)])
def test_python_loads_a_model_with_the_files_own_units_and_labels(cli, loans, labels, positive):
    table = loans[["income", "age"]].assign(y=np.where(loans.repaid == "Yes", *labels))
    table.to_csv("t.csv", index=False)
    options = ["--positive", positive, "--scale", "standard", "--test-size", 0]
    result = cli.train("t.csv", "--save", "model.json", *options)
    model = tl.load("model.json")
    assert model.classes_[1] == positive
    assert model.score(table[["income", "age"]], table.y) == result["train_accuracy"] > 0.7


def test_a_version_1_file_still_scores(cli):
    Path("new.csv").write_text("group,x\na,0\nb,0\na,1\nb,\n")
    # Its odds are 1/3, times 9 where x is 1 and times 3 in group b. It fills a missing x with 0.5.
    np.testing.assert_allclose(probabilities(cli.predict(VERSION_1, "new.csv")), [1 / 4, 1 / 2, 3 / 4, 3 / 4])


@pytest.mark.parametrize(
    "damage",
    [
        lambda inputs: inputs.update(kind="video"),
        lambda inputs: inputs.update(classes=["Yes"]),
        lambda inputs: inputs["features"].pop(),
        lambda inputs: inputs["features"].reverse(),
        lambda inputs: inputs["features"][0].update(fill="ten"),
        lambda inputs: inputs["features"][0].update(fill=10**400),
        lambda inputs: inputs["features"][0].update(largest="ten"),
        lambda inputs: inputs["features"][1].update(fill="c"),
        lambda inputs: inputs["features"][1].update(levels=["a", "a"]),
    ],
)
def test_damaged_inputs_in_a_model_file(cli, loans, damage):
    saved = json.loads(VERSION_1.read_text())
    damage(saved["inputs"])
    Path("model.json").write_text(json.dumps(saved))
    assert "damaged" in cli.error("predict", "model.json", "loans.csv")


def test_bad_input_is_one_line_and_writes_nothing(cli, loans):
    cli.train("loans.csv", "--save", "model.json")
    Path("out.csv").write_text("kept")
    Path("cut.json").write_text(Path("model.json").read_text()[:200])
    loans.rename(columns={"age": "ages"}).to_csv("renamed.csv", index=False)
    loans.to_csv("bare.csv", index=False, header=False)
    for arguments, cause in [
        ("model.json renamed.csv --out out.csv", "no column 'age'; did you mean 'ages'"),
        ("model.json bare.csv", "no header"),
        ("model.json .", "trained on a table"),
        ("model.json photo.png", "is an image"),
        ("model.json absent.csv", "absent.csv"),
        ("absent.json loans.csv", "absent.json"),
        ("cut.json loans.csv", "cut.json"),
        ("loans.csv model.json", "name one that train --save"),
        ("model.json loans.csv --out scores.xlsx", "--out writes a .csv file"),
        ("model.json loans.csv --out loans.csv", "would overwrite"),
        ("model.json loans.csv --out model.json", "would overwrite"),
    ]:
        assert cause in cli.error("predict", *arguments.split())


def test_the_threshold_of_train_holds_until_predict_is_given_another(cli, loans):
    expected = by_hand(cli.train("loans.csv", "--save", "model.json", "--threshold", 0.2), loans)
    for options, threshold in (([], 0.2), (["--threshold", 0.7], 0.7)):
        rows = cli.predict("model.json", "loans.csv", *options)
        np.testing.assert_allclose(probabilities(rows), expected)
        assert [row["prediction"] == "Yes" for row in rows] == (expected > threshold).tolist()
    assert (tl.load("model.json").predict(loans) == "Yes").tolist() == (expected > 0.2).tolist()


@pytest.mark.parametrize("rows", [slice(None), slice(1), [17, 4, 90]])
@pytest.mark.parametrize("last", ["age", "rents"])
def test_an_index_is_never_taken_for_a_feature(cli, loans, rows, last):
    table = loans.assign(rents=1 * (loans.home == "rent"), y=1 * (loans.repaid == "Yes"))[
        ["income", last, "y"]
    ]
    table.to_csv("bare.csv", header=False, index=False)
    cli.train("bare.csv", "--save", "model.json")
    assert len(cli.predict("model.json", "bare.csv")) == 300
    table.iloc[rows, :2].to_csv("new.csv", header=False)
    assert "ambiguous" in cli.error("predict", "model.json", "new.csv")


def test_levels_that_differ_in_case_alone_keep_their_own_weights(cli):
    rows = ["AA,1"] * 3 + ["AA,0", "Aa,0", "Aa,1", "aa,1"] + ["aa,0"] * 3
    Path("genes.csv").write_text("\n".join(["gene,y", *rows]))
    cli.train("genes.csv", "--test-size", 0, "--save", "model.json")
    Path("new.csv").write_text("gene\naa\nAA\naA\n")
    np.testing.assert_allclose(probabilities(cli.predict("model.json", "new.csv")), [1 / 4, 3 / 4, np.nan])


def test_a_label_is_never_taken_for_a_feature(cli, loans):
    table = loans.assign(y=1 * (loans.repaid == "Yes"))[["income", "age", "y"]]
    table.to_csv("indexed.csv", header=False)
    cli.train("indexed.csv", "--save", "model.json")
    table.iloc[:, :2].to_csv("new.csv", header=False)
    assert cli.predict("model.json", "new.csv") == cli.predict("model.json", "indexed.csv")
    table.to_csv("new.csv", header=False, index=False)
    assert "ambiguous" in cli.error("predict", "model.json", "new.csv")


def test_an_index_that_counts_up_is_noticed_even_where_every_number_is_plausible(cli):
    Path("bare.csv").write_text("0,0,0\n1,1,0\n2,0,1\n3,1,1\n2,1,0\n1,0,1\n" * 3)
    cli.train("bare.csv", "--save", "model.json")
    Path("new.csv").write_text("0,2,0\n1,1,1\n2,0,1\n")
    assert "ambiguous" in cli.error("predict", "model.json", "new.csv")
