"""Right forward and backward passes, as courses write them, and random data to run them on."""

import inspect
import linecache
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import tinygrad_lr as tl


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def sigmoid_prime(z):
    return sigmoid(z) * (1 - sigmoid(z))


def rows_forward(W, b, X, y, lam):
    m = X.shape[0]
    Z = np.dot(W, X.T) + b
    A = sigmoid(Z)
    cost = -1 / m * np.sum(y * np.log(A) + (1 - y) * np.log(1 - A)) + lam / (2 * m) * np.sum(W**2)
    return A, cost


def rows_backward(W, X, y, Z, A, lam):
    m, n = X.shape  # noqa: RUF059 (a planted mistake uses n)
    dZ = A - y
    dW = dZ @ X / m + lam / m * W
    db = np.sum(dZ) / m
    return {"dZ": dZ, "dW": dW, "db": db}


def rows_data(random, m, n, size):
    X, y = random.normal(size=(m, n)), _labels(random, m, 2)
    return {
        "W": size * random.normal(size=(1, n)) / n**0.5,
        "b": size * random.normal(size=()),
        "X": X,
        "y": y,
    }


def columns_forward(w, b, X, Y, lam):
    Z = np.dot(w.T, X) + b
    A = np.exp(Z) / (1 + np.exp(Z))
    losses = -(Y * np.log(A) + (1 - Y) * np.log(1 - A))
    cost = np.mean(losses) + lam * np.sum(w * w) / (2 * X.shape[1])
    return float(np.squeeze(cost))


def columns_backward(w, X, Y, Z, A, lam):
    m = X.shape[1]
    dA = (-Y / A + (1 - Y) / (1 - A)) / m
    dZ = dA * A * (1 - A)
    dw = np.dot(X, dZ.T) + lam * w / m
    db = np.sum(dZ)
    return {"dA": dA, "dZ": dZ, "dw": dw, "db": db}


def columns_data(random, m, n, size):
    W, b, X, y = rows_data(random, m, n, size).values()
    return {"w": W.T, "b": b, "X": X.T, "Y": y[None]}


def network_forward(parameters, X, Y, lam):
    W1, b1, W2, b2 = (parameters[key] for key in ("W1", "b1", "W2", "b2"))
    m = Y.shape[1]
    Z1 = np.dot(W1, X) + b1
    A1 = np.tanh(Z1)
    Z2 = np.dot(W2, A1) + b2
    A2 = sigmoid(Z2)
    cache = {"Z1": Z1, "A1": A1, "Z2": Z2, "A2": A2}
    logprobs = np.multiply(np.log(A2), Y) + np.multiply(1 - Y, np.log(1 - A2))
    cost = -np.sum(logprobs) / m + lam / (2 * m) * (np.sum(np.square(W1)) + np.sum(np.square(W2)))
    return cost, cache


def network_backward(parameters, cache, X, Y, lam):
    m = X.shape[1]
    W1, W2, A1, A2 = parameters["W1"], parameters["W2"], cache["A1"], cache["A2"]
    dZ2 = A2 - Y
    dW2 = np.dot(dZ2, A1.T) / m + lam / m * W2
    db2 = np.sum(dZ2, axis=1, keepdims=True) / m
    dA1 = np.dot(W2.T, dZ2)
    dZ1 = dA1 * (1 - A1**2)
    dW1 = np.dot(dZ1, X.T) / m + lam / m * W1
    db1 = np.sum(dZ1, axis=1, keepdims=True) / m
    return {"dZ2": dZ2, "dW2": dW2, "db2": db2, "dA1": dA1, "dZ1": dZ1, "dW1": dW1, "db1": db1}


def network_data(random, m, n, size):
    shapes = {"W1": (n + 2, n), "b1": (n + 2, 1), "W2": (1, n + 2), "b2": (1, 1)}
    parameters = {name: size * random.normal(size=shape) / n**0.5 for name, shape in shapes.items()}
    return {"parameters": parameters, "X": random.normal(size=(n, m)), "Y": _labels(random, m, 2)[None]}


def relu_forward(parameters, X, y, lam):
    Z1 = X @ parameters["W1"] + parameters["b1"]
    H = np.maximum(0, Z1)
    scores = H @ parameters["W2"] + parameters["b2"]
    exps = np.exp(scores - np.max(scores, axis=1, keepdims=True))
    probs = exps / np.sum(exps, axis=1, keepdims=True)
    data_loss = -np.log(probs[np.arange(len(X)), y]).mean()
    return data_loss + 0.5 * lam * (np.sum(parameters["W1"] ** 2) + np.sum(parameters["W2"] ** 2))


