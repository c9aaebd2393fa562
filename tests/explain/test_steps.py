import io
import sys

import numpy as np
import pandas as pd
import pytest

import tinygrad_lr as tl
from tests.explain import graphs
from tests.explain.graphs import X, y
from tinygrad_lr.symbolic import to_text


def find(steps, label):
    return next(step for step in steps if step.label == label)


def notes(step):
    return " ".join(note.text for note in step.notes)


def warned(J):
    return [step.label for step in tl.steps(J, unfold=True) if "warning" in dict(step.notes)]


def test_it_goes_forward_and_then_backward():
    steps = tl.steps(graphs.by_hand())
    assert [step.name for step in steps if step.phase == "forward"] == list("XWbZAyJ")
    assert [(step.phase, step.name) for step in steps[7:]] == [("backward", name) for name in "JAZWb"]
    dW, db = tl.manual_backprop(X, find(steps, "A").value, y)
    np.testing.assert_allclose(steps[-2].value, dW)
    np.testing.assert_allclose(steps[-1].value, db)


def test_each_layers_gradients_come_as_soon_as_they_are_complete():
    backward = [step.name for step in tl.steps(graphs.two_layers()) if step.phase == "backward"]
    assert backward == ["J", "A2", "Z2", "A1", "W2", "b2", "Z1", "W1", "b1"]


def test_folds_open_down_to_the_core_operations():
    inside = {part.item.op.name for step in tl.steps(graphs.by_hand())[:7] for part in step.inside}
    assert inside >= {"matmul", "add", "exp", "log", "sum"}


def test_the_graph_is_left_as_it_was():
    J = graphs.by_hand()
    W = graphs.named(J)["W"]
    J.backward()
    gradient = W.grad.copy()
    W.data -= 1
    steps = tl.steps(J, learning_rate=0.5)
    np.testing.assert_array_equal(W.grad, gradient)
    np.testing.assert_array_equal(W.data, [[-0.5, -1.25]])
    np.testing.assert_array_equal(find(steps, "W").value, [[0.5, -0.25]])
    with pytest.raises(ValueError, match="read-only"):
        find(steps, "Z").value[:] = 0


def test_it_prints_the_rule_the_numbers_and_the_shapes():
    W = tl.Tensor([[1, 2]], True, "W")
    Z = (W @ X.T).named("Z")
    text, _, line = str(tl.steps(Z.sum())).rpartition("\n")
    assert line.endswith('  Z = (W @ X.T).named("Z")')
    assert text.endswith(
        "  6  dW = dZ @ X\n"
        "     numbers  [[1, 1, 1]] @ [[1, 2], [2, -1], [-1, 0.5]] = [[2, 1.5]]\n"
        "     shapes   (1, 3) @ (3, 2) -> (1, 2)"
    )


def test_a_negative_number_is_bracketed_where_it_must_be():
    assert tl.steps(tl.Tensor(-2.0, True) ** 2)[1].numbers == "(-2) ** 2 = 4"


def test_it_says_where_paths_add_up_and_where_a_broadcast_is_summed():
    steps = tl.steps(graphs.rows())
    penalised = find(tl.steps(graphs.two_layers()), "dW2")
    assert [path.through for path in penalised.paths] == ["W2 @ A1", "W2 ** 2"]
    assert "2 paths, which add up" in notes(penalised)
    assert "broadcast from () to (1, 3)" in notes(find(steps, "db"))
    assert not find(steps, "dW").notes
    assert "route" not in str(steps)


def test_many_paths_are_cut_short():
    last = tl.steps(graphs.chain(500))[-1]
    assert last.value == sum(path.value for path in last.paths) == 501
    assert len(last.rule) < 200


def test_it_says_where_a_stable_route_was_taken():
    steps = tl.steps(graphs.rows(scale=4000.0))
    assert "Stable route" in notes(find(steps, "dZ"))
    assert "textbook gradient" in notes(find(steps, "dA"))
    np.testing.assert_allclose(find(steps, "dZ").value, (find(steps, "A").value - y) / 3)
    assert warned(graphs.rows(scale=4000.0)) == []


@np.errstate(all="ignore")
def test_only_the_first_non_finite_node_is_marked():
    x = tl.Tensor([-1.0, 0.0], True, "x")
    assert warned((np.log(x).named("first") * 2).sum()) == ["first"]
    assert warned(np.sqrt((x * x).named("square")).sum()) == ["dsquare"]
    assert "NaN in entry 0 (counting from 0). It is at np.log(x)" in notes(tl.steps((np.log(x) * 2).sum())[1])


