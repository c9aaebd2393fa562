"""Reading a graph as a classifier: which part scores the examples, and what their features and labels are."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ...engine import operations as ops
from ..view.items import Item, values_at
from ..view.layers import applies_weights, weights_behind
from ..view.view import View

# A cost with none of these after the last layer is a regression, which has no classes.
_CLASSIFYING = (ops.EXP, ops.LOG, ops.LOGADDEXP, ops.TANH, ops.MAXIMUM, ops.WHERE)


@dataclass(frozen=True)
class Classifier:
    model: list[Item]  # everything that the logits are computed from, and then the logits
    entry: Item  # where the examples go in: all of `data`, or in a loop one row of it
    by_column: bool  # whether they go in as columns
    data: Item
    labels: np.ndarray
    sign: int  # -1 where the model ends in minus the logit, as in np.exp(-X @ w)

    @property
    def table(self) -> np.ndarray:
        """One row for each example."""
        return self.data.value.T if self.by_column and self.entry is self.data else self.data.value

    def scores(self, examples: np.ndarray, parameters: Mapping[Item, np.ndarray]) -> np.ndarray:
        """A row for each example, with a score for each class. A single logit is class 1's, against 0."""
        count = len(examples)
        changed = {**parameters, self.entry: examples.T if self.by_column else examples}
        for item in self.model:  # a column of ones that is joined to the examples grows with them
            if (
                item.kind == "data"
                and item.value.size == len(self.labels) > 1
                and np.ptp(1 * item.value) == 0
            ):
                changed[item] = np.full([count if n > 1 else 1 for n in item.value.shape], item.value.flat[0])
        logits = values_at(self.model, changed)[self.model[-1]]
        if logits.size == count:
            return np.column_stack([np.zeros(count), self.sign * logits.ravel()])
        if logits.ndim != 2 or count not in logits.shape:
            raise ValueError("there is no score for each example")
        by_column = self.by_column if logits.shape[0] == logits.shape[1] else logits.shape[1] == count
        return logits.T if by_column else logits


def readings(view: View) -> Iterator[Classifier]:
    """Each way in which the graph may be a classifier. One that does not fit fails when it is run."""
    products = list(filter(applies_weights, view.items))
    if not products:
        return
    logits = _with_bias(products[-1])
    if (slope := view.gradient(logits)) is None or not _decides(logits, view.items):
        return
    model = _behind(logits, view.items)
    others = [item for item in view.items if item.kind == "data" and item not in model]
    for data in model:
        if data.value.ndim != 2 or data.is_tracked:
            continue
        rows = [
            x
            for x in data.users
            if x.op is ops.INDEX and x in model and x.value.shape == data.value.shape[1:]
        ]
        for by_column in (False, True):
            if rows and (labels := _labels_of_a_loop(view, products, data)) is not None:
                sign = 1 if (slope.item() < 0) == labels[-1] else -1
                yield Classifier(model, rows[0], by_column, data, labels, sign)
            for labels in () if rows else _labels(others, data.value.shape[by_column]):
                # The cost falls as the logit of class 1 rises.
                rises = (
                    slope.size == labels.size and np.nansum(slope.ravel() * np.where(labels > 0, 1, -1)) > 0
                )
                yield Classifier(model, data, by_column, data, labels, -1 if rises else 1)


def _with_bias(product: Item) -> Item:
    found = product
    while len(found.users) == 1:
        user = found.users[0]
        adds_bias = user.op in (ops.ADD, ops.SUBTRACT) and any(map(weights_behind, user.sources))
        if not (adds_bias or user.op in (ops.TRANSPOSE, ops.NEGATIVE)):
            break
        found = user
    return found


def _behind(last: Item, items: list[Item]) -> list[Item]:
    behind = {last}
    for item in reversed(items):
        if item in behind:
            behind.update(item.sources)
    return [item for item in items if item in behind]


def _decides(logits: Item, items: list[Item]) -> bool:
    """Whether the classes follow from these logits alone, with no further parameter on the way."""
    after = {logits}
    for item in items[logits.number + 1 :]:
        if not after.isdisjoint(item.sources):
            joining = [x for x in item.sources if x.is_tracked and x not in after]
            # One number may join, as the penalty or another row's loss does, unless it is a parameter.
            if joining and (item.value.size > 1 or any(map(weights_behind, joining))):
                return False
            after.add(item)
    return any(item.op in _CLASSIFYING for item in after)


def _labels(data: list[Item], count: int) -> Iterator[np.ndarray]:
    """Each array that could hold the examples' classes, as whole numbers. np.arange(m) comes last."""
    for item in sorted(data, key=lambda item: item.is_range):
        y = item.value
        if y.size == count and np.array_equal(y, y.astype(int)):
            yield y.ravel().astype(int)
        for axis in (1, 0) if y.ndim == 2 and y.size > count else ():
            if y.shape[1 - axis] == count and np.allclose(abs(y).sum(axis), 1):  # -Y is one-hot too
                yield abs(y).argmax(axis)


def _labels_of_a_loop(view: View, products: list[Item], data: Item) -> np.ndarray | None:
    """In a loop over rows, y[i] is only a number. It is 1 where the cost falls as the logit rises."""
    rows = [x.inputs[1:] for product in products for x in product.sources if x.sources == [data]]
    slopes = [view.gradient(product) for product in products]
    if rows != [(i,) for i in range(len(data.value))] or len(rows) != len(products):
        return None
    signs = np.array([0 if slope is None or slope.size > 1 else np.sign(slope).item() for slope in slopes])
    return (signs < 0).astype(int) if (abs(signs) == 1).all() else None
