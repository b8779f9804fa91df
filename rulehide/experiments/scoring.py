"""Turns what a method hands in into a row of results. A run and its later audit both come through here."""

from __future__ import annotations

import csv
import gzip
import io
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.base.thresholds import NO_BUDGET
from rulehide.data.sheet import Sheet
from rulehide.data.table import Table
from rulehide.experiments.baskets import for_baskets, sheet_of, simplified
from rulehide.experiments.functions import Answer, Baskets
from rulehide.files.removals import removed_pairs
from rulehide.problem.problem import Problem
from rulehide.problem.result import Evaluation
from rulehide.problem.sources import Dataset
from rulehide.reconstruction.result import Comparison
from rulehide.reconstruction.rule_list import accuracy_of_release
from rulehide.reconstruction.run import compare_output
from rulehide.verifier import Verifier

Row = dict[str, Any]

MAX_WHY = 400
MAX_FAILURE = 1100
"""Room for the end of a command's standard error."""
REMOVALS = ("optimal", "feasible")
"""The statuses of a verified removal: the only kind of answer to which the optimum applies."""


@dataclass
class Submission:
    """What a method hands in. Nothing in it has been verified."""

    solution: dict[str, Any]
    """Its answer and its claims, under the keys of `solve --json`."""
    run: Row = field(default_factory=dict)
    """The columns that were observed and cannot be recomputed, such as `seconds`."""
    released: bytes | None = None
    """In place of a removal: a whole table, or a line of items for each basket, as gzipped CSV."""
    certificate: bytes | None = None

    @classmethod
    def nothing(cls, status: str, why: object, **run: Any) -> Submission:
        return cls({"status": status}, {"why": _one_line(why, MAX_FAILURE), **run})

    @classmethod
    def of(cls, problem: Problem, answer: Answer | None, status: str = "edited", **run: Any) -> Submission:
        """For a method that claims nothing. `status` is what a release that is no subset will be called."""
        if answer is None:
            return cls.nothing("unknown", "It gave no answer.", **run)
        if isinstance(answer, Sheet | Baskets) and not problem.table.is_table:
            try:
                answer = simplified(problem, answer)
            except InputError as error:
                return cls.nothing("invalid", error, **run)
        if isinstance(answer, Sheet | Baskets):
            return cls({"status": status}, run, gzip.compress(_csv(answer), compresslevel=4, mtime=0))
        key = "removed_items" if answer and isinstance(answer[0], dict) else "removed_rows"
        return cls({"status": "feasible", "removed_rows": [], key: answer}, run)


def _csv(release: Sheet | Baskets) -> bytes:
    if isinstance(release, Sheet):
        return release.detached().to_frame(np.arange(release.rows)).to_csv(index=False).encode()
    csv.writer(text := io.StringIO()).writerows(release)
    return text.getvalue().encode()


