"""NumPy's functions on Tensors: NumPy's own values, and their true gradients to second order."""

import numpy as np
import pytest
from scipy.special import expit

import tinygrad_lr as tl
from tests.engine.ways import WAYS, assert_agrees_with_numpy, finite_differences

X = np.array([[0.5, -1.5, 2.0], [3.0, 0.25, -1.0]])
NAMES = {
    "np": np,
    "expit": expit,
    "c": np.array([[1.0, -2.0, 0.5], [0.25, 3.0, 1.5]]),
    "cube": np.arange(24.0).reshape(2, 3, 4) / 7,
    "gaps": np.array([[0, np.nan, 0], [0, 0, np.nan]]),
    "picks": np.array([[2, 2], [0, 1]]),
}
CALLS = """
    np.concatenate([x, c, x * 2]); np.concatenate((x, x), axis=-1); np.concatenate([x, [1.0]], axis=None)
    np.concatenate(x); np.concatenate([x] * 70, 1); np.stack([x, c], axis=-1)
    np.stack([x[0, 0], 2.0, x[1, 1]]); np.hstack([x[0], 1.0, x[1]]); np.hstack([c, x]); np.vstack([x[0], c])
    np.column_stack([x[0], x.T]); np.append(x, 1); np.append(c, x, axis=0); np.insert(x, 0, 1, axis=1)
    np.insert(c, [1, 1], x[0, :2]); np.insert(x, 1, x[:, 0], axis=1); np.split(x, 3, axis=1)[1]
    np.split(x.ravel(), [2, 5, 9])[1]; np.array_split(x, 2, 1)[0]; np.hsplit(x, [1])[1]; np.tile(x, (2, 1, 2))
    np.tile(x[0, 0], 3); np.repeat(x, 2); x.repeat([1, 0, 2], axis=1); np.pad(x, 1)
    np.pad(x, ((1, 0), (0, 2)), constant_values=4); np.pad(x, 2, "reflect"); np.flip(x); np.flip(x, 1)
    np.fliplr(x); np.roll(x, 1, axis=1); np.delete(x, 0, 1); np.diag(x); np.diag(x, 1); np.diag(x[0])
    np.diag(x[0], -2); np.trace(x); np.trace(x[:, :, None] * cube, 1, 1, 2); np.triu(x); np.diff(x)
    np.outer(x, c[0]); np.outer(c[0], x[1]); np.inner(x, c); np.inner(x[0], x[1])
    np.inner(cube.T[:, :, :1], x[:, :1]); np.inner(x, cube.mT); np.vdot(x, c); np.dot(x, cube)
    np.dot(cube.mT, x[0]); np.tensordot(x, cube); np.tensordot(x, x, 0)
    np.tensordot(cube, x, ([1, 0], [1, 0])); np.tensordot(x, c, (1, 1)); np.einsum("ij,kj", x, x)
    np.einsum("ij,ij->i", x, c); np.einsum("ij->", x); np.einsum("ij->ji", x); np.einsum("ii", x[:, :2])
    np.einsum("ii->i", x[:, 1:]); np.einsum("ij,ijk,ij->k", x, cube, x)
    np.einsum("...j,...jk->...k", x, cube); np.einsum("i,j", x[0], x[1]); np.einsum("ij,ij", x[:1], c)
    np.einsum("ba", x); np.einsum(",ij", x[0, 0], x); np.einsum("ij,jk->k", x, x.T, optimize=True); np.prod(x)
    x.prod(1, keepdims=True); np.prod(x, axis=(0, 1)); np.prod(x[:1], 0); np.cumsum(x); x.cumsum(-1)
    np.average(x); np.average(x, 1, [1, 2, 3]); np.average(c, weights=x); np.average(x, 0, x[:, 0], True)[1]
    np.nansum(x + gaps); np.nanmean(x + gaps, axis=1, keepdims=True); np.take_along_axis(x, picks, 1)
    np.take_along_axis(x, picks[0], None); np.take(x, [1, 1, 4]); x.take(1, axis=1); np.linalg.norm(x)
    np.linalg.norm(x, axis=1, keepdims=True); np.linalg.norm(x[0], 1); np.linalg.norm(x[0], 3)
    np.linalg.norm(x, np.inf); np.linalg.norm(x, 1); np.linalg.norm(x[1], -np.inf)
    np.linalg.norm(x, "fro") ** 2; np.linalg.solve(x[:, :2], x[:, 2]); np.linalg.solve(c[:, :2], x)
    np.linalg.inv(x[:, 1:]); np.sin(x); np.cos(x); np.expm1(x); np.log2(x**2); np.log10(x**2); np.tan(x)
    np.sinh(x); np.cosh(x); np.exp2(x); expit(x); np.reshape(x, (3, 2), "F"); x.reshape(3, 2, order="F")
    x.ravel("F"); x.T.flatten("K"); x.T.reshape(6, order="A"); np.moveaxis(x[None], 0, -1)
    np.atleast_2d(x[0]); np.sum(x, 1, np.float64, None, True); np.add.reduce(x); np.nan_to_num(x + gaps)
    x * [[x[0, 0], 1, x[1, 1]]]; np.dot([x[0, 0], x[1, 0]], x); np.std(x, 0, None, None, 1)
    np.multiply(x, c, out=x * 1); np.sum(x, axis=0, out=x[0] * 1); np.clip(x, 0, 1, out=x * 1)
    np.exp(x, dtype=float)
"""
CODES = [code.strip() for code in CALLS.strip().replace("\n", ";").split(";")]