@pytest.mark.parametrize(("shape", "expected"), [((3,), ["d"]), ((1, 3), ["d"]), ((3, 1), []), ((3, 3), [])])
def test_a_column_that_grows_into_a_square_is_marked(shape, expected):
    A = tl.Tensor(np.ones((3, 1)), True, "A")
    assert warned((A - np.zeros(shape)).named("d").sum()) == expected


@pytest.mark.parametrize("graph", [graphs.rows, graphs.by_hand])
def test_it_can_end_with_the_update(graph):
    steps = tl.steps(graph(), learning_rate=0.5)
    W, b = (find(steps, name).value - 0.5 * find(steps, f"d{name}").value for name in "Wb")
    assert [step.rule for step in steps[-3:]] == ["W ← W - α * dW", "b ← b - α * db", "J after the update"]
    np.testing.assert_allclose(steps[-3].value, W)
    assert steps[-1].value == pytest.approx(graphs.forward_on_rows(W, b, X, y))
    assert "fell" in notes(steps[-1])


def test_the_cost_after_the_update_uses_fresh_masks():
    J = tl.record(lambda w: np.sum(w * (w > 0)), np.array([1.0, 3.0]), wrt="w")
    assert tl.steps(J, learning_rate=2)[-1].value == 1


def test_a_step_that_is_too_large_is_called_so():
    assert "smaller learning rate" in notes(tl.steps(tl.Tensor(1.0, True) ** 2, learning_rate=5)[-1])


def test_the_learners_gradients_stand_beside_the_right_ones():
    J = graphs.rows()
    Z = graphs.named(J)["Z"]
    steps = tl.steps(J, learner={Z: [7, 8, 9], Z.node.inputs[0]: 5}, start_at=Z, note="A lost sign.")
    assert steps[steps.start].label == "dZ"
    assert "yours    [7, 8, 9]" in str(steps)
    assert "yours    5" in str(steps)
    assert notes(steps[steps.start]) == "A lost sign."


def test_plain_arrays_take_the_names_of_their_variables():
    J = tl.record(
        graphs.forward_on_rows, np.ones((1, 2)), 0, pd.DataFrame(X * 2), pd.Series(y), wrt=["W", "b"]
    )
    assert find(tl.steps(J), "dW").rule == "dW = dZ @ X"
    assert "other" not in [step.name for step in tl.steps(J)]  # a variable of pandas's own
    assert tl.steps(tl.record(lambda w, x: w @ x, [1, 2], [4, 5], wrt="w"))[-1].rule == "dw = x"
    assert tl.steps(tl.Tensor([1, 2], True) @ np.array([4, 5]))[2].rule == "J = param1 @ data1"


def test_unnamed_tensors_take_the_names_of_their_variables():
    W = tl.Tensor([[0.5, -0.25]], True)
    Z = W @ X.T
    A = tl.sigmoid(Z)
    loss = tl.binary_cross_entropy(A, y)
    assert [step.rule for step in tl.steps(loss)][-2:] == ["dZ = dA * A * (1 - A)", "dW = dZ @ X"]
    assert [node.name for node in (W, Z, A, loss)] == [None] * 4


def test_the_turns_of_a_loop_are_told_apart():
    def forward(b, x):
        total = 0
        for entry in x:
            z = entry + b
            total = total + z**2
        return total

    steps = tl.steps(tl.record(forward, 1.0, [2.0, 3.0], wrt="b"))
    assert steps[-1].rule == "db = dz_1 + dz_2"
    assert [step.name for step in steps if step.phase == "forward"].count("z") == 2


@pytest.mark.parametrize("m", [4, 7, 1000])
def test_a_mean_divides_by_m(m):
    steps = tl.steps(graphs.many_rows(m))
    assert find(steps, "J").rule.startswith("J = -1 / m * ")
    assert find(steps, "dA").rule.endswith(") / m")
    assert f"m = {m:,} is the number of examples" in " ".join(str(steps).split())


def test_a_number_that_only_equals_one_over_m_stays_a_number():
    w = tl.Tensor([1.0, 2.0], True, "w")
    assert tl.steps((0.25 * (np.ones((4, 2)) @ w)).sum())[2].rule == "J = (0.25 * (data1 @ w)).sum()"


def test_each_step_has_the_learners_line():
    steps = tl.steps(graphs.rows())
    assert [line.text.strip() for line in find(steps, "Z").lines] == ["Z = W @ X.T + b"]
    assert find(steps, "dZ").lines == find(steps, "A").lines
    assert not find(steps, "W").lines


