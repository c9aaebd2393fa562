"""Every recognised spelling of the sigmoid and its logs, far into saturation."""

from contextlib import nullcontext

import autograd
import autograd.numpy
import numpy as np
import pytest

import tinygrad_lr as tl
from tests.random_graphs import assert_close

Z = np.array([-800.0, -60, -20, -1, 0, 1, 20, 60, 800])
LOG_SIGMOID, LOG_REST = -np.logaddexp(0, -Z), -np.logaddexp(0, Z)
SIGMOID, REST = np.exp(LOG_SIGMOID), np.exp(LOG_REST)
SIGMOIDS = [
    "tl.sigmoid(z)", "1 / (1 + np.exp(-z))", "1.0 / (np.exp(-z) + 1.0)", "(1 + np.exp(-z)) ** -1",
    "np.exp(z) / (1 + np.exp(z))", "(e := np.exp(z)) / (e + 1)", "1 / (1 + np.e**-z)",
    "1 - np.exp(-z) / (1 + np.exp(-z))", "1 - 1 / (1 + np.exp(z))", "np.reciprocal(1 + np.exp(-z))",
    "tl.sigmoid(z.reshape(3, 3).T).T.reshape(-1)", "tl.sigmoid(z[::-1])[::-1]", "-tl.sigmoid(-z) + 1",
    "1 / (1 + np.exp(-z)[None])[0]", "np.ones(9) / (np.ones(9) + np.exp(-z))",
    "tl.Tensor(1.0) / (tl.Tensor(1.0) + np.exp(-z))", "1 + -(np.exp(-z) / (1 + np.exp(-z)))",
]  # fmt: skip
USES = [
    ("{}", SIGMOID, SIGMOID * REST),
    ("np.log({})", LOG_SIGMOID, REST),
    ("np.log(1 - ({}))", LOG_REST, -SIGMOID),
    ("np.log1p(-({}))", LOG_REST, -SIGMOID),
]
CASES = [(form.format(sigmoid), *expected) for sigmoid in SIGMOIDS for form, *expected in USES]
CASES += [(code, -LOG_REST, SIGMOID) for code in ("np.log(1 + np.exp(z))", "np.log1p(np.exp(z))")]


@pytest.mark.parametrize(("code", "value", "gradient"), CASES, ids=[case[0] for case in CASES])
def test_value_and_gradient_survive_saturation(code, value, gradient):
    f = eval(f"lambda z: {code}", {"np": np, "tl": tl})
    z = tl.Tensor(Z, requires_grad=True)
    result = f(z)
    result.sum().backward()
    compiled = tl.jit(lambda z: (f(z), tl.grad(lambda z: f(z).sum())(z)))(Z)
    for found in ((result.data, z.grad), compiled):
        np.testing.assert_allclose(found, (value, gradient), rtol=1e-12, atol=1e-15)


