"""Why the backward sweep needs topological order.

    python examples/topological_order.py

A node may pass its gradient on only once everything that uses it has added its share. Here h is used by the
product and by the sum, so a sweep that rushes ahead to h leaves the product's share behind.
"""

import tinygrad_lr as tl

x = tl.Tensor(2.0, requires_grad=True, name="x")
h = (x * x).named("h")
product = (h * h).named("product")
J = (h + product).named("J")  # x² + x⁴, whose slope at 2 is 4 + 32


def sweep(order):
    """The engine's own rules, applied to the nodes in the given order."""
    gradients = {x.node: 0.0, h.node: 0.0, product.node: 0.0, J.node: 1.0}
    for tensor in order:
        node = tensor.node
        print(f"  {node.name} passes on {gradients[node]:g}")
        for source, rule in zip(node.inputs, node.rules, strict=True):
            gradients[source] += rule(gradients[node], node.value, *node.operands)
    return gradients[x.node]


print("Depth first, each node as soon as it is reached:")
print(f"  dx = {sweep([J, h, product]):g}, which is wrong")
print("Newest first, each node after all its uses:")
print(f"  dx = {sweep([J, product, h]):g}")
J.backward()
print(f"J.backward() gives dx = {x.grad:g}")
