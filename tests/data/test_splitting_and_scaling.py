import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from tinygrad_lr.data.scaling import fit_scaling
from tinygrad_lr.data.splitting import split_rows

X = np.array([[1.0, 100, 0.1], [2, -50, 0.1], [6, 400, 0.1]])


@given(st.integers(10, 900), st.floats(0.01, 0.9), st.integers(0, 2**32 - 1))
def test_the_split_is_scikit_learns(m, test_size, seed):
    expected = train_test_split(np.arange(m), test_size=test_size, random_state=seed)
    for ours, theirs in zip(split_rows(m, test_size, seed), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_test_size_of_zero_trains_on_every_row():
    train, test = split_rows(4, 0, seed=7)
    assert (train.tolist(), test.tolist()) == ([0, 1, 2, 3], [])


@pytest.mark.parametrize("test_size", [-0.1, 1, 20, float("nan"), 0.99])
def test_a_test_size_that_leaves_nothing_to_train_on_is_refused(test_size):
    with pytest.raises(ValueError, match="test size"):
        split_rows(10, test_size)


@pytest.mark.parametrize(("method", "oracle"), [("standard", StandardScaler), ("minmax", MinMaxScaler)])
def test_scaling_by_column_is_scikit_learns(method, oracle):
    np.testing.assert_allclose(fit_scaling(X, method).apply(X), oracle().fit_transform(X), atol=1e-12)


def test_global_minmax_takes_one_range_for_the_whole_table():
    np.testing.assert_allclose(fit_scaling(X, "global-minmax").apply(X), (X + 50) / 450)


def test_none_changes_nothing_and_an_unknown_method_is_refused():
    np.testing.assert_array_equal(fit_scaling(X, "none").apply(X), X)
    with pytest.raises(ValueError, match="choose one of standard"):
        fit_scaling(X, "robust")
