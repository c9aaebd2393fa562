"""Showing a graph at work: recording, pictures, the stepper and the comparison."""