def relu_backward(W1, W2, X, y, H, probs, lam):
    N = len(X)
    dscores = probs
    dscores[range(N), y] -= 1
    dscores /= N
    dW2 = H.T @ dscores + lam * W2
    db2 = dscores.sum(axis=0)
    dH = dscores @ W2.T
    dZ1 = dH * (H > 0)
    dW1 = X.T @ dZ1 + lam * W1
    db1 = dZ1.sum(axis=0)
    return {"dscores": dscores, "dW2": dW2, "db2": db2, "dH": dH, "dZ1": dZ1, "dW1": dW1, "db1": db1}


def relu_data(random, m, n, size):
    shapes = {"W1": (n, n), "b1": (n,), "W2": (n, n), "b2": (n,)}  # square, so that a lost .T still runs
    parameters = {name: size * random.normal(size=shape) / n**0.5 for name, shape in shapes.items()}
    return {"parameters": parameters, "X": random.normal(size=(m, n)), "y": _labels(random, m, n).astype(int)}


def softmax_forward(W, b, X, Y, lam):
    Z = X @ W + b
    A = np.exp(Z) / np.exp(Z).sum(axis=1, keepdims=True)
    return -np.sum(Y * np.log(A)) / len(X) + lam * np.sum(W**2)


def softmax_backward(W, X, Y, Z, A, lam):
    m = len(X)
    dZ = (A - Y) / m
    dW = X.T @ dZ + 2 * lam * W
    db = dZ.sum(axis=0, keepdims=True)
    return {"dZ": dZ, "dW": dW, "db": db}


def softmax_data(random, m, n, size):
    k = n + 1
    W, b = size * random.normal(size=(n, k)) / n**0.5, size * random.normal(size=(1, k))
    return {
        "W": W,
        "b": b,
        "X": random.normal(size=(m, n)),
        "Y": np.eye(k)[_labels(random, m, k).astype(int)],
    }


def _labels(random, m, classes):
    return random.permutation(np.append([0.0, 1.0], random.integers(classes, size=m - 2)))


def edited(function, *edits, helpers=()):
    """The function, with each piece of its text, or of its helpers', replaced by the next."""
    source = "\n\n".join(map(inspect.getsource, [*helpers, function]))
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    file = f"<edited {hash(source)}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    namespace = dict(function.__globals__)
    exec(compile(source, file, "exec"), namespace)
    return namespace[function.__name__]


class Course(NamedTuple):
    forward: Callable
    backward: Callable
    data: Callable

    def arguments(self, seed, size=1.0, dtype=float, m=None, lam=0.3):
        random = np.random.default_rng(seed)
        m, n = m or int(random.integers(11, 60)), int(random.integers(3, 7))
        return {**_cast(self.data(random, m, n, size), dtype), "lam": lam}

    @np.errstate(all="ignore")
    def record(self, arguments):
        wrt = [name for name in arguments if name not in ("X", "y", "Y", "lam")]
        return tl.record(self.forward, wrt=wrt, **arguments)

    def edited(self, *edits):
        """The backward pass, with each piece of its text replaced by the next."""
        return edited(self.backward, *edits)

    @np.errstate(all="ignore")
    def results(self, backward, arguments):
        """What the learner gets in plain NumPy, with no Tensor anywhere."""
        namespace = dict(globals())
        body, _, _ = inspect.getsource(self.forward).rpartition("return")
        exec(body + "return locals()", namespace)
        known = {**arguments.get("parameters", {}), **namespace[self.forward.__name__](**arguments)}
        return backward(**{name: known[name] for name in inspect.signature(backward).parameters})


def _cast(data, dtype):
    if isinstance(data, dict):
        return {name: _cast(value, dtype) for name, value in data.items()}
    return np.asarray(data, dtype if data.dtype.kind == "f" else None)


COURSES = {
    "rows": Course(rows_forward, rows_backward, rows_data),
    "columns": Course(columns_forward, columns_backward, columns_data),
    "network": Course(network_forward, network_backward, network_data),
    "relu": Course(relu_forward, relu_backward, relu_data),
    "softmax": Course(softmax_forward, softmax_backward, softmax_data),
}
