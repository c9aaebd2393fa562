"""Writing a program as a Python function."""

import keyword
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

from ..engine import operations as ops
from ..engine.types import Array, Input, Tree, Value
from ..symbolic.python import Text, literal, write
from ..symbolic.terms import Term, behind_moves, in_order_of_need
from .opaque import Opaque
from .program import Bound, Program, is_elementwise, operation_of
from .shortcuts import CONTIGUOUS, HELPERS

_LONGEST_EXPRESSION = 72
_ARITHMETIC = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE)


class Namer:
    """Turns the learner's names, which may be any text, into distinct Python variables."""

    def __init__(self) -> None:
        self.taken = {"np", "len", "map", "float", "ValueError", "IndexError"}

    def __call__(self, wish: str) -> str:
        letters = unicodedata.normalize("NFKC", wish)  # as Python will
        stem = "".join(letter if f"x{letter}".isidentifier() else "_" for letter in letters)
        # A leading underscore is for the emitted code's own helpers. A trailing one is kept in lambda_.
        stem = (stem.lstrip("_") if letters.isidentifier() else stem.strip("_"))[:40]
        stem = stem if stem.isidentifier() and not keyword.iskeyword(stem) else f"x_{stem}"
        name, number = stem, 1
        while name in self.taken:
            name = f"{stem}_{(number := number + 1)}"
        self.taken.add(name)
        return name


