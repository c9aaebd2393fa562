"""Ways in which people write a cost J of the weights w. Each runs after START."""

import numpy as np

W = np.array([0.3, -0.5, 0.9])
START = """
import copy, functools, math
import numpy as np, pandas as pd, scipy.sparse, scipy.special
X = np.array([[1.0, 2.0, -1.0], [0.5, -1.0, 2.0], [1.5, 0.2, 0.3], [-1.0, 1.0, 1.0]])
y = np.array([1, 0, 1, 0])
frame = pd.DataFrame(X, columns=["a", "b", "c"], index=[7, 5, 3, 1])
"""
SPELLINGS = {
    "alias": "Z = 2 * w; A = Z; A += 1; J = np.sum(Z * A)",
    "out": "Z = 2 * w; np.maximum(Z, 0, out=Z); np.exp(Z, Z); J = np.sum(Z**2)",
    "out and where": "Z = np.ones(3); np.log(w, out=Z, where=w > 0); J = Z @ w",
    "rows": "Z = np.exp(X * w)\nfor row in Z: row /= row.sum()\nJ = np.sum(Z**2)",
    "two brackets": "Z = X * w; Z[1][2] = w[0] ** 2; J = np.sum(Z**2)",
    "older view": "Z = X * w; V = Z.T; Z[0] *= w; J = np.sum(V**2)",
    "write through T": "Z = X * w; V = Z.T; V[0] = w[1]; V.T.reshape(-1)[4] += w[2]; J = np.sum(Z**2)",
    "mask": "Z = X @ w; Z[Z <= 0] = 0; J = Z @ Z",
    "entries": "z = np.zeros(4)\nfor i in range(4): z[i] = w @ X[i]\nJ = z @ z",
    "refilled": "b = np.zeros(3); b[0] = 1; J = b @ w**2; b.fill(0); b[2] = 1; J += b @ w**2",
    "flat": "Z = X * w; Z.flat[3] = w[1] ** 2; J = sum(z * z for z in Z.flat)",
    "shape": "v = w * 2; v.shape = (3, 1); J = np.sum((X @ v) ** 2)",
    "add.at": "z = np.zeros(2); np.add.at(z, [0, 0, 1], w); J = z @ z",
    "matrix": "h = 1 / (1 + np.exp(-np.matrix(X) * np.matrix(w).T)); J = (np.matrix(y) * np.log(h))[0, 0]",
    "matrix sums": "M = np.multiply(np.matrix(X), w); J = float((M.sum(axis=1).T * M[:, 0]).A1[0])",
    "matrix entries": "M = np.matrix(np.zeros(3))\nfor j in range(3): M[0, j] = w[j]\nJ = (M * M.T)[0, 0]",
    "frame": "p = np.exp(frame @ w); J = (p * y).mean() + p.std() + p[5] * p.iloc[0]",
    "frame columns": "frame['p'] = frame.dot(w); frame['t'] = 'x'; J = (frame.p * frame['a']).sum()",
    "frame sums": "J = (frame.mul(X @ w, axis=0).drop(columns='b').sum() ** 2).values.sum()",
    "series": "s = pd.Series(w, index=['a', 'b', 'c']); s['b'] *= 2; J = (frame.dot(s) ** 2).sum()",
    "apply": "J = pd.Series(X @ w).apply(lambda z: math.exp(z)).sum()",
    "apply to rows": "J = frame.apply(lambda row: row['a'] * w[0] ** 2, axis=1).sum()",
    "dot": "J = X.dot(w).dot(y) ** 2",
    "math": "J = math.log(1 + math.exp(w[0]), 2) * math.sqrt(w[2]) + math.pow(w[1], 2)",
    "expit": "J = np.sum(scipy.special.xlogy(y, scipy.special.expit(X @ w)))",
    "logsumexp": "J = scipy.special.logsumexp(X * w, axis=1) @ scipy.special.softmax(X @ w)",
    "vectorize": "J = np.vectorize(lambda z: 1 / (1 + np.exp(-z)))(X * w).sum()",
    "vectorize a branch": "J = np.vectorize(lambda z: math.exp(z) if z > 0 else 0.1 * z)(X * w).sum()",
    "along an axis": "J = np.apply_along_axis(lambda r: np.exp(r) / np.exp(r).sum(), 1, X * w)[:, 0].sum()",
    "item": "J = (w @ w).item() * float(w[0])",
    "copies": "p = copy.deepcopy({'w': [w]})['w'][0]; J = np.array(p) @ copy.copy(w).copy()",
    "r_ and c_": "J = np.sum((np.c_[np.ones(4), X * w] @ np.r_[0.5, w[1:], w[0]]) ** 2)",
    "list of sums": "J = w.sum() + 0.5 * np.sum([np.sum(w**2)])",
    "floats": "v = w.tolist(); J = sum([sum(a * b for a, b in zip(v, r)) ** 2 for r in X.tolist()])",
    "list times array": "J = np.sum(np.dot(X, list(w)) * [w[0], 1, 2, 3])",
    "unpacking": "a, b, c = w; J = (lambda p, q, r: p * q * r)(*w) + a * b / c",
    "zip": "J = 0\nfor i, (row, (z, t)) in enumerate(zip(X * w, zip(X @ w, y))): J += row[0] * z * t",
    "map": "J = functools.reduce(lambda a, b: a * b, map(math.exp, w)) + max(w) + max(0, w[0])",
    "python's sum": "J = (np.exp(X * w) / sum(np.exp(X * w)))[0].sum() + abs(w[1])",
    "comparison": "J = (w[0] > 0) * w[1] + np.sum((X @ w > 0) * (X @ w))",
    "split": "a, b = np.split(w, [1]); J = np.sum(np.append(a, b * a) ** 2)",
    "nansum": "J = np.nansum(np.hstack([w, [w[0] * w[1]]]) ** 2)",
    "sparse": "S = scipy.sparse.csr_matrix(X); J = (S @ w) @ (S * w) + S.dot(w).sum()",
    "frame from a dict": "J = (pd.DataFrame({'p': X @ w, 'y': y})['p'] ** 2).sum() + np.full(3, w[0]) @ w",
    "defaults and match": "def f(v=w * 2): return v @ w\nmatch w * 3:\n    case v: J = f() + v @ w",
    "layers": (
        "class Dense:\n"
        "    def __init__(self, w): self.w = w.copy()\n"
        "    @property\n"
        "    def size(self): return self.w @ self.w\n"
        "    def __call__(self, x): self.z = x @ self.w; return np.tanh(self.z)\n"
        "layer = copy.deepcopy(Dense(w)); J = layer(X).sum() + layer.size"
    ),
}
