"""A DataFrame is read as `train` reads a file."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

import tinygrad_lr as tl
from tests.logistic.tables import fit_quietly, fit_with_one_warning, random_classes
from tinygrad_lr.cli import main

TERMS = ["age", "town=Köln", "town=Oslo", "owner=True", "price"]


def people(k=2):
    X, y = random_classes(240, 4, k)
    table = pd.DataFrame(
        {
            "age": np.round(40 + 10 * X[:, 0]),
            "town": np.array(["Bern", "Köln", "Oslo"])[np.digitize(X[:, 1], [-0.5, 0.5])],
            "owner": X[:, 2] > 0,
            "price": [f"${price:,.2f}" for price in 5000 + 900 * X[:, 3]],
        }
    )
    return table, y


def by_hand(table):
    price = table.price.str.replace("[$,]", "", regex=True).astype(float)
    return np.column_stack([table.age, table.town == "Köln", table.town == "Oslo", table.owner, price])


def trained(tmp_path, table, *options, **how_to_write):
    table.to_csv(tmp_path / "table.csv", index=False, **how_to_write)
    files = [str(tmp_path / "table.csv"), "--save", str(tmp_path / "model.json")]
    main(["train", *files, "--test-size", "0", *options])
    return tl.load(tmp_path / "model.json")


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    "respell",
    [
        lambda table: table,
        lambda table: table.astype(object),
        lambda table: table.astype(str),
        lambda table: table.convert_dtypes(),
        lambda table: table.astype({"town": "category"}),
        lambda table: table.set_axis(np.arange(len(table))[::-1] // 2),
        lambda table: table.assign(town=table.town.where(table.index % 7 > 0, " " + table.town + " ")),
    ],
)
def test_text_columns_give_the_model_of_their_terms(respell, k):
    table, y = people(k)
    model, expected = fit_quietly(respell(table), y), fit_quietly(by_hand(table), y)
    assert model.feature_names_in_.tolist() == TERMS
    assert_allclose(model.coef_, expected.coef_)
    reordered = respell(table).iloc[:, ::-1].assign(other="anything")
    for given in (reordered, by_hand(table), pd.DataFrame(by_hand(table), columns=TERMS)):
        assert_allclose(model.predict_proba(given), expected.predict_proba(by_hand(table)))
    assert_allclose(model.decision_function(table[5:6]), expected.decision_function(by_hand(table)[5:6]))


def test_python_and_the_command_line_give_one_model(tmp_path, capsys):
    table, y = people()
    from_file, from_frame = trained(tmp_path, table.assign(y=y)), fit_quietly(table, y)
    assert_allclose(from_file.coef_, from_frame.coef_)
    for given in (pd.read_csv(tmp_path / "table.csv"), by_hand(table)):
        assert_allclose(from_file.predict_proba(given), from_frame.predict_proba(table))
    from_frame.relabelled(["no", "yes"]).save(tmp_path / "frame.json")
    capsys.readouterr()
    main(["predict", str(tmp_path / "frame.json"), str(tmp_path / "table.csv")])
    scored = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert_allclose(scored.probability, from_frame.predict_proba(table)[:, 1])
    assert set(scored.prediction) == {"no", "yes"}


def test_a_saved_model_fills_gaps_and_keeps_its_files_decimal_mark(tmp_path):
    table, y = people()
    table = table[["age", "town"]].assign(age=table.age / 8, y=y)
    model = trained(tmp_path, table, "--missing", "fill", sep=";", decimal=",")
    new = pd.DataFrame({"town": ["Oslo", "Bern"], "age": ["4,125", None]})
    assert_allclose(
        model.predict_proba(new), model.predict_proba([[4.125, 0, 1], [table.age.median(), 0, 0]])
    )


def test_columns_without_names_go_by_position(tmp_path):
    table, y = people()
    table = table[["age", "town"]]
    expected = fit_quietly(table, y).predict_proba(table)
    model = trained(tmp_path, table.assign(y=y), header=False)
    unnamed = pd.read_csv(tmp_path / "table.csv", header=None)
    assert_allclose(model.predict_proba(unnamed), expected)
    assert_allclose(fit_quietly(unnamed[[0, 1]], y).predict_proba(unnamed[[0, 1]]), expected)


def test_the_dtype_category_makes_levels_of_numbers_and_sets_their_order():
    table, y = people()
    table = pd.DataFrame(
        {
            "town": pd.Categorical(table.town, ["Oslo", "Rome", "Bern", "Köln"]),
            "floor": pd.Categorical(table.index % 3),
        }
    )
    assert fit_quietly(table, y).summary().terms[1:] == ["town=Bern", "town=Köln", "floor=1", "floor=2"]


@pytest.mark.parametrize("unfit", [[f"person {i}" for i in range(240)], pd.date_range("2020", periods=240)])
def test_names_and_dates_are_left_out_with_a_warning(unfit):
    table, y = people()
    model, warning = fit_with_one_warning(table.assign(extra=unfit), y)
    assert warning.startswith("Left out 'extra'")
    assert warning in model.summary().notes
    assert_allclose(model.predict_proba(table), fit_quietly(table, y).predict_proba(table))


def test_it_works_in_cross_validation():
    table, y = people(3)
    scores = [cross_val_score(tl.LogisticRegression(), X, y, cv=2) for X in (table, by_hand(table))]
    assert_allclose(*scores)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    ("pure", "named"),
    [(["Bern"], "town=Bern"), (["Oslo"], "town=Oslo"), (["Bern", "Oslo"], "town=Bern and town=Oslo")],
)
def test_the_level_that_separates_is_named_even_if_it_is_the_first(pure, named, k):
    table, y = people(k)
    y[table.town.isin(pure)] = 1
    assert f"separation by {named}:" in fit_with_one_warning(table, y)[1]


def test_the_first_of_two_levels_is_named():
    table, y = people()
    y[~table.owner] = 0
    assert "separation by owner=False:" in fit_with_one_warning(table, y)[1]


def with_cell(table, column, value):
    table = table.astype({column: object})
    table.loc[5, column] = value
    return table


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: with_cell(table, "town", None), "row 5 .*missing value in 'town'"),
        (lambda table: with_cell(table, "age", np.nan), "row 5 .*missing value in 'age'"),
        (lambda table: with_cell(table, "age", np.inf), "row 5.*'age'"),
        (lambda table: with_cell(table, "age", "forty"), "row 5.*'forty'"),
        (lambda table: table.set_axis(["age", "town", "town", "price"], axis=1), "2 columns named 'town'"),
        (lambda table: table[:0], "no rows"),
    ],
)
def test_a_bad_table_is_refused_by_fit_and_by_predict(spoil, cause):
    table, y = people()
    for use in (lambda X: fit_quietly(X, y), fit_quietly(table, y).predict):
        with pytest.raises(ValueError, match=cause) as error:
            use(spoil(table))
        assert "--" not in str(error.value)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: with_cell(table, "town", "Rome"), "row 5 .*unseen level 'Rome' in 'town'"),
        (lambda table: table.rename(columns={"town": "towns"}), "no column 'town'; did you mean 'towns'"),
        (lambda table: pd.DataFrame(by_hand(table), columns=TERMS[::-1]), "same order"),
    ],
)
def test_rows_that_the_model_cannot_score(spoil, cause):
    table, y = people()
    with pytest.raises(ValueError, match=cause):
        fit_quietly(table, y).predict(spoil(table))
