"""The solvers: gradient descent in `descent`, and Newton's method in `optimum`. Start with `cost`."""
