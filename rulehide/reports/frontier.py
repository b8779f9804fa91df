"""The trade-off between the amount removed and the cost, in words, as rows of a table, and as a plot."""

from pathlib import Path
from typing import Any

from rulehide.base.atomic import PathLike, atomic_path
from rulehide.base.errors import InputError
from rulehide.base.extras import import_extra
from rulehide.problem.result import Evaluation, Frontier, Result
from rulehide.reports.damage import points
from rulehide.reports.summary import STOPS, Summary
from rulehide.reports.text import counted, number, percent
from rulehide.reports.vocabulary import vocabulary

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
MOST_LABELS = 16
BLUE = "#1d5fc2"


def is_proved(point: Result) -> bool:
    return point.status == "optimal" and point.fewest_rows_proved


def answers(frontier: Frontier) -> list[tuple[Evaluation, bool]]:
    """Each point, and whether it is proved."""
    return [(point.evaluation, is_proved(point)) for point in frontier.points if point.evaluation]


def frontier_summary(frontier: Frontier) -> Summary:
    problem, found = frontier.problem, frontier.points
    stop = tuple(filter(None, [STOPS[frontier.stop_reason]]))
    if not found and frontier.complete:
        advice = ("rulehide solve names the requirements that conflict.",)
        return Summary(problem, None, "infeasible", "bad", "No sanitization exists.", advice)
    if not found:
        return Summary(
            problem, None, "unknown", "open", "No sanitization was found, and none was ruled out.", stop
        )
    removed = f"{vocabulary(problem).removed}s removed"
    headline = f"{counted(len(found), 'verified trade-off')} between {removed} and cost."
    notes = (f"To release a point, run rulehide solve with --max-removed and its {removed}.",)
    limits = ("Verified: every point meets every limit.",) if problem.group_limits else ()
    if not frontier.complete:
        proofs = (*limits, *stop, "Points may be missing, and those not marked proved may be beaten.")
        return Summary(problem, None, "partial", "open", headline, proofs, notes=notes)
    if len(found) == 1:
        headline = f"There is nothing to trade: one answer has both the least cost and the fewest {removed}."
    return Summary(
        problem, None, "complete", "good", headline, (*limits, "Proved: no point is missing."), notes=notes
    )


def frontier_headings(frontier: Frontier) -> tuple[str, ...]:
    words = vocabulary(frontier.problem)
    amount = f"{words.removed}s removed", f"of the {words.data}"
    return *amount, "cost", "lost", "ghost", "largest drift", "proved"


def frontier_rows(frontier: Frontier) -> list[tuple[str, ...]]:
    return [
        (
            number(len(answer.removal)),
            percent(len(answer.removal), frontier.problem.size),
            number(answer.exact_cost),
            number(len(answer.lost)),
            number(len(answer.ghost)),
            f"{points(answer.drift.size)} points",
            "yes" if proved else "no",
        )
        for answer, proved in answers(frontier)
    ]


def frontier_text(frontier: Frontier) -> str:
    """The verdict and the points as plain lines, for `print`."""
    rows = [frontier_headings(frontier), *frontier_rows(frontier)] if frontier.points else []
    lines = (
        "".join(f"  {cell:>{max(13, len(top))}}" for cell, top in zip(row, rows[0], strict=True))
        for row in rows
    )
    return "\n".join((frontier_summary(frontier).text, *lines))


def require_plottable(path: Path) -> None:
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(PLOT_SUFFIXES)}.")
    import_extra("matplotlib.figure", "plot", "A plot")


def plot_frontier(frontier: Frontier, path: PathLike | None, axes: Any = None) -> Any:
    """A staircase: the least cost found for each limit on the amount removed."""
    if path is not None:
        require_plottable(Path(path))
    if axes is None:
        # pyplot shows a figure in a notebook or a window. A file needs no display, and leaves no state.
        module, name = ("pyplot", "figure") if path is None else ("figure", "Figure")
        new_figure = getattr(import_extra(f"matplotlib.{module}", "plot", "A plot"), name)
        axes = new_figure(figsize=(7, 4.4), layout="constrained").subplots()
    _draw_points(axes, frontier)
    _draw_frame(axes, frontier)
    if path is not None:
        with atomic_path(path) as temporary:
            axes.figure.savefig(temporary, format=Path(path).suffix[1:].lower(), dpi=160)
    return axes


def _draw_points(axes: Any, frontier: Frontier) -> None:
    marks = [(len(answer.removal), answer.cost, proved) for answer, proved in answers(frontier)]
    axes.step([p[0] for p in marks], [p[1] for p in marks], where="post", color=BLUE, alpha=0.45)
    for wanted, label, fill in ((True, "proved", BLUE), (False, "not proved", "white")):
        if chosen := [point[:2] for point in marks if point[2] == wanted]:
            axes.plot(
                *zip(*chosen, strict=True), "o", color=BLUE, markerfacecolor=fill, label=label, clip_on=False
            )
    for removed, cost, _ in marks if len(marks) <= MOST_LABELS else ():
        axes.annotate(number(removed), (removed, cost), (5, 5), textcoords="offset points", fontsize=8)
    if marks:
        axes.legend(loc="upper right")


def _draw_frame(axes: Any, frontier: Frontier) -> None:
    words, partial = vocabulary(frontier.problem), "" if frontier.complete else " (partial)"
    axes.set_title(f"Least cost by {words.removed}s removed{partial}", loc="left")
    axes.set_xlabel(f"{words.removed.capitalize()}s removed, of {frontier.problem.size:,}")
    axes.set_ylabel(f"Cost of lost and ghost {words.pattern}s")
    axes.margins(0.08)
    axes.set_ylim(0, max(1.1 * axes.get_ylim()[1], float(frontier.problem.cost_unit)))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.locator_params(axis="y", integer=frontier.problem.cost_unit.denominator == 1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
