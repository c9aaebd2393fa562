"""Programs in each shape that people write: as they are, and with one line made wrong."""

import contextlib
import io
import warnings
from pathlib import Path

import numpy as np
import pytest

from tinygrad_lr.capture import Source
from tinygrad_lr.explain.check.judge import judge

PROGRAMS = {path.stem: path.read_text() for path in (Path(__file__).parent / "programs").glob("*.py")}


def checked(text):
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return judge(
            lambda watcher: watcher.run(Source(text, "train.py"), {"__name__": "__main__"}), "train.py"
        )


def changed(program, old, new):
    """The text with one piece replaced, and the number of the line that it is on."""
    text = PROGRAMS[program]
    assert text.count(old) == 1
    return text.replace(old, new), text[: text.index(old)].count("\n") + 1


def with_fix(text, found):
    lines = text.split("\n")
    old = lines[found.line - 1]
    lines[found.line - 1] = old[: len(old) - len(old.lstrip())] + found.fix
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("program", "parameters", "cost"),
    [
        ("one_loop", ["W", "b"], "`cost` (line 15)"),
        ("two_functions", ["W1", "b1", "W2", "b2"], "`cost` (line 24)"),
        ("no_cost", ["first", "second"], "the squared error"),
        ("layer_objects", [f"{n} ({k} of 2)" for k in (1, 2) for n in ("weights", "bias")], "cross-entropy"),
        ("lists_of_floats", ["coef[0]", "coef[1]", "coef[2]"], "the squared error"),
        ("row_loops", ["w", "b"], "`compute_cost`"),
        ("matrices", ["theta"], "`cost`"),
        ("adam", ["W1", "W2"], "`loss`"),
        ("momentum", ["W", "b"], "`loss`"),
        ("likelihood", ["weights", "beta"], "`log_likelihood`"),
        ("no_loop", ["w", "b"], "`cost`"),
        ("minimize", ["theta"], "hands them to minimize"),
    ],
)
def test_a_right_program_is_right(program, parameters, cost):
    report = checked(PROGRAMS[program])
    assert (report.verdict, report.reason, report.mistakes) == ("right", None, [])
    assert sorted(report.parameters) == sorted(parameters)
    assert cost in report.summary


# fmt: off
PLANTED = [
    ("one_loop", "np.sum(A - y) / m", "np.sum(A - y)", "missing-average"),
    ("one_loop", "np.exp(-Z)", "np.exp(Z)", "mirrored-sigmoid"),
    ("one_loop", "-np.mean", "np.mean", "lost-minus"),
    ("one_loop", "X @ W + b", "X @ W", "unused-parameter"),
    ("one_loop", "W - rate * dW", "W + rate * dW", "climbing"),
    ("one_loop", "W - rate * dW", "W - rate * db", "other-gradient"),
    ("one_loop", "W - rate * dW", "rate * dW", "wrong-update"),
    ("one_loop", "b - rate * db", "b - db", "wrong-update"),
    ("one_loop", "W = W - rate", "W_new = W - rate", "discarded-update"),
    ("one_loop", "b = b - rate", "b - rate", "discarded-update"),
    ("one_loop", "np.sum(A - y) / m", "(A - y) / m", "not-summed"),
    ("two_functions", "(1 - A1**2)", "A1 * (1 - A1)", "wrong-derivative"),
    ("two_functions", " * (1 - A1**2)", "", "missing-derivative"),
    ("two_functions", "dZ2 = A2 - Y", "dZ2 = Y - A2", "sign"),
    ("two_functions", "np.dot(dZ2, A1.T)", 'np.dot(dZ2, cache["Z1"].T)', None),
    ("no_cost", "return a * (1 - a)", "return a", None),
    ("no_cost", "first += ", "first -= ", "climbing"),
    ("no_cost", "np.exp(-x)", "np.exp(x)", "mirrored-sigmoid"),
    ("layer_objects", "(self.x > 0)", "(self.x < 0)", None),
    ("layer_objects", "e.sum(axis=1", "e.sum(axis=0", "softmax-axis"),
    ("layer_objects", "np.log(", "np.log10(", "wrong-base"),
    ("lists_of_floats", "(1.0 - p) * row[i]", "(1.0 - p)", None),
    ("row_loops", "dj_db += error", "dj_db = error", None),
    ("row_loops", "X[i, j]", "X[j, j]", None),
    ("row_loops", "total += ", "total = ", "cost-formula"),
    ("row_loops", "b = b - alpha * dj_db", "b = b", "never-updated"),
    ("matrices", "theta[0, j] - alpha", "theta[0, j] + alpha", "climbing"),
    ("adam", " + lam * W2", "", "missing-path"),
    ("momentum", "y] -= 1", "y] += 1", None),
    ("momentum", "np.log(P[range(m), y])", "P[range(m), y]", "cost-formula"),
    ("row_loops", "y[i]) ** 2", "y[i])", "cost-formula"),
    ("momentum", "b += vb", "b -= vb", "climbing"),
    ("layer_objects", "loss = -np.sum", "loss = np.sum", "lost-minus"),
    ("likelihood", "weights += ", "weights -= ", "climbing"),
    ("likelihood", "(q - y)", "(y - q)", None),
    ("no_loop", "(A - Y).T / m", "(A - Y).T", "missing-average"),
    ("minimize", "* theta[1:]\n", "* np.sum(theta[1:] ** 2)\n", "penalty-not-derivative"),
    ("minimize", " + penalty", " - penalty", "subtracted-penalty"),
]
# fmt: on


