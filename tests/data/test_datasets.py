"""Choosing columns, leaving out rows, and learning the encoding from the training rows alone."""

import numpy as np
import pandas as pd
import pytest

from tinygrad_lr.data import encoding, limits
from tinygrad_lr.data.datasets import table_dataset
from tinygrad_lr.data.splitting import split_rows
from tinygrad_lr.data.tables import read_table

M = 100
TRAIN, TEST = split_rows(M)
x = np.random.default_rng(0).normal(size=M).round(3)
y = np.arange(M) % 2


@pytest.fixture
def prepare(tmp_path):
    def prepare(columns, **options):
        pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
        return table_dataset(read_table(tmp_path / "table.csv"), **options)

    return prepare


def changed(values, rows, value):
    values = np.array(values, object)
    values[rows] = value
    return values


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("", range(M), "a row counter"),
        ("", np.arange(M) * 37 % 151, "a row counter"),
        ("Unnamed: 0", np.arange(M) % 60, "a row counter"),
        (
            "age",
            changed(np.arange(M) % 30, slice(20), "unknown"),
            "numbers mixed with text such as 'unknown'",
        ),
        ("mass", [f"{50 + i % 30} {'kg' if i % 3 else 'lb'}" for i in range(M)], "numbers in several units"),
        ("day", [f"{1 + i % 28} Jan" for i in range(M)], "dates"),
        ("hour", [f"{1 + i % 12}pm" for i in range(M)], "dates"),
        ("ref", [f"{1000 + 3 * i}A" for i in range(M)], "an id or free text"),
        ("case", np.arange(M)[::-1] + 1, "a row counter"),
        ("CustomerId", np.arange(M) * 37 + 15_000, "an id"),
        ("ref", [f"A-{i}" for i in range(M)], "an id or free text"),
        ("comment", [f"seen {i % 80} times, all well" for i in range(M)], "an id or free text"),
        ("visit", [f"2024-03-0{1 + i % 4}" for i in range(M)], "dates"),
        ("visit", [f"{1 + i % 4}.3.2024" for i in range(M)], "dates"),
        ("visit", [f"Mar {1 + i % 4}, 2024" for i in range(M)], "dates"),
        ("site", ["Oslo", "oslo "] * 50, "constant"),
        ("version", [3] * M, "constant"),
        ("cabin", changed(x, slice(70), None), "mostly empty"),
    ],
)
def test_unfit_columns_are_left_out_with_the_reason(prepare, name, values, reason):
    data = prepare({name: values, "x": x, "y": y})
    assert data.inputs.terms == ["x"]
    assert data.rows_used == M
    assert f"'{name or 'column1'}' ({reason}" in data.notes[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", np.arange(M) * 37 + 15_000),
        ("paid", np.arange(M) * 37 + 15_000),
        ("year", 1990 + np.arange(M) % 30),
    ],
)
def test_whole_numbers_that_measure_something_stay(prepare, name, values):
    assert prepare({name: values, "x": x, "y": y}).inputs.terms == [name, "x"]


def test_named_features_are_used_as_they_are_and_in_order(prepare):
    data = prepare({"id": range(M), "x": x, "z": y, "y": y}, features=["X", "id"], categorical=["z"])
    assert data.inputs.terms == ["x", "id"]
    assert data.notes == ["Left out 'z': named in --categorical, but not in --features."]


def test_a_few_amounts_with_a_unit_are_levels_and_many_are_numbers(prepare):
    weights = [f"{50 + i % 40} kg" for i in range(M)]
    data = prepare(
        {"dose": ["5 mg", "10 mg"] * 50, "weight": changed(weights, 1, "51kg"), "y": y}, test_size=0
    )
    assert data.inputs.terms == ["dose=5 mg", "weight"]
    assert data.train.X[:3, 1].tolist() == [50, 51, 52]
    for odd in ("112 lb", "51 Kg", "900"):
        with pytest.raises(ValueError, match=f"row 3, column 'weight' holds '{odd}'"):
            prepare({"weight": changed(weights, 1, odd), "y": y})


@pytest.mark.parametrize("last", ["12+", "12th"])
def test_a_dozen_levels_that_look_like_numbers_are_still_levels(prepare, last):
    ordinals = ["1st", "2nd", "3rd", *(f"{n}th" for n in range(4, 12))]
    levels = [*(ordinals if last == "12th" else range(1, 12)), last, last]
    assert len(prepare({"grade": (levels * 8)[:M], "y": y}, test_size=0).inputs.terms) == 11


def test_long_codes_stay_different_levels(prepare):
    codes = [f"{10**22 + i % 2}" for i in range(M)]
    assert prepare({"code": codes, "y": y}, categorical=["code"]).inputs.terms == [f"code={codes[1]}"]


def test_a_column_that_ends_up_with_no_term_is_named(prepare):
    data = prepare({"x": x, "kind": changed(["a"] * M, TEST[0], "b"), "y": y})
    assert "No term for 'kind'" in data.notes[0]