@dataclass(frozen=True)
class Judge:
    """Scores the answers to one instance.

    `settings` are the arguments of Problem. With a `learner`, which holds arguments of `reconstruct`, side
    effects are counted on the learned rules, so the settings need no thresholds.
    """

    table: Dataset
    settings: Mapping[str, Any]
    learner: Mapping[str, Any] | None = None
    stop: Deadline | None = None
    relaxation: str | None = None
    """What the instance allows here beyond its settings, such as "may_empty disclosed 1 3"."""

    @cached_property
    def problem(self) -> Problem:
        defaults: Row = {"min_support": 1, "min_confidence": 1 if isinstance(self.table, Table) else None}
        # Methods are compared on the problem as it is stated, with no default budget.
        settings = {"max_removed": NO_BUDGET, **defaults, **self.settings}
        if self.relaxation is None:
            return Problem(self.table, **settings)
        words = self.relaxation.split()
        settings |= {"may_empty": True, "support_of": "original"} if "may_empty" in words else {}
        problem = Problem(self.table, **settings)
        return problem.requiring(rule for at, rule in enumerate(problem.must_hide, 1) if str(at) not in words)

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.problem, self.stop)

    def within(self, most: int | None) -> Judge:
        """The same instance, with at most this many rows, or items, removed."""
        return self if most is None else replace(self, settings={**self.settings, "max_removed": most})

    def evaluate(self, said: Mapping[str, Any]) -> Evaluation:
        """The removal that a solution names."""
        rows, items = said.get("removed_rows") or [], said.get("removed_items")
        if rows and items:
            raise InputError("It removes both rows and items.")
        return self.verifier.evaluate(removed_pairs(self.problem, items) if items else rows)

    def score(self, submission: Submission) -> Row:
        try:
            if submission.released is None:
                return submission.run | self._score_solution(submission.solution)
            return submission.run | self._score_table(submission.released, submission.solution["status"])
        except InputError as error:
            return submission.run | _invalid(error)

    def _score_solution(self, said: Mapping[str, Any]) -> Row:
        """Bounds are recorded as claimed. Other runs can contradict them, and a certificate prove them."""
        if said.get("instance_sha256") not in (None, self.problem.sha256):
            return _invalid("It solves another problem: the hash differs.")
        status, bound = said["status"], said.get("cost_bound")
        claims = {"status": status, "bound": bound, "removed_bound": said.get("removed_bound")}
        if status == "unknown" and said.get("rejected"):
            return self._removal(self.evaluate(said["rejected"]))
        if status not in REMOVALS:
            return claims
        evaluation = self.evaluate(said)
        if evaluation.valid and said.get("cost") not in (None, evaluation.cost):
            return _invalid(f"It claims cost {said['cost']}, but costs {evaluation.cost}.")
        if evaluation.valid and status == "optimal" and bound != evaluation.cost:
            return _invalid("It claims to be optimal, but its bound is not its cost.")
        return self._removal(evaluation) | (claims if evaluation.valid else {})

    def _score_table(self, released: bytes, status: str) -> Row:
        status = "reconstructed" if status == "reconstructed" else "edited"
        if self.learner is not None:
            compared = compare_output(self.problem, self._sheet(released), deadline=self.stop, **self.learner)
            return {"status": status, **_side_effects(compared), **_measures(compared, compared.accuracy)}
        evaluation = self._evaluate_released(released)
        if evaluation.is_subset and status == "edited":
            return self._removal(evaluation)
        # The scope, the budget and the kept rows restrict removal, so they do not bind an edited table.
        stay = "stay general" if self.problem.patterns == "general-rules" else "still be mined"
        mined = {change.rule for change in (*evaluation.preserved, *evaluation.ghost)}
        faults = [f"{change} is not hidden." for change in evaluation.disclosed if self.problem.must_hide]
        faults += [f"{rule} must {stay}." for rule in self.problem.keep_rules if rule not in mined]
        faults += [] if evaluation.within_limits else ["It breaks max_drift or a limit."]
        figures = {"status": status, "cost": evaluation.cost, **_side_effects(evaluation)}
        measures = _measures(evaluation, _accuracy(evaluation))
        return measures | (_invalid(" ".join(faults)) if faults else figures)

    def _removal(self, evaluation: Evaluation) -> Row:
        """An invalid answer keeps its measures, since they say how badly it failed, but gets no cost.

        One that only leaves a secret, or empties a basket, is also scored on the problem that allows that.
        """
        measures = _measures(evaluation, _accuracy(evaluation))
        counts = {"removed": len(evaluation.removal), **_side_effects(evaluation)}
        if evaluation.valid:
            return {"status": "feasible", "cost": evaluation.cost, **counts, **measures}
        scored = measures | _invalid(" ".join(evaluation.faults))
        relaxation = "" if self.relaxation else _relaxation(evaluation)
        if relaxation and replace(self, relaxation=relaxation).verifier.evaluate(evaluation.removal).valid:
            scored |= {"relaxation": relaxation, "relaxed_cost": evaluation.cost, **counts}
        return scored

    def _evaluate_released(self, released: bytes) -> Evaluation:
        if self.table.is_table:
            return self.verifier.evaluate_released(self._sheet(released))
        baskets = Baskets(csv.reader(io.StringIO(gzip.decompress(released).decode(), newline="")))
        verifier = Verifier(for_baskets(self.problem), self.stop)
        return verifier.evaluate_released(sheet_of(self.problem, baskets))

    def _sheet(self, released: bytes) -> Sheet:
        """The kept CSV, with missing cells marked as the original table marks them."""
        frame = pd.read_csv(io.BytesIO(released), compression="gzip", dtype=str, na_filter=False)
        sheet, original = replace(Sheet.from_frame(frame), name="The returned table"), self.table.sheet
        columns = tuple(
            replace(sheet.column(source.name), null=source.null, literal=source.literal)
            for source in original.columns
            if source.name not in self.table.encoding.drop
        )
        return replace(sheet.detached(), columns=columns, decimal_comma=original.decimal_comma)


def kind_columns(problem: Problem) -> Row:
    """What is mined and removed. They are left empty for class rules, whose runs keep their keys that way."""
    items = {"remove": "items", "items": problem.size} if problem.remove == "items" else {}
    return {} if isinstance(problem.table, Table) else {"patterns": problem.patterns, **items}


def without_origin(table: Dataset) -> Dataset:
    """The table without its file's bytes, which a worker does not need."""
    return replace(table, sheet=table.sheet.detached())


def _relaxation(evaluation: Evaluation) -> str:
    """For `Judge.relaxation`. The secrets that are left go by their places, from 1."""
    problem, table = evaluation.problem, evaluation.problem.table
    rows, lost = np.unique(evaluation.removed_pairs[:, 0], return_counts=True)
    empties = (table.holdings.sizes[table.distinct_of_row[table.positions(rows)]] == lost).any()
    left = {change.rule for change in evaluation.disclosed}
    places = [str(at) for at, rule in enumerate(problem.must_hide, 1) if rule in left]
    words = ["may_empty"] if empties and not problem.may_empty else []
    return " ".join([*words, "disclosed", *places] if places else words)


def _side_effects(scored: Evaluation | Comparison) -> Row:
    return {"lost": len(scored.lost), "ghost": len(scored.ghost)}


def _accuracy(evaluation: Evaluation) -> float | None:
    """Only rules that predict a class have one."""
    return accuracy_of_release(evaluation) if isinstance(evaluation.problem.table, Table) else None


def _measures(scored: Evaluation | Comparison, accuracy: float | None) -> Row:
    shares = {**scored.metrics, "drift": scored.drift.size, "accuracy": accuracy}
    rounded = {name: round(float(share), 6) for name, share in shares.items() if share is not None}
    return {"disclosed": len(scored.disclosed), **rounded}


def _invalid(why: object) -> Row:
    return {"status": "invalid", "why": _one_line(why)}


def _one_line(text: object, most: int = MAX_WHY) -> str:
    return " ".join(str(text).split())[:most]
