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
        """A row for each changed rule of an answer, each point of a frontier, or each mined rule."""
        from rulehide.reports.frames import to_frame

        return to_frame(self)


class MinedRules(_Tabular, list[MinedRule]):
    """A list of rules."""


class Evaluation(_Verdict, _Tabular, records.Evaluation):
    """The verifier's account of one released table."""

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
        """Writes the released table as `--output` does, and issues the command's warnings.

        With `release_bins`, a column that has bins holds them in place of its numbers.
        """
        _write_release(self, path, release_bins)


class Result(_Verdict, _Tabular, records.Result):
    """The outcome of a search. With no answer, the properties that describe one are None."""

    _shown = ("status", "cost", "cost_bound", "removed_bound", "stop_reason")
    evaluation: Evaluation | None
    checks = records.OfAnswer[list[Check]]()

    @property
    def warnings(self) -> list[str]:
        return self.evaluation.warnings if self.evaluation else []

    def write_release(self, path: PathLike, *, release_bins: bool = False) -> None:
        """As `Evaluation.write_release`, for the answer."""
        if self.evaluation is None:
            raise InputError(f"There is no release to write: the status is {self.status}.")
        _write_release(self.evaluation, path, release_bins)

    def write_solution(self, path: PathLike) -> None:
        write_solution(self, path)

    def write_report(self, path: PathLike) -> None:
        from rulehide.reports.html import write_report

        write_report(self, Path(path))


class Frontier(_Tabular, records.Frontier):
    """Non-dominated answers by ascending rows removed. A proved point is `optimal`, at fewest rows."""

    points: list[Result]  # type: ignore[assignment]

    def __str__(self) -> str:
        return for_python(frontier_text(self))

    def plot(self, path: PathLike | None = None, *, ax: Axes | None = None) -> Axes:
        """Draws cost against rows removed, on `ax` or a new figure, and saves that to `path` if given."""
        return cast("Axes", plot_frontier(self, path, ax))


class ClaimVerdict(_Verdict, records.ClaimVerdict):
    """Whether the least cost is `claimed`. `result` holds the cheapest answer found, and the bound."""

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
