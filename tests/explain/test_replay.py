import numpy as np
import pytest

import tinygrad_lr as tl
from tinygrad_lr.explain.replay import as_written, replay

X = np.array([[1.0, 2.0], [-1.0, 0.5], [3.0, -2.0]])
y = np.array([1.0, 0.0, 1.0])


def model(weights, X=X, y=y):
    W = tl.Tensor(weights, requires_grad=True, name="W")
    A = tl.sigmoid((W @ X.T + 0.5).named("Z")).named("A")
    return W, A, tl.binary_cross_entropy(A, y).named("J")


@pytest.mark.parametrize("weights", [[[0.3, -0.2]], [[400.0, -900.0]]])
def test_gives_the_graph_that_the_new_values_would_have_built(weights):
    W, _, J = model([[0.0, 0.0]])
    new = replay(J, {W: weights})
    fresh_W, _, fresh_J = model(weights)
    new[J].backward()
    fresh_J.backward()
    assert new[J].item() == fresh_J.item()
    np.testing.assert_array_equal(new[W].grad, fresh_W.grad)
    assert W.grad is None and J.item() == pytest.approx(model([[0.0, 0.0]])[2].item())


def test_keeps_names_groups_and_dtypes():
    W, A, J = model(np.zeros((1, 2), "float32"))
    with tl.no_grad():
        new = replay(J, {W: [1, 2]})
    assert (new[W].name, new[W].shape, new[W].dtype) == ("W", (1, 2), np.float32)
    assert new[A].group.label == "sigmoid" and new[A].group.inputs[0] is new[A.group.inputs[0]]
    assert new[J].requires_grad


def test_other_values_are_those_that_the_graph_was_computed_with():
    data = X.copy()
    W, _, J = model([[0.3, -0.2]], data)
    W.data -= 5
    data[:] = 0
    assert replay(J, {})[J].item() == J.item()


def test_an_intermediate_can_be_replaced():
    _, A, J = model([[0.3, -0.2]])
    assert replay(J, {A: [0.5, 0.5, 0.5]})[J].item() == pytest.approx(np.log(2))


def test_refuses_a_borrowed_array_that_was_refilled():
    data = np.ones((40_000, 2))
    _, _, J = model([[0.3, -0.2]], data, np.ones(40_000))
    data[:] = 2
    with pytest.raises(RuntimeError, match="was changed"):
        replay(J, {})


def test_operations_and_precision_can_be_changed():
    W, _, J = model(np.array([[0.3, -0.2]], "float32"), X.astype("float32"))
    new = replay(J, {}, dtype=float)
    assert (J.dtype, new[W].dtype, new[J].dtype) == (np.float32, np.float64, np.float64)

    def without_bias(node, inputs):
        return inputs[0] + 0 if node.name == "Z" else as_written(node, inputs)

    assert replay(J, {W: [0, 0]}, without_bias)[J].item() == pytest.approx(np.log(2))