def test_a_backward_step_shows_what_it_simplifies_to():
    steps = tl.steps(graphs.rows())
    short = [find(steps, label).simplified.code for label in ("dZ", "dW", "db")]
    assert short == ["(A - y) / m", "(A - y) @ X / m", "(A - y).sum() / m"]


def test_gradients_per_example_move_the_division_by_m_to_the_parameters():
    J = graphs.rows()
    nodes = graphs.named(J)
    dZ = nodes["A"].data - y
    steps = tl.steps(J, learner={nodes["Z"]: dZ, nodes["W"]: dZ @ X}, per_example={nodes["Z"]: 3})
    assert (find(steps, "dZ").simplified.code, find(steps, "dZ").comparison) == ("A - y", None)
    assert find(steps, "dW").rule == "dW = dZ @ X / m"
    assert to_text(find(steps, "dW").term).startswith("dZ")  # not ∂J/∂Z, which has the 1/m in it
    np.testing.assert_allclose(find(steps, "dW").operands[0].value, dZ)
    assert find(steps, "dW").comparison.differs.all()


@np.errstate(all="ignore")
def test_a_nan_in_the_data_is_placed_and_is_not_called_harmless():
    table = np.where([[0, 0], [0, 0], [0, 1]], np.nan, X)
    J = tl.record(graphs.forward_on_rows, np.ones((1, 2)), 0.0, table, y, wrt=["W", "b"])
    text = " ".join(str(tl.steps(J, learning_rate=0.1)).split())
    assert "X holds NaN in row 2, column 1" in text
    assert not [word for word in ("saturated", "harm", "smaller") if word in text]


@np.errstate(all="ignore")
def test_a_nan_gradient_is_not_blamed_on_the_learning_rate():
    x = tl.Tensor([0.0, 1.0], True, "x")
    advice = notes(tl.steps(np.sqrt((x * x).named("square")).sum(), learning_rate=0.1)[-1])
    assert advice.endswith("the first NaN or infinity is in dsquare.")


def test_it_prints_into_a_pipe_that_has_no_greek(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", pipe)
    print(tl.steps(graphs.many_rows(50), learning_rate=0.5), tl.steps(graphs.oddly_named()))
    assert b"W <- W - alpha * dW" in pipe.buffer.getvalue()


@pytest.mark.parametrize("J", [tl.Tensor([1, 2], True) * 2, tl.Tensor([1, 2]).sum(), tl.Tensor([])])
def test_with_nothing_to_differentiate_it_only_goes_forward(J):
    steps = tl.steps(J, learning_rate=1)
    assert {step.phase for step in steps} == {"forward"}
    assert "A backward pass starts from one number" in notes(steps[-1])


@pytest.mark.parametrize("graph", [graphs.two_layers, graphs.by_hand, graphs.saturated])
def test_a_narrowed_view_still_shows_whole_gradients(graph):
    J = graph()
    held = graphs.tensors(J)
    J.backward()
    for last in range(1, 25):
        steps = tl.steps(J, last=last)
        assert sum(item.op is not None for item in steps._view.items if item.node is not None) <= last
        for step in steps:
            if step.phase == "backward":
                np.testing.assert_array_equal(step.value, held[step.item.node].grad)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learning_rate": -1}, "positive number"),
        ({"learning_rate": float("nan")}, "positive number"),
        ({"start_at": tl.Tensor(1.0)}, "nodes of this graph"),
        ({"unfold": "Q"}, "the boxes are X, W, b, Z, A, y, J"),
        ({"updates": 5}, "needs a learning rate"),
        ({"updates": 2.5, "learning_rate": 1}, "whole number from 1"),
        ({"updates": 10**9, "learning_rate": 1}, "whole number from 1"),
        ({"last": 0}, "1 or more"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        tl.steps(graphs.by_hand(), **options)


def test_a_refused_save_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match="too many for slides"):
        tl.steps(graphs.chain(200), unfold=True).save_frames(tmp_path / "frames")
    with pytest.raises(ValueError, match="png, svg or pdf"):
        tl.steps(graphs.rows()).save_frames(tmp_path / "frames", "gif")
    with pytest.raises(ValueError, match=r"end the name with \.html"):
        tl.steps(graphs.rows()).save(tmp_path / "steps.py")
    assert not list(tmp_path.iterdir())


def test_the_page_for_a_million_rows_is_small():
    assert len(tl.steps(graphs.many_rows())._repr_html_().encode()) < 200_000
