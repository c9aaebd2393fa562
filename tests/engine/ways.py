"""Every way to ask for a function's value and gradient, and plain NumPy's answer to compare them with."""

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr.capture.record import recording_of


def by_backward(f, x):
    leaf = tl.Tensor(x, requires_grad=True)
    cost = f(leaf)
    cost.backward()
    return cost.item(), np.zeros_like(x) if leaf.grad is None else leaf.grad


def by_grad(f, x):
    return tl.value_and_grad(f)(x)


def by_jit(f, x):
    compiled = tl.jit(tl.value_and_grad(f))
    compiled(x[::-1] * 1.5 if x.ndim else x * 1.5)  # so that it is traced at other values
    return compiled(x)


def by_record(f, x):
    name = f.__code__.co_varnames[0]
    cost = tl.record(f, x, wrt=[name])
    cost.backward()
    return cost.item(), recording_of(cost).wrt[name].grad


WAYS = [by_backward, by_grad, by_jit]


def finite_differences(f, x, step=1e-6):
    nudges = np.eye(x.size).reshape(x.size, *x.shape) * step
    return np.array([(f(x + nudge) - f(x - nudge)) / (2 * step) for nudge in nudges]).reshape(x.shape)


def assert_agrees_with_numpy(found, f, x):
    value, gradient = found
    np.testing.assert_allclose(value, f(x.copy()), rtol=1e-10, atol=1e-12)
    np.testing.assert_allclose(gradient, finite_differences(f, x), rtol=1e-5, atol=1e-6 * (1 + abs(value)))