@pytest.mark.parametrize(("program", "old", "new", "code"), PLANTED)
def test_a_planted_mistake_is_the_only_one_and_its_fix_mends_the_program(program, old, new, code):
    text, line = changed(program, old, new)
    (found,) = checked(text).mistakes
    assert (found.line, found.code) == (line, code or found.code)
    assert checked(with_fix(text, found)).ok


def test_a_fix_keeps_the_learners_spacing_and_comment():
    text, _ = changed("one_loop", "db = np.sum(A - y) / m", "db=np.sum(A-y)  # pente, θ")
    (found,) = checked(text).mistakes
    assert found.fix == "db=np.sum(A-y) / m  # pente, θ"
    assert "50 times too large" in found.message


def test_two_mistakes_are_found_with_the_cause_in_the_forward_pass_first():
    text = (
        PROGRAMS["one_loop"].replace("np.exp(-Z)", "np.exp(Z)").replace("np.sum(A - y) / m", "np.sum(A - y)")
    )
    assert [found.code for found in checked(text).mistakes] == ["mirrored-sigmoid", "missing-average"]


def test_one_factor_on_every_gradient_is_advice_in_a_loop_and_a_mistake_without_one():
    in_loop = checked(PROGRAMS["one_loop"].replace(" / m", ""))
    assert in_loop.ok and [found.code for found in in_loop.findings] == ["common-factor"]
    alone = PROGRAMS["no_loop"].replace(".T / m", ".T").replace("Y) / m", "Y)")
    assert checked(alone).verdict == "wrong"


def test_weights_that_move_before_the_backward_pass_has_read_them():
    late = "        passed_on = gradient @ self.weights.T\n"
    text = (
        PROGRAMS["layer_objects"]
        .replace(late, "")
        .replace("        return passed_on", late + "        return passed_on")
    )
    (found,) = checked(text).mistakes
    assert (found.code, text.split("\n")[found.line - 1].split()[0]) == ("updated-early", "self.weights")


def test_a_second_forward_pass_between_two_updates_is_only_advice():
    text, _ = changed("one_loop", "b - rate * db", "b - rate * np.mean(1 / (1 + np.exp(-(X @ W + b))) - y)")
    report = checked(text)
    assert report.ok and [found.code for found in report.findings] == ["updated-early"]


