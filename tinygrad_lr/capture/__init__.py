"""From a learner's code to a graph."""
