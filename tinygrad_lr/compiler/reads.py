"""What a function's bytecode reads from outside itself."""

import dis
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from types import CodeType
from typing import Any, NamedTuple

_SCOPES = {
    **dict.fromkeys(("LOAD_GLOBAL", "LOAD_NAME"), "global"),
    **dict.fromkeys(("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"), "closure"),
    "IMPORT_NAME": "import",
}
_DOTS = ("LOAD_ATTR", "LOAD_METHOD")
_ATTRIBUTE_READS = (*_DOTS, "LOAD_SUPER_ATTR", "IMPORT_FROM")
_PADDING = ("EXTENDED_ARG", "PRECALL", "NOP")
# What is only appended to or counted up cannot affect the result. These are the instructions that follow it.
_TALLY = re.compile(
    r"(LOAD_CONST:\S* BINARY_\S* )?LOAD_(ATTR|METHOD):append "  # calls.append(...), or log["calls"]
    r"|LOAD_\w+:\S* BINARY_OP:\+= STORE_(GLOBAL|DEREF)"  # calls += 1
    r"|LOAD_\w+:\S* COPY:2 COPY:2 "  # calls[0] += 1
    r"|COPY:1 LOAD_ATTR"  # counter.calls += 1
)


class Read(NamedTuple):
    """One use of an outer variable, such as `np.random.rand` or `settings["rate"]`."""

    scope: str
    variable: str
    keys: tuple[Any, ...]  # the constant subscripts that come straight after it
    attributes: tuple[str, ...]  # and the attributes after those; `len(X)` counts as `X.__len__`


@lru_cache(1024)
def reads_of(code: CodeType) -> tuple[tuple[Read, ...], frozenset[str]]:
    """The outer variables that the code reads, and the attributes that it reads of any object."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in _PADDING]
    spelled = [_spelled(step) for step in steps]
    reads: list[Read] = []
    attributes: set[str] = set()
    for at, step in enumerate(steps):
        is_read = step.opname in _SCOPES or step.opname in _ATTRIBUTE_READS
        if not is_read or _TALLY.match("".join(spelled[at + 1 : at + 4])):
            continue
        if step.opname in _ATTRIBUTE_READS:
            if spelled[at - 1] != "COPY:1 ":  # the `calls` of counter.calls += 1
                attributes.add(step.argval)
        elif spelled[at - 1] == "LOAD_GLOBAL:len " and spelled[at + 1] == "CALL:1 ":
            reads.append(Read(_SCOPES[step.opname], step.argval, (), ("__len__",)))
        elif step.argval != "__class__":  # which super() reads
            keys = tuple(_keys(steps[at + 1 :]))
            after = takewhile(lambda step: step.opname in _DOTS, steps[at + 1 + 2 * len(keys) :])
            reads.append(Read(_SCOPES[step.opname], step.argval, keys, tuple(step.argval for step in after)))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_reads, inner_attributes = reads_of(constant)
            reads, attributes = [*reads, *inner_reads], attributes | inner_attributes
    return tuple(dict.fromkeys(reads)), frozenset(attributes)


def _spelled(step: dis.Instruction) -> str:
    return f"{step.opname}:{step.argrepr if step.opname == 'BINARY_OP' else step.argval} "


def _keys(steps: Sequence[dis.Instruction]) -> Iterator[Any]:
    for key, subscript in zip(steps[::2], steps[1::2], strict=False):
        if key.opname != "LOAD_CONST" or not (
            subscript.opname == "BINARY_SUBSCR" or subscript.argrepr == "[]"
        ):
            return
        yield key.argval
