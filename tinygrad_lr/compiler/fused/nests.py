"""Loops around a statement, as text. The variable i is a row of the data, and r its place in the block."""

import re
from textwrap import indent

_AT_ONCE = 8  # one short loop keeps the processor waiting on each addition; eight side by side keep it busy


def nest(lengths: dict[str, int], statement: str, before: str = "", after: str = "") -> str:
    """Loops over the variables in order. `before` and `after` go around the innermost."""
    ends = {variable: "count" if variable == "i" else str(length) for variable, length in lengths.items()}
    *outer, innermost = lengths

    def innermost_loop(variable: str, copies: int) -> str:
        first, each, last = (_repeated(text, variable, copies) for text in (before, statement, after))
        return "\n".join(filter(None, [first, _loop(innermost, ends[innermost], each), last]))

    text = innermost_loop("", 1)
    if outer and (outer[-1] == "i" or lengths[outer[-1]] >= _AT_ONCE):
        variable = outer.pop()
        whole = f"{ends[variable]} // {_AT_ONCE} * {_AT_ONCE}"
        together = _loop(variable, f"0, {whole}, {_AT_ONCE}", innermost_loop(variable, _AT_ONCE))
        text = together + "\n" + _loop(variable, f"{whole}, {ends[variable]}", text)
    for variable in reversed(outer):
        text = _loop(variable, ends[variable], text)
    return text


def _loop(variable: str, extent: str, body: str) -> str:
    if variable == "i":  # an unsigned index needs no check for counting from the end
        variable, body = "r", f"i = np.uint64(first + r)\n{body}"
    return f"for {variable} in range({extent}):\n{indent(body, '    ')}"


def _repeated(statement: str, variable: str, copies: int) -> str:
    """The statement for the next few values of a variable, each with a total of its own."""
    lines = [statement]
    for step in range(1, copies) if statement else ():
        line = re.sub(r"\btotal\b", f"total{step}", statement)
        line = re.sub(rf"\b{variable.replace('i', 'r')}\b", rf"\g<0> + {step}", line)
        lines.append(re.sub(r"\bi\b", f"i + np.uint64({step})", line) if variable == "i" else line)
    return "\n".join(lines)
