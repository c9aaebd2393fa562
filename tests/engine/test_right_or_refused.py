"""Everyday NumPy that other engines get silently wrong. Each program is right, or refused with its line."""

import copy
import linecache
import math
from functools import partial

import matplotlib.figure
import numpy as np
import pandas as pd
import pytest

import tinygrad_lr as tl
from tests.engine.ways import WAYS, assert_agrees_with_numpy, by_backward, by_grad, by_jit

W = np.array([-1.0, 2.0])
X = np.array([[1.0, 2.0], [0.5, -1.0], [3.0, 1.0]])


def an_alias(w):
    Z = 2 * w
    A = Z
    A += 1
    return np.sum(Z * A)


def an_alias_of_one_number(w):
    total = np.sum(w**2)
    before = total
    total += 1
    return total * before


def out_is_the_input(w):
    Z = 2 * w
    np.maximum(Z, 0, out=Z)
    return np.sum(Z**2)


def rows_are_views(w):
    Z = np.exp(X * w)
    for row in Z:
        row /= row.sum()
    return np.sum(Z**2)


def a_view_follows_its_base(w):
    Z = X * w
    column = Z.T[1]
    Z *= Z
    Z[0][1] = w[0]
    Z.reshape(-1)[3:] += 1
    return np.sum(column**2)


def a_diagonal_is_a_view(w):
    Z = X * w
    diagonal = np.diag(Z)
    Z *= 2
    np.einsum("ii->i", Z[1:])[0] = 5
    return np.sum(diagonal**2) + np.sum(Z**2)


def a_copy_does_not_follow(w):
    Z = X * w
    copies = [Z[[0, 1]], Z.T.ravel(), Z.flatten(), Z.T.reshape(-1), +Z, Z.astype(float), np.tile(Z, 1)]
    Z *= 3
    return sum(np.sum(each**2) for each in copies) + Z.sum()


def entries_are_assigned(w):
    z = np.zeros_like(w, shape=3) if isinstance(w, np.ndarray) else tl.Tensor(np.zeros(3))
    for i in range(3):
        z[i] = w @ X[i]
    z[z < 0] = 0
    z[[0, 0]] = w
    z[1:] += z[:-1]
    return np.sum(z**2)


def a_deep_copy(w):
    w = copy.deepcopy({"w": w})["w"]
    return np.sum(copy.copy(w * w) ** 2)


def an_array_accumulates(w):
    total = np.zeros(2)
    for x in X:
        total += x * w**2
    return np.sum(total**2)


def a_tensor_of_tensors(w):
    squares = [w[0] * w[0], w[1] * w[1]]
    return np.sum(tl.Tensor(squares) if isinstance(w, tl.Tensor) else squares)


def fortran_order(w):
    return np.sum(np.reshape((X * w).ravel(), (2, 3), "F")[0] ** 2)


RIGHT = [
    an_alias, an_alias_of_one_number, out_is_the_input, rows_are_views, a_view_follows_its_base,
    a_copy_does_not_follow, entries_are_assigned, a_deep_copy, an_array_accumulates, a_tensor_of_tensors,
    fortran_order, a_diagonal_is_a_view,
]  # fmt: skip


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("program", RIGHT)
def test_it_is_right(program, way):
    assert_agrees_with_numpy(way(program, W), program, W)


@pytest.mark.parametrize("way", [by_grad, by_jit])
def test_a_type_test_takes_numpy_s_branch(way):
    def cost(w):
        total = np.sum(w) if isinstance(w, np.ndarray) else 0
        return total**2 if np.isscalar(total) and isinstance(total, float) else total

    assert_agrees_with_numpy(way(cost, W * 2), cost, W * 2)


def test_a_number_is_found_in_a_dict_by_its_value():
    def cost(rate):
        return {2.0: 5}.get(rate, 1) * rate

    assert tl.grad(cost)(2.0) == 5
    with pytest.raises(TypeError, match="a lookup in a dict"):
        tl.jit(cost)(2.0)


def test_a_test_of_the_exact_type_is_refused():
    def cost(w):
        return np.sum(w**2) if type(w) is np.ndarray else np.sum(w)  # here

    with pytest.raises(TypeError, match=r"# here`.*isinstance"):
        tl.grad(cost)(W)


@pytest.mark.parametrize("way", [by_backward, by_grad])
def test_steps_in_place_reach_every_name(way):
    def cost(w):
        Z = same = X * w * 1.1
        Z //= 0.7
        return np.sum(same * (w % 0.9))

    assert_agrees_with_numpy(way(cost, W), cost, W)


