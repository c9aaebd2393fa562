import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tinygrad_lr as tl
from tests.logistic.tables import D_X, D_Y, fit_quietly, random_classes
from tinygrad_lr.logistic.estimator import model_file, read_model, write_model

VERSION_1 = Path(__file__).with_name("model_version_1.json")
VERSION_2 = VERSION_1.with_name("model_version_2.json")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (["nö", "∂ yes"], {}),
        ([False, True], {"solver": "gd", "max_iter": np.int64(5)}),
        ([-1, 1], {"l2": np.float32(2), "class_weight": {np.int64(-1): 2}, "fit_intercept": False}),
        ([0.5, 2.0], {"class_weight": "balanced"}),
        ([0, 1], {"class_weight": {}}),
        (["a", "b", "c"], {}),
        ([3, 5, 8, 13], {"l2": 1, "fit_intercept": False}),
    ],
)
def test_a_loaded_model_is_the_one_that_was_saved(path, classes, settings):
    X, y = random_classes(k=len(classes))
    X, y = pd.DataFrame(X, columns=["a", "b", "c"]).assign(constant=0), np.array(classes)[y]
    model = fit_quietly(X, y, **settings)
    model.save(path)
    loaded = tl.load(str(path))
    assert loaded.get_params() == model.get_params()
    for name in ("coef_", "intercept_", "classes_", "costs_", "n_iter_", "feature_names_in_"):
        assert_array_equal(getattr(loaded, name), getattr(model, name), strict=True)
    assert str(loaded.summary()) == str(model.summary())
    assert loaded.graph(X, y).item() == model.graph(X, y).item()


def test_inputs_survive_loading_and_saving_again_until_the_features_change(path):
    write_model(path, fit_quietly(D_X, D_Y), {"levels": ["a", None]})
    tl.load(path).save(path)
    model, inputs = read_model(path)
    assert inputs == {"levels": ["a", None]}
    model.fit(D_X, D_Y).save(path)
    assert read_model(path)[1] is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_file_still_loads(path, encoding):
    path.write_text(VERSION_1.read_text("utf-8"), encoding)
    model, doses = tl.load(path), pd.DataFrame({"dose": [0, 1]})
    assert model.predict(doses).tolist() == ["no", "yes"]
    assert_allclose(model.predict_proba(doses)[:, 1], [0.25, 0.75])
    assert_allclose(model.summary().std_errors, np.sqrt([4 / 3, 8 / 3]))


def test_a_version_2_file_loads():
    # Its rows were 2 low, 1 mid and 1 high in group a, and 1, 2 and 4 in group b.
    model, groups = tl.load(VERSION_2), pd.DataFrame({"group": ["a", "b"]})
    assert model.classes_.tolist() == ["low", "mid", "high"]
    assert_allclose(model.predict_proba(groups), [[2 / 4, 1 / 4, 1 / 4], [1 / 7, 2 / 7, 4 / 7]])
    assert_allclose(model.summary().std_errors ** 2, [[1.5, 1.5], [3, 2.75]], rtol=1e-6)


@pytest.mark.parametrize(("k", "threshold", "version"), [(2, 0.5, 1), (2, 0.2, 2), (3, 0.5, 2)])
def test_a_file_has_the_oldest_version_that_can_hold_the_model(path, k, threshold, version):
    X, y = random_classes(k=k)
    model = fit_quietly(X, y)
    model.threshold_ = threshold
    model.save(path)
    assert json.loads(path.read_bytes())["version"] == version
    assert_array_equal(tl.load(path).predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("fixture", "field"),
    [
        (file, field)
        for file in (VERSION_1, VERSION_2)
        for field in json.loads(file.read_bytes())
        if field != "inputs"
    ],
)
def test_every_field_is_checked(path, fixture, field):
    saved = json.loads(fixture.read_bytes())
    spoiled = [
        {**saved, field: bad} for bad in ("x", True, [[1]], {"x": 1}, float("nan"), [10**400], [1, "a"])
    ]
    for content in [*spoiled, {name: saved[name] for name in saved if name != field}]:
        path.write_text(json.dumps(content))
        with pytest.raises(ValueError, match=r"model\.json is (damaged|not a model file)"):
            tl.load(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 3', "newer tinygrad-lr.*upgrade"),
        ('"weights": [', '"weights": [1, ', "damaged"),
        ('"yes"', '"no"', "'classes' is not valid"),
        ('"newton"', '"magic"', "damaged: solver"),
        ('"solver"', '"fit"', "damaged: there is no setting 'fit'"),
        ("}\n", "", "not valid JSON"),
    ],
)
def test_an_edited_file(path, old, new, cause):
    path.write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        tl.load(path)


@pytest.mark.parametrize(
    "edit",
    [
        {"version": 1},
        {"classes": ["a", "b"]},
        {"weights": [[1], [1, 2]]},
        {"intercept": [1]},
        {"threshold": 0.3},
    ],
)
def test_the_fields_of_many_classes_must_agree(path, edit):
    path.write_text(json.dumps(json.loads(VERSION_2.read_bytes()) | edit))
    with pytest.raises(ValueError, match="damaged"):
        tl.load(path)


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"a,b\n1,2\n", b"\x80\x04\x95", b"[" * 100_000], ids=range(5)
)
def test_some_other_file(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a model file"):
        tl.load(path)


def test_the_size_limit_holds_both_ways(path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="over the limit"):
        tl.load(VERSION_1)
    with pytest.raises(ValueError, match="at most"):
        fit_quietly(D_X, D_Y).save(path)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (tl.LogisticRegression, "not fitted"),
        (lambda: fit_quietly(D_X, D_Y.astype("datetime64[ns]")), "can be saved"),
        (lambda: fit_quietly(D_X, D_Y).set_params(l2=-1), "l2 must be"),
    ],
)
def test_a_save_that_fails_leaves_the_old_file(path, make, cause):
    path.write_text("old")
    with pytest.raises(ValueError, match=cause):
        make().save(path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
