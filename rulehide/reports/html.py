"""The report as one self-contained web page: no script, and nothing fetched."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from rulehide.base.atomic import write_bytes
from rulehide.base.version import __version__
from rulehide.base.wording import for_python
from rulehide.release.hints import table_hints
from rulehide.reports.changes import confidence, sections
from rulehide.reports.damage import damaged_columns, drift_text, edited_rows, item_losses, points
from rulehide.reports.plane import plane_of
from rulehide.reports.recipient import lift_fault, proxy_text
from rulehide.reports.settings import python_for, settings_of
from rulehide.reports.summary import Reportable, Summary, summarise
from rulehide.reports.text import counted, exact_percent, number, percent, visible

MOST_RULES = 2000
MOST_COLUMNS = 200
MOST_VALUES = 60
MOST_PROXIES = 10


def write_report(
    outcome: Reportable | Summary, path: str | Path, *, command: str | None = None, release_bins: bool = False
) -> None:
    """Writes the page for a Result, Evaluation or ClaimVerdict. The page names the sensitive rules.

    `command` is shown as the way to reproduce it; the default is Python that states the problem.
    """
    page = report_html(outcome, command=command, release_bins=release_bins)
    write_bytes(path, page.encode(errors="backslashreplace"))


def report_html(
    outcome: Reportable | Summary, *, command: str | None = None, release_bins: bool = False
) -> str:
    summary = outcome if isinstance(outcome, Summary) else summarise(outcome)
    problem, evaluation = summary.problem, summary.evaluation
    lists = sections(evaluation, MOST_RULES) if evaluation else []
    losses = item_losses(evaluation) if evaluation else []
    columns, columns_left_out = (
        damaged_columns(evaluation, MOST_COLUMNS, MOST_VALUES) if evaluation and not losses else ([], 0)
    )
    return render(
        "report.html",
        summary=summary,
        advice=summary.advice(in_python=command is None),
        words=summary.words,
        problem=problem,
        evaluation=evaluation,
        name=Path(problem.table.sheet.name).name,
        sections=lists,
        plane=evaluation and plane_of(evaluation, lists),
        most_proxies=MOST_PROXIES,
        losses=losses[:MOST_RULES],
        losses_left_out=max(0, len(losses) - MOST_RULES),
        columns=columns,
        columns_left_out=columns_left_out,
        notes=list(dict.fromkeys((*summary.notes, *table_hints(problem.table, release_bins=release_bins)))),
        settings=settings_of(problem),
        versions=summary.result.solver.get("versions", {}) if summary.result else {},
        command=command or python_for(problem, summary.result),
        version=__version__,
    )


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("rulehide.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    wordings = (confidence, counted, exact_percent, for_python, number, percent, points, proxy_text, visible)
    accounts = (drift_text, edited_rows, lift_fault)
    environment.filters.update({function.__name__: function for function in (*wordings, *accounts)})
    return environment