def a_list_of_tensors(w):
    return w.sum() + 0.5 * np.sum([np.sum(w**2)])  # here


def a_list_before_the_rest(w):
    penalty = np.mean([np.sum(w**2), np.sum(abs(w))])  # here
    return np.sum(X @ w) + penalty


def a_list_of_floats(w):
    cost, terms = np.sum(X @ w), []
    terms.append(float(np.sum(w**2)))  # here
    return cost + 0.5 * sum(terms)


def into_a_plain_array(w):
    z = np.zeros(2)
    for i in range(2):
        z[i] = w @ X[i]  # here
    return np.sum(np.tanh(z)) + w.sum()


def through_math(w):
    return w[0] * math.exp(w[0])  # here


def the_same_cost_as_a_scale(w):
    scale = float(loss(w))  # here
    return loss(w) / scale


def a_list_before_the_graph(w):
    logits = []
    for x in X:
        logits.append(float(x @ w))  # here
    return np.sum(np.array(logits) ** 2) + np.sum(w**2)


def in_the_test_of_an_if(w):
    if (size := math.sqrt(w @ w)) > 1:  # here
        w = w / size
    return np.sum(w)


def size_of(w):
    return (w @ w).item()  # here


def through_a_helper(w):
    return w.sum() * float(size_of(w))


class Model:
    def measure(self, w):
        self.scale = math.exp(w[0])  # here

    def cost(self, w):
        return np.sum(w * self.scale)


def through_an_attribute(w):
    model = Model()
    model.measure(w)
    return model.cost(w)


def items_in_a_list(w):
    squares = [(x * x).item() for x in w]  # here
    return w.sum() + np.sum(squares)


def items_in_an_array(w):
    z = np.zeros(2)
    for i in range(2):
        z[i] = w[i].item()  # here
    return np.sum(z * w)


def through_item(w):
    size = np.sum(w**2).item()  # here
    return np.sum(w / (1 + np.sqrt(size)))


def through_item_and_math(w):
    return w[0] * math.exp(w[1].item())  # here


def through_item_and_an_array(w):
    return np.sum((X * w[0].item()) @ w)  # here


def through_tolist(w):
    return np.sum(w * sum(w.tolist()))  # here


def an_array_with_two_names(w):
    total = same = np.zeros(2)
    total += w**2  # here
    return np.sum(total * same)


def out_is_a_plain_array(w):
    buffer = np.zeros(2)
    np.multiply(w, w, out=buffer)  # here
    return np.sum(buffer * w)


def a_row_of_a_plain_array(w):
    table = np.ones((2, 2))
    for row in table:
        row *= w  # here
    return np.sum(table @ w)


def a_matrix(w):
    return np.sum(np.matrix([[1.0], [0.5]]).T * np.exp(w)[:, None])  # here


def a_method_of_plain_data(w):
    return np.sum(X.dot(w))  # here


def a_method_of_plain_data_and_one_weight(w):
    return np.sum(X[:, :1].dot(w[:1]) * w[1])  # here


def a_frame(w):
    return np.sum(pd.DataFrame(X) @ w)  # here


REFUSED = [
    a_list_of_tensors, a_list_before_the_rest, a_list_of_floats, into_a_plain_array, through_math,
    a_list_before_the_graph, in_the_test_of_an_if, through_a_helper, through_an_attribute, items_in_a_list,
    items_in_an_array, the_same_cost_as_a_scale,
    through_item,

    through_item_and_math, through_item_and_an_array, through_tolist, an_array_with_two_names,
    out_is_a_plain_array, a_row_of_a_plain_array, a_matrix, a_method_of_plain_data,
    a_method_of_plain_data_and_one_weight,
]  # fmt: skip


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("program", REFUSED)
def test_it_is_refused_with_its_line(program, way):
    with pytest.raises(TypeError, match=r"^line \d+ of .*# here`"):
        way(program, W)


@pytest.mark.parametrize("way", [by_backward, by_grad])
def test_a_frame_on_the_left_works_or_says_what_to_write(way):
    try:
        assert_agrees_with_numpy(way(a_frame, W), a_frame, W)
    except TypeError as error:
        assert "to_numpy()" in str(error)


@pytest.mark.parametrize(
    "lose", [float, np.array, math.sqrt, lambda J: J.item(), partial(round, ndigits=3), lambda J: J.round(3)]
)
def test_a_cost_that_became_a_plain_number_is_refused(lose):
    with pytest.raises(TypeError, match="lose its gradient"):
        tl.grad(lambda w: lose(np.sum(w**2)))(W)