def test_tiny_values_keep_their_digits():
    z = tl.Tensor(60.0, requires_grad=True)
    result = np.log(tl.sigmoid(z))
    result.backward()
    np.testing.assert_allclose([result.data, z.grad], [-np.exp(-60), np.exp(-60)], rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_digits_are_lost_on_the_way_into_saturation(dtype):
    for z in np.arange(0, 45, dtype=dtype):
        value, gradient = tl.value_and_grad(lambda z: np.log(1 - tl.sigmoid(z)))(z)
        expected = -np.logaddexp(0, float(z)), -1 / (1 + np.exp(-float(z)))
        np.testing.assert_allclose((value, gradient), expected, rtol=1e-9 if dtype == np.float64 else 1e-4)


def test_second_derivatives_survive_saturation():
    curvature = [tl.grad(tl.grad(lambda z: -np.log(tl.sigmoid(z))))(z) for z in Z]
    np.testing.assert_allclose(curvature, SIGMOID * REST, atol=1e-15)


@pytest.mark.parametrize("z", [[0.0], [0.0, -30.0]])
def test_a_bypassed_node_shows_its_whole_textbook_gradient(z):
    A = tl.sigmoid(tl.Tensor(z, requires_grad=True))
    (-np.log(A) + A * A).sum().backward()
    np.testing.assert_allclose(A.grad, -1 / A.data + 2 * A.data)
    assert A.grad[0] == -1


def test_a_bypassed_gradient_may_be_infinite():
    z = tl.Tensor(-800.0, requires_grad=True)
    A = tl.sigmoid(z)
    np.log(A).backward()
    assert (A.grad, z.grad) == (np.inf, 1)


def test_a_bypassed_gradient_stops_at_the_exponent():
    u = np.exp(-tl.Tensor([-3.0, 13.0], requires_grad=True))
    np.log(1 + np.exp(u)).sum().backward()
    np.testing.assert_allclose(u.grad, 1 / (1 + np.exp(-u.data)))


@pytest.mark.parametrize(
    "code",
    [
        "np.exp(u) / (1 + np.exp(v))",
        "np.exp(u) / (1 + np.exp(u + 1))",
        "np.exp(u + one) / (1 + np.exp(u * one))",
        "np.exp(u * 1.5) / (1 + np.exp(u * 1.25))",
        "np.exp(u[0]) / (1 + np.exp(u[0, None]))",
        "np.exp(u) / (1 + np.exp(fixed(u)))",
        "np.exp(fixed(u)) / (1 + np.exp(u)) + np.exp(fixed(v + 1)) / (1 + np.exp(v + 1))",
        "np.exp(fixed(u)) / (1 + np.exp(fixed(u + 1))) * u",
        "np.log(one + np.exp(-u))",
        "np.log(np.array([1.0, 2.0]) + np.exp(-u))",
        "np.log(1 + np.e * np.exp(u / 7))",
        "np.log(np.ones((3, 1)) - 1 / (1 + np.exp(u)))",
        "np.log(np.ones((0, 1)) + np.exp(u))",
    ],
)
def test_look_alikes_take_no_route(code):
    def total(module, fixed):
        return eval(f"lambda u, v, one: np.sum({code})", {"np": module, "fixed": fixed})

    given = np.array([20.0, 1.0]), np.array([20.0, 1.0]), 1.0
    expected = autograd.value_and_grad(total(autograd.numpy, autograd.tracer.getval), (0, 1, 2))(*given)
    step = tl.value_and_grad(total(np, tl.Tensor.detach), (0, 1, 2))
    assert_close(step(*given), expected)
    assert_close(tl.jit(step)(*given), expected)


def test_outside_the_routes_values_are_numpy_s():
    with pytest.warns(RuntimeWarning):
        assert np.isnan(np.log(tl.Tensor(-1.0)).item())


def test_a_look_under_no_grad_leaves_the_graph_s_routes_alone():
    z = tl.Tensor(Z, requires_grad=True)
    A = tl.sigmoid(z)
    with tl.no_grad():
        np.testing.assert_allclose(np.log(1 - A).data, LOG_REST)
    np.log(1 - A).sum().backward()
    np.testing.assert_allclose(z.grad, -SIGMOID)


@pytest.mark.parametrize("code", SIGMOIDS)
def test_routes_hold_under_no_grad_and_after_a_look_at_the_data(code):
    with tl.no_grad():
        A = eval(code, {"np": np, "tl": tl, "z": tl.Tensor(Z, requires_grad=True)})
        np.testing.assert_allclose(A.data, SIGMOID, atol=1e-15)
        np.testing.assert_allclose(np.log(A).data, LOG_SIGMOID, atol=1e-15)


@pytest.mark.parametrize("mode", [nullcontext, tl.no_grad])
def test_a_sigmoid_whose_data_was_changed_takes_no_route(mode):
    with mode():
        clipped, filled = (tl.sigmoid(tl.Tensor(Z, requires_grad=True)) for _ in range(2))
    clipped.data = np.clip(clipped.data, 0.25, 0.75)
    filled.data[:] = clipped.data
    for A in (clipped, filled):
        np.testing.assert_allclose(np.log(A).data, np.log(np.clip(SIGMOID, 0.25, 0.75)))


def test_a_route_keeps_the_exponent_that_the_sigmoid_was_computed_with():
    z = tl.Tensor([60.0], requires_grad=True)
    A = 1 / (1 + np.exp(z))
    z.data[:] = 0
    assert np.log(1 - A).item() == pytest.approx(-np.exp(-60), abs=0)


def test_a_gradient_can_be_taken_at_the_sigmoid_s_output():
    def dA(z):
        return tl.grad(lambda A: np.log(A).sum())(tl.sigmoid(z))

    z = np.array([-20.0, 1])
    np.testing.assert_allclose([dA(z).data, tl.jit(dA)(z)], [1 + np.exp(-z)] * 2)
