import math

import numpy as np
import pytest

import tinygrad_lr as tl


def test_gradients_are_plain_arrays_in_the_arguments_shapes():
    value, (da, db) = tl.value_and_grad(lambda a, b, c: (a * b * c).sum(), (0, 1))([1, 2], 3, c=10)
    assert {type(value), type(da), type(db)} == {np.ndarray}
    assert (value, da.tolist(), db) == (90, [30, 30], 30)


def test_an_unused_argument_has_a_gradient_of_zero():
    assert tl.grad(lambda a, b: b * 2)(np.ones(2), 1.0).tolist() == [0, 0]


def test_dicts_and_tuples_keep_their_nesting():
    found = tl.grad(lambda p: p["W"] * p["rest"][0] + p["rest"][1])({"W": 2.0, "rest": (3.0, 4.0)})
    assert found == {"W": 3, "rest": (2, 1)}


def test_tensors_inside_a_dict_give_a_gradient_that_is_a_graph():
    W = tl.Tensor([1.0, 2.0], requires_grad=True)
    found = tl.grad(lambda p: (p["W"] ** 3).sum(), np.int64(0))({"W": W})["W"]
    found.sum().backward()
    assert (found.tolist(), W.grad.tolist()) == ([3, 12], [6, 12])


def test_gradients_nest():
    assert tl.grad(tl.grad(tl.grad(lambda x: x**4)))(2.0) == 48


def test_an_inner_derivative_is_not_confused_with_an_outer_one():
    assert tl.grad(lambda x: x * tl.grad(lambda y: x + y)(x))(3.0) == 1
    assert tl.grad(lambda x: x * tl.grad(lambda y: x * y)(2.0))(3.0) == 6


def test_grad_works_under_no_grad_and_touches_no_outer_tensor():
    outer = tl.Tensor(5.0, requires_grad=True)
    with tl.no_grad():
        assert tl.grad(lambda x: x * outer)(1.0) == 5
    assert outer.grad is None


@pytest.mark.parametrize("f", [math.exp, float, lambda x: np.array(x) * x])
def test_a_conversion_that_would_lose_the_gradient_is_refused(f):
    with pytest.raises(TypeError, match="lose its gradient"):
        tl.grad(f)(1.0)


@pytest.mark.parametrize(
    ("f", "argnums", "message"),
    [(lambda x: x, 0, r"shape \(2,\)"), (lambda x: (x, x), 0, "not tuple"), (np.sum, 1, "argnums=1")],
)
def test_bad_functions_are_explained(f, argnums, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tl.grad(f, argnums)(np.ones(2))
