"""Each plot shows the model's own numbers."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

import tinygrad_lr as tl
from tests.logistic.tables import D_X, D_Y, fit_quietly, random_classes, random_table


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="svg")  # whatever was put on it can be drawn


def with_weights(W, b=0.0):
    model = fit_quietly(np.zeros((2, np.size(W))), [0, 1], solver="gd", max_iter=1)
    model.coef_, model.intercept_ = np.reshape(W, (1, -1)).astype(float), np.array([b])
    return model


def test_the_sigmoid_on_axes_of_its_own():
    matplotlib.use("Agg")
    ax = tl.plots.sigmoid()
    Z, A = ax.lines[0].get_data()
    assert_allclose(A, 1 / (1 + np.exp(-Z)))
    matplotlib.pyplot.close(ax.figure)


def test_costs_from_a_model_or_a_list(ax):
    model = fit_quietly(D_X, D_Y, solver="gd", max_iter=50)
    assert tl.plots.cost_by_step(model, ax) is ax
    tl.plots.cost_by_step([tl.Tensor(3.0), tl.Tensor(2.0)], ax)
    assert_allclose(ax.lines[0].get_ydata(), model.costs_)
    assert ax.lines[1].get_xydata().tolist() == [[0, 3], [1, 2]]


@pytest.mark.parametrize("W", [[1, 5, -2], [0, 1, 3], [3, 1, 0]])
def test_the_decision_line_is_where_the_probability_is_one_half(ax, W):
    X, y = random_table()
    model = with_weights(W, b=0.5)
    tl.plots.decision_line(model, X + 0.2, y, features=(2, 0), ax=ax)
    across, up = ax.lines[0].get_data()
    typical = LinearRegression().fit(X[:, [2, 0]] + 0.2, X[:, 1] + 0.2).predict(np.column_stack([across, up]))
    on_line = np.column_stack([up, typical, across])
    assert_allclose(model.predict_proba(on_line), 0.5)
    assert_allclose(ax.collections[1].get_offsets(), X[y == 1][:, [2, 0]] + 0.2)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x2", "x0")


def test_each_class_lies_on_its_own_side_when_hidden_features_go_with_the_shown_ones(ax):
    X, y, _ = tl.breast_cancer()  # the radius has a negative weight, beside the perimeter and the area
    tl.plots.decision_line(tl.LogisticRegression().fit(X, y), X, y, ax=ax)
    radius, texture = ax.lines[0].get_data()
    is_right_of_line = X[:, 0] > np.polyval(np.polyfit(texture, radius, 1), X[:, 1])
    assert np.mean(is_right_of_line == y) > 0.85
    side_of_class_1 = ax.collections[2].get_paths()[1]
    assert side_of_class_1.contains_point((25, 25))


@pytest.mark.parametrize("offset", [0, 50])
def test_descent_that_stalls_on_an_unscaled_feature_says_so(ax, offset):
    tl.plots.cost_surface(np.add(D_X, offset), D_Y, ax=ax)
    assert ("scale the feature" in ax.get_legend().texts[-1].get_text()) == bool(offset)


def test_given_the_images_a_pixel_that_never_varies_has_no_effect(ax):
    tl.plots.image_weights(with_weights([1000, 3]), (1, 2), ax, X=[[1, 0], [1, 1]])
    assert_allclose(ax.images[0].get_array(), [[0, 1.5]])


def test_a_model_of_one_class_has_no_line(ax):
    tl.plots.decision_line(with_weights([0, 0], b=1), *random_table(n=2), ax=ax)
    assert ax.get_legend().texts[-1].get_text() == "the line is out of view"


@pytest.mark.parametrize(("k", "scale"), [(3, 1), (6, [1e6, 1e-4])])
def test_many_classes_are_parted_where_the_likeliest_two_tie(ax, k, scale):
    X, y = random_classes(n=2, k=k)
    model = fit_quietly(X * scale, y)
    tl.plots.decision_line(model, X * scale, y, ax=ax)
    assert len(ax.lines) >= 2
    for line in ax.lines:
        *_, second, first = np.sort(model.predict_proba(line.get_xydata())).T
        assert_allclose(first, second)
    is_inside = np.array([patch.get_path().contains_points(X * scale) for patch in ax.patches])
    assert (is_inside.sum(axis=0) == 1).all()
    colours = np.array([patch.get_facecolor()[:3] for patch in ax.patches])[is_inside.argmax(axis=0)]
    assert_allclose(colours, [matplotlib.colors.to_rgb(f"C{label}") for label in model.predict(X * scale)])


@pytest.mark.parametrize(("n", "k"), [(2, 2), (3, 2), (2, 3), (3, 3)])
@pytest.mark.parametrize(
    "layout",
    [
        lambda W, b, X, y: ((W, b), X, y),
        lambda W, b, X, y: ((W.T, b[None]), X, np.array(["a", "b", "c"])[y]),
        lambda W, b, X, y: (
            [tl.Tensor(W.squeeze(), requires_grad=True), tl.Tensor(b.squeeze())],
            X,
            y[:, None],
        ),
        lambda W, b, X, y: ((W.T, b[:, None]), X.T, y[None]),
        lambda W, b, X, y: ((W, b[:, None]), X.T, np.eye(y.max() + 1)[y].T),
        lambda W, b, X, y: ((W, b) if len(W) > 1 else (np.vstack([-W, W]) / 2, np.append(0, b)), X, y),
    ],
)
def test_a_learners_own_weights_in_any_layout_draw_the_same_lines(ax, layout, n, k):
    X, y = random_classes(n=n, k=k)
    model = fit_quietly(X, y)
    expected = tl.plots.decision_line(model, X, y, ax=Figure().subplots())
    tl.plots.decision_line(*layout(model.coef_, model.intercept_, X, y), ax=ax)
    assert ax.lines
    assert_allclose([line.get_xydata() for line in ax.lines], [line.get_xydata() for line in expected.lines])


def test_the_line_follows_the_threshold(ax):
    model = with_weights([1, 2])
    model.threshold_ = 0.2
    tl.plots.decision_line(model, *random_table(n=2), ax=ax)
    assert_allclose(model.predict_proba(ax.lines[0].get_xydata())[:, 1], 0.2)


def test_each_class_has_a_picture_of_its_own_weights(ax):
    X, y = random_classes(n=6, k=3)
    model = fit_quietly(X, np.array(["a", "b", "c"])[y])
    tl.plots.image_weights(model, (2, 3), ax)
    assert_allclose([image.get_array() for image in ax.images], model.coef_.reshape(3, 2, 3))
    assert len({tuple(image.get_extent()) for image in ax.images}) == 3
    assert [text.get_text() for text in ax.texts] == ["a", "b", "c"]
    (alone,) = tl.plots.image_weights(model, (2, 3), Figure().subplots(), label="b").images
    assert_allclose(alone.get_array().ravel(), model.coef_[1])


def test_the_surface_of_many_classes_is_of_one_against_the_rest(ax):
    X, y = random_classes()
    table = pd.DataFrame({"name": "text", "x": X[:, 0]})
    tl.plots.cost_surface(table, y, ax=ax, feature="x", label=1, steps=5)
    expected = tl.plots.cost_surface(X, y == 1, ax=Figure().subplots(), steps=5)
    assert_allclose(ax.lines[0].get_xydata(), expected.lines[0].get_xydata())
    assert "class 1 against the rest" in ax.get_title()


def test_a_large_table_is_thinned_but_keeps_a_rare_class(ax):
    X, _ = random_table(50_000, 2)
    tl.plots.decision_line(with_weights([1, 1]), X, np.arange(len(X)) < 7, ax=ax)
    common, rare = (len(points.get_offsets()) for points in ax.collections[:2])
    assert common <= tl.plots.MOST_POINTS
    assert rare == 7


def test_names_are_not_read_as_mathematics():
    X, y = random_table(n=2)
    names, labels = [r"$\frac{$", "$5 to $10"], np.array([r"$\oops$", "_$x^$"])
    table, figure, svg = pd.DataFrame(X, columns=names), Figure(), io.StringIO()
    model, axes = fit_quietly(table, labels[y]), figure.subplots(3)
    tl.plots.decision_line(model, table, labels[y], features=names[::-1], ax=axes[0])
    tl.plots.cost_surface(table, labels[y], ax=axes[1], steps=1)
    tl.plots.image_weights(model, (1, 2), ax=axes[2])
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    assert all(f"{text}</text>" in svg.getvalue() for text in [*names, *labels])


@pytest.mark.parametrize("loss", ["cross-entropy", "squared-error"])
def test_descent_crosses_the_surface_to_the_optimum(ax, loss):
    # On this table both losses are least where the probabilities are each group's share.
    tl.plots.cost_surface(D_X, D_Y, loss, ax, start=(-1, 1), learning_rate=4, steps=500)
    assert_allclose(ax.lines[0].get_xydata()[[0, -1]], [[-1, 1], np.log([9, 1 / 3])], atol=1e-6)
    least = 3 / 16 if loss == "squared-error" else np.log(4) - 0.75 * np.log(3)
    assert_allclose(ax.collections[0].zmin, least, rtol=0.01)


@pytest.mark.parametrize("scale", [1, 1e4, 0])
def test_in_three_dimensions_the_default_step_never_raises_the_cost(scale):
    X, y = random_table(3000)
    ax = tl.plots.cost_surface(X * scale, y, ax=Figure().add_subplot(projection="3d"), feature=2, steps=20)
    costs = ax.lines[0].get_data_3d()[2]
    assert_allclose(costs[0], np.log(2))
    assert (np.diff(costs) <= 1e-15).all()
    assert ax.get_title() == "Cross-entropy, on 2,000 of the rows"


def test_each_weight_is_drawn_on_the_pixel_that_it_multiplies(ax):
    image = np.zeros((1, 2, 3, 3), np.uint8)
    image[0, 1, 0, 2] = 255
    tl.plots.image_weights(with_weights(tl.images_to_features(image)), (2, 3), ax)
    assert_allclose(ax.images[0].get_array(), 0.5 + image[0] / 510)


@pytest.mark.parametrize("channels", [[1], [1, 0, 0], [1 / 3] * 3])
def test_grey_images_give_a_map_whose_scale_ignores_an_outlier(ax, channels):
    W = np.append(np.linspace(-1, 1, 19), 1000).reshape(4, 5)
    tl.plots.image_weights(with_weights(W[..., None] * channels), (4, 5), ax)
    assert_allclose(ax.images[0].get_array(), W, atol=1e-12)
    assert_allclose(ax.images[0].get_clim(), (-1, 1))


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda ax: tl.plots.cost_by_step([], ax), "one cost for each step"),
        (lambda ax: tl.plots.cost_by_step(tl.LogisticRegression(), ax), "not fitted"),
        (lambda ax: tl.plots.decision_line(with_weights([1]), D_X, D_Y, ax=ax), "two features"),
        (
            lambda ax: tl.plots.decision_line(with_weights([1] * 3), *random_table(), (0, 3), ax),
            "no feature 3",
        ),
        (
            lambda ax: tl.plots.decision_line(with_weights([1] * 3), *random_table(), (0, "x0"), ax),
            "different",
        ),
        (lambda ax: tl.plots.decision_line(([1, 2], 0), *random_table(), ax=ax), "W needs 3 weights"),
        (lambda ax: tl.plots.decision_line(([1, 2, 3], 0), *random_classes(), ax=ax), "but y has 4"),
        (lambda ax: tl.plots.decision_line(([1, 2, np.nan], 0), *random_table(), ax=ax), "finite"),
        (lambda ax: tl.plots.cost_surface(D_X, D_Y, ax=ax, label=2), "no class 2"),
        (lambda ax: tl.plots.cost_surface(D_X, D_Y, "hinge", ax), "'squared-error', not 'hinge'"),
        (lambda ax: tl.plots.cost_surface(D_X, D_Y, ax=ax, start=(0,)), "two numbers"),
        (lambda ax: tl.plots.cost_surface(D_X, D_Y, ax=ax, learning_rate=1e200), "diverged"),
        (lambda ax: tl.plots.image_weights(with_weights([1] * 5), (2, 2), ax), "5 weights.*12 in colour"),
        (lambda ax: tl.plots.image_weights(with_weights([1] * 4), 2, ax), "height, width"),
    ],
)
def test_bad_input_is_named_and_draws_nothing(ax, draw, cause):
    with pytest.raises(ValueError, match=cause):
        draw(ax)
    assert not ax.has_data()
