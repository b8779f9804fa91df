"""The results that callers get: the records of `problem.result`, with ways to show, check and write them.

pandas and Jinja are imported on first use, because they take longer to load than most problems take to solve.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast
from warnings import warn

from rulehide.base.atomic import PathLike
from rulehide.base.errors import InputError
from rulehide.base.wording import errors_for_python, for_python
from rulehide.data.patterns import MinedRule
from rulehide.files.solution import write_solution
from rulehide.problem import result as records
from rulehide.problem.literals import literal
from rulehide.problem.records import Check
from rulehide.release.contents import Release
from rulehide.release.hints import table_hints
from rulehide.release.writing import write_release
from rulehide.reports.checks import checks_of
from rulehide.reports.frontier import frontier_text, plot_frontier
from rulehide.reports.summary import summarise, verdict_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Public = TypeVar("Public")


class _Displayed:
    def _repr_html_(self: Any) -> str:
        from rulehide.reports.notebook import to_html

        return to_html(self)


class _Verdict(_Displayed):
    def __str__(self: Any) -> str:
        return for_python(verdict_text(self))

    def __repr__(self: Any) -> str:
        figures = (f"{name}={literal(getattr(self, name))!r}" for name in self._shown)
        return f"{type(self).__name__}({', '.join(figures)})"


class _Tabular(_Displayed):
    def to_frame(self: Any) -> pd.DataFrame:
        """Gives the patterns, or a frontier's points, as a table.

        Returns:
            A DataFrame with a row for each pattern that an answer changes, each point or each mined pattern.
        """
        from rulehide.reports.frames import to_frame

        return to_frame(self)


class MinedRules(_Tabular, list[MinedRule]):
    """The list of `MinedRule` that `mine` returns."""


class Evaluation(_Verdict, _Tabular, records.Evaluation):
    """The verifier's account of one release, which `evaluate` and `verify` return.

    Attributes:
        valid (bool): Whether the release is a sanitization, and every claim about it is true.
        faults (tuple): A sentence for each reason that it is not valid.
        optimality (str): How it was confirmed to be optimal: "exhaustive", "certified", or else "unchecked".
        cost (int | float): The number of lost patterns and ghosts, or their total weight.
        released: The release, in the form that your data had, with its index and dtypes. The index shows
            which rows went, so send the file of `write_release`.
        removed_rows (list): The numbers of the removed rows. **They count from 1, so never give them to
            DataFrame.drop.**
        removed_index (pandas.Index): The labels of the removed lines in your DataFrame, or in
            `Problem.to_frame`. For a list, their places from 0. Raises `InputError` if a kept row has such a
            label too.
        removed_items (list): A dict for each transaction that loses items, as `{"row": 3, "items":
            ["beer"]}`.
        hidden (list[RuleChange]): The sensitive patterns that are hidden.
        disclosed (list[RuleChange]): The sensitive patterns that are not.
        lost (list[RuleChange]): The other patterns that are mined only from the original.
        ghost (list[RuleChange]): The patterns that are mined only from the release.
        proxies (list[Proxy]): The mined patterns that overlap a sensitive one by half or more, largest first.
        checks (list[Check]): The six checks.
        warnings (list): The command's warnings and the failed checks, as sentences.
        drift (Drift): The value whose share moved most.
        worst_group (GroupChange | None): The common group that was emptied, or whose rate moved most.
        metrics (dict): The literature's measures: "hiding_failure", "misses_cost", "artificial_patterns" and
            "dissimilarity".
        exact_cost (Fraction): The cost, without rounding.
        leaks (list[RuleChange]): The ghosts that are longer forms of a sensitive rule.
        within_limits (bool): Whether `max_drift` and every `Limit` are met.
        value_changes (tuple[ValueChange]): Each value's rows, share and class rates. `pandas.DataFrame` takes
            it as it is.
        removal (numpy.ndarray): The removed row numbers or, for items, pairs of a row number and an item
            number.
    """

    _shown = ("valid", "cost", "rows_released", "optimality", "faults")

    @property
    def checks(self) -> list[Check]:
        """Whether the release is fit to send."""
        return checks_of(self)

    @property
    def warnings(self) -> list[str]:
        """What the command warns of, about the table and about this release."""
        return _warnings(self, release_bins=False)

    def write_release(self, path: PathLike, *, release_bins: bool = False) -> None:
        """Writes the file to send, as `rulehide solve --output` does.

        Args:
            path: The file. Its extension can choose another format than the input's.
            release_bins: Write each number of a binned column as its bin.

        Raises:
            InputError: The release is not `valid`, or the path or its format cannot take the release. Nothing
                is written.

        Warns:
            UserWarning: One for each of the `warnings`, and for what the file leaves out.
        """
        _write_release(self, path, release_bins)


class Result(_Verdict, _Tabular, records.Result):
    """What `solve` found and proved.

    Without an answer, the attributes that describe one are None. Printing a result gives its verdict, checks
    and advice, and a notebook shows it as a page.

    Attributes:
        status (str): "optimal" if the answer is proved best, "feasible" if it is only verified, "infeasible"
            if no sanitization exists, and "unknown" if none was found.
        stop_reason (str): "completed", "time_limit" or "interrupted".
        cost_bound (int | float | None): A proved lower bound on the cost. None if the problem is infeasible.
        cost (int | float): The number of lost patterns and ghosts, or their total weight.
        released: The release, in the form that your data had, with its index and dtypes. The index shows
            which rows went, so send the file of `write_release`.
        removed_rows (list): The numbers of the removed rows. **They count from 1, so never give them to
            DataFrame.drop.**
        removed_index (pandas.Index): The labels of the removed lines in your DataFrame, or in
            `Problem.to_frame`. For a list, their places from 0. Raises `InputError` if a kept row has such a
            label too.
        removed_items (list): A dict for each transaction that loses items, as `{"row": 3, "items":
            ["beer"]}`.
        hidden (list[RuleChange]): The sensitive patterns that are hidden.
        disclosed (list[RuleChange]): The sensitive patterns that are not.
        lost (list[RuleChange]): The other patterns that are mined only from the original.
        ghost (list[RuleChange]): The patterns that are mined only from the release.
        proxies (list[Proxy]): The mined patterns that overlap a sensitive one by half or more, largest first.
        checks (list[Check]): The six checks.
        warnings (list): The command's warnings and the failed checks, as sentences.
        drift (Drift): The value whose share moved most.
        worst_group (GroupChange | None): The common group that was emptied, or whose rate moved most.
        metrics (dict): The literature's measures: "hiding_failure", "misses_cost", "artificial_patterns" and
            "dissimilarity".
        advice (Advice | None): Settings that pass more checks, if one failed and some were found.
        evaluation (Evaluation | None): The verifier's whole account of the answer.
        budget (int | None): The default budget, or a frontier point's. The status and the bounds hold among
            the answers that remove no more.
        removed_bound (int | None): A proved lower bound on the amount removed at this cost.
        fewest_rows_proved (bool): Whether the answer meets that bound.
        certified_bound (CertifiedBound | None): What the certificate proves, if one was asked for.
        goal (str): What was sought first: the least "cost", the fewest "rows", or the most "hidden".
        max_cost (Fraction | None): The most that an answer may cost, under the last two goals.
        hidden_bound (int | None): With `hide_most`, a proved upper bound on how many patterns can be hidden.
        smaller_releases (tuple[SmallerRelease]): Answers that remove less, if this one removes over a
            quarter.
        conflict (tuple): If the problem is infeasible, the requirements that cannot hold together.
        remedies (tuple[Remedy]): If it is infeasible, the changes that would make it feasible.
    """

    _shown = ("status", "cost", "cost_bound", "removed_bound", "stop_reason")
    evaluation: Evaluation | None
    checks = records.OfAnswer[list[Check]]()

    @property
    def warnings(self) -> list[str]:
        return self.evaluation.warnings if self.evaluation else []

    def write_release(self, path: PathLike, *, release_bins: bool = False) -> None:
        """Writes the file to send, as `rulehide solve --output` does.

        Args:
            path: The file. Its extension can choose another format than the input's.
            release_bins: Write each number of a binned column as its bin.

        Raises:
            InputError: There is no answer, or the path or its format cannot take the release. Nothing is
                written.

        Warns:
            UserWarning: One for each of the `warnings`, and for what the file leaves out.
        """
        if self.evaluation is None:
            raise InputError(f"There is no release to write: the status is {self.status}.")
        _write_release(self.evaluation, path, release_bins)

    def write_solution(self, path: PathLike) -> None:
        """Writes the solution as JSON, for `verify`. It names the sensitive patterns, so keep it private.

        Args:
            path: The file.

        Raises:
            InputError: The path cannot be written.
        """
        write_solution(self, path)

    def write_report(self, path: PathLike) -> None:
        """Writes the report as one HTML page. It names the sensitive patterns, so keep it private.

        Args:
            path: The file.

        Raises:
            InputError: The path cannot be written.
        """
        from rulehide.reports.html import write_report

        write_report(self, Path(path))


class Frontier(_Tabular, records.Frontier):
    """The trade-off between the amount removed and the cost, which `frontier` returns.

    Attributes:
        points (list[Result]): The answers, by rising amount removed and falling cost. A point is proved if
            its `status` is "optimal" and `fewest_rows_proved` is true.
        complete (bool): Whether it is proved that no point is missing. A complete frontier with no points
            means that the problem is infeasible.
        stop_reason (str): "completed", "time_limit" or "interrupted".
    """

    points: list[Result]  # type: ignore[assignment]

    def __str__(self) -> str:
        return for_python(frontier_text(self))

    def plot(self, path: PathLike | None = None, *, ax: Axes | None = None) -> Axes:
        """Draws the cost against the amount removed.

        Args:
            path: A .png, .svg or .pdf file to save the figure in.
            ax: The matplotlib axes to draw on. The default is those of a new figure.

        Returns:
            The axes.

        Raises:
            InputError: The extra "plot" is not installed, or the path cannot be written.
        """
        return cast("Axes", plot_frontier(self, path, ax))


class ClaimVerdict(_Verdict, records.ClaimVerdict):
    """Whether a claimed least cost is true, which `check_claim` returns.

    Attributes:
        verdict (str): "confirmed"; "refuted", by a cheaper answer; "unattainable", since no answer costs so
            little; or "undecided" within the time limit.
        claimed (Fraction): The cost that was claimed.
        result (Result): The cheapest answer that was found, and the proved bound.
    """

    _shown = ("verdict", "claimed", "result")
    result: Result


def public(kind: type[Public], record: object, **changes: object) -> Public:
    """The record as an instance of its subclass here. What it has already worked out is kept."""
    extended = object.__new__(kind)
    vars(extended).update(vars(record), **changes)
    return extended


def public_result(result: records.Result) -> Result:
    if isinstance(result, Result):
        return result
    return public(Result, result, evaluation=result.evaluation and public(Evaluation, result.evaluation))


def _warnings(evaluation: Evaluation, release_bins: bool) -> list[str]:
    hints = table_hints(evaluation.problem.table, release_bins=release_bins)
    return list(map(for_python, (*hints, *summarise(evaluation).warnings)))


def _write_release(evaluation: Evaluation, path: PathLike, release_bins: bool) -> None:
    if not evaluation.valid:
        raise InputError(f"This is no sanitization, so it is not written. {evaluation.faults[0]}")
    release = Release.of(evaluation)
    with errors_for_python():
        write_release(release, path, release_bins=release_bins)
    changes = [for_python(" ".join(release.changes))] if release.changes else []
    for warning in (*_warnings(evaluation, release_bins), *changes):
        warn(warning, stacklevel=3)