def loss(w, X=X):
    return -np.sum((1 - X[:, 0] / 4) * np.log(1 / (1 + np.exp(-X @ w)))) * (1 / len(X))


def test_looking_at_values_never_stops_a_training_loop(capsys):
    w, random = tl.Tensor(W, requires_grad=True), np.random.default_rng(0)
    costs, log, running, table = [], [], 0.0, np.zeros((3, 2))
    notes = []
    for step in range(3):
        log.append(float(w[0]))
        notes.append((step, "w = %.3f" % w[0], math.exp(np.linalg.norm(w).item()), size_of(w)))  # noqa: UP031
        print("%.2f" % w[1], "%.2f" % np.sum(w**2).item())  # noqa: UP031
        table[step] = w[0].item(), round(w[1], 2)
        held_out = float(loss(w, X[:2]))
        for _ in range(2):  # two batches add up their gradients
            data = loss(w, random.normal(size=(4, 2)))
            running += data.item() * 4
            J = data + 0.1 / (2 * len(X)) * np.sum(w**2)
            costs.append(J)
            seen = float(J), f"{J:.3f}", math.isfinite(J)
            J.backward()
        w.data -= 0.1 * w.grad
        w.zero_grad()
    matplotlib.figure.Figure().subplots().plot(costs)
    assert seen[0] == costs[-1].item() and held_out > 0 and running > 0 and table[0, 0] == log[0] == -1
    assert capsys.readouterr().out.startswith("2.00 5.00")


def test_a_cost_that_has_had_its_backward_pass_is_still_guarded():
    w = tl.Tensor(W, requires_grad=True)
    penalty = np.sum(w**2)
    penalty.backward()
    with pytest.raises(TypeError, match="lose its gradient"):
        (w.sum() + 0.5 * np.sum([penalty])).backward()


@pytest.mark.parametrize("lost", ["math.exp(w[0])", "2 * w[0].item()", "X[0] * w[0].item()"])
def test_without_source_a_loss_is_refused_and_a_look_is_not(lost):
    names = {"np": np, "math": math, "X": X, "w": tl.Tensor(W, requires_grad=True)}
    exec("for x in X:\n J = w @ x; seen = float(J), w[0].item(); J.backward(); seen = float(J)", names)
    assert names["w"].grad.tolist() == [4.5, 2]
    with pytest.raises(TypeError, match="lose its gradient"):
        exec(f"np.sum(w * {lost}).backward()", names)


def test_a_snapshot_s_gradient_does_not_reach_the_parameter():
    w = tl.Tensor(W, requires_grad=True)
    old = copy.deepcopy(w)
    w.data += 1
    J = np.sum((w - old) ** 2)
    del old
    J.backward()
    assert w.grad.tolist() == [2, 2]


def test_looking_inside_grad_changes_nothing():
    history = []

    def cost(w):
        data = loss(w)
        history.append(float(data.item()))
        J = data + 0.1 / len(X) * np.sum(w**2)
        history.append(float(J))
        return J

    np.testing.assert_allclose(tl.grad(cost)(W), tl.grad(loss)(W) + 0.2 / len(X) * W)
    assert history == pytest.approx([loss(W), loss(W) + 0.5 / 3])


@pytest.mark.parametrize(
    "update",
    [
        "np.subtract(W, 1, out=W)",
        "for row in W: row -= 1",
        "W.T[:] -= 1",
        "W.ravel().data[:] -= 1",
        "W[...] = 0",
    ],
)
def test_no_update_is_lost_under_no_grad(update):
    W = tl.Tensor(np.ones((2, 2)), requires_grad=True)
    data = W.data
    with tl.no_grad():
        exec(update, {"np": np, "W": W})
    (W + W * W).sum().backward()
    assert not W.data.any() and not data.any() and W.grad.tolist() == [[1, 1], [1, 1]]


@pytest.mark.parametrize(
    "update", ["p -= 0.1 * g", "p[0] = 0", "p[:1] *= 2", "np.add(p, g, out=p)", "p += p * g"]
)
def test_an_update_outside_no_grad_is_refused(update):
    p = tl.Tensor(W, requires_grad=True)
    (p * p).sum().backward()
    g = p.grad
    p.zero_grad()
    with pytest.raises(RuntimeError, match="no_grad"):
        exec(update, {"np": np, "p": p, "g": g})
    assert p.tolist() == [-1, 2]


