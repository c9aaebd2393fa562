"""A Tensor reads like an array."""

import copy
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.special import erf

import tinygrad_lr as tl

LARGE = 65_536

VALUES = np.array([[0.5, 1.5, 2.0], [3.0, 0.25, 1.0]])
SPELLINGS = """
    np.ones(3) * x; np.ones((4, 2)) @ x; np.float64(2) * x; 2 ** x; 2 / x; 2 - x; +x; abs(-x); [1, 2, 3] * x
    np.dot(x, x.T); np.dot(x, 2); x.dot(np.ones(3)); np.matmul(x.T, x); np.multiply(x, x); np.square(x)
    np.power(x, 3); np.reciprocal(x); np.exp(x); np.log1p(x); np.sqrt(x); np.tanh(x); np.logaddexp(x, 1)
    np.sum(x, axis=1, keepdims=True); np.mean(x, axis=0); x.mean(); x.var(1); np.std(x); np.max(x, axis=1)
    np.amin(x); x.reshape(3, 2); np.reshape(x, (6,)); x.flatten(); np.squeeze(x[:1]); x.transpose(1, 0)
    np.transpose(x); np.swapaxes(x, 0, 1); np.expand_dims(x, 1); np.clip(x, 1, 2); x.clip(max=1); x[x > 1]
    np.where(x > 1, x, 0); np.maximum(0.7, x); x[[0, 1], [2, 0]]; x.astype(np.float32); sum(x); x[[]]
    np.broadcast_to(x, (2, 2, 3)); x.copy(); np.logaddexp(0, x); np.std(x, axis=0, ddof=1)
"""


@pytest.mark.parametrize("code", [code.strip() for code in SPELLINGS.strip().replace("\n", ";").split(";")])
def test_numpy_s_spelling_gives_numpy_s_values_and_keeps_tracking(code):
    result = eval(code, {"np": np, "x": tl.Tensor(VALUES, requires_grad=True)})
    assert type(result) is tl.Tensor and result.requires_grad
    np.testing.assert_allclose(result.data, eval(code, {"np": np, "x": VALUES}), rtol=1e-14, strict=True)


@pytest.mark.parametrize(
    "code",
    ["x > 1", "1 >= x", "x == x", "x != 1", "np.isnan(x)", "x.argmax(1)", "np.round(x)", "x.astype(int)"],
)
def test_steps_and_truth_values_are_plain_arrays(code):
    result = eval(code, {"np": np, "x": tl.Tensor(VALUES, requires_grad=True)})
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, eval(code, {"np": np, "x": VALUES}), strict=True)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (np.arccosh, "np.arccosh"),
        (np.linalg.det, "np.linalg.det"),
        (np.subtract.reduce, "np.subtract.reduce"),
        (erf, "erf"),
    ],
)
def test_an_unsupported_function_is_named(call, name):
    with pytest.raises(TypeError, match=f"^line .* calls {name}, which is not supported"):
        call(tl.Tensor(VALUES, requires_grad=True))


@pytest.mark.parametrize(
    "data", [[1, 2], np.array([True, False]), np.arange(2, dtype=np.uint8), 3, pd.Series([1, 2])]
)
def test_whole_numbers_become_float64(data):
    assert tl.Tensor(data).dtype == np.float64


def test_float32_stays_float32_throughout():
    W = tl.Tensor(np.float32([[1, 20]]), requires_grad=True)
    J = tl.binary_cross_entropy(tl.sigmoid(W @ np.float32([[1, 2], [3, 4]]) / 2), [0, 1])
    J.backward()
    assert J.dtype == W.grad.dtype == np.float32


def test_pandas_objects_work_on_either_side():
    frame, x = pd.DataFrame({"a": [1, 2], "b": [True, False]}), tl.Tensor([1.0, 1.0], requires_grad=True)
    (frame["a"] * (x @ frame)).sum().backward()
    assert x.grad.tolist() == [3, 2]


@pytest.mark.parametrize("data", ["text", [1j], [None], np.ma.masked_equal([1, 2], 2)])
def test_what_is_not_a_real_number_is_refused(data):
    with pytest.raises(TypeError, match=r"real numbers|mask"):
        tl.Tensor(data)


def test_a_tensor_copies_its_data():
    data = np.zeros(2)
    x = tl.Tensor(data)
    data += 1
    assert x.data.tolist() == [0, 0]


def test_conversions():
    J = tl.Tensor([[0.25]], requires_grad=True, name="J")
    assert (float(J), J.item(), f"{J:.1%}", len(J), math.sqrt(J)) == (0.25, 0.25, "25.0%", 1, 0.5)
    assert np.asarray(J).tolist() == [[0.25]]
    assert repr(J) == "Tensor([[0.25]], requires_grad=True, name='J')"
    with pytest.raises(TypeError, match=r"\.data"):
        np.asarray(tl.Tensor([1, 2], requires_grad=True))
    with pytest.raises(TypeError, match=r"shape \(2,\)"):
        float(tl.Tensor([1, 2]))


def test_both_usual_updates_keep_the_leaf():
    W = original = tl.Tensor([1.0, 2.0], requires_grad=True)
    (W * W).sum().backward()
    W.data -= 0.25 * W.grad
    with tl.no_grad():
        W -= 0.125 * W.grad
        assert not (W * 2).requires_grad
    assert W is original and W.data.tolist() == [0.25, 0.5] and (W * 2).requires_grad
    with pytest.raises(RuntimeError, match="no_grad"):
        W -= 0.1 * W.grad


@pytest.mark.parametrize("rows", [2, LARGE])
def test_entries_can_be_updated_under_no_grad(rows):
    W = original = tl.Tensor(np.ones((rows, 2)), requires_grad=True)
    with tl.no_grad():
        W[0] -= 2
        W[1, 0] += 2
        W **= 2
    assert W is original and W.data[:2].tolist() == [[1, 1], [9, 1]]


@pytest.mark.parametrize("size", [2, LARGE + 1])
@pytest.mark.parametrize("duplicate", [tl.Tensor.copy, tl.Tensor.flatten, tl.Tensor.detach])
def test_a_copy_is_a_copy_at_any_size(size, duplicate):
    W = tl.Tensor(np.ones(size), requires_grad=True)
    with tl.no_grad():
        best = duplicate(W)
        W -= 1
        best[1] = 5
    assert (W.data[:2].tolist(), best.data[:2].tolist()) == ([0, 0], [1, 5])


def test_an_array_can_accumulate_tensors():
    x, total = tl.Tensor([1.0, 2.0], requires_grad=True), np.zeros(2)
    total += x
    total *= x
    total.sum().backward()
    assert x.grad.tolist() == [2, 4]


def test_no_grad_holds_for_its_own_thread_only():
    x = tl.Tensor(1.0, requires_grad=True)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with tl.no_grad():
            assert pool.submit(lambda: x * 2).result().requires_grad


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_duplicate_is_a_new_leaf(duplicate):
    x = tl.Tensor([1.0], requires_grad=True, name="x")
    (3 * x).backward()
    twin = duplicate(x)
    (twin * x).backward()
    assert (twin.name, twin.grad.item(), x.grad.item()) == ("x", 4, 4)


def test_importing_the_package_loads_only_numpy():
    code = "import sys; old = set(sys.modules); import tinygrad_lr; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names == {"numpy", "tinygrad_lr"}


@pytest.mark.parametrize("x", [np.full(100, 2**62), np.full(100, 1000, np.float16)])
def test_a_mean_does_not_overflow_on_the_way(x):
    assert tl.jit(np.mean)(x) == tl.Tensor(x).mean().item() == x[0]
