"""The backward pass: the chain rule, applied from the cost back to the leaves."""

from collections.abc import Mapping, Sequence
from heapq import heapify, heappop, heappush

from .node import Node, Shape, Value
from .table import SUM


class Sweep:
    """One backward pass."""

    def run(self, seeds: Mapping[Node, Value]) -> dict[Node, Value]:
        """Start from known gradients, such as {cost: 1}. Return those of all that went into them."""
        gradients = self.gradients = dict(seeds)  # on self too, so that a subclass can watch them
        # A heap hands out its smallest entry first. With -order, that is the newest node.
        waiting = [(-node.order, node) for node in seeds]
        heapify(waiting)
        while waiting:
            # Everything that uses the newest node is newer still, and is done. So its gradient is complete.
            _, node = heappop(waiting)
            for source, share in self.pass_back(node, gradients[node]):
                if source in gradients:
                    # A value that was used twice gets a share from each use, and the shares add up.
                    gradients[source] = gradients[source] + share
                else:
                    gradients[source] = share
                    heappush(waiting, (-source.order, source))
        return gradients

    def pass_back(self, node: Node, gradient: Value) -> Sequence[tuple[Node, Value]]:
        """Each input of the node that needs a gradient, with its share."""
        shares = []
        for position, source in enumerate(node.inputs):
            if isinstance(source, Node) and source.requires_grad and self.follows(node, position, source):
                shares.append((source, self.send(node, position, gradient)))
        return shares

    def follows(self, node: Node, position: int, source: Node) -> bool:
        """Whether the gradient goes on to this input. It does if the operation has a rule for it."""
        return node.rules[position] is not None

    def send(self, node: Node, position: int, gradient: Value) -> Value:
        """Run the rule from the table, and give its result the shape of the input."""
        rule = node.rules[position]
        share = rule(gradient, node.value, *node.operands)
        shape = node.operands[position].shape
        return share if share.shape == shape else unbroadcast(share, shape)


def unbroadcast(gradient: Value, shape: Shape) -> Value:
    """In Z = W @ X + b, broadcasting uses b once for each example. So db is the sum over the examples."""
    if gradient.shape == shape:
        return gradient
    if shape == ():
        return SUM(gradient, None, False)
    added = gradient.ndim - len(shape)  # broadcasting adds axes in front...
    if added:
        gradient = SUM(gradient, tuple(range(added)), False)
    stretched = tuple(axis for axis, length in enumerate(shape) if length != gradient.shape[axis])
    return SUM(gradient, stretched, True) if stretched else gradient  # ...and stretches those of length 1
