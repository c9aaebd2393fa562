"""Running a derivation's code against the engine."""

import linecache

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr.capture.record import recording_of
from tinygrad_lr.engine.backward import seed_for
from tinygrad_lr.engine.safe_sweep import SafeSweep


class TextbookSweep(SafeSweep):
    takes_routes = False


def check_lines(derivation, J, m=None):
    """Every line, run on the variables of the recorded cost J, must give the engine's gradient there.

    J may have other values and sizes than the cost that the derivation was made from.
    """
    recording = recording_of(J)
    tensors = {name: value for name, value in recording.variables.items() if isinstance(value, tl.Tensor)}
    tensors |= recording.wrt
    known = {"np": np, "m": m, **recording.variables} | {name: x.value[()] for name, x in tensors.items()}
    gradients = TextbookSweep().run({J.node: seed_for(J.node)})
    compared = set()
    for line in derivation:
        with np.errstate(all="ignore"):
            found = eval(line.code, dict(known))
        # A made-up name has no node to compare with. Its lines must agree, and the parameters' come from it.
        expected = known.get(f"d{line.name}", found)
        if line.name in tensors and np.shape(found) == tensors[line.name].shape and "for " not in line.code:
            expected = gradients.get(tensors[line.name].node, np.zeros(np.shape(found)))
        if line.name in recording.wrt:
            expected = gradients.get(tensors[line.name].node, np.zeros(tensors[line.name].shape))
            compared.add(line.name)
        scale = np.abs(expected).max(initial=1)
        assert np.shape(found) == np.shape(expected), line
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8 * scale, err_msg=str(line))
        known[f"d{line.name}"] = found
    assert compared == set(recording.wrt)


def defined(source, with_source=True):
    """The function `cost` in this text. With its source at hand, record watches it run on plain NumPy."""
    file = f"<derive test {hash(source)}>" if with_source else "<string>"
    if with_source:
        linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    namespace = {"np": np, "tl": tl}
    exec(compile(source, file, "exec"), namespace)
    return namespace["cost"]
