"""What the analysis hands back, for one loop or for the whole program."""

from dataclasses import dataclass, field, replace

from ....engine.graph import ancestors
from ....engine.tensor import Tensor
from ...compare.finding import MISTAKE, STAGES, Finding
from ...training import Run
from .entries import listed
from .gradients import Checked
from .trial import FEWER_ROWS

_VERDICTS = ("wrong", "unchecked", "right")  # the first of these that any part has is the program's


@dataclass
class Analysis:
    reason: str | None = None  # why something could not be checked
    parameters: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    summary: str | None = None
    graph: Tensor | None = None  # the cost at one of the checked steps
    stepper_options: dict[str, object] = field(default_factory=dict)
    history: Run | None = None

    @property
    def mistakes(self) -> list[Finding]:
        return [each for each in self.findings if each.severity == MISTAKE]

    @property
    def verdict(self) -> str:
        return "wrong" if self.mistakes else "unchecked" if self.reason else "right"


def outcome_of(checked: Checked, where: str) -> Analysis:
    """`where` completes "Checked W and b against `cost`, ..."."""
    trial, ruling = checked.referee.trials[0], checked.ruling
    names = trial.names_in_order
    if checked.doubt or ruling is None:
        return Analysis(checked.doubt, names)
    fits = ", the standard cost that fits the gradients" if checked.referee.cost is None else ""
    summary = f"Checked {listed(names)} against {checked.against}{fits}, {where}."
    if trial.rows:
        summary += f" The data is large, so only its first {FEWER_ROWS:,} rows were used."
    result = Analysis(None, names, list(checked.findings), summary, Tensor.of(ruling.written))

    in_graph = set(ancestors(ruling.written))
    first = next((each for each in result.mistakes if each.node in in_graph), None)
    if first is None:
        return result
    result.stepper_options = {"start_at": first.node, "note": first.message}
    if first.stage == "forward":
        result.stepper_options["start_phase"] = "forward"
    else:
        result.stepper_options["learner"] = {
            leaf: gradient / ruling.diagnosis.factor
            for leaf, gradient in zip(ruling.graph.leaves, ruling.gradients, strict=True)
            if leaf in in_graph and gradient.shape == leaf.shape
        }
    return result


def merged(parts: list[Analysis]) -> Analysis:
    """One result for a program that trains more than once. The graph is that of the last, or the worst."""
    lead = min(reversed(parts), key=lambda part: _VERDICTS.index(part.verdict))
    findings = [each for part in parts for each in part.findings]
    findings.sort(key=lambda each: (each.severity != MISTAKE, STAGES.index(each.stage)))
    distinct: dict[object, Finding] = {}
    for each in findings:
        distinct.setdefault((each.code, each.file, each.cell, each.line), each)
    return replace(
        lead,
        reason=None if lead.mistakes else lead.reason,
        parameters=list(dict.fromkeys(name for part in parts for name in part.parameters)),
        findings=list(distinct.values()),
        summary=" ".join(dict.fromkeys(part.summary for part in parts if part.summary)) or None,
    )