def test_a_sum_that_is_never_reset_is_not_taken_for_momentum():
    text = PROGRAMS["one_loop"].replace("b = 0\n", "b = dW = 0.0\n").replace("dW = X.T", "dW += X.T")
    (found,) = checked(text).mistakes
    assert (found.code, found.fix) == ("never-reset", "dW = X.T @ (A - y) / m")


def test_a_bias_whose_update_is_missing():
    text, _ = changed("one_loop", "    b = b - rate * db\n", "")
    (found,) = checked(text).mistakes
    assert found.code == "never-updated" and "db" in found.message


def test_a_loop_that_updates_nothing_is_not_right():
    text = PROGRAMS["one_loop"].replace("    W = W - rate * dW\n", "").replace("    b = b - rate * db\n", "")
    assert [found.code for found in checked(text).mistakes] == ["never-updated"]


@pytest.mark.parametrize(
    ("program", "old", "new", "code", "says"),
    [
        ("one_loop", "> 0) * 1.0", "> 0) + 1.0", "labels-not-binary", "1 and 2"),
        ("one_loop", "m, n = X.shape", "X[7, 2] = np.nan; m, n = X.shape", "nan-in-data", "row 7, column 2"),
        ("row_loops", "dj_dw = np.zeros(n)", "dj_dw = np.zeros(n, dtype=int)", "integer-gradient", "stores"),
        (
            "momentum",
            "W, b = np.zeros((4, 3))",
            "W, b = np.zeros((4, 3), dtype=int)",
            "integer-gradient",
            "stops",
        ),
        ("row_loops", "0.0, 0.1", "0.0, 5.0", "learning-rate", "too large"),
        ("matrices", "size=(25, 2))]", "size=(25, 2)) * [1, 500]]", "feature-scale", "feature 2 of X"),
    ],
)
def test_faults_in_the_data_and_the_training(program, old, new, code, says):
    text, line = changed(program, old, new)
    (found,) = checked(text).mistakes
    assert (found.code, found.line) == (code, line) and says in found.message
    assert found.fix is None or checked(with_fix(text, found)).ok


def test_hidden_units_that_start_equal():
    text = (
        PROGRAMS["two_functions"]
        .replace("W1 = rng.normal(size=", "W1 = np.zeros(")
        .replace("W2 = rng.normal(size=", "W2 = np.zeros(")
    )
    (found,) = checked(text).mistakes
    assert found.code == "equal-units" and "4 units" in found.message


def test_a_model_that_predicts_one_class_gets_advice_with_the_reason():
    text = PROGRAMS["one_loop"].replace("> 0) * 1.0", "> 2) * 1.0\nX = X / 1000")
    report = checked(text)
    (found,) = report.findings
    assert report.ok and found.code == "one-class" and "hardly vary" in found.message


def test_the_history_holds_the_programs_own_values():
    namespace = {}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(PROGRAMS["one_loop"], namespace)
    history = checked(PROGRAMS["one_loop"]).analysis.history
    assert (history.updates[0], history.updates[-1]) == (0, 200)
    np.testing.assert_array_equal(history.parameters["W"][-1], namespace["W"])
    assert history.costs[0] == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    "loop",
    [
        "total = total + X[i].sum()",  # a running total
        "w = X.T @ (X @ w) / np.linalg.norm(w)",  # power iteration
        "w = w + 0.1 * np.sin(X.T @ np.cos(X @ w))",  # a step that descends no standard cost
    ],
)
def test_a_loop_that_is_no_known_training_is_unchecked(loop):
    start = (
        "import numpy as np\nX = np.random.default_rng(0).normal(size=(20, 3))\nw, total = np.ones(3), 0\n"
    )
    report = checked(f"{start}for i in range(20):\n    {loop}\n")
    assert report.verdict == "unchecked" and report.reason and not report.findings