def test_levels_become_indicators_against_the_first(prepare):
    columns = {"size": ["small", "Large", "medium", "Large"] * 25, "floor": [10, 9, 2, 9] * 25, "y": y}
    data = prepare(columns, categorical=["floor"], test_size=0)
    assert data.inputs.terms == ["size=medium", "size=small", "floor=9", "floor=10"]
    assert data.train.X[:3].tolist() == [[0, 1, 0, 1], [0, 0, 1, 0], [1, 0, 0, 0]]


@pytest.mark.parametrize("word", ["twelve", "1O", "inf", "1e999"])
def test_a_stray_word_in_a_number_column_names_its_cell(prepare, word):
    with pytest.raises(ValueError, match="row 9, column 'x' holds"):
        prepare({"x": changed(x, 7, word), "y": y})


def test_incomplete_rows_are_counted_by_column(prepare):
    data = prepare({"x": changed(x, [1, 2], "NA"), "z": changed(x, [2, 3, 4], "?"), "y": changed(y, 9, None)})
    assert data.rows_used == M - 5
    assert "Left out 5 rows with missing cells: 2 in 'x', 3 in 'z', 1 in 'y'." in data.notes[0]


def test_fill_values_come_from_the_training_rows(prepare):
    numbers = changed(changed(x, TEST, 1000.0), TEST[0], None)
    kinds = changed(changed(["a"] * M, TRAIN[:45], "b"), TEST[0], None)  # "a" is commoner overall
    data = prepare({"x": numbers, "kind": kinds, "y": y}, missing="fill")
    assert data.rows_used == M
    assert data.test.X[sorted(TEST).index(TEST[0])].tolist() == [np.median(x[TRAIN]), 1]


def test_a_test_row_with_an_unseen_level_is_counted_and_left_out(prepare):
    data = prepare({"x": x, "kind": changed(["a", "b"] * 50, TEST[0], "c"), "y": y})
    assert data.inputs.terms == ["x", "kind=b"]
    assert data.rows_used == M
    assert data.test.X[:, 0].tolist() == x[np.sort(TEST[1:])].tolist()
    assert data.test.y.tolist() == y[np.sort(TEST[1:])].tolist()
    assert "Left 1 test row out" in data.notes[-1]


@pytest.mark.parametrize(
    ("labels", "positive", "classes"),
    [
        (["Yes", "no"], None, ["no", "Yes"]),
        ([10, 9], None, ["9", "10"]),
        ([1.0, -1.0], None, ["-1", "1"]),
        (["Yes", "no"], "NO", ["Yes", "no"]),
        ([1, 0], "0.0", ["1", "0"]),
    ],
)
def test_the_later_label_is_class_1_unless_one_is_named(prepare, labels, positive, classes):
    data = prepare({"x": x, "y": labels * 50}, positive=positive, test_size=0)
    assert data.inputs.classes == classes
    assert data.train.y[:2].tolist() == ([0, 1] if positive else [1, 0])


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"x": x, "outcome": y}, {"target": "outcom"}, "did you mean 'outcome'"),
        ({"x": x, "y": y}, {"features": ["weight"]}, "its columns are 'x', 'y'"),
        ({"x": x, "y": y}, {"features": ["x", "y"]}, "'y' is the label"),
        ({"x": x, "y": y}, {"positive": "yes"}, "choose from '0', '1'"),
        ({"y": y, "x": x}, {}, "'x' looks like a measurement.*--target, such as 'y'$"),
        ({"x": x, "y": y * 0}, {}, "at least two values, but has 1"),
        ({"x": x, "y": changed(y, 5, 2)}, {}, "'2' is on only 1 row, first in row 7"),
        ({"x": x, "y": changed(y * 0, TEST[0], 1)}, {}, "every training row has the label '0'"),
        ({"x": changed(x, y == 1, None), "y": y}, {}, "every complete row has the label '0'"),
        ({"id": range(M), "y": y}, {}, "no column is fit to be a feature"),
        (
            {"x": x, "y": changed(["no", "yes"] * 50, [3, 4, 5, 6], "yse")},
            {"positive": "yes"},
            "'yse' is on only 4",
        ),
        ({"x": x, "y": changed(y, 5, 0.1)}, {}, "'0.1' is on only 1 row"),
        ({"x": x, "y": [0.5, 1.5, 2.25, 3] * 25}, {}, "looks like a measurement"),
        ({"x": x, "age": 20 + np.arange(M) % 15}, {}, "'age' looks like a measurement"),
        ({"x": x, "mass": [f"{i % 15} kg" for i in range(M)]}, {}, "'mass' looks like a measurement"),
        ({"x": x, "y": y}, {"exclude": ["y"]}, "cannot be excluded"),
        ({"x": x, "y": y}, {"exclude": ["x"]}, "all are excluded"),
        ({"x": x, "y": y}, {"exclude": ["xx"]}, "did you mean 'x'"),
        ({"x": x, "y": y}, {"exclude": ["x"], "features": ["x"]}, "takes away every column"),
        ({"intercept": x, "y": y}, {}, "rename that column"),
    ],
)
def test_a_table_that_cannot_be_fitted_says_why(prepare, columns, options, cause):
    with pytest.raises(ValueError, match=cause):
        prepare(columns, **options)


