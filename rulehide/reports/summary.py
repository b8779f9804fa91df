"""The verdict and what stands behind it, in the words that every report shares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np

from rulehide.problem.problem import Problem
from rulehide.problem.records import CertifiedBound, Check, StopReason
from rulehide.problem.result import ClaimVerdict, Evaluation, Result
from rulehide.release.hints import table_hints
from rulehide.reports.advice import (
    advice_lines,
    cautions_about,
    other_edit,
    remedy_sentence,
    smaller_releases,
)
from rulehide.reports.changes import sections
from rulehide.reports.checks import checks_of
from rulehide.reports.damage import loss_sentence
from rulehide.reports.text import counted, number, percent, visible
from rulehide.reports.vocabulary import Vocabulary, vocabulary

Tone = Literal["good", "open", "bad"]
Reportable = Result | Evaluation | ClaimVerdict

MOST_DISCLOSED = 10
MOST_HIDDEN = 5
MARKS = {True: "pass", False: "FAIL"}
STOPS: dict[StopReason, str] = {
    "completed": "",
    "time_limit": "The time limit was reached.",
    "interrupted": "The search was interrupted.",
}


@dataclass(frozen=True)
class Summary:
    """`proofs` say what is proved and what is not; `faults` say why the verdict is bad."""

    problem: Problem
    evaluation: Evaluation | None
    verdict: str
    tone: Tone
    headline: str
    proofs: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    result: Result | None = None
    """The search behind the verdict, if there was one."""

    @property
    def words(self) -> Vocabulary:
        return vocabulary(self.problem)

    @property
    def bound(self) -> Fraction | None:
        if self.result:
            return self.result.exact_bound
        if self.evaluation and self.evaluation.optimality != "unchecked":
            return self.evaluation.exact_cost
        certified = self.evaluation.certified_bound if self.evaluation else None
        return certified.bound if certified else None

    @property
    def beside_cost(self) -> str | None:
        """Under another goal, a bound on the cost holds only among some answers, and so is not shown."""
        if self.result and self.result.max_cost is not None:
            return f"at most {number(self.result.max_cost)} allowed"
        if self.bound is None or (self.evaluation and self.evaluation.goal != "cost"):
            return None
        return f"lower bound {number(self.bound)}"

    @property
    def checks(self) -> list[Check]:
        return checks_of(self.evaluation) if self.evaluation else []

    def advice(self, in_python: bool = False) -> tuple[str, ...]:
        return advice_lines(self.result, in_python) if self.result else ()

    @property
    def unavoidable(self) -> str | None:
        return loss_sentence(self.evaluation) if self.evaluation else None

    @property
    def other_edit(self) -> str | None:
        return other_edit(self.evaluation) if self.evaluation else None

    @property
    def remedies(self) -> list[str]:
        return list(map(remedy_sentence, self.result.remedies)) if self.result else []

    @property
    def smaller_releases(self) -> list[tuple[str, str]]:
        return smaller_releases(self.result) if self.result else []

    @property
    def run(self) -> str | None:
        return _run(self.result) if self.result else None

    @property
    def cautions(self) -> list[str]:
        return list(cautions_about(self.evaluation)) if self.evaluation else []

    @property
    def warnings(self) -> list[str]:
        failed = (f"The check {name} fails. {text}" for name, passed, text in self.checks if not passed)
        return [*failed, *self.cautions]

    @property
    def text(self) -> str:
        """The verdict as plain lines, for `print`."""
        lines = (
            *(f"- {fault}" for fault in self.faults),
            *self.remedies,
            *(f"{MARKS[passed]} {name}: {text}" for name, passed, text in self.checks),
            *filter(None, [" ".join(self.advice(in_python=True))]),
            *(f"Warning: {caution}" for caution in self.cautions),
            *self.proofs,
            *filter(None, [self.unavoidable, self.other_edit]),
            *(_hidden_lines(self.evaluation) if self.evaluation else ()),
            *(f"Smaller: {flag} {what}." for flag, what in self.smaller_releases),
        )
        return "\n  ".join(map(visible, (f"{self.verdict.upper()}  {self.headline}", *lines)))


def _hidden_lines(evaluation: Evaluation) -> Iterator[str]:
    hidden = next(section for section in sections(evaluation, MOST_HIDDEN) if section.kind == "hidden")
    for entry in hidden.entries[:MOST_HIDDEN]:
        lift = [f"lift {entry.lift}"] if entry.change.lift_before is not None else []
        yield f"Hidden: {entry.change.text}: {'; '.join((*lift, *entry.remarks))}."
    if hidden.total > MOST_HIDDEN:
        yield f"Hidden: {hidden.total - MOST_HIDDEN:,} more, which to_frame() lists."


def summarise(outcome: Reportable) -> Summary:
    if isinstance(outcome, ClaimVerdict):
        return _of_claim(outcome)
    if isinstance(outcome, Result):
        return _under_budget(_of_result(outcome), outcome.budget)
    return _under_budget(_of_evaluation(outcome), outcome.budget if outcome.valid else None)


def verdict_text(outcome: Reportable) -> str:
    """The verdict, with every warning that the command would give."""
    summary = summarise(outcome)
    hints = table_hints(summary.problem.table, release_bins=False)
    return "\n  ".join((summary.text, *(f"Warning: {visible(hint)}" for hint in hints)))


def _under_budget(summary: Summary, budget: int | None) -> Summary:
    """Names the budget that the proofs rest on, unless no larger release could do better."""
    problem, evaluation, result = summary.problem, summary.evaluation, summary.result
    if budget is None or budget >= problem.budget:
        return summary
    most = counted(budget, summary.words.removed)
    if result and result.is_frontier_point:
        proviso = f"This is a point of a frontier: only answers that remove at most {most} are compared."
    elif evaluation and _is_best_of_any_size(evaluation, budget):
        return summary
    else:
        proviso = (
            f"Budget: all this is among releases that remove at most {most} "
            f"({percent(budget, problem.size)}), by default. --max-removed all lifts that."
        )
    return replace(summary, proofs=(*summary.proofs, proviso))


def _is_best_of_any_size(evaluation: Evaluation, budget: int) -> bool:
    problem = evaluation.problem
    if problem.scope == "supporting":
        table = problem.table
        supporting = np.any([table.supporting(table.code(rule)) for rule in problem.sensitive], axis=0)
        if table.counts[supporting].sum() <= budget:
            return True
    is_least = not evaluation.ghost and all(change.unavoidable for change in evaluation.lost)
    is_least = is_least and problem.disclosed_weight is None
    return not evaluation.disclosed and (
        not evaluation.exact_cost or (is_least and evaluation.goal == "cost")
    )


def without_answer(evaluation: Evaluation) -> Summary:
    """For the check of a stored solution that holds no answer, where `evaluation` removes nothing."""
    summary = replace(_of_evaluation(evaluation), evaluation=None, proofs=(), notes=())
    certified = _certified(evaluation.certified_bound, None)
    if not evaluation.valid:
        return replace(
            summary, headline="The solution holds no answer that could be confirmed.", proofs=certified
        )
    proofs = certified or ("An exhaustive search found none.",)
    summary = replace(summary, verdict="confirmed", headline="No sanitization exists.", proofs=proofs)
    return _under_budget(summary, evaluation.budget)


def _of_result(result: Result) -> Summary:
    evaluation = result.evaluation
    tones: dict[str, Tone] = {"optimal": "good", "feasible": "open", "infeasible": "bad", "unknown": "open"}
    stop = STOPS[result.stop_reason]
    if result.stop_reason == "time_limit" and result.solver.get("work_limit"):
        stop = "The limit on work, or on time, was reached."
    proofs = (*_proofs(result), *_certified(result.certified_bound, evaluation), stop)
    return Summary(
        result.problem,
        evaluation,
        result.status,
        "open" if result.disclosed else tones[result.status],
        _headline(result),
        tuple(filter(None, proofs)),
        result.conflict,
        tuple(dict.fromkeys((*result.notes, *(evaluation.notes if evaluation else ())))),
        result,
    )


def _headline(result: Result) -> str:
    if result.evaluation:
        return _achievement(result.evaluation)
    if result.status == "infeasible":
        within = "" if result.max_cost is None else f" at a cost of at most {number(result.max_cost)}"
        return f"No sanitization exists{within}.{' These requirements conflict:' if result.conflict else ''}"
    return "No sanitization was found, and none was ruled out."


def _achievement(evaluation: Evaluation) -> str:
    hidden, removed = len(evaluation.hidden), len(evaluation.removal)
    words = vocabulary(evaluation.problem)
    sensitive = f"sensitive {words.pattern}"
    rules, disclosed = counted(hidden, sensitive), ""
    if evaluation.disclosed:
        rules = f"{hidden:,} of {counted(len(evaluation.problem.sensitive), sensitive)}"
        names = [change.text for change in evaluation.disclosed[:MOST_DISCLOSED]]
        more = len(evaluation.disclosed) - len(names)
        disclosed = f" Still disclosed: {'; '.join(names)}{f'; and {more:,} more' if more else ''}"
    elif removed == 0:
        return f"No {words.removed} is removed, since no {sensitive} is found in the data as it was read."
    harm = f"with no {words.pattern} lost and no ghost"
    if evaluation.lost or evaluation.ghost or evaluation.exact_cost:
        harm = f"at a cost of {number(evaluation.exact_cost)}"
    return f"Removing {counted(removed, words.removed)} hides {rules}, {harm}.{disclosed}"


def _verified(evaluation: Evaluation) -> str:
    pattern = vocabulary(evaluation.problem).pattern
    hidden = (
        f"only the {pattern}s named above are disclosed"
        if evaluation.disclosed
        else f"every sensitive {pattern} is hidden"
    )
    if len(evaluation.disclosed) > MOST_DISCLOSED:
        hidden = f"{len(evaluation.disclosed):,} {pattern}s are disclosed"
    limits = " Every limit is met." if evaluation.problem.group_limits else ""
    return f"Verified: the release was mined again, and {hidden}.{limits}"


def _proofs(result: Result) -> Iterator[str]:
    if result.evaluation:
        yield _verified(result.evaluation)
    yield from {"cost": _of_least_cost, "rows": _of_fewest_rows, "hidden": _of_most_hidden}[result.goal](
        result
    )
    yield from _scope(result.problem)


def _scope(problem: Problem) -> Iterator[str]:
    """Removing another item never spares an itemset, but it could spare a rule, or meet a limit."""
    if problem.remove == "items" and (problem.patterns == "rules" or problem.group_limits):
        pattern = vocabulary(problem).pattern
        yield f"Scope: a transaction may lose only items of the sensitive {pattern}s that it supports."


def _of_least_cost(result: Result) -> Iterator[str]:
    if result.status == "optimal":
        yield "Proved: no sanitization costs less."
        yield _tie_break(result)
    elif result.evaluation and result.exact_bound is not None:
        bound, cost = number(result.exact_bound), number(result.evaluation.exact_cost)
        yield f"Not proved optimal: the least cost lies between {bound} and {cost}."
    elif result.exact_bound:
        yield f"Proved: no sanitization costs less than {number(result.exact_bound)}."


def _of_fewest_rows(result: Result) -> Iterator[str]:
    within, least = f"that costs at most {number(result.max_cost or 0)}", result.removed_bound or 0
    thing = vocabulary(result.problem).removed
    if result.status == "optimal":
        yield f"Proved: no sanitization {within} removes fewer {thing}s."
        yield _claim(result.cost == result.cost_bound, f"none that removes as few {thing}s costs less")
    elif result.evaluation:
        rows = f"between {least:,} and {len(result.evaluation.removal):,} {thing}s"
        yield f"Not proved optimal: the smallest removal {within} has {rows}."
    elif least:
        yield f"Proved: no sanitization {within} removes fewer than {counted(least, thing)}."


def _of_most_hidden(result: Result) -> Iterator[str]:
    within = f"that costs at most {number(result.max_cost or 0)}"
    if result.status == "optimal":
        yield f"Proved: no release {within} hides more."
        cheapest = result.cost == result.cost_bound
        if result.cost:
            yield _claim(cheapest, "none that hides as many costs less")
        if cheapest:
            yield _tie_break(result, "that hides as many ")
    elif result.evaluation and result.hidden_bound is not None:
        yield f"Not proved optimal: a release {within} may hide up to {result.hidden_bound:,}."


def _tie_break(result: Result, among: str = "") -> str:
    proved = result.fewest_rows_proved
    least = f" At least {result.removed_bound:,} must go." if result.removed_bound and not proved else ""
    thing = vocabulary(result.problem).removed
    return _claim(proved, f"none {among}at this cost removes fewer {thing}s") + least


def _claim(proved: bool, statement: str) -> str:
    return f"Proved: {statement}." if proved else f"Not proved: that {statement}."


def _certified(certified: CertifiedBound | None, evaluation: Evaluation | None) -> tuple[str, ...]:
    if certified is None:
        return ()
    if certified.bound is None:
        return ("Certified: no sanitization exists.",)
    sentence = f"Certified: no sanitization costs less than {number(certified.bound)}"
    if evaluation and certified.bound < evaluation.exact_cost:
        short = "The certificate falls short of this cost, so it does not prove it optimal."
        return (f"{sentence}.", f"{short} {certified.shortfall}".strip())
    return tuple(
        filter(None, (f"{sentence}, by a proof that needs no solver to check.", certified.shortfall))
    )


def _of_evaluation(evaluation: Evaluation) -> Summary:
    certified = _certified(evaluation.certified_bound, evaluation)
    summary = Summary(
        evaluation.problem,
        evaluation,
        "rejected",
        "bad",
        "The check failed:",
        certified,
        evaluation.faults,
        evaluation.notes,
    )
    if not evaluation.valid:
        return summary
    best = {
        "cost": "no sanitization costs less",
        "rows": f"no sanitization within the solution's max_cost removes fewer {summary.words.removed}s",
        "hidden": "no release within the solution's max_cost hides more",
    }[evaluation.goal]
    optimality = {
        "unchecked": () if certified else (f"Not shown: that {best}.",),
        "exhaustive": (f"Proved by exhaustive search: {best}.",),
        "certified": (),
    }[evaluation.optimality]
    proofs = (_verified(evaluation), *optimality, *certified, *_scope(evaluation.problem))
    tone: Tone = "open" if evaluation.disclosed else "good"
    return replace(summary, verdict="valid", tone=tone, headline=_achievement(evaluation), proofs=proofs)


def _of_claim(claim: ClaimVerdict) -> Summary:
    result, claimed = claim.result, number(claim.claimed)
    verdicts: dict[str, tuple[Tone, str]] = {
        "confirmed": ("good", f"The least cost is {claimed}, as claimed."),
        "refuted": ("bad", f"{claimed} is not the least cost: this sanitization costs {result.cost}."),
        "unattainable": ("bad", f"No sanitization costs as little as {claimed}."),
        "undecided": ("open", f"The claimed least cost of {claimed} was neither confirmed nor ruled out."),
    }
    tone, headline = verdicts[claim.verdict]
    if result.status == "infeasible":
        headline = _headline(result)
    return replace(_of_result(result), verdict=claim.verdict, tone=tone, headline=headline)


def _run(result: Result) -> str:
    seconds = result.seconds.get("total", sum(result.seconds.values()))
    settings = (f"{key} {result.solver[key]}" for key in ("seed", "threads") if key in result.solver)
    return ", ".join((str(result.solver["name"]), *settings, f"{seconds:.1f} s"))