def test_trying_fixes_does_not_change_the_learners_objects():
    text, _ = changed(
        "layer_objects", "@ self.weights.T", "@ np.sin(self.weights[::-1]).T"
    )  # a far-fetched edit mends it
    plain, watched = {}, {"__name__": "__main__"}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(text, plain)
        judge(lambda watcher: watcher.run(Source(text, "train.py"), watched), "train.py")
    for place in (0, 2):
        np.testing.assert_array_equal(watched["layers"][place].weights, plain["layers"][place].weights)
        np.testing.assert_array_equal(watched["layers"][place].x, plain["layers"][place].x)


def test_an_array_that_is_changed_under_another_name():
    old = "    error = y - output\n"
    text, line = changed("no_cost", old, "    error = output\n    error -= y\n")
    (found,) = checked(text.replace(" += ", " -= ")).mistakes
    assert (found.code, found.line, found.fix) == ("overwritten", line, "error = output.copy()")


def test_a_wrong_count_is_blamed_where_it_is_set():
    text, line = changed("no_loop", "X.shape[1]", "X.shape[0]")
    (found,) = checked(text.replace("-np.sum(", "-np.mean(").replace("A)) / m", "A))")).mistakes
    assert (found.code, found.line, found.fix) == ("wrong-count", line, "m = X.shape[1]")


def test_weights_that_grow_because_the_labels_are_broadcast():
    text, _ = changed("one_loop", "W = np.zeros(n)", "W = np.zeros((n, 1))")
    assert checked(text).mistakes[0].code == "broadcast"


@pytest.mark.parametrize("updates", [("0.1 * dW", "0.01 * db"), ("0.1 * dW", "0.2 * (db / 2)")])
def test_the_updates_may_be_written_with_different_numbers(updates):
    text = PROGRAMS["one_loop"].replace("rate * dW", updates[0]).replace("rate * db", updates[1])
    assert checked(text).ok


def test_a_short_last_batch():
    text, _ = changed("layer_objects", "size=(64, 4)", "size=(19, 4)")
    assert checked(text).ok


def test_a_rate_that_changes_at_each_step():
    text = PROGRAMS["one_loop"].replace("rate * d", "np.log(2 + _) * d")
    assert checked(text).ok


def test_a_new_list_of_parameters_at_each_step():
    text = """
rows = [([1.0, 0.5], 2.0), ([1.0, -1.0], 0.0), ([1.0, 2.0], 3.5), ([1.0, 1.5], 2.5)]
theta = [0.1, 0.2]
for _ in range(20):
    following = [0, 0]
    for j in range(2):
        slope = sum((theta[0] * x[0] + theta[1] * x[1] - y) * x[j] for x, y in rows)
        following[j] = theta[j] - 0.1 * slope
    theta = following
"""
    assert checked(text).ok


def test_a_crash_in_the_first_step_is_no_mistake_in_a_gradient():
    text = PROGRAMS["one_loop"].replace(" / m", "").replace("rate * dW", "rte * dW")
    report = checked(text)
    assert report.verdict == "unchecked" and "NameError" in report.reason


def test_a_fix_for_large_data_is_found_on_its_first_rows():
    text = PROGRAMS["two_functions"].replace("(3, 40)", "(200, 6000)").replace("(4, 3))", "(4, 200)) / 20")
    report = checked(text.replace("range(300)", "range(4)").replace("A1**2", "A1"))
    assert "A1 ** 2" in report.mistakes[0].fix and "first 1,000 rows" in report.summary


def test_a_shape_crash_is_traced_to_an_earlier_broadcast():
    text = PROGRAMS["one_loop"].replace("> 0) * 1.0", "> 0)[:, None] * 1.0").replace("W = W - ", "W -= ")
    (found,) = checked(text).mistakes
    assert found.code == "broadcast" and "A - y" in text.split("\n")[found.line - 1]