def test_a_design_past_the_limits_is_refused(prepare, monkeypatch):
    with pytest.raises(ValueError, match="1,002 categories"):
        prepare({"code": range(1002), "y": [0, 1] * 501}, categorical=["code"])
    monkeypatch.setattr(limits, "MAX_CELLS", 300)
    with pytest.raises(ValueError, match="100 rows by 4 terms is too large"):
        prepare({"kind": list("abcde") * 20, "y": y})


def test_a_label_with_very_many_values_is_refused_from_a_sample(prepare):
    with pytest.raises(ValueError, match="has at least 10,000"):
        prepare({"x": np.arange(20_000) % 2, "name": [f"n{i}" for i in range(20_000)]})


def test_free_text_in_a_long_table_is_recognised_from_a_sample(prepare):
    m = 100 * limits.MAX_LEVELS + 2
    data = prepare(
        {"name": [f"n{i}" for i in range(m)], "kind": ["a", "b"] * (m // 2), "y": np.arange(m) % 2}
    )
    assert data.inputs.terms == ["kind=b"]


def test_five_rows_make_a_class_and_so_does_any_value_that_is_meant(prepare):
    assert prepare({"x": x, "y": changed(y, range(5), 2)}).inputs.classes == ["0", "1", "2"]
    assert len(prepare({"x": x, "y": np.arange(M) % 12}).inputs.classes) == 12
    labels = changed([0.5, 1.5] * 50, TRAIN[0], 2.5)
    assert prepare({"x": x, "y": labels}, categorical=["y"]).inputs.classes == ["0.5", "1.5", "2.5"]


def test_a_class_that_no_training_row_has_is_named_and_left_out(prepare):
    labels = changed(["b", "c"] * 50, TEST[0], "a")
    data = prepare({"x": x, "y": labels}, categorical=["y"])
    assert data.inputs.classes == ["b", "c"]
    assert data.test.y.tolist() == y[np.sort(TEST[1:])].tolist()
    assert "No training row has the label 'a'" in data.notes[0]


def test_one_class_against_the_rest(prepare):
    data = prepare({"x": x, "y": ["a", "b", "c", "d"] * 25}, positive="C", test_size=0)
    assert (data.inputs.classes, data.train.y[:4].tolist()) == (["not c", "c"], [0, 0, 1, 0])


def test_an_excluded_column_costs_no_rows_and_raises_no_error(prepare):
    data = prepare({"x": x, "z": changed(changed(x, [1, 2], None), 7, "ten"), "y": y}, exclude=["Z"])
    assert (data.inputs.terms, data.rows_used) == (["x"], M)


def test_losing_most_rows_takes_a_choice(prepare):
    columns = {"a": changed(x, range(30), None), "b": changed(x[::-1], range(30, 55), None), "y": y}
    with pytest.raises(
        ValueError, match=r"55 of the 100 rows.*--missing fill.*--exclude.*'a'.*--missing drop"
    ):
        prepare(columns)
    assert prepare(columns, missing="drop").rows_used == 45
    assert prepare(columns, missing="fill").rows_used == M
    assert prepare({"x": x, "y": changed(y, range(70), None)}).rows_used == 30  # no choice can keep those


@pytest.mark.parametrize(
    ("spellings", "levels"),
    [
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["RrYy", "RRYY", "rryy", "Rryy"], ["RRYY", "RrYy", "Rryy", "rryy"]),
        (["B", "b"], ["B", "b"]),
        (["Co", "CO"], ["CO", "Co"]),
        (["M", "M", "m", "F", "F", "f"], ["F", "M"]),
        (["XX", "XX", "xx", "XY"], ["XX", "XY"]),
        (["No", "No", "NO", "no", "Yes"], ["No", "Yes"]),
    ],
)
def test_case_parts_levels_only_where_it_is_a_code_and_a_merge_is_told(prepare, spellings, levels):
    data = prepare({"kind": np.resize(spellings, M), "y": y}, test_size=0)
    assert data.inputs.features[0].levels == levels
    assert data.train.X.any(axis=0).all()
    assert any(note.startswith("Read") for note in data.notes) == (len(set(spellings)) > len(levels))


def test_a_long_table_is_encoded_on_threads_to_the_same_numbers(prepare, monkeypatch):
    columns = {"kind": np.resize(list("abc"), M), "x": x, "y": y}
    expected = prepare(columns).train.X
    monkeypatch.setattr(encoding, "_ROWS_FOR_THREADS", 1)
    np.testing.assert_array_equal(prepare(columns).train.X, expected)
