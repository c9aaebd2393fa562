"""A learner's names as maths: alpha is α, W1 is W₁, and anything else stays the text that it is."""

import re
from itertools import groupby
from typing import NamedTuple

# fmt: off
_GREEK = {
    "alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ", "epsilon": "ε", "zeta": "ζ", "eta": "η",
    "theta": "θ", "kappa": "κ", "lambda": "λ", "mu": "μ", "nu": "ν", "xi": "ξ", "pi": "π", "rho": "ρ",
    "sigma": "σ", "tau": "τ", "phi": "φ", "chi": "χ", "psi": "ψ", "omega": "ω", "Gamma": "Γ", "Delta": "Δ",
    "Theta": "Θ", "Sigma": "Σ", "Phi": "Φ", "Psi": "Ψ", "Omega": "Ω",
}
# Python keeps the word lambda for itself, so people misspell it on purpose.
_SHORT_FORMS = {
    "lam": "λ", "lamb": "λ", "lambd": "λ", "lamda": "λ", "lmbda": "λ", "lmbd": "λ", "lambda_": "λ",
    "_lambda": "λ", "Lambda": "λ", "eps": "ε",
}
# These mean something to LaTeX, or come out as another letter, inside \text.
_SPECIAL = {
    "\\": r"\backslash ", "{": r"\{", "}": r"\}", "_": r"\_", "%": r"\%", "&": r"\&", "#": r"\#", "$": r"\$",
    "~": r"\sim ", "^": r"\wedge ", "<": "{<}", ">": "{>}", "|": "{|}",
} | {letter: f"\\{name} " for name, letter in _GREEK.items()}
# fmt: on
_SUBSCRIPTS = dict(zip("0123456789ijk,", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖ,", strict=True))
_PARTS = re.compile(r"(?P<stem>[^\W\d_]+?)(?P<hat>_?hat)?(?P<digits>[0-9]*)(?:_(?P<below>[^\W_]+))?")


class _Parts(NamedTuple):
    """y_hat2 has the stem y, a hat, and 2 below it."""

    stem: str
    hat: bool = False
    below: tuple[str, ...] = ()


def name_to_latex(name: str, indices: tuple[str, ...] = ()) -> str:
    """`indices` are those of a loop, such as the i of z in a loop over rows."""
    stem, hat, below = parts_of(name, indices)
    latex = rf"\hat{{{_word(stem)}}}" if hat else _word(stem)
    return f"{latex}_{{{','.join(map(_word, below))}}}" if below else latex


def name_to_text(name: str, indices: tuple[str, ...] = ()) -> str:
    stem, hat, below = parts_of(name, indices)
    text = ("ŷ" if stem == "y" else f"{stem}\N{COMBINING CIRCUMFLEX ACCENT}") if hat else stem
    return text + subscript(",".join(below)) if below else text


def subscript(text: str) -> str:
    """Unicode has only some small letters. The others follow an underscore."""
    return "".join(map(_SUBSCRIPTS.__getitem__, text)) if set(text) <= _SUBSCRIPTS.keys() else f"_{text}"


def text_to_latex(text: str) -> str:
    """LaTeX, for use in a formula, that shows exactly this text."""
    return "".join(
        "".join(map(_SPECIAL.__getitem__, run)) if special else rf"\text{{{''.join(run)}}}"
        for special, run in groupby(text, _SPECIAL.__contains__)
    )


def is_one_letter(name: str) -> bool:
    """Whether the name is written as one letter, so that a product needs no dot beside it."""
    return len(parts_of(name, ()).stem) == 1


def parts_of(name: str, indices: tuple[str, ...]) -> _Parts:
    if name in _SHORT_FORMS:
        return _Parts(_SHORT_FORMS[name], below=indices)
    if found := _PARTS.fullmatch(name):
        stem = _GREEK.get(found["stem"], found["stem"])
        below = tuple(part for part in (found["digits"], found["below"]) if part)
        if len(stem) == 1 or (not found["hat"] and all(map(str.isdigit, below))):
            # In a loop, z_i has its index already.
            return _Parts(stem, bool(found["hat"]), below + tuple(i for i in indices if i not in below))
    return _Parts(name, below=indices)


def _word(word: str) -> str:
    if word.isascii() and (word.isdigit() or (len(word) == 1 and word.isalpha())):
        return word
    return text_to_latex(word).strip() if len(word) == 1 else f"{{{text_to_latex(word)}}}"