def test_steps_on_batches_are_held_against_the_kind_of_the_programs_own_cost():
    text = (
        PROGRAMS["one_loop"].split("for _")[0]
        + """
for epoch in range(5):
    for rows in np.arange(m).reshape(5, 10):
        Z = X[rows] @ W
        W = W - rate * X[rows].T @ (Z - y[rows]) / 10
    A = 1 / (1 + np.exp(-X @ W))
    cost = -np.mean(y * np.log(A) + (1 - y) * np.log(1 - A))
"""
    )
    assert "squared error" in checked(text).mistakes[0].message


def test_a_factor_that_sits_after_its_loop():
    loop = "        for j in range(n):\n            dj_dw[j] += error * X[i, j]\n"
    text, _ = changed("row_loops", loop, "        dj_dw += error\n")
    (found,) = checked(
        text.replace("    return dj_dw / m", "    dj_dw *= X[i]\n    return dj_dw / m")
    ).mistakes
    assert "uses i after the loop" in found.message and found.fix is None


def test_a_crash_in_the_training_is_unchecked_and_one_after_it_is_a_note():
    after = checked(PROGRAMS["one_loop"] + "np.linalg.inv(np.zeros((2, 2)))\n")
    assert after.ok and "LinAlgError" in after.notes[0] and after.traceback
    during, _ = changed("one_loop", "b = b - rate * db", "b = b - rate * db; np.linalg.inv([[_ - 50]])")
    assert checked(during).verdict == "unchecked"


LINE = """
import numpy as np
X, y = np.array([[1.0, 4.0], [2.0, 1.0], [4.0, 3.0]]), np.array([3.0, 5.0, 6.0])
{before}
w, b, m = np.zeros(2), 0.0, 3
for step in range(50):
    error = X @ w + b - y
    {update}
"""


def test_a_loop_that_scales_the_columns_is_not_taken_for_training():
    before = "for j in (0, 1):\n    X[:, j] = (X[:, j] - X[:, j].mean()) / X[:, j].std()"
    found = checked(LINE.format(before=before, update="w -= 0.01 * X.T @ error; b -= 0.01 * error.sum()"))
    assert (found.verdict, found.parameters) == ("right", ["w", "b"])


def test_parameters_may_be_kept_in_the_columns_of_a_matrix():
    before = "T, theta = np.matrix(np.zeros((2, 50))), np.zeros((2, 1))"
    update = "T[:, step] = theta - 0.01 * X.T @ (X @ theta - y[:, None]); theta = T[:, step]"
    assert checked(LINE.format(before=before, update=update)).verdict == "right"


@pytest.mark.parametrize(("for_w", "for_b", "fix"), [("m", "1", "db /= m"), ("1", "m", "dw /= m")])
def test_with_no_cost_the_gradient_that_lacks_its_average_is_blamed(for_w, for_b, fix):
    lines = ["dw = db = 0", "for x, target in zip(X[:, 0], y):", "    dw += (w * x + b - target) * x"]
    lines += [
        "    db += w * x + b - target",
        f"dw /= {for_w}",
        f"db /= {for_b}",
        "w -= 0.01 * dw",
        "b -= 0.01 * db",
    ]
    text = LINE.format(before="", update="\n    ".join(lines)).replace("np.zeros(2)", "0.0")
    (mistake,) = checked(text.replace("    error = X @ w + b - y\n", "")).mistakes
    assert mistake.fix == fix and f"of {fix[1]} is" in mistake.message


def test_the_wrong_one_of_two_sizes_is_blamed_where_it_is_used():
    lines = [
        "m, n = X.shape",
        "cost = np.sum(error**2) / (2 * m)",
        "dw = X.T @ error / m",
        "db = error.sum() / n",
    ]
    text = LINE.format(before="", update="\n    ".join([*lines, "w -= 0.01 * dw", "b -= 0.01 * db"]))
    (mistake,) = checked(text).mistakes
    assert mistake.fix == "db = error.sum() / m"