def test_weight_decay_may_name_the_tensor_itself():
    w = tl.Tensor(W, requires_grad=True)
    for _ in range(2):
        w.zero_grad()
        (w @ X[0]).backward()
        w.data -= 0.5 * (w.grad + w)
    assert w.tolist() == [-1, -1]


def test_a_total_may_start_as_a_tracked_zero():
    w, total = tl.Tensor(W, requires_grad=True), tl.Tensor(0.0, requires_grad=True)
    for x in X:
        total += x @ w
    total.backward()
    assert w.grad.tolist() == [4.5, 2]


def test_rows_of_data_are_views_too():
    data = tl.Tensor(X)
    for row in data:
        row /= row.sum()
    np.testing.assert_allclose(data.data, X / X.sum(1, keepdims=True))


def test_grad_leaves_the_caller_s_array_alone_and_refuses_to_miss_an_alias():
    def cost(w, other):
        w *= 2
        return np.sum(w * other)

    w = W.copy()
    assert tl.grad(cost)(w, W).tolist() == [-2, 4] and w.tolist() == [-1, 2]
    with pytest.raises(TypeError, match="one array twice"):
        tl.grad(cost)(w, w[::-1])


def test_a_node_keeps_its_value_whatever_happens_to_its_tensor():
    Z = tl.Tensor(W, requires_grad=True) * 2
    node = Z.node
    Z += 1
    Z.data[0] = 7
    assert node.value.tolist() == [-2, 4] and Z.tolist() == [7, 5]


def test_a_change_in_place_keeps_the_dtype_and_the_layout():
    def cost(w):
        Z = (X * w).T * 1.0  # laid out in columns, so that ravel() copies it
        Z += np.ones((2, 3))
        Z.ravel()[0] = 9
        Z[:, :1].ravel()[0] = 7
        Z.T[:, :1].ravel()[0] = 5
        cube = Z[:, :, None] * np.arange(1.0, 5)
        moved = cube.transpose(1, 2, 0)
        moved *= np.arange(24.0).reshape(3, 4, 2)
        return np.sum(cube**2)

    assert_agrees_with_numpy(by_backward(cost, W), cost, W)
    single = tl.Tensor(np.float32(W))
    single += W
    assert single.dtype == np.float32
    assert tl.jit(lambda x: np.add(x > 0, 1, out=x * 2))(W).dtype == float


def test_an_array_on_a_tensor_s_memory_cannot_carry_its_gradient():
    w, Z = tl.Tensor(W, requires_grad=True), tl.Tensor([1.0, 1.0])
    same = np.asarray(Z)
    Z *= w
    with pytest.raises(TypeError, match="lose its gradient"):
        np.sum(same * w).backward()


def test_a_view_from_no_grad_cannot_write_into_the_graph():
    Z = tl.Tensor(X, requires_grad=True) * 2
    with tl.no_grad():
        row = Z[0]
    with pytest.raises(TypeError, match="taken under no_grad"):
        row += 1


def test_a_number_may_be_compared_or_returned_from_the_loop():
    def train(w):
        sizes = []
        for x in X:
            sizes.append(float(w @ w))
            (w @ (x * (sizes[-1] > 0))).backward()
        return sizes

    w = tl.Tensor(W, requires_grad=True)
    found = train(w)
    assert found == [5, 5, 5] and w.grad.tolist() == [4.5, 2]


def run_cells(*cells):
    names = {"np": np, "math": math, "X": X, "w": tl.Tensor(W, requires_grad=True)}
    for cell in cells:
        linecache.cache[f"<cell {cell}>"] = (len(cell), None, [cell], f"<cell {cell}>")
        exec(compile(cell, f"<cell {cell}>", "exec"), names)
    return names["w"].grad.tolist()


def test_in_a_notebook_a_look_is_harmless_and_a_loss_is_refused():
    assert run_cells("first = w[0].item()", "float(w[1])", "J = w @ X[0]", "J.backward()") == [1, 2]
    with pytest.raises(TypeError, match="lose its gradient"):
        run_cells("s = math.exp(w[0])", "J = np.sum(w * s)", "J.backward()")


def test_without_source_a_number_in_the_code_is_no_suspect():
    names = {"w": tl.Tensor(W, requires_grad=True)}
    exec("J = w @ w; seen = float(J); (0.25 * J).backward()", names)
    assert names["w"].grad.tolist() == [-0.5, 1]
