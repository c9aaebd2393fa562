import numpy as np
import pytest

import tinygrad_lr as tl
from tests.textbook import cost_by_columns, cost_by_rows
from tinygrad_lr.engine.graph import ancestors


def test_the_tutorial_s_worked_example_which_is_nan_in_plain_numpy():
    W = np.array([[0.3, 0.1, 0.6, 0.8, 0.4, 0.6, 0.7, 0.4]])
    X = np.array([
        [6, 148, 72, 35, 0, 33.6, 0.627, 50], [1, 85, 66, 29, 0, 26.6, 0.351, 31],
        [8, 183, 64, 0, 0, 23.3, 0.672, 32],
    ])  # fmt: skip
    J, (dW, db) = tl.value_and_grad(cost_by_rows, (0, 1))(W, 3, X, np.array([1, 0, 1]))
    assert (J, db) == pytest.approx((34.4019, 1 / 3))
    np.testing.assert_allclose(dW, [[1 / 3, 28.3333, 22, 9.66667, 0, 8.86667, 0.117, 10.3333]], rtol=1e-5)


def test_the_course_exercise():
    w, b = np.array([[1.0], [2.0]]), 2.0
    X, Y = np.array([[1, 2, -1], [3, 4, -3.2]]), np.array([[1, 0, 1]])
    step = tl.value_and_grad(cost_by_columns, (0, 1))
    J, (dw, db) = step(w, b, X, Y)
    assert (J, db) == pytest.approx((5.801545319394553, 0.001455578136784208), rel=1e-9)
    np.testing.assert_allclose(dw, [[0.99845601], [2.39507239]])
    for _ in range(100):
        dw, db = step(w, b, X, Y)[1]
        w, b = w - 0.009 * dw, b - 0.009 * db
    np.testing.assert_allclose([*w.ravel(), b], [0.19033591, 0.12259159, 1.9253598300845747])


@pytest.mark.parametrize(
    ("z", "label", "cost", "slope"), [(-60, 1, 60, -1), (0, 1, np.log(2), -0.5), (0, 0, np.log(2), 0.5)]
)
def test_cross_entropy_in_saturation_and_at_zero(z, label, cost, slope):
    found = tl.value_and_grad(lambda z: tl.binary_cross_entropy(tl.sigmoid(z), label))(z)
    assert found == pytest.approx((cost, slope))


def test_the_model_is_made_of_elementary_nodes():
    J = tl.binary_cross_entropy(tl.sigmoid(tl.Tensor([0.5], requires_grad=True)), [1])
    used = {node.op.name for node in ancestors(J.node) if node.op}
    assert used == {"negative", "exp", "add", "divide", "log", "subtract", "multiply", "sum"}


@pytest.mark.parametrize("A_shape", [(3,), (1, 3), (3, 1)])
@pytest.mark.parametrize("y_shape", [(3,), (1, 3), (3, 1)])
def test_any_vector_shape_is_the_same_examples(A_shape, y_shape):
    A, y = np.reshape([0.5, 0.25, 0.9], A_shape), np.reshape([1, 0, 1], y_shape)
    assert tl.binary_cross_entropy(A, y).item() == pytest.approx(-np.log(0.5 * 0.75 * 0.9) / 3)
    dW, db = tl.manual_backprop(np.eye(3), A, y)
    np.testing.assert_allclose(dW, (A - y.reshape(A_shape)) / 3, strict=True)
    assert db == pytest.approx(-0.35 / 3)


def test_sure_answers_cost_nothing_if_right_and_infinity_if_wrong():
    assert str(tl.binary_cross_entropy([0.0, 1.0], [0, 1]).item()) == "0.0"
    with np.errstate(divide="ignore"):
        assert tl.binary_cross_entropy([0.0, 1.0], [1, 1]).item() == np.inf


@pytest.mark.parametrize(
    ("A", "y", "message"),
    [
        ([0.5, 0.5], [0, 1, 1], r"\(2,\) and \(3,\)"),
        (np.full((2, 3), 0.5), np.ones((3, 2)), r"\(2, 3\) and \(3, 2\)"),
        ([0.5, 0.5], [-1, 1], "labels must be between"),
        ([0.5, 0.5], [np.nan, 1], "labels must be between"),
        ([2.0, 0.5], [0, 1], r"pass sigmoid\(Z\)"),
        ([np.nan, 0.5], [0, 1], "not NaN"),
        ([], [], "at least one"),
    ],
)
@pytest.mark.parametrize("loss", [tl.binary_cross_entropy, tl.jit(tl.binary_cross_entropy)])
def test_bad_input_is_named(loss, A, y, message):
    with pytest.raises(ValueError, match=message):
        loss(np.array(A), np.array(y))


def test_an_exponential_is_no_probability():
    with pytest.raises(ValueError, match="probabilities must be between"):
        tl.binary_cross_entropy(tl.Tensor([20.0]).exp(), [1])


@pytest.mark.parametrize("z", [np.uint8([1, 200]), np.array([True, False]), np.float32([1, -2])])
def test_the_compiled_model_takes_the_types_that_the_uncompiled_one_does(z):
    def cost(z, y):
        return tl.binary_cross_entropy(tl.sigmoid(z), y)

    y = np.array([1, 0])
    np.testing.assert_allclose(tl.jit(cost)(z, y), cost(z, y).data, rtol=1e-6, strict=True)


def test_manual_backprop_refuses_columns_as_examples():
    with pytest.raises(ValueError, match="one row per example"):
        tl.manual_backprop(np.ones((2, 3)), np.ones(3), np.ones(3))