class Emitter:
    """`source` is the function's text, and `constants` are the values that it expects to find around it.

    A standalone function has them spelled out instead, and checks its own arguments.
    """

    def __init__(
        self, program: Program, name: str, parameters: Sequence[str], namer: Namer, standalone: bool
    ) -> None:
        self.program, self.namer, self.standalone = program, namer, standalone
        self.name = namer(name)
        self.constants: dict[str, object] = {}
        self.header: list[str] = []
        self.lines: list[str] = []
        self.texts: dict[Term, Text] = {}
        self.reads: dict[Term, list[Term]] = {}  # the temporaries in each text that is yet to be used
        self.spare: list[str] = []  # names of temporaries that are done with; using one again frees its array
        self.numbers = count(1)
        self.terms = in_order_of_need([bound.term for bound in program.bounds] + program.returned)
        self.uses = Counter([source for term in self.terms for source in term.sources] + program.returned)
        self.uses.update(2 * [bound.term for bound in program.bounds])  # a check reads it more than once

        if standalone:
            self.write_guards()
        self.write_arguments()
        for term in self.terms:
            if term not in self.texts:
                self.write_term(term)
            for bound in dict.fromkeys(bound for bound in program.bounds if bound.term is term and term.size):
                self.write_bound(bound)
        self.lines.append(f"return {self.nested(program.results, set(), outermost=True)}")
        body = "".join(f"    {line}\n" for line in self.lines)
        definition = f'@np.errstate(all="ignore")\ndef {self.name}({", ".join(parameters)}):\n{body}'
        self.source = "\n\n\n".join(["import numpy as np", *dict.fromkeys(self.header), definition])

    def function(self) -> Callable[..., Tree]:
        namespace: dict[str, Value] = dict(self.constants)
        exec(compile(self.source, f"<compiled {self.name}>", "exec"), namespace)
        return namespace[self.name]

    def write_guards(self) -> None:
        program = self.program
        if program.arguments:
            paths = ", ".join(argument.path for argument in program.arguments.values())
            made_for = ", ".join(f"({term.shape}, {_dtype(term.dtype)})" for term in program.arguments)
            self.lines += [
                f"if [(a.shape, a.dtype) for a in map(np.asarray, [{paths}])] != [",
                f"    {made_for}",
                "]:",
                '    raise ValueError("this code was made for other shapes or dtypes")',
            ]
        if program.fixed:
            values = [repr(x) if type(x) is list else literal(x).text for x in program.fixed.values()]
            made_for_text = ", ".join(map(" = ".join, zip(program.fixed, values, strict=True)))
            self.lines += [
                f"if [{', '.join(program.fixed)}] != [{', '.join(values)}]:",
                f"    raise ValueError({f'this code was made for {made_for_text}'!r})",
            ]

    def write_arguments(self) -> None:
        for term, argument in self.program.arguments.items():
            text = argument.path
            if argument.given is list:
                text = f"np.array({text})"
            elif argument.given is float and not self.only_meets_arrays(term):
                text = f"np.float64({text})"
            name = argument.path if argument.path.isidentifier() else self.namer(argument.name)
            self.texts[term] = Text(name)
            if text != name and self.uses[term]:
                self.lines.append(f"{name} = {text}")

    def only_meets_arrays(self, number: Term) -> bool:
        """A Python float has no methods of an array, and raises where NumPy gives inf."""
        return number not in self.program.roots and all(
            is_elementwise(term) and term.shape and any(x.dtype == float and x.shape for x in term.sources)
            for term in self.terms
            if number in term.sources
        )

    def write_term(self, term: Term) -> None:
        """A term gets a line of its own if it is named, shared or long. Any other is written inline."""
        if term.constant:
            self.texts[term] = self.constant(term.value)
            return
        text = self.expression(term)
        is_view = term.op is ops.TRANSPOSE and term.inputs[0].op is None
        shared = self.uses[term] > 1 and not is_view
        name = None if is_view else self.program.names.get(term)
        reads = [temporary for source in term.sources for temporary in self.reads.get(source, ())]
        if not (shared or name or len(text.text) > _LONGEST_EXPRESSION):
            self.texts[term], self.reads[term] = text, reads
            return
        for temporary in reads:
            self.uses[temporary] -= 1
            if not self.uses[temporary]:
                self.spare.append(self.texts[temporary].text)
        self.reads[term] = [] if name else [term]
        name = self.spare.pop() if self.spare and not name else self.namer(name or f"t{next(self.numbers)}")
        self.lines.append(f"{name} = {text.text}")
        self.texts[term] = Text(name)

    def expression(self, term: Term) -> Text:
        op = operation_of(term)
        inputs = [self.texts[x] if isinstance(x, Term) else self.number(x, term) for x in term.inputs]
        if op in HELPERS:
            self.header.append(HELPERS[op])
        if op in (ops.SCATTER, ops.ASSIGN):
            key = ", ".join(part.text for part in inputs[2:]) or "()"
            return Text(f"_{op.name}({inputs[0].text}, {inputs[1].text}, np.s_[{key}])")
        if isinstance(op, Opaque) and op.function:
            return Text(f"{self.callable(op.function, op.name)}({', '.join(x.text for x in inputs)})")
        return write(op, inputs)

    def number(self, value: Input, term: Term) -> Text:
        if not is_elementwise(term):  # such as a function of the user's, to which 1.0 and 1 may differ
            return literal(value)
        if self.standalone or type(value) is not float or term.op not in _ARITHMETIC or not term.shape:
            return _number(value)
        # NumPy would turn the number into an array on every call, which takes as long as 600 rows do.
        name = "_" + self.namer("number")
        self.constants[name] = np.array(value, term.dtype)
        return Text(name)

    def constant(self, value: Array) -> Text:
        if self.standalone and not value.shape:
            return Text(_array(value))
        name = "_" + self.namer("constant")
        self.constants[name] = value[()]
        if self.standalone:
            self.header.append(f"{name} = {_array(value)}")
        return Text(name)

    def callable(self, function: Value, wish: str) -> str:
        """The name that the code calls a loop by, or one of the user's functions."""
        name = "_" + self.namer(wish if hasattr(function, "source") else f"own_{wish}")
        self.constants[name] = function
        if self.standalone:
            note = f"# {name} stands for a function that you gave to tl.operation."
            self.header.append(function.source(name) if hasattr(function, "source") else note)
        return name

    def write_bound(self, bound: Bound) -> None:
        x = self.texts[bound.term].text
        self.lines += [
            f"if not {bound.low} <= {x}.item({x}.argmin()) <= {x}.item({x}.argmax()) <= {bound.high}:",
            f"    raise {bound.error.__name__}({bound.complaint!r})",
        ]

    def nested(self, results: Tree, handed_out: set[Term], outermost: bool = False) -> str:
        """What follows `return`, nested as the function's own results were."""
        if isinstance(results, Term):
            owner = behind_moves(results)
            # The caller may write into a result, so it shares no memory with anything else.
            shared = owner.op is None or owner.op is CONTIGUOUS or owner in handed_out or _is_spread(results)
            handed_out.add(owner)
            text = self.texts[results]
            return f"np.array({text.text})" if shared else text.text
        if isinstance(results, dict):
            pairs = (
                f"{literal(key).text}: {self.nested(value, handed_out)}" for key, value in results.items()
            )
            return f"{{{', '.join(pairs)}}}"
        if not isinstance(results, tuple | list):
            return literal(results).text
        inside = ", ".join(self.nested(value, handed_out) for value in results)
        if isinstance(results, list):
            return f"[{inside}]"
        if hasattr(results, "_make") and not self.standalone:
            return f"{self.callable(type(results), 'tuple')}({inside})"
        return inside if outermost and len(results) > 1 else f"({inside}{',' * (len(results) == 1)})"


def _is_spread(term: Term) -> bool:
    """Whether the term is a view of a broadcast, which cannot be written to."""
    while term.op and term.op.moves and term.op is not ops.BROADCAST_TO:
        term = term.inputs[0]
    return term.op is ops.BROADCAST_TO


def _number(value: Input) -> Text:
    """1.0 reads better as 1, and means the same beside an array of floats."""
    whole = type(value) is float and abs(value) < 1e15 and repr(value) == f"{int(value)}.0"
    return literal(int(value) if whole else value)


def _dtype(dtype: np.dtype) -> str:
    return "float" if dtype == "float64" else repr(dtype.name)


def _array(value: np.ndarray) -> str:
    if not value.shape:
        return f"np.{value.dtype.name}({literal(value[()]).text})"
    if value.ndim == 1 and value.dtype == int and np.array_equal(value, np.arange(len(value))):
        return f"np.arange({len(value)})"
    entries = ", ".join(literal(entry).text for entry in value.flat)
    return f"np.array([{entries}], {_dtype(value.dtype)})" + f".reshape({value.shape})" * (value.ndim > 1)