def cost_of(code):
    call = eval(f"lambda x: {code}", NAMES)
    weights = np.random.default_rng(0).normal(size=np.shape(call(X)))
    return call, lambda x: np.sum(weights * call(x) + call(x) ** 2)


@pytest.mark.parametrize("code", CODES)
def test_the_value_is_numpy_s(code):
    call, _ = cost_of(code)
    np.testing.assert_allclose(call(tl.Tensor(X, requires_grad=True)).data, call(X), rtol=1e-13, strict=True)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("code", CODES)
def test_the_gradient_is_true(code, way):
    _, cost = cost_of(code)
    assert_agrees_with_numpy(way(cost, X), cost, X)


@pytest.mark.parametrize("code", CODES)
def test_the_second_derivative_is_true(code):
    _, cost = cost_of(code)

    def slope(x):
        return np.sum(tl.grad(cost)(x) * NAMES["c"])

    np.testing.assert_allclose(tl.grad(slope)(X), finite_differences(slope, X), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("code", [code for code in CODES if "c" not in code.replace("cu", "").split("(")[-1]])
def test_float32_gives_numpy_s_dtype(code):
    call, _ = cost_of(code)
    single = X.astype(np.float32)
    assert call(tl.Tensor(single, requires_grad=True)).dtype == call(single).dtype


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("x.sum(dim=1)", "axis="),
        ("x.mean(1, keepdim=True)", "keepdims="),
        ("tl.softmax(x, dim=1)", "axis="),
        ("np.sum(x, where=x > 0)", "where=.*np.where"),
        ("np.max(x, initial=0)", "initial="),
        ("np.exp(x, where=x > 0)", "where="),
        ("np.linalg.norm(x, 2)", "ord=2"),
        ("np.pad(x, 1, 'mean')", "mode='mean'"),
        ("np.einsum(x, [0, 1])", "string"),
        ("x.view(6)", "reshape"),
        ("x.unsqueeze(0)", "expand_dims"),
    ],
)
def test_what_is_not_supported_is_named_with_our_spelling(code, advice):
    with pytest.raises((TypeError, AttributeError), match=advice):
        eval(code, {"np": np, "tl": tl, "x": tl.Tensor(X, requires_grad=True)})


def test_any_function_runs_on_a_tensor_that_needs_no_gradient():
    assert np.median(tl.Tensor(X)) == np.median(X)


def test_habits_from_pytorch_and_micrograd():
    x = tl.Tensor([-1.0, 0.0, 2.0], requires_grad=True)
    (x.relu() + x.sigmoid()).sum().backward()
    np.testing.assert_allclose(x.grad, [0, 0, 1] + expit(x.numpy()) * expit(-x.numpy()))
